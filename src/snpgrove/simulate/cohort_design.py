"""Cohorts of any size, with LD, ancestry, relatives and known loci, streamed to PLINK files."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import BLOCK_CELLS
from snpgrove.numerics.arrays import Array, Floats, Indices, random_stream, standardised
from snpgrove.options import DEFAULT_SEED
from snpgrove.simulate.haplotypes import Population, observed_calls, true_calls
from snpgrove.simulate.output import write_cohort

logger = logging.getLogger(__name__)

MEAN_BLOCK_VARIANTS = 25
VARIANT_SPACING = 3000  # base pairs
CAUSAL_FREQUENCY = 0.35
# Shares of each trait's variance; noise has the rest.
ANCESTRY_VARIANCE, FAMILY_VARIANCE, MOST_LOCI_VARIANCE = 0.1, 0.2, 0.6
DEFAULT_CHI_SQUARE = 100  # genome-wide significance needs about 30
TRUTH_COLUMNS = ["TRAIT", "CHROM", "POS", "ID", "START", "END", "MODE", "A1_FREQ", "VARIANCE"]


@dataclass(frozen=True, kw_only=True)
class CohortDesign:
    """The options of `snpgrove simulate cohort`, whose help describes them."""

    samples: int
    variants: int
    chromosomes: int = 22
    populations: int = 3
    fst: float = 0.02
    relatives: float = 0
    missing: float = 0
    traits: int = 1
    loci: int = 6
    locus_variance: float | None = None
    cases: float | None = None
    seed: int = DEFAULT_SEED


def simulate_cohort(prefix: str, design: CohortDesign, runner: Runner) -> None:
    """Write PREFIX.bed, .bim, .fam, .pheno.tsv and .truth.tsv, holding few genotypes at a time."""
    variants = variant_map(design)
    population = Population.draw(
        design.seed,
        np.bincount(variants["BLOCK"]),
        samples=design.samples,
        populations=design.populations,
        relatives=design.relatives,
        fst=design.fst,
        missing=design.missing,
    )
    traits, truth = _traits(design, population, variants)
    n_blocks = len(population.block_sizes)
    step = max(1, 4 * BLOCK_CELLS // (design.samples * MEAN_BLOCK_VARIANTS))
    tasks = [range(start, min(start + step, n_blocks)) for start in range(0, n_blocks, step)]
    calls = runner.map(observed_calls, population, tasks, label="Simulating genotypes")
    write_cohort(prefix, sample_table(population), variants, calls, traits, truth)
    logger.info(
        f"Simulated {design.samples:,} samples ({population.n_siblings:,} of them siblings) and "
        f"{design.variants:,} variants in {n_blocks:,} LD blocks, with {len(truth)} planted loci."
    )


def sample_table(population: Population) -> pd.DataFrame:
    families = population.families
    return pd.DataFrame(
        {
            "FID": [f"F{family + 1}" for family in families],
            "IID": [f"S{sample + 1}" for sample in range(len(families))],
            "SEX": 0,
            "PHENO": "-9",
        }
    )


def variant_map(design: CohortDesign) -> pd.DataFrame:
    """The map, with each variant's LD block. No block spans two chromosomes."""
    random = random_stream(design.seed, "map")
    rows = np.arange(design.variants)
    chromosome = rows * min(design.chromosomes, design.variants) // design.variants
    within = rows - np.searchsorted(chromosome, chromosome)
    # Every third of a stream of rare events: sizes vary, but few blocks are tiny.
    thirds = np.cumsum(random.random(design.variants) < 3 / MEAN_BLOCK_VARIANTS) // 3
    starts_block = (within == 0) | (np.diff(thirds, prepend=0) > 0)
    return pd.DataFrame(
        {
            "CHROM": (chromosome + 1).astype(str),
            "ID": [f"snp{row + 1}" for row in range(design.variants)],
            "POS": within * VARIANT_SPACING + random.integers(1, VARIANT_SPACING, design.variants),
            "REF": "A",
            "ALT": "G",
            "BLOCK": np.cumsum(starts_block) - 1,
        }
    )


def _traits(
    design: CohortDesign, population: Population, variants: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The traits, each with loci of its own, and the table of those loci."""
    share = _locus_variance(design)
    traits, truth = {}, []
    for number in range(1, design.traits + 1):
        name, random = f"trait{number}", random_stream(design.seed, "trait", number)
        values: Array = _background(random, population, 1 - share * design.loci)
        for index, block in enumerate(_causal_blocks(random, population, design.loci)):
            mode = "recessive" if index % 3 == 2 else "additive"
            calls, place = _causal_variant(population, variants, block)
            values += np.sqrt(share) * standardised(calls == 2 if mode == "recessive" else calls)
            truth.append([name, *place, mode, calls.mean() / 2, share])
        if design.cases is not None:
            values = 1 + (values > np.quantile(values, 1 - design.cases))
        traits[name] = values
    return pd.DataFrame(traits), pd.DataFrame(truth, columns=TRUTH_COLUMNS)


def _locus_variance(design: CohortDesign) -> float:
    most = MOST_LOCI_VARIANCE / max(design.loci, 1)
    if design.locus_variance is None:
        return min(DEFAULT_CHI_SQUARE / design.samples, most)
    if design.locus_variance > most:
        raise InputError(
            f"--locus-variance is {design.locus_variance:g}, but each of {design.loci} loci can "
            f"explain at most {most:.3g}. Lower it, or --loci."
        )
    return design.locus_variance


def _background(random: np.random.Generator, population: Population, variance: float) -> Floats:
    """Ancestry, a term that siblings share, and noise, with this variance in all."""
    n_samples, n_populations = population.ancestry.shape
    family, noise = random.standard_normal((2, n_samples))
    ancestry_variance = ANCESTRY_VARIANCE if n_populations > 1 else 0
    ancestry = standardised(population.ancestry @ random.permutation(n_populations))
    return (
        np.sqrt(ancestry_variance) * ancestry
        + np.sqrt(FAMILY_VARIANCE) * family[population.families]
        + np.sqrt(variance - ancestry_variance - FAMILY_VARIANCE) * noise
    )


def _causal_blocks(random: np.random.Generator, population: Population, loci: int) -> Indices:
    """Evenly spaced from a random start, so that loci are far apart."""
    n_blocks = len(population.block_sizes)
    if loci > n_blocks:
        raise InputError(
            f"--loci is {loci}, but the variants form only {n_blocks} LD blocks. "
            "Lower it, or raise --variants."
        )
    return ((np.arange(loci) + random.random()) * n_blocks / max(loci, 1)).astype(int)


def _causal_variant(
    population: Population, variants: pd.DataFrame, block: int
) -> tuple[Array, list[object]]:
    """A common variant's calls; its chromosome, position and ID, and the ends of its block."""
    calls = true_calls(population, [block])
    chosen = np.abs(calls.mean(axis=1) / 2 - CAUSAL_FREQUENCY).argmin()
    members = variants[variants["BLOCK"] == block]
    ends = members["POS"].iloc[[0, -1]]
    return calls[chosen], [*members.iloc[chosen][["CHROM", "POS", "ID"]], *ends]
