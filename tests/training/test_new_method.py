"""A fifth method is a predictor, a method, and a line in each of two lists."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import leafscout
from leafscout.cli.app import app
from leafscout.diagnosis.evidence import Evidence, normalised
from leafscout.diagnosis.predictors import PREDICTORS
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.lifecycle import stages
from leafscout.lifecycle.workspace import Workspace
from leafscout.training.methods import METHODS
from leafscout.training.methods.base import FitStage, Method
from leafscout.training.results import Diagnostics
from leafscout.training.validation.inner import Fit
from leafscout.training.validation.scoring import StoredPhoto


def orange_share(pixels, size_wh):
    return float(np.mean((pixels[..., 0] > 180) & (pixels[..., 2] < 70)))


@dataclass(frozen=True, kw_only=True)
class OrangePredictor(Predictor):
    """Rust is orange, and it can see nothing else."""

    name: str = "orange"
    least_share: float

    def decode_scale(self, size_wh):
        return 1

    def gather(self, photo):
        share = photo.measure(orange_share)
        return Evidence(share / (share + self.least_share), normalised(np.equal(self.diseases, "rust") * 1.0))


def fit_orange(cache, train):
    shares = [StoredPhoto(photo.picture, 1, cache).measure(orange_share) for photo in train if photo.label == "rust"]
    labels = tuple(sorted({photo.label for photo in train}))
    return Fit(OrangePredictor(labels=labels, least_share=min(shares) / 3), {})


class Orange(Method):
    name = "orange"
    stage = FitStage("orange", flow="fit-orange", folder="orange_fits")

    def obstacle(self, train, least=1):
        return "" if any(photo.label == "rust" for photo in train) else "it needs rust"

    def fit(self, context, crop, splits):
        jobs = [
            context.cache.job(self.job_name(crop, split), fit_orange, context.cache, split.train) for split in splits
        ]
        context.drive("Counting orange pixels", jobs)
        return [job.result() for job in jobs]

    def diagnostics(self, context, crop, validated):
        return Diagnostics({"orange_cut": {"share": validated.final.predictor.least_share}}, ("It counts pixels.",))


@pytest.fixture
def _orange():
    PREDICTORS.append(OrangePredictor)
    METHODS.append(Orange())
    yield
    METHODS.pop()
    PREDICTORS[:] = [kind for kind in PREDICTORS if kind is not OrangePredictor]


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0
    return done.output


@pytest.mark.slow
@pytest.mark.usefixtures("_orange")
def test_it_is_planned_validated_reported_and_diagnosed(tmp_path, unseen):
    command("init", root := tmp_path / "w", "--set", "methods=[orange]")
    assert "orange: can run" in command("check", root / "data" / "raw")
    assert "fit-orange" in [stage.flow for stage in stages.costly_stages()]
    for name in ("catalog", "orange", "evaluate", "report"):
        stages.run_stage(Workspace(root), name)

    metrics = json.loads((root / "reports" / "metrics.json").read_text())
    scores = metrics["orange"]
    assert (metrics["default_method"], metrics["scheme"], "orange_cut" in metrics) == ("orange", "cross_field", True)
    assert (scores["photos"], scores["found"], scores["cleared"]) == (48, 16, 16)
    assert set(pd.read_csv(root / "reports" / "tables" / "fields.csv").held_out) == {"north", "south"}
    page = (root / "reports" / "index.html").read_text()
    assert "The default method is orange" in page
    assert "It counts pixels." in page

    command("diagnose", unseen, "--model", root, "--out", tmp_path / "out")
    rows = pd.read_csv(tmp_path / "out" / "diagnoses.csv")
    assert (rows.method == "orange").all()
    assert (rows.diagnosis == "rust").tolist() == rows.photo.str.contains("rust").tolist()
    assert "method: orange" in command("evaluate", unseen, "--model", root)

    PREDICTORS.remove(OrangePredictor)
    with pytest.raises(leafscout.LeafscoutError, match="`orange`, which this leafscout lacks"):
        leafscout.load(root)
