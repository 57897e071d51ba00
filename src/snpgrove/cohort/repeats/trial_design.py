"""The columns that say where and when each plot of a trial grew."""

import logging

import numpy as np

from snpgrove.cohort.covariates import Term
from snpgrove.tables.cells import Column
from snpgrove.tables.headers import plain_name
from snpgrove.tables.sample_tables import SampleTable

logger = logging.getLogger(__name__)

PLACES = ("env", "environment", "trial", "site", "loc", "location", "field", "year", "season")
REPLICATES = ("rep", "replicate", "replication")
BLOCKS = ("block", "blk")


def design_columns(table: SampleTable) -> list[int]:
    names = (*PLACES, *REPLICATES, *BLOCKS)
    return [column for column in table.value_columns if plain_name(table.header[column]) in names]


def design_terms(columns: list[Column], environment: Column | None) -> list[Term]:
    """Environments, replicates within them, and blocks within those.

    Block 1 of one site has nothing in common with block 1 of the next.
    """
    outer = [] if environment is None else [environment]
    terms = []
    for names in (PLACES, REPLICATES, BLOCKS):
        if inner := [column for column in columns if plain_name(column.name) in names]:
            outer = [*outer, *inner]
            terms.append(_crossed(outer))
    if terms:
        names_used = ", ".join(term.name for term in terms)
        logger.info(
            "Adjusting the trial for %s. To choose otherwise, give --covar-name.", names_used
        )
    return terms


def _crossed(columns: list[Column]) -> Term:
    """An empty cell is a category too: nobody asked for these columns, so they cost no row."""
    codes, labels = zip(*(column.categories() for column in columns), strict=True)
    levels, values = np.unique(np.column_stack(codes), axis=0, return_inverse=True)
    names = [
        ":".join(
            known[code] if code >= 0 else "NA" for known, code in zip(labels, level, strict=True)
        )
        for level in levels
    ]
    return Term(":".join(column.name for column in columns), values.ravel(), names)
