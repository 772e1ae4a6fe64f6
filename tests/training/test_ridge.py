import numpy as np
import pytest

from leafscout.diagnosis.head import probabilities, save_head
from leafscout.training.networks.ridge import fit_ridge
from tests.making import params

TRAINING = params().classifier.training


def clusters(counts, seed):
    """Each label raises five features of its own, among sixty."""
    targets = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(seed).normal(size=(len(targets), 60))
    return noise + 2 * (np.arange(60) // 5 == targets[:, None]) + 10, targets


def said(tmp_path, layers, features):
    return probabilities(save_head(tmp_path / "head.npz", layers), features[:, None]).argmax(1)


@pytest.mark.parametrize("counts", [(20, 20), (300, 12, 12)])
def test_a_rare_label_is_named_as_well_as_a_common_one(tmp_path, counts):
    layers = fit_ridge(*clusters(counts, 0), len(counts), 0, TRAINING)
    features, targets = clusters([100] * len(counts), 1)
    right = said(tmp_path, layers, features) == targets
    assert right.reshape(len(counts), -1).mean(1).min() > 0.9


def test_a_feature_that_was_almost_still_does_not_take_over_in_a_new_field(tmp_path):
    features, targets = clusters((30, 30), 0)
    features[:, -1] = 1e-3 * targets
    layers = fit_ridge(features, targets, 2, None, TRAINING)
    features, targets = clusters((100, 100), 1)
    assert (said(tmp_path, layers, features) == targets).mean() > 0.9
