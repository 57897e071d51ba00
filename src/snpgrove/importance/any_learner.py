"""Any learner that gives importances, in place of the trees."""

import copy
from typing import Any

import numpy as np

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats
from snpgrove.option_checks import FLAGS, check_options
from snpgrove.options import Options
from snpgrove.trees.binning import MAX_BINS, Binned

# A saved or remote part could not tell one learner from another.
_NEEDING_FILES = ("out", "scheduler", "prepare", "part")


def learner_options(learner: Any, keywords: dict[str, Any]) -> Options:
    """The checked options of a run with this learner: whole subsets, and no second stage."""
    if isinstance(learner, type) or not (callable(learner) or hasattr(learner, "fit")):
        raise InputError(
            f"The learner is {learner!r}, but must be a function of (genotypes, outcome) that "
            "returns importances, or an estimator object with `fit` and `feature_importances_`."
        )
    given = {name: value for name, value in keywords.items() if value is not None}
    for name in given.keys() & FLAGS.keys() - {"bins"}:
        if name in _NEEDING_FILES or FLAGS[name].group == "Model":
            raise InputError(f"`{name}` cannot be used with a learner of your own. Leave it out.")
    if given.get("maf_correction", "auto") == "auto":
        given["maf_correction"] = "pcv"
    if given["maf_correction"] == "decoy":
        raise InputError(
            "Decoys are calibrated for snpgrove's own trees. With a learner of your own, set "
            "maf_correction to pcv or none."
        )
    return check_options(**{"bins": MAX_BINS, "pairs": False} | given)


def learner_name(learner: Any) -> str:
    """A function's name, or an estimator's description with its settings."""
    return getattr(learner, "__name__", None) or " ".join(repr(learner).split())


def learner_importances(learner: Any, binned: Binned, outcome: Floats, seed: int) -> Floats:
    """Fit one part. Each value is its bin's mean, which is exact for unadjusted calls."""
    genotypes = np.take_along_axis(binned.means, binned.codes, axis=1).T
    if hasattr(learner, "fit"):
        found = _estimator_importances(copy.deepcopy(learner), genotypes, outcome.copy(), seed)
    else:
        found = learner(genotypes, outcome.copy())
    importances = np.asarray(found, np.float64)
    if importances.shape != genotypes.shape[1:] or not np.isfinite(importances).all():
        raise InputError(
            f"The learner must give one finite importance for each of {genotypes.shape[1]:,} "
            f"columns, but gave shape {importances.shape} with "
            f"{np.count_nonzero(~np.isfinite(importances)):,} values that are not finite."
        )
    return importances


def _estimator_importances(estimator: Any, genotypes: Floats, outcome: Floats, seed: int) -> Any:
    from sklearn.base import BaseEstimator, is_classifier

    classifies = isinstance(estimator, BaseEstimator) and is_classifier(estimator)
    if classifies and not np.isin(outcome, (0, 1)).all():
        raise InputError(
            f"{type(estimator).__name__} is a classifier, but the trait is quantitative or was "
            "adjusted, so it has no classes. Use a regressor, or a binary trait with "
            'structure="none" and no covariates.'
        )
    if getattr(estimator, "random_state", 0) is None:
        estimator.random_state = seed
    estimator.fit(genotypes, outcome)
    if not hasattr(estimator, "feature_importances_"):
        raise InputError(
            f"{type(estimator).__name__} has no `feature_importances_` after fitting. Pass a "
            "function that fits it and returns an importance for each column, such as abs(coef_)."
        )
    return estimator.feature_importances_
