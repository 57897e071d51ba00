"""Small cohorts in memory, and the models that `run` builds from them."""

from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.association.scores import score_block
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.labels import sample_frame
from snpgrove.genotypes.source import ArraySource, Genotypes
from snpgrove.option_checks import check_options
from snpgrove.scan.plan import plan_regions
from snpgrove.workflow.pipeline import null_models, prepare_study


def strangers(rng, n_samples, n_variants, least=0.1):
    """Calls as (variants, samples)."""
    frequencies = rng.uniform(least, 0.5, (n_variants, 1))
    return rng.binomial(2, frequencies, (n_variants, n_samples)).astype(np.int8)


def siblings(rng, n_families, size, n_variants):
    """Calls of consecutive groups of full siblings."""
    frequencies = rng.uniform(0.1, 0.5, (n_variants, 1))
    parents = rng.random((4, n_variants, n_families)) < frequencies
    alleles = np.repeat(parents, size, axis=2).astype(np.int8)
    coins = rng.integers(2, size=(2, *alleles.shape[1:]), dtype=np.int8)
    return np.where(coins[0], alleles[0], alleles[1]) + np.where(coins[1], alleles[2], alleles[3])


def genotypes(calls, chromosomes=("1", "2", "3", "4"), sex=0):
    numbers = np.arange(len(calls))
    variants = pd.DataFrame(
        {
            "CHROM": np.array(chromosomes)[numbers * len(chromosomes) // len(calls)],
            "POS": (numbers + 1) * 10**6,
            "ID": [f"v{number}" for number in numbers],
            "REF": "A",
            "ALT": "C",
        }
    )
    samples = sample_frame([str(number) for number in range(calls.shape[1])], "0").assign(SEX=sex)
    return Genotypes(ArraySource(calls), samples, variants)


def null_model(calls, values, **keywords):
    """The null model of one trait."""
    options = check_options(**{"bfile": genotypes(calls), "pheno": values} | keywords)
    cohort = load_cohort(options, Path(), Runner())
    return next(null_models(prepare_study(cohort, options, Runner())))


def two_populations(rng, n_samples, n_variants):
    """Calls, and the members of the first population."""
    is_first = np.arange(n_samples) < 0.4 * n_samples
    frequencies = rng.uniform(0.25, 0.75, (n_variants, 1)) + rng.uniform(
        -0.2, 0.2, (2, n_variants, 1)
    )
    return rng.binomial(2, np.where(is_first, *frequencies)).astype(np.int8), is_first


def cross(rng, n_samples, n_chromosomes, per_chromosome, morgans=1.0):
    """Calls of an F2."""
    is_start = np.arange(n_chromosomes * per_chromosome) % per_chromosome == 0
    chances = np.where(is_start, 0.5, morgans / per_chromosome)[:, None]
    crossovers = rng.random((2, len(chances), n_samples)) < chances
    return (crossovers.cumsum(axis=1) % 2).sum(axis=0).astype(np.int8)


def trend_chi_squares(null, variants):
    """Before any correction of their tails."""
    found = []
    for region in plan_regions(null.design, variants):
        scores = score_block(null.design.source.read(region.variants), null.local(region.group))
        found.append(scores.chi_squares(np.tile([1.0, 0], (len(region.variants), 1))))
    return np.concatenate(found)
