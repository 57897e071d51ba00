"""The mixture's slopes, with products of the strongest loci and covariates beside them.

A product of two loci is their interaction, and a locus's square is its dominance.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices
from snpgrove.prediction.applying import deviations
from snpgrove.prediction.learning.byte_rows import as_bytes, combined, products_with
from snpgrove.prediction.learning.lessons import Lesson, Stages
from snpgrove.prediction.learning.sampler import Chain, EffectGroup
from snpgrove.prediction.learning.working_set import UNITS, WorkingSet
from snpgrove.prediction.parts import Products, Score

# Sweeps that are discarded and averaged: first of the slopes alone, then with the products.
SCOUTING, SAMPLING = (20, 30), (10, 120)
# What the chain first expects of each group, as a ratio to the noise's variance.
FIRST_SPREAD, FIRST_PICKS, FIRST_PRODUCTS = 0.6, 0.1, 0.03
SAMPLES_PER_PARTNER, PARTNERS = 32, (8, 48)  # the loci that are paired: the least and the most
SQUARES_PER_PARTNER = 3
MOST_COVARIATES = 8  # that are paired and squared
LINKED_R_SQUARED = 0.25
LEAST_NOVELTY = 0.02  # of a product's variance; an inbred locus's square has none
PRODUCTS_AT_ONCE = 64


class _ProductRows(NamedTuple):
    """Each row is a product less its centre, and less the slopes of its own two inputs."""

    pairs: Indices
    centres: Floats
    slopes: Floats
    rows: Array
    units: Floats


def fit_sparse(lesson: Lesson) -> Stages:
    working = lesson.working
    chain = Chain(*lesson.padded, lesson.stream("chain"))
    groups = [chain.add(working.rows, np.arange(working.n_spread), FIRST_SPREAD)]
    if len(lesson.picks):
        unseen = working.n_searched - len(lesson.picks)
        groups.append(chain.add(working.rows, lesson.picks, FIRST_PICKS, unseen))
    chain.advance(*SCOUTING)
    offered = _product_rows(lesson, _pairs(lesson, groups))
    joint = chain.add(offered.rows, np.arange(len(offered.rows)), FIRST_PRODUCTS)
    chain.advance(*SAMPLING)
    values = sum(combined(group.rows, group.chosen, group.means) for group in chain.groups)
    slopes = lesson.no_slopes()
    for group in groups:
        slopes[lesson.n_columns + group.chosen] = UNITS * group.means
    weights = (joint.means / offered.units).astype(np.float32)
    np.subtract.at(slopes, offered.pairs, weights[:, None] * offered.slopes)
    products = Products(offered.pairs, offered.centres, weights)
    return lesson.beside_covariates([(np.asarray(values), Score(0.0, slopes, products))])


def linked_loci(working: WorkingSet, squares: Floats, sizes: Floats, count: int) -> list[Indices]:
    """Rows in LD with a lead, which comes first. The loci of largest summed size come first."""
    is_free = sizes > 0
    loci: list[Indices] = []
    while is_free.any() and len(loci) < 2 * count:
        lead = int(np.argmax(sizes * is_free))
        is_free[lead] = False
        near = np.flatnonzero(is_free & (working.chromosomes == working.chromosomes[lead]))
        shared = products_with(working.rows, near, working.rows[lead].astype(np.float32)) ** 2
        near = near[shared > LINKED_R_SQUARED * squares[near] * squares[lead]]
        is_free[near] = False
        loci.append(np.append(lead, near))
    return sorted(loci, key=lambda rows: -sizes[rows].sum())[:count]


def _pairs(lesson: Lesson, groups: list[EffectGroup]) -> Indices:
    """(products, 2) inputs."""
    sizes, squares = np.zeros((2, len(lesson.working.variants)))
    for group in groups:
        # The chain's squares cover only the samples that it fits.
        squares[group.chosen] = group.squares * len(lesson.values) / lesson.weights.sum()
        sizes[group.chosen] = group.means**2 * group.squares
    count = int(np.clip(len(lesson.values) // SAMPLES_PER_PARTNER, *PARTNERS))
    loci = linked_loci(lesson.working, squares, np.sqrt(sizes), SQUARES_PER_PARTNER * count)
    leads = [lesson.n_columns + rows[0] for rows in loci]
    covariates = list(range(min(lesson.n_columns, MOST_COVARIATES)))
    pairs = [*combinations(covariates + leads[:count], 2), *((at, at) for at in covariates + leads)]
    return np.array(pairs, np.int32).reshape(-1, 2)


def _product_rows(lesson: Lesson, pairs: Indices) -> _ProductRows:
    """With its slopes left in, a product would let a chosen locus count its luck twice."""
    used, places = np.unique(pairs, return_inverse=True)
    places = places.reshape(-1, 2)
    values = np.hstack([piece for _, piece in lesson.inputs.runs(used)])
    is_called, filled = ~np.isnan(values), np.nan_to_num(values)
    gram, counts = filled @ filled.T, is_called.astype(np.float32) @ is_called.T
    centres = (gram / np.maximum(counts, 1))[*places.T]
    sizes = np.sqrt(np.maximum(np.diag(gram), 1e-20))[places]
    correlations = gram[places[:, :, None], places[:, None]] / sizes[:, None] / sizes[:, :, None]
    inverses = np.linalg.inv(correlations + np.float32(1e-3) * np.eye(2, dtype=np.float32))
    pieces = []
    for run in np.array_split(np.arange(len(pairs)), len(pairs) // PRODUCTS_AT_ONCE + 1):
        rows, own = deviations(Products(places[run], centres[run]), values), filled[places[run]]
        least = LEAST_NOVELTY * np.vecdot(rows, rows)
        moments = np.vecdot(own, rows[:, None]) / sizes[run]
        slopes = np.vecdot(inverses[run], moments[:, None]) / sizes[run]
        rows -= (slopes[:, None] @ own)[:, 0]
        kept = np.vecdot(rows, rows) > least
        pieces.append((pairs[run][kept], centres[run][kept], slopes[kept], *as_bytes(rows[kept])))
    return _ProductRows(*map(np.concatenate, zip(*pieces, strict=True)))
