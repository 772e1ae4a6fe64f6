"""Git commits of a workspace's own pipeline files, which with DVC's cache can bring any model back."""

import os
import tempfile

from leafscout.errors import LeafscoutError
from leafscout.workspace import Workspace

PIPELINE_FILES = (
    *("dvc.yaml", "dvc.lock", "params.yaml", "stages", "flows", "data/raw.dvc", "src/leafscout"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
)


def _present(workspace: Workspace) -> list[str]:
    return [name for name in PIPELINE_FILES if os.path.lexists(workspace.root / name)]


def _git(workspace: Workspace) -> tuple[str, ...]:
    """Git, with an author where the user has set none."""
    try:
        workspace.run("git", "var", "GIT_COMMITTER_IDENT")
    except LeafscoutError:
        return "git", "-c", "user.name=leafscout", "-c", "user.email=leafscout@localhost"
    return ("git",)


def head(workspace: Workspace) -> str:
    return workspace.run("git", "rev-parse", "HEAD")


def commit(workspace: Workspace, message: str) -> None:
    """On the current branch. Whatever else the user has changed or staged is left as it is."""
    files = _present(workspace)
    workspace.run("git", "add", "--", *files)
    if workspace.run("git", "status", "--porcelain", "--", *files):
        workspace.run(*_git(workspace), "commit", "--quiet", "--no-verify", "-m", message, "--", *files)


def snapshot(workspace: Workspace, tag: str) -> str:
    """A tagged commit beside the branch, which touches neither it nor the index."""
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        workspace.run("git", "read-tree", "HEAD", variables=index)
        workspace.run("git", "add", "--", *_present(workspace), variables=index)
        tree = workspace.run("git", "write-tree", variables=index)
    made = workspace.run(*_git(workspace), "commit-tree", tree, "-p", "HEAD", "-m", f"Pipeline files of {tag}")
    workspace.run("git", "update-ref", f"refs/tags/{tag}", made)
    return made
