"""What each model is to predict, with its covariates and folds."""

import logging
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.cohort.covariates import Term
from snpgrove.cohort.genome import some_of
from snpgrove.cohort.join import find_columns, join_table, sample_names
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats, Indices, random_stream, standardised
from snpgrove.options import Options
from snpgrove.prediction.covariate_columns import Covariate, stacked_columns
from snpgrove.prediction.learning.lessons import FixedFit
from snpgrove.tables.sample_tables import open_table

logger = logging.getLogger(__name__)

DEFAULT_FOLDS, MOST_FOLDS = 5, 100
FEWEST_SAMPLES, FEWEST_CASES = 30, 5
FAMILY = "FID"


@dataclass(frozen=True, eq=False)
class Target:
    """A trait, or all the classes of a categorical one."""

    name: str
    file_stem: str
    trait: Trait  # or its first class
    classes: list[str]
    values: Floats  # (outcomes, the trait's samples)
    covariates: list[Covariate]
    columns: Floats  # of the covariates, over all of the cohort's samples
    folds: Indices
    fold_names: list[str]


def parse_folds(folds: int | str | None) -> int | str:
    """A number of folds, or the name of a column."""
    text = str(DEFAULT_FOLDS if folds is None else folds)
    if not text.removeprefix("-").isdecimal():
        return text
    if not 2 <= int(text) <= MOST_FOLDS:
        raise InputError(f"--folds is {text}, but must be from 2 to {MOST_FOLDS}, or a column.")
    return int(text)


def find_targets(cohort: Cohort, options: Options, folds: int | str) -> list[Target]:
    """A trait that cannot be modelled is skipped, unless no other can be."""
    classes: dict[str, list[Trait]] = defaultdict(list)
    for trait in cohort.traits:
        if (trait.parent or trait.name).casefold() != str(folds).casefold():
            classes[trait.parent or trait.name].append(trait)
    if not classes:
        raise InputError(f"--folds names {folds}, which is the trait. Name another column.")
    labels = _fold_labels(cohort, options, folds) if isinstance(folds, str) else folds
    targets, faults = [], {}
    for name, traits in classes.items():
        try:
            targets.append(_target(name, traits, cohort, options, labels))
        except InputError as error:
            faults[name] = error
    if not targets:
        raise next(iter(faults.values()))
    for name, fault in faults.items():
        logger.warning("Skipped the trait %s. %s", name, fault)
    return targets


def _target(
    name: str, traits: list[Trait], cohort: Cohort, options: Options, folds: int | Term
) -> Target:
    trait, values = traits[0], np.array([trait.values for trait in traits])
    _check_size(name, traits)
    terms = _known_terms(trait, options)
    covariates = [Covariate.of(term, trait.samples) for term in terms]
    columns = stacked_columns(covariates, terms, len(cohort.samples))
    if trait.repeats is not None and not trait.binary:
        values[0] -= _design_effects(trait, columns[:, trait.samples])
    if isinstance(folds, int):
        numbers = _dealt(np.arange(1, len(values) + 1) @ values, folds, options.seed)
        names = [str(number + 1) for number in range(numbers.max() + 1)]
    else:
        numbers, names = _own_folds(folds, trait, cohort)
    classes = [trait.case_label for trait in traits if trait.case_label is not None]
    stem = trait.parent_stem or trait.file_stem
    return Target(name, stem, trait, classes, values, covariates, columns, numbers, names)


def _check_size(name: str, traits: list[Trait]) -> None:
    count = len(traits[0].samples)
    if count < FEWEST_SAMPLES:
        raise InputError(
            f"{name} has {count} samples, but a model needs {FEWEST_SAMPLES} to be trained and "
            "judged. Check the IDs and the covariates' missing values, or leave the trait out."
        )
    for trait in traits:
        cases = int(trait.values.sum())
        if trait.binary and min(cases, count - cases) < FEWEST_CASES:
            raise InputError(
                f"{name} is {trait.case_label} in {cases} of {count:,} samples, but a model needs "
                f"{FEWEST_CASES} with and without each class. Merge classes, or write NA for it."
            )


def _known_terms(trait: Trait, options: Options) -> list[Term]:
    """Those that a new sample can have. The sites and blocks that a trial implies are not."""
    given = (options.covar is not None, options.covar_name, options.cat_covar, options.predictor)
    random = {factor.name for factor in trait.factors} | {options.environment}
    terms = [term for term in trait.terms if any(given) and term.name not in random]
    return [term for term in terms if np.ptp(term.values[trait.samples]) > 0]


def _design_effects(trait: Trait, known: Floats) -> Floats:
    """What the rest of a trial's design adds to each line's value, beside the known covariates."""
    weights = trait.weights
    whole = FixedFit(np.vstack([standardised(known.T).T, trait.covariates.T]), weights)
    return FixedFit(known, weights).residual(trait.values) - whole.residual(trait.values)


def _dealt(values: Floats, count: int, seed: int) -> Indices:
    """Random folds that each get one of every `count` neighbouring values.

    A fold with a high mean would be predicted from a low one, which makes accuracy seem negative.
    """
    stream, count = random_stream(seed, "folds"), min(count, len(values))
    order = np.lexsort((stream.random(len(values)), values))
    hands = stream.permuted(np.tile(np.arange(count), (len(values) // count + 1, 1)), axis=1)
    return hands.ravel()[np.argsort(order)]


def _fold_labels(cohort: Cohort, options: Options, name: str) -> Term:
    """For each line, from the first of its rows that has one, so that its copies stay together."""
    entries = cohort.entries
    lines = entries["LINE"].to_numpy()
    if name.upper() == FAMILY:
        codes, found = pd.factorize(entries["FID"], sort=True)
        labels = list(found)
    elif options.pheno is None:
        raise InputError(f"--folds names the column {name}. Give its table with --pheno.")
    else:
        table = open_table(options.pheno, entries, "--pheno", "PHENO")
        (column,) = find_columns(table, [name], "--folds").keys()
        is_trial = options.environment is not None
        joined = join_table(table, [column], entries, lines >= 0, is_trial=is_trial)
        (codes, labels), lines = joined.columns[column].categories(), lines[joined.samples]
    present, firsts = np.unique(lines[codes >= 0], return_index=True)
    values = np.full(len(cohort.samples), -1)
    values[present] = codes[codes >= 0][firsts]
    return Term(name, values, labels)


def _own_folds(term: Term, trait: Trait, cohort: Cohort) -> tuple[Indices, list[str]]:
    if len(lacking := trait.samples[term.missing[trait.samples]]):
        names = some_of(sample_names(cohort.samples.iloc[lacking]))
        raise InputError(
            f"--folds {term.name} is missing for {names}. Give a fold to every sample that has "
            f"{trait.parent or trait.name}."
        )
    levels, numbers = np.unique(term.values[trait.samples], return_inverse=True)
    left = len(numbers) - np.bincount(numbers).max()
    if not 2 <= len(levels) <= MOST_FOLDS or left < FEWEST_SAMPLES // 2:
        raise InputError(
            f"--folds {term.name} gives {len(levels):,} folds, and the largest leaves {left:,} "
            f"samples to train on. From 2 to {MOST_FOLDS} folds are needed, each leaving "
            f"{FEWEST_SAMPLES // 2}. Regroup the samples, or give a number."
        )
    return numbers, [(term.labels or [])[level] for level in levels]
