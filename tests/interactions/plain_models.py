"""The stage's inputs for independent samples, built by hand."""

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.genotypes.source import ArraySource
from snpgrove.interactions.directions import span, without
from snpgrove.interactions.partners import Partners
from snpgrove.interactions.scales import Scale
from snpgrove.null.local_model import LocalModel
from snpgrove.null.missing_calls import Filler
from snpgrove.null.whitening import Scaling, Whitener


def plain_whitener(covariates):
    return Whitener.for_fixed_effects(covariates, Scaling(np.ones(len(covariates), "f4"), []))


def plain_partners(calls, covariates):
    whitener, adjustment = plain_whitener(covariates), Adjustment.for_covariates(covariates)
    filler = Filler.of(whitener, None)
    model = LocalModel(ArraySource(calls), whitener, filler, None, 1.0, 1.0, 1.0, None)
    on_x, is_male = (np.zeros(length, bool) for length in calls.shape)
    return Partners(model, adjustment, adjustment, on_x, [], [], is_male, frozenset())


def plain_scale(residual, fixed=(), weights=None, least_variance=1e-9):
    ones = np.ones(len(residual))
    roots = ones if weights is None else np.sqrt(weights / weights.mean())
    basis = span(np.vstack([ones, *fixed]) * roots)
    residual, leverage = without(residual / roots, basis), (basis**2).sum(axis=0)
    return Scale(0 * ones, roots, residual, leverage, least_variance, basis)
