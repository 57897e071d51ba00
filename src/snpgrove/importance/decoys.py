"""Decoys: real variants with their genotypes shuffled among samples of like ancestry."""

import math
from dataclasses import dataclass

import numpy as np

from snpgrove.genotypes.source import GenotypeSource
from snpgrove.numerics.arrays import Array, Indices, random_stream
from snpgrove.numerics.jit import kernel

# Neighbours get different shuffles, so that LD does not make the decoys repeat each other.
FEWEST_SHUFFLES = 32
MOST_COPIES = 200


@dataclass(frozen=True)
class DecoySource:
    """Decoy number copy × variants + variant is the same in every subset that holds its source."""

    source: GenotypeSource
    shuffles: Indices  # (shuffles, samples)
    copies: int  # of each variant that has decoys
    stride: int  # one variant in this many has them

    def decoys_of(self, variants: Indices) -> Indices:
        offsets = np.arange(self.copies)[:, None] * self.source.n_variants
        return (offsets + variants[:: self.stride]).ravel()

    def sources(self, decoys: Indices) -> Indices:
        return decoys % self.source.n_variants

    def read(self, decoys: Indices) -> Array:
        copies, variants = np.divmod(decoys, self.source.n_variants)
        block = self.source.read(variants)
        choices = (variants // self.stride + copies) % len(self.shuffles)
        shuffled = np.empty_like(block)
        _shuffle_rows(block, self.shuffles, choices, shuffled)
        return shuffled


def plan_decoys(
    source: GenotypeSource, strata: Indices, n_scanned: int, n_decoys: int, seed: int
) -> DecoySource:
    """About `n_decoys`: several for each variant of a small scan, a sample in a large one."""
    copies = min(MOST_COPIES, math.ceil(n_decoys / n_scanned))
    stream = random_stream(seed, "decoys")
    shuffles = np.empty((max(FEWEST_SHUFFLES, copies), len(strata)), np.uint32)
    by_stratum = np.argsort(strata, kind="stable")
    for shuffle in shuffles:
        shuffle[by_stratum] = np.argsort(strata + stream.random(len(strata)))
    return DecoySource(source, shuffles, copies, max(1, n_scanned // n_decoys))


@kernel
def _shuffle_rows(block: Array, shuffles: Indices, choices: Indices, shuffled: Array) -> None:
    for variant in range(len(block)):
        row, shuffle, target = block[variant], shuffles[choices[variant]], shuffled[variant]
        for sample in range(len(row)):
            target[sample] = row[shuffle[sample]]
