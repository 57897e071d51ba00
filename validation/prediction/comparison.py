"""Accuracy beside the peers, and whether the accuracy that is reported can be trusted."""

from functools import partial

import numpy as np
import pandas as pd

import snpgrove
from snpgrove.numerics.arrays import random_stream
from snpgrove.prediction.accuracy import calibration_slope
from validation.prediction.ours import outer_predictions, reported, train_on
from validation.prediction.peers import peer_predictions
from validation.prediction.trials import TRIALS
from validation.store import saved

PEERS = ["GBLUP", "BayesB", "Kernel", "LightGBM"]
FIRST_REPEAT = [trial for trial in TRIALS if trial.repeat == 0]
PREVALENCE = 0.2


def by_trait(setting):
    """Each method's held-out correlation, averaged over the repeats."""
    rows = []
    for trial in TRIALS:
        values = trial.load(setting.data)[1]
        peers = peer_predictions(trial, setting.data, setting.output)
        ours = outer_predictions(trial, setting.data, setting.output)
        found = {name: peers[name][:-1] for name in PEERS} | {"snpgrove": ours["predictions"]}
        row = {name: np.corrcoef(values, predicted)[0, 1] for name, predicted in found.items()}
        labels = {"Cohort": trial.cohort, "Trait": trial.trait, "Tuned": trial.is_tuned}
        rows.append(labels | row | {"Reported": ours["reported"].mean()})
    table = pd.DataFrame(rows).groupby(["Cohort", "Trait", "Tuned"], sort=False).mean(skipna=False)
    return table.assign(Lead=table["snpgrove"] - table[PEERS].max(axis=1)).reset_index()


def means(setting):
    table = by_trait(setting)
    groups = {"Tuned": table[table["Tuned"]], "Others": table[~table["Tuned"]], "All": table}
    rows = [
        {"Traits": f"{name} ({len(group)})"}
        | dict(group[[*PEERS, "snpgrove", "Reported"]].mean())
        | {"First": int((group["Lead"] > 0).sum()), "Worst lead": group["Lead"].min()}
        for name, group in groups.items()
    ]
    return pd.DataFrame(rows)


def shuffled(setting):
    """The reported correlation of every trial's trait, once it is shuffled."""

    def one(trial):
        calls, values, _ = trial.load(setting.data)
        fit = train_on(calls, random_stream(0, trial.name).permutation(values))
        return reported(fit)[["VALUE", "LOW", "HIGH"]].to_numpy(float)

    found = [
        saved(setting.output / f"{t.name}.shuffled.npy", partial(one, t)) for t in FIRST_REPEAT
    ]
    values, lows, highs = np.transpose(found)
    row = {"Runs": len(values), "Mean": values.mean(), "Deviation": values.std()}
    return pd.DataFrame([row | {"Above 0": np.sum(lows > 0), "Below 0": np.sum(highs < 0)}])


def calibration(setting):
    """Each trait's top fifth are cases. Three folds train a model, and two stay untouched."""

    def one(trial):
        calls, values, folds = trial.load(setting.data)
        cases, held = 1.0 * (values > np.quantile(values, 1 - PREVALENCE)), folds < 2
        model = train_on(calls[~held], cases[~held]).model
        return np.array([cases[held], snpgrove.predict(model, bfile=calls[held])["PREDICTION"]])

    found = [saved(setting.output / f"{t.name}.binary.npy", partial(one, t)) for t in FIRST_REPEAT]
    cases, risks = np.hstack(found)
    slope = calibration_slope(cases, risks, binary=True)
    row = {"Samples": len(cases), "Observed": cases.mean(), "Predicted": risks.mean()}
    return pd.DataFrame([row | dict(zip(["Slope", "Low", "High"], slope, strict=True))])
