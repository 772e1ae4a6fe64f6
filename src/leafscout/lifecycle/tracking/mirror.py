"""Has MLflow show what the workspace's decisions say: its aliases, and each version's description."""

from leafscout.console import as_markdown
from leafscout.lifecycle.copies import find_copy
from leafscout.lifecycle.decisions import Decision, Standing, read_decisions
from leafscout.lifecycle.store import folder_of
from leafscout.lifecycle.tracking.model_logging import register_bundle
from leafscout.lifecycle.tracking.registry import Registry
from leafscout.lifecycle.workspace import ALIASES, Workspace

LONGEST_DESCRIPTION = 5000  # characters, in MLflow


def _number(registry: Registry, digest: str) -> str:
    """A model that the store lacks, as a new store does, is registered under a run without scores."""
    version = registry.versions().get(digest)
    if not version:
        folder = folder_of(registry.workspace, digest)
        with registry.lock:
            registry.claim()
            run = registry.client.create_run(registry.experiment, tags={"kind": "model"}, run_name=digest).info.run_id
            version = register_bundle(registry, folder, run)
    return str(version.version)


def version_for(workspace: Workspace, digest: str) -> str:
    return _number(Registry(workspace), digest)


def _description(digest: str, standing: Standing, decisions: list[Decision]) -> str:
    state = {standing.challenger: "Not in use: the challenger.", standing.champion: "In use: the champion."}
    own = [as_markdown(str(decision)) for decision in reversed(decisions) if decision.model == digest]
    return "\n\n".join([state.get(digest, "Not in use."), *own])[:LONGEST_DESCRIPTION]


def mirror(workspace: Workspace) -> None:
    decisions = read_decisions(workspace)
    if not decisions:
        return
    registry, standing = Registry(workspace), decisions[-1].standing
    registry.claim()
    client, shown = registry.client, registry.aliases()
    for alias in ALIASES:
        digest = getattr(standing, alias)
        if digest and (digest in registry.versions() or find_copy(workspace, digest)):
            client.set_registered_model_alias(registry.name, alias, _number(registry, digest))
        elif alias in shown:
            client.delete_registered_model_alias(registry.name, alias)
    for digest, version in registry.versions().items():
        description = _description(digest, standing, decisions)
        if version.description != description:
            client.update_model_version(registry.name, version.version, description)
