"""The null model as one chromosome group sees it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.null.background import Background
from snpgrove.null.codings import adjusted_codings
from snpgrove.null.missing_calls import refill
from snpgrove.null.mixed import ExactInverse
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Array, Floats

NEGLIGIBLE_MISSING = 0.02


@dataclass(frozen=True)
class LocalModel:
    """An adjusted column a scores a'outcome, with variance dispersion × a'V⁻¹a for equal noise."""

    null: NullModel
    adjustment: Adjustment  # for the axes and covariates
    fixed_effects: Adjustment  # the same, unless the axes are left to the kinship
    outcome: Floats  # float32: V⁻¹ times the residual
    dispersion: float
    degrees: int  # of freedom, that the fixed effects and cofactors leave
    inverse: ExactInverse | None = None
    # Without the exact inverse, a'V⁻¹a / a'a for additive codes and for dominance deviations.
    ratios: tuple[float, float] = (1.0, 1.0)

    def codings(self, block: Array) -> Floats:
        """The codings that are tested. The exact mixed model also predicts the missing calls."""
        codings = adjusted_codings(block, self.fixed_effects)
        if self.inverse is None:
            return codings
        is_missing = ~(block >= 0)
        gappy = np.count_nonzero(is_missing, axis=1) > NEGLIGIBLE_MISSING * block.shape[1]
        if gappy.any():
            filled = refill(codings.compress(gappy, axis=1), is_missing[gappy], self._precision)
            filled -= filled.mean(axis=2, keepdims=True)
            self.fixed_effects.apply(filled.reshape(-1, block.shape[1]))
            codings[:, gappy] = filled
        return codings

    def without_axes(self, codings: Floats) -> Floats:
        """What is left of tested codings shows which samples carry a score."""
        if self.fixed_effects is self.adjustment:
            return codings
        return self.adjustment.apply(np.vstack(list(codings))).reshape(codings.shape)

    @cached_property
    def _precision(self) -> Floats:
        """V⁻¹ with the fixed effects projected out."""
        assert self.inverse is not None
        root = self.inverse.root()
        design = self.fixed_effects.design.astype(np.float32)
        root -= design @ (design.T @ root)
        return root @ root.T

    def whiten(self, rows: Floats) -> Floats:
        """Rows whose inner products are, or approximate, those of adjusted rows under V⁻¹."""
        if self.inverse is None:
            return rows * np.float32(np.sqrt(self.ratios[0]))
        return self.inverse.whiten(rows)

    @property
    def outcome_variance(self) -> float:
        return float(self.outcome @ self.outcome) / self.degrees

    def for_shuffled_genotypes(self) -> "LocalModel":
        """Shuffling breaks the tie to the kinship, so the outcome's own variance applies."""
        if self.null.heritability is None:
            return self
        ratio = self.outcome_variance / self.dispersion
        return replace(self, fixed_effects=self.adjustment, inverse=None, ratios=(ratio, ratio))


def local_model(
    background: Background, null: NullModel, group: int | None, on_x: bool = False
) -> LocalModel:
    """With no group, which only the exact mixed model allows, the kinship is the genome's."""
    adjustment = background.x_adjustment if on_x else background.adjustment
    fixed_effects = background.x_fixed_effects if on_x else background.kinship.adjustment
    residual = fixed_effects.residuals(null.residual)
    outcome, inverse, ratios = residual, None, (1.0, 1.0)
    if null.solution is not None:
        outcome, ratios = null.solution.outcomes[group], tuple(null.solution.ratios.tolist())
    elif null.heritability is not None:
        inverse = _exact_inverse(background, null.heritability.ratio, group)
        inverse = inverse if null.cofactors is None else inverse.given(null.cofactors)
        outcome = inverse.solve(residual)
    outcome = fixed_effects.residuals(outcome)
    degrees = fixed_effects.degrees_of_freedom - (
        0 if null.cofactors is None else len(null.cofactors)
    )
    dispersion = float(residual @ outcome) / degrees
    if null.binomial_variance is not None and null.heritability is None:
        dispersion = null.binomial_variance / null.unit**2
    return LocalModel(
        null,
        adjustment,
        fixed_effects,
        outcome.astype(np.float32),
        dispersion,
        degrees,
        inverse,
        ratios,
    )


def _exact_inverse(background: Background, ratio: float, group: int | None) -> ExactInverse:
    if group is None:
        return ExactInverse.of_genome(background.spectrum, ratio)
    left_out = background.groups.left_out[group]
    return ExactInverse.leaving_out(background.kinship, background.spectrum, ratio, left_out)
