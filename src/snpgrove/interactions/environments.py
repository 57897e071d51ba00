"""Variants whose effect differs among the environments of a trial.

Each environment's contrast with the others is scanned as a trait, under a null model of its own,
since polygenic effects differ by environment too. A variant's P is the best of the contrasts',
times their number, which holds however they are correlated. Like any pair, it must hold on a second
scale too.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
from snpgrove.interactions.environment_scales import rescaled
from snpgrove.null.design import build_design, design_key
from snpgrove.null.marker_survey import Markers
from snpgrove.null.null_model import NullModel, null_model_of
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.numerics.small_groups import shown_deviation, shown_mean
from snpgrove.options import Options
from snpgrove.scan.plan import Region, plan_regions, region_bytes
from snpgrove.scan.variants import p_from_log
from snpgrove.signals.analysis import Analysis

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Scanner:
    cohort: Cohort
    ancestry: Ancestry
    markers: Markers
    analysis: Analysis
    runner: Runner

    def scans(self, contrasts: list[Contrast], variants: Indices) -> Iterator[Measures]:
        design, runner = self.analysis.null.design, self.runner
        options = replace(self.analysis.options, trait_link=None)
        for trait in (contrast.trait for contrast in contrasts):
            if design.key != design_key(trait):
                design = build_design(
                    self.cohort, trait, self.ancestry, self.markers, options, runner
                )
            shared = null_model_of(trait, design, options, runner), options
            regions = plan_regions(design, variants)
            label, size = f"Scanning {trait.name}", region_bytes(design.n_samples, regions)
            yield Measures.joined(runner.map(_test, shared, regions, label=label, task_bytes=size))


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
    scanner = _Scanner(cohort, ancestry, markers, analysis, runner.unsaved())
    scans = list(scanner.scans(contrasts, analysis.usable.numbers))
    each = _on_both_scales(contrasts, scans, environment, scanner)
    found = _significant(contrasts, scans, each, cohort, analysis)
    rows = [row | {"ID2": environment.name} for row in found]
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


def _test(shared: tuple[NullModel, Options], region: Region) -> Measures:
    null, options = shared
    model = null.local(region.group)
    return measure(model.source.read, region.variants, model, options, tests=True)


def _on_both_scales(
    contrasts: list[Contrast], scans: list[Measures], environment: Term, scanner: _Scanner
) -> Floats:
    """(contrasts, usable variants): the weaker log p of the two scales; 0 if their signs differ.

    Only what is significant on the trait's own scale is tested on the other, and the rest is 0.
    """
    analysis = scanner.analysis
    own = np.array([np.where(scan.error == 0, scan.log_p, 0) for scan in scans])
    each, hits, numbers = np.zeros_like(own), _hits(own, analysis), analysis.usable.numbers
    if not len(hits):
        return each
    loci = np.union1d(analysis.loci.index, analysis.locus_map.leads(numbers[hits]))
    repeats = rescaled(analysis.null, environment, loci.astype(np.int64))
    rows = np.sort(hits)
    places = {contrast.labels: place for place, contrast in enumerate(contrasts)}
    others = environment_contrasts(analysis.null.trait, repeats, environment)
    matched = [other for other in others if other.labels in places]
    for other, scan in zip(matched, scanner.scans(matched, numbers[rows]), strict=True):
        place = places[other.labels]
        agrees = scan.beta * scans[place].beta[rows] > 0
        each[place, rows] = np.maximum(own[place, rows], scan.log_p) * agrees
    return each


def _best_log_p(each: Floats) -> Floats:
    return np.minimum(each.min(axis=0) + np.log(len(each)), 0)


def _hits(each: Floats, analysis: Analysis) -> Indices:
    """The rows of the significant variants, best first."""
    log_p = _best_log_p(each)
    rows = np.flatnonzero(log_p < np.log(analysis.threshold))
    return rows[np.argsort(log_p[rows], kind="stable")]


def _significant(
    contrasts: list[Contrast],
    scans: list[Measures],
    each: Floats,
    cohort: Cohort,
    analysis: Analysis,
) -> Iterator[dict[str, Any]]:
    numbers = analysis.usable.numbers
    for lead in analysis.locus_map.leads(numbers[_hits(each, analysis)]):
        row = np.searchsorted(numbers, lead)
        best = int(each[:, row].argmin())
        p_value = float(p_from_log(_best_log_p(each[:, [row]]))[0])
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
