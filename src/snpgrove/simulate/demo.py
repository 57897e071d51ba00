"""The demo's cohort: two populations, and a trait with one of each thing that matters."""

import numpy as np
import pandas as pd

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.numerics.arrays import Array, Floats, Indices, random_stream, standardised
from snpgrove.simulate.cohort_design import CohortDesign, sample_table, variant_map
from snpgrove.simulate.haplotypes import Population, true_calls
from snpgrove.simulate.output import write_cohort

SAMPLES, VARIANTS, CHROMOSOMES = 2000, 10_000, 10
TRAIT = "height"
MEAN, DEVIATION = 170, 7
# Each planted variant's chromosome and allele frequency. The trend test sees only 2p / (1 + p) of
# a recessive effect, so that allele is the rarest.
PLANTED = {
    "ancestry": ("2", 0.5),
    "additive": ("4", 0.3),
    "recessive": ("6", 0.12),
    "interacting": ("8", 0.45),
    "modifier": ("10", 0.45),
}
ANCESTRY_FREQUENCIES = (0.15, 0.85)  # in the two populations, much as at the lactase gene
SHUFFLED_SAMPLES = 200  # at each planted variant, so that no neighbour is its double
# Shares of the trait's variance; noise has the rest.
VARIANCES = {
    "ancestry": 0.12,
    "additive": 0.03,
    "recessive": 0.026,
    "interacting": 0.035,
    "modifier": 0.04,
}


def write_demo_cohort(prefix: str, seed: int) -> pd.DataFrame:
    """Write PLINK files, the trait and the truth. Returns the truth, with a row for each role."""
    variants = variant_map(
        CohortDesign(samples=SAMPLES, variants=VARIANTS, chromosomes=CHROMOSOMES, seed=seed)
    )
    sizes = np.bincount(variants["BLOCK"])
    population = Population.draw(
        seed, sizes, samples=SAMPLES, populations=2, relatives=0, fst=0.02, missing=0
    )
    calls, random = true_calls(population, range(len(sizes))), random_stream(seed, "demo")
    rows = {role: _choose(calls, variants, *wanted) for role, wanted in PLANTED.items()}
    for row in rows.values():
        shuffled = random.choice(SAMPLES, SHUFFLED_SAMPLES, replace=False)
        calls[row, np.sort(shuffled)] = calls[row, shuffled]
    calls[rows["ancestry"]] = random.binomial(2, population.ancestry @ ANCESTRY_FREQUENCIES)
    trait = _trait({role: calls[row] for role, row in rows.items()}, population, random)
    truth = variants.loc[list(rows.values()), ["CHROM", "POS", "ID"]].assign(ROLE=list(rows))
    write_cohort(
        prefix, sample_table(population), variants, [calls], pd.DataFrame({TRAIT: trait}), truth
    )
    return truth


def _choose(calls: Array, variants: pd.DataFrame, chromosome: str, frequency: float) -> int:
    """The variant whose genotype shares are nearest to Hardy and Weinberg's at this frequency."""
    rows: Indices = np.flatnonzero(variants["CHROM"] == chromosome)
    homozygous, heterozygous = ((calls[rows] == count).mean(axis=1) for count in (2, 1))
    distances = np.abs(np.sqrt(homozygous) - frequency)
    distances += np.abs(homozygous + heterozygous / 2 - frequency)
    return int(rows[distances.argmin()])


def _trait(calls: dict[str, Array], population: Population, random: np.random.Generator) -> Floats:
    """The variant that follows ancestry has no effect, and the modifier has none of its own.

    Each term is made uncorrelated with the planted genotypes that it should not involve, so that
    chance neither adds to an effect nor takes from it, whatever the seed.
    """
    codings = [coding for row in calls.values() for coding in (row, row == 2)]
    main_effects = Adjustment.for_covariates(np.column_stack([*codings, population.ancestry[:, 0]]))
    effects = {
        "ancestry": population.ancestry[:, 0],
        "additive": calls["additive"],
        "recessive": calls["recessive"] == 2,
        "interacting": calls["interacting"],
        "modifier": main_effects.residuals(calls["interacting"] * calls["modifier"]),
    }
    noise = main_effects.residuals(random.standard_normal(SAMPLES))
    values = np.sqrt(1 - sum(VARIANCES.values())) * standardised(noise)
    values += sum(np.sqrt(VARIANCES[role]) * standardised(effects[role]) for role in effects)
    return MEAN + DEVIATION * values
