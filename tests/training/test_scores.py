import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from leafscout.diagnosis.decision import Rule, Verdict, decide, threshold_for
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.odds import sigmoid
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.photos.record import Region
from leafscout.training.validation import metrics
from leafscout.training.validation.box_metrics import region_scores
from leafscout.training.validation.inner import Judgement, OutOfFold, calibrated
from leafscout.training.validation.outcomes import Fold, Outcome, ScoredBox
from leafscout.training.validation.summary import best_method
from leafscout.training.validation.thresholds import choose_threshold, fit_rule, second_cut
from tests.making import record

LABELS = st.sampled_from(["healthy", "rust", "miner"])
KNOWN = ("healthy", "miner", "rust")


def scored(truths, said, units=None):
    photos = [record(str(n), label, units and str(units[n])) for n, label in enumerate(truths)]
    return metrics.score(photos, [Verdict(label, 0.9, float(label != "healthy")) for label in said])


@given(st.lists(st.tuples(LABELS, LABELS), min_size=1, max_size=30))
def test_scores_agree_with_scikit_learn(pairs):
    truths, said = zip(*pairs, strict=True)
    scores = scored(truths, said)
    assert scores["macro_f1"] == pytest.approx(
        f1_score(truths, said, labels=sorted(set(truths)), average="macro"), abs=1e-4
    )
    assert scores["accuracy"] == pytest.approx(accuracy_score(truths, said), abs=1e-4)
    assert scores["macro_f1_low"] <= scores["macro_f1"] <= scores["macro_f1_high"]
    assert ("specificity" in scores) == ("healthy" in truths)


