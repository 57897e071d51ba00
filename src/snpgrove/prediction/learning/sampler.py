"""Effects under a mixture of normal priors, whose shares are learnt, by Gibbs sampling.

This is BayesR (Erbe et al. 2012). Sampling spreads a locus's effect over the variants that could
hold it, where the scan's variational slopes pick one, and that predicts better.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.jit import kernel
from snpgrove.prediction.learning.byte_rows import add_row, dot, weighted_squares

# Each class's variance, as the chi-square that it adds at a row of average variance.
SIZES = np.array([0, 1.0, 12, 150])
PRIOR_COUNTS = np.array([1, 1, 0.5, 0.2])


@dataclass
class EffectGroup:
    """Rows whose effects share a prior, and the state of their chain."""

    rows: Array
    chosen: Indices
    squares: Floats
    spreads: Floats  # (rows, classes): an effect's conditional variance, over the noise's
    penalties: Floats  # (rows, classes): what each class's freedom costs in likelihood
    variances: Floats  # of the classes, over the noise's
    n_unseen: int  # rows that a screen turned down, which count as having no effect
    shares: Floats
    effects: Floats
    sums: Floats
    sweeps: int = 0
    evidence: tuple[float, float] = (0.0, 0.0)  # on the noise: the effects' squares and number

    @property
    def means(self) -> Floats:
        """Since the chain last restarted its averages."""
        return self.sums / self.sweeps


class Chain:
    """The outcome has a variance of about 1. A sample of weight 0 is held out."""

    def __init__(
        self, outcome: Floats, weights: Floats, basis: Floats, stream: np.random.Generator
    ) -> None:
        """The rows of `basis` span the fixed effects, and are orthonormal under the weights."""
        self.weights, self.basis, self.stream = weights, basis, stream
        self.inverses = 1 / np.where(weights > 0, weights, np.inf)
        self.residual = (weights * outcome).astype(np.float32)
        self.degrees = max(int(np.sum(weights > 0)) - len(basis), 1)
        self.groups: list[EffectGroup] = []

    def add(self, rows: Array, chosen: Indices, ratio: float, n_unseen: int = 0) -> EffectGroup:
        """The chain starts by expecting them to explain `ratio` times the noise's variance."""
        squares = weighted_squares(rows, chosen, self.weights)
        variances = SIZES / max(squares.sum() / max(len(chosen), 1), 1)
        kept = 1 / (1 + squares[:, None] * variances)
        expected = ratio * self.degrees / SIZES[1:] / len(SIZES[1:])
        shares = np.append(1, expected / (len(chosen) + n_unseen + 1))
        tables = squares, variances * kept, np.sqrt(kept), variances
        state = shares, np.zeros(len(chosen)), np.zeros(len(chosen))
        self.groups.append(EffectGroup(rows, chosen, *tables, n_unseen, *state))
        return self.groups[-1]

    def advance(self, discarded: int, averaged: int) -> None:
        for sweep in range(discarded + averaged):
            self.residual -= (self.basis @ self.residual) @ self.basis * self.weights
            squares = sum(group.evidence[0] for group in self.groups)
            count = sum(group.evidence[1] for group in self.groups)
            squares += float(self.residual**2 @ self.inverses) + 1
            noise = squares / self.stream.chisquare(self.degrees + count + 2)
            for group in self.groups:
                self._update(group, noise)
                group.sweeps = max(sweep - discarded, 0) + 1
                group.sums = group.effects + (group.sums if sweep > discarded else 0)

    def _update(self, group: EffectGroup, noise: float) -> None:
        size = len(group.chosen)
        tables = group.squares, group.spreads, group.penalties, group.shares
        draws = self.stream.random(size), self.stream.standard_normal(size)
        state = self.weights, self.residual, group.effects
        counts, squares = _sweep(group.rows, group.chosen, *tables, noise, *draws, *state)
        group.evidence = float(squares[1:] @ (1 / group.variances[1:])), float(counts[1:].sum())
        counts[0] += group.n_unseen
        group.shares = self.stream.standard_gamma(counts + PRIOR_COUNTS) + 1e-30


@kernel
def _sweep(
    rows: Array,
    chosen: Indices,
    squares: Floats,
    spreads: Floats,
    penalties: Floats,
    shares: Floats,
    noise: float,
    uniforms: Floats,
    normals: Floats,
    weights: Floats,
    residual: Floats,
    effects: Floats,
) -> Floats:
    """Draw each effect given the others. Returns each class's count and sum of squares."""
    tallies, odds, last = np.zeros((2, len(shares))), np.zeros(len(shares)), len(shares) - 1
    for place, row in enumerate(chosen):
        score = dot(rows, row, residual) + squares[place] * effects[place]
        whole = odds[last] = shares[last] * penalties[place, last]
        for kind in range(last):
            gap = score * score * (spreads[place, kind] - spreads[place, last]) / (2 * noise)
            odds[kind] = shares[kind] * penalties[place, kind] * np.exp(np.float32(gap))
            whole += odds[kind]
        kind, left, effect = 0, uniforms[place] * whole - odds[0], 0.0
        while left > 0 and kind < last:
            kind += 1
            left -= odds[kind]
        if kind:
            spread = spreads[place, kind]
            effect = spread * score + np.sqrt(spread * noise) * normals[place]
        if effect != effects[place]:
            add_row(residual, effects[place] - effect, weights, rows, row)
        effects[place] = effect
        tallies[0, kind] += 1
        tallies[1, kind] += effect * effect
    return tallies
