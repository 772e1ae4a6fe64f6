"""How well measured amounts agree with true ones, in the figures that plant pathologists use, with 95% intervals.

Every figure is a function of sums over photos, so an interval comes from leaving out or reweighting each plant's sums.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.amounts import Basis
from leafscout.photos.record import HEALTHY
from leafscout.training.validation.metrics import HIGH, Gap, Scores, rounded
from leafscout.training.validation.outcomes import Fold, PhotosByName
from leafscout.training.validation.tallies import drawn
from leafscout.training.validation.truths import Compared

Z = 1.96
UP_TO_ONE = ("ccc", "precision", "accuracy", "iou", "count_f1")
FROM_ZERO = ("accuracy", "iou", "count_f1", "absolute_error")
NEARLY_ONE = 0.9999
FEWEST = 3  # plants, for an interval
Figures = Callable[[np.ndarray], dict[str, np.ndarray]]  # from sums along the last axis


class Point(NamedTuple):
    photo: str
    true: float
    measured: float


@dataclass(frozen=True)
class Agreement:
    """Of one model's measurements, on photos that it was not trained on."""

    severity_of: Basis | None
    scores: Scores
    severities: list[Point]
    counts: list[Point]


def _moments(points: Sequence[Point]) -> np.ndarray:
    _, true, measured = (np.array(column) for column in zip(*points, strict=True))
    error = np.abs(measured - true)
    return np.c_[np.ones(len(true)), true, measured, true**2, measured**2, true * measured, error]


def _concordance(sums: np.ndarray) -> dict[str, np.ndarray]:
    """Lin's coefficient is the product of its precision and accuracy. The limits are Bland and Altman's."""
    count = sums[..., 0]
    true, measured, true_square, measured_square, product, error = np.moveaxis(sums[..., 1:], -1, 0) / count
    spreads = np.array([true_square - true**2, measured_square - measured**2])
    spreads[spreads < 1e-9 * (true_square + measured_square)] = 0  # rounding, where all values are alike
    covariance, bias = (product - true * measured) * spreads.all(0), measured - true
    apart, geometric = spreads.sum(0) + bias**2, np.sqrt(spreads.prod(0))
    deviation = np.sqrt(np.maximum(spreads.sum(0) - 2 * covariance, 0) * count / np.maximum(count - 1, 1))
    varies = np.where(spreads[0] > 0, 1, np.nan)
    return {
        "ccc": varies * 2 * covariance / apart,
        "precision": covariance / geometric,
        "accuracy": varies * 2 * geometric / apart,
        "bias": bias,
        "lower_limit": bias - Z * deviation,
        "upper_limit": bias + Z * deviation,
        "absolute_error": error,
    }


def _by_plant(rows: np.ndarray, units: Sequence[str]) -> np.ndarray:
    _, plants = np.unique(units, return_inverse=True)
    sums = np.zeros((plants.max() + 1, *rows.shape[1:]))
    np.add.at(sums, plants, rows)
    return sums


def _interval(value: float, left_out: np.ndarray, drawn_values: np.ndarray, is_bounded: bool) -> tuple[float, float]:
    """The wider ends of the jackknife's and the bootstrap's, since either alone is too narrow for skewed severities.

    A figure that cannot pass 1 is jackknifed as Fisher's z. The bootstrap is widened as Student's t widens the normal.
    """
    from scipy.stats import norm, t

    plants = len(left_out)
    reach = t.ppf(HIGH, plants - 1)
    tail = norm.sf(np.sqrt((plants + 1) / (plants - 1)) * reach)
    values = np.r_[value, left_out[np.isfinite(left_out)]]
    if is_bounded:
        values = np.arctanh(values.clip(-NEARLY_ONE, NEARLY_ONE))
    ends = values[0] + np.array([-1, 1]) * reach * np.sqrt(plants - 1) * values[1:].std()
    ends = np.r_[np.tanh(ends) if is_bounded else ends, np.nanquantile(drawn_values, [tail, 1 - tail]), value]
    return float(np.nanmin(ends)), float(np.nanmax(ends))


def _with_intervals(figures: Figures, rows: np.ndarray, units: Sequence[str]) -> dict[str, float]:
    plants, scores = _by_plant(rows, units), {}
    with np.errstate(invalid="ignore", divide="ignore"):
        total = plants.sum(0)
        values, left_out, draws = figures(total), figures(total - plants), figures(drawn(plants))
    for name, value in values.items():
        if np.isfinite(value):
            scores[name] = float(value)
            if len(plants) >= FEWEST:
                low, high = _interval(scores[name], left_out[name], draws[name], name in UP_TO_ONE)
                scores |= {f"{name}_low": max(0.0, low) if name in FROM_ZERO else low, f"{name}_high": high}
    return scores


def concordance(points: Sequence[Point], photos: PhotosByName, prefix: str) -> Scores:
    if not points:
        return {}
    scores = _with_intervals(_concordance, _moments(points), [photos[point.photo].unit for point in points])
    return rounded({f"{prefix}_{name}": value for name, value in ({"photos": len(points)} | scores).items()})


def _ratio(name: str, parts: Mapping[str, tuple[float, float]], photos: PhotosByName) -> Scores:
    """Of two sums over the photos."""
    if not parts:
        return {}
    rows, units = np.array(list(parts.values()), float), [photos[photo].unit for photo in parts]
    return rounded(_with_intervals(lambda sums: {name: sums[..., 0] / sums[..., 1]}, rows, units))


def paired_concordance(first: Sequence[Point], second: Sequence[Point], units: Sequence[str]) -> Gap | None:
    """The first's CCC less the second's, on the same photos. None where those cannot give one."""
    if len(set(units)) < FEWEST:
        return None

    def gap(sums: np.ndarray) -> dict[str, np.ndarray]:
        coefficients = _concordance(sums)["ccc"]
        return {"gap": coefficients[..., 0] - coefficients[..., 1]}

    scores = _with_intervals(gap, np.stack([_moments(first), _moments(second)], 1), units)
    return Gap(scores["gap"], scores["gap_low"], scores["gap_high"]) if scores else None


def amounts_in(folds: Sequence[Fold], diagnoses: Mapping[str, str] | None = None) -> dict[str, Compared]:
    """By the photo's name. `diagnoses` are those of the method that names the disease, where that is another."""
    amounts = {}
    for fold in folds:
        for name, outcome in fold.outcomes.items():
            if outcome.amount:
                is_healthy = (diagnoses or {}).get(name, outcome.verdict.diagnosis) == HEALTHY
                amounts[name] = outcome.amount.cleared() if is_healthy else outcome.amount
    return amounts


def agreement_of(amounts: Mapping[str, Compared], basis: Basis | None, photos: PhotosByName) -> Agreement:
    """A fold whose training photos gave it another basis than `basis` adds no severity."""
    severities, counts, overlaps, hits = [], [], {}, {}
    for name, one in amounts.items():
        if one.severity_of == basis and one.true_severity is not None and one.measured.severity is not None:
            severities.append(Point(name, round(one.true_severity, 4), round(one.measured.severity, 4)))
        if one.true_lesions is not None:
            counts.append(Point(name, one.true_lesions, one.measured.lesions))
            hits[name] = 2.0 * one.matched, float(one.true_lesions + one.measured.lesions)
        if one.true_area is not None:
            overlaps[name] = one.common_area, one.true_area + one.measured_area - one.common_area
    scores = concordance(severities, photos, "severity") | _ratio("iou", overlaps, photos)
    scores |= _ratio("count_f1", hits, photos) | concordance(counts, photos, "count")
    return Agreement(basis, scores, severities, counts)
