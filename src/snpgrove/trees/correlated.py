"""Importances that allow for correlated features, for a region or a shortlist."""

import numpy as np

from snpgrove.errors import InputError
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask, evenly_spaced
from snpgrove.trees.layout import NONE, Features
from snpgrove.trees.permutation import Donors

MOST_FEATURES = 5_000  # every pair is compared
MOST_SAMPLES = 4_096  # enough to measure a correlation to ±0.02


def find_partners(features: Features, least_r2: float) -> Mask:
    """(features, features): which other features have at least this squared correlation."""
    count, samples = features.codes.shape
    if count > MOST_FEATURES:
        raise InputError(
            f"The meng and conditional importances compare every pair of variants, and take at "
            f"most {MOST_FEATURES:,} in one fit, not {count:,}. Choose a region or a shortlist."
        )
    codes = features.codes[:, evenly_spaced(np.arange(samples), MOST_SAMPLES)]
    values = np.take_along_axis(features.means, codes, axis=1)
    values -= values.mean(axis=1, keepdims=True)
    varies = codes.min(axis=1) < codes.max(axis=1)
    values /= np.where(varies, np.linalg.norm(values, axis=1), np.inf)[:, None]
    partners = np.square(values @ values.T) >= least_r2
    np.fill_diagonal(partners, False)
    return partners


def with_permuted_copies(features: Features, random: np.random.Generator) -> Features:
    """Sandri and Zuccolotto: append every feature with its rows in one new order."""
    shuffled = features.codes.take(random.permutation(features.codes.shape[1]), axis=1)
    copies = features._replace(codes=shuffled)
    return Features(*(np.concatenate(pair) for pair in zip(features, copies, strict=True)))


def rises_by_rivals(tree: Array, rises: Floats, partners: Mask, totals: Floats) -> None:
    """Meng: add each used feature's rise, and a count, under its number of partners in the tree.

    `totals` is (2, most partners + 1, features).
    """
    used = np.unique(tree["feature"][tree["left"] != NONE])
    rivals = partners[np.ix_(used, used)].sum(axis=1)
    totals[0, rivals, used] += rises[used]
    totals[1, rivals, used] += 1


def mean_with_fewest_rivals(totals: Floats) -> Floats:
    """The mean over the trees that use a feature with no partner, or failing that the fewest."""
    rises, trees = totals[:, np.argmax(totals[1] > 0, axis=0), np.arange(totals.shape[2])]
    return rises / np.maximum(trees, 1)


def conditional_donors(
    tree: Array, rows: Indices, codes: Array, partners: Mask, random: np.random.Generator
) -> Donors:
    """Strobl: permute each feature within the grid of the tree's own cuts on its partners."""
    splits = tree[tree["left"] != NONE]
    used, which = np.unique(splits["feature"], return_inverse=True)
    cuts = np.zeros((len(used), 256))
    cuts[which, splits["bin"] + 1] = 1
    rows = random.permutation(rows)
    levels = np.take_along_axis(cuts.cumsum(axis=1), codes[np.ix_(used, rows)], axis=1)
    # A cell's name is a random combination of its levels, small enough to be exact in float64.
    cells = (partners[np.ix_(used, used)] * random.integers(2**32, size=len(used))) @ levels
    order = random.permutation(len(rows))
    takers = np.argsort(cells, axis=1, kind="stable")
    givers = order[np.argsort(cells[:, order], axis=1, kind="stable")]
    ring = np.empty(cells.shape, rows.dtype)
    np.put_along_axis(ring, takers, rows[givers], axis=1)
    offsets = np.zeros(len(codes), np.int64)
    offsets[used] = np.arange(len(used)) * len(rows)
    return Donors(rows, ring.ravel(), offsets)
