from types import SimpleNamespace

import numpy as np
import pytest

from leafscout.diagnosis.decision import Rule
from leafscout.diagnosis.features import crop_features
from leafscout.diagnosis.head import save_head
from leafscout.diagnosis.networks import Graph, Network
from leafscout.diagnosis.predictors.patches import PatchPredictor
from leafscout.photos.geometry import window_grid

SIZE_WH, SIDE = (1500, 1000), 96
FITTED = Rule(0.5, healthy_scores=(0.1,), diseased_scores=(0.9,))


@pytest.mark.parametrize(
    ("first_logit", "rule", "looks", "diseased"),
    [(-1, FITTED, 2, True), (-5, FITTED, 1, False), (1, FITTED, 1, True), (-1, Rule(), 1, False)],
)
def test_only_a_near_miss_gets_a_second_look(tmp_path, first_logit, rule, looks, diseased):
    """The one feature is the logit of disease. The lesion is in the first tile, and is plain on a second look."""
    head = save_head(tmp_path / "head.npz", [(np.array([[0, 1]]), np.zeros(2))])
    network = Network(Graph(None, None, SIDE), head, ("healthy", "rust"))
    predictor = PatchPredictor(labels=network.labels, rule=rule, network=network, window=0.2, overlap=0.05)
    asked = []

    def measure(measurement, _, *more):
        asked.append(more)
        images = more[0] if measurement is crop_features else window_grid(SIZE_WH, 0.2, SIDE, 0.05)[1]
        features = np.full((len(images), 36, 1), -9.0)
        features[0] = 3 if measurement is crop_features else first_logit
        return features

    evidence = predictor.gather(SimpleNamespace(size_wh=SIZE_WH, measure=measure))
    assert (len(asked), evidence.disease_score >= 0.5, evidence.scores[0] >= 0.5) == (looks, diseased, diseased)
    assert evidence.scores[-1] < 0.01
