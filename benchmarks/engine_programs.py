"""Each program that the engine is timed beside, set up for the same work."""

import shutil
import subprocess
import time
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import r2_score

import snpgrove

CAUSAL = 5  # the first variants
HELD_OUT = 1_000
MTRY_SHARE = 0.1
SHRINKAGE = 0.05
OUR_SEEDS = 5
MODULES = {"oneDAL": "sklearnex", "LightGBM": "lightgbm", "XGBoost": "xgboost"}


@dataclass(frozen=True)
class Model:
    kind: str  # "forest", "permutation" or "boosting"
    bins: int
    trees: int


@dataclass(frozen=True)
class Timing:
    trees: int
    seconds: float
    r2: float
    recall: float

    @classmethod
    def of(cls, model, seconds, trait, predictions, importances):
        recall = np.mean(np.argsort(importances)[-CAUSAL:] < CAUSAL)
        return cls(model.trees, seconds, r2_score(trait[-HELD_OUT:], predictions), recall)


def is_installed(program):
    if program == "ranger":
        command = ["Rscript", "-e", "library(ranger)"]
        return (
            shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode
        )
    return program not in MODULES or find_spec(MODULES[program])


def time_fit(program, model, genotypes, trait):
    """CPU time of one fit from an array in memory. The last samples are held out."""
    if program == "ranger":
        return _time_ranger(model, genotypes, trait)
    if program != "snpgrove":
        genotypes = genotypes.astype(np.float32, copy=False)
    # A small forest's R² varies with the seed, and only snpgrove is quick enough to average.
    seeds = range(1, 1 + (OUR_SEEDS if program == "snpgrove" else 1))
    fits = [astuple(_time_estimator(program, model, genotypes, trait, seed)) for seed in seeds]
    return Timing(model.trees, *np.mean(fits, axis=0)[1:])


def _time_estimator(program, model, genotypes, trait, seed):
    estimator = _estimator(program, model, seed)
    estimator.fit(genotypes[:300, :200], trait[:300])  # loads or compiles the program's code
    start = time.process_time()
    estimator.fit(genotypes[:-HELD_OUT], trait[:-HELD_OUT])
    seconds = time.process_time() - start
    importances = getattr(estimator, "importances_", estimator.feature_importances_)
    return Timing.of(model, seconds, trait, estimator.predict(genotypes[-HELD_OUT:]), importances)


def _estimator(program, model, seed):
    shared = {"n_estimators": model.trees, "n_jobs": 1, "random_state": seed}
    forest = shared | {"max_features": MTRY_SHARE}
    boosting = shared | {"learning_rate": SHRINKAGE, "subsample": 0.5}
    if program == "scikit-learn":
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(**forest)
    if program == "oneDAL":
        from sklearnex.ensemble import RandomForestRegressor

        return RandomForestRegressor(max_bins=model.bins, **forest)
    if program == "LightGBM":
        from lightgbm import LGBMRegressor

        return LGBMRegressor(
            num_leaves=3, min_child_samples=10, max_bin=model.bins, subsample_freq=1,
            importance_type="gain", verbose=-1, **boosting,
        )  # fmt: skip
    if program == "XGBoost":
        from xgboost import XGBRegressor

        return XGBRegressor(
            max_leaves=3, grow_policy="lossguide", min_child_weight=10, max_bin=model.bins,
            reg_lambda=0, importance_type="total_gain", **boosting,
        )  # fmt: skip
    if model.kind == "boosting":
        return snpgrove.BoostingRegressor(
            max_leaf_nodes=3, min_samples_leaf=10, max_bins=model.bins, **boosting
        )
    importance = "permutation" if model.kind == "permutation" else "gain"
    return snpgrove.ForestRegressor(max_bins=model.bins, importance=importance, **forest)


def _time_ranger(model, genotypes, trait):
    samples, variants = genotypes.shape
    importance = "permutation" if model.kind == "permutation" else "impurity"
    numbers = samples - HELD_OUT, HELD_OUT, model.trees, int(MTRY_SHARE * variants)
    with TemporaryDirectory() as folder:
        given, result = Path(folder, "given"), Path(folder, "result")
        with given.open("wb") as file:
            genotypes.astype(np.float32, copy=False).tofile(file)
            trait.astype(np.float32).tofile(file)
        script = Path(__file__).with_name("engine_ranger.R")
        subprocess.run(
            ["Rscript", script, given, *map(str, numbers), importance, result], check=True
        )
        (seconds,), predictions, importances = np.split(np.fromfile(result), [1, 1 + HELD_OUT])
    return Timing.of(model, seconds, trait, predictions, importances)
