"""Genotypes with LD, ancestry and relatives, made one LD block at a time.

Each block has a few founder haplotypes joined by a random coalescent tree. A variant is a mutation
on one branch, which gives the neutral frequency spectrum and nested LD. Populations differ in
their founders' frequencies, and every chromosome copies one founder or recombines two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snpgrove.genotypes.source import MISSING_CALL
from snpgrove.numerics.arrays import Array, Indices, random_stream

FOUNDERS = 48
RECOMBINANT_SHARE = 0.25  # of the chromosomes, within one block
ADMIXED_SHARE = 0.2
SIBSHIP = 4
BYTE = 256  # choices are made with random bytes, which are cheap


@dataclass(frozen=True)
class Population:
    """All that is needed to make any block, in any order."""

    seed: int
    block_sizes: Indices
    ancestry: Array  # (samples, populations) shares; siblings have the same
    n_siblings: int  # the first samples, in consecutive sibships
    fst: float
    missing: float

    @classmethod
    def draw(
        cls,
        seed: int,
        block_sizes: Indices,
        *,
        samples: int,
        populations: int,
        relatives: float,
        fst: float,
        missing: float,
    ) -> "Population":
        random = random_stream(seed, "ancestry")
        ancestry = np.eye(populations)[random.integers(populations, size=samples)]
        admixed = random.random(samples) < ADMIXED_SHARE
        ancestry[admixed] = random.dirichlet(np.ones(populations), admixed.sum())
        n_siblings = int(relatives * samples) // SIBSHIP * SIBSHIP
        ancestry[:n_siblings] = ancestry[:n_siblings:SIBSHIP].repeat(SIBSHIP, axis=0)
        return cls(seed, block_sizes, ancestry, n_siblings, fst, missing)

    @cached_property
    def families(self) -> Indices:
        """For each sample, the first sample of its family."""
        samples = np.arange(len(self.ancestry))
        return np.where(samples < self.n_siblings, samples - samples % SIBSHIP, samples)


def observed_calls(population: Population, blocks: Sequence[int]) -> Array:
    """The blocks' (variants, samples) calls, with some of them missing."""
    calls = true_calls(population, blocks)
    random = random_stream(population.seed, "missing", blocks[0])
    # Cells drawn with replacement: each is then missing, independently, with the wanted chance.
    draws = random.poisson(-np.log1p(-population.missing) * calls.size)
    calls.reshape(-1)[random.integers(calls.size, size=draws)] = MISSING_CALL
    return calls


def true_calls(population: Population, blocks: Sequence[int]) -> Array:
    """The blocks' complete (variants, samples) calls."""
    sizes = population.block_sizes[blocks]
    calls = np.empty((sizes.sum(), len(population.ancestry)), np.int8)
    bounds = np.minimum(population.ancestry.cumsum(axis=1).T[:-1] * BYTE, BYTE).astype(
        np.uint16, "C"
    )
    for block, target in zip(blocks, np.split(calls, sizes.cumsum()[:-1]), strict=True):
        random = random_stream(population.seed, "block", block)
        first, carriers = _clades(random, len(target))
        _copy_founders(first, carriers, _chromosomes(random, population, bounds), target)
    return calls


def _clades(random: np.random.Generator, variants: int) -> tuple[Array, Array]:
    """Each mutation's first carrier and number of carriers, with the founders in tree order.

    Opening the gaps between neighbouring founders in random order gives a coalescent tree, whose
    branches have a total length of 1/g while g gaps are open.
    """
    gap_order = random.permutation(FOUNDERS - 1)
    length = np.cumsum(1 / np.arange(1, FOUNDERS))
    open_gaps = 1 + np.searchsorted(length, random.random(variants) * length[-1])
    branch = np.zeros((variants, FOUNDERS), np.int64)
    np.cumsum(gap_order < open_gaps[:, None], axis=1, out=branch[:, 1:])
    carries = branch == random.integers(open_gaps + 1)[:, None]
    return carries.argmax(axis=1).astype(np.uint8), carries.sum(axis=1).astype(np.uint8)


def _chromosomes(random: np.random.Generator, population: Population, bounds: Array) -> Array:
    """(3, 2, samples) bytes: the founder on the left, that on the right, and the crossover."""
    n_samples, n_populations = population.ancestry.shape
    concentration = (1 - population.fst) / population.fst / FOUNDERS
    shares = random.dirichlet(np.full(FOUNDERS, concentration), n_populations).cumsum(axis=1)
    grid = (np.arange(BYTE) + 0.5) / BYTE
    founders = np.concatenate([np.searchsorted(row, grid) for row in shares]).astype(np.uint8)

    words = random.integers(2**64, size=n_samples, dtype=np.uint64)
    draws = words.view(np.uint8).reshape(4, 2, n_samples)
    origin = np.zeros((2, n_samples), np.uint16)
    for bound in bounds:
        origin += (draws[0] >= bound) * np.uint16(BYTE)
    chromosomes = np.concatenate([founders.take(origin + draws[1:3]), draws[3:]])
    # The first two members of a sibship lend their chromosomes to the parents of all.
    count = population.n_siblings
    inherited = population.families[:count] + random.integers(2, size=(2, count))
    chromosomes[:, :, :count] = chromosomes[:, [[0], [1]], inherited]
    return chromosomes


def _copy_founders(first: Array, carriers: Array, chromosomes: Array, calls: Array) -> None:
    """In place and on bytes, whose wrapping sums turn each step into one vectorised pass."""
    left, right, crossover = chromosomes
    positions = np.linspace(0, BYTE * RECOMBINANT_SHARE, len(calls)).astype(np.uint8)
    founder = (crossover < positions[:, None, None]).view(np.uint8)
    founder *= right - left
    founder += left
    founder -= first[:, None, None]
    alleles = (founder < carriers[:, None, None]).view(np.int8)
    np.add(alleles[:, 0], alleles[:, 1], out=calls)
