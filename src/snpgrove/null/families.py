"""Which ancestry axes are fixed effects in families and inbred lines.

Each axis there is partly made of the tested chromosome's haplotypes. As a fixed effect it absorbs a
few percent of every locus, while the exact mixed model describes the same structure. So the axes
are left to the kinship, unless the trait follows one further than the kinship explains.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from snpgrove.cohort.model import Trait
from snpgrove.execution.runner import Runner
from snpgrove.null.background import MOST_EXACT_RELATED, Background, Markers, adjustments
from snpgrove.null.heritability import FEWEST_MARKERS, column_chi_squares
from snpgrove.numerics.arrays import Mask
from snpgrove.options import Options

# Families make more axes significant than this. A few markers in LD spread the kinship too.
MAIN_AXES = 5
# Large loci push a trait along the main axes, so their bar is high (p = 0.0001). A later axis may
# be a genotyping batch, which the kinship hardly sees (p = 0.001).
MAIN_CHI_SQUARE, LATER_CHI_SQUARE = 15.0, 10.8


@dataclass(frozen=True)
class Backgrounds:
    """The forms of one background, whose first covariates are `n_axes` axes."""

    common: Background
    n_axes: int
    are_related: bool
    _forms: dict[int, Background] = field(default_factory=dict)

    @classmethod
    def of(
        cls, common: Background, n_axes: int, markers: Markers, options: Options, runner: Runner
    ) -> "Backgrounds":
        has_kinship = options.may_be_mixed and len(markers.variants) >= FEWEST_MARKERS
        is_small = common.source.n_samples <= MOST_EXACT_RELATED
        if not (has_kinship and is_small and n_axes and options.pcs == "auto"):
            return cls(common, n_axes, False)
        are_lines = markers.heterozygosity.is_inbred
        return cls(
            common, n_axes, are_lines or (n_axes > MAIN_AXES and common.shows_families(runner))
        )

    def for_trait(self, trait: Trait, runner: Runner) -> Background:
        if not self.are_related:
            return self.common
        # The kinship misjudges risks that differ by ancestry, most of all where they are near 0.
        usual = min(MAIN_AXES, self.n_axes) if trait.binary else 0
        # A confounder seldom lies along one axis alone, so one that is followed brings them all.
        if usual < self.n_axes and self._followed(trait, runner)[usual:].any():
            return self._form(self.n_axes)
        return self._form(usual)

    def _followed(self, trait: Trait, runner: Runner) -> Mask:
        free = self._form(0)
        adjustment, axes = free.kinship.adjustment, self.common.covariates[:, : self.n_axes]
        chi_squares = column_chi_squares(
            free.decompose(runner),
            adjustment.residuals(trait.values),
            adjustment.residuals(axes.T),
            self.common.adjustment.degrees_of_freedom,
        )
        is_main = np.arange(self.n_axes) < MAIN_AXES
        return chi_squares > np.where(is_main, MAIN_CHI_SQUARE, LATER_CHI_SQUARE)

    def _form(self, count: int) -> Background:
        """Traits with as many fixed axes share it, and so its spectrum."""
        if count not in self._forms:
            self._forms[count] = _with_fixed_axes(self.common, count, self.n_axes)
        return self._forms[count]


def _with_fixed_axes(common: Background, count: int, n_axes: int) -> Background:
    """With none, the axes leave only the score tests. Otherwise the later ones are dropped."""
    covariates = np.delete(common.covariates, slice(count, n_axes), axis=1)
    fixed_effects, on_x = adjustments(covariates, common.sexes)
    form = replace(
        common,
        key=f"{common.key}-{count}",
        kinship=replace(common.kinship, adjustment=fixed_effects),
        x_fixed_effects=on_x,
        fixed_axes=count,
    )
    if count == 0:
        return form
    return replace(form, covariates=covariates, adjustment=fixed_effects, x_adjustment=on_x)
