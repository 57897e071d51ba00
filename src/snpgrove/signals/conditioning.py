"""The scan's own tests, with some variants held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from snpgrove.association.scores import Scores, score_block
from snpgrove.association.single_variant import single_variant_tests
from snpgrove.null.local_model import LocalModel
from snpgrove.null.noise import Noise, binary_noise, quantitative_noise
from snpgrove.null.null_model import LEAST_DISPERSION, NullModel
from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.numerics.logistic import penalised_log_odds
from snpgrove.signals.gaps import completed, informed

# The noise may differ among the genotypes of this many held variants, the strongest.
MOST_PARTITIONS = 3


class Lead(NamedTuple):
    """A variant that stands for a signal."""

    variant: int  # its number in the cohort
    has_dominance: bool  # its heterozygotes have an effect of their own


def lead_columns(leads: Sequence[Lead]) -> tuple[Indices, Indices]:
    """The coding and the place in `leads` of each column that they bring to a regression."""
    pairs = [(coding, at) for at, lead in enumerate(leads) for coding in range(1 + lead[1])]
    codings, places = np.array(pairs, np.int64).reshape(-1, 2).T
    return codings, places


@dataclass(frozen=True)
class HeldModel(LocalModel):
    """A local model whose outcome and tested columns are free of some more directions."""

    basis: Floats  # orthonormal float32 rows

    @property
    def degrees(self) -> int:
        return self.whitener.degrees_of_freedom - len(self.basis)

    def codings(self, block: Array) -> Floats:
        codings = super().codings(block)
        codings -= codings @ self.basis.T @ self.basis
        return codings


@dataclass(frozen=True)
class Conditioner:
    null: NullModel
    group: int
    model: LocalModel
    outcome: Floats  # the model's, or one that is exact near the group's large loci
    _completed: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, null: NullModel, group: int, outcome: Floats | None = None) -> "Conditioner":
        model = null.local(group)
        return cls(null, group, model, model.outcome if outcome is None else outcome)

    def scores(self, variants: Indices, held: Sequence[Lead]) -> Scores:
        return score_block(self.model.source.read(variants), self._holding(held))

    def log_p(self, variants: Indices, held: Sequence[Lead]) -> Floats:
        scores = self.scores(variants, held)
        return np.where(scores.explained, 0, single_variant_tests(scores, textbook=False)["log_p"])

    def dispersion(self, explained: float, count: int) -> float:
        """What is left once `count` columns have taken this sum of squares from the outcome."""
        model, total = self.model, float(self.outcome @ self.outcome)
        # The two agree under an exact whitening. Under another, the larger is the safer.
        by_difference = model.dispersion * model.degrees - explained
        by_ratio = model.dispersion * (total - explained) / max(model.outcome_variance, 1e-30)
        left = max(by_difference, by_ratio) / max(model.degrees - count, 1)
        return max(left, LEAST_DISPERSION * model.gain)

    def _holding(self, held: Sequence[Lead]) -> LocalModel:
        if not held:
            return replace(self.model, outcome=self.outcome)
        model, outcome = self.model, self.outcome.astype(np.float64)
        block = model.source.read(np.array([lead.variant for lead in held]))
        columns = np.stack([self._codings(lead.variant) for lead in held], 1)[lead_columns(held)]
        if (risks := self._risks(columns)) is not None:
            # Effects that add in log odds would leave their product in a linear residual.
            outcome -= model.gain / model.unit * model.whitener.whiten(risks[1] - risks[0])
        _, sizes, basis = np.linalg.svd(model.whitener.whiten(columns), full_matrices=False)
        basis = basis[sizes > 1e-4 * sizes[0]]
        outcome -= basis @ outcome @ basis
        explained = float(self.outcome @ self.outcome - outcome @ outcome)
        changes: dict[str, Any] = {
            # Else the pattern of a tested variant's missing calls would pass for a signal.
            "filler": informed(model.filler, columns),
            "outcome": outcome.astype(np.float32),
            "dispersion": self.dispersion(explained, len(basis)),
            "noise": self._noise(outcome, basis, block, None if risks is None else risks[1]),
        }
        return HeldModel(**vars(model) | changes, basis=basis.astype(np.float32))

    def _codings(self, variant: int) -> Floats:
        if variant not in self._completed:
            self._completed[variant] = completed(self.model, variant)
        return self._completed[variant]

    def _risks(self, columns: Floats) -> Floats | None:
        """Under the logit link: each sample's risk without the columns, and with them."""
        if (risks := self.null.fit.solution.risks) is None:
            return None
        offsets = logit(np.clip(risks[self.group].astype(np.float64), 1e-7, 1 - 1e-7))
        fitted = penalised_log_odds(columns.T.astype(np.float64), self.null.trait.values, offsets)
        return np.clip(expit([offsets, fitted]), 1e-9, 1 - 1e-9)

    def _noise(self, outcome: Floats, basis: Floats, block: Array, risks: Floats | None) -> Noise:
        """A large effect changes the variance too, which a variant in LD would feel."""
        calls = block[:MOST_PARTITIONS]
        genotypes = np.where(calls >= 0, np.rint(calls), 3).astype(np.int64)
        partitions = np.vstack([self.null.design.partitions, genotypes])
        leverage = np.square(np.vstack([self.model.whitener.fixed_effects, basis])).sum(axis=0)
        sizes = outcome / np.sqrt(np.maximum(1 - leverage, 0.05))
        if risks is None:
            return quantitative_noise(sizes, partitions)
        return binary_noise(sizes, risks, partitions)
