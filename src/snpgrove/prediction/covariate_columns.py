"""A model's covariates, and their columns for training samples and for new ones."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.cohort.covariates import Term
from snpgrove.cohort.genome import some_of
from snpgrove.cohort.join import find_columns, join_table
from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.tables.cells import Column
from snpgrove.tables.sample_tables import open_table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Covariate:
    """A number has one column. Categories have an indicator for each but the first."""

    name: str
    categories: list[str]
    means: list[float]  # of the columns

    @classmethod
    def of(cls, term: Term, samples: Indices) -> "Covariate":
        values = term.values[samples]
        if term.labels is None:
            return cls(term.name, [], [float(values.mean())])
        levels, counts = np.unique(values, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        categories = [term.labels[level] for level in levels[order]]
        return cls(term.name, categories, (counts[order[1:]] / len(values)).tolist())

    def columns(self, term: Term) -> Floats:
        """(columns, samples), centred; NaN where the value is missing or of a new category."""
        if term.labels is None:
            return term.values[None] - self.means[0]
        places = np.append(pd.Index(self.categories).get_indexer(term.labels), -1)[term.values]
        indicators = places == np.arange(1, len(self.categories))[:, None]
        return np.where(places < 0, np.nan, indicators - np.array(self.means)[:, None])


def stacked_columns(covariates: list[Covariate], terms: list[Term], n_samples: int) -> Floats:
    pieces = [covariate.columns(term) for covariate, term in zip(covariates, terms, strict=True)]
    return np.vstack([np.empty((0, n_samples)), *pieces], dtype=np.float32)


def read_columns(covariates: list[Covariate], table: Any, samples: pd.DataFrame) -> Floats:
    """From the --covar table of the samples to be scored."""
    names = [covariate.name for covariate in covariates]
    if not names:
        if table is not None:
            logger.warning("The model has no covariates, so --covar was not used.")
        return stacked_columns([], [], len(samples))
    if table is None:
        raise InputError(
            f"The model needs the covariates {some_of(names, 20)}. Give them with --covar; NA "
            "there holds a covariate at its training mean."
        )
    opened = open_table(table, samples, "--covar", "COVAR")
    numbers = [next(iter(find_columns(opened, [name], "The model"))) for name in names]
    joined = join_table(opened, numbers, samples, np.ones(len(samples), bool))
    if joined.is_trial:
        raise InputError(f"{opened.name} has several rows for most samples. Give one for each.")
    terms = list(map(_term, covariates, (joined.columns[number] for number in numbers)))
    for term in terms:
        if count := np.count_nonzero(term.missing):
            logger.warning("%d samples have no %s, and get its training mean.", count, term.name)
    return stacked_columns(covariates, terms, len(samples))


def _term(covariate: Covariate, column: Column) -> Term:
    if not covariate.categories:
        return Term(covariate.name, column.numbers("train --cat-covar"))
    # Read beside the known labels, the cells may spell a category as any table may.
    known = len(covariate.categories)
    cells = np.concatenate([np.array(covariate.categories, object), column.cells])
    codes, labels = replace(column, cells=cells).categories()
    if new := [labels[code] for code in np.setdiff1d(codes[codes >= 0], codes[:known])]:
        raise InputError(
            f"{column.name} in {column.table} holds {some_of(new)}, but the model knows only "
            f"{some_of(covariate.categories, 20)}. Use those, or NA for their average."
        )
    return Term(
        covariate.name, pd.Index(codes[:known]).get_indexer(codes[known:]), covariate.categories
    )
