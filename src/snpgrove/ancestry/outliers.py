"""Leaving ancestry outliers out of every trait."""

from dataclasses import replace

import numpy as np
import pandas as pd

from snpgrove.cohort.model import Cohort, Trait
from snpgrove.numerics.arrays import Indices


def without_outliers(cohort: Cohort, outliers: Indices) -> Cohort:
    return replace(cohort, traits=[_without(cohort, trait, outliers) for trait in cohort.traits])


def _without(cohort: Cohort, trait: Trait, outliers: Indices) -> Trait:
    kept = ~np.isin(trait.samples, outliers)
    dropped = cohort.samples.iloc[trait.samples[~kept]][["FID", "IID"]]
    return replace(
        trait,
        samples=trait.samples[kept],
        values=trait.values[kept],
        covariates=trait.covariates[kept],
        predictors=trait.predictors[kept],
        weights=trait.weights[kept],
        factors=[replace(factor, levels=factor.levels[kept]) for factor in trait.factors],
        dropped_samples=pd.concat([trait.dropped_samples, dropped.assign(REASON="OUTLIER")]),
    )
