"""Saddlepoint tails of score statistics, for skewed traits and unbalanced cases."""

import math
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from snpgrove.null.noise import Noise
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.numerics.chi_square import chi_square_from_log_p
from snpgrove.numerics.jit import kernel

# Samples with like coefficients are pooled, so solving costs the same for any cohort size.
CELLS = 32
# The normal tail stands where the log of the moment generating function is this close to its own.
NORMAL_ENOUGH = 0.03
# When one or two samples carry a score, its tail ends in a cliff, and a small error in the score
# would give a tiny p. Normal noise, of this share of one sample's largest step, smooths the cliff.
SMOOTHING = 0.2

# Counts and coefficients as (classes, cells), the classes' distributions, and the added variance.
_Terms = tuple[Floats, Floats, Floats, Floats, float]


def calibrated_chi_squares(
    codings: Floats,
    variants: Indices,
    directions: Floats,
    chi_squares: Floats,
    variances: Floats,
    noise: Noise,
) -> Floats:
    """The one-degree chi-squares with the same two-sided tails; never above those given.

    Statistic i tests the column directions[i] @ codings[:, variants[i]], whose product with the
    noise has variance variances[i].
    """
    deviates = np.empty((len(variants), 2))
    _fill_deviates(
        codings,
        np.ascontiguousarray(variants),
        np.ascontiguousarray(directions, np.float32),
        np.sqrt(chi_squares),
        np.sqrt(variances),
        (noise.scales, noise.classes, noise.points, noise.chances),
        deviates,
    )
    log_p = np.logaddexp(log_ndtr(-deviates[:, 0]), log_ndtr(-deviates[:, 1]))
    return np.minimum(chi_square_from_log_p(log_p), chi_squares)


@kernel
def _fill_deviates(
    codings: Floats,
    variants: Indices,
    directions: Floats,
    sizes: Floats,
    spreads: Floats,
    noise: tuple[Floats, Indices, Floats, Floats],
    deviates: Floats,
) -> None:
    """The normal deviates that match the upper and the lower tail of each statistic."""
    scales, classes, points, chances = noise
    column = np.empty(len(scales), np.float32)
    counts, values = np.empty((len(points), CELLS)), np.empty((len(points), CELLS))
    farthest, exchangeable = 0.0, len(points) == 1
    for group in range(len(points)):
        farthest = max(farthest, max(-points[group, 0], points[group, -1]))
    for test in range(len(variants)):
        first, second = codings[0, variants[test]], codings[1, variants[test]]
        along, across = directions[test, 0], directions[test, 1]
        for sample in range(len(column)):
            column[sample] = (along * first[sample] + across * second[sample]) * scales[sample]
        reach = _largest_size(column)
        _pool(column, reach, classes, counts, values)
        added = (SMOOTHING * reach * farthest) ** 2 * _largest_share(counts, values, reach)
        for side in range(2):
            size = sizes[test] * (1 - 2 * side)
            deviate = _deviate((counts, values, points, chances, added), spreads[test], size)
            if exchangeable and deviate < 0.99 * sizes[test]:
                terms = _exchanged(counts, values, points, chances, added)
                deviate = max(deviate, _deviate(terms, spreads[test], size))
            deviates[test, side] = deviate


@kernel
def _largest_share(counts: Floats, values: Floats, reach: np.float32) -> float:
    """The share of the score's variance that its largest coefficient carries."""
    total = 1e-300
    for group in range(len(counts)):
        for cell in range(CELLS):
            total += counts[group, cell] * values[group, cell] ** 2
    return min(1.0, float(reach) ** 2 / total)


@kernel
def _exchanged(
    counts: Floats, values: Floats, points: Floats, chances: Floats, added: float
) -> _Terms:
    """The same score with the residuals fixed and the coefficients drawn at random.

    Either way overstates the tail of a shuffle, by letting an outlier be drawn twice; this way is
    the closer when the outliers are among the residuals.
    """
    samples, filled = 0.0, 0
    for cell in range(CELLS):
        samples += counts[0, cell]
        filled += counts[0, cell] > 0
    sizes, drawn, shares = np.empty(chances.shape), np.empty((1, filled)), np.empty((1, filled))
    for index in range(chances.shape[1]):
        sizes[0, index] = chances[0, index] * samples
    mean = 0.0
    for cell in range(CELLS):
        mean += counts[0, cell] * values[0, cell] / samples
    for cell in range(CELLS - 1, -1, -1):
        if counts[0, cell] > 0:
            filled -= 1
            drawn[0, filled], shares[0, filled] = values[0, cell] - mean, counts[0, cell] / samples
    return sizes, points, drawn, shares, added


@kernel
def _largest_size(column: Floats) -> Any:
    # Without their signs, floats order as their bits do, and an integer maximum vectorises.
    bits, most = column.view(np.int32), 1 << 23
    for sample in range(len(bits)):
        most = max(most, bits[sample] & 0x7FFFFFFF)
    return np.int32(most).view(np.float32)


@kernel
def _pool(
    column: Floats, reach: np.float32, classes: Indices, counts: Floats, values: Floats
) -> None:
    scale = np.float32(CELLS / 2.001 / (reach + 1e-30))
    for group in range(len(counts)):
        for cell in range(CELLS):
            counts[group, cell], values[group, cell] = 0.0, 0.0
    for sample in range(len(column)):
        own, place = np.uint32(classes[sample]), np.uint32((column[sample] + reach) * scale)
        counts[own, place] += 1.0
        values[own, place] += column[sample]
    for group in range(len(counts)):
        for cell in range(CELLS):
            values[group, cell] /= max(counts[group, cell], 1.0)


@kernel
def _cumulants(terms: _Terms, tilt: float) -> tuple[float, float, float]:
    """The score's cumulant generating function and its first two derivatives."""
    counts, values, points, chances, added = terms
    level, slope, curvature = added * tilt * tilt / 2, added * tilt, added
    for group in range(len(counts)):
        for cell in range(counts.shape[1]):
            count, value = counts[group, cell], values[group, cell]
            if count == 0:
                continue
            end = points[group, -1] if value * tilt > 0 else points[group, 0]
            total, first, second = 0.0, 0.0, 0.0
            for index in range(points.shape[1]):
                point = points[group, index]
                weight = chances[group, index] * math.exp(value * tilt * (point - end))
                total += weight
                first += weight * point
                second += weight * point * point
            level += count * (math.log(total) + value * tilt * end)
            slope += count * value * first / total
            curvature += count * value * value * max(second / total - (first / total) ** 2, 0.0)
    return level, slope, curvature


@kernel
def _deviate(terms: _Terms, spread: float, size: float) -> float:
    """Barndorff-Nielsen's r* for a score of `size` standard deviations, on the side of its sign."""
    score, tilt = size * spread, size / spread
    level, slope, curvature = _cumulants(terms, tilt)
    if abs(level - size * size / 2) <= NORMAL_ENOUGH:
        return abs(size)
    near, far = 0.0, tilt * 1e12
    for _ in range(80):  # Newton's method, kept within a bracket
        if abs(slope - score) < 0.01 * math.sqrt(curvature):
            break
        near, far = (tilt, far) if abs(slope) < abs(score) else (near, tilt)
        tilt -= (slope - score) / curvature
        if not (tilt - near) * (far - tilt) > 0:
            tilt = (near + far) / 2
        level, slope, curvature = _cumulants(terms, tilt)
    root = math.sqrt(max(2 * (tilt * score - level), 1e-12))
    return max(root + math.log(abs(tilt) * math.sqrt(curvature) / root) / root, 0.0)
