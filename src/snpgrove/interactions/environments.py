"""Variants whose effect differs among the environments of a trial.

Each environment's contrast with the others is scanned as a trait, under a null model of its own,
since polygenic effects differ by environment too. A variant's P is the best of the contrasts',
times their number, which holds however they are correlated.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.ancestry.inference import Ancestry
from snpgrove.association.measure import Measures, measure
from snpgrove.cohort.covariates import Term
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.cohort.repeats.contrasts import FEWEST_LINES, Contrast, environment_contrasts
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.null.design import build_design, design_key
from snpgrove.null.marker_survey import Markers
from snpgrove.null.null_model import NullModel, null_model_of
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.numerics.small_groups import shown_deviation, shown_mean
from snpgrove.options import Options
from snpgrove.scan.plan import Region, plan_regions, region_bytes
from snpgrove.scan.variants import p_from_log
from snpgrove.signals.analysis import Analysis

logger = logging.getLogger(__name__)


def with_environment_pairs(
    pairs: pd.DataFrame,
    cohort: Cohort,
    ancestry: Ancestry,
    markers: Markers,
    analysis: Analysis,
    runner: Runner,
) -> pd.DataFrame:
    """The pairs, with a row for each locus whose effect differs by --environment."""
    trait, name = analysis.null.trait, analysis.options.environment
    if name is None:
        return pairs
    environment, contrasts = _contrasts(trait, name)
    if environment is None or not contrasts:
        logger.warning(
            f"{trait.name}: effects were not compared by {name}, which needs {FEWEST_LINES} lines "
            "that were measured in one environment and also in another."
        )
        return pairs
    scans = list(_scans(contrasts, cohort, ancestry, markers, analysis, runner.unsaved()))
    rows = [
        row | {"ID2": environment.name} for row in _significant(contrasts, scans, cohort, analysis)
    ]
    logger.info(f"{trait.name}: loci whose effect differs by {environment.name}: {len(rows):,}.")
    added = pd.DataFrame(rows).reindex(columns=pairs.columns).astype(pairs.dtypes)
    table = pd.concat([pairs, added]).sort_values("P", kind="stable", ignore_index=True)
    table.attrs = pairs.attrs
    return table


def _contrasts(trait: Trait, name: str) -> tuple[Term | None, list[Contrast]]:
    if trait.repeats is not None:
        for term in trait.repeats.covariates:
            if term.name.casefold() == name.casefold():
                return term, list(environment_contrasts(trait, trait.repeats, term))
    return None, []


def _scans(
    contrasts: list[Contrast],
    cohort: Cohort,
    ancestry: Ancestry,
    markers: Markers,
    analysis: Analysis,
    runner: Runner,
) -> Iterator[Measures]:
    """Of the variants that the trait's own scan could use."""
    design, options = analysis.null.design, replace(analysis.options, trait_link=None)
    for trait in (contrast.trait for contrast in contrasts):
        if design.key != design_key(trait):
            design = build_design(cohort, trait, ancestry, markers, options, runner)
        shared = null_model_of(trait, design, options, runner), options
        regions = plan_regions(design, analysis.usable.numbers)
        label, size = f"Scanning {trait.name}", region_bytes(design.n_samples, regions)
        yield Measures.joined(runner.map(_test, shared, regions, label=label, task_bytes=size))


def _test(shared: tuple[NullModel, Options], region: Region) -> Measures:
    null, options = shared
    model = null.local(region.group)
    return measure(model.source.read, region.variants, model, options, tests=True)


def _significant(
    contrasts: list[Contrast], scans: list[Measures], cohort: Cohort, analysis: Analysis
) -> Iterator[dict[str, Any]]:
    numbers = analysis.usable.numbers
    each = np.array([np.where(scan.error == 0, scan.log_p, 0) for scan in scans])
    log_p = np.full(cohort.source.n_variants, np.nan)
    log_p[numbers] = np.minimum(each.min(axis=0) + np.log(len(scans)), 0)
    hits = np.flatnonzero(log_p < np.log(analysis.threshold))
    for lead in analysis.locus_map.leads(hits[np.argsort(log_p[hits], kind="stable")]):
        row = np.searchsorted(numbers, lead)
        best = int(each[:, row].argmin())
        p_value = float(p_from_log(log_p[[lead]])[0])
        yield _described(cohort, lead, contrasts[best]) | {
            "P": p_value,
            "P_ADJ": min(p_value * analysis.options.alpha / analysis.threshold, 1.0),
            "DF": 1,
            "CHISQ": float(chi_square_from_log_p(each[best, [row]])[0]),
            "BETA": scans[best].beta[row],
            "SE": scans[best].standard_error[row],
            "FOUND_BY": "environments",
        }


def _described(cohort: Cohort, number: int, contrast: Contrast) -> dict[str, Any]:
    """The variant, and its genotypes' means in the environment that stands out and in the rest."""
    variant = cohort.variants.iloc[number]
    row = {f"{name}1": variant[name] for name in ("ID", "CHROM", "POS")} | {"A1_1": variant["ALT"]}
    row |= {f"LEVEL_{side}": label for side, label in enumerate(contrast.labels)}
    calls = np.rint(Selection(cohort.source, contrast.trait.samples).read(np.array([number]))[0])
    for call in range(3):
        row[f"N_{call}2"] = 0
        for side, values in enumerate(contrast.sides[:, calls == call]):
            row[f"N_{call}{side}"] = len(values)
            row[f"MEAN_{call}{side}"] = shown_mean(values)
            row[f"SD_{call}{side}"] = shown_deviation(values)
    return row
