"""The additive (trend) and the genotypic score test."""

import numpy as np

from snpgrove.association.combine import combined_log_p
from snpgrove.association.effects import additive_effects
from snpgrove.association.scores import Scores
from snpgrove.numerics.arrays import Array
from snpgrove.numerics.chi_square import log_p_from_chi_square

# A genotypic statistic below this has p above 0.05.
CALIBRATE_GENOTYPIC_ABOVE = 6.0


def single_variant_tests(scores: Scores, textbook: bool) -> dict[str, Array]:
    """Effects and log p-values. `textbook` refers the scores to the chi-square as they are."""
    everyone = np.ones(len(scores.values), bool)
    additive = np.tile([1.0, 0.0], (len(everyone), 1))
    # The two-degree statistic is the one-degree statistic in the direction that fits best.
    covariance = np.where(scores.has_dominance[:, None, None], scores.covariance, np.eye(2))
    best = np.linalg.solve(covariance, scores.values[:, :, None])[:, :, 0]
    trend, genotypic = scores.chi_squares(additive), scores.chi_squares(best)
    if not textbook:
        trend = scores.calibrated(additive, everyone)
        notable = scores.has_dominance & (genotypic > CALIBRATE_GENOTYPIC_ABOVE)
        genotypic = scores.calibrated(best, notable, degrees=2)
    beta, standard_error = additive_effects(scores)
    log_p_trend = log_p_from_chi_square(trend)
    log_p_genotypic = np.where(scores.has_dominance, -genotypic / 2, log_p_trend)
    return {
        "beta": beta,
        "standard_error": standard_error,
        "log_p_trend": log_p_trend,
        "log_p_genotypic": log_p_genotypic,
        "log_p": combined_log_p(log_p_trend, log_p_genotypic, scores.has_dominance),
        "has_dominance": scores.has_dominance,
    }
