"""A trait's mean without any tested variant, and whether that leaves anything to test."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.ancestry.inference import Ancestry
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.errors import InputError
from snpgrove.null.design import FEWEST_DEGREES_OF_FREEDOM, fixed_covariates
from snpgrove.null.marker_survey import Markers
from snpgrove.numerics.arrays import Floats
from snpgrove.numerics.logistic import penalised_log_odds
from snpgrove.options import Options

logger = logging.getLogger(__name__)

# The least share of the trait's standard deviation that the fixed effects must leave.
LEAST_LEFT = 1e-5


@dataclass(frozen=True)
class TraitMean:
    """Under the identity link the whitener removes the covariates, so they need no fit here."""

    values: Floats
    log_odds: Floats | None  # given the covariates, under the logit link

    @classmethod
    def fit(cls, trait: Trait, covariates: Floats, options: Options) -> "TraitMean":
        if (options.trait_link or ("logit" if trait.binary else "identity")) == "identity":
            return cls(trait.values - trait.values.mean(), None)
        return cls(trait.values, penalised_log_odds(covariates, trait.values))

    def residual(self, prediction: Floats, extra: Floats) -> tuple[Floats, Floats | None]:
        """The trait less its mean, given a prediction and more covariates; and any risks."""
        if self.log_odds is None:
            return Adjustment.for_covariates(extra).residuals(self.values - prediction), None
        # The link may bend the prediction, but must not undo its shrinkage.
        prediction = prediction - prediction.mean()
        slope = (
            prediction @ (self.values - expit(self.log_odds)) / (prediction @ prediction + 1e-30)
        )
        cases = self.values - (slope - np.clip(slope, 0, 1)) * prediction
        risks = expit(
            penalised_log_odds(np.column_stack([prediction, extra]), cases, self.log_odds)
        )
        return self.values - risks, np.clip(risks, 1e-9, 1 - 1e-9)


def with_testable_traits(cohort: Cohort, ancestry: Ancestry, markers: Markers) -> Cohort:
    """Skip the traits that the fixed effects leave nothing of; refuse a run that has no other."""
    faults = [_fault(trait, fixed_covariates(trait, ancestry, markers)) for trait in cohort.traits]
    if all(faults):
        raise InputError(faults[0])
    for fault in filter(None, faults):
        logger.warning(f"Skipped a trait. {fault}")
    kept = [trait for trait, fault in zip(cohort.traits, faults, strict=True) if not fault]
    skipped = {t.name: fault for t, fault in zip(cohort.traits, faults, strict=True) if fault}
    return replace(cohort, traits=kept, skipped_traits=cohort.skipped_traits | skipped)


def _fault(trait: Trait, covariates: Floats) -> str:
    adjustment, values = Adjustment.for_covariates(covariates), trait.values - trait.values.mean()
    columns = adjustment.design.shape[1]
    if adjustment.degrees_of_freedom < FEWEST_DEGREES_OF_FREEDOM:
        return (
            f"Trait {trait.name} has {len(values)} usable samples, but with {columns - 1} "
            f"covariates and axes it needs at least {columns + FEWEST_DEGREES_OF_FREEDOM}. "
            "Use more samples, fewer covariates or a smaller --pcs."
        )
    if adjustment.residuals(values).std() <= LEAST_LEFT * values.std() or _is_restated(trait):
        return (
            f"The covariates and ancestry axes explain all of trait {trait.name}, so nothing is "
            "left to test. Leave the trait out, or adjust for less with --pcs or --covar-name."
        )
    return ""


def _is_restated(trait: Trait) -> bool:
    """Whether one covariate parts cases from controls, as the measure that defined them would."""
    if not trait.binary:
        return False
    cases, controls = trait.covariates[trait.values == 1], trait.covariates[trait.values == 0]
    gaps = np.maximum(cases.min(axis=0) - controls.max(axis=0), controls.min(0) - cases.max(0))
    return bool((gaps > 0).any())
