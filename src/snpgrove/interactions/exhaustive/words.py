"""Genotypes as bits, in words of samples whose residuals are alike.

A word then has one weight, and a pair's sum of residuals in a cell of its table is a weighted count
of bits. The words with the largest residuals come first: a quarter of them hold most of the trait.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.genotypes.source import GenotypeSource, Selection, blocks
from snpgrove.numerics.arrays import Array, Floats, Indices

WORD = 32
ROW_MULTIPLE = 16  # of words, so that a row is whole vectors on any processor
FEWEST_WORDS = 24  # a small cohort gets part-filled words, or its residuals would be too coarse
EARLY_SHARE, FEWEST_EARLY_WORDS = 0.7, 6
# Where fewer samples than this carry a coding, as (Σz²)² / Σz⁴, no pair can be tested on it.
FEWEST_CARRIERS = 20


@dataclass(frozen=True)
class Words:
    slots: Indices  # (words, WORD): the sample at each bit, or -1
    weights: Floats  # float32: each word's mean residual; their squares sum to 1 over the samples
    n_early: int  # the words of the first look

    @classmethod
    def of(cls, residual: Floats) -> "Words":
        count = min(max(-(-len(residual) // WORD), FEWEST_WORDS), len(residual))
        members = np.array_split(np.argsort(residual, kind="stable"), count)
        means = np.array([residual[own].mean() for own in members]) - residual.mean()
        slots = np.full((-(-count // ROW_MULTIPLE) * ROW_MULTIPLE, WORD), -1)
        weights = np.zeros(len(slots))
        for word, place in enumerate(np.argsort(-np.abs(means), kind="stable")):
            slots[word, : len(members[place])], weights[word] = members[place], means[place]
        squares = np.cumsum((slots >= 0).sum(axis=1) * weights**2)
        early = max(int(np.searchsorted(squares, EARLY_SHARE * squares[-1])), FEWEST_EARLY_WORDS)
        weights /= max(np.sqrt(squares[-1]), 1e-300)
        return cls(slots, weights.astype(np.float32), early + 1)

    @property
    def sizes(self) -> Indices:
        return np.count_nonzero(self.slots >= 0, axis=1)

    @property
    def early_share(self) -> float:
        """The squared correlation of the first look's score with the whole one."""
        return min(float((self.sizes * self.weights**2)[: self.n_early].sum()), 1.0)

    @property
    def weightings(self) -> Floats:
        """(3, words): for a sum of residuals, of their variances, and of their squares."""
        even = np.full(len(self.weights), 1 / self.sizes.sum())
        return np.array([self.weights, even, self.weights**2], np.float32)


@dataclass(frozen=True)
class BitRows:
    """Some variants. Their two codings are the allele count and dominance, at variance 1."""

    bits: Array  # int32 (variants, 2, words): at least one copy, and two copies
    values: Floats  # float32 (variants, 2, 3): each coding at each genotype; 0 if too rare
    totals: Floats  # float32 (variants, 3, 3): each weighting's sum over at least 0, 1 and 2 copies
    early_totals: Floats  # (variants, 3): the same for the residuals of the first look


def pack(source: GenotypeSource, variants: Indices, words: Words) -> BitRows:
    """Dosages are rounded, and a missing call is the rounded mean."""
    arranged = Selection(source, np.maximum(words.slots, 0).ravel())
    runs = blocks(variants, arranged.n_samples, small=True)
    in_use = _as_words((words.slots >= 0).ravel())
    bits = np.concatenate([_planes(arranged.read(run), in_use) for run in runs])
    counts = np.empty((len(bits), 3, bits.shape[2]), np.float32)
    counts[:, 0], counts[:, 1:] = words.sizes, np.bitwise_count(bits.view(np.uint32))
    totals = np.ascontiguousarray((counts @ words.weightings.T).mT)
    early = counts[:, :, : words.n_early] @ words.weights[: words.n_early]
    shares = -np.diff(totals[:, 1].astype(np.float64), append=0).clip(max=0)
    return BitRows(bits, _codings(shares, source.n_samples), totals, early)


def _planes(block: Array, in_use: Array) -> Array:
    least = (0, 1, 2) if block.dtype == np.int8 else (0, 0.5, 1.5)
    planes = np.stack([_as_words(block >= copies) for copies in least], axis=1) & in_use
    counts = np.bitwise_count(planes.view(np.uint32)).sum(axis=2)
    is_filled = counts[:, 1:2] + counts[:, 2:] >= counts[:, :1] * [0.5, 1.5]
    return planes[:, 1:] | (in_use & ~planes[:, :1]) * is_filled[:, :, None]


def _as_words(flags: Array) -> Array:
    return np.packbits(flags, axis=-1, bitorder="little").view(np.int32)


def _codings(shares: Floats, n_samples: int) -> Floats:
    """From (variants, 3) genotype frequencies."""
    none, one, two = shares.T
    count = np.arange(3) - (one + 2 * two)[:, None]
    dominance = np.column_stack([-one * two, 2 * none * two, -none * one])
    values = np.stack([count, dominance], axis=1)
    squares, fourths = (np.vecdot(values**power, shares[:, None]) for power in (2, 4))
    is_common = (n_samples * squares**2 >= FEWEST_CARRIERS * fourths) & (squares > 1e-12)
    return (values * (is_common / np.sqrt(squares.clip(1e-12)))[:, :, None]).astype(np.float32)
