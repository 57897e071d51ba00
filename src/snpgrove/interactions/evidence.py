"""The score test of one pair's interaction, beyond both partners' main effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from snpgrove.arrays import Floats, Mask
from snpgrove.interactions.baseline import Baseline
from snpgrove.interactions.directions import products, span, supported_directions, without
from snpgrove.interactions.partners import Partner

MOST_LEVERAGE = 0.9


@dataclass(frozen=True)
class Scores:
    """A pair's scores on one scale, with an entry for each product of its partners' codings."""

    values: Floats  # independent standard normals, if the noise is alike in all samples
    sandwich: Floats  # their covariance by each sample's own squared residual
    supported: Mask  # the products that enough samples inform; the others score 0

    def chi_square(self, chosen: Mask, inflation: Floats) -> float:
        """Takes the larger of the model's variance and the sandwich's in each direction.

        The sandwich alone is too small in a cell that happens to lack outliers or cases, and the
        model alone is too small in a cell that has them.
        """
        variances, axes = np.linalg.eigh(self.sandwich[np.ix_(chosen, chosen)])
        rotated = (self.values / np.sqrt(inflation))[chosen] @ axes
        return float(np.sum(rotated**2 / np.maximum(variances, 1)))


@dataclass(frozen=True)
class Verdict:
    p: float
    chi_square: float
    degrees: int


@dataclass(frozen=True)
class Evidence:
    scales: list[Scores]
    simple: Mask  # the products in the simple test

    def verdict(self, inflation: Floats | float = 1.0) -> Verdict:
        """The better of the simple and the full test, with its p doubled if they differ.

        `inflation` multiplies the variance of each product's score.
        """
        inflation = np.broadcast_to(inflation, self.simple.shape)
        tests = [(self._chi_square(chosen, inflation), int(chosen.sum())) for chosen in self._tests]
        verdicts = [
            Verdict(min(1.0, len(tests) * float(chdtrc(degrees, chi_square))), chi_square, degrees)
            for chi_square, degrees in tests
        ]
        return min(verdicts, key=lambda verdict: verdict.p, default=Verdict(1.0, 0.0, 0))

    @property
    def fit(self) -> float:
        """The gain in Akaike's criterion. It tells the best tag of a locus better than p does."""
        values = self.scales[0].values
        gains = [np.sum(values[chosen] ** 2 - 2) for chosen in self._tests]
        return float(max(gains, default=0.0))

    @property
    def _tests(self) -> list[Mask]:
        full = np.logical_and.reduce([scale.supported for scale in self.scales])
        tests = [full & self.simple, full] if np.any(full & ~self.simple) else [full]
        return [chosen for chosen in tests if chosen.any()]

    def _chi_square(self, chosen: Mask, inflation: Floats) -> float:
        """The least over the scales, and 0 if they disagree on the direction.

        A scale between two that disagree, such as liability between log odds and risk, has no
        interaction.
        """
        if self.scales[0].values[chosen] @ self.scales[-1].values[chosen] <= 0:
            return 0.0
        return min(scale.chi_square(chosen, inflation) for scale in self.scales)


def weigh_pair(
    baselines: list[Baseline],
    first: Partner,
    second: Partner,
    given: Sequence[tuple[Partner, Partner]] = (),
) -> Evidence:
    """The evidence for the pair, beyond the main effects and interactions of the given pairs."""
    allowed = [_lower_terms(first, second)]
    for one, other in given:
        allowed += [one.codings, other.codings, products(one.codings, other.codings)]
    rows, tested = np.vstack(allowed), products(first.codings, second.codings)
    scales = [_score(baseline, rows, tested) for baseline in baselines]
    return Evidence(scales, np.outer(first.simple, second.simple).ravel())


def _lower_terms(first: Partner, second: Partner) -> Floats:
    """Main effects, and each partner's interaction with the ancestry that the other stands for."""
    return np.vstack(
        [
            *(first.codings, second.codings, first.expected, second.expected),
            products(first.codings, second.expected),
            products(first.expected, second.codings),
            products(first.expected, second.expected),
        ]
    )


def _score(baseline: Baseline, allowed: Floats, tested: Floats) -> Scores:
    extra = span(without(allowed * baseline.roots, baseline.basis))
    residual = without(baseline.residual, extra)
    rows = supported_directions(without(without(tested * baseline.roots, baseline.basis), extra))
    residual /= np.sqrt(baseline.variance(residual, len(extra)))
    leverage = np.minimum(baseline.leverage + np.einsum("ks,ks->s", extra, extra), MOST_LEVERAGE)
    sandwich = (rows * (residual**2 / (1 - leverage))) @ rows.T
    return Scores(rows @ residual, sandwich, rows.any(axis=1))
