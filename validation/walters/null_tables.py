"""What frequency, LD and the number of subsets do to SNPs that have no effect."""

import numpy as np
import pandas as pd
from scipy import stats

from snpgrove.numerics.arrays import Floats
from validation.walters import paper
from validation.walters.cells import FORESTS_WITH_SUBSETS, chi_square_cell, mean_cell
from validation.walters.region import CELLS, FREQUENCIES
from validation.walters.replicates import Scores

COUNT_RANGES = ((1, 1), (2, 2), (3, 4), (5, 9), (10, 99))


def kruskal_wallis_table(scores: Scores) -> pd.DataFrame:
    """The paper's Table 1, with its Bonferroni levels."""
    frequency, correlation = np.array(CELLS).T
    effects = [("MAF", f"ρ = {r:g}", correlation == r, 0.05 / 3) for r in (0, 0.3, 0.6)]
    effects += [("LD", f"m = {m:g}", frequency == m, 0.05 / 5) for m in FREQUENCIES]
    methods = [method for method in [*paper.TABLE_1, *FORESTS_WITH_SUBSETS] if method in scores]
    rows = []
    for index, (effect, condition, cells, level) in enumerate(effects):
        row = {"Effect": effect, "At": condition, "df": cells.sum() - 1}
        for method in methods:
            test = stats.kruskal(*scores[method][:, np.flatnonzero(cells)].T)
            published = paper.TABLE_1[method][index] if method in paper.TABLE_1 else None
            row[method] = chi_square_cell(test.statistic, test.pvalue < level, published)
        rows.append(row)
    return pd.DataFrame(rows)


def means_table(scores: Scores) -> pd.DataFrame:
    """Mean importances, since a rank test also reacts to a change of spread or of skew."""
    frequency, correlation = np.array(CELLS).T
    groups = {f"m = {m:g}, ρ ≤ 0.6": (frequency == m) & (correlation < 0.9) for m in (0.05, 0.5)}
    groups |= {f"m = 0.3, ρ = {r:g}": (frequency == 0.3) & (correlation == r) for r in (0, 0.9)}
    rows = []
    for method in ("RF Gini", "RF Gini + subsets", "GBM", "GBM + subsets", "GBM + PCVs"):
        simulated = scores[method][:, : len(CELLS)]
        means = {
            name: mean_cell(simulated[:, cells].mean(axis=1)) for name, cells in groups.items()
        }
        rows.append({"Method": method} | means)
    return pd.DataFrame(rows)


def subset_count_table(scores: Scores) -> pd.DataFrame:
    """Every variant's corrected score by its number of subsets. Intervals are over replicates."""
    counts, score = scores["subsets"], scores["GBM + PCVs"]
    rows = []
    for low, high in COUNT_RANGES:
        chosen = (counts >= low) & (counts <= high)
        means = (score * chosen).sum(axis=1) / chosen.sum(axis=1)
        name = f"{low}" if low == high else f"{low} to {min(high, counts.max())}"
        share = f"{chosen.mean():.0%}"
        rows.append({"Subsets": name, "Share of SNPs": share, "Mean score": mean_cell(means)})
    slopes = _slopes_within_variants(np.log2(counts), score)
    rows.append(
        {"Subsets": "Doubled, for one SNP", "Share of SNPs": "", "Mean score": mean_cell(slopes)}
    )
    return pd.DataFrame(rows)


def _slopes_within_variants(counts: Floats, score: Floats) -> Floats:
    """Each replicate's part in the slope of score on count, with every variant's own means removed.

    A variant's count changes by chance between replicates, while its LD and frequency do not.
    """
    counts, score = counts - counts.mean(axis=0), score - score.mean(axis=0)
    return (counts * score).sum(axis=1) / (counts**2).sum(axis=1).mean()
