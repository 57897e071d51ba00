"""How well held-out predictions agree with a trait, with 95% intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.numerics.logistic import penalised_log_odds

Z = 1.959964
FEWEST_IN_GROUP = 20  # fewer give no useful correlation, and would come near to showing a person
CALIBRATION_GROUPS = 10
CERTAIN = 1e-9
COLUMNS = ["MODEL", "SAMPLES", "MEASURE", "N", "VALUE", "LOW", "HIGH"]
RANGES = {
    "R": (-1, 1),
    "R2": (-np.inf, 1),
    "AUC": (0, 1),
    "SLOPE": (-np.inf, np.inf),
    "OBSERVED_OVER_EXPECTED": (0, np.inf),
}
ALL, ADJUSTED = "all", "adjusted for ancestry"

Estimate = tuple[float, float, float]
UNKNOWN: Estimate = (np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Strata:
    """What a prediction could follow without knowing anything of the trait's own genetics."""

    covariates: Floats  # (samples, columns)
    axes: Floats
    clusters: Indices
    groupings: dict[str, Indices]  # such as the families


def accuracy_table(
    truth: Floats, predictions: dict[str, Floats], strata: Strata, *, binary: bool
) -> pd.DataFrame:
    """`predictions` has each model's held-out values, or probabilities."""
    rows = []
    for model, values in predictions.items():
        # Each fold trains the others' models, so their errors are correlated. That doubles the
        # variance of a measure if the predictions are all noise, and adds little if they are sure.
        widening = np.sqrt(2 - np.nan_to_num(correlation(truth, values)[0]) ** 2)
        for samples, measure, count, (value, *ends) in _measures(truth, values, strata, binary):
            interval = np.clip(value + widening * (np.array(ends) - value), *RANGES[measure])
            rows.append((model, samples, measure, count, value, *interval))
    return pd.DataFrame(rows, columns=COLUMNS)


def calibration_table(truth: Floats, values: Floats) -> pd.DataFrame:
    """The means of the prediction and the trait, in equal groups of rising prediction."""
    count = int(np.clip(len(truth) // FEWEST_IN_GROUP, 1, CALIBRATION_GROUPS))
    rows = [
        (values[own].mean(), *_around(truth[own].mean(), truth[own].std() / len(own) ** 0.5))
        for own in np.array_split(np.argsort(values, kind="stable"), count)
    ]
    return pd.DataFrame(rows, columns=["PREDICTED", "OBSERVED", "LOW", "HIGH"])


def correlation(truth: Floats, values: Floats, fitted: int = 1) -> Estimate:
    """With Fisher's interval, for values from which `fitted` parameters are removed."""
    x, y = values - values.mean(), truth - truth.mean()
    if len(x) < fitted + 3 or not (x @ x > 0 and y @ y > 0):
        return UNKNOWN
    value = float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), CERTAIN - 1, 1 - CERTAIN))
    low, high = np.tanh(np.arctanh(value) + np.array([-Z, Z]) / np.sqrt(len(x) - fitted - 2))
    return value, low, high


def explained_share(truth: Floats, values: Floats) -> Estimate:
    """R²: 1 less the squared error over the variance. A biased or overconfident model loses."""
    errors, squares = (truth - values) ** 2, (truth - truth.mean()) ** 2
    ratio = errors.mean() / squares.mean()
    return _around(1 - ratio, np.std(errors - ratio * squares) / squares.mean() / len(truth) ** 0.5)


def area_under_curve(truth: Floats, values: Floats) -> Estimate:
    """With DeLong's interval."""
    cases, controls = np.sort(values[truth == 1]), np.sort(values[truth == 0])
    if min(len(cases), len(controls)) < 2:
        return UNKNOWN
    above, below = _share_below(cases, controls), 1 - _share_below(controls, cases)
    error = np.sqrt(above.var(ddof=1) / len(above) + below.var(ddof=1) / len(below))
    return _around(above.mean(), error)


def calibration_slope(truth: Floats, values: Floats, *, binary: bool) -> Estimate:
    """Of the trait on the prediction, or of their log odds. It is 1 for a calibrated model."""
    x = logit(np.clip(values, CERTAIN, 1 - CERTAIN)) if binary else values
    if np.ptp(x) < CERTAIN * np.abs(x).max(initial=CERTAIN):
        return UNKNOWN
    x = x - x.mean()
    fitted = penalised_log_odds(x[:, None], truth) if binary else truth
    slope = x @ fitted / (x @ x)
    precisions = expit(fitted) * expit(-fitted) if binary else np.ones(len(x))
    noise = 1 if binary else np.var(truth - slope * x)
    return _around(
        slope, np.sqrt(noise / (precisions @ (x - np.average(x, weights=precisions)) ** 2))
    )


def _measures(
    truth: Floats, values: Floats, strata: Strata, binary: bool
) -> Iterator[tuple[str, str, int, Estimate]]:
    count = len(truth)
    if binary:
        yield ALL, "AUC", count, area_under_curve(truth, values)
        ratio = truth.sum() / values.sum()
        error = np.sqrt(values @ (1 - values)) / values.sum()
        yield ALL, "OBSERVED_OVER_EXPECTED", count, _around(ratio, error)
    yield ALL, "R", count, correlation(truth, values)
    yield ALL, "R2", count, explained_share(truth, values)
    yield ALL, "SLOPE", count, calibration_slope(truth, values, binary=binary)
    design = np.column_stack([np.ones(count), strata.covariates, strata.axes])
    both = np.column_stack([truth, values])
    left = both - design @ np.linalg.lstsq(design, both)[0]
    yield ADJUSTED, "R", count, correlation(left[:, 0], left[:, 1], design.shape[1])
    for name, labels in strata.groupings.items():
        yield from _within(name, truth, values, labels)
    sizes = np.bincount(strata.clusters)
    for cluster in np.flatnonzero((sizes >= FEWEST_IN_GROUP) & (sizes < count)):
        own: Mask = strata.clusters == cluster
        measure, judge = ("AUC", area_under_curve) if binary else ("R", correlation)
        yield f"ancestry group {cluster + 1}", measure, own.sum(), judge(truth[own], values[own])


def _within(
    name: str, truth: Floats, values: Floats, labels: Indices
) -> Iterator[tuple[str, str, int, Estimate]]:
    """The correlation of the departures from each group's means, pooled over the groups."""
    sizes = np.maximum(np.bincount(labels), 1)
    kept, n_groups = sizes[labels] > 1, int(np.sum(sizes > 1))
    if kept.sum() - n_groups >= FEWEST_IN_GROUP and np.ptp(labels):
        x, y = ((v - (np.bincount(labels, v) / sizes)[labels])[kept] for v in (truth, values))
        yield f"within {name}", "R", kept.sum(), correlation(x, y, n_groups)


def _share_below(values: Floats, ordered: Floats) -> Floats:
    """Ties count as a half."""
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return ranks / (2 * len(ordered))


def _around(value: float, error: float) -> Estimate:
    return value, value - Z * error, value + Z * error
