"""Small cohorts in memory, and the models that `run` builds from them."""

from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.ancestry.inference import find_ancestry
from snpgrove.cohort.assemble import load_cohort
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.labels import sample_frame
from snpgrove.genotypes.source import ArraySource, Genotypes
from snpgrove.null.background import build_background, survey_markers
from snpgrove.null.families import Backgrounds
from snpgrove.null.null_model import fit_null_model
from snpgrove.option_checks import check_options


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
    """The background and null model of one trait."""
    options, runner = check_options(bfile=genotypes(calls), pheno=values, **keywords), Runner()
    cohort = load_cohort(options, Path(), runner)
    (trait,), ancestry = cohort.traits, find_ancestry(cohort, options, runner)
    markers = survey_markers(cohort, options, runner)
    common = build_background(cohort, trait, ancestry, markers, options)
    backgrounds = Backgrounds.of(common, ancestry.axes.shape[1], markers, options, runner)
    background = backgrounds.for_trait(trait, runner)
    return background, fit_null_model(trait, background, options, runner)
