"""A trait's regression on the covariates and axes, and whether it leaves anything to test."""

import logging
from dataclasses import replace

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.ancestry.links import fit_logistic
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats
from snpgrove.options import Options

logger = logging.getLogger(__name__)

FEWEST_DEGREES_OF_FREEDOM = 3
# The least share of the trait's standard deviation that must be left, under each link.
LEAST_LEFT = {"identity": 1e-6, "logit": 0.02}


def fixed_covariates(trait: Trait, ancestry: Ancestry) -> Floats:
    return np.hstack([ancestry.covariates[trait.samples], trait.covariates])


def fit_fixed_effects(
    trait: Trait, adjustment: Adjustment, options: Options
) -> tuple[Floats, Floats | None]:
    """The residuals in the trait's units and, under the logit link, the fitted risks."""
    link = options.trait_link or ("logit" if trait.binary else "identity")
    values, risks, columns = trait.values, None, adjustment.design.shape[1]
    if adjustment.degrees_of_freedom < FEWEST_DEGREES_OF_FREEDOM:
        raise InputError(
            f"Trait {trait.name} has {len(values)} usable samples, but with {columns - 1} "
            f"covariates and axes it needs at least {columns + FEWEST_DEGREES_OF_FREEDOM}. "
            "Use more samples, fewer covariates or a smaller --pcs."
        )
    if link == "logit":
        risks = fit_logistic(adjustment.design * np.sqrt(len(values)), values)
        values = values - risks
    residual = adjustment.residuals(values - values.mean())
    if residual.std() <= LEAST_LEFT[link] * trait.values.std():
        causes = "ancestry axes and covariates" if trait.covariate_names else "ancestry axes"
        raise InputError(
            f"The {causes} explain all of trait {trait.name}, so nothing is left to test. "
            "Leave the trait out, or adjust for less with --pcs or --covar-name."
        )
    return residual, risks


def with_testable_traits(cohort: Cohort, ancestry: Ancestry, options: Options) -> Cohort:
    """Refuse an untestable trait before any is scanned; only skip a class of a categorical one."""
    kept: list[Trait] = []
    for trait in cohort.traits:
        try:
            adjustment = Adjustment.for_covariates(fixed_covariates(trait, ancestry))
            fit_fixed_effects(trait, adjustment, options)
            kept.append(trait)
        except InputError as error:
            if trait.parent is None or (trait is cohort.traits[-1] and not kept):
                raise
            logger.warning(f"Skipped a class of {trait.parent}. {error}")
    return replace(cohort, traits=kept)
