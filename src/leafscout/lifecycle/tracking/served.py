"""The model as MLflow loads and serves it: encoded photos in, the rows of diagnoses.csv out."""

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
        photos = [bytes(content) for content in model_input["photo"]]
        rows = self.model.diagnose(photos, **chosen).assign(photo=range(len(photos)))
        return rows.astype(object).where(rows.notna(), None)  # NaN is not JSON


mlflow.models.set_model(Served())
