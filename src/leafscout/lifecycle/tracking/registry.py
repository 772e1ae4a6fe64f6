"""A workspace's registered model and its experiment, in whichever MLflow store is in use."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException

from leafscout.diagnosis.bundle import MANIFEST
from leafscout.errors import LeafscoutError
from leafscout.files import scratch_folder
from leafscout.lifecycle.copies import keep_copy, note_version_numbers
from leafscout.lifecycle.tracking.moving import follow_move
from leafscout.lifecycle.workspace import Workspace

NAME = "leafscout"
OWNER = "workspace"  # the tag of a registered model that says whose it is


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{workspace.database}"


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.uri = workspace, tracking_uri(workspace)
        self.is_own_store = Path(self.uri.removeprefix("sqlite:///")).resolve() == workspace.database.resolve()
        self.artifacts = None if self.uri.startswith("http") else (workspace.home / "mlartifacts").as_uri()
        workspace.state.mkdir(exist_ok=True)
        self.lock = FileLock(workspace.state / "mlflow.lock")  # first starts race on the schema, and publishers too
        try:
            with self.lock:
                self.client = mlflow.MlflowClient(self.uri, self.uri)
                self.name = self._choose_name()
                self.experiment_name = os.environ.get("MLFLOW_EXPERIMENT_NAME", self.name)
                found = self.client.get_experiment_by_name(self.experiment_name)
                if found and self.artifacts:
                    follow_move(self.uri, found.artifact_location, self.artifacts, self.is_own_store)
                self.versions()
        except MlflowException as error:
            raise LeafscoutError(f"cannot use MLflow (see MLFLOW_TRACKING_URI): {error.message}") from None

    def _registered(self, name: str) -> Any:
        exists = self.client.search_registered_models(f"name = '{name}'")
        return self.client.get_registered_model(name) if exists else None

    def _was_trained_here(self, model: Any) -> bool:
        """The first release did not tag a model's owner, but left a git tag for each version that it trained."""
        versions = self.client.search_model_versions(f"name = '{model.name}'")
        champions = [one for one in versions if str(one.version) == str(model.aliases.get("champion"))]
        tags = self.workspace.run("git", "tag", "--list", f"{NAME}/v*")
        return any(f"-{one.tags.get('bundle')}" in tags for one in champions or versions)

    def _choose_name(self) -> str:
        """On a shared store, the first workspace gets the plain name, and each other a name of its own."""
        identity = self.workspace.identity()
        own_name, plain = f"{NAME}-{identity}", self._registered(NAME)
        if self._registered(own_name):
            return own_name
        if self.is_own_store or not plain:
            return NAME
        is_ours = plain.tags[OWNER] == identity if OWNER in plain.tags else self._was_trained_here(plain)
        return NAME if is_ours else own_name

    @cached_property
    def experiment(self) -> str:
        if found := self.client.get_experiment_by_name(self.experiment_name):
            return found.experiment_id
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return self.client.create_experiment(self.experiment_name, self.artifacts, tags)

    def claim(self) -> None:
        """Before anything is written."""
        found = self._registered(self.name)
        if not found:
            self.client.create_registered_model(self.name, {OWNER: self.workspace.identity()})
        elif OWNER not in found.tags:
            self.client.set_registered_model_tag(self.name, OWNER, self.workspace.identity())

    def aliases(self) -> dict[str, str]:
        """Version numbers, by alias."""
        found = self._registered(self.name)
        return {alias: str(number) for alias, number in found.aliases.items()} if found else {}

    def runs(self, condition: str = "", count: int = 1000) -> list[Any]:
        """Finished parent runs, the latest first."""
        query = " and ".join(filter(None, ["tags.kind = 'study' and attributes.status = 'FINISHED'", condition]))
        return self.client.search_runs([self.experiment], query, max_results=count, order_by=["start_time DESC"])

    def versions(self) -> dict[str, Any]:
        """By the digest of their bundles."""
        found = self.client.search_model_versions(f"name = '{self.name}'")
        versions = {one.tags["bundle"]: one for one in found if "bundle" in one.tags}
        note_version_numbers(self.workspace, {digest: str(one.version) for digest, one in versions.items()})
        return versions

    def digest_of(self, number: str) -> str:
        digests = {int(one.version): digest for digest, one in self.versions().items()}
        if int(number) not in digests:
            raise LeafscoutError(f"there is no version `{number}`; the versions are {sorted(digests) or 'none'}")
        return digests[int(number)]

    def register(self, source: str, run: str, tags: dict[str, str]) -> Any:
        self.client.create_model_version(self.name, source, run, tags, model_id=source.removeprefix("models:/"))
        return self.versions()[tags["bundle"]]

    def fetch(self, digest: str) -> Path | None:
        """A local copy, if the store has that model."""
        version = self.versions().get(digest)
        if not version:
            return None
        with scratch_folder(self.workspace.state) as folder:
            try:
                mlflow.artifacts.download_artifacts(
                    version.source, dst_path=str(folder), tracking_uri=self.uri, registry_uri=self.uri
                )
            except MlflowException as error:
                raise LeafscoutError(f"cannot fetch version {version.version} from MLflow: {error.message}") from None
            manifest = next(folder.rglob(MANIFEST), None)
            if not manifest:
                raise LeafscoutError(f"MLflow lists version {version.version}, but has lost its files")
            return keep_copy(self.workspace, manifest.parent)
