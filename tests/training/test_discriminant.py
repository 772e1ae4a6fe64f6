import numpy as np
import pytest
from sklearn.covariance import empirical_covariance

from leafscout.diagnosis.head import probabilities, save_head
from leafscout.training.methods.two_stage_recipe import placed_diseases
from leafscout.training.networks.balance import field_weights
from leafscout.training.networks.discriminant import feature_scale, fit_discriminant
from tests.making import params, record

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
    layers = fit_discriminant(*clusters(counts, 0), len(counts), 0, TRAINING)
    features, targets = clusters([100] * len(counts), 1)
    right = said(tmp_path, layers, features) == targets
    assert right.reshape(len(counts), -1).mean(1).min() > 0.9


def test_a_feature_that_was_almost_still_does_not_take_over_in_a_new_field(tmp_path):
    features, targets = clusters((30, 30), 0)
    features[:, -1] = 1e-3 * targets
    layers = fit_discriminant(features, targets, 2, None, TRAINING)
    features, targets = clusters((100, 100), 1)
    assert (said(tmp_path, layers, features) == targets).mean() > 0.9


@pytest.mark.parametrize("rows", [30, 120])
def test_its_direction_is_fishers_with_fewer_rows_than_features_or_more(rows):
    features, targets = clusters((rows // 2, rows // 2), 0)
    ((slopes, _),) = fit_discriminant(features, targets, 2, None, TRAINING)
    scale = feature_scale(features)
    centres = np.array([features[targets == label].mean(0) for label in (0, 1)]) / scale
    covariance = empirical_covariance(features / scale - centres[targets]) + TRAINING.ridge * np.eye(60)
    expected = np.linalg.solve(covariance, centres[1] - centres[0]) / scale
    assert np.corrcoef(slopes[:, 1] - slopes[:, 0], expected)[0, 1] > 0.9999


def test_a_label_without_examples_is_never_named(tmp_path):
    features, targets = clusters((20, 0, 20), 0)
    layers = fit_discriminant(features, targets, 3, None, TRAINING)
    assert set(said(tmp_path, layers, clusters((50, 50, 50), 1)[0])) == {0, 2}


def test_each_backbone_weighs_the_same_whatever_its_width_and_units():
    features = np.random.default_rng(0).normal(size=(50, 110)) * np.repeat([1000, 0.01], [10, 100])
    variances = (features / feature_scale(features, (10, 100))).var(0)
    assert variances[:10].sum() == pytest.approx(variances[10:].sum(), rel=0.01)


def test_a_small_new_field_does_not_drown_in_a_large_old_one(tmp_path):
    """In the new field, other features tell the two labels apart."""

    def new_field(each, seed):
        features, targets = clusters((0, 0, each, each), seed)
        return features, targets - 2

    (old, old_targets), (new, new_targets) = clusters((400, 400), 0), new_field(5, 1)
    features, targets = np.r_[old, new], np.r_[old_targets, new_targets]
    photos = [record(str(n), str(label), field="old" if n < 800 else "new") for n, label in enumerate(targets)]
    test, truths = new_field(200, 2)
    plain, weighed = (
        (said(tmp_path / str(number), fit_discriminant(features, targets, 2, None, TRAINING, weights), test) == truths)
        for number, weights in enumerate([None, field_weights(photos)])
    )
    assert weighed.mean() > 0.95 > 0.8 > plain.mean()


def test_one_photo_from_another_field_does_not_weigh_as_a_whole_field():
    photos = [record(str(n), "rust", field="old" if n else "new") for n in range(101)]
    assert field_weights(photos)[0] == pytest.approx(101 / 6)
    assert field_weights(photos[1:]).tolist() == [1] * 100


def test_each_of_a_leafs_diseases_gets_the_lesion_that_suits_it_best():
    assert placed_diseases(np.array([[0.9, 0.1], [0.6, 0.4], [0.8, 0.2]])).tolist() == [0, 1, 0]
    assert placed_diseases(np.array([[0.1, 0.9], [0.3, 0.7], [0.8, 0.2]])).tolist() == [1, 1, 0]
