"""The score test of one pair's interaction, beyond both partners' main effects."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from snpgrove.interactions.directions import products, span, supported_directions, without
from snpgrove.interactions.partners import Partner
from snpgrove.interactions.scales import Scale
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Floats, Indices, Mask

MOST_LEVERAGE = 0.9
SIMPLEST_SHARE = 0.75  # of the error rate; the wider tests have the rest in equal parts
# Fitting the pair may lower the sandwich by this factor. In a sparse cell it would take far more.
MOST_RELIEF = 1.1
# An anchor's effect is always allowed to differ by ancestry; another partner's is when that alone
# has this share of the pair's evidence. With less, what ancestry leaves is still far beyond chance.
RIVAL_SHARE = 0.6


@dataclass(frozen=True)
class PairColumns:
    """A pair's whitened columns, as rows."""

    main: Floats  # each partner's own effects
    by_ancestry: list[tuple[Floats, bool]]  # of each partner, and whether they are always allowed
    tested: Floats  # the products of their codings; zeros where too few samples inform one
    tiers: Indices  # for each product, the first of the nested tests that includes it

    @classmethod
    def of(cls, first: Partner, second: Partner, whitener: Whitener) -> "PairColumns":
        codings, tested = np.vstack([first.codings, second.codings]), _products(first, second)
        main = [codings, first.expected, second.expected, *first.shapes, *second.shapes]
        # Of all ancestry, only the part that the other partner stands for can pass for it.
        parts = [
            np.vstack([*main, products(first.expected, second.expected)]),
            products(first.codings, second.expected),
            products(second.codings, first.expected),
            tested,
        ]
        rows = whitener.apply(np.vstack(parts, dtype=np.float32)).astype(np.float64)
        own, one, other, tested = np.split(rows, np.cumsum([len(part) for part in parts[:-1]]))
        tiers = np.where(first.simple[:, None], ~second.simple, 2).ravel()
        return cls(own, [(one, first.is_anchor), (other, second.is_anchor)], tested, tiers)


def _products(first: Partner, second: Partner) -> Floats:
    """Sparse cells are judged before whitening, which spreads a sample over its relatives."""
    tested = products(first.codings, second.codings)
    main = span(np.vstack([np.ones(tested.shape[1]), first.codings, second.codings]))
    return tested * supported_directions(without(tested, main)).any(axis=1, keepdims=True)


@dataclass(frozen=True)
class PairScores:
    """A pair on one scale, with an entry for each product of its codings."""

    values: Floats  # independent standard normals, if the noise is alike in all samples
    sandwich: Floats  # their covariance by each sample's own squared residual
    fitted_sandwich: Floats  # the same, once the pair is fitted
    supported: Mask  # the products that enough samples inform; the others score 0
    degrees: float  # of the residual

    def chi_square(self, chosen: Mask, inflation: Floats) -> float:
        """Takes the larger of the model's variance and the sandwich's in each direction.

        The sandwich alone is too small in a cell that happens to lack outliers or cases, and the
        model alone is too small in a cell that has them.
        """
        block, values = np.ix_(chosen, chosen), self.values[chosen]
        variances, axes = np.linalg.eigh(self.sandwich[block])
        fitted = np.diag(axes.T @ self.fitted_sandwich[block] @ axes)
        # This variance turns the score test into the F test.
        share = np.clip(values @ values / self.degrees, 1e-9, 0.99)
        modelled = share / -np.log1p(-share) * (1 + (1 + len(values) / 2) / self.degrees)
        rotated = (values / np.sqrt(inflation[chosen])) @ axes
        robust = np.maximum(variances / MOST_RELIEF, fitted)
        return float(np.sum(rotated**2 / np.maximum(robust, modelled)))


@dataclass(frozen=True)
class Verdict:
    p: float
    chi_square: float
    degrees: int
    tier: int = 0


