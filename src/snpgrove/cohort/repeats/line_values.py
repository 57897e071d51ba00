"""From several measurements of each line to one value, with its precision.

Effects of sites and blocks are estimated within lines only, so none of the genetic difference
between the families that grew there is removed with them. Whatever the design cannot tell well
within lines stays a covariate, at each line's mean, and is fitted together with the variant.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from snpgrove.cohort.covariates import Term, has_many_small_levels, independent_columns
from snpgrove.cohort.repeats.group_effects import fit_within, group_means
from snpgrove.numerics.arrays import Array, Floats, Indices, standardised


@dataclass(frozen=True)
class Measured:
    """One trait's measurements, with a row for each in every array and term."""

    lines: Indices  # among the cohort's samples
    values: Floats
    covariates: list[Term]
    predictors: list[Term]

    def take(self, rows: Indices) -> "Measured":
        covariates, predictors = (
            [replace(term, values=term.values[rows]) for term in terms]
            for terms in (self.covariates, self.predictors)
        )
        return Measured(self.lines[rows], self.values[rows], covariates, predictors)


@dataclass(frozen=True)
class LineValues:
    """One trait, with an entry for each of the cohort's samples in every array and term."""

    values: Floats  # NaN without a measurement
    covariates: list[Term]  # a line that was in several categories has the first
    predictors: list[Term]
    fixed: list[Term]  # to adjust for; there, such a line has its share of each category
    random: list[Term]
    errors: Floats | None = None  # the variance of a value around the line's own
    absorbed: list[str] = field(default_factory=list)  # covariates already taken out of the values
    adjusted: Measured | None = None  # the measurements, less all effects seen within lines


def as_measured(measured: Measured, usable: Indices) -> LineValues:
    """For a cohort with one row for each sample."""
    fixed, random = _by_kind(measured.covariates, usable, len(usable))
    return LineValues(measured.values, measured.covariates, measured.predictors, fixed, random)


def line_values(measured: Measured, n_lines: int, *, binary: bool) -> LineValues:
    """From complete rows. A binary trait gets the status of most of a line's rows: NaN at a tie."""
    keys = [measured.values, *(term.values for term in measured.covariates), measured.lines]
    measured = measured.take(np.lexsort(keys))  # so that sums do not follow the table's order
    lines = _Lines(measured.lines, n_lines)
    fixed, random = _by_kind(measured.covariates, np.arange(len(lines.groups)), len(lines.present))
    effects, absorbed, noise = _effects(measured.values, lines, fixed, random)
    errors = None
    if binary:
        shares, absorbed = lines.means(measured.values), []
        values = np.where(shares == 0.5, np.nan, np.rint(shares))
    else:
        values = lines.means(measured.values - sum(effects[name] for name in absorbed))
        errors = lines.spread(noise / np.bincount(lines.groups), np.nan)
    return LineValues(
        values,
        covariates=[lines.term(term) for term in measured.covariates if term.name not in absorbed],
        predictors=[lines.term(term) for term in measured.predictors],
        fixed=[
            share for term in fixed if term.name not in absorbed for share in lines.shares(term)
        ],
        # Even when absorbed: lines that always shared their blocks still share an error.
        random=[lines.term(term) for term in random],
        errors=errors,
        absorbed=absorbed,
        adjusted=replace(measured, values=measured.values - sum(effects.values())),
    )


def precisions(errors: Floats, variance: float) -> Floats:
    """Weights with a mean of 1, for values whose `variance` is partly these errors'.

    The rest is taken as at least its standard error, lest one much repeated line outweigh all.
    """
    rest = max(variance - errors.mean(), variance * np.sqrt(2 / len(errors)))
    weights = 1 / (rest + errors)
    return weights / weights.mean()


def level_numbers(term: Term, rows: Indices | slice = slice(None)) -> Indices:
    return np.unique(term.values[rows], return_inverse=True)[1]


