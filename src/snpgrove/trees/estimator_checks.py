"""Refuse the estimators' faulty parameters and weights before a kernel sees them."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.trees.binning import MAX_BINS
from snpgrove.trees.forest import IMPORTANCES
from snpgrove.trees.layout import UNLIMITED

Rule = tuple[str, Callable[[Any], bool]]


def _whole(low: int, high: int = UNLIMITED) -> Rule:
    words = f"a whole number from {low}" + (f" to {high}" if high < UNLIMITED else " up")
    return words, lambda value: isinstance(value, Integral) and low <= int(value) <= high


def _among(*choices: Any) -> Rule:
    return ", ".join(map(repr, choices)), lambda value: value in choices


_SHARE: Rule = (
    "a share above 0 and at most 1",
    lambda value: isinstance(value, Real) and 0 < float(value) <= 1,
)
_POSITIVE: Rule = "above 0", lambda value: isinstance(value, Real) and 0 < float(value) < inf
_FINITE: Rule = "0 or more", lambda value: isinstance(value, Real) and 0 <= float(value) < inf
_PART: Rule = (
    "a share above 0 and below 1",
    lambda value: isinstance(value, Real) and 0 < float(value) < 1,
)
_UP_TO_HALF: Rule = "from 0 to 0.5", lambda value: _FINITE[1](value) and value <= 0.5
_WEIGHTS: Rule = (
    "a dict of each class's weight, 0 or more",
    lambda value: isinstance(value, dict) and all(map(_FINITE[1], value.values())),
)
_ALLOWED = {
    "n_estimators": [_whole(1)],
    "max_features": [_whole(1), _SHARE, _among("auto", "sqrt", "log2", None)],
    "min_samples_split": [_whole(2), _SHARE],
    "min_samples_leaf": [_whole(1), _SHARE],
    "min_weight_fraction_leaf": [_UP_TO_HALF],
    "max_depth": [_whole(1), _among(None)],
    "max_leaf_nodes": [_whole(2), _among(None)],
    "max_bins": [_whole(2, MAX_BINS)],
    "importance": [_among(*IMPORTANCES)],
    "oob_score": [_among(True, False)],
    "learning_rate": [_POSITIVE],
    "subsample": [_SHARE],
    "n_iter_no_change": [_whole(1), _among(None)],
    "validation_fraction": [_PART],
    "tol": [_FINITE],
    "class_weight": [_WEIGHTS, _among("balanced", None)],
    "n_jobs": [("a whole number", lambda value: isinstance(value, Integral)), _among(None)],
}


def check_parameters(parameters: dict[str, Any]) -> None:
    for name, rules in _ALLOWED.items():
        if name in parameters and not any(holds(parameters[name]) for _, holds in rules):
            needed = ", or ".join(words for words, _ in rules)
            raise InputError(f"{name} is {parameters[name]!r}, but must be {needed}.")


def checked_weights(sample_weight: Any, samples: int) -> Floats:
    weights = np.ones(samples) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if weights.shape != (samples,):
        raise InputError(f"sample_weight has shape {weights.shape}, but must have ({samples},).")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must be finite and not negative, and not all weights zero.")
    return weights


def checked_class_weights(wanted: Any, classes: Array, labels: Indices, weights: Floats) -> Floats:
    """Each class's weight. "balanced" gives all classes that have any the same total."""
    totals = np.bincount(labels, weights)
    if wanted == "balanced":
        return np.divide(totals[totals > 0].mean(), totals, np.zeros(len(totals)), where=totals > 0)
    try:
        found: Floats = compute_class_weight(wanted, classes=classes, y=classes)
    except ValueError as error:
        raise InputError(
            f"class_weight names {list(wanted)}, but the classes of y are {classes.tolist()}."
        ) from error
    if not (found * totals).any():
        raise InputError(f"class_weight is {wanted!r}, but must leave some sample a weight.")
    return found
