"""Features with few bins as a table of bits, with a column for each possible split."""

from typing import NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array, Indices
from snpgrove.numerics.jit import kernel
from snpgrove.numerics.lanes import WIDE, padded
from snpgrove.trees.layout import Features
from snpgrove.trees.splits.counting import BLOCK, WORDS, Lists, new_lists

MOST_BINS = 16  # on average; beyond it, histograms are faster


class BitTable(NamedTuple):
    """A row's bit is set where its code of the column's feature is above the column's bin."""

    bits: Array  # (blocks, samples + 1, WORDS) int32; each block's last row is empty
    order: Array  # (slots,) the features as laid out
    firsts: Array  # (slots + 1,) each slot's first column
    slots: Array  # (columns,) each column's slot
    factors: Array  # (columns,) float32
    lists: Lists
    tallies: Array  # (3, 3, columns) int32: of the root, of its smaller child, of any other node
    gains: Array  # (columns,) float32 scratch
    sums: Array  # (WIDE,) int32 scratch


def suits_bits(features: Features) -> bool:
    return bool(features.sizes.sum() <= MOST_BINS * len(features.sizes))


def bit_table(features: Features, order: Indices) -> BitTable:
    samples = features.codes.shape[1]
    widths = features.sizes[order] - 1
    firsts = np.concatenate([[0], np.cumsum(widths)])
    slots = np.repeat(np.arange(len(order)), widths)
    blocks = -(-len(slots) // BLOCK)
    bits = padded((blocks, samples + 1, WORDS), np.int32)
    cuts = (np.arange(len(slots)) - firsts[slots]).astype(np.uint8)
    scratch = np.empty((4, samples), np.uint8), np.empty((WORDS, samples), np.int32)
    _set_bits(features.codes, order[slots], cuts, *scratch, bits)
    factors = padded((blocks * BLOCK,), np.float32)
    factors[: len(slots)] = features.factors[order[slots]]
    tallies = padded((3, 3, blocks * BLOCK), np.int32)
    gains, sums = padded((blocks * BLOCK,), np.float32), padded((WIDE,), np.int32)
    return BitTable(bits, order, firsts, slots, factors, new_lists(samples), tallies, gains, sums)


@kernel
def _set_bits(
    codes: Array, features: Array, cuts: Array, octets: Array, words: Array, bits: Array
) -> None:
    """Columns are merged into bytes, then words, and only then transposed."""
    samples = codes.shape[1]
    for block in range(len(bits)):
        used = min(WORDS, (len(cuts) - block * BLOCK + 31) // 32)
        for word in range(used):
            for bit in range(32):
                column = min(block * BLOCK + 32 * word + bit, len(cuts) - 1)
                source, cut, octet = codes[features[column]], cuts[column], octets[bit // 8]
                for row in range(samples):
                    octet[row] = octet[row] >> 1 | (source[row] > cut) << 7
            for row in range(samples):
                low = octets[0, row] | octets[1, row] << 8
                words[word, row] = low | octets[2, row] << 16 | octets[3, row] << 24
        for row in range(samples):
            for word in range(used):
                bits[block, row, word] = words[word, row]
