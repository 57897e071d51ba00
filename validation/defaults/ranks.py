"""The default ranking in scenario 1 of Zhao et al. 2012."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from snpgrove.null.design import build_design
from snpgrove.null.null_model import NullModel, fit_null_model
from snpgrove.numerics.arrays import random_stream
from snpgrove.scan.plan import plan_subsets
from snpgrove.scan.variants import variants_table
from snpgrove.simulate import zhao
from validation.defaults.stages import scanned, study_of

BATCHES, BATCH = 4, 50
NEEDED = {"moderate": 0.94, "extreme": 0.85}


def one_batch(setting, level, batch):
    """The replicates of a batch share their people and structure SNPs, and so their axes."""
    stream = random_stream(batch, "ranks", level)
    people = zhao.draw_people(1, level, stream)
    calls = [zhao.random_snps(people, zhao.STRUCTURE_SNPS, stream)]
    calls += [zhao.tested_snps(people, stream) for _ in range(BATCH)]
    listed = [str(number) for number in range(zhao.STRUCTURE_SNPS)]
    inputs = {"bfile": np.vstack(calls).T, "pheno": people.is_case * 1, "structure_extract": listed}
    study = study_of(setting.threads, **inputs, seed=batch)
    (trait,), shared = study.cohort.traits, (study.options, study.runner)
    design = build_design(study.cohort, trait, study.ancestry, study.markers, *shared)
    # Each replicate has a causal SNP of its own, which must not enter the others' background.
    null = NullModel(trait, design, fit_null_model(trait, design, design.markers, *shared))
    tested = np.arange(zhao.STRUCTURE_SNPS, study.cohort.source.n_variants)
    return pd.DataFrame(_ranks(study, null, variants) for variants in np.split(tested, BATCH))


def _ranks(study, null, variants):
    cohort = replace(study.cohort, scanned=variants)
    subsets = plan_subsets(cohort, study.ancestry, study.options, study.runner)
    findings = scanned(replace(study, cohort=cohort, subsets=subsets), null, with_trees=True)
    table = variants_table(cohort.variants, findings, study.options.seed, cohort.ploidy)
    ranks = table["RANK"].to_numpy(float, na_value=np.inf)
    return {
        "Causal SNP first": ranks[zhao.KINDS == "causal"][0] == 1,
        "First by the trend test": zhao.KINDS[table["P_TREND"].argmin()] == "causal",
        "Differentiated in the top ten": np.mean(ranks[zhao.KINDS == "differentiated"] <= 10),
    }


def experiment(setting):
    rows = []
    for level, needed in NEEDED.items():
        runs = setting.batches(f"ranks-{level}", BATCHES, partial(one_batch, setting, level))
        shares = runs.mean()
        holds = shares["Causal SNP first"] >= needed and shares.iloc[-1] <= 0.13
        rows.append({"Stratification": level, "Runs": len(runs), **shares, "Holds": holds})
    return pd.DataFrame(rows)