class _Lines:
    """Summaries of rows that are sorted by line, over all of the cohort's samples."""

    def __init__(self, lines: Indices, count: int) -> None:
        self.count = count
        self.present, self.starts, self.groups = np.unique(
            lines, return_index=True, return_inverse=True
        )

    def spread(self, values: Array, absent: float) -> Array:
        everyone = np.full(self.count, absent, values.dtype)
        everyone[self.present] = values
        return everyone

    def means(self, values: Floats) -> Floats:
        return self.spread(np.bincount(self.groups, values) / np.bincount(self.groups), np.nan)

    def share_varying(self, term: Term) -> float:
        differs = term.values != term.values[self.starts][self.groups]
        return float(np.logical_or.reduceat(differs, self.starts).mean())

    def term(self, term: Term) -> Term:
        if term.labels is None:
            return replace(term, values=self.means(term.values))
        return replace(term, values=self.spread(np.minimum.reduceat(term.values, self.starts), -1))

    def shares(self, term: Term) -> list[Term]:
        if term.labels is None or not self.share_varying(term):
            return [self.term(term)]
        columns = term.expanded(np.arange(len(self.groups)), with_reference=False)
        return [Term(name, self.means(column)) for name, column in columns.items()]


def _by_kind(terms: list[Term], rows: Indices, n_lines: int) -> tuple[list[Term], list[Term]]:
    """Those with fixed effects, and those with random ones."""
    kinds: tuple[list[Term], list[Term]] = [], []
    for term in terms:
        kinds[has_many_small_levels(term, rows, n_lines)].append(term)
    return kinds


def _effects(
    values: Floats, lines: _Lines, fixed: list[Term], random: list[Term]
) -> tuple[dict[str, Floats], list[str], float]:
    """Terms' effects on each row, the terms that need no further adjustment, and the noise."""
    fixed, random = (
        [term for term in kind if lines.share_varying(term)] for kind in (fixed, random)
    )
    matrix, origins = _row_design(fixed, len(values))
    fit = fit_within(values, lines.groups, matrix, [level_numbers(term) for term in random])
    effects = {
        term.name: matrix[:, origins == number] @ fit.slopes[origins == number]
        for number, term in enumerate(fixed)
    }
    means = group_means(matrix, lines.groups)[lines.groups]
    # A number, such as days to flowering, may have another slope between lines than within.
    categorical = [number for number, term in enumerate(fixed) if term.labels is not None]
    known = _well_known(categorical, origins, means.T @ means, fit.covariance)
    absorbed = [fixed[number].name for number in known]
    for term, effect in zip(random, fit.level_effects, strict=True):
        effects[term.name] = effect
        if lines.share_varying(term) > 0.5:
            absorbed.append(term.name)
    return effects, absorbed, fit.noise


def _well_known(
    terms: list[int], origins: Indices, between: Floats, covariance: Floats
) -> list[int]:
    """Those whose effects, in any mix, are known better within lines than between them."""

    def worst_ratio(*some: int) -> float:
        block = np.ix_(*[np.isin(origins, some)] * 2)
        return np.linalg.eigvals(between[block] @ covariance[block]).real.max(initial=0)

    while worst_ratio(*terms) > 1:
        worst = max(terms, key=worst_ratio)
        terms = [term for term in terms if term != worst]
    return terms


def _row_design(terms: list[Term], n_rows: int) -> tuple[Floats, Indices]:
    """Standardised columns of full rank, since blocks lie within sites, and each one's term."""
    columns = [term.expanded(np.arange(n_rows), with_reference=False).values() for term in terms]
    origins = np.repeat(np.arange(len(terms)), list(map(len, columns)))
    matrix = np.column_stack([np.empty((n_rows, 0)), *(one for some in columns for one in some)])
    kept = independent_columns(matrix := standardised(matrix))
    return matrix[:, kept], origins[kept]
