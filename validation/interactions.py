"""python -m validation.interactions [--only NAME ...]: docs/evidence/interactions.md."""

import math
from functools import partial

import pandas as pd
from scipy.stats import binomtest

from snpgrove.numerics.arrays import random_stream
from validation import interaction_traits as traits
from validation.defaults.command import run_experiments
from validation.defaults.panels import Panel
from validation.interaction_runs import matches, plink_epistasis, simulated_pairs
from validation.interaction_yeast import halves, published

POWER_BATCHES, POWER_RUNS = 8, 10  # the runs are those of a batch
NULL_RUNS = 100  # of each kind
SAME_LOCUS = 250_000
HIPSTER_PAIRS = [("rs2218065", "rs1363387"), ("rs4410790", "rs4864809")]


def tally(panel, pairs, truth):
    """How many of the true pairs have a row, and how many other rows there are."""
    found = matches(panel, pairs, truth, SAME_LOCUS).any(axis=0).sum()
    return {"found": found, "other": len(pairs) - found}


def share(outcomes):
    interval = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci()
    return f"{outcomes.mean():.2f} ({interval.low:.2f}–{interval.high:.2f})"


def hipster(setting):
    def compute(panel, noise, runs, batch):
        stream = random_stream(1, "hipster", panel.name, batch)
        found = simulated_pairs(panel, [traits.hipster(panel, stream, noise) for _ in range(runs)])
        return pd.DataFrame(tally(panel, pairs, HIPSTER_PAIRS) for pairs in found)

    rows = []
    for name in ("kg2504", "kg2504_hipster"):
        for noise, runs in ((0, 1), (0.2, 5)):
            batch = partial(compute, Panel(setting, name), noise, runs)
            table = setting.batches(f"hipster-{name}-{noise}", 1, batch)
            counts = {"Runs": len(table), "Both pairs found": (table["found"] == 2).sum()}
            rows.append({"Cohort": name, "Noise": f"{noise:.0%}", **counts})
            rows[-1]["Other pairs"] = table["other"].sum()
    return pd.DataFrame(rows)


def simulate(panel, kind, stream, runs, **options):
    simulated = [kind.draw(panel, stream) for _ in range(runs)]
    found = simulated_pairs(panel, simulated, structure=kind.structure, **options)
    return zip(simulated, found, strict=True)


def nulls(setting):
    def compute(panel, name, kind, batch):
        stream = random_stream(1, "pair nulls", name, batch)
        options = {"chr": traits.null_chromosomes(panel)}
        options["keep"] = panel.genotypes.samples[["FID", "IID"]][: kind.most_samples]
        return pd.DataFrame(
            {"leads": pairs.attrs["search"]["leads"], "pairs": len(pairs)}
            for _, pairs in simulate(panel, kind, stream, kind.runs, **options)
        )

    rows = []
    for name, kind in traits.NULLS.items():
        batch = partial(compute, Panel(setting, kind.cohort), name, kind)
        table = setting.batches(f"null-{name}", NULL_RUNS // kind.runs, batch)
        rows.append({"Trait": kind.description, "Cohort": kind.cohort, "Runs": len(table)})
        rows[-1] |= {"Signals": table["leads"].mean(), "Any pair": share(table["pairs"] > 0)}
    return pd.DataFrame(rows)


def power(setting):
    def compute(panel, name, kind, batch):
        threshold, rows = 0.05 / math.comb(len(panel.spread(10**9)), 2), []
        stream = random_stream(1, "pair power", name, batch)
        for trait, pairs in simulate(panel, kind, stream, POWER_RUNS):
            rows.append(tally(panel, pairs, [trait.pair]))
            if not trait.by_sex:
                rows[-1]["plink"] = plink_epistasis(panel, trait.values, trait.pair) < threshold
        return pd.DataFrame(rows)

    rows = []
    for name, kind in traits.MODELS.items():
        batch = partial(compute, Panel(setting, kind.cohort), name, kind)
        table = setting.batches(f"power-{name}", POWER_BATCHES, batch)
        rows.append({"Model": kind.description, "Runs": len(table)})
        rows[-1]["snpgrove"] = share(table["found"] > 0)
        rows[-1]["PLINK"] = share(table["plink"]) if "plink" in table else "no such test"
        rows[-1]["Runs with another pair"] = (table["other"] > 0).sum()
    return pd.DataFrame(rows)


EXPERIMENTS = {
    "hipster": hipster,
    "power": power,
    "nulls": nulls,
    "published": published,
    "halves": halves,
}


if __name__ == "__main__":
    run_experiments(EXPERIMENTS, "interactions", __doc__)
