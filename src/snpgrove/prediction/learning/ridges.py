"""Ridge regression on the variants, which is GBLUP, and on a Gaussian kernel's random waves."""

from dataclasses import replace

import numpy as np

from snpgrove.numerics.arrays import Array, Floats, Indices, evenly_spaced
from snpgrove.prediction.applying import wave_features
from snpgrove.prediction.learning.byte_rows import (
    LARGEST,
    combined,
    products_with,
    weighted_squares,
)
from snpgrove.prediction.learning.lessons import Lesson, Stages
from snpgrove.prediction.learning.working_set import UNITS
from snpgrove.prediction.parts import Placement, Score, Waves
from snpgrove.prediction.variant_sums import widened

# The noise's variance over the genetic variance: heritabilities from 1% to 90%.
RATIOS = np.array([100, 20, 8, 4, 2.5, 1.6, 1, 0.6, 0.3, 0.1])
LANCZOS_STEPS = 32
PLACING_VARIANTS = 6000
MOST_AXES, SAMPLES_PER_AXIS = 48, 8
AXIS_SAMPLES = 3000  # more would hardly move the axes
POWER_STEPS = 2
# A sample with more leverage has an axis nearly to itself, whose loadings would be its genotypes.
MOST_LEVERAGE = 0.5
N_WAVES = 768
BANDWIDTH = 2.5  # the kernel of two average samples is the exponential of minus this


def fit_ridge(lesson: Lesson) -> Stages:
    rows, spread = lesson.working.rows, np.arange(lesson.working.n_spread)
    fits = []
    for values, effects in zip(*ridge_path(lesson, rows, spread), strict=True):
        slopes = lesson.no_slopes()
        slopes[lesson.n_columns + spread] = UNITS * effects
        fits.append((values, Score(0.0, slopes)))
    return lesson.beside_covariates(fits)


def fit_kernel(lesson: Lesson, coordinates: Floats) -> Stages:
    """Random features (Rahimi and Recht 2007) need no training sample's genotypes to predict."""
    mean_square = 2 * coordinates[:, ~lesson.is_held_out].var(axis=1).sum()
    draws = lesson.stream("waves").standard_normal((N_WAVES, len(coordinates)))
    frequencies = (draws * np.sqrt(2 * BANDWIDTH / max(mean_square, 1e-9))).astype(np.float32)
    features = wave_features(frequencies, coordinates)
    features *= LARGEST
    rows = widened(np.rint(features, out=features), np.int8)
    empty, fits = Score(0.0, lesson.no_slopes()), []
    for values, effects in zip(*ridge_path(lesson, rows, np.arange(len(rows))), strict=True):
        weights = (LARGEST * effects).reshape(2, -1).astype(np.float32)
        fits.append((values, replace(empty, waves=Waves(frequencies, weights))))
    return lesson.beside_covariates(fits)


def ridge_path(lesson: Lesson, rows: Array, chosen: Indices) -> tuple[Floats, Floats]:
    """Fitted values and effects for each of RATIOS, which all share one Krylov space."""
    outcome, weights, basis = lesson.padded
    unit = weighted_squares(rows, chosen, weights).sum() / weights.sum()
    directions, effects, images = [], [], []
    direction = outcome
    for _ in range(LANCZOS_STEPS):
        length = np.sqrt(direction**2 @ weights)
        if length < 1e-4:  # the space is whole
            break
        # Nothing bounds a held-out sample's entry, which would grow at each step and overflow.
        directions.append((weights > 0) * direction / length)
        effects.append(products_with(rows, chosen, weights * directions[-1]) / max(unit, 1))
        images.append(direction := combined(rows, chosen, effects[-1]))
        earlier = np.vstack([basis, *directions])
        for _ in range(2):  # once leaves rounding errors that grow
            direction = direction - earlier @ (weights * direction) @ earlier
    if not directions:
        return np.zeros((len(RATIOS), len(outcome))), np.zeros((len(RATIOS), len(chosen)))
    weighted = np.array(directions, np.float64) * weights
    sizes, turns = np.linalg.eigh(weighted @ np.array(images).T)
    solutions = (weighted @ outcome @ turns / (sizes + RATIOS[:, None])) @ turns.T
    return solutions @ np.array(images), solutions @ np.array(effects)


def fit_placement(lesson: Lesson) -> tuple[Placement, Floats]:
    """The leading axes of the fit's own samples, and every sample's coordinates."""
    variants = evenly_spaced(np.arange(lesson.working.n_spread), PLACING_VARIANTS)
    samples = evenly_spaced(np.flatnonzero(~lesson.is_held_out), AXIS_SAMPLES)
    rows = lesson.working.rows[variants]
    own = rows.take(samples, axis=1).astype(np.float32)
    # One scale for all: standardised, rare alleles' noise would hide a sample of other ancestry.
    scale = np.float32(max(np.vecdot(own, own).sum() / len(samples) / UNITS**2, 1) ** -0.5)
    own *= scale / UNITS
    count = max(min(MOST_AXES, min(own.shape) // SAMPLES_PER_AXIS), 1)
    loadings = own @ lesson.stream("axes").standard_normal((len(samples), count), np.float32)
    for _ in range(POWER_STEPS):
        axes = np.linalg.qr(own.T @ loadings)[0]
        loadings = own @ axes
    is_shared = np.vecdot(axes, axes) < MOST_LEVERAGE
    loadings = np.linalg.qr(own @ (axes * is_shared[:, None]))[0]
    weights = loadings.T * scale / UNITS
    pieces = np.array_split(rows[:, : len(lesson.values)], len(lesson.values) // 1024 + 1, axis=1)
    coordinates = np.hstack([weights @ piece.astype(np.float32) for piece in pieces])
    scales = np.full(len(variants), scale)
    return Placement(variants.astype(np.int32), scales, loadings.T.copy()), coordinates
