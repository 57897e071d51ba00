"""Solving with V = I + ratio × K, where K leaves out the group that is being tested."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from snpgrove.arrays import Floats, Indices, evenly_spaced
from snpgrove.execution.runner import Runner
from snpgrove.structure.codings import adjusted_codings
from snpgrove.structure.groups import Groups
from snpgrove.structure.heritability import Heritability
from snpgrove.structure.kinship import Kinship, Spectrum
from snpgrove.structure.solver import Solver

RATIO_VARIANTS = (20, 6)  # that estimate the additive and the dominance ratio
# The ratio varies among variants. This much of its squared coefficient of variation, added to its
# mean, makes the tail of the test right near a chi-square of 25.
RATIO_MARGIN = 6


@dataclass(frozen=True)
class ExactInverse:
    """V⁻¹ = R (I + F F') R': the genome's spectrum, and a low-rank update for one group."""

    vectors: Floats  # R is these columns times the scales
    scales: Floats
    update: Floats  # F

    @classmethod
    def leaving_out(
        cls, kinship: Kinship, spectrum: Spectrum, heritability: Heritability, left_out: Indices
    ) -> "ExactInverse":
        ratio = heritability.ratio / float(kinship.kept_share(left_out))
        scales = (replace(heritability, ratio=ratio).variances(spectrum) ** -0.5).astype(np.float32)
        markers = kinship.adjustment.apply(kinship.standardised(np.arange(*left_out)))
        if len(markers) > markers.shape[1]:
            markers = np.asarray(np.linalg.qr(markers, mode="r"))  # the same kinship, fewer rows
        removed = (markers @ spectrum.vectors) * (scales * ratio**0.5)
        factor = np.linalg.cholesky(np.eye(len(removed), dtype=np.float32) - removed @ removed.T)
        update = scipy.linalg.solve_triangular(factor, removed, lower=True).T
        return cls(spectrum.vectors, scales, update)

    def whiten(self, rows: Floats) -> Floats:
        """Rows whose inner products are those of the given rows under V⁻¹."""
        return self._extend(rows @ self.vectors)

    def root(self) -> Floats:
        """The whitened identity, whose product with its transpose is V⁻¹."""
        return self._extend(self.vectors)

    def _extend(self, rotated: Floats) -> Floats:
        rotated = rotated * self.scales
        return np.concatenate([rotated, rotated @ self.update], axis=-1)

    def solve(self, vector: Floats) -> Floats:
        rotated = (vector.astype(np.float32) @ self.vectors) * self.scales
        rotated += self.update @ (rotated @ self.update)
        return (self.vectors @ (rotated * self.scales)).astype(np.float64)


def decorrelate(spectrum: Spectrum, heritability: Heritability, residual: Floats) -> Floats:
    """V^(−1/2) times the residual: uncorrelated values that still belong to their samples."""
    loadings = residual @ spectrum.vectors
    return spectrum.vectors @ (loadings / np.sqrt(heritability.variances(spectrum)))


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