@dataclass(frozen=True)
class PairEvidence:
    scales: list[PairScores]  # the pair must hold on each
    tiers: Indices

    def verdict(self, inflation: Floats | float = 1.0) -> Verdict:
        """The best of the nested tests. `inflation` multiplies the variance of each score."""
        inflation = np.broadcast_to(inflation, self.tiers.shape)
        tests, verdicts = self._tests(), []
        for place, (tier, chosen) in enumerate(tests.items()):
            chi_square, degrees = self._chi_square(chosen, inflation), int(chosen.sum())
            p_value = float(chdtrc(degrees, chi_square)) / _share(place, len(tests))
            verdicts.append(Verdict(min(p_value, 1.0), chi_square, degrees, tier))
        return min(verdicts, key=lambda verdict: verdict.p, default=Verdict(1.0, 0.0, 0))

    def fit(self) -> float:
        """The gain in Akaike's criterion. It tells the best tag of a locus better than p does."""
        gains = [np.sum(self.scales[0].values[own] ** 2 - 2) for own in self._tests().values()]
        return float(max(gains, default=0.0))

    def _tests(self) -> dict[int, Mask]:
        supported = np.logical_and.reduce([scores.supported for scores in self.scales])
        tiers = np.unique(self.tiers[supported]).tolist()
        return {tier: supported & (self.tiers <= tier) for tier in tiers}

    def _chi_square(self, chosen: Mask, inflation: Floats) -> float:
        """The least over the scales, and 0 if they disagree on the direction.

        A scale between two that disagree, such as liability between log odds and risk, has no
        interaction.
        """
        first = self.scales[0].values[chosen]
        if any(first @ scores.values[chosen] <= 0 for scores in self.scales):
            return 0.0
        return min(scores.chi_square(chosen, inflation) for scores in self.scales)


def _share(place: int, count: int) -> float:
    if count == 1:
        return 1.0
    return SIMPLEST_SHARE if place == 0 else (1 - SIMPLEST_SHARE) / (count - 1)


def weigh_pair(scales: list[Scale], columns: PairColumns) -> PairEvidence:
    return PairEvidence([_score(scale, columns) for scale in scales], columns.tiers)


def _score(scale: Scale, columns: PairColumns) -> PairScores:
    tested = scale.weighted(columns.tested)
    allowed = _allowed_directions(scale, columns, tested)
    rows = supported_directions(without(tested, allowed))
    leverage = scale.leverage + np.square(allowed).sum(axis=0)
    degrees = max(len(leverage) - leverage.sum(), 1)
    residual = without(scale.residual, allowed)
    residual /= np.sqrt(scale.variance(residual, degrees))
    squares = np.square(rows)
    return PairScores(
        values=rows @ residual,
        sandwich=_sandwich(rows, residual, leverage),
        fitted_sandwich=_sandwich(rows, without(residual, rows), leverage + squares.sum(axis=0)),
        supported=squares.sum(axis=1) > 0,
        degrees=degrees,
    )


def _sandwich(rows: Floats, residual: Floats, leverage: Floats) -> Floats:
    return (rows * (residual**2 / (1 - np.minimum(leverage, MOST_LEVERAGE)))) @ rows.T


def _allowed_directions(scale: Scale, columns: PairColumns, tested: Floats) -> Floats:
    """The main effects, and each partner's effect by ancestry where that could be the cause.

    Allowing for both always would cost a quarter of the evidence in a cohort of several continents.
    """
    allowed = span(scale.weighted(columns.main))
    variance = scale.variance(scale.residual, len(scale.residual))

    def evidence(directions: Floats) -> float:
        return float(np.sum((directions @ scale.residual) ** 2)) / variance - len(directions)

    own = evidence(span(without(tested, allowed)))
    for rows, always in columns.by_ancestry:
        added = span(without(scale.weighted(rows), allowed))
        if always or evidence(added) > RIVAL_SHARE * own:
            allowed = np.vstack([allowed, added])
    return allowed
