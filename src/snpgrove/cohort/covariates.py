"""From columns of text to a design matrix of full rank."""

import logging
from dataclasses import dataclass
from itertools import compress

import numpy as np

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, standardised
from snpgrove.tables.cells import Column

logger = logging.getLogger(__name__)

# A column is redundant when earlier ones leave less than this share of its variance. That allows
# for a copy in other units that was rounded, and still keeps the square of a calendar year.
REDUNDANT = 1e-8
CONSTANT = 1e-12  # the spread of rounding noise, relative to a column's size
# A covariate's categories get random effects when they are at least this many and have fewer
# samples each than this, or are too many for a dense design.
MANY_LEVELS, SMALL_LEVEL, MOST_FIXED_LEVELS = 30, 20, 1000


@dataclass(frozen=True)
class Term:
    """A covariate or predictor over all of the cohort's samples."""

    name: str
    values: Array  # floats with NaN, or indices of labels with -1
    labels: list[str] | None = None
    is_variant: bool = False  # of --condition

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values) if self.labels is None else self.values < 0

    def expanded(self, samples: Indices, *, with_reference: bool) -> dict[str, Floats]:
        """Its columns by name. The commonest category is the reference."""
        values = self.values[samples]
        if self.labels is None:
            return {self.name: values}
        levels, counts = np.unique(values, return_counts=True)
        if len(levels) == 2 or (len(levels) > 2 and not with_reference):
            levels = np.delete(levels, counts.argmax())
        return {f"{self.name}={self.labels[level]}": 1.0 * (values == level) for level in levels}


@dataclass(frozen=True)
class Design:
    """Columns over one trait's samples."""

    matrix: Floats
    names: list[str]
    origins: list[str]  # the term that each column comes from

    @property
    def term_names(self) -> list[str]:
        return list(dict.fromkeys(self.origins))


def read_term(column: Column, *, categorical: bool) -> Term:
    if categorical or column.holds_words:
        codes, labels = column.categories()
        if len(labels) == np.count_nonzero(codes >= 0) >= MANY_LEVELS:
            raise InputError(
                f"{column.name} in {column.table} has another category in each of its "
                f"{len(labels):,} rows. Merge them, or leave it out with --covar-name."
            )
        logger.info("The covariate %s has %d categories.", column.name, len(labels))
        term = Term(column.name, codes, labels)
    else:
        term = Term(column.name, column.numbers(f"--cat-covar {column.name}"))
    if term.missing.all():
        raise InputError(
            f"{column.name} in {column.table} is missing for every sample. "
            "Leave it out with --covar-name."
        )
    return term


def has_many_small_levels(term: Term, rows: Indices, n_samples: int) -> bool:
    if term.labels is None or len(term.labels) < MANY_LEVELS:
        return False
    levels = len(np.unique(term.values[rows]))
    return levels >= MANY_LEVELS and levels > min(n_samples / SMALL_LEVEL, MOST_FIXED_LEVELS)


def covariate_design(terms: list[Term], samples: Indices, trait: str) -> Design:
    """Standardised columns, less those that are constant or that earlier ones explain."""
    design = _varying_columns(terms, samples, trait, with_reference=False)
    matrix = standardised(design.matrix)
    kept = independent_columns(matrix)
    if not kept.all():
        names = ", ".join(np.array(design.names)[~kept])
        logger.warning("%s: dropped covariates that are collinear with others: %s.", trait, names)
    columns, origins = (list(compress(labels, kept)) for labels in (design.names, design.origins))
    return Design(np.ascontiguousarray(matrix[:, kept]), columns, origins)


def predictor_design(terms: list[Term], samples: Indices, trait: str) -> Design:
    """A tree needs a column for every category to split each one off."""
    return _varying_columns(terms, samples, trait, with_reference=True)


def independent_columns(matrix: Floats) -> Mask:
    """Which standardised columns add to those before them: a Cholesky factor that skips others."""
    correlations = matrix.T @ matrix / len(matrix)
    factor = np.zeros_like(correlations)
    for column in range(len(factor)):
        remainder = correlations[column:, column] - factor[column:] @ factor[column]
        if remainder[0] > REDUNDANT:
            factor[column:, column] = remainder / np.sqrt(remainder[0])
    return np.diag(factor) > 0


def _varying_columns(
    terms: list[Term], samples: Indices, trait: str, *, with_reference: bool
) -> Design:
    columns: list[Floats] = []
    names: list[str] = []
    origins: list[str] = []
    for term in terms:
        for name, values in term.expanded(samples, with_reference=with_reference).items():
            if np.ptp(values) <= CONSTANT * np.abs(values).max():
                logger.warning("%s: dropped the covariate %s, which is constant.", trait, term.name)
                continue
            origins.append(term.name)
            columns.append(values)
            names.append(name)
    matrix = np.column_stack(columns) if columns else np.empty((len(samples), 0))
    return Design(matrix, names, origins)
