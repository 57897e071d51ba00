"""P-values for importances, from the decoys' importances."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.chi_square import chi_square_from_log_p, log_p_from_chi_square
from snpgrove.numerics.columnar import Columnar

TAIL_SHARE = 0.015
TAIL_COUNTS = (2, 20)  # the fewest decoys that can fit a tail, and the fewest that should
FREQUENCY_CLASSES = 4


@dataclass(frozen=True)
class Contenders(Columnar):
    """Variants or decoys, with what makes one like another."""

    importance: Floats
    entry_gain: Floats
    minor_frequency: Floats
    n_subsets: Indices


def tree_log_p(variants: Contenders, decoys: Contenders) -> Floats:
    """How often a decoy like each variant scores as high, as a logarithm; 0 for no importance."""
    importance, null = variants.importance, np.sort(decoys.importance)
    tail = null[null > 0][-max(TAIL_COUNTS[1], int(TAIL_SHARE * len(null))) :]
    log_p = np.log1p(len(null) - np.searchsorted(null, importance)) - np.log1p(len(null))
    if len(tail) >= TAIL_COUNTS[0]:
        beyond = importance > tail[0]
        log_p[beyond] = _tail_log_p(importance[beyond], tail, len(null))
        log_p += np.log(_class_rates(variants, decoys, tail[0]))
    else:  # no tail to fit, so the bound below alone ranks what lies beyond every decoy
        log_p[importance > null.max(initial=0)] = -np.inf
    # Decoys cannot vouch for the far tail, nor mimic a variant's tie to the kinship. So the trees
    # may discount the evidence of a variant's best split, but never exceed it.
    own = log_p_from_chi_square(variants.entry_gain)
    return np.where(importance > 0, np.clip(log_p, own, 0), 0)


def _tail_log_p(importance: Floats, tail: Floats, n_decoys: int) -> Floats:
    """A chi-square's tail, shifted and scaled to match the best decoys' share and mean excess.

    Boosting pays a column its entry gain, less the stopping gain, times a constant: hence this.
    """
    share = len(tail) / (n_decoys + 1)
    start = chi_square_from_log_p(np.log(share))
    expected_excess = chdtrc(3, start) / share - start
    scale = max(float(np.mean(tail[1:] - tail[0])), 1e-300) / expected_excess
    return log_p_from_chi_square(start + np.minimum((importance - tail[0]) / scale, 1e12))


def _class_rates(variants: Contenders, decoys: Contenders, threshold: float) -> Floats:
    """How much more often than all decoys those of each variant's class reach the tail."""
    shares = np.arange(1, FREQUENCY_CLASSES) / FREQUENCY_CLASSES
    edges = np.quantile(decoys.minor_frequency, shares)
    classes, count = _classes(decoys, edges), 2 * FREQUENCY_CLASSES
    reached = decoys.importance >= threshold
    observed = np.bincount(classes, reached, count)
    expected = np.bincount(classes, minlength=count) * reached.mean()
    # Empirical Bayes: the rates are drawn towards 1 as far as counting noise explains their spread.
    excess = np.sum((observed - expected) ** 2 - expected) / np.sum(expected**2)
    prior = 1 / max(excess, 1e-4)
    return ((observed + prior) / (expected + prior))[_classes(variants, edges)]


def _classes(columns: Contenders, edges: Floats) -> Indices:
    return 2 * np.searchsorted(edges, columns.minor_frequency) + (columns.n_subsets > 1)
