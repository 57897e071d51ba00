"""How much relatives change the variance of a partner's interaction scores.

A lead that tags an untyped variant has a different effect in each family, so it seems to interact
with anything that runs in families. The mixed model does not describe that, but the lead's scores
with variants on other chromosomes measure it. They also measure what the mixed model gains.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import blocks
from snpgrove.interactions.partners import Pair
from snpgrove.interactions.probes import Probes
from snpgrove.linkage.groups import Groups
from snpgrove.null.null_model import NullModel
from snpgrove.numerics.arrays import Floats, Indices, Mask, evenly_spaced

REFERENCE_VARIANTS = 2000
FEWEST_REFERENCES = 100
# A true modifier among the references counts as no more than this many times their median.
CAP = 35
LEAST_MIXED_INFLATION = 0.6
# Among unrelated samples the estimate strays this far above 1, and would only cost power.
CHANCE_INFLATION = 1.12


@dataclass(frozen=True)
class Inflation:
    groups: Groups
    places: Indices  # each reference variant's group
    owners: Indices
    chi_squares: Floats  # (2, references, probes); NaN for a direction that either side lacks
    least: float

    def of(self, pair: Pair) -> Floats:
        """A factor for each product of the pair's codings: the larger of its partners' factors."""
        first, second = pair
        own_groups = self.groups.labels[[key for key in pair if key >= 0]]
        elsewhere = ~np.isin(self.places, own_groups)
        factors = self._factors(second, elsewhere)
        if second >= 0:
            factors = np.maximum(factors, self._factors(first, elsewhere).T)
        return factors.ravel()

    def _factors(self, key: int, elsewhere: Mask) -> Floats:
        """(a variant's two directions, the key's codings)."""
        chosen = self.chi_squares[..., self.owners == key][:, elsewhere]
        places = self.places[elsewhere]
        factors = [[_safe_mean(column, places) for column in table.T] for table in chosen]
        return np.maximum(factors, self.least)


def least_inflation(null: NullModel) -> float:
    """Only the mixed model can make a score vary less than it would among unrelated samples."""
    return LEAST_MIXED_INFLATION if null.is_mixed else 1.0


def measure_inflation(null: NullModel, probes: Probes, runner: Runner) -> Inflation:
    background, groups = null.design, null.design.groups
    references = evenly_spaced(background.markers, REFERENCE_VARIANTS)
    pieces = runner.map(
        _chi_squares,
        probes,
        list(blocks(references, background.source.n_samples)),
        label="Calibrating interactions",
        task_bytes=probes.task_bytes,
    )
    chi_squares = np.concatenate([np.empty((2, 0, len(probes.rows))), *pieces], axis=1)
    places = groups.labels[references]
    return Inflation(groups, places, probes.owners, chi_squares, least_inflation(null))


def _chi_squares(probes: Probes, variants: Indices) -> Floats:
    scores, variances = probes.scores(probes.partners.source.read(variants))
    return scores**2 / np.where(variances > 0, variances, np.nan)


def _safe_mean(chi_squares: Floats, groups: Indices) -> float:
    """The mean plus its standard error, which comes from whole groups to allow for LD."""
    known = ~np.isnan(chi_squares)
    if known.sum() < FEWEST_REFERENCES:
        return 1.0
    values = np.minimum(chi_squares[known], CAP * np.median(chi_squares[known]))
    deviations = np.bincount(groups[known], values - values.mean())
    bound = float(values.mean() + np.linalg.norm(deviations) / len(values))
    return min(bound, 1.0) if bound < CHANCE_INFLATION else bound
