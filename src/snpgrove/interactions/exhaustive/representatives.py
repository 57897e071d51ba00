"""Whether all pairs are searched, and the variants that stand for the rest if they are."""

import math

from snpgrove.cohort.filters import usable_variants
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import Selection
from snpgrove.linkage.correlation import CentredSource, linkage_samples
from snpgrove.linkage.pruning import prune
from snpgrove.numerics.arrays import Indices
from snpgrove.options import Options

R_SQUARED, WINDOW = 0.9, 50
# Seconds with AVX-512. They are fixed, so that the data's shape alone decides what is searched.
SECONDS_PER_PAIR, SECONDS_PER_PAIR_AND_SAMPLE = 1.2e-9, 1.8e-12
# The search is affordable if it takes no longer than this, which is about the rest of a run.
SPARE_SECONDS, SPARE_SECONDS_PER_GENOTYPE = 1.0, 20e-9
# So many stretches of variants show how far thinning would go, at a fraction of its cost.
TRIAL_STRETCHES, TRIAL_LENGTH = 8, 256


def search_seconds(n_samples: int, n_variants: int) -> float:
    return math.comb(n_variants, 2) * (SECONDS_PER_PAIR + SECONDS_PER_PAIR_AND_SAMPLE * n_samples)


def spare_seconds(n_samples: int, n_variants: int) -> float:
    return SPARE_SECONDS + SPARE_SECONDS_PER_GENOTYPE * n_samples * n_variants


def choose_representatives(cohort: Cohort, options: Options, runner: Runner) -> Indices | None:
    """None if the search is neither asked for nor affordable."""
    if not (options.all_pairs or _is_affordable(cohort, options, runner)):
        return None
    return _thinned(cohort, cohort.scanned, options, runner)


def _is_affordable(cohort: Cohort, options: Options, runner: Runner) -> bool:
    n_samples, count = cohort.source.n_samples, len(cohort.scanned)
    spare = spare_seconds(n_samples, count)
    if search_seconds(n_samples, count) <= spare:
        return True
    starts = [count * stretch // TRIAL_STRETCHES for stretch in range(TRIAL_STRETCHES)]
    trial = cohort.scanned[[start + step for start in starts for step in range(TRIAL_LENGTH)]]
    share = len(_thinned(cohort, trial, options, runner)) / len(trial)
    return search_seconds(n_samples, round(share * count)) <= spare


def _thinned(cohort: Cohort, variants: Indices, options: Options, runner: Runner) -> Indices:
    usable = usable_variants(cohort.source, variants, options, runner)
    source = CentredSource(Selection(cohort.source, linkage_samples(cohort.source.n_samples)))
    return prune(source, usable, cohort.chromosomes, runner, window=WINDOW, r_squared=R_SQUARED)
