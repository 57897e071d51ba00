"""Solving with V = I + ratio × K, where K leaves out the group that is being tested."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from snpgrove.execution.runner import Runner
from snpgrove.null.codings import adjusted_codings
from snpgrove.null.groups import Groups
from snpgrove.null.kinship import Kinship, Spectrum
from snpgrove.null.solver import Solver
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced

RATIO_VARIANTS = (20, 6)  # that estimate the additive and the dominance ratio
# The ratio varies among variants. This much of its squared coefficient of variation, added to its
# mean, makes the tail of the test right near a chi-square of 25.
RATIO_MARGIN = 6
# A cofactor is projected out all but wholly, so that a copy of it keeps a variance above rounding.
PROJECTED_SHARE = np.float32(0.99)


@dataclass(frozen=True)
class ExactInverse:
    """V⁻¹ = R (I + F F') R': the genome's spectrum, and a low-rank update for one group."""

    vectors: Floats  # R is these columns times the scales
    scales: Floats
    update: Floats  # F
    cofactors: Floats | None = None  # orthonormal whitened rows, which are projected out

    @classmethod
    def of_genome(cls, spectrum: Spectrum, ratio: float) -> "ExactInverse":
        scales = (spectrum.variances(ratio) ** -0.5).astype(np.float32)
        return cls(spectrum.vectors, scales, np.empty((len(scales), 0), np.float32))

    @classmethod
    def leaving_out(
        cls, kinship: Kinship, spectrum: Spectrum, ratio: float, left_out: Indices
    ) -> "ExactInverse":
        ratio /= float(kinship.kept_share(left_out))
        genome = cls.of_genome(spectrum, ratio)
        markers = kinship.adjustment.apply(kinship.standardised(np.arange(*left_out)))
        if len(markers) > markers.shape[1]:
            markers = np.asarray(np.linalg.qr(markers, mode="r"))  # the same kinship, fewer rows
        removed = (markers @ spectrum.vectors) * (genome.scales * ratio**0.5)
        factor = np.linalg.cholesky(np.eye(len(removed), dtype=np.float32) - removed @ removed.T)
        return replace(genome, update=scipy.linalg.solve_triangular(factor, removed, lower=True).T)

    def given(self, cofactors: Floats) -> "ExactInverse":
        """With these adjusted rows as more fixed effects."""
        return replace(self, cofactors=np.linalg.qr(self.whiten(cofactors).T)[0].T)

    def whiten(self, rows: Floats) -> Floats:
        """Rows whose inner products are those of the given rows under V⁻¹."""
        return self._extend(rows @ self.vectors)

    def root(self) -> Floats:
        """The whitened identity, whose product with its transpose is V⁻¹."""
        return self._extend(self.vectors)

    def solve(self, vector: Floats) -> Floats:
        whitened = self._without_cofactors(self.whiten(vector.astype(np.float32)))
        rotated, extension = np.split(whitened, [len(self.scales)])
        rotated += self.update @ extension
        return (self.vectors @ (rotated * self.scales)).astype(np.float64)

    def _extend(self, rotated: Floats) -> Floats:
        rotated = rotated * self.scales
        return self._without_cofactors(np.concatenate([rotated, rotated @ self.update], axis=-1))

    def _without_cofactors(self, whitened: Floats) -> Floats:
        if self.cofactors is not None:
            whitened -= (whitened @ self.cofactors.T * PROJECTED_SHARE) @ self.cofactors
        return whitened


def decorrelate(spectrum: Spectrum, ratio: float, residual: Floats) -> Floats:
    """V^(−1/2) times the residual: uncorrelated values that still belong to their samples."""
    loadings = residual @ spectrum.vectors
    return spectrum.vectors @ (loadings / np.sqrt(spectrum.variances(ratio)))


@dataclass(frozen=True)
class IterativeSolution:
    """What a large cohort keeps in place of V⁻¹."""

    outcomes: Floats  # (groups, samples): V⁻¹ times the trait's residual
    ratios: Floats  # a'V⁻¹a / a'a for additive codes, and for dominance deviations


def solve_iteratively(
    solver: Solver, groups: Groups, ratio: float, residual: Floats, runner: Runner
) -> IterativeSolution:
    """Every group's outcome and the variance ratios, in the same passes over the markers."""
    samples = [_ratio_sample(solver.kinship, coding) for coding in range(2)]
    rows = np.vstack([np.tile(residual, (len(groups), 1)), samples[0][1], samples[1][1]])
    owners = np.concatenate([np.arange(len(groups)), *(groups.of(ids) for ids, _ in samples)])
    solutions = solver.solve(ratio, rows, groups.left_out[owners], runner)
    forms = (np.vecdot(rows, solutions) / np.vecdot(rows, rows))[len(groups) :]
    additive, dominance = np.split(forms, [len(samples[0][0])])
    # Inbred lines have no dominance deviations, and 1 is the bound that errs on the safe side.
    ratios = [_safe_mean(values) if len(values) else 1.0 for values in (additive, dominance)]
    return IterativeSolution(solutions[: len(groups)].astype(np.float32), np.array(ratios))


def _ratio_sample(kinship: Kinship, coding: int) -> tuple[Indices, Floats]:
    """Some markers, with their additive codes (0) or their dominance deviations (1)."""
    count = RATIO_VARIANTS[coding]
    variants = evenly_spaced(kinship.markers, 4 * count)
    additive, heterozygous = adjusted_codings(kinship.source.read(variants), kinship.adjustment)
    slopes = np.vecdot(additive, heterozygous) / np.maximum(np.vecdot(additive, additive), 1)
    rows = heterozygous - slopes[:, None] * additive if coding else additive
    usable = evenly_spaced(np.flatnonzero(np.vecdot(rows, rows) > 10), count)
    return variants[usable], rows[usable]


def _safe_mean(values: Floats) -> float:
    return min(1.0, float(values.mean() + RATIO_MARGIN * values.var() / values.mean()))
