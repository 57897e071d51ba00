"""snpgrove's predictions of each fold, from a model that was trained on the other folds alone."""

import time

import numpy as np
import pandas as pd

import snpgrove
from validation.store import saved


def outer_predictions(trial, data, output):
    """Also the accuracy that each training run reported, and its CPU seconds."""
    return saved(output / f"{trial.name}.snpgrove.npz", lambda: _outer(*trial.load(data)))


def train_on(calls, values, **keywords):
    table = pd.DataFrame({"IID": np.arange(len(values)), "trait": values})
    if isinstance(folds := keywords.get("folds"), np.ndarray):
        table, keywords = table.assign(fold=folds), keywords | {"folds": "fold"}
    fits = snpgrove.train(bfile=calls, pheno=table, pheno_name="trait", threads=1, **keywords)
    return fits["trait"]


def reported(fit, measure="R", model="snpgrove"):
    return fit.accuracy.set_index(["MODEL", "SAMPLES", "MEASURE"]).loc[model, "all", measure]


def _outer(calls, values, folds):
    predictions, claims, seconds = np.empty(len(values)), [], []
    for fold in np.unique(folds):
        start, held = time.process_time(), folds == fold
        fit = train_on(calls[~held], values[~held])
        seconds.append(time.process_time() - start)
        claims.append(reported(fit)["VALUE"])
        predictions[held] = snpgrove.predict(fit.model, bfile=calls[held], threads=1)["PREDICTION"]
    return {"predictions": predictions, "reported": claims, "seconds": seconds}
