"""How many signals a neighbourhood holds. Leads enter, move and leave by the scan's own test."""

from collections.abc import Iterator, Sequence

import numpy as np

from snpgrove.numerics.arrays import Floats, Mask
from snpgrove.numerics.chi_square import chi_square_from_log_p, log_p_from_chi_square
from snpgrove.signals.conditioning import Lead
from snpgrove.signals.neighbourhood import Neighbourhood, Remainder
from snpgrove.signals.posterior import log_bayes_factors
from snpgrove.signals.two_variants import Couples

# A variant within this factor of the threshold is held on trial, in case it masks another.
TRIAL_FACTOR = 50
# Two that mask each other must pass this level over the variants searched. About 2.5 variants are
# tried in a null genome, so this adds a tenth of alpha.
MASKED_LEVEL = 0.002
# A signal's place is sought among the variants with this r² to its lead, given the other leads.
LEAST_R_SQUARED = 0.1
SHORTLIST = 4  # the plain regression proposes this many variants, twice, to the calibrated test
MOST_SWEEPS = 4
DEGREES_PER_LEAD = 10


def without(leads: Sequence[Lead], *places: int) -> list[Lead]:
    return [lead for place, lead in enumerate(leads) if place not in places]


class Stepwise:
    def __init__(self, hood: Neighbourhood, log_p: Floats, threshold: float) -> None:
        """`log_p` is the scan's."""
        self.hood, self.log_p, self.level = hood, log_p, np.log(threshold)
        self.everywhere = np.ones(len(log_p), bool)
        # A rare variant under a skewed trait has a plain chi-square far above its calibrated one.
        plain = hood.given([]).gains
        self.trust = np.minimum((chi_square_from_log_p(log_p) + 1) / (plain + 1), 1)

    def select(self) -> list[Lead]:
        leads: list[Lead] = []
        while DEGREES_PER_LEAD * len(leads) < self.hood.model.degrees:
            if (larger := self._grown(leads)) is None:
                break
            leads = larger
        return self.settled(leads)

    def settled(self, leads: Sequence[Lead]) -> list[Lead]:
        """Each lead at its best variant that is significant given the rest, or else dropped."""
        leads = list(leads)
        while leads:
            log_p = np.zeros(len(leads))
            for place, lead in enumerate(leads):
                remainder = self.hood.given(others := without(leads, place))
                among = self.places(lead, remainder) if others else self.everywhere
                leads[place], log_p[place] = self._best(others, remainder, among, lead)
            if log_p.max() < self.level:
                break
            del leads[log_p.argmax()]
        return leads

    def places(self, lead: Lead, remainder: Remainder) -> Mask:
        return self.hood.r_squared(lead.variant, remainder) >= LEAST_R_SQUARED

    def likeliest(self, remainder: Remainder, among: Mask) -> Lead:
        return self.hood.lead(int(log_bayes_factors(remainder, among).argmax()), remainder)

    def _grown(self, leads: list[Lead]) -> list[Lead] | None:
        remainder = self.hood.given(leads)
        if not remainder.shares.any():
            return None
        new, log_p = self._best(leads, remainder, self.everywhere)
        if log_p < self.level:
            return self._moved([*leads, new])
        for larger in self._splits(leads, new):
            if self._is_split(remainder, larger):
                return self._moved(larger)
        is_on_trial = log_p < self.level + np.log(TRIAL_FACTOR)
        return self._unmasked([*leads, new]) if is_on_trial else None

    def _splits(self, leads: list[Lead], new: Lead) -> Iterator[list[Lead]]:
        """Models with one more lead, in which the old ones may have moved."""
        if leads:
            yield self._moved([*leads, new])
        for place, lead in enumerate(leads):
            remainder = self.hood.given(others := without(leads, place))
            couples = Couples.around(self.hood, lead.variant, remainder, remainder.dispersion)
            factors = couples.log_bayes_factors(max(remainder.gains.max(), 1))
            if np.isfinite(factors).any():
                rows = couples.rows[list(np.unravel_index(factors.argmax(), factors.shape))]
                rows = rows[np.argsort(-remainder.gains[rows], kind="stable")]
                yield [*others, *(Lead(int(at), False) for at in self.hood.variants[rows])]

    def _is_split(self, before: Remainder, larger: list[Lead]) -> bool:
        """Whether a lead stood between two signals. Only the gain over the old model counts."""
        after, rest = self.hood.given(larger), self.hood.given(larger[:-1])
        gain = after.explained - before.explained
        if gain <= 0 or log_p_from_chi_square(np.array(gain / after.dispersion)) > self.level:
            return False
        share = gain / max(after.explained - rest.explained, gain)
        chi_square = chi_square_from_log_p(self._log_p(larger, len(larger) - 1))
        return bool(log_p_from_chi_square(share * chi_square) < self.level)

    def _unmasked(self, leads: list[Lead]) -> list[Lead] | None:
        """With a partner for the last lead, if each of the two is beyond doubt given the other."""
        level = min(self.level, np.log(MASKED_LEVEL / len(self.log_p)))
        remainder = self.hood.given(leads)
        if log_p_from_chi_square(remainder.gains.max()) > level:
            return None
        partner, log_p = self._best(leads, remainder, self.everywhere)
        larger = [*leads, partner]
        holds = log_p < level and self._log_p(larger, len(leads) - 1) < level
        return self._moved(larger) if holds else None

    def _moved(self, leads: list[Lead]) -> list[Lead]:
        """Each lead in turn goes to its likeliest variant given the rest."""
        for _ in range(MOST_SWEEPS if len(leads) > 1 else 0):
            before = list(leads)
            for place, lead in enumerate(leads):
                remainder = self.hood.given(without(leads, place))
                if (among := self.places(lead, remainder)).any():
                    leads[place] = self.likeliest(remainder, among)
            if leads == before:
                break
        return leads

    def _best(
        self, held: list[Lead], remainder: Remainder, among: Mask, *known: Lead
    ) -> tuple[Lead, float]:
        """The proposed variant with the least calibrated P given `held`."""
        factors = log_bayes_factors(remainder, among)
        promise = among * (remainder.gains * self.trust if held else -self.log_p)
        proposed = [np.argsort(-values, kind="stable")[:SHORTLIST] for values in (factors, promise)]
        rows = np.unique(np.concatenate(proposed))
        rows = np.union1d(rows[among[rows]], self.hood.rows([lead.variant for lead in known]))
        # Alone, a variant is as significant as the scan says, though the exact outcome ranks it.
        is_open = bool(held) or self.log_p[rows].min() < self.level
        ranking = self.hood.conditioner.log_p(self.hood.variants[rows], held) if is_open else 0
        log_p = np.asarray(ranking) if held else self.log_p[rows]
        best = np.where(log_p < self.level, ranking, log_p - self.level).argmin()
        return self.hood.lead(rows[best], remainder), float(log_p[best])

    def _log_p(self, leads: list[Lead], place: int) -> Floats:
        return self.hood.conditioner.log_p(np.array([leads[place].variant]), without(leads, place))
