"""The whole analysis: read, find ancestry, plan subsets, then scan and assess each trait."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from snpgrove.ancestry.inference import Ancestry, find_ancestry
from snpgrove.ancestry.outliers import without_outliers
from snpgrove.cohort.assemble import load_cohort
from snpgrove.cohort.genes import Genes, read_genes
from snpgrove.cohort.model import Cohort, Trait
from snpgrove.execution.runner import Runner
from snpgrove.importance.any_learner import learner_options
from snpgrove.interactions.search import find_pairs
from snpgrove.linkage.subsets import Subsets
from snpgrove.null.background import (
    Background,
    Markers,
    background_key,
    build_background,
    survey_markers,
)
from snpgrove.null.families import Backgrounds
from snpgrove.null.fixed_effects import with_testable_traits
from snpgrove.null.null_model import describe_null_model, fit_null_model
from snpgrove.option_checks import check_options, check_trait_options
from snpgrove.options import Options
from snpgrove.report.evidence import gather_evidence
from snpgrove.scan.passes import scan_genome
from snpgrove.scan.plan import Scan, plan_scan, plan_subsets
from snpgrove.scan.stretches import plan_stretches
from snpgrove.scan.variants import overall_table
from snpgrove.signals.analysis import analyse
from snpgrove.workflow.control import Control, negative_control
from snpgrove.workflow.estimates import Shape, budget_memory, describe_plan
from snpgrove.workflow.outputs import write_outputs
from snpgrove.workflow.record import run_record, trait_record
from snpgrove.workflow.results import Result, TraitResult
from snpgrove.workflow.session import open_session

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """What all traits share."""

    options: Options
    runner: Runner
    cohort: Cohort
    ancestry: Ancestry
    subsets: Subsets
    markers: Markers
    controls: dict[str, Control] = field(default_factory=dict)  # by the background's key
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
        traits = {trait.name: trait for trait in analyse_traits(study)}
        if len(traits) < len(study.cohort.traits):  # this job of an array has done its share
            return Result()
        record = run_record(options, cohort, study.ancestry, study.subsets, session.fingerprints)
        names = [trait.name for trait in study.cohort.traits]
        traits = {name: replace(traits[name], run_record=record) for name in names}
        record["traits"] = {name: trait.record for name, trait in traits.items()}
        result = Result(traits | _overall_results(study.cohort, traits, options.seed), record)
        if options.out is not None:
            with session.publishing() as prefix:
                result.files.extend(write_outputs(result, prefix, options))
        return result


def prepare_study(cohort: Cohort, options: Options, runner: Runner) -> Study:
    ancestry = runner.stage("ancestry", partial(find_ancestry, cohort, options, runner))
    if options.remove_outliers:
        cohort = without_outliers(cohort, ancestry.outliers)
    cohort = with_testable_traits(cohort, ancestry, options)
    subsets = runner.stage("subsets", partial(plan_subsets, cohort, ancestry, options, runner))
    markers = runner.stage("markers", partial(survey_markers, cohort, options, runner))
    return Study(options, runner, cohort, ancestry, subsets, markers)


def analyse_traits(study: Study) -> Iterator[TraitResult]:
    cohort, runner, controls = study.cohort, study.runner, study.controls
    for scan, backgrounds in plan_scans(study):
        findings = scan_genome(scan, cohort, runner)
        if findings is None:
            continue
        analysis = analyse(cohort, scan, findings, runner)
        if (key := backgrounds.common.key) not in controls:
            check = partial(negative_control, cohort, study.ancestry, scan, backgrounds, runner)
            controls[key] = runner.stage(f"control-{key}", check)
        level = logging.WARNING if controls[key].passed is False else logging.INFO
        logger.log(level, f"{scan.trait.name}: {controls[key].describe()}")
        pairs = find_pairs(cohort, study.ancestry, analysis, runner)
        loci = analysis.loci.reset_index(drop=True)
        yield TraitResult(
            name=scan.trait.name,
            file_stem=scan.trait.file_stem,
            variants=analysis.variants.reset_index(drop=True),
            loci=loci if study.genes is None else study.genes.annotate(loci),
            pairs=pairs,
            dropped_samples=pd.concat([cohort.dropped_samples, scan.trait.dropped_samples]),
            record=trait_record(cohort, analysis, controls[key], pairs),
            evidence=gather_evidence(cohort, study.ancestry, analysis, controls[key], study.genes),
        )


def plan_scans(study: Study) -> Iterator[tuple[Scan, Backgrounds]]:
    """Each trait's plan. Those that share a background come together, so that few are held."""
    sharing: dict[str, list[Trait]] = defaultdict(list)
    for trait in study.cohort.traits:
        sharing[background_key(trait)].append(trait)
    for traits in sharing.values():
        ancestry, markers, options = study.ancestry, study.markers, study.options
        common = build_background(study.cohort, traits[0], ancestry, markers, options)
        backgrounds = Backgrounds.of(common, ancestry.axes.shape[1], markers, options, study.runner)
        for trait in traits:
            yield _plan(study, trait, backgrounds.for_trait(trait, study.runner)), backgrounds


def _plan(study: Study, trait: Trait, background: Background) -> Scan:
    options, runner = study.options, study.runner
    fit = partial(fit_null_model, trait, background, options, runner)
    null = runner.stage(f"null-{trait.name}", fit)
    if null.needs_spectrum:
        background.decompose(runner)
    logger.info(f"{trait.name}: {describe_null_model(null, background, options)}")
    divide = partial(plan_stretches, study.cohort, trait, background, null, options, runner)
    stretches = runner.stage(f"stretches-{trait.name}", divide)
    if names := ", ".join(study.cohort.variants["ID"].iloc[stretches.cofactors]):
        logger.info(f"{trait.name}: large loci that are covariates for unlinked variants: {names}.")
    scan = plan_scan(trait, background, null, study.subsets, options, len(study.cohort.scanned))
    return replace(scan, stretches=stretches, learner=study.learner)


def _overall_results(
    cohort: Cohort, results: dict[str, TraitResult], seed: int
) -> dict[str, TraitResult]:
    """One ranking for each categorical trait, over its classes."""
    classes: dict[tuple[str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for trait in cohort.traits:
        if trait.parent and trait.parent_stem and trait.case_label:
            classes[trait.parent, trait.parent_stem][trait.case_label] = results[
                trait.name
            ].variants
    return {
        name: TraitResult(name, stem, overall_table(tables, seed))
        for (name, stem), tables in classes.items()
    }
