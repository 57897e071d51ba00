"""A trained model: all that is needed to score new samples, and nothing of any one old sample."""

from dataclasses import dataclass

import pandas as pd

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.prediction.covariate_columns import Covariate
from snpgrove.prediction.parts import Placement, Score

NO_LOCUS = -1


@dataclass(frozen=True, repr=False)
class Predictor:
    trait: str
    file_stem: str
    classes: list[str]  # none for a quantitative trait, and the case's label for a binary one
    n_samples: int
    n_variants_read: int
    covariates: list[Covariate]
    variants: pd.DataFrame  # CHROM, POS, ID, REF, ALT
    means: Floats  # of each variant's ALT count
    call_rates: Floats
    importance: Floats  # each variant's share of the model
    loci: Indices  # for each variant, the lead of its locus or NO_LOCUS
    placement: Placement
    scores: list[Score]  # one, or one for each class

    @property
    def n_columns(self) -> int:
        """The inputs that come before the variants."""
        return sum(len(covariate.means) for covariate in self.covariates)

    def __repr__(self) -> str:
        sizes = f"{len(self.variants):,} variants, trained on {self.n_samples:,} samples"
        return f"<snpgrove model of {self.trait}: {sizes}>"
