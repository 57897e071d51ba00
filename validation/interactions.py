"""python -m validation.interactions [--only NAME ...]: the figures in docs/interactions.md."""

import math
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import snpgrove
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Genotypes, Selection
from snpgrove.numerics.arrays import random_stream
from snpgrove.simulate.cohort_design import CohortDesign, simulate_cohort
from snpgrove.workflow import pipeline
from validation import interaction_traits as traits
from validation.defaults.command import run_experiments
from validation.defaults.panels import Panel

BATCH = 50
SAME_LOCUS = 250_000
HIPSTER_PAIRS = [("rs2218065", "rs1363387"), ("rs4410790", "rs4864809")]
PLINK_TIMED_VARIANTS = 1500


def run_traits(panel, simulated, **options):
    """One run for all the traits, on the cohort less the variants that any of them hides."""
    whole = panel.genotypes
    hidden = [variant for trait in simulated for variant in trait.hidden]
    kept = np.setdiff1d(np.arange(whole.source.n_variants), hidden)
    variants = whole.variants.iloc[kept].reset_index(drop=True)
    columns = {f"trait{number}": trait.values for number, trait in enumerate(simulated)}
    samples = whole.samples[["FID", "IID"]]
    covariates = samples.assign(sex=panel.table["sex"].to_numpy()) if simulated[0].by_sex else None
    source = Selection(whole.source, variants=kept)
    return snpgrove.run(
        bfile=Genotypes(source, whole.samples.assign(PHENO="NA"), variants),
        pheno=samples.assign(**columns),
        pheno_name=list(columns),
        covar=covariates,
        threads=panel.setting.threads,
        **options,
    ).values()


def tally(panel, pairs, truth):
    """How many of the true pairs have a row, and how many other rows there are."""
    places = panel.genotypes.variants.set_index("ID")

    def is_near(found, true):
        if found not in places.index or true not in places.index:
            return found == true
        one, other = places.loc[found], places.loc[true]
        return one["CHROM"] == other["CHROM"] and abs(one["POS"] - other["POS"]) <= SAME_LOCUS

    rows = list(zip(pairs["ID1"], pairs["ID2"], strict=True))
    rows += [row[::-1] for row in rows]
    found = sum(any(all(map(is_near, row, pair)) for row in rows) for pair in truth)
    return {"found": found, "other": len(pairs) - found}


def share(outcomes):
    interval = binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci()
    return f"{outcomes.mean():.2f} ({interval.low:.2f}–{interval.high:.2f})"


def hipster(setting):
    def compute(panel, noise, runs, batch):
        stream = random_stream(batch, "hipster", panel.name)
        simulated = [traits.hipster(panel, stream, noise) for _ in range(runs)]
        results = run_traits(panel, simulated)
        return pd.DataFrame(tally(panel, result.pairs, HIPSTER_PAIRS) for result in results)

    rows = []
    for name in ("kg2504", "kg2504_hipster"):
        for noise, runs in ((0, 1), (0.2, 10)):
            batch = partial(compute, Panel(setting, name), noise, runs)
            table = setting.batches(f"hipster-{name}-{noise}", 1, batch)
            counts = {"Runs": len(table), "Both pairs found": (table["found"] == 2).sum()}
            rows.append({"Cohort": name, "Noise": f"{noise:.0%}", **counts})
            rows[-1]["Other pairs"] = table["other"].sum()
    return pd.DataFrame(rows)


def nulls(setting):
    def compute(name, kind, batch):
        panel, stream = Panel(setting, kind.cohort), random_stream(batch, "pair nulls", name)
        simulated = [kind.draw(panel, stream) for _ in range(BATCH)]
        results = run_traits(
            panel, simulated, structure=kind.structure, chr=traits.NULL_CHROMOSOMES
        )
        return pd.DataFrame(
            {"leads": result.pairs.attrs["search"]["leads"], "pairs": len(result.pairs)}
            for result in results
        )

    rows = []
    for name, kind in traits.NULLS.items():
        table = setting.batches(f"null-{name}", 2, partial(compute, name, kind))
        rows.append({"Trait": kind.description, "Cohort": kind.cohort, "Runs": len(table)})
        rows[-1] |= {"Leads": table["leads"].mean(), "Any pair": share(table["pairs"] > 0)}
    return pd.DataFrame(rows)


