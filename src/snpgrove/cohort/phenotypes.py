"""Each trait with its own samples and covariates, so that none depends on its companions."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from snpgrove.cohort.covariates import (
    REDUNDANT,
    Design,
    Term,
    covariate_design,
    predictor_design,
)
from snpgrove.cohort.genome import some_of
from snpgrove.cohort.measurements import Measurements
from snpgrove.cohort.model import Cohort, Factor, Repeats, Trait, ledger
from snpgrove.cohort.repeats.group_effects import fit_within
from snpgrove.cohort.repeats.line_values import (
    LineValues,
    Measured,
    as_measured,
    level_numbers,
    line_values,
    precisions,
)
from snpgrove.cohort.traits import Outcome, file_stems, read_outcomes
from snpgrove.cohort.transforms import transformed
from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats, Indices, standardised

logger = logging.getLogger(__name__)

SPARE_SAMPLES = 3  # for the intercept, a variant and the residual
USABLE, TIED = 0, 1  # the first reasons of `_Builder`


def add_traits(
    cohort: Cohort, measurements: Measurements, trait_type: str, transform: str
) -> Cohort:
    """A trait that cannot be analysed is skipped, unless no other can be."""
    skipped: dict[str, str] = {}
    outcomes: list[Outcome] = []
    for name, column in measurements.traits:
        with _skipping(name, skipped):
            outcomes += read_outcomes(column, name, trait_type)
    names = Counter(outcome.name for outcome in outcomes)
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"Two traits or classes are named {twice[0]}. Rename one column.")
    stems = file_stems(list({*names, *(outcome.parent for outcome in outcomes if outcome.parent)}))
    lines = cohort.entries["LINE"].to_numpy()[measurements.samples]
    builder = _Builder(measurements, lines, cohort.samples, stems)
    traits = []
    for outcome in outcomes:
        with _skipping(outcome.name, skipped):
            traits.append(builder.trait(transformed(outcome, transform)))
    if not traits:
        raise InputError(next(iter(skipped.values())))
    for name, reason in skipped.items():
        logger.warning("Skipped the trait %s. %s", name, reason)
    return replace(cohort, traits=traits, skipped_traits=skipped)


@contextmanager
def _skipping(name: str, skipped: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        skipped[name] = str(error)


@dataclass(frozen=True)
class _Frame:
    """What traits with the same usable rows have in common."""

    design: Design
    correlations: Floats  # of the design's columns
    predictors: Design
    dropped: pd.DataFrame


class _Builder:
    """Makes traits from outcomes. Thousands of them may share one frame."""

    def __init__(
        self, found: Measurements, lines: Indices, samples: pd.DataFrame, stems: dict[str, str]
    ) -> None:
        self.found, self.lines, self.samples, self.stems = found, lines, samples, stems
        self.frames: dict[tuple[object, ...], _Frame] = {}
        terms = [*found.covariates, *found.predictors]
        self.reasons = np.array(
            [
                "",
                "a status on which its measurements are evenly split",
                *(f"no value for the covariate {term.name}" for term in terms),
                "no value for the trait",
            ],
            object,
        )
        self.faults = np.zeros(len(lines), np.int32)  # each row's reason, whatever the trait
        for number, term in reversed(list(enumerate(terms, TIED + 1))):
            self.faults[term.missing] = number

    def trait(self, outcome: Outcome) -> Trait:
        row_faults = np.where(np.isnan(outcome.values), len(self.reasons) - 1, self.faults)
        faults = np.full(len(self.samples), len(self.reasons))
        np.minimum.at(faults, self.lines, row_faults)
        rows = np.flatnonzero(row_faults == USABLE)
        _check_values(outcome, outcome.values[rows])
        by_line = self._by_line(outcome, rows)
        faults[(faults == USABLE) & np.isnan(by_line.values)] = TIED
        self._log_faults(outcome, faults)
        present = np.flatnonzero(faults == USABLE)
        values = by_line.values[present]
        _check_values(outcome, values)
        key = np.packbits(row_faults == USABLE).tobytes(), faults.tobytes(), *by_line.absorbed
        if key not in self.frames:
            self.frames[key] = self._frame(outcome, by_line, faults)
        frame = self.frames[key]
        _check_design(outcome, values, frame)
        _log_trait(outcome, values, frame.design)
        weights, factors = _noise_terms(outcome, by_line, present, frame.design)
        return Trait(
            name=outcome.name,
            parent=outcome.parent,
            file_stem=self.stems[outcome.name],
            parent_stem=self.stems[outcome.parent] if outcome.parent else None,
            binary=outcome.case_label is not None,
            case_label=outcome.case_label,
            samples=present,
            values=values,
            covariates=frame.design.matrix,
            covariate_names=frame.design.names,
            predictors=frame.predictors.matrix,
            predictor_names=frame.predictors.names,
            dropped_samples=frame.dropped,
            terms=self._terms(by_line),
            weights=weights,
            factors=factors,
            repeats=_repeats(outcome, by_line),
        )

    def _by_line(self, outcome: Outcome, rows: Indices) -> LineValues:
        measured = Measured(
            self.lines, outcome.values, self.found.covariates, self.found.predictors
        )
        if len(self.lines) == len(self.samples):
            return as_measured(measured, rows)
        binary = outcome.case_label is not None
        return line_values(measured.take(rows), len(self.samples), binary=binary)

    def _terms(self, by_line: LineValues) -> list[Term]:
        """A line with no usable measurement keeps its values as read, for its prediction."""
        # A variant's product with its own neighbours would pass for an interaction.
        terms = [t for t in (*by_line.covariates, *by_line.predictors) if not t.is_variant]
        if len(self.lines) == len(self.samples):
            return terms
        read = {term.name: term for term in (*self.found.covariates, *self.found.predictors)}
        for term in terms:
            rows = np.flatnonzero(term.missing[self.lines] & ~read[term.name].missing)
            lines, firsts = np.unique(self.lines[rows], return_index=True)
            term.values[lines] = read[term.name].values[rows[firsts]]
        return terms

    def _frame(self, outcome: Outcome, by_line: LineValues, faults: Indices) -> _Frame:
        present = np.flatnonzero(faults == USABLE)
        design = covariate_design(by_line.fixed, present, outcome.name)
        return _Frame(
            design,
            design.matrix.T @ design.matrix / len(present),
            predictor_design(by_line.predictors, present, outcome.name),
            ledger(self.samples, pd.Series(self.reasons[faults])),
        )

    def _log_faults(self, outcome: Outcome, faults: Indices) -> None:
        counts = np.bincount(faults, minlength=len(self.reasons))
        for fault in np.flatnonzero(counts[TIED:]) + TIED:
            left_out = f"left out {counts[fault]} samples with {self.reasons[fault]}"
            logger.info("%s: %s.", outcome.name, left_out)


def _noise_terms(
    outcome: Outcome, by_line: LineValues, present: Indices, design: Design
) -> tuple[Floats, list[Factor]]:
    """The weights and the factors."""
    weights: Floats = np.ones(len(present))
    if by_line.errors is None and not by_line.random:
        return weights, []
    levels = [level_numbers(term, present) for term in by_line.random]
    fit = fit_within(by_line.values[present], np.zeros_like(present), design.matrix, levels)
    if by_line.errors is not None:
        weights = precisions(by_line.errors[present], fit.noise)
    factors = [
        Factor(term.name, numbers, float(ratio))
        for term, numbers, ratio in zip(by_line.random, levels, fit.ratios, strict=True)
    ]
    for factor in factors:
        logger.info(
            "%s: %s has random effects, with %.2g times the variance of the noise.",
            *(outcome.name, factor.name, factor.ratio),
        )
    return weights, factors


def _repeats(outcome: Outcome, by_line: LineValues) -> Repeats | None:
    if (rows := by_line.adjusted) is None:
        return None
    if outcome.case_label is not None:
        how = "the status of most of them; --trait-type quantitative would give the share of cases"
    else:
        how = "their mean" + f" given {some_of(by_line.absorbed)}" * bool(by_line.absorbed)
    logger.info("%s: %d measurements. Each line has %s.", outcome.name, len(rows.lines), how)
    return Repeats(rows.lines, rows.values, rows.covariates, by_line.absorbed)


def _check_values(outcome: Outcome, values: Floats) -> None:
    if len(values) < SPARE_SAMPLES:
        raise InputError(
            f"Only {len(values)} samples have {outcome.name} and every covariate. Check the IDs, "
            "and leave out covariates with many missing values."
        )
    if np.ptp(values) == 0:
        raise InputError(
            f"{outcome.name} has only one class or value among the {len(values):,} samples that "
            "have every covariate. Leave out covariates with many missing values."
        )


def _check_design(outcome: Outcome, values: Floats, frame: _Frame) -> None:
    design = frame.design
    if len(values) < len(design.names) + SPARE_SAMPLES:
        raise InputError(
            f"{outcome.name} has {len(values):,} samples, too few for {len(design.names):,} "
            "columns of covariates. Choose fewer with --covar-name."
        )
    shared = standardised(values) @ design.matrix / len(values)
    if 1 - shared @ np.linalg.solve(frame.correlations, shared) <= REDUNDANT:
        raise InputError(
            f"The covariates ({some_of(design.term_names, 20)}) explain {outcome.name} wholly. "
            "If the trait is among them, choose the others with --covar-name."
        )


def _log_trait(outcome: Outcome, values: Floats, design: Design) -> None:
    if outcome.case_label is None:
        kind = f"quantitative, from {values.min():g} to {values.max():g}"
    else:
        cases = np.count_nonzero(values)
        kind = (
            f"binary, with {cases} cases ({outcome.case_label}) and "
            f"{len(values) - cases} controls ({outcome.control_label})"
        )
    covariates = some_of(design.term_names, 50) if design.names else "none"
    logger.info("%s: %d samples; %s. Covariates: %s.", outcome.name, len(values), kind, covariates)