def test_photos_that_err_together_widen_the_interval():
    truths, said = ["rust"] * 40, ["healthy"] * 10 + ["rust"] * 30
    assert (
        scored(truths, said, [n // 10 for n in range(40)])["sensitivity_low"]
        < scored(truths, said)["sensitivity_low"] - 0.2
    )


@pytest.mark.parametrize(
    ("boxes", "map50", "recall"),
    [
        ([(0, "rust", 0.9), (0, "rust", 0.8), (20, "rust", 0.4)], (1 + 2 / 3) / 4, 1 / 4),  # a region is found once
        ([(0, "miner", 0.9), (27, "rust", 0.9)], 0, 0),  # by its own label, at an IoU of 0.5
        ([], 0, 0),
    ],
)
def test_regions_are_matched_and_scored(boxes, map50, recall):
    regions = tuple(Region("rust", (x, 0, x + 10, 10)) for x in (0, 20, 40, 60))
    photos = {"a": record("a", "rust", regions=regions), "unboxed": record("unboxed", "rust")}
    found = tuple(ScoredBox((x, 0, x + 10, 10), label, score, None) for x, label, score in boxes)
    fold = Fold("", "detector", 0, KNOWN, 0.5, dict.fromkeys(photos, Outcome(Verdict("rust", 1, 1), found)))
    assert region_scores([fold], photos) == pytest.approx({"map50": map50, "region_recall": recall}, abs=1e-4)


def test_the_threshold_falls_inside_the_gap():
    assert 0.9 < choose_threshold(np.array([0.5, 0.7, 0.85, 0.88]), np.array([0.99, 0.995, 0.999])) < 0.985


def test_calibration_tames_an_overconfident_model():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, 3000)
    labels = np.where(rng.random(3000) < sigmoid(logits), "rust", "healthy").tolist()
    evidence = [Evidence(float(score), np.array([0.0, 1.0])) for score in sigmoid(3 * logits)]
    assert fit_rule(KNOWN[1:], labels, evidence, None).slope == pytest.approx(1 / 3, rel=0.15)


def test_a_sensitivity_has_a_price():
    rule = Rule(0.5, healthy_scores=(0.1, 0.2, 0.3, 0.45), diseased_scores=(0.25, 0.6, 0.7, 0.9))
    assert [threshold_for(rule, share) for share in (0.75, 1)] == [(0.5, 0), (0.25, 0.5)]
    assert threshold_for(Rule(0.4, 1, 1, rule.healthy_scores, rule.diseased_scores), 0.75) == (0.6, 0)


def test_a_second_disease_needs_a_strong_region_of_its_own():
    def also(score):
        shares = np.array([(0.0, 1.0), (0.9, 0.1)])
        return decide(
            Rule(), KNOWN, Evidence(0.9, np.array([0.3, 0.7]), np.zeros((2, 4)), np.array([0.9, score]), shares)
        ).also

    assert (also(0.8), also(0.2)) == (("miner",), ())


@pytest.mark.parametrize(
    ("photos", "cheap_errors", "chosen"), [(24, 2, "cheap"), (24, 7, "costly"), (200, 2, "costly")]
)
def test_a_method_that_was_scored_on_a_handful_is_the_default_only_if_it_is_well_ahead(photos, cheap_errors, chosen):
    named = {str(n): record(str(n), KNOWN[n % 2]) for n in range(photos)}
    cheap = {name: Judgement(KNOWN[(int(name) + (int(name) < cheap_errors)) % 2]) for name in named}
    costly = {name: Judgement(named[name].label) for name in list(named)[: photos // 4]}
    assert best_method({"costly": costly, "cheap": cheap}, named) == chosen


@pytest.mark.parametrize(
    ("photos", "cheap_errors", "chosen"), [(20, 0, "cheap"), (20, 1, "cheap"), (200, 3, "cheap"), (200, 6, "costly")]
)
def test_a_costly_method_is_the_default_only_where_it_leads_clearly(photos, cheap_errors, chosen):
    named = {str(n): record(str(n), KNOWN[n % 2]) for n in range(photos)}
    cheap = {name: Judgement(KNOWN[(int(name) + (int(name) < cheap_errors)) % 2]) for name in named}
    costly = {name: Judgement(photo.label) for name, photo in named.items()}
    assert best_method({"costly": costly, "cheap": cheap}, named, costly=["costly"]) == chosen


def test_listing_both_diseases_of_a_leaf_counts_towards_the_default():
    named = {str(n): record(str(n), ["miner", "rust", "rust;miner"][n % 3]) for n in range(60)}
    first = {name: Judgement(photo.label) for name, photo in named.items()}
    both = {name: Judgement(photo.label, photo.labels[1:]) for name, photo in named.items()}
    assert best_method({"first": first, "both": both}, named, costly=["both"]) == "both"


def two_disease_photos(signs_of_miner, has_miner):
    return [
        (record(str(n), "rust;miner" if has else "rust"), Evidence(0.9, np.array([sign, 1 - sign])))
        for n, (sign, has) in enumerate(zip(signs_of_miner, has_miner, strict=True))
    ]


def test_the_cut_for_a_second_disease_lists_as_many_as_stay_precise():
    signs = [0.48, 0.46, 0.44, 0.42, 0.40] + [0.36] * 10 + [0.34] + [0.1] * 10
    scored = two_disease_photos(signs, [True, True, False, True, True] + [False] * 10 + [True] + [False] * 10)
    rule = Rule(second=second_cut(Rule(), KNOWN, scored))
    assert [bool(decide(rule, KNOWN, evidence).also) for _, evidence in scored] == [True] * 5 + [False] * 21


def test_a_classifier_that_never_saw_two_diseases_on_a_leaf_lists_no_runner_up():
    untaught = ClassifierPredictor(labels=KNOWN, whole=None, centre_crop=False)
    fit = calibrated(untaught, [OutOfFold(*pair) for pair in two_disease_photos([0.1] * 9, [False] * 9)])
    assert fit.predictor.decide(Evidence(0.9, np.array([0.45, 0.55]))).also == ()


def test_a_faint_runner_up_is_never_listed_however_well_that_did_in_training():
    scored = two_disease_photos([0.03] * 3 + [0.001] * 30, [True] * 3 + [False] * 30)
    rule = Rule(second=second_cut(Rule(), KNOWN, scored))
    assert decide(rule, KNOWN, Evidence(0.9, np.array([0.15, 0.85]))).also == ()
