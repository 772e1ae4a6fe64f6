"""How often the 95% intervals hold the truth, on simulated plants whose true scores are known."""

import numpy as np
import pytest
from scipy.stats import binomtest

from leafscout.diagnosis.decision import Verdict
from leafscout.training.validation import metrics
from tests.making import record

LABELS = ("healthy", "rust", "miner", "blight", "mildew", "scab")


def scored(plants):
    """Each plant is its label, and what was said of each of its photos."""
    pairs = [(record("", label, str(n)), said) for n, (label, calls) in enumerate(plants) for said in calls]
    return metrics.score([photo for photo, _ in pairs], [Verdict(said, 0.9, 0.5) for _, said in pairs])


def confusion(recalls):
    """Half of a disease's mistakes are misses."""
    wrong = 1 - np.eye(len(recalls))
    wrong[1:, 0] = max(1, len(recalls) - 2)
    return np.diag(recalls) + wrong / wrong.sum(1, keepdims=True) * (1 - np.array(recalls))[:, None]


def true_scores(plants, rates):
    counts = rates * np.array(plants)[:, None]
    f1 = 2 * counts.diagonal() / (counts.sum(0) + counts.sum(1))
    return {
        "macro_f1": f1.mean(),
        "healthy_f1": f1[0],
        "disease_f1": f1[1:].mean(),
        "accuracy": counts.trace() / counts.sum(),
        "sensitivity": counts[1:, 1:].sum() / counts[1:].sum(),
        "specificity": rates[0, 0],
    }


def coverage(plants, recalls, most_photos, trials, seed=0):
    """A plant's photos are all right or all wrong, which is the hardest case. Also gives macro F1's mean width."""
    rng, rates = np.random.default_rng(seed), confusion(recalls)
    truths, held, widths = true_scores(plants, rates), [], []
    for _ in range(trials):
        scores = scored(
            (LABELS[row], [LABELS[said]] * rng.integers(1, most_photos + 1))
            for row, count in enumerate(plants)
            for said in rng.choice(len(plants), count, p=rates[row])
        )
        held.append([scores[f"{name}_low"] <= truth <= scores[f"{name}_high"] for name, truth in truths.items()])
        widths.append(scores["macro_f1_high"] - scores["macro_f1_low"])
    return dict(zip(truths, np.mean(held, 0), strict=True)), np.mean(widths)


@pytest.mark.parametrize(
    ("plants", "recalls", "most_photos", "widest"),
    [
        pytest.param((100, 3), (0.99, 0.6), 1, 0.5, id="a rare disease"),
        pytest.param((2, 2), (0.8, 0.7), 50, 1, id="few plants"),
        pytest.param((30, 30, 30, 4, 3), (0.95, 0.95, 0.9, 0.5, 0.6), 4, 0.35, id="rare among common"),
        pytest.param((100, 100), (0.9, 0.8), 1, 0.12, id="plenty"),
    ],
)
def test_intervals_hold_the_truth_and_are_no_wider_than_they_need_be(plants, recalls, most_photos, widest):
    held, width = coverage(plants, recalls, most_photos, trials=100)
    assert min(held.values()) >= 0.93
    assert width < widest


def test_three_diseased_photos_or_two_plants_prove_little():
    assert scored([("healthy", ["healthy"])] * 100 + [("rust", ["rust"])] * 3)["disease_f1_low"] < 0.55
    assert scored([("healthy", ["healthy"] * 50), ("rust", ["rust"] * 50)])["macro_f1_low"] < 0.3


@pytest.mark.parametrize(("found", "plants"), [(9, 9), (40, 50), (0, 5)])
def test_a_plain_share_gets_the_exact_interval(found, plants):
    scores = scored([("rust", ["miner"])] * found + [("rust", ["healthy"])] * (plants - found))
    exact = binomtest(found, plants).proportion_ci()
    assert (scores["sensitivity_low"], scores["sensitivity_high"]) == pytest.approx(exact, abs=0.015)


def test_a_lead_on_two_plants_is_not_clear_and_one_on_twenty_is():
    for plants, is_clear in ((2, False), (20, True)):
        photos = [record("", LABELS[n % 2], str(n % plants)) for n in range(100)]
        gap = metrics.paired_difference(photos, [p.label for p in photos], [LABELS[1 - n % 2] for n in range(100)])
        assert (gap.difference, gap.low > 0) == (1, is_clear)
