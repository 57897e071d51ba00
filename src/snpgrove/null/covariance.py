"""The samples' covariance V, with the tested group left out, in three forms behind one protocol.

Rows are adjusted: scaled, and free of the fixed effects. A group may be GENOME.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.null.design import GENOME, SampleDesign
from snpgrove.null.heritability import Components, exact_measure, fit_components, lanczos_measure
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Floats, Indices

TOLERANCE = 0.02  # of a solution's length under V
MOST_ITERATIONS = 200
# A direction that takes less than this share of a variant's variance is not worth a product.
NEGLIGIBLE_SHARE = 5e-4


class Covariance(Protocol):
    def solve(self, rows: Floats, groups: Indices, runner: Runner) -> Floats:
        """V⁻¹ times each row, under its own group's V."""
        ...

    def whitener(self, group: int) -> Whitener:
        """A map under which any columns' products are in proportion to their products under V⁻¹."""
        ...


def fit_covariance(
    design: SampleDesign, residuals: Floats, runner: Runner, *, with_axes: bool
) -> Components | None:
    """From each group's adjusted residual, and last the genome's; None without a mixed model."""
    if not design.subspaces:
        return None
    genome = design.subspaces[GENOME]
    if design.is_exact:
        measure = exact_measure(genome, residuals[GENOME], design.fixed.degrees_of_freedom)
    else:
        measure = lanczos_measure(design.kinship, genome, residuals[GENOME], runner)
    return fit_components(genome, residuals, measure, with_axes=with_axes)


def covariance_of(design: SampleDesign, components: Components | None) -> Covariance:
    if components is None:
        return PlainCovariance(design)
    return (ExactCovariance if design.is_exact else IterativeCovariance)(design, components)


@dataclass(frozen=True)
class PlainCovariance:
    """Independent samples."""

    design: SampleDesign

    def solve(self, rows: Floats, groups: Indices, runner: Runner) -> Floats:
        return rows

    def whitener(self, group: int) -> Whitener:
        return self.design.fixed.given(self.design.extra_covariates(group).T)


@dataclass(frozen=True)
class ExactCovariance:
    """Each group's subspace holds the whole of its kinship."""

    design: SampleDesign
    components: Components

    def solve(self, rows: Floats, groups: Indices, runner: Runner) -> Floats:
        solutions = np.empty_like(rows)
        for group in np.unique(groups):
            own, basis = groups == group, self.design.subspaces[group].basis
            parts = rows[own] @ basis.T
            matrix = np.eye(len(basis)) + _within(self.design, self.components, group)
            solutions[own] = rows[own] + (np.linalg.solve(matrix, parts.T).T - parts) @ basis
        return solutions

    def whitener(self, group: int) -> Whitener:
        return _whitener(self.design, self.components, group, 1.0)


@dataclass(frozen=True)
class IterativeCovariance:
    """Whitening is exact along the axes, and takes the rest of a variant at its average weight."""

    design: SampleDesign
    components: Components

    def solve(
        self, rows: Floats, groups: Indices, runner: Runner, tolerance: float = TOLERANCE
    ) -> Floats:
        """Conjugate gradients, with all rows in each pass over the markers."""
        solutions, directions = np.zeros((2, *rows.shape))
        remainders, sizes, active = rows.copy(), np.ones(len(rows)), np.arange(len(rows))
        for _ in range(MOST_ITERATIONS):
            corrections = self._precondition(remainders[active], groups[active])
            new_sizes = np.maximum(np.vecdot(remainders[active], corrections), 1e-300)
            lengths = np.vecdot(rows[active], solutions[active])
            is_open = new_sizes > np.maximum(tolerance**2 * lengths, 1e-300)
            turns = (new_sizes / sizes[active])[:, None]
            directions[active], sizes[active] = corrections + turns * directions[active], new_sizes
            if not len(active := active[is_open]):
                break
            images = self._multiply(directions[active], groups[active], runner)
            steps = (sizes[active] / np.vecdot(directions[active], images))[:, None]
            solutions[active] += steps * directions[active]
            remainders[active] -= steps * images
        return solutions

    def whitener(self, group: int) -> Whitener:
        return _whitener(self.design, self.components, group, self.components.rest)

    def _multiply(self, rows: Floats, groups: Indices, runner: Runner) -> Floats:
        kinship, left_out = self.design.kinship, self.design.left_out[groups]
        images = rows.copy()
        if ratio := self.components.ratio:
            factors = ratio / kinship.kept_share(left_out)
            images += factors[:, None] * kinship.multiply(rows, runner, left_out)
        for image, row, group in zip(images, rows.astype(np.float32), groups, strict=True):
            space = self.design.subspaces[group]
            along = space.axes @ (space.basis @ row) * self.components.axis_variances[group]
            image += (along @ space.axes).astype(np.float32) @ space.basis
        return images

    def _precondition(self, rows: Floats, groups: Indices) -> Floats:
        """V⁻¹ if all of the kinship beyond the axes weighed alike."""
        rest, corrections = self.components.rest, rows.copy()
        for correction, group in zip(corrections, groups, strict=True):
            basis = self.design.subspaces[group].basis.astype(np.float64)
            matrix = np.eye(len(basis)) + rest * _within(self.design, self.components, group)
            parts = basis @ correction
            correction += (np.linalg.solve(matrix, parts) - parts) @ basis
        return rest * corrections


def _within(design: SampleDesign, components: Components, group: int) -> Floats:
    """V − I, in the basis of the group's subspace."""
    space = design.subspaces[group]
    along_axes = (space.axes.T * components.axis_variances[group]) @ space.axes
    return components.ratio * np.diag(space.values) + along_axes


def _whitener(design: SampleDesign, components: Components, group: int, rest: float) -> Whitener:
    space = design.subspaces[group]
    fixed = design.fixed.given(design.extra_covariates(group).T)
    matrix, basis = rest * _within(design, components, group), space.basis
    values = np.diag(space.values)
    if len(fixed.directions) > len(design.fixed.directions):
        basis, upper = np.linalg.qr(fixed.without_fixed_effects(basis.astype(np.float64)).T)
        matrix, values, basis = upper @ matrix @ upper.T, upper @ values @ upper.T, basis.T
    variances, rotation = np.linalg.eigh(matrix)
    kept = (1 + np.maximum(variances, 0)) ** -0.5
    shares = np.vecdot(rotation.T @ values, rotation.T) / (space.mean_value * design.n_samples)
    matters = (1 - kept**2) * (1 if design.is_exact else shares) > NEGLIGIBLE_SHARE
    return fixed.shrinking(rotation.T[matters].astype(np.float32) @ basis, kept[matters])
