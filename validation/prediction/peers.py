"""The other methods' held-out predictions. Each array ends with the CPU seconds that it took."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from validation.store import saved

BANDWIDTHS = (0.25, 1.0, 2.5)  # over the mean squared distance
RATIOS = np.logspace(-3, 2, 41)  # of the noise's variance to the kernel's
LEAVES = (3, 6, 16)
BOOSTING = {
    "learning_rate": 0.05,
    "feature_fraction": 0.2,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "min_data_in_leaf": 10,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def peer_predictions(trial, data, output):
    return saved(output / f"{trial.name}.peers.npz", lambda: _run_peers(*trial.load(data)))


def _run_peers(calls, values, folds):
    calls = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)
    centred = calls - calls.mean(axis=0)
    products = centred @ centred.T
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    return run_r(calls, values, folds) | {
        "Kernel": _held_out(partial(_gaussian, distances / distances.mean(), values), folds),
        "LightGBM": _held_out(partial(_lightgbm, calls, values), folds),
    }


def run_r(calls, values, folds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        calls.T.astype(np.float64).tofile(folder / "calls.bin")
        pd.DataFrame({"value": values, "fold": folds}).to_csv(folder / "table.tsv", sep="\t")
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
        return {key: row.to_numpy() for key, row in pd.read_table(folder / "out.tsv").items()}


def _held_out(method, folds):
    predictions, start = np.empty(len(folds)), time.process_time()
    for fold in np.unique(folds):
        predictions[folds == fold] = method(folds != fold)
    return np.append(predictions, time.process_time() - start)


def _gaussian(distances, values, train):
    """Kernel ridge regression, with the bandwidth and variances that REML prefers."""
    fits = []
    for bandwidth in BANDWIDTHS:
        kernel = np.exp(-bandwidth * distances[:, train])
        sizes, vectors = np.linalg.eigh(kernel[train])
        outcome, ones = values[train] @ vectors, vectors.sum(axis=0)
        for ratio in RATIOS:
            weights = 1 / (sizes + ratio)
            mean = (weights * ones) @ outcome / (weights @ ones**2)
            residual = outcome - mean * ones
            deviance = (len(ones) - 1) * np.log(weights @ residual**2) - np.log(weights).sum()
            deviance += np.log(weights @ ones**2)
            if not fits or deviance < fits[-1][0]:
                fits.append((deviance, mean, kernel, vectors, weights * residual))
    _, mean, kernel, vectors, solution = fits[-1]
    return mean + kernel[~train] @ (vectors @ solution)


def _lightgbm(calls, values, train):
    """The leaves and trees are chosen on a fifth of the training samples, then all are fitted."""
    own, outcome = calls[train], values[train]
    is_judge = np.random.default_rng(0).permutation(len(own)) % 5 == 0
    whole = lightgbm.Dataset(own, outcome, params=BOOSTING).construct()
    inner, judge = (whole.subset(np.flatnonzero(mask)) for mask in (~is_judge, is_judge))
    tried = []
    for leaves in LEAVES:
        settings = BOOSTING | {"num_leaves": leaves}
        stopping = [lightgbm.early_stopping(50, verbose=False)]
        fit = lightgbm.train(settings, inner, 1000, [judge], callbacks=stopping)
        tried.append((fit.best_score["valid_0"]["l2"], leaves, fit.best_iteration))
    _, leaves, count = min(tried)
    fit = lightgbm.train(BOOSTING | {"num_leaves": leaves}, whole, round(1.25 * count))
    return fit.predict(calls[~train])
