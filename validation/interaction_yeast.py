"""The pairs of the yeast cross of Bloom et al. 2015: published ones, and those that replicate."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm

from snpgrove.numerics.arrays import random_stream
from validation.defaults.panels import Panel
from validation.interaction_runs import matches, pairs_of

COHORT = "yeast_bloom2015"
SAME_LOCUS = 100_000
BATCH = 10  # traits. The stage was tuned on the first batch alone


def names(panel, batch):
    return panel.table.columns.drop("FID")[batch * BATCH : (batch + 1) * BATCH].tolist()


def own_pairs(panel, traits, **options):
    pheno, threads = panel.prefix.with_name("pheno.tsv"), panel.setting.threads
    return pairs_of(threads, bfile=panel.prefix, pheno=pheno, pheno_name=traits, **options)


def recovered(panel, batch):
    table, rows = pd.read_table(panel.prefix.with_name("published_pairs.tsv")), []
    for name, pairs in own_pairs(panel, names(panel, batch)).items():
        truth = table.loc[table["trait"] == name, ["snp1", "snp2"]].to_numpy()
        near = matches(panel, pairs, truth, SAME_LOCUS)
        counts = {"Published": len(truth), "Recovered": near.any(axis=0).sum()}
        rows.append({"Traits": f"{batch * BATCH + 1} to {(batch + 1) * BATCH}", **counts})
        rows[-1] |= {"Reported": len(pairs), "Unpublished": (~near.any(axis=1)).sum()}
    return pd.DataFrame(rows)


def published(setting):
    table = setting.batches("published", 2, partial(recovered, Panel(setting, COHORT)))
    return table.groupby("Traits").sum().reset_index()


def replicates(panel, samples, trait, pair):
    """Whether ordinary least squares, on these samples, gives the same sign with p below 0.05."""
    numbers = pd.Index(panel.genotypes.variants["ID"]).get_indexer([pair.ID1, pair.ID2])
    first, second = panel.calls[numbers][:, samples].astype(float)
    design = np.column_stack([np.ones(len(first)), first, second, first * second])
    fit = sm.OLS(panel.table[trait].to_numpy()[samples], design, missing="drop").fit()
    return fit.params[-1] * pair.BETA > 0 and fit.pvalues[-1] < 0.05


def in_halves(panel, batch):
    is_searched = random_stream(0, "yeast halves").permutation(len(panel.table)) % 2 == 0
    keep = panel.genotypes.samples.loc[is_searched, ["FID", "IID"]]
    rows = []
    for name, pairs in own_pairs(panel, names(panel, batch), keep=keep).items():
        held = sum(replicates(panel, ~is_searched, name, pair) for pair in pairs.itertuples())
        traits = f"{batch * BATCH + 1} to {(batch + 1) * BATCH}"
        rows.append({"Traits": traits, "Found in one half": len(pairs), "Replicated": held})
    return pd.DataFrame(rows)


def halves(setting):
    table = setting.batches("halves", 2, partial(in_halves, Panel(setting, COHORT)))
    return table.groupby("Traits").sum().reset_index()
