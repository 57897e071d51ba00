"""The pairs table, with each pair's 3 × 3 table of counts and trait means."""

from typing import Any

import numpy as np
import pandas as pd

from snpgrove.cohort.covariates import Term
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.interactions.pair_test import Verdict
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.small_groups import shown_deviation, shown_mean
from snpgrove.scan.variants import SMALLEST_P

CELLS = [(row, column) for row in range(3) for column in range(3)]
COLUMNS = {
    "ID1": "str",
    "ID2": "str",
    "P": "float64",
    "P_ADJ": "float64",
    "CHROM1": "str",
    "POS1": "int64",
    "CHROM2": "object",
    "POS2": "Int64",
    "DF": "int64",
    "CHISQ": "float64",
    "FOUND_BY": "str",
    "A1_1": "str",
    "A1_2": "object",
    **{f"LEVEL_{group}": "object" for group in range(3)},
    **{f"N_{row}{column}": "int64" for row, column in CELLS},
    **{f"MEAN_{row}{column}": "float64" for row, column in CELLS},
    "BETA": "float64",
    "SE": "float64",
    "VARIANCE_EXPLAINED": "float64",
    **{f"SD_{row}{column}": "float64" for row, column in CELLS},
}


def pairs_table(rows: list[dict[str, Any]], search: dict[str, Any] | None) -> pd.DataFrame:
    rows = sorted(rows, key=lambda row: (row["P"], -row["CHISQ"]))
    table = pd.DataFrame(
        {name: pd.array([row.get(name) for row in rows], kind) for name, kind in COLUMNS.items()}
    )
    table.attrs["search"] = search
    return table


def describe_pair(
    cohort: Cohort, trait: Trait, partners: Partners, pair: Pair, verdict: Verdict, n_tests: float
) -> dict[str, Any]:
    """A row of the table. Dosages are rounded, and missing calls are in no cell."""
    p_value = max(verdict.p, SMALLEST_P)
    row: dict[str, Any] = {"P": p_value, "P_ADJ": min(p_value * n_tests, 1.0)}
    row |= {"DF": verdict.degrees, "CHISQ": verdict.chi_square}
    groups: list[Array] = []
    for side, key in enumerate(pair, start=1):
        if key >= 0:
            variant = cohort.variants.iloc[key]
            row |= {f"{name}{side}": variant[name] for name in ("ID", "CHROM", "POS")}
            row[f"A1_{side}"] = variant["ALT"]
            groups.append(np.rint(partners.model.source.read(np.array([key]))[0]))
        else:
            term = partners.terms[~key]
            members, names = covariate_groups(term, trait.samples)
            row |= {"ID2": term.name} | {f"LEVEL_{group}": name for group, name in enumerate(names)}
            groups.append(members)
    for first, second in CELLS:
        values = trait.values[(groups[0] == first) & (groups[1] == second)]
        row[f"N_{first}{second}"] = len(values)
        row[f"MEAN_{first}{second}"] = shown_mean(values)
        row[f"SD_{first}{second}"] = shown_deviation(values)
    return row


def covariate_groups(term: Term, samples: Indices) -> tuple[Indices, list[str]]:
    """Each sample's group, and the names of at most three groups."""
    levels, places, counts = np.unique(
        term.values[samples], return_inverse=True, return_counts=True
    )
    groups: Indices = np.arange(len(levels))
    if term.labels is None:
        groups = groups if len(levels) <= 3 else _thirds(counts)
        names = [_range_name(levels[groups == group]) for group in np.unique(groups)]
    else:
        if len(levels) > 3:  # the two commonest categories, and the rest
            groups = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), 2)
        labels = np.array(term.labels)[levels]
        names = [", ".join(labels[groups == group]) for group in np.unique(groups)]
    return groups[places], names


def _thirds(counts: Indices) -> Indices:
    """A group for each of the sorted values. Ties stay together, so there may be only two."""
    middles = (np.cumsum(counts) - counts / 2) / counts.sum()
    return np.unique(np.floor(3 * middles), return_inverse=True)[1]


def _range_name(values: Floats) -> str:
    return f"{values[0]:g}" if len(values) == 1 else f"{values[0]:g} to {values[-1]:g}"