def power(setting):
    def compute(name, kind, batch):
        panel, stream = Panel(setting, kind.cohort), random_stream(batch, "pair power", name)
        simulated = [kind.draw(panel, stream) for _ in range(BATCH)]
        results, rows = run_traits(panel, simulated, structure=kind.structure), []
        for trait, result in zip(simulated, results, strict=True):
            rows.append(tally(panel, result.pairs, [trait.pair]))
            if not trait.by_sex:
                threshold = 0.05 / math.comb(result.record["variants_tested"], 2)
                rows[-1]["plink"] = plink_epistasis(panel, trait.values, trait.pair) < threshold
        return pd.DataFrame(rows)

    rows = []
    for name, kind in traits.MODELS.items():
        table = setting.batches(f"power-{name}", 1, partial(compute, name, kind))
        rows.append({"Model": kind.description, "Runs": len(table)})
        rows[-1]["snpgrove"] = share(table["found"] > 0)
        rows[-1]["PLINK"] = share(table["plink"]) if "plink" in table else "no such test"
        rows[-1]["Runs with another pair"] = (table["other"] > 0).sum()
    return pd.DataFrame(rows)


def plink_epistasis(panel, values, ids):
    """The least p-value among the pairs of these variants. It is the same in a whole scan."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = panel.genotypes.samples[["FID", "IID"]].assign(trait=values)
        table.to_csv(folder / "trait", sep="\t", index=False)
        (folder / "ids").write_text("\n".join(ids))
        options = "--pheno trait --extract ids --allow-no-sex --threads 1 --memory 500"
        command = ["plink1.9", "--bfile", panel.prefix.resolve(), *options.split()]
        command += ["--epistasis", "--epi1", "1e-4"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return np.min(pd.read_csv(folder / "plink.epi.qt", sep=r"\s+")["P"].to_numpy(), initial=1)


@dataclass
class Stopwatch:
    """Stands in for a function, and adds up its CPU time."""

    function: object
    seconds: float = 0.0

    def __call__(self, *arguments, **keywords):
        start = time.process_time()
        result = self.function(*arguments, **keywords)
        self.seconds += time.process_time() - start
        return result


def timed_run(name, **options):
    stage, whole = Stopwatch(pipeline.find_pairs), Stopwatch(snpgrove.run)
    with mock.patch.object(pipeline, "find_pairs", stage):
        (result,) = whole(threads=1, **options).values()
    search, rest = result.pairs.attrs["search"], whole.seconds - stage.seconds
    counts = {"Leads": search["leads"], "Covariates": len(search["covariates"])}
    times = {"Other stages, s": rest, "Pairs, s": stage.seconds}
    return {"Run": name, **counts, **times, "Added": f"{stage.seconds / rest:.0%}"}


def timed_runs(setting, _):
    rows = []
    for cohort, trait in traits.TIMED:
        prefix = Panel(setting, cohort).prefix
        options = {"bfile": prefix, "pheno": prefix.with_name("pheno.tsv"), "pheno_name": trait}
        if not rows:
            snpgrove.run(**options)  # compiles and loads the kernels
        rows.append(timed_run(f"{cohort}, {trait}", **options))
    with tempfile.TemporaryDirectory() as folder:
        prefix = f"{folder}/cohort"
        for loci in (0, 6, 20):
            simulate_cohort(
                prefix, CohortDesign(samples=5000, variants=100_000, loci=loci), Runner()
            )
            pheno = f"{prefix}.pheno.tsv"
            rows.append(timed_run("simulated, 5,000 × 100,000", bfile=prefix, pheno=pheno))
    return pd.DataFrame(rows)


def stage_time(setting):
    return setting.batches("time", 1, partial(timed_runs, setting))


def plink_time(setting):
    """A whole scan is too slow to repeat, so a part is timed and scaled by the number of pairs."""

    def compute(_):
        panel = Panel(setting, "kg2504")
        trait = traits.MODELS["modifier"].draw(panel, random_stream(0, "pair time"))
        before = os.times().children_user
        plink_epistasis(panel, trait.values, panel.ids(panel.spread(PLINK_TIMED_VARIANTS)))
        seconds = os.times().children_user - before
        scale = math.comb(len(panel.spread(10**9)), 2) / math.comb(PLINK_TIMED_VARIANTS, 2)
        pheno = panel.genotypes.samples[["FID", "IID"]].assign(trait=trait.values)
        row = timed_run("kg2504, modifier", bfile=panel.prefix, pheno=pheno)
        return pd.DataFrame(
            [row | {"PLINK, timed, s": seconds, "PLINK, scaled, s": seconds * scale}]
        )

    return setting.batches("plink-time", 1, compute)


EXPERIMENTS = {
    "hipster": hipster,
    "power": power,
    "nulls": nulls,
    "time": stage_time,
    "plink-time": plink_time,
}


if __name__ == "__main__":
    run_experiments(EXPERIMENTS, "interactions", __doc__)
