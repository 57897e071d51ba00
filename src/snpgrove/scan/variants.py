"""The variants table."""

import numpy as np
import pandas as pd

from snpgrove.association.combine import false_discovery_rates
from snpgrove.association.polyploids import per_copy
from snpgrove.cohort.filters import ERRCODES
from snpgrove.numerics.arrays import Floats, Indices, random_stream
from snpgrove.scan.passes import Findings

SMALLEST_P = 1e-300
P_COLUMNS = ("P_TREES", "P_TREND", "P_GENO", "P")


def variants_table(names: pd.DataFrame, findings: Findings, seed: int, ploidy: int) -> pd.DataFrame:
    """One row for each scanned variant, indexed by its number in the cohort."""
    table = names.iloc[findings.numbers].rename(columns={"CHROM": "#CHROM"})
    table = table[["#CHROM", "POS", "ID", "REF", "ALT"]].assign(
        A1=table["ALT"], A1_FREQ=findings.measures.frequency, OBS_CT=findings.measures.observed
    )
    usable = findings.usable()
    measures, trees, p_values = usable.measures, usable.trees, p_from_log(usable.measures.log_p)
    statistics = {
        "IMPORTANCE": trees.importance,
        "N_SUBSETS": pd.array(trees.n_subsets, "Int64"),
        "SCORE": trees.score,
        "RANK": pd.array(ranks(trees.score, seed), "Int64"),
        "P_TREES": p_from_log(trees.log_p),
        "BETA": per_copy(measures.beta, ploidy),
        "SE": per_copy(measures.standard_error, ploidy),
        "P_TREND": p_from_log(measures.log_p_trend),
        "P_GENO": p_from_log(measures.log_p_genotypic),
        "P": p_values,
        "Q": false_discovery_rates(p_values),
    }
    table = table.join(pd.DataFrame(statistics, index=usable.numbers))
    return table.assign(ERRCODE=np.array(ERRCODES, object)[findings.measures.error])


def overall_table(classes: dict[str, pd.DataFrame], seed: int) -> pd.DataFrame:
    """For a categorical trait: each variant's best class, with Bonferroni over the classes."""
    stacked = pd.concat(table.assign(CLASS=name) for name, table in classes.items())
    best = stacked.sort_values("P", kind="stable")
    table = best[~best.index.duplicated()].sort_index()
    for column in ("IMPORTANCE", "SCORE"):
        table[column] = stacked[column].groupby(level=0).max()
    for column in P_COLUMNS:
        table[column] = (stacked[column].groupby(level=0).min() * len(classes)).clip(upper=1)
    usable = table["P"].notna()
    table.loc[usable, "RANK"] = ranks(table.loc[usable, "SCORE"].to_numpy(), seed)
    table.loc[usable, "Q"] = false_discovery_rates(table.loc[usable, "P"].to_numpy())
    return table.assign(CLASS=table["CLASS"].where(usable))


def p_from_log(log_p: Floats) -> Floats:
    return np.maximum(np.exp(log_p), SMALLEST_P)


def ranks(scores: Floats, seed: int) -> Indices:
    order = np.lexsort((random_stream(seed, "ties").random(len(scores)), -scores))
    return np.argsort(order) + 1
