"""The columns that the options choose, with a row for each measurement of a genotyped sample."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from snpgrove.cohort.covariates import Term, read_term
from snpgrove.cohort.join import Joined, column_names, find_columns, join_table
from snpgrove.cohort.repeats.trial_design import design_columns, design_terms
from snpgrove.errors import InputError
from snpgrove.files.reading import existing, is_path
from snpgrove.numerics.arrays import Indices, Mask
from snpgrove.options import Options
from snpgrove.tables.cells import PLINK_NO_CATEGORY, Column
from snpgrove.tables.sample_tables import SampleTable, open_table

FAM_TRAIT = "PHENO1"  # PLINK 2's name for it
PEDIGREE_COLUMNS = ("PAT", "MAT", "SID")  # in a .psam; they are IDs, not covariates
EVERY_TRAIT = "all"


@dataclass(frozen=True)
class Measurements:
    """Every kept sample has a row, if only an empty one, and in a trial several."""

    samples: Indices  # each row's, among the kept ones
    traits: list[tuple[str, Column]]  # with the user's names
    covariates: list[Term]
    predictors: list[Term]


@dataclass(frozen=True)
class _Roles:
    """Numbers of a table's columns."""

    covariates: frozenset[int] = frozenset()
    categorical: frozenset[int] = frozenset()
    predictors: frozenset[int] = frozenset()

    @property
    def columns(self) -> list[int]:
        return sorted(self.covariates | self.categorical | self.predictors)

    def terms(self, joined: Joined) -> tuple[list[Term], list[Term]]:
        """The covariates, and the predictors."""
        kinds: tuple[list[Term], list[Term]] = [], []
        for number in self.columns:
            term = read_term(joined.columns[number], categorical=number in self.categorical)
            kinds[number in self.predictors].append(term)
        return kinds


def read_measurements(options: Options, samples: pd.DataFrame, kept: Mask) -> Measurements:
    """Without --covar, named covariates come from --pheno, as in PLINK 2."""
    is_apart = options.covar is not None and not _is_same(options.covar, options.pheno)
    covariates, predictors = _covar_terms(options, samples, kept) if is_apart else ([], [])
    if options.pheno is None:
        found = _from_sample_file(options, samples, kept)
    else:
        taken = {term.name for term in [*covariates, *predictors]}
        found = _from_table(options, samples, kept, taken, has_covariates=not is_apart)
    covariates, predictors = (
        [replace(term, values=term.values[found.samples]) for term in terms]
        for terms in (covariates, predictors)
    )
    return replace(
        found, covariates=found.covariates + covariates, predictors=found.predictors + predictors
    )


def _is_same(one: object, other: object) -> bool:
    if is_path(one) and is_path(other):
        return existing(str(one)).samefile(existing(str(other)))
    return one is other


def _open(value: object, samples: pd.DataFrame, flag: str, stem: str) -> SampleTable:
    table = open_table(value, samples, flag, stem)
    if not table.value_columns:
        raise InputError(
            f"{table.name} needs a column of sample IDs and at least one of values, separated by "
            "tabs, spaces, commas or semicolons, but has only one or the other."
        )
    return table


def _roles(options: Options, table: SampleTable) -> _Roles:
    covariates = list(find_columns(table, options.covar_name, "--covar-name"))
    if not covariates and options.covar is not None:
        covariates = [at for at in table.value_columns if table.header[at] not in PEDIGREE_COLUMNS]
    return _Roles(
        frozenset(covariates),
        frozenset(find_columns(table, options.cat_covar, "--cat-covar")),
        frozenset(find_columns(table, options.predictor, "--predictor")),
    )


def _covar_terms(
    options: Options, samples: pd.DataFrame, kept: Mask
) -> tuple[list[Term], list[Term]]:
    table = _open(options.covar, samples, "--covar", "COVAR")
    roles = _roles(options, table)
    joined = join_table(table, roles.columns, samples, kept)
    if joined.is_trial:
        raise InputError(
            f"{table.name} has several rows for most samples, but --covar takes one for each. Put "
            "a trial's covariates in the --pheno table, and name them in --covar-name."
        )
    return roles.terms(joined)


def _from_sample_file(options: Options, samples: pd.DataFrame, kept: Mask) -> Measurements:
    if [name.upper() for name in options.pheno_name] not in ([], [FAM_TRAIT]):
        raise InputError("--pheno-name chooses columns of a table. Give it with --pheno.")
    if options.environment is not None:
        raise InputError("--environment names a column of a trial's table. Give it with --pheno.")
    if options.covar is None and (options.covar_name or options.cat_covar or options.predictor):
        raise InputError("--covar-name, --cat-covar and --predictor need a table. Give --covar.")
    cells = samples["PHENO"].to_numpy(object)[kept]
    cells[cells == PLINK_NO_CATEGORY] = ""
    column = Column("the genotypes' sample file", FAM_TRAIT, cells, np.flatnonzero(kept) + 1)
    return Measurements(np.arange(len(cells)), [(FAM_TRAIT, column)], [], [])


def _from_table(
    options: Options, samples: pd.DataFrame, kept: Mask, taken: set[str], *, has_covariates: bool
) -> Measurements:
    table = _open(options.pheno, samples, "--pheno", "PHENO")
    roles = _roles(options, table) if has_covariates else _Roles()
    may_be_design = not roles.columns
    named = [] if options.environment is None else [options.environment]
    place = list(find_columns(table, named, "--environment"))
    roles = replace(roles, categorical=roles.categorical | {*place})
    design = [column for column in design_columns(table) if column not in roles.columns]
    traits, is_named = _trait_names(options, table, {*roles.columns}, taken)
    if not options.pheno_name and len(traits.keys() - design) > 1:
        raise _several_traits(table)
    wanted = sorted({*traits, *roles.columns, *design})
    joined = join_table(table, wanted, samples, kept, is_trial=bool(place))
    if joined.is_trial and not is_named:
        traits = {number: name for number, name in traits.items() if number not in design}
    if not options.pheno_name and len(traits) > 1:
        raise _several_traits(table)
    if not traits:
        raise InputError(
            f"{table.name} has no column left for a trait: {column_names(table)} are covariates. "
            "Choose the trait with --pheno-name, and the covariates with --covar-name."
        )
    covariates, predictors = roles.terms(joined)
    if joined.is_trial and may_be_design:
        unused = [joined.columns[number] for number in design if number not in traits]
        covariates += design_terms(unused, joined.columns[place[0]] if place else None)
    columns = [(name, joined.columns[number]) for number, name in traits.items()]
    return Measurements(joined.samples, columns, covariates, predictors)


def _trait_names(
    options: Options, table: SampleTable, covariates: set[int], taken: set[str]
) -> tuple[dict[int, str], bool]:
    """Columns with their names, and whether the user named them one by one."""
    is_all = options.pheno_name == (EVERY_TRAIT,) and EVERY_TRAIT not in table.header
    if options.pheno_name and not is_all:
        return find_columns(table, options.pheno_name, "--pheno-name"), True
    others = {*taken, *PEDIGREE_COLUMNS, "SEX"} if is_all else set()
    free = [at for at in table.value_columns if at not in covariates]
    return {at: table.header[at] for at in free if table.header[at] not in others}, False


def _several_traits(table: SampleTable) -> InputError:
    return InputError(
        f"{table.name} has several traits: {column_names(table)}. Choose with --pheno-name, "
        f"or give --pheno-name {EVERY_TRAIT}."
    )
