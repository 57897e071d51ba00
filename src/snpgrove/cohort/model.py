"""Genotypes, traits and covariates after they have been joined and checked."""

from dataclasses import dataclass

import pandas as pd

from snpgrove.cohort.covariates import Term
from snpgrove.genotypes.source import GenotypeSource
from snpgrove.numerics.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Factor:
    """A covariate with many small levels, such as cage, whose effects are drawn at random."""

    name: str
    levels: Indices  # from 0, for each of the trait's samples
    ratio: float  # the variance of a level's effect, over that of the noise at weight 1


@dataclass(frozen=True)
class Repeats:
    """The measurements behind a trait's values, where a line may have several."""

    lines: Indices  # sorted; each measurement's line, among the cohort's samples
    values: Floats  # less the covariates' effects within lines
    covariates: list[Term]  # with a value for each measurement
    absorbed: list[str]  # the covariates that the trait's values are already free of


@dataclass(frozen=True)
class Trait:
    """One outcome. Its own arrays have a row for each entry of `samples`."""

    name: str  # as the user wrote it; TRAIT.CLASS for a class of a categorical trait
    parent: str | None  # the categorical trait that this is a class of
    file_stem: str  # safe in a path and unique in the run
    parent_stem: str | None  # the same for the categorical trait's overall file
    binary: bool
    case_label: str | None  # what the table calls a case
    samples: Indices  # sorted; the cohort's samples with the trait and every covariate
    values: Floats  # float64; 0 and 1 when binary
    covariates: Floats  # (samples, columns): standardised, of full rank, without an intercept
    covariate_names: list[str]
    predictors: Floats  # (samples, columns): for the trees to split on, in their own units
    predictor_names: list[str]
    dropped_samples: pd.DataFrame  # FID, IID, REASON: the cohort's samples that this trait lacks
    terms: list[Term]  # the covariates and predictors as read, over all of the cohort's samples
    weights: Floats  # each value's precision, with a mean of 1; more for a line measured more often
    factors: list[Factor]
    repeats: Repeats | None = None


@dataclass(frozen=True)
class Cohort:
    """The samples that pass the filters, and all variants in genome order."""

    source: GenotypeSource
    samples: pd.DataFrame  # FID, IID, SEX
    variants: pd.DataFrame  # CHROM, POS, ID, REF, ALT; INFO if any file states imputation quality
    chromosomes: Indices  # int32 for each variant, rising from 0
    sex_linked: Mask  # the variants whose tests need sex in their null model
    sex_limited: Mask  # those of them on Y or W, which only the single samples carry
    is_haploid: Mask  # the variants of which no sample has two copies
    sexes: Floats  # (samples, columns) indicators, recorded or inferred; none without sex linkage
    is_single: Mask  # the samples with one X or Z
    scanned: Indices  # the variants within --extract, --exclude and --chr
    structure_variants: Indices  # the variants that may infer ancestry
    traits: list[Trait]
    skipped_traits: dict[str, str]  # why each cannot be analysed
    dropped_samples: pd.DataFrame  # FID, IID, REASON
    # FID, IID and LINE of every sample that passes the filters. LINE is its row in `samples`, which
    # samples with the same genotype share.
    entries: pd.DataFrame
    ploidy: int = 2  # genotypes run from 0 to 2 at any ploidy, so one copy is 2 / ploidy


def ledger(samples: pd.DataFrame, reasons: pd.Series) -> pd.DataFrame:
    """The samples that have a reason to be dropped; an empty reason is none."""
    dropped = samples.assign(REASON=reasons).loc[reasons != "", ["FID", "IID", "REASON"]]
    return dropped.reset_index(drop=True)
