"""The whole analysis: read, find ancestry, plan subsets, then scan and assess each trait."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import pandas as pd

from snpgrove.ancestry.inference import Ancestry, find_ancestry
from snpgrove.ancestry.outliers import without_outliers
from snpgrove.association.quality import plan_quality
from snpgrove.cohort.assemble import load_cohort
from snpgrove.cohort.genes import Genes, read_genes
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.execution.shelf import Shelf
from snpgrove.importance.any_learner import learner_options
from snpgrove.interactions.environments import with_environment_pairs
from snpgrove.interactions.exhaustive.all_pairs import Screened, screen_all_pairs
from snpgrove.interactions.exhaustive.representatives import choose_representatives
from snpgrove.interactions.search import find_pairs
from snpgrove.linkage.subsets import Subsets
from snpgrove.null.choices import reasons
from snpgrove.null.design import SampleDesign, build_design
from snpgrove.null.fixed_effects import with_testable_traits
from snpgrove.null.marker_survey import Markers, survey_markers
from snpgrove.null.null_model import NullModel, null_model_of
from snpgrove.numerics.arrays import Indices
from snpgrove.option_checks import check_options, check_trait_options, without_inputs
from snpgrove.options import Options
from snpgrove.report.evidence import gather_evidence
from snpgrove.scan.control_verdict import Control
from snpgrove.scan.passes import scan_genome
from snpgrove.scan.plan import plan_importance, plan_subsets
from snpgrove.scan.variants import overall_table
from snpgrove.signals.analysis import Analysis, analyse
from snpgrove.workflow.control import control_key, negative_control
from snpgrove.workflow.estimates import Shape, budget_memory, describe_plan, results_in_memory
from snpgrove.workflow.outputs import write_outputs
from snpgrove.workflow.record import run_record, trait_record
from snpgrove.workflow.results import Result, TraitResult
from snpgrove.workflow.scheduling import Schedule
from snpgrove.workflow.session import open_session
from snpgrove.workflow.sumstats import sumstats_table

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Study:
    """What all traits share."""

    options: Options  # without the inputs, which workers must not be sent
    runner: Runner
    cohort: Cohort
    ancestry: Ancestry
    subsets: Subsets
    markers: Markers
    representatives: Indices | None  # among which all pairs are searched
    controls: dict[str, Control] = field(default_factory=dict)
    control_locks: dict[str, Lock] = field(default_factory=dict)
    genes: Genes | None = None
    learner: Any = None


def run(**keywords: Any) -> Result:
    """Find the loci and interactions of one or more traits.

    Every flag of `snpgrove run` is a keyword, with `_` for `-`; arrays and DataFrames may stand in
    for files. Files are written only if `out` is given. Faulty input raises `InputError`.
    """
    return _run(check_options(**keywords))


def run_learner(learner: Any, **keywords: Any) -> Result:
    """Like `run`, but fit your own learner to each LD subset, with the same corrections.

    `learner` is an estimator with `fit` and `feature_importances_`, or a function of (genotypes,
    outcome) that returns an importance for each column. No files are written.
    """
    return _run(learner_options(learner, keywords), learner)


def _run(options: Options, learner: Any = None) -> Result:
    with open_session(options, is_scan=True) as session:
        genes = None if options.genes is None else read_genes(options.genes)
        cohort = load_cohort(options, session.scratch, session.runner)
        if genes is not None:
            genes.check_chromosomes(cohort.variants["CHROM"])
        for trait in cohort.traits:
            check_trait_options(options, trait.name, trait.binary, bool(trait.covariate_names))
        if options.dry_run:
            print(describe_plan(Shape.of(cohort), options, session.runner, session.scratch))
            return Result()
        budget_memory(Shape.of(cohort), options, session.runner)
        study = prepare_study(cohort, options, session.runner)
        study = replace(study, genes=genes, learner=learner)
        record = run_record(
            options, study.cohort, study.ancestry, study.subsets, session.fingerprints
        )
        if not (result := _gather_results(study, record, session.scratch.parent)):
            return result
        if options.out is not None:
            with session.publishing() as prefix:
                result.files.extend(write_outputs(result, prefix, options))
        return result


def _gather_results(study: Study, record: dict[str, Any], folder: Path) -> Result:
    """Empty when this job of an array has done only its share."""
    cohort, records = study.cohort, {}
    names = [trait.name for trait in cohort.traits]
    parents = dict.fromkeys(trait.parent for trait in cohort.traits if trait.parent)
    shared = [record] if study.genes is None else [record, study.genes]
    held = results_in_memory(Shape.of(cohort))
    results = Shelf[TraitResult]([*names, *parents], held, folder, shared)
    for result in analyse_traits(study):
        results.put(result.name, replace(result, run_record=record))
        records[result.name] = result.record
    if len(results) < len(names):
        return Result()
    record["traits"] = {name: records[name] for name in names}
    for result in _overall_results(cohort, results, study.options.seed):
        results.put(result.name, result)
    return Result(results, record)


def prepare_study(cohort: Cohort, options: Options, runner: Runner) -> Study:
    ancestry = runner.stage("ancestry", partial(find_ancestry, cohort, options, runner))
    if options.remove_outliers:
        cohort = without_outliers(cohort, ancestry.outliers)
    markers = runner.stage("markers", partial(survey_markers, cohort, ancestry, options, runner))
    cohort = with_testable_traits(cohort, ancestry, markers)
    subsets = runner.stage("subsets", partial(plan_subsets, cohort, ancestry, options, runner))
    choose = partial(choose_representatives, cohort, options, runner)
    chosen = runner.stage("representatives", choose) if options.pairs else None
    return Study(without_inputs(options), runner, cohort, ancestry, subsets, markers, chosen)


def analyse_traits(study: Study) -> Iterator[TraitResult]:
    """None comes from a job of an array that computes only a share."""

    def analysed(design: SampleDesign, trait: Trait) -> TraitResult | None:
        scanned = scan_trait(study, _null_model(study, design, trait))
        return scanned and _conclude(study, *scanned)

    return filter(None, _by_design(study, analysed))


def null_models(study: Study) -> Iterator[NullModel]:
    return _by_design(study, partial(_null_model, study))


def scan_trait(study: Study, null: NullModel) -> tuple[Analysis, Screened | None] | None:
    """Its signals and its screen of all pairs, unless this job computes only a share."""
    cohort, options, runner = study.cohort, study.options, study.runner
    screened = screen_all_pairs(null, study.representatives, options.alpha, runner)
    axes, markers = study.ancestry.drift_axes, study.markers.variants
    quality = plan_quality(cohort, null.trait, axes, markers, options, runner)
    strategy = plan_importance(null, study.subsets, quality, options, study.learner)
    findings = scan_genome(null, strategy, quality, cohort.scanned, options, runner)
    if findings is None:
        return None
    return analyse(cohort, null, findings, options, runner), screened


def _by_design(study: Study, work: Callable[[SampleDesign, Trait], Outcome]) -> Iterator[Outcome]:
    cohort, options, runner = study.cohort, study.options, study.runner

    def build(trait: Trait) -> SampleDesign:
        return build_design(cohort, trait, study.ancestry, study.markers, options, runner)

    return Schedule(Shape.of(cohort), options, runner).by_design(cohort.traits, build, work)


def _null_model(study: Study, design: SampleDesign, trait: Trait) -> NullModel:
    null = null_model_of(trait, design, study.options, study.runner)
    for reason in reasons(null.choices):
        logger.info(f"{trait.name}: {reason}")
    return null


def _conclude(study: Study, analysis: Analysis, screened: Screened | None) -> TraitResult:
    cohort, ancestry, trait = study.cohort, study.ancestry, analysis.null.trait
    control = _control(study, analysis.null)
    pairs = find_pairs(cohort, ancestry, analysis, screened, study.runner)
    pairs = with_environment_pairs(pairs, cohort, ancestry, study.markers, analysis, study.runner)
    loci = analysis.loci.reset_index(drop=True)
    linkage = study.subsets.linkage
    return TraitResult(
        name=trait.name,
        file_stem=trait.file_stem,
        variants=analysis.variants.reset_index(drop=True),
        loci=loci if study.genes is None else study.genes.annotate(loci),
        pairs=pairs,
        dropped_samples=pd.concat([cohort.dropped_samples, trait.dropped_samples]),
        record=trait_record(cohort, analysis, control, pairs),
        evidence=gather_evidence(cohort, ancestry, analysis, control, study.genes, linkage),
        sumstats=sumstats_table(cohort, analysis) if study.options.sumstats else None,
    )


def _control(study: Study, null: NullModel) -> Control:
    trait, design, runner = null.trait, null.design, study.runner
    key = control_key(trait, design)
    with study.control_locks.setdefault(key, Lock()):
        if key not in study.controls:
            check = partial(negative_control, trait, design, study.ancestry, study.options, runner)
            study.controls[key] = runner.stage(f"control-{key}", check)
    control = study.controls[key]
    level = logging.WARNING if control.passed is False else logging.INFO
    logger.log(level, f"{trait.name}: {control.describe()}")
    return control


def _overall_results(
    cohort: Cohort, results: Mapping[str, TraitResult], seed: int
) -> Iterator[TraitResult]:
    """One ranking for each categorical trait, over its classes."""
    classes: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for trait in cohort.traits:
        if trait.parent and trait.parent_stem and trait.case_label:
            classes[trait.parent, trait.parent_stem][trait.case_label] = trait.name
    for (name, stem), members in classes.items():
        tables = {label: results[member].variants for label, member in members.items()}
        yield TraitResult(name, stem, overall_table(tables, seed))
