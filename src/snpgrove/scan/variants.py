"""The variants table."""

import numpy as np
import pandas as pd

from snpgrove.association.combine import combined_log_p, false_discovery_rates
from snpgrove.association.measure import Columns
from snpgrove.cohort.filters import ERRCODES
from snpgrove.importance.pseudocovariates import corrected_scores
from snpgrove.importance.tree_null import minor_frequency, tree_log_p
from snpgrove.numerics.arrays import Floats, Indices, random_stream
from snpgrove.scan.passes import Findings

SMALLEST_P = 1e-300
P_COLUMNS = ("P_TREES", "P_TREND", "P_GENO", "P")


def assess(findings: Findings) -> Columns:
    """The usable variants' columns, with their numbers, scores and combined log p-values."""
    usable = findings.variants["error"] == 0
    columns = {name: values[usable] for name, values in findings.variants.items()}
    score, trees = columns["importance"], None
    if findings.decoys:
        trees = tree_log_p(columns, findings.decoys)
        score = np.abs(trees) / np.log(10)
    elif findings.pseudocovariates is not None:
        score = corrected_scores(score, minor_frequency(columns), findings.pseudocovariates)
    tests = columns["log_p_trend"], columns["log_p_genotypic"], columns["has_dominance"]
    return columns | {
        "number": findings.numbers[usable],
        "score": score,
        "log_p_trees": np.full(len(score), np.nan) if trees is None else trees,
        "log_p": combined_log_p(*tests, trees),
    }


def variants_table(
    names: pd.DataFrame, findings: Findings, assessed: Columns, seed: int
) -> pd.DataFrame:
    """One row for each scanned variant, indexed by its number in the cohort."""
    table = names.iloc[findings.numbers].rename(columns={"CHROM": "#CHROM"})
    table = table[["#CHROM", "POS", "ID", "REF", "ALT"]].assign(
        A1=table["ALT"],
        A1_FREQ=findings.variants["frequency"],
        OBS_CT=findings.variants["observed"],
    )
    p_values = p_from_log(assessed["log_p"])
    statistics = {
        "IMPORTANCE": assessed["importance"],
        "N_SUBSETS": pd.array(assessed["n_subsets"], "Int64"),
        "SCORE": assessed["score"],
        "RANK": pd.array(ranks(assessed["score"], seed), "Int64"),
        "P_TREES": p_from_log(assessed["log_p_trees"]),
        "BETA": assessed["beta"],
        "SE": assessed["standard_error"],
        "P_TREND": p_from_log(assessed["log_p_trend"]),
        "P_GENO": p_from_log(assessed["log_p_genotypic"]),
        "P": p_values,
        "Q": false_discovery_rates(p_values),
    }
    table = table.join(pd.DataFrame(statistics, index=assessed["number"]))
    return table.assign(ERRCODE=np.array(ERRCODES, object)[findings.variants["error"]])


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
