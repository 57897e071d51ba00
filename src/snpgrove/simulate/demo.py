"""The demo's cohort: two populations, and a trait with one of each thing that matters."""

import numpy as np
import pandas as pd

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.numerics.arrays import Array, Floats, Indices, random_stream, standardised
from snpgrove.simulate.cohort_design import CohortDesign, sample_table, variant_map
from snpgrove.simulate.haplotypes import Population, true_calls
from snpgrove.simulate.output import write_cohort

SAMPLES, VARIANTS, CHROMOSOMES = 2000, 6000, 12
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
    "hidden": ("12", 0.4),
}
ANCESTRY_FREQUENCIES = (0.15, 0.85)  # in the two populations, much as at the lactase gene
SHUFFLED_SAMPLES = 200  # so that no neighbour is a variant's double
KEEP_LD = ("additive", "hidden")  # these are not shuffled, and so show credible sets
# The large loci, which lie on the odd chromosomes. Two in three are recessive, which trees can fit
# and a kinship cannot.
LARGE_PER_CHROMOSOME, LARGE_FREQUENCY = 2, 0.3
CHOICES = 40  # of variants with about the wanted frequency
# Shares of the trait's variance; noise has the rest. A locus's chi-square is SAMPLES times its
# share, over what the null model leaves: about 0.7 for a mixed model, and 0.2 once the large loci
# are subtracted. So the hidden locus has about 10 without the whole-genome model and 36 with it, on
# either side of the 21 that significance needs.
VARIANCES = {
    "ancestry": 0.12,
    "additive": 0.006,
    "recessive": 0.004,
    "interacting": 0.025,
    "modifier": 0.015,
    "hidden": 0.0036,
    "large": 0.67,
}


def write_demo_cohort(prefix: str, seed: int) -> pd.DataFrame:
    """Write PLINK files, the trait and the truth. Returns the truth, with each variant's role."""
    variants = variant_map(
        CohortDesign(samples=SAMPLES, variants=VARIANTS, chromosomes=CHROMOSOMES, seed=seed)
    )
    sizes = np.bincount(variants["BLOCK"])
    population = Population.draw(
        seed, sizes, samples=SAMPLES, populations=2, relatives=0, fst=0.02, missing=0
    )
    calls, random = true_calls(population, range(len(sizes))), random_stream(seed, "demo")
    large_rows, large = _large_loci(calls, variants, random)
    rows = {}
    for role, (chromosome, frequency) in PLANTED.items():
        choices = _nearest(calls, np.flatnonzero(variants["CHROM"] == chromosome), frequency)
        # The hidden locus is so near the threshold that a chance correlation would decide its fate.
        rows[role] = choices[np.abs(calls[choices] @ large).argmin() if role == "hidden" else 0]
        if role not in KEEP_LD:
            shuffled = random.choice(SAMPLES, SHUFFLED_SAMPLES, replace=False)
            calls[rows[role], np.sort(shuffled)] = calls[rows[role], shuffled]
    calls[rows["ancestry"]] = random.binomial(2, population.ancestry @ ANCESTRY_FREQUENCIES)
    trait = _trait({role: calls[row] for role, row in rows.items()}, large, population, random)
    truth = variants.loc[[*rows.values(), *large_rows], ["CHROM", "POS", "ID"]]
    truth = truth.assign(ROLE=[*rows, *["large"] * len(large_rows)])
    write_cohort(
        prefix, sample_table(population), variants, [calls], pd.DataFrame({TRAIT: trait}), truth
    )
    return truth


def _nearest(calls: Array, rows: Indices, frequency: float) -> Indices:
    """The rows whose genotype shares are nearest to Hardy and Weinberg's at this frequency."""
    homozygous, heterozygous = ((calls[rows] == count).mean(axis=1) for count in (2, 1))
    distances = np.abs(np.sqrt(homozygous) - frequency)
    distances += np.abs(homozygous + heterozygous / 2 - frequency)
    return rows[distances.argsort(kind="stable")[:CHOICES]]


def _large_loci(
    calls: Array, variants: pd.DataFrame, random: np.random.Generator
) -> tuple[list[int], Floats]:
    """Their rows, and the standardised sum of their equal effects."""
    odd = np.flatnonzero(variants["CHROM"].astype(int) % 2)
    parts = np.array_split(odd, LARGE_PER_CHROMOSOME * CHROMOSOMES // 2)
    rows = [int(_nearest(calls, part, LARGE_FREQUENCY)[0]) for part in parts]
    codings = [calls[row] == 2 if number % 3 else calls[row] for number, row in enumerate(rows)]
    signs = random.choice([-1, 1], len(rows))
    return rows, standardised(standardised(np.column_stack(codings).astype(float)) @ signs)


def _trait(
    calls: dict[str, Array], large: Floats, population: Population, random: np.random.Generator
) -> Floats:
    """The variant that follows ancestry has no effect, and the modifier has none of its own.

    The noise and the interaction are made uncorrelated with the planted genotypes, so that they
    neither add to an effect nor take from it, whatever the seed.
    """
    codings = [coding for row in calls.values() for coding in (row, row == 2)]
    main_effects = Adjustment.for_covariates(np.column_stack([*codings, population.ancestry[:, 0]]))
    effects = {
        "ancestry": population.ancestry[:, 0],
        "additive": calls["additive"],
        "recessive": calls["recessive"] == 2,
        "interacting": calls["interacting"],
        "modifier": main_effects.residuals(calls["interacting"] * calls["modifier"]),
        "hidden": calls["hidden"],
        "large": large,
    }
    noise = main_effects.residuals(random.standard_normal(SAMPLES))
    values = np.sqrt(1 - sum(VARIANCES.values())) * standardised(noise)
    values += sum(np.sqrt(VARIANCES[role]) * standardised(effects[role]) for role in effects)
    return MEAN + DEVIATION * values
