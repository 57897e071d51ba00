"""Which null model each stretch of the genome is tested under."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from snpgrove.cohort.filters import Thresholds
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.null.background import Background
from snpgrove.null.local_model import LocalModel, local_model
from snpgrove.null.null_model import NullModel, with_cofactors
from snpgrove.numerics.arrays import Indices
from snpgrove.options import Options
from snpgrove.scan.cofactors import Cofactors, find_cofactors

# As a share of all variants: this near to a cofactor, no variant is conditioned on it.
FLANK = 0.01


@dataclass(frozen=True)
class Stretches:
    """The mixed model's groups, cut halfway between their cofactors."""

    starts: Indices  # the first variant of each
    nulls: list[NullModel]
    cofactors: Indices

    @classmethod
    def under(cls, null: NullModel, background: Background) -> "Stretches":
        starts = background.groups.starts
        return cls(starts, [null] * len(starts), starts[:0])

    def of(self, variants: Indices) -> Indices:
        return np.searchsorted(self.starts, variants, side="right") - 1

    def model(self, background: Background, stretch: int, on_x: bool) -> LocalModel:
        group = int(background.groups.of(self.starts[stretch]))
        return local_model(background, self.nulls[stretch], group, on_x)


def plan_stretches(
    cohort: Cohort,
    trait: Trait,
    background: Background,
    null: NullModel,
    options: Options,
    runner: Runner,
) -> Stretches:
    """Cofactors come from the whole genome, so a p-value does not depend on what is scanned."""
    # Conditioning a binary trait's residuals would leave its risks, and so its variances, wrong.
    if options.structure != "auto" or not null.needs_spectrum or trait.binary:
        return Stretches.under(null, background)
    thresholds = Thresholds(options.maf, options.geno)
    cofactors = find_cofactors(background, null, thresholds, runner)
    flank = int(FLANK * len(cohort.chromosomes))
    starts = _starts(background, cofactors.variants, flank)
    spans = pairwise([*starts, len(cohort.chromosomes)])
    choices = [_unlinked(cofactors, cohort.chromosomes, *span, flank) for span in spans]
    nulls = {
        choice: with_cofactors(null, cofactors.rows[list(choice)], background)
        for choice in set(choices)
    }
    return Stretches(starts, [nulls[choice] for choice in choices], cofactors.variants)


def _starts(background: Background, variants: Indices, flank: int) -> Indices:
    variants = np.sort(variants)
    are_apart = (np.diff(background.groups.of(variants)) == 0) & (np.diff(variants) > 2 * flank)
    halfway = (variants[:-1] + variants[1:] + 1) // 2
    return np.union1d(background.groups.starts, halfway[are_apart])


def _unlinked(
    cofactors: Cofactors, chromosomes: Indices, start: int, stop: int, flank: int
) -> tuple[int, ...]:
    """The cofactors that can take nothing from a locus in [start, stop).

    LD is checked on any chromosome, since a misplaced marker would otherwise erase its true locus.
    """
    variants = cofactors.variants
    nearest = np.clip(variants, start, stop - 1)
    is_near = (np.abs(variants - nearest) <= flank) & (
        chromosomes[nearest] == chromosomes[variants]
    )
    return tuple(
        place
        for place, linked in enumerate(cofactors.linked)
        if not (is_near[place] or np.any((start <= linked) & (linked < stop)))
    )
