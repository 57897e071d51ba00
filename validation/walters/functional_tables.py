"""What frequency and LD do to the importance and detection of functional SNPs and their tags."""

import numpy as np
import pandas as pd
from scipy import stats

from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.simulate.walters import SET_FREQUENCIES, functional_design
from validation.walters import paper
from validation.walters.cells import FORESTS_WITH_SUBSETS, chi_square_cell, mean_cell, rate_cell
from validation.walters.replicates import Scores

CORRELATIONS = (0.9, 0.5, 0.0)
# By correlation, each set's SNPs that explain 1% and 2% of the variance, and the former's tags.
WEAK, STRONG, TAGS = (5, 17, 26), (1, 13, 25), ((6, 7, 8), (18, 19, 20))
METHODS = (*paper.TABLE_3, "RF Gini", "RF MDA", *FORESTS_WITH_SUBSETS)
NO_EFFECT = np.flatnonzero(functional_design()["ROLE"] == "no_effect")


def of_snps(values: Floats, numbers: tuple[int, ...]) -> Floats:
    """The values of the SNPs x1 to x28 with these numbers, as (replicates, frequencies, SNPs)."""
    sets = values[:, : len(functional_design())].reshape(len(values), len(SET_FREQUENCIES), -1)
    return sets[:, :, np.array(numbers) - 1]


def detected(values: Floats, numbers: tuple[int, ...]) -> Mask:
    """Whether each SNP beats all the simulated SNPs that are unrelated to the trait."""
    return of_snps(values, numbers) > values[:, NO_EFFECT].max(axis=1)[:, None, None]


def friedman_table(scores: Scores) -> pd.DataFrame:
    """The paper's Table 2, with its Bonferroni level."""
    effects = [("MAF", f"ρ = {r:g}", np.s_[:, :, i]) for i, r in enumerate(CORRELATIONS)]
    effects += [("LD", f"m = {m:g}", np.s_[:, i, :]) for i, m in enumerate(SET_FREQUENCIES)]
    rows = []
    for index, (effect, condition, cells) in enumerate(effects):
        row = {"Effect": effect, "At": condition}
        for method in [*paper.TABLE_2, *FORESTS_WITH_SUBSETS]:
            test = stats.friedmanchisquare(*of_snps(scores[method], WEAK)[cells].T)
            published = paper.TABLE_2[method][index] if method in paper.TABLE_2 else None
            row[method] = chi_square_cell(test.statistic, test.pvalue < 0.05 / 3, published)
        rows.append(row)
    return pd.DataFrame(rows)


def detection_table(scores: Scores) -> pd.DataFrame:
    """The paper's Table 3, and the same for forests."""
    rows = []
    for i, frequency in enumerate(SET_FREQUENCIES):
        for method in METHODS:
            found = detected(scores[method], WEAK)[:, i]
            published = paper.TABLE_3[method][i] if method in paper.TABLE_3 else [None] * 3
            cells = {
                f"ρ = {r:g}": rate_cell(found[:, j], published[j])
                for j, r in enumerate(CORRELATIONS)
            }
            rows.append({"m": f"{frequency:g}", "Method": method} | cells)
    return pd.DataFrame(rows)


def gain_table(scores: Scores) -> pd.DataFrame:
    """Paired changes in detection, averaged over the three frequencies."""
    comparisons = [(f"{method} + subsets", method) for method in ("GBM", "RF Gini", "RF MDA")]
    rows = []
    for method, baseline in [*comparisons, ("GBM + subsets", "Trend test")]:
        change = detected(scores[method], WEAK) * 1.0 - detected(scores[baseline], WEAK)
        cells = [mean_cell(column) for column in change.mean(axis=1).T]
        if method in paper.TABLE_3:
            published = np.subtract(paper.TABLE_3[method], paper.TABLE_3[baseline]).mean(axis=0)
            cells = [f"{cell} [{value:.3f}]" for cell, value in zip(cells, published, strict=True)]
        rows.append([method, baseline, *cells])
    return pd.DataFrame(rows, columns=["Method", "Less", *(f"ρ = {r:g}" for r in CORRELATIONS)])


def companion_table(scores: Scores) -> pd.DataFrame:
    """Tag SNPs and the stronger SNPs, pooled over the three frequencies."""
    rows = []
    for method in METHODS:
        values, row = scores[method], {"Method": method}
        unlinked = np.median(of_snps(values, WEAK[-1:]))
        for r, tags in zip(CORRELATIONS, TAGS, strict=False):
            row[f"Tag at ρ = {r:g}: importance"] = (
                f"{np.median(of_snps(values, tags)) / unlinked:.2f}"
            )
            row[f"Tag at ρ = {r:g}: detected"] = f"{detected(values, tags).mean():.2f}"
        rows.append(row | {"2% SNPs: detected": f"{detected(values, STRONG).mean():.3f}"})
    return pd.DataFrame(rows)
