"""The sequential loops of pruning and subsetting. Bands are as in `banded_correlations`."""

import numpy as np

from snpgrove.numerics.arrays import Floats, Indices, Mask
from snpgrove.numerics.jit import kernel


@kernel
def drop_linked(linked: Mask, kept: Mask) -> None:
    """Clear `kept` for variants with no variance, and for those linked to an earlier kept one."""
    for variant in range(len(linked)):
        kept[variant] &= linked[variant, 0]
        if kept[variant]:
            for lag in range(1, linked.shape[1]):
                kept[variant + lag] &= not linked[variant, lag]


@kernel
def neighbours(
    band: Floats, chromosomes: Indices, threshold: float, noise: float, first: int, stop: int
) -> tuple[Mask, Floats]:
    """Which variants exceed |r| = `threshold`, and each variant's sum of r-squared less `noise`.

    `linked[i, width + lag]` covers lags from -width to width. The sums count only the pairs whose
    earlier variant is in [first, stop), so that overlapping stretches count each pair once.
    """
    width = band.shape[1] - 1
    linked = np.zeros((len(band), 2 * width + 1), np.bool_)
    sums = np.zeros(len(band), np.float64)
    for variant in range(len(band)):
        own = 0.0
        for lag in range(1, min(width + 1, len(band) - variant)):
            r = band[variant, lag]
            linked[variant, width + lag] = linked[variant + lag, width - lag] = abs(r) > threshold
            both_vary = band[variant, 0] > 0 and band[variant + lag, 0] > 0
            is_pair = both_vary and chromosomes[variant] == chromosomes[variant + lag]
            if is_pair and first <= variant < stop:
                own += r * r - noise
                sums[variant + lag] += r * r - noise
        sums[variant] += own
    return linked, sums


@kernel
def fill_gaps(
    linked: Mask,
    order: Indices,
    first_gap: int,
    n_gaps: int,
    n_candidates: int,
    most_added: int,
    rng: np.random.Generator,
    held: Mask,
) -> None:
    """Mark in `held` (k, variants) each gap's left anchor and the variants added to the gap.

    `order` lists rows of `linked` as shuffled. Gap g lies between the anchors `order[g]` and
    `order[g + k]`, either of which may be off the end, and belongs to row g mod k of `held`.
    Only the first `n_candidates` of `order` may be added. No gap gains more than `most_added`
    variants, and no variant is added more often than that.
    """
    k, width = len(held), linked.shape[1] // 2
    blocked = np.zeros(len(linked) + 2 * width, np.bool_)  # variant v is at v + width
    times_added = np.zeros(len(linked), np.int64)
    pool = np.empty(k, np.int64)
    for gap in range(first_gap, n_gaps):
        size = 0
        for place in range(max(gap + 1, 0), min(gap + k, n_candidates)):
            pool[size] = order[place]
            blocked[order[place] + width] = times_added[order[place]] >= most_added
            size += 1
        if gap >= 0:
            held[gap % k, order[gap]] = True
            _block_partners(linked, order[gap], blocked)
        if gap + k < len(order):
            _block_partners(linked, order[gap + k], blocked)
        added = 0
        # Passing over blocked variants in a random order picks evenly among those that remain.
        while size > 0 and added < most_added:
            pick = int(rng.random() * size)
            variant = pool[pick]
            size -= 1
            pool[pick] = pool[size]
            if not blocked[variant + width]:
                held[gap % k, variant] = True
                times_added[variant] += 1
                added += 1
                _block_partners(linked, variant, blocked)


@kernel
def _block_partners(linked: Mask, variant: int, blocked: Mask) -> None:
    partners, nearby = linked[variant], blocked[variant:]
    for offset in range(len(partners)):
        nearby[offset] |= partners[offset]
