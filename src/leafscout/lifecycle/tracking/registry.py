"""The registered model `leafscout`, and the local copies that `diagnose` uses."""

import os
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException

from leafscout.diagnosis.bundle import MANIFEST, open_bundle
from leafscout.errors import LeafscoutError
from leafscout.files import read_json, replacing, scratch_folder, write_json
from leafscout.lifecycle.workspace import ALIASES, Workspace

NAME = "leafscout"


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{workspace.home / 'mlflow.db'}"


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        uri = tracking_uri(workspace)
        self.workspace, self.uri = workspace, uri
        workspace.state.mkdir(exist_ok=True)
        self.lock = FileLock(workspace.state / "mlflow.lock")  # first starts race on the schema, and publishers too
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", NAME)
        artifacts = None if uri.startswith("http") else (workspace.home / "mlartifacts").as_uri()
        try:
            with self.lock:
                self.client = mlflow.MlflowClient(uri, uri)
                found = self.client.get_experiment_by_name(name)
                tags = {"mlflow.experimentKind": "custom_model_development"}
                self.experiment = found.experiment_id if found else self.client.create_experiment(name, artifacts, tags)
        except MlflowException as error:
            raise LeafscoutError(f"cannot use MLflow (see MLFLOW_TRACKING_URI): {error.message}") from None

    def runs(self, condition: str = "", count: int = 1000) -> list[Any]:
        """Finished parent runs, the latest first."""
        query = " and ".join(filter(None, ["tags.kind = 'study' and attributes.status = 'FINISHED'", condition]))
        return self.client.search_runs([self.experiment], query, max_results=count, order_by=["start_time DESC"])

    def version_of(self, bundle: str) -> Any:
        return next(iter(self.client.search_model_versions(f"name = '{NAME}' and tags.bundle = '{bundle}'")), None)

    def register(self, source: str, run: str, tags: dict[str, str]) -> Any:
        if not self.client.search_registered_models(f"name = '{NAME}'"):
            self.client.create_registered_model(NAME)
        return self.client.create_model_version(NAME, source, run, tags, model_id=source.removeprefix("models:/"))

    def version(self, ref: str) -> Any:
        try:
            if ref in ALIASES:
                return self.client.get_model_version_by_alias(NAME, ref)
            return self.client.get_model_version(NAME, ref.removeprefix("v"))
        except MlflowException:
            known = sorted(int(found.version) for found in self.client.search_model_versions(f"name = '{NAME}'"))
            raise LeafscoutError(f"there is no version `{ref}`; the versions are {known or 'none'}") from None

    def champion(self) -> str | None:
        """By the local record, or by the registry's where this is a new clone."""
        found = self.client.search_registered_models(f"name = '{NAME}'")
        number = self.workspace.alias("champion") or (
            found and self.client.get_registered_model(NAME).aliases.get("champion")
        )
        return str(number) if number else None

    def fetch(self, number: str) -> Path:
        if not (target := self.workspace.version(number)).is_dir():
            source = self.version(number).source
            with scratch_folder(self.workspace.state) as folder, replacing(target) as draft:
                try:
                    model = Path(
                        mlflow.artifacts.download_artifacts(
                            source, dst_path=str(folder), tracking_uri=self.uri, registry_uri=self.uri
                        )
                    )
                except MlflowException as error:
                    raise LeafscoutError(f"cannot fetch version {number} from MLflow: {error.message}") from None
                next(model.rglob(MANIFEST)).parent.rename(draft)
                open_bundle(draft)
        return target

    def set_alias(self, alias: str, number: str, reason: str) -> None:
        """The local copy is whole before anything points to it, so a kill leaves the last champion serving."""
        self.fetch(number)
        with self.lock:
            aliases = read_json(self.workspace.aliases) if self.workspace.aliases.exists() else {}
            self.client.set_registered_model_alias(NAME, alias, number)
            self.client.update_model_version(NAME, number, reason)
            if alias == "champion" and aliases.get("challenger") == number:
                self.client.delete_registered_model_alias(NAME, "challenger")
                del aliases["challenger"]
            write_json(self.workspace.aliases, aliases | {alias: number})
