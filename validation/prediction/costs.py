"""The time of training beside BayesB's, and of scoring beside PLINK 2's."""

import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import snpgrove
from validation.prediction.comparison import FIRST_REPEAT
from validation.prediction.ours import train_on
from validation.prediction.peers import peer_predictions, run_r
from validation.prediction.trials import FOLDS
from validation.store import saved

SNPGROVE = [sys.executable, "-m", "snpgrove"]


def training_time(setting):
    """CPU seconds. snpgrove's include the final model and the accuracy tables; BayesB's do not."""
    data, output = setting.data, setting.output
    ours = [
        saved(output / f"{t.name}.time.npy", partial(_seconds, *t.load(data))) for t in FIRST_REPEAT
    ]
    theirs = [peer_predictions(trial, data, output)["BayesB"][-1] for trial in FIRST_REPEAT]
    whole = saved(output / "whole.time.npy", partial(_whole_cohort, data))
    rows = [("The thinned traits", np.sum(ours), np.sum(theirs)), ("Mouse CD8, whole", *whole)]
    table = pd.DataFrame(rows, columns=["Data", "snpgrove", "BayesB"])
    return table.assign(Ratio=table["BayesB"] / table["snpgrove"])


def large_cohort(setting):
    return saved(setting.output / "large.tsv", partial(_large_cohort, setting.output))


def _seconds(calls, values, folds):
    start = time.process_time()
    train_on(calls, values, folds=folds)
    return time.process_time() - start


def _whole_cohort(data):
    """All samples and markers. BayesB is timed on one fold, and that is multiplied."""
    folder = data / "cohorts" / "mouse_hs1940"
    values = pd.read_table(folder / "pheno.tsv", index_col="IID")["CD8"].dropna()
    calls = snpgrove.read_genotypes(bfile=folder / folder.name).loc[values.index]
    calls, values = calls.fillna(calls.mean()).to_numpy(), values.to_numpy()
    folds = np.arange(len(values)) % FOLDS
    theirs = run_r(calls, values, np.where(folds == 0, 0, -1))["BayesB"][-1]
    return np.array([_seconds(calls, values, folds), FOLDS * theirs])


def _large_cohort(output):
    """PLINK is given the model's slopes, which are only a part of it, and then every variant."""
    cohort, fit = output / "large", output / "fit"
    if not cohort.with_suffix(".bed").exists():
        size = ["--samples", "10000", "--variants", "500000"]
        subprocess.run([*SNPGROVE, "simulate", "cohort", *size, "--out", cohort], check=True)
    inputs = ["--bfile", cohort, "--out", fit]
    training = ["--pheno", f"{cohort}.pheno.tsv", "--threads", "2"]
    rows = {"train": _measured([*SNPGROVE, "train", *inputs, *training])}
    inputs += ["--threads", "1"]
    model = snpgrove.load_model(f"{fit}.trait1.model")
    rows["predict"] = _measured([*SNPGROVE, "predict", f"{fit}.trait1.model", *inputs])
    weights = {
        "the model's variants": model.variants[["ID", "ALT"]].assign(W=model.scores[0].slopes),
        "every variant": pd.read_table(f"{cohort}.bim", header=None)[[1, 4]].assign(W=0.001),
    }
    for name, table in weights.items():
        table.to_csv(output / "weights.txt", sep="\t", header=False, index=False)
        rows[f"PLINK 2, {name}"] = _measured(["plink2", *inputs, "--score", output / "weights.txt"])
    columns = ["Seconds", "CPU seconds", "Peak MiB"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).reset_index(names="Command")


def _measured(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024
