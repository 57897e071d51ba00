"""Counts of the three genotypes, by variant and by sample."""

import numpy as np

from snpgrove.execution.runner import Runner
from snpgrove.genotypes.source import GenotypeSource, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.jit import kernel

# A dosage further than this from a whole number is no call. It leaves out a polyploid's other
# classes, and a haploid's uncertain dosage is seldom so near 1.
CALL_DISTANCE = 0.2


def genotype_counts(block: Array, among: Mask) -> Indices:
    """(variants, 3): how many of the chosen samples have 0, 1 and 2 ALT alleles."""
    counts = np.empty((len(block), 3), np.int64)
    (_count_calls if block.dtype == np.int8 else _count_dosages)(block, among, counts)
    return counts


def expected_heterozygotes(counts: Array) -> Floats:
    """Under Hardy-Weinberg equilibrium, given the alleles in each row of genotype counts."""
    called, alleles = counts.sum(axis=-1), counts[..., 1] + 2.0 * counts[..., 2]
    return alleles * (2 * called - alleles) / np.maximum(2 * called - 1, 1)


def counts_by_group(
    source: GenotypeSource, variants: Indices, groups: list[Mask], runner: Runner
) -> Indices:
    """(groups, variants, 3)."""
    tasks = list(blocks(variants, source.n_samples))
    pieces = runner.map(_by_group, (source, groups), tasks, label="Counting genotypes")
    return np.concatenate([np.zeros((len(groups), 0, 3), np.int64), *pieces], axis=1)


def counts_by_sample(source: GenotypeSource, variants: Indices, runner: Runner) -> Floats:
    """(3, samples): each sample's calls, heterozygous calls, and those expected in equilibrium."""
    tasks = list(blocks(variants, source.n_samples, small=True))
    pieces = runner.map(_by_sample, source, tasks, label="Counting genotypes")
    return sum(pieces, np.zeros((3, source.n_samples)))


def _by_group(shared: tuple[GenotypeSource, list[Mask]], variants: Indices) -> Indices:
    source, groups = shared
    block = source.read(variants)
    return np.array([genotype_counts(block, group) for group in groups])


def _by_sample(source: GenotypeSource, variants: Indices) -> Floats:
    block = source.read(variants)
    counts = genotype_counts(block, np.ones(source.n_samples, np.bool_))
    rates = expected_heterozygotes(counts) / np.maximum(counts.sum(axis=1), 1)
    is_called = block >= 0
    is_heterozygous = (block > 1 - CALL_DISTANCE) & (block < 1 + CALL_DISTANCE)
    return np.array([is_called.sum(axis=0), is_heterozygous.sum(axis=0), rates @ is_called])


@kernel
def _count_calls(block: Array, among: Mask, counts: Indices) -> None:
    for variant in range(len(block)):
        row = block[variant]
        none, one, two = np.int32(0), np.int32(0), np.int32(0)
        for sample in range(len(row)):
            none = np.int32(none + (among[sample] & (row[sample] == 0)))
            one = np.int32(one + (among[sample] & (row[sample] == 1)))
            two = np.int32(two + (among[sample] & (row[sample] == 2)))
        counts[variant, 0], counts[variant, 1], counts[variant, 2] = none, one, two


@kernel
def _count_dosages(block: Array, among: Mask, counts: Indices) -> None:
    near = np.float32(CALL_DISTANCE)
    for variant in range(len(block)):
        row = block[variant]
        for genotype in range(3):
            centre, count = np.float32(genotype), np.int32(0)
            for sample in range(len(row)):
                count = np.int32(count + (among[sample] & (abs(row[sample] - centre) < near)))
            counts[variant, genotype] = count
