"""Genotypes with LD, and the signals that the stages find in them."""

from pathlib import Path

from snpgrove.association.measure import Measures, measure
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.option_checks import check_options
from snpgrove.scan.plan import plan_regions
from snpgrove.signals.analysis import find_signals, map_loci
from snpgrove.workflow.pipeline import null_models, prepare_study
from tests.small_cohorts import cross, genotypes


def intercross(rng, n_samples, length=60, crossover=0.02):
    """An F2's calls, on four chromosomes of this many markers."""
    return cross(rng, n_samples, 4, length, crossover * length)


def scanned(calls, values, **keywords):
    """For each column of values: the null model, the usable variants' measures, and their map."""
    keywords = {"bfile": genotypes(calls), "pheno": values, "pheno_name": "all"} | keywords
    options = check_options(subsets="off", **keywords)
    study = prepare_study(load_cohort(options, Path(), Runner()), options, Runner())
    for null in null_models(study):
        numbers = study.cohort.scanned
        measures = Measures.joined(
            measure(null.design.source.read, at.variants, null.local(at.group), options, tests=True)
            for at in plan_regions(null.design, numbers)
        )
        usable = measures.error == 0
        yield null, measures.take(usable), map_loci(study.cohort, null, numbers[usable])


def signals_of(calls, values, threshold=1e-5, **keywords):
    return [find_signals(*scan, threshold, Runner()) for scan in scanned(calls, values, **keywords)]
