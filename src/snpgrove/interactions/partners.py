"""The two sides of a pair. Each is a variant or a covariate."""

import logging
from dataclasses import dataclass

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.covariates import Term
from snpgrove.cohort.genome import some_of
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.genotypes.source import GenotypeSource
from snpgrove.null.codings import adjusted_codings
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices, Mask, standardised

logger = logging.getLogger(__name__)

MOST_LEVELS = 6
KNOTS = (4, 30)
SAMPLES_PER_KNOT = 50
MOST_COVARIATE_COLUMNS = 20
# A covariate of which the axes leave a smaller share is ancestry under another name.
LEAST_BEYOND_ANCESTRY = 0.1

# The keys of its partners. The second is a variant unless it is negative: see `Partners`.
Pair = tuple[int, int]


@dataclass(frozen=True)
class Partner:
    codings: Floats  # centred rows: allele count and heterozygosity, or a covariate's columns
    expected: Floats  # the part of each that ancestry predicts
    simple: Mask  # the rows in the simple test: a variant's first, or all of a covariate's
    shapes: tuple[Floats, ...] = ()  # other forms that its effect alone may take


@dataclass(frozen=True)
class Partners:
    """Any partner by its key: a variant's number in the cohort, or ~i for covariate i."""

    source: GenotypeSource
    adjustment: Adjustment
    x_adjustment: Adjustment
    on_x: Mask
    terms: list[Term]
    covariates: list[Partner]  # one for each term
    is_male: Mask

    def __getitem__(self, key: int) -> Partner:
        if key < 0:
            return self.covariates[~key]
        codings = self.centred_codings(np.array([key]))[:, 0].astype(np.float64)
        adjustment = self.x_adjustment if self.on_x[key] else self.adjustment
        expected = codings - adjustment.residuals(codings)
        # Whether a male's one copy counts as two is a convention, and must not make a pair.
        shapes = (codings[0] * self.is_male,) if self.on_x[key] else ()
        return Partner(codings, expected, np.array([True, False]), shapes)

    def centred_codings(self, variants: Indices) -> Floats:
        """(2, variants, samples), with no adjustment but the mean."""
        centring = Adjustment(self.adjustment.design[:, :1], self.adjustment.directions[:0])
        return adjusted_codings(self.source.read(variants), centring)


def gather_partners(cohort: Cohort, ancestry: Ancestry, null: NullModel) -> Partners:
    design, is_single = null.design, cohort.is_single[null.trait.samples]
    terms, covariates = _searched_covariates(null.trait, ancestry)
    with_sex = Adjustment.for_covariates(np.hstack([design.adjustment.design, design.sexes]))
    return Partners(
        design.source, design.adjustment, with_sex, cohort.sex_linked, terms, covariates, is_single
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
    columns = term.expanded(samples, with_reference=False)
    codings = np.ascontiguousarray(standardised(np.column_stack(list(columns.values()))).T)
    adjusted = axes.residuals(codings)
    if np.mean(adjusted**2) < LEAST_BEYOND_ANCESTRY:
        return None
    shapes = () if term.labels is not None or distinct == 2 else _hinges(codings[0])
    return Partner(codings, codings - adjusted, np.ones(len(codings), bool), shapes)


def _hinges(values: Floats) -> tuple[Floats, ...]:
    """A spline, or a curved effect would pair with any variant that affects the covariate."""
    count = int(np.clip(len(values) // SAMPLES_PER_KNOT, *KNOTS))
    # Closer together in the tails, where curves stray most from a line.
    shares = (1 - np.cos(np.pi * np.arange(1, count + 1) / (count + 1))) / 2
    return tuple(np.maximum(values - knot, 0) for knot in np.unique(np.quantile(values, shares)))
