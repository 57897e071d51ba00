"""How much relatives add to the variance of a partner's interaction scores.

A lead that tags an untyped variant has a different effect in each family, so it seems to interact
with anything that runs in families. No kinship of main effects describes that, but the lead's
scores with variants on other chromosomes measure it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from snpgrove.genotypes.centring import squared_lengths
from snpgrove.genotypes.source import blocks
from snpgrove.interactions.directions import LEAST_SQUARES
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.interactions.probes import sample_weights
from snpgrove.interactions.scales import Scale
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.null.design import SampleDesign
from snpgrove.numerics.arrays import Floats, Indices, evenly_spaced

REFERENCES, SURVEYED = 1000, 256
FEWEST_REFERENCES = 100
# Chance alone brings the mean squared correlation between chromosomes this far above its due.
CHANCE_RATIO = 1.05
# Relatives get all the blame once that excess is this much, plus this share of the LD within
# chromosomes, through which true pairs raise the scores.
FULL_EXCESS, FULL_SHARE_OF_LINKAGE = 0.5, 0.1
LEAST_TRUST = 0.02  # less is not worth the measuring
SIBLING_SHARE = 0.5  # of a genotype's variance, that lies between families
# A true modifier among the references counts as no more than this many times their median.
CAP = 35


@dataclass(frozen=True)
class References:
    partners: Partners
    variants: Indices
    labels: Indices  # every variant's group
    excess: float  # of the mean squared correlation between chromosomes, as a share of chance's
    trust: float  # the share of any excess in the scores that is put down to relatives
    _lengths: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, design: SampleDesign, partners: Partners) -> "References":
        """Where chromosomes are inherited apart, as in one cross, high scores are true pairs."""
        surveyed, labels = evenly_spaced(design.markers, SURVEYED), design.groups.labels
        rows = _adjusted(partners, surveyed)
        rows *= inverse_lengths(rows)[:, None]
        squares = np.triu(rows @ rows.T, 1) ** 2 * design.adjustment.degrees_of_freedom
        is_apart = labels[surveyed, None] != labels[surveyed]
        count = max(is_apart.sum() / 2, 1)
        excess = max(float(squares[is_apart].sum() / count) - CHANCE_RATIO, 0)
        enough = FULL_EXCESS + FULL_SHARE_OF_LINKAGE * float(squares[~is_apart].sum() / count)
        variants = evenly_spaced(design.markers, REFERENCES)
        return cls(partners, variants, labels, excess, min(excess / enough, 1) ** 2)

    def inflation(self, pair: Pair, chi_square: float, fitted: Scale) -> Floats | float:
        """A factor for each product of the pair's codings: the larger of its partners' factors.

        `fitted` allows for the pair, or a true one would count against itself.
        """
        groups = self.labels[self.variants]
        elsewhere = ~np.isin(groups, self.labels[[key for key in pair if key >= 0]])
        if self.trust < LEAST_TRUST or elsewhere.sum() < FEWEST_REFERENCES:
            return 1.0
        first, second = (
            [
                _upper_mean(row[elsewhere], groups[elsewhere])
                for row in self._chi_squares(key, fitted)
            ]
            for key in pair
        )
        added = np.maximum(np.maximum.outer(first, second).ravel() - 1, 0)
        added *= self.trust
        # The added variance is known only as well as the families are many, so the tail is a t's.
        families = SIBLING_SHARE**2 * len(fitted.residual) / self.excess
        stretch = np.maximum(chi_square * added**2 / (1 + added) ** 3 / families, 1e-9)
        return (1 + added) * stretch / np.log1p(stretch)

    def _chi_squares(self, key: int, scale: Scale) -> Floats:
        """(the partner's codings, references); NaN for a product that does not vary."""
        codings, outcome = self.partners[key].codings, scale.residual * scale.roots
        weights = sample_weights(self.partners.model.whitener, outcome)
        # The exact test's sandwich already allows for noise that varies with the partner.
        unevenness = np.mean((codings * weights) ** 2, axis=1) / codings.var(axis=1)
        variances = np.maximum(unevenness / max(weights.var(), 1e-30), 1)
        variances *= max(outcome.var(), scale.least_variance)
        probes = (codings * weights).astype(np.float32)
        scores = np.hstack([probes @ rows.T for rows in self._blocks()])
        if key not in self._lengths:
            self._lengths[key] = np.hstack(
                [self._squares(codings, rows) for rows in self._blocks()]
            )
        lengths = self._lengths[key]
        return scores**2 / np.where(lengths > LEAST_SQUARES, lengths * variances[:, None], np.nan)

    def _squares(self, codings: Floats, rows: Floats) -> Floats:
        whitener = self.partners.model.whitener
        return np.array([squared_lengths(whitener.apply(rows * c)) for c in codings.astype("f4")])

    def _blocks(self) -> Iterator[Floats]:
        runs = blocks(self.variants, self.partners.model.n_samples, small=True)
        return (_adjusted(self.partners, run) for run in runs)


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
