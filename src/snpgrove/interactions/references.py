"""How much relatives add to the variance of a partner's interaction scores.

A lead that tags an untyped variant has a different effect in each family, so it seems to interact
with anything that runs in families. No kinship of main effects describes that, but the lead's
scores with variants on other chromosomes measure it.
"""

from dataclasses import dataclass, field

import numpy as np

from snpgrove.genotypes.source import blocks
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.interactions.scales import Scale
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.null.design import SampleDesign
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced

REFERENCES, SURVEYED = 1000, 256
FEWEST_REFERENCES = 100
# Chance alone brings the mean squared correlation between chromosomes this far above its due.
CHANCE_EXCESS = 1.05
# A true modifier among the references counts as no more than this many times their median.
CAP = 35


@dataclass(frozen=True)
class References:
    partners: Partners
    scale: Scale
    variants: Indices
    labels: Indices  # every variant's group
    trust: float  # the share of any excess in the scores that is put down to relatives
    _scores: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, design: SampleDesign, partners: Partners, scale: Scale) -> "References":
        """Where chromosomes are inherited apart, as in one cross, an excess is true interaction."""
        surveyed, labels = evenly_spaced(design.markers, SURVEYED), design.groups.labels
        rows = _adjusted(partners, surveyed)
        rows *= inverse_lengths(rows)[:, None]
        squares = (rows @ rows.T)[labels[surveyed, None] != labels[surveyed]] ** 2
        excess = squares.sum() / max(len(squares), 1) * design.adjustment.degrees_of_freedom
        trust = float(np.clip(2 * (excess - CHANCE_EXCESS), 0, 1))
        return cls(partners, scale, evenly_spaced(design.markers, REFERENCES), labels, trust)

    def inflation(self, pair: Pair) -> Floats | float:
        """A factor for each product of the pair's codings: the larger of its partners' factors."""
        if not self.trust:
            return 1.0
        groups = self.labels[self.variants]
        elsewhere = ~np.isin(groups, self.labels[[key for key in pair if key >= 0]])
        first, second = (
            [_upper_mean(row[elsewhere], groups[elsewhere]) for row in self._chi_squares(key)]
            for key in pair
        )
        return 1 + self.trust * np.maximum(np.maximum.outer(first, second).ravel() - 1, 0)

    def _chi_squares(self, key: int) -> Floats:
        """(the partner's codings, references)."""
        if key not in self._scores:
            codings, pieces = self.partners[key].codings.astype(np.float32), []
            for run in blocks(self.variants, codings.shape[1], small=True):
                rows = _adjusted(self.partners, run)
                pieces.append([self._tested(rows * coding) for coding in codings])
            self._scores[key] = np.concatenate(pieces, axis=1)
        return self._scores[key]

    def _tested(self, columns: Floats) -> Floats:
        """NaN for a column that does not vary."""
        outcome = (self.scale.residual * self.scale.roots).astype(np.float32)
        scores = self.partners.model.whitener.apply(columns) @ outcome
        squares = np.square(columns, out=columns)
        modelled = squares.sum(axis=1) * max(outcome.var(), self.scale.least_variance)
        variances = np.maximum(squares @ outcome**2, modelled)
        return scores**2 / np.where(variances > 0, variances, np.nan)


def _adjusted(partners: Partners, variants: Indices) -> Floats:
    model = partners.model
    counts = model.filled(model.source.read(variants))[0]
    return partners.adjustment.apply(counts - counts.mean(axis=1, keepdims=True))


def _upper_mean(chi_squares: Floats, groups: Indices) -> float:
    """The mean plus its standard error, which comes from whole groups to allow for LD."""
    known = ~np.isnan(chi_squares)
    if known.sum() < FEWEST_REFERENCES:
        return 1.0
    values = np.minimum(chi_squares[known], CAP * np.median(chi_squares[known]))
    deviations = np.bincount(groups[known], values - values.mean())
    return float(values.mean() + np.linalg.norm(deviations) / len(values))
