"""Which variant carries a signal: Bayes factors over modes of inheritance, and credible sets."""

import numpy as np

from snpgrove.association.screen import SPLITS
from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.signals.conditioning import Lead
from snpgrove.signals.neighbourhood import Neighbourhood, Remainder
from snpgrove.signals.two_variants import Couples

# The prior of each of SPLITS, and last of any three means, as with partial dominance.
MODE_CHANCES = np.array([0.06, 0.78, 0.06, 0.02, 0.08])
FREE_DOMINANCE_SHARE = 0.25  # of the additive effect's prior variance
SECOND_ODDS = 0.5  # the prior odds of a second causal variant among those closest to a lead
COVERAGE = 0.95
# Variants whose log Bayes factors are this close cannot be told apart, so a set takes all or none.
TIE = 1e-3


def log_bayes_factors(remainder: Remainder, among: Mask) -> Floats:
    """Of each variant as one more lead; -inf outside `among`.

    A standardised effect has a normal prior as wide as the best variant's estimate, as in SuSiE.
    """
    rows = np.flatnonzero(among & (remainder.shares > 0))
    factors = np.full(len(among), -np.inf)
    if not len(rows):
        return factors
    parts, roots, shares = remainder.parts[rows], remainder.roots[rows], remainder.shares[rows]
    gains = remainder.gains[rows]
    # The noise is what the best variant would leave, or a large effect would blur its own place.
    parts = parts / np.sqrt(remainder.dispersion_after(gains.max()))
    best = gains.argmax()
    widths = max(parts[best] @ parts[best], 1) * shares / shares[best]
    directions = SPLITS @ roots
    lengths = np.maximum(np.linalg.norm(directions, axis=2), 1e-30)
    splits = _log_factor(np.vecdot(directions, parts[:, None]) / lengths, widths[:, None])
    free = _log_factor(parts, widths[:, None] * [1, FREE_DOMINANCE_SHARE]).sum(axis=1)
    modes = np.logaddexp.reduce(np.column_stack([splits, free]) + np.log(MODE_CHANCES), axis=1)
    factors[rows] = np.where(roots[:, 1, 1] > 0, modes, _log_factor(parts[:, 0], widths))
    return factors


def _log_factor(deviates: Floats, widths: Floats) -> Floats:
    return (deviates**2 * widths / (1 + widths) - np.log1p(widths)) / 2


def causal_chances(hood: Neighbourhood, lead: Lead, others: list[Lead], among: Mask) -> Floats:
    """Each row's chance of carrying the signal, alone or beside a second that was not found."""
    row, remainder = int(hood.rows([lead.variant])[0]), hood.given(others)
    factors = log_bayes_factors(remainder, among)
    # A variant that fits better than the lead, yet has a worse P, owes that to noisy samples.
    factors = np.minimum(factors, factors[row])
    dispersion = remainder.dispersion_after(remainder.gains[row])
    width = max(remainder.parts[row] @ remainder.parts[row] / dispersion, 1)
    couples = Couples.around(hood, lead.variant, remainder, dispersion)
    links = hood.r_squared(lead.variant, remainder)[couples.rows]
    # Of two, the variant that is more like the lead is taken to be this signal's.
    joint = np.where(links[:, None] >= links, couples.log_bayes_factors(width), -np.inf)
    joint = _log_sum(joint) + np.log(SECOND_ODDS / len(couples.rows))
    factors[couples.rows] = np.logaddexp(factors[couples.rows], joint)
    return np.exp(factors - _log_sum(factors))


def _log_sum(logs: Floats) -> Floats:
    """Over the last axis. SciPy's takes several times as long on such small arrays."""
    most = np.maximum(logs.max(axis=-1), -1e30)
    return most + np.log(np.exp(logs - most[..., None]).sum(axis=-1) + 1e-300)


def credible_set(chances: Floats, lead: int) -> Indices:
    """The lead's row, and the fewest rows that hold the signal with a chance of 95%."""
    ranked = np.sort(chances)[::-1]
    least = ranked[min(int(np.searchsorted(np.cumsum(ranked), COVERAGE)), len(ranked) - 1)]
    return np.union1d(np.flatnonzero(chances >= least * (1 - TIE)), [lead])
