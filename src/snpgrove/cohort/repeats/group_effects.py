"""Fixed and random effects within groups of rows, such as the plots of each line."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from snpgrove.numerics.arrays import Floats, Indices

NEGLIGIBLE = 1e-9  # of a standardised column's variance
RATIOS = (1e-6, 1e4)  # bounds that keep the equations solvable


@dataclass(frozen=True)
class GroupFit:
    slopes: Floats  # of the fixed columns
    covariance: Floats  # the slopes', over the noise and without factors; huge where unknowable
    level_effects: list[Floats]  # for each factor, the effect on each row
    ratios: Floats  # each factor's variance over the noise
    noise: float  # 0 where no degree of freedom is left


def indicators(levels: Indices) -> sparse.csr_array:
    """(rows, levels), for levels that count from 0."""
    return sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))


def group_means(values: Floats, groups: Indices) -> Floats:
    """Of a vector or of each column. Groups count from 0, and none is empty."""
    return ((indicators(groups).T @ values).T / np.bincount(groups)).T


def fit_within(values: Floats, groups: Indices, fixed: Floats, factors: list[Indices]) -> GroupFit:
    """Generalised least squares with a free mean for each group, and standardised `fixed` columns.

    Differences between groups are therefore never put down to a column or a factor.
    """
    values, fixed = (part - group_means(part, groups)[groups] for part in (values, fixed))
    sizes, directions = np.linalg.eigh(fixed.T @ fixed)
    known = sizes > NEGLIGIBLE * len(values)
    rotation = directions[:, known] / np.sqrt(sizes[known])
    basis = fixed @ rotation
    coordinates = basis.T @ values
    residual = values - basis @ coordinates
    degrees = len(values) - (groups.max() + 1) - known.sum()
    noise = float(residual @ residual / degrees) if degrees else 0.0
    ratios = np.zeros(len(factors))
    level_effects: list[Floats] = [np.zeros(len(values)) for _ in factors]
    if factors and noise > 0:
        equations = _Equations(factors, groups, basis, residual, degrees)
        variances = equations.variances()
        for _ in range(3):  # the noise and the ratios depend on each other
            ratios = np.clip(variances / noise, *RATIOS)
            shift, effects, noise = equations.solve(ratios)
        coordinates = coordinates + shift
        level_effects = [
            effects[span][of] for span, of in zip(equations.spans, factors, strict=True)
        ]
    covariance = directions / np.where(known, sizes, NEGLIGIBLE) @ directions.T
    return GroupFit(rotation @ coordinates, covariance, level_effects, ratios, noise)


class _Equations:
    """Henderson's equations for the factors' levels, with the groups' means eliminated."""

    def __init__(
        self, factors: list[Indices], groups: Indices, basis: Floats, residual: Floats, degrees: int
    ) -> None:
        levels = sparse.hstack([indicators(factor) for factor in factors], format="csr")
        counts = indicators(groups).T @ levels
        shares = sparse.diags_array(1 / np.bincount(groups)) @ counts
        self.products = sparse.csr_array(levels.T @ levels - counts.T @ shares)
        self.overlaps, self.totals = levels.T @ basis, levels.T @ residual
        self.squares, self.degrees = residual @ residual, degrees
        self.widths = [int(factor.max()) + 1 for factor in factors]
        ends = np.cumsum(self.widths)
        self.spans = [slice(end - width, end) for end, width in zip(ends, self.widths, strict=True)]

    def variances(self) -> Floats:
        """Each factor's, by equating the squares of its levels' totals to their expectation."""
        spans = self.spans
        diagonal = self.products.diagonal() - (self.overlaps**2).sum(axis=1)
        traces = [diagonal[span].sum() for span in spans]
        expected = [
            [*(self._squared_norm(span, other) for other in spans), trace]
            for span, trace in zip(spans, traces, strict=True)
        ]
        observed = [*((self.totals[span] ** 2).sum() for span in spans), self.squares]
        solution = np.linalg.lstsq([*expected, [*traces, self.degrees]], observed, rcond=1e-12)[0]
        return np.maximum(solution[:-1], 0)

    def solve(self, ratios: Floats) -> tuple[Floats, Floats, float]:
        """The change in the basis's coordinates, the effects and the noise."""
        penalties = sparse.diags_array(np.repeat(1 / ratios, self.widths))
        solver = splu(sparse.csc_array(self.products + penalties))
        solved = solver.solve(np.column_stack([self.overlaps, self.totals]))
        explained, effects = solved[:, :-1], solved[:, -1]
        information = np.eye(explained.shape[1]) - self.overlaps.T @ explained
        shift = -np.linalg.solve(information, self.overlaps.T @ effects)
        effects = effects - explained @ shift
        return shift, effects, (self.squares - self.totals @ effects) / self.degrees

    def _squared_norm(self, rows: slice, columns: slice) -> float:
        """Of a block of the products less the basis's part, which is never formed: it is dense."""
        block, left, right = (
            self.products[rows, columns],
            self.overlaps[rows],
            self.overlaps[columns],
        )
        crossed = (left * (block @ right)).sum()
        return (block.data**2).sum() - 2 * crossed + ((left.T @ left) * (right.T @ right)).sum()
