"""What becomes of the ancestry axes in families and inbred lines.

Each axis there is partly made of the tested chromosome's haplotypes. As a fixed effect it absorbs a
few percent of every locus, while the exact mixed model describes the same structure.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import Runner
from snpgrove.options import Options
from snpgrove.structure.background import MOST_EXACT_RELATED, Background, Markers, adjustments
from snpgrove.structure.heritability import FEWEST_MARKERS

INBRED_HETEROZYGOSITY = 0.05
# Families make more axes significant than this. A few markers in LD spread the kinship too.
FEW_AXES = 5


def background_chooser(
    common: Background, n_axes: int, markers: Markers, options: Options, runner: Runner
) -> Callable[[Trait], Background]:
    """Gives each trait its form of a background whose first covariates are `n_axes` axes."""
    if not _are_families_or_lines(common, n_axes, markers, options, runner):
        return lambda _: common
    few, free = _with_few_axes(common, n_axes), _with_free_axes(common, n_axes)

    # The kinship misjudges risks that differ by ancestry, most of all where they are near 0.
    return lambda trait: few if trait.binary else free


def _are_families_or_lines(
    background: Background, n_axes: int, markers: Markers, options: Options, runner: Runner
) -> bool:
    if not options.may_be_mixed or options.pcs != "auto" or len(markers.variants) < FEWEST_MARKERS:
        return False
    if np.median(markers.heterozygosity.halves) < INBRED_HETEROZYGOSITY:
        return n_axes > 0 and background.source.n_samples <= MOST_EXACT_RELATED
    return n_axes > FEW_AXES and background.shows_families(runner)


def _with_few_axes(background: Background, n_axes: int) -> Background:
    """The later axes, which describe single families, are dropped."""
    covariates = np.delete(background.covariates, slice(FEW_AXES, n_axes), axis=1)
    adjustment, on_x = adjustments(covariates, background.sexes)
    return replace(
        background,
        key=f"{background.key}-few",
        covariates=covariates,
        adjustment=adjustment,
        x_adjustment=on_x,
        kinship=replace(background.kinship, adjustment=adjustment),
        x_fixed_effects=on_x,
        related_axes=min(n_axes, FEW_AXES),
    )


def _with_free_axes(background: Background, n_axes: int) -> Background:
    """The axes leave the score tests, and stay in everything else."""
    fixed_effects, on_x = adjustments(background.covariates[:, n_axes:], background.sexes)
    kinship = replace(background.kinship, adjustment=fixed_effects)
    key = f"{background.key}-free"
    return replace(background, key=key, kinship=kinship, x_fixed_effects=on_x, related_axes=0)
