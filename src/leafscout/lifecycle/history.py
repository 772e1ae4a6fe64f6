"""Git commits of a workspace's own pipeline files, which with DVC's cache can bring any model back."""

import os
import tempfile
from collections.abc import Sequence

from leafscout.errors import LeafscoutError
from leafscout.lifecycle.workspace import Workspace

STARTED, UPGRADED = "Start a leafscout workspace", "Upgrade to leafscout"  # how their commits' messages begin
DECISION_FILES = ("data/decisions.jsonl", "data/champions.dvc", "data/identity")
PIPELINE_FILES = (
    *DECISION_FILES,
    *("dvc.yaml", "dvc.lock", "params.yaml", "stages", "flows", "data/raw.dvc", "src/leafscout"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
)


def _present(workspace: Workspace, names: Sequence[str] = PIPELINE_FILES) -> list[str]:
    return [name for name in names if os.path.lexists(workspace.root / name)]


def _git(workspace: Workspace) -> tuple[str, ...]:
    """Git, with an author where the user has set none."""
    try:
        workspace.run("git", "var", "GIT_COMMITTER_IDENT")
    except LeafscoutError:
        return "git", "-c", "user.name=leafscout", "-c", "user.email=leafscout@localhost"
    return ("git",)


def head(workspace: Workspace) -> str:
    return workspace.run("git", "rev-parse", "HEAD")


def commit(workspace: Workspace, message: str, names: Sequence[str] = PIPELINE_FILES) -> None:
    """By default, all the pipeline's files. Whatever else the user has changed or staged is left as it is."""
    files = _present(workspace, names)
    if uncommitted(workspace, files):
        workspace.run("git", "add", "--", *files)
        workspace.run(*_git(workspace), "commit", "--quiet", "--no-verify", "-m", message, "--", *files)


def uncommitted(workspace: Workspace, names: Sequence[str]) -> list[str]:
    return [name for name in names if workspace.run("git", "status", "--porcelain", "--untracked-files", "--", name)]


def edited_by_user(workspace: Workspace, name: str) -> bool:
    """Whether a file differs from what `init` or `upgrade` last committed. It may, if the history holds neither."""
    try:
        ours = workspace.run("git", "log", "-1", "--format=%H", f"--grep=^{STARTED}", f"--grep=^{UPGRADED}", "--", name)
    except LeafscoutError:  # no commit yet
        return True
    return not ours or bool(workspace.run("git", "diff", "--name-only", ours, "--", name))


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
