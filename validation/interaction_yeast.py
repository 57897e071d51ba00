"""The pairs of the yeast cross of Bloom et al. 2015: published ones, and those that replicate."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.tools.sm_exceptions import SingularMatrixWarning

from snpgrove.numerics.arrays import random_stream
from validation.defaults.panels import Panel
from validation.interaction_runs import matches, pairs_of

COHORT = "yeast_bloom2015"
SAME_LOCUS = 100_000
BATCH = 10  # traits. The stage was tuned on the first batch alone
BACKGROUND_MARKERS = 200  # their additive effects take the other loci out of the noise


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


def replicates(panel, samples, trait, pair, markers=()):
    """Whether least squares on these samples, given any markers, has the same sign and p < 0.05."""
    numbers = pd.Index(panel.genotypes.variants["ID"]).get_indexer([pair.ID1, pair.ID2])
    first, second, *others = panel.calls[[*numbers, *markers]][:, samples].astype(float)
    design = np.column_stack([np.ones(len(first)), *others, first, second, first * second])
    # A marker may be a partner's copy, which leaves the product's estimate as it is.
    with warnings.catch_warnings(action="ignore", category=SingularMatrixWarning):
        fit = sm.OLS(panel.table[trait].to_numpy()[samples], design, missing="drop").fit()
    return fit.params[-1] * pair.BETA > 0 and fit.pvalues[-1] < 0.05


def in_halves(panel, number):
    """Each half is searched in turn, for each batch of traits."""
    batch, half = divmod(number, 2)
    is_searched = random_stream(1, "yeast halves").permutation(len(panel.table)) % 2 == half
    keep = panel.genotypes.samples.loc[is_searched, ["FID", "IID"]]
    rows, traits = [], f"{batch * BATCH + 1} to {(batch + 1) * BATCH}"
    tests = {"Replicated": (), "Given markers": panel.spread(BACKGROUND_MARKERS)}
    for name, pairs in own_pairs(panel, names(panel, batch), keep=keep).items():
        holds = partial(replicates, panel, ~is_searched, name)
        rows.append({"Traits": traits, "Found in one half": len(pairs)})
        for test, markers in tests.items():
            rows[-1][test] = sum(holds(pair, markers) for pair in pairs.itertuples())
    return pd.DataFrame(rows)


def halves(setting):
    table = setting.batches("halves", 4, partial(in_halves, Panel(setting, COHORT)))
    return table.groupby("Traits").sum().reset_index()
