"""The default ranking in scenario 1 of Zhao et al. 2012."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from snpgrove.cohort.assemble import load_cohort
from snpgrove.numerics.arrays import random_stream
from snpgrove.option_checks import check_options
from snpgrove.scan.plan import plan_subsets
from snpgrove.simulate import zhao
from snpgrove.workflow.pipeline import analyse_traits, prepare_study
from snpgrove.workflow.session import open_session

BATCHES, BATCH = 10, 50
NEEDED = {"moderate": 0.94, "extreme": 0.85}


def one_batch(setting, level, batch):
    """The replicates of a batch share their people and structure SNPs, and so their axes."""
    stream = random_stream(batch, "ranks", level)
    people = zhao.draw_people(1, level, stream)
    calls = [zhao.random_snps(people, zhao.STRUCTURE_SNPS, stream)]
    calls += [zhao.tested_snps(people, stream) for _ in range(BATCH)]
    options = check_options(
        bfile=np.vstack(calls).T, pheno=people.is_case * 1, pairs=False, seed=batch,
        structure_extract=[str(number) for number in range(zhao.STRUCTURE_SNPS)],
        threads=setting.threads,
    )  # fmt: skip
    with open_session(options) as session:
        study = prepare_study(
            load_cohort(options, session.scratch, session.runner), options, session.runner
        )
        tested = np.arange(zhao.STRUCTURE_SNPS, study.cohort.source.n_variants)
        return pd.DataFrame(_ranks(study, scanned) for scanned in np.split(tested, BATCH))


def _ranks(study, scanned):
    cohort = replace(study.cohort, scanned=scanned)
    subsets = plan_subsets(cohort, study.ancestry, study.options, study.runner)
    (trait,) = analyse_traits(replace(study, cohort=cohort, subsets=subsets))
    ranks = trait.variants["RANK"].to_numpy(float, na_value=np.inf)
    return {
        "Causal SNP first": ranks[zhao.KINDS == "causal"][0] == 1,
        "First by the trend test": zhao.KINDS[trait.variants["P_TREND"].idxmin()] == "causal",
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
