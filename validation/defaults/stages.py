"""The default analysis up to its loci, without the stages that an experiment does not measure."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.association.quality import plan_quality
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.blas import one_blas_thread
from snpgrove.execution.runner import Runner
from snpgrove.importance.strategy import Importances, RegionFit
from snpgrove.option_checks import check_options
from snpgrove.scan.passes import scan_genome
from snpgrove.scan.plan import plan_importance
from snpgrove.signals.analysis import analyse
from snpgrove.workflow.pipeline import null_models, prepare_study


class NoTrees:
    """Importances change no `P` and no locus."""

    def fit_region(self, model, variants, measures):
        return RegionFit(np.zeros(0))

    def finish(self, scanned, runner):
        zeros = np.zeros(len(scanned.numbers))
        return Importances(zeros, zeros.astype(int), zeros, zeros + np.nan), {}


def study_of(threads=1, **keywords):
    options, runner = check_options(pairs=False, **keywords), Runner(threads)
    with tempfile.TemporaryDirectory() as scratch, one_blas_thread():
        return prepare_study(load_cohort(options, Path(scratch), runner), options, runner)


def scanned(study, null, with_trees=False):
    cohort, options, runner = study.cohort, study.options, study.runner
    axes, markers = study.ancestry.drift_axes, study.markers.variants
    quality = plan_quality(cohort, null.trait, axes, markers, options, runner)
    strategy = plan_importance(null, study.subsets, quality, options) if with_trees else NoTrees()
    return scan_genome(null, strategy, quality, cohort.scanned, options, runner)


def analyses(study, n_with_trees=0):
    """Each trait's, of which the first few have importances too."""
    with one_blas_thread():
        for number, null in enumerate(null_models(study)):
            findings = scanned(study, null, number < n_with_trees)
            yield analyse(study.cohort, null, findings, study.options, study.runner)


def p_values(study):
    """For each trait by name, its tested variants' logarithms of `P` and `P_TREND`, and `BETA`."""
    with one_blas_thread():
        found = {null.trait.name: scanned(study, null).usable() for null in null_models(study)}
    return {
        name: pd.DataFrame(vars(own.measures), own.numbers)[["log_p", "log_p_trend", "beta"]]
        for name, own in found.items()
    }
