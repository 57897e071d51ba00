"""The pairs stage alone, for many traits on one cohort, and how its rows are matched to a truth."""

import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Genotypes, Selection
from snpgrove.importance.strategy import Importances, RegionFit
from snpgrove.option_checks import check_options
from snpgrove.workflow import pipeline


class NoImportances:
    """The pairs owe nothing to the trees' importances, so none are fitted."""

    def fit_region(self, model, variants, measures):
        return RegionFit(np.zeros(len(variants)))

    def finish(self, scanned, runner):
        zeros = np.zeros(len(scanned.numbers))
        return Importances(zeros, zeros.astype(int), zeros, zeros * np.nan), {}


def pairs_of(threads=1, **keywords):
    """Each trait's pairs by its name, as `run` gives them, without a control or a report."""
    options, runner = check_options(subsets="off", **keywords), Runner(threads)
    unranked = mock.patch.object(pipeline, "plan_importance", lambda *_: NoImportances())
    with unranked, tempfile.TemporaryDirectory() as scratch:
        study = pipeline.prepare_study(load_cohort(options, Path(scratch), runner), options, runner)
        return {
            analysis.null.trait.name: pipeline.find_pairs(
                study.cohort, study.ancestry, analysis, screened, runner
            )
            for null in pipeline.null_models(study)
            for analysis, screened in [pipeline.scan_trait(study, null)]
        }


def simulated_pairs(panel, simulated, **options):
    """One run for all the traits, on the cohort less the variants that any of them hides."""
    whole = panel.genotypes
    hidden = [variant for trait in simulated for variant in trait.hidden]
    kept = np.setdiff1d(np.arange(whole.source.n_variants), hidden)
    variants = whole.variants.iloc[kept].reset_index(drop=True)
    samples = whole.samples.assign(PHENO="NA")
    options |= panel.phenotypes([trait.values for trait in simulated])
    if simulated[0].by_sex:
        options["covar"] = samples[["FID", "IID"]].assign(sex=panel.table["sex"].to_numpy())
    genotypes = Genotypes(Selection(whole.source, variants=kept), samples, variants)
    found = pairs_of(panel.setting.threads, bfile=genotypes, **options)
    return [found[name] for name in options["pheno_name"]]


def matches(panel, pairs, truth, distance):
    """(rows, true pairs): whether both partners lie within the distance of the true ones."""
    places = panel.genotypes.variants.set_index("ID")

    def is_near(found, true):
        if found not in places.index or true not in places.index:
            return found == true
        one, other = places.loc[found], places.loc[true]
        return one["CHROM"] == other["CHROM"] and abs(one["POS"] - other["POS"]) <= distance

    near = [
        any(all(map(is_near, order, pair)) for order in (row, row[::-1]))
        for row in zip(pairs["ID1"], pairs["ID2"], strict=True)
        for pair in truth
    ]
    return np.array(near, bool).reshape(len(pairs), len(truth))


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
