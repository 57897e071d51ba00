"""What one fit may learn from, and what each method hands back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices, Mask, random_stream
from snpgrove.prediction.applying import Inputs
from snpgrove.prediction.learning.working_set import WorkingSet
from snpgrove.prediction.parts import Score
from snpgrove.prediction.variant_sums import widened

NEGLIGIBLE = 1e-5  # of the largest singular value: float32 columns are no more exact


@dataclass(frozen=True)
class Stages:
    """One method's fits, from the most cautious to the boldest. Held-out error picks one."""

    held_out: Floats  # (stages, held-out samples)
    scores: list[Score]


class FixedFit:
    """Weighted least squares on an intercept and the covariates."""

    def __init__(self, covariates: Floats, weights: Floats) -> None:
        self.design = np.vstack([np.ones(len(weights)), covariates])
        lengths = np.maximum(np.sqrt(self.design**2 @ weights), 1e-30)
        # Centred, a category that no training sample has is a row of zeros, and gets no effect.
        centring = np.eye(len(lengths))
        centring[1:, 0] = -(self.design[1:] @ weights) / weights.sum()
        centring /= lengths[:, None]
        turns, sizes, _ = np.linalg.svd(centring @ self.design * weights**0.5, full_matrices=False)
        kept = sizes > NEGLIGIBLE * sizes[0]
        self._to_basis = (turns[:, kept] / sizes[kept]).T @ centring
        self.basis = self._to_basis @ self.design  # orthonormal under the weights
        self.weights = weights

    def coefficients(self, values: Floats) -> Floats:
        return self.basis @ (self.weights * values) @ self._to_basis

    def residual(self, values: Floats) -> Floats:
        return values - self.basis @ (self.weights * values) @ self.basis


@dataclass(frozen=True)
class Lesson:
    """Arrays cover all of the trait's samples, and those of weight 0 are held out."""

    working: WorkingSet
    inputs: Inputs
    values: Floats
    weights: Floats
    picks: Indices  # the rows beyond the even spread that this fit chose
    seed: int
    number: int

    @cached_property
    def fixed(self) -> FixedFit:
        return FixedFit(self.inputs.covariates, self.weights)

    @cached_property
    def is_held_out(self) -> Mask:
        return self.weights == 0

    @cached_property
    def held_out_inputs(self) -> Inputs:
        held = np.flatnonzero(self.is_held_out)
        return Inputs(self.inputs.covariates[:, held], self.inputs.variants.among(held))

    @cached_property
    def unit(self) -> float:
        """The standard deviation that the covariates leave."""
        left = np.average(self.fixed.residual(self.values) ** 2, weights=self.weights)
        return float(np.sqrt(left)) or 1.0

    @cached_property
    def outcome(self) -> Floats:
        """The trait less the covariates, in that unit; 0 where held out."""
        return self.fixed.residual(self.values) / self.unit * ~self.is_held_out

    @property
    def padded(self) -> tuple[Floats, Floats, Floats]:
        """The outcome, the weights and the fixed effects' basis, to go with rows of bytes."""
        return widened(self.outcome), widened(self.weights), widened(self.fixed.basis)

    @property
    def n_columns(self) -> int:
        return len(self.inputs.covariates)

    def stream(self, label: str) -> np.random.Generator:
        return random_stream(self.seed, label, self.number)

    def no_slopes(self) -> Floats:
        return np.zeros(self.n_columns + len(self.working.variants), np.float32)

    def linear(self, coefficients: Floats) -> Score:
        """The score of an intercept and the covariates' slopes."""
        slopes = self.no_slopes()
        slopes[: self.n_columns] = coefficients[1:]
        return Score(float(coefficients[0]), slopes)

    def beside_covariates(self, fits: list[tuple[Floats, Score]]) -> Stages:
        """From fits of the outcome over all samples, less what the covariates already give."""
        held_out, scores = [], []
        for padded, score in fits:
            values = padded[: len(self.values)]
            held_out.append(self.unit * self.fixed.residual(values)[self.is_held_out])
            scores.append((score + self.linear(-self.fixed.coefficients(values))) * self.unit)
        return Stages(np.array(held_out), scores)
