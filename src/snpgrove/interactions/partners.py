"""The two sides of a pair. Each is a variant or a covariate."""

import logging
from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.covariates import Term
from snpgrove.cohort.genome import some_of
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.null.design import GENOME
from snpgrove.null.local_model import LocalModel
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices, Mask, standardised

logger = logging.getLogger(__name__)

MOST_LEVELS = 6
KNOTS = (4, 30)
SAMPLES_PER_KNOT = 50
MOST_COVARIATE_COLUMNS = 20
# A covariate of which the axes leave a smaller share is ancestry under another name.
LEAST_BEYOND_ANCESTRY = 0.1
LEAST_DOMINANCE = 0.5  # as a sum of squares, to which one odd genotype gives about 1

# The keys of its partners. The second is a variant unless it is negative: see `Partners`.
Pair = tuple[int, int]


@dataclass(frozen=True)
class Partner:
    codings: Floats  # centred rows: allele count and any heterozygosity, or a covariate's columns
    expected: Floats  # the part of each that ancestry predicts
    simple: Mask  # the rows in the simple test: a variant's first, or all of a covariate's
    shapes: tuple[Floats, ...] = ()  # other forms that its effect alone may take
    is_anchor: bool = False  # a signal or a covariate, which meets every variant
    unit: float = 1.0  # the size of 1 in its first row, in its own units


@dataclass(frozen=True)
class Partners:
    """Any partner by its key: a variant's number in the cohort, or ~i for covariate i."""

    model: LocalModel
    adjustment: Adjustment
    x_adjustment: Adjustment
    on_x: Mask
    terms: list[Term]
    covariates: list[Partner]  # one for each term
    is_male: Mask
    leads: frozenset[int]

    def __getitem__(self, key: int) -> Partner:
        if key < 0:
            return self.covariates[~key]
        codings = self.model.filled(self.model.source.read(np.array([key])))[:, 0]
        codings = codings - codings.mean(axis=1, keepdims=True, dtype=np.float64)
        codings = codings[: 1 + (codings[1] @ codings[1] > LEAST_DOMINANCE)]
        adjustment = self.x_adjustment if self.on_x[key] else self.adjustment
        expected = codings - adjustment.residuals(codings)
        # Whether a male's one copy counts as two is a convention, and must not make a pair.
        shapes = (1.0 * self.is_male, codings[0] * self.is_male) if self.on_x[key] else ()
        return Partner(codings, expected, np.arange(len(codings)) == 0, shapes, key in self.leads)


def gather_partners(
    cohort: Cohort, ancestry: Ancestry, null: NullModel, leads: Indices
) -> Partners:
    design = null.design
    terms, covariates = _searched_covariates(null.trait, ancestry)
    return Partners(
        model=null.local(GENOME),
        adjustment=design.adjustment,
        x_adjustment=Adjustment.for_covariates(np.hstack([design.adjustment.design, design.sexes])),
        on_x=cohort.sex_linked,
        terms=terms,
        covariates=covariates,
        is_male=cohort.is_single[null.trait.samples],
        leads=frozenset(leads.tolist()),
    )


def _searched_covariates(trait: Trait, ancestry: Ancestry) -> tuple[list[Term], list[Partner]]:
    if not trait.terms:
        return [], []
    axes = Adjustment.for_covariates(ancestry.covariates[trait.samples])
    terms, covariates, skipped, room = [], [], [], MOST_COVARIATE_COLUMNS
    for term in trait.terms:
        partner = _covariate(term, trait.samples, axes)
        if partner is None or len(partner.codings) > room:
            skipped.append(term.name)
            continue
        terms.append(term)
        covariates.append(partner)
        room -= len(partner.codings)
    if skipped:
        logger.info(
            f"{trait.name}: covariates not searched for interactions: {some_of(skipped, 20)}. "
            f"Each is constant, restates ancestry, has over {MOST_LEVELS} categories, or comes "
            f"after the first {MOST_COVARIATE_COLUMNS} columns."
        )
    return terms, covariates


def _covariate(term: Term, samples: Indices, axes: Adjustment) -> Partner | None:
    distinct = len(np.unique(term.values[samples]))
    if distinct < 2 or (term.labels is not None and distinct > MOST_LEVELS):
        return None
    columns = np.column_stack(list(term.expanded(samples, with_reference=False).values()))
    codings = np.ascontiguousarray(standardised(columns).T)
    adjusted = axes.residuals(codings)
    if np.mean(adjusted**2) < LEAST_BEYOND_ANCESTRY:
        return None
    shapes = () if term.labels is not None or distinct == 2 else _hinges(codings[0])
    simple, unit = np.ones(len(codings), bool), float(columns[:, 0].std())
    return Partner(codings, codings - adjusted, simple, shapes, is_anchor=True, unit=unit)


def _hinges(values: Floats) -> tuple[Floats, ...]:
    """A spline, or a curved effect would pair with any variant that affects the covariate."""
    count = int(np.clip(len(values) // SAMPLES_PER_KNOT, *KNOTS))
    # Closer together in the tails, where curves stray most from a line.
    shares = (1 - np.cos(np.pi * np.arange(1, count + 1) / (count + 1))) / 2
    return tuple(np.maximum(values - knot, 0) for knot in np.unique(np.quantile(values, shares)))
