"""Genome-wide association with random forests and gradient boosting."""

from importlib import import_module
from typing import Any

from snpgrove.errors import InputError
from snpgrove.version import __version__

# Loaded on first use, so that `snpgrove --help` imports neither NumPy nor scikit-learn.
_HOMES = {
    "run": "snpgrove.workflow.pipeline",
    "run_learner": "snpgrove.workflow.pipeline",
    "train": "snpgrove.workflow.train_models",
    "predict": "snpgrove.workflow.new_samples",
    "read_genotypes": "snpgrove.workflow.new_samples",
    "load_model": "snpgrove.prediction.model_file",
    "ForestClassifier": "snpgrove.trees.estimators",
    "ForestRegressor": "snpgrove.trees.estimators",
    "BoostingClassifier": "snpgrove.trees.estimators",
    "BoostingRegressor": "snpgrove.trees.estimators",
}

__all__ = ["InputError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'snpgrove' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
