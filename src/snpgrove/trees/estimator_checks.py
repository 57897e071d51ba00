"""Refuse the estimators' faulty parameters and weights before a kernel sees them."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats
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
_ALLOWED = {
    "n_estimators": [_whole(1)],
    "max_features": [_whole(1), _SHARE, _among("auto", "sqrt", "log2", None)],
    "min_samples_split": [_whole(2), _SHARE],
    "min_samples_leaf": [_whole(1), _SHARE],
    "max_depth": [_whole(1), _among(None)],
    "max_leaf_nodes": [_whole(2), _among(None)],
    "max_bins": [_whole(2, MAX_BINS)],
    "importance": [_among(*IMPORTANCES)],
    "oob_score": [_among(True, False)],
    "learning_rate": [_POSITIVE],
    "subsample": [_SHARE],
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
