"""Each variant's best split, and the gain with which it enters the trees."""

import numpy as np
from scipy.special import ndtr, owens_t

from snpgrove.association.scores import Scores
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.chi_square import chi_square_from_log_p, log_p_from_chi_square

# Ways to split three genotypes, as weights of the additive and heterozygous codes. In this order
# they turn through half a circle, so that neighbours are the most correlated.
SPLITS = np.array([[0.5, 0.5], [1.0, 0.0], [0.5, -0.5], [0.0, -1.0]])
MODES = ("dominant", "additive", "recessive", "overdominant")
ADDITIVE = MODES.index("additive")
# Most effects are additive, so another split must beat the slope by this much chi-square.
HANDICAPS = np.array([1.5, 0.0, 1.5, 1.5])
PASSING_SHARE = 0.03
PASSING_GAIN = float(chi_square_from_log_p(np.log(PASSING_SHARE)))
# Beyond this, the splits are as good as independent, and their tails would underflow.
SEPARATE_ABOVE = 400.0


def screen(scores: Scores) -> dict[str, Array]:
    """The best split, and its gain: a one-degree chi-square under the null, or 0 if it fails."""
    gains = np.zeros((len(scores.values), len(SPLITS)))
    for split, weights in enumerate(SPLITS):
        directions = np.broadcast_to(weights, scores.values.shape)
        possible = ~scores.explained if split == ADDITIVE else scores.has_dominance
        promising = possible & (
            scores.chi_squares(directions) > HANDICAPS[split] + PASSING_GAIN - 1
        )
        calibrated = scores.calibrated(directions, promising)
        gains[promising, split] = calibrated[promising] - HANDICAPS[split]
    splits: Indices = gains.argmax(axis=1)
    best = gains.max(axis=1)
    chosen = scores.has_dominance & (best >= PASSING_GAIN)
    choices = effective_choices(best[chosen], scores.covariance[chosen])
    best[chosen] = chi_square_from_log_p(log_p_from_chi_square(best[chosen]) + np.log(choices))
    return {"split": splits.astype(np.int8), "entry_gain": np.where(best >= PASSING_GAIN, best, 0)}


def effective_choices(gains: Floats, covariance: Floats) -> Floats:
    """How many times more often the best split reaches a gain than the slope alone does.

    The splits bound a polygon in the plane of the two scores, and Owen's T gives the normal
    probability beyond each half of each side.
    """
    gains = np.minimum(gains, SEPARATE_ABOVE)
    turning = np.vstack([SPLITS, -SPLITS[:1]])
    products = turning @ covariance @ turning.T
    lengths = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
    cosines = np.diagonal(products, 1, axis1=1, axis2=2) / (lengths[:, :-1] * lengths[:, 1:])
    sines = np.sqrt(np.maximum(1 - cosines**2, 1e-12))
    distances = np.sqrt(gains[:, None] + np.append(HANDICAPS, HANDICAPS[0]))
    this, following = distances[:, :-1], distances[:, 1:]
    beyond = owens_t(this, (following - this * cosines) / (this * sines))
    beyond += owens_t(following, (this - following * cosines) / (following * sines))
    return np.maximum(beyond.sum(axis=1) / ndtr(-np.sqrt(gains)), 1)
