"""Saddlepoint tails of score statistics, for skewed traits and unbalanced cases."""

import math

import numpy as np
from scipy.special import log_ndtr

from snpgrove.arrays import Floats, Indices
from snpgrove.jit import kernel
from snpgrove.scan.chi_square import chi_square_from_log_p
from snpgrove.structure.noise import Noise

# Samples with like coefficients are pooled, so solving costs the same for any cohort size.
CELLS = 32
# The normal tail stands where the log of the moment generating function exceeds its by no more.
NORMAL_ENOUGH = 0.02
# The approximation fails at the very end of the statistic's range.
REACH = 0.98


def calibrated_chi_squares(
    codings: Floats, variants: Indices, directions: Floats, chi_squares: Floats, noise: Noise
) -> Floats:
    """The one-degree chi-squares with the same two-sided tails; never above those given.

    Statistic i tests the column directions[i] @ codings[:, variants[i]].
    """
    deviates = np.empty((len(variants), 2))
    _fill_deviates(
        codings,
        np.ascontiguousarray(variants),
        np.ascontiguousarray(directions, np.float32),
        np.sqrt(chi_squares),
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
    noise: tuple[Floats, Indices, Floats, Floats],
    deviates: Floats,
) -> None:
    """The normal deviates that match the upper and the lower tail of each statistic."""
    scales, classes, points, chances = noise
    column = np.empty(len(scales), np.float32)
    counts, values = np.empty((len(points), CELLS)), np.empty((len(points), CELLS))
    for test in range(len(variants)):
        first, second = codings[0, variants[test]], codings[1, variants[test]]
        along, across = directions[test, 0], directions[test, 1]
        for sample in range(len(column)):
            column[sample] = (along * first[sample] + across * second[sample]) * scales[sample]
        _pool(column, classes, counts, values)
        cells = (counts, values, points, chances)
        spread = math.sqrt(_cumulants(cells, 0.0)[2])
        deviates[test, 0] = _deviate(cells, spread, sizes[test])
        deviates[test, 1] = _deviate(cells, spread, -sizes[test])


@kernel
def _pool(column: Floats, classes: Indices, counts: Floats, values: Floats) -> None:
    # Without their signs, floats order as their bits do, and an integer maximum vectorises.
    bits, largest = column.view(np.int32), np.zeros(1, np.int32)
    most = 0
    for sample in range(len(bits)):
        most = max(most, bits[sample] & 0x7FFFFFFF)
    largest[0] = most
    reach = largest.view(np.float32)[0] + np.float32(1e-20)
    scale = np.float32(CELLS / 2.001) / reach
    for group in range(len(counts)):
        for cell in range(CELLS):
            counts[group, cell], values[group, cell] = 0.0, 0.0
    for sample in range(len(column)):
        group, place = np.uint32(classes[sample]), np.uint32((column[sample] + reach) * scale)
        counts[group, place] += 1.0
        values[group, place] += column[sample]
    for group in range(len(counts)):
        for cell in range(CELLS):
            values[group, cell] /= max(counts[group, cell], 1.0)


@kernel
def _cumulants(cells: tuple[Floats, Floats, Floats, Floats], tilt: float) -> tuple[float, ...]:
    """The score's cumulant generating function, its two derivatives, and the score's extreme."""
    counts, values, points, chances = cells
    level, slope, curvature, extreme = 0.0, 0.0, 0.0, 0.0
    for group in range(len(counts)):
        for cell in range(CELLS):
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
            curvature += count * value * value * (second / total - (first / total) ** 2)
            extreme += count * value * end
    return level, slope, curvature, extreme


@kernel
def _deviate(cells: tuple[Floats, Floats, Floats, Floats], spread: float, size: float) -> float:
    """Barndorff-Nielsen's r* for a score of `size` standard deviations, on the side of its sign."""
    tilt = size / spread
    level, slope, curvature, extreme = _cumulants(cells, tilt)
    if abs(level - size * size / 2) <= NORMAL_ENOUGH:
        return abs(size)
    beyond = max(1.0, size * spread / (REACH * extreme))
    score = size * spread / beyond
    near, far = 0.0, tilt * 1e6
    for _ in range(60):
        if abs(slope - score) < 1e-3 * math.sqrt(max(curvature, 0.0)):
            break
        near, far = (tilt, far) if abs(slope) < abs(score) else (near, tilt)
        proposal = tilt - (slope - score) / curvature
        if not (proposal - near) * (far - proposal) > 0 or proposal / tilt > 4:
            proposal = (near + far) / 2 if far / tilt < 4 else 2 * tilt
        tilt = proposal
        level, slope, curvature, extreme = _cumulants(cells, tilt)
    root = math.sqrt(max(2 * (tilt * score - level), 1e-12))
    wald = abs(tilt) * math.sqrt(max(curvature, 1e-300))
    return max(root + math.log(wald / root) / root, 0.0) * beyond
