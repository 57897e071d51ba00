"""Cohorts with given labels, for tests in which the calls hardly matter."""

from pathlib import Path

import numpy as np

from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.labels import sample_frame, variant_frame
from snpgrove.genotypes.source import ArraySource, Genotypes
from snpgrove.option_checks import check_options


def genotypes(iids, fids="0", calls=None, ids=("v",), chrom="1", pos=1):
    samples, variants = sample_frame(list(iids), fids), variant_frame("", ids, chrom=chrom, pos=pos)
    calls = np.zeros((len(variants), len(samples))) if calls is None else calls
    return Genotypes(ArraySource(np.array(calls, np.int8)), samples, variants)


def load(iids=None, fids="0", **keywords):
    options = check_options(**{"bfile": None if iids is None else genotypes(iids, fids)} | keywords)
    return load_cohort(options, Path("unused"), Runner(), with_traits="pheno" in keywords)
