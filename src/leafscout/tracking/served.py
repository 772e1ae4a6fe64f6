"""The model as MLflow loads and serves it: encoded photos in, the rows of diagnoses.csv out."""

import tempfile
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd

from leafscout.diagnosis.model import Model


class Served(mlflow.pyfunc.PythonModel):
    def load_context(self, context: Any) -> None:
        self.model = Model(Path(context.artifacts["bundle"]), "mlflow")

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        chosen = {key: value or None for key, value in (params or {}).items()}
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, str(number)) for number in range(len(model_input))]
            for path, content in zip(paths, model_input["photo"], strict=True):
                path.write_bytes(content)
            rows = self.model.diagnose(paths, **chosen).assign(photo=range(len(paths)))
        return rows.astype(object).where(rows.notna(), None)  # NaN is not JSON


mlflow.models.set_model(Served())
