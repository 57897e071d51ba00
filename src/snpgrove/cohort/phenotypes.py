"""Each trait with its own samples and covariates, so that none depends on its companions."""

import logging

import numpy as np
import pandas as pd

from snpgrove.cohort.covariates import (
    Design,
    Term,
    covariate_design,
    independent_columns,
    predictor_design,
    read_term,
)
from snpgrove.cohort.genome import some_of
from snpgrove.cohort.join import column_names, find_columns, joined_columns
from snpgrove.cohort.model import Trait, ledger
from snpgrove.cohort.traits import Outcome, file_stems, read_outcomes
from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Floats, Mask, standardised
from snpgrove.options import Options
from snpgrove.tables.cells import Column
from snpgrove.tables.sample_tables import SampleTable, open_table

logger = logging.getLogger(__name__)

FAM_TRAIT = "PHENO1"  # PLINK 2's name for it
PEDIGREE_COLUMNS = ("PAT", "MAT", "SID")  # in a .psam; they are IDs, not covariates
SPARE_SAMPLES = 3  # for the intercept, a variant and the residual


def load_traits(options: Options, samples: pd.DataFrame, kept: Mask) -> list[Trait]:
    """The traits over the kept ones of all genotyped samples."""
    outcomes = [
        outcome
        for name, column in _trait_columns(options, samples, kept)
        for outcome in read_outcomes(column, name, options.trait_type)
    ]
    names = [outcome.name for outcome in outcomes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two traits or classes are named {twice[0]}. Rename one column.")
    stems = file_stems(list({*names, *(outcome.parent for outcome in outcomes if outcome.parent)}))
    covariates, predictors = _terms(options, samples, kept)
    analysed = samples[kept].reset_index(drop=True)
    return [_trait(outcome, covariates, predictors, analysed, stems) for outcome in outcomes]


def _trait_columns(options: Options, samples: pd.DataFrame, kept: Mask) -> list[tuple[str, Column]]:
    if options.pheno is None:
        if [name.upper() for name in options.pheno_name] not in ([], [FAM_TRAIT]):
            raise InputError("--pheno-name chooses columns of a table. Give it with --pheno.")
        cells = samples["PHENO"].to_numpy(object)[kept]
        origin = "the genotypes' sample file"
        return [(FAM_TRAIT, Column(origin, FAM_TRAIT, cells, np.flatnonzero(kept) + 1))]
    table = _open(options.pheno, samples, "--pheno", "PHENO")
    if not options.pheno_name and len(table.value_columns) > 1:
        raise InputError(
            f"{table.name} has several traits: {column_names(table)}. Choose with --pheno-name."
        )
    names = options.pheno_name or [table.header[table.value_columns[0]]]
    found = find_columns(table, names, "--pheno-name")
    return list(zip(found.values(), joined_columns(table, list(found), samples, kept), strict=True))


def _open(value: object, samples: pd.DataFrame, flag: str, stem: str) -> SampleTable:
    table = open_table(value, samples, flag, stem)
    if not table.value_columns:
        raise InputError(
            f"{table.name} needs a column of sample IDs and at least one of values, separated by "
            "tabs, spaces, commas or semicolons, but has only one or the other."
        )
    return table


def _terms(options: Options, samples: pd.DataFrame, kept: Mask) -> tuple[list[Term], list[Term]]:
    """Covariates and predictors. Without --covar, named ones come from --pheno, as in PLINK 2."""
    if options.covar is not None:
        table = _open(options.covar, samples, "--covar", "COVAR")
    elif not (options.covar_name or options.cat_covar or options.predictor):
        return [], []
    elif options.pheno is not None:
        table = _open(options.pheno, samples, "--pheno", "PHENO")
    else:
        raise InputError("--covar-name, --cat-covar and --predictor need a table. Give --covar.")
    names = list(options.covar_name)
    if not names and options.covar is not None:
        every = (table.header[column] for column in table.value_columns)
        names = [name for name in every if name not in PEDIGREE_COLUMNS]
    categorical = find_columns(table, options.cat_covar, "--cat-covar")
    predictors = find_columns(table, options.predictor, "--predictor")
    wanted = sorted(find_columns(table, names, "--covar-name") | categorical | predictors)
    terms = {
        number: read_term(column, categorical=number in categorical)
        for number, column in zip(wanted, joined_columns(table, wanted, samples, kept), strict=True)
    }
    adjusted = [term for number, term in terms.items() if number not in predictors]
    return adjusted, [terms[number] for number in predictors]


def _trait(
    outcome: Outcome,
    covariates: list[Term],
    predictors: list[Term],
    samples: pd.DataFrame,
    stems: dict[str, str],
) -> Trait:
    reasons = pd.Series("", index=samples.index)
    for term in reversed([*covariates, *predictors]):
        reasons[term.missing] = f"no value for the covariate {term.name}"
    reasons[np.isnan(outcome.values)] = "no value for the trait"
    dropped = ledger(samples, reasons)
    for reason, count in dropped["REASON"].value_counts().items():
        logger.info("%s: left out %d samples with %s.", outcome.name, count, reason)
    present = np.flatnonzero(reasons == "")
    values = outcome.values[present]
    _check_values(outcome, values)
    design = covariate_design(covariates, present, outcome.name)
    _check_design(outcome, values, design)
    extra = predictor_design(predictors, present, outcome.name)
    _log_trait(outcome, values, design)
    return Trait(
        name=outcome.name,
        parent=outcome.parent,
        file_stem=stems[outcome.name],
        parent_stem=stems[outcome.parent] if outcome.parent else None,
        binary=outcome.case_label is not None,
        case_label=outcome.case_label,
        samples=present,
        values=values,
        covariates=design.matrix,
        covariate_names=design.names,
        predictors=extra.matrix,
        predictor_names=extra.names,
        dropped_samples=dropped,
        terms=[*covariates, *predictors],
        weights=np.ones(len(present)),
        factors=[],
    )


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


def _check_design(outcome: Outcome, values: Floats, design: Design) -> None:
    if len(values) < len(design.names) + SPARE_SAMPLES:
        raise InputError(
            f"{outcome.name} has {len(values):,} samples, too few for {len(design.names):,} "
            "columns of covariates. Choose fewer with --covar-name."
        )
    together = np.column_stack([design.matrix, standardised(values)])
    if not independent_columns(together)[-1]:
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
