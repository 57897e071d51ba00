"""False hits on traits with no effect among the counted variants."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import beta

from snpgrove.numerics.arrays import random_stream
from validation.defaults.null_traits import KINDS
from validation.defaults.panels import Panel
from validation.defaults.stages import analyses, study_of

BATCH, WITH_TREES = 30, 3  # traits in a batch, and how many of them also get importances
BATCHES = 1  # `--share` multiplies them
FREQUENCY_EDGES = (0.05, 0.15, 0.3)


def one_batch(kind, panel, batch):
    options = KINDS[kind][1](panel, random_stream(batch, "false hits", kind), BATCH)
    study = study_of(panel.setting.threads, **options, seed=batch)
    return pd.DataFrame(_summary(study, analysis) for analysis in analyses(study, WITH_TREES))


def _summary(study, analysis):
    table = analysis.variants.dropna(subset="P")
    row = {"locus": len(analysis.loci) > 0, "P ratio": (table["P"] < 0.001).mean() / 0.001}
    if table["P_TREES"].isna().any():
        return row
    row["P_TREES hit"] = table["P_TREES"].min() < analysis.threshold
    row["P_TREES ratio"] = (table["P_TREES"] < 0.001).mean() / 0.001
    minor = np.minimum(table["A1_FREQ"], 1 - table["A1_FREQ"])
    linkage = pd.Series(study.subsets.linkage[table.index]).rank(pct=True).to_numpy()
    classes = {"frequency": np.searchsorted(FREQUENCY_EDGES, minor), "LD": np.ceil(3 * linkage)}
    for name, labels in classes.items():
        rates = (table["P_TREES"] < 0.01).groupby(labels).agg(["mean", "size"])
        rates = rates["mean"][rates["size"] >= 200]
        row |= {f"{name} {label}": rate / 0.01 for label, rate in rates.items()}
    return row


def runs_of(setting, kind):
    cohort = KINDS[kind][0]
    compute = partial(one_batch, kind, Panel(setting, cohort))
    return setting.batches(f"null-{kind}", BATCHES, compute)


def experiment(setting):
    runs = {kind: runs_of(setting, kind) for kind in KINDS}
    runs["all"] = pd.concat(runs.values())
    return pd.DataFrame([{"Null trait": kind} | _verdict(rows) for kind, rows in runs.items()])


def _verdict(runs):
    hits, ratio = int(runs["locus"].sum()), runs["P ratio"].mean()
    is_rare = hits == 0 or beta.ppf(0.01, hits, len(runs) - hits + 1) <= 0.05
    row = {"Runs": len(runs), "With a locus": hits, "P below 0.001, over expected": ratio}
    return row | {"Holds": is_rare and 0.5 <= ratio <= 1.5}


def trees(setting):
    """`P_TREES`, over all kinds."""
    runs = pd.concat(runs_of(setting, kind) for kind in KINDS).dropna(subset="P_TREES ratio")
    row = {"Runs": len(runs), "With a hit": int(runs["P_TREES hit"].sum())}
    row["Below 0.001, over expected"] = runs["P_TREES ratio"].mean()
    for name in ("frequency", "LD"):
        rates = runs.filter(regex=f"^{name} ").mean()
        row[f"Spread by {name}"] = rates.max() / rates.min()
    return pd.DataFrame([row])
