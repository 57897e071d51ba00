"""The score test of one pair's interaction, beyond both partners' main effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from snpgrove.interactions.baseline import Baseline
from snpgrove.interactions.directions import products, span, supported_directions, without
from snpgrove.interactions.partners import Partner
from snpgrove.numerics.arrays import Floats, Indices, Mask

MOST_LEVERAGE = 0.9
# A lead whose effect differs by ancestry makes a phantom with every variant, but a modifier's own
# does so only with the few leads. That guard may therefore fall this much short in chi-square.
MODIFIER_ALLOWANCE = 8.0


@dataclass(frozen=True)
class PairScores:
    """A pair's scores under one null model, with an entry for each product of its codings."""

    values: Floats  # independent standard normals, if the noise is alike in all samples
    sandwich: Floats  # their covariance by each sample's own squared residual
    supported: Mask  # the products that enough samples inform; the others score 0
    allowance: float = 0.0

    def chi_square(self, chosen: Mask, inflation: Floats) -> float:
        """Takes the larger of the model's variance and the sandwich's in each direction.

        The sandwich alone is too small in a cell that happens to lack outliers or cases, and the
        model alone is too small in a cell that has them.
        """
        variances, axes = np.linalg.eigh(self.sandwich[np.ix_(chosen, chosen)])
        rotated = (self.values / np.sqrt(inflation))[chosen] @ axes
        return float(np.sum(rotated**2 / np.maximum(variances, 1))) + self.allowance


@dataclass(frozen=True)
class Verdict:
    p: float
    chi_square: float
    degrees: int


@dataclass(frozen=True)
class PairEvidence:
    nulls: list[PairScores]  # the pair must hold against each
    tiers: Indices  # for each product, the first of the nested tests that includes it

    def verdict(self, inflation: Floats | float = 1.0) -> Verdict:
        """The best of the nested tests. `inflation` multiplies the variance of each score.

        Each test takes half of the error rate that is left, and the last takes the rest.
        """
        inflation = np.broadcast_to(inflation, self.tiers.shape)
        tests, verdicts = self._tests(), []
        for place, chosen in enumerate(tests, start=1):
            chi_square, degrees = self._chi_square(chosen, inflation), int(chosen.sum())
            p_value = float(chdtrc(degrees, chi_square)) * 2 ** min(place, len(tests) - 1)
            verdicts.append(Verdict(min(p_value, 1.0), chi_square, degrees))
        return min(verdicts, key=lambda verdict: verdict.p, default=Verdict(1.0, 0.0, 0))

    def fit(self) -> float:
        """The gain in Akaike's criterion. It tells the best tag of a locus better than p does."""
        gains = [np.sum(self.nulls[0].values[chosen] ** 2 - 2) for chosen in self._tests()]
        return float(max(gains, default=0.0))

    def _tests(self) -> list[Mask]:
        supported = np.logical_and.reduce([scores.supported for scores in self.nulls])
        return [supported & (self.tiers <= tier) for tier in np.unique(self.tiers[supported])]

    def _chi_square(self, chosen: Mask, inflation: Floats) -> float:
        """The least over the null models, and 0 if they disagree on the direction.

        A scale between two that disagree, such as liability between log odds and risk, has no
        interaction.
        """
        first = self.nulls[0].values[chosen]
        if any(first @ scores.values[chosen] <= 0 for scores in self.nulls):
            return 0.0
        return min(scores.chi_square(chosen, inflation) for scores in self.nulls)


def weigh_pair(
    baselines: list[Baseline],
    first: Partner,
    second: Partner,
    given: Sequence[tuple[Partner, Partner]] = (),
    *,
    is_modifier: bool = False,
) -> PairEvidence:
    """The evidence for the pair, beyond the main effects and interactions of the given pairs.

    `is_modifier` says that the second is a variant with no sign of an effect of its own.
    """
    terms = [first.codings, second.codings, first.expected, second.expected]
    terms += [*first.shapes, *second.shapes]
    for one, other in given:
        terms += [one.codings, other.codings, products(one.codings, other.codings)]
    # Of all ancestry, only the part that the other partner stands for can pass for that partner.
    first_by_ancestry = np.vstack([*terms, products(first.codings, second.expected)])
    second_by_ancestry = products(first.expected, np.vstack([second.codings, second.expected]))
    both = np.vstack([first_by_ancestry, second_by_ancestry])
    models = (
        [(first_by_ancestry, 0.0), (both, MODIFIER_ALLOWANCE)] if is_modifier else [(both, 0.0)]
    )
    tested = products(first.codings, second.codings)
    nulls = [_score(baseline, tested, *model) for baseline in baselines for model in models]
    return PairEvidence(nulls, np.where(first.simple[:, None], ~second.simple, 2).ravel())


def _score(baseline: Baseline, tested: Floats, allowed: Floats, allowance: float) -> PairScores:
    extra = span(without(allowed * baseline.roots, baseline.basis))
    residual = without(baseline.residual, extra)
    rows = supported_directions(without(without(tested * baseline.roots, baseline.basis), extra))
    residual /= np.sqrt(baseline.variance(residual, len(extra)))
    leverage = np.minimum(baseline.leverage + np.einsum("ks,ks->s", extra, extra), MOST_LEVERAGE)
    sandwich = (rows * (residual**2 / (1 - leverage))) @ rows.T
    return PairScores(rows @ residual, sandwich, np.vecdot(rows, rows) > 0, allowance)
