"""From the options to one cohort: read, join and filter."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.cohort.conditions import with_conditions
from snpgrove.cohort.filters import poorly_called_samples
from snpgrove.cohort.genome import Genome, some_of
from snpgrove.cohort.haploid import with_haploid_calls
from snpgrove.cohort.join import (
    ABSENT,
    check_distinct,
    check_near_misses,
    distinct,
    matching_rows,
    no_overlap,
    sample_names,
)
from snpgrove.cohort.measurements import read_measurements
from snpgrove.cohort.model import Cohort, ledger
from snpgrove.cohort.phenotypes import add_traits
from snpgrove.cohort.repeats.merging import with_copies_merged
from snpgrove.cohort.sex_chromosomes import find_inheritance
from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.files.limits import check_size
from snpgrove.files.reading import existing, is_path
from snpgrove.genotypes.labels import NO_CHROMOSOME, VARIANT_COLUMNS
from snpgrove.genotypes.opening import open_genotypes
from snpgrove.genotypes.source import Concatenation, Genotypes, GenotypeSource, Selection
from snpgrove.numerics.arrays import Indices, Mask
from snpgrove.options import Options
from snpgrove.tables.sample_tables import read_sample_list

logger = logging.getLogger(__name__)

TABLE_OPTIONS = ("pheno", "covar", "keep", "remove", "extract", "exclude", "structure_extract")


def load_cohort(
    options: Options, scratch: Path, runner: Runner, *, with_traits: bool = True
) -> Cohort:
    """Formats that cannot be read in place are packed under `scratch`, once."""
    parts = _checked_parts(options, scratch, runner)
    samples = parts[0][1].samples
    reasons = _list_reasons(samples, options)
    genome = Genome(_joined_variants(parts))
    scanned = genome.scanned(options)
    listed = _remaining(reasons)
    source = _joined_source(parts, listed, genome.order, options)
    inheritance = find_inheritance(source, genome, samples["SEX"].to_numpy()[listed], runner)
    failed = poorly_called_samples(source, scanned, inheritance, options, runner)
    reasons[reasons.index[listed][failed]] = "--mind"
    kept, inheritance = _remaining(reasons), inheritance.among(~failed)
    dropped = ledger(samples, reasons)
    for reason, count in dropped["REASON"].value_counts().items():
        logger.info("%s removed %d samples.", reason, count)
    source = with_haploid_calls(_joined_source(parts, kept, genome.order, options), inheritance)
    chromosomes = f"{len(genome.keys)} chromosome" + "s" * (len(genome.keys) > 1)
    logger.info(
        "The cohort has %d samples and %d variants on %s, as %s.",
        *(source.n_samples, source.n_variants, chromosomes),
        "dosages" if source.has_dosages else "hard calls",
    )
    cohort = Cohort(
        source=source,
        samples=samples.loc[kept, ["FID", "IID", "SEX"]].reset_index(drop=True),
        variants=genome.variants,
        chromosomes=genome.chromosomes,
        sex_linked=inheritance.sex_linked,
        sex_limited=inheritance.sex_limited,
        is_haploid=inheritance.is_haploid,
        sexes=inheritance.sexes,
        is_single=inheritance.is_single,
        scanned=scanned,
        structure_variants=genome.structure_variants(options, inheritance.is_autosomal),
        traits=[],
        skipped_traits={},
        dropped_samples=dropped,
        entries=samples.loc[kept, ["FID", "IID"]].reset_index(drop=True).reset_index(names="LINE"),
        ploidy=_ploidy([part for _, part in parts]),
    )
    if not with_traits:
        return cohort
    if options.merge_copies:
        cohort = with_copies_merged(cohort, runner)
    found = with_conditions(read_measurements(options, samples, kept), cohort, options.condition)
    return add_traits(cohort, found, options.trait_type, options.transform)


def load_genotypes(options: Options, scratch: Path, runner: Runner) -> Genotypes:
    """The listed samples and variants, in genome order. No call is filtered or reinterpreted."""
    parts = _checked_parts(options, scratch, runner)
    samples, genome = parts[0][1].samples, Genome(_joined_variants(parts))
    kept, scanned = _remaining(_list_reasons(samples, options)), genome.scanned(options)
    source = _joined_source(parts, kept, genome.order[scanned], options)
    variants = genome.variants.iloc[scanned].reset_index(drop=True)
    return Genotypes(source, samples[kept].reset_index(drop=True), variants)


def _checked_parts(options: Options, scratch: Path, runner: Runner) -> list[tuple[str, Genotypes]]:
    for table in filter(is_path, (getattr(options, name) for name in TABLE_OPTIONS)):
        existing(table)  # a missing one is reported before the genotypes are converted
    parts = list(open_genotypes(options, scratch, runner))
    for name, part in parts:
        check_size(name, len(part.samples), len(part.variants))
        check_distinct(part.samples, name)
    return parts


def _ploidy(parts: list[Genotypes]) -> int:
    ploidy = max(parts, key=lambda part: len(part.variants)).ploidy
    if ploidy > 2:
        logger.info("The ploidy is %d. BETA is for one copy of the allele.", ploidy)
    return ploidy


def _list_reasons(samples: pd.DataFrame, options: Options) -> pd.Series:
    """The flag that drops each sample, or nothing."""
    reasons = pd.Series("", index=samples.index)
    if options.remove is not None:
        reasons[_listed(samples, options.remove, "--remove")] = "--remove"
    if options.keep is not None:
        reasons[~_listed(samples, options.keep, "--keep")] = "--keep"
    return reasons


def _listed(samples: pd.DataFrame, value: Any, flag: str) -> Mask:
    ids = distinct(read_sample_list(value, samples, flag))
    origin = str(value) if is_path(value) else f"the {flag} list"
    rows = matching_rows(samples, ids, origin)
    check_near_misses(samples, ids, rows, origin)
    listed = rows != ABSENT
    if not listed.any():
        if flag == "--keep":
            raise no_overlap(samples, ids, origin)
        logger.warning("%s lists no genotyped sample.", flag)
    return listed


def _remaining(reasons: pd.Series) -> Mask:
    kept = (reasons == "").to_numpy()
    if not kept.any():
        flags = " and ".join(sorted(set(reasons)))
        raise InputError(f"No sample is left after {flags}. Loosen the filters.")
    return kept


def _joined_variants(parts: list[tuple[str, Genotypes]]) -> pd.DataFrame:
    tables = [part.variants.filter([*VARIANT_COLUMNS, "INFO"]) for _, part in parts]
    variants = pd.concat(tables, ignore_index=True)
    check_size("The cohort", 1, len(variants))
    if not variants["POS"].any() and (variants["CHROM"] == NO_CHROMOSOME).all():
        logger.info("The genotypes have no map, so positions count the variants in their order.")
        return variants.assign(POS=np.arange(1, len(variants) + 1))
    return variants


def _joined_source(
    parts: list[tuple[str, Genotypes]], kept: Mask, order: Indices, options: Options
) -> GenotypeSource:
    """All files' variants in genome order, over the first file's kept samples."""
    first_name, first = parts[0]
    sources = [Selection(first.source, np.flatnonzero(kept))]
    for name, part in parts[1:]:
        rows = matching_rows(first.samples, part.samples, name)
        _check_absent(first.samples[kept & (rows == ABSENT)], first_name, name)
        extra = part.samples.drop(part.samples.index[rows[rows != ABSENT]])
        if len(extra):
            extra = extra[_list_reasons(part.samples, options)[extra.index] == ""]
        _check_absent(extra, name, first_name)
        sources.append(Selection(part.source, rows[kept]))
    return Selection(Concatenation(sources) if len(sources) > 1 else sources[0], variants=order)


def _check_absent(samples: pd.DataFrame, present_in: str, absent_from: str) -> None:
    if len(samples):
        raise InputError(
            f"{absent_from} lacks {len(samples):,} samples of {present_in}: "
            f"{some_of(sample_names(samples))}. Every genotype file needs the same samples, in any "
            "order. Choose those in common with --keep or --remove."
        )
