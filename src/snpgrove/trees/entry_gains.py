"""Scaling each feature's gains, so that it starts with a gain that the caller has worked out."""

import numpy as np

from snpgrove.numerics.arrays import Array, Floats
from snpgrove.numerics.jit import kernel
from snpgrove.trees.grower import centre, open_node
from snpgrove.trees.layout import NODE, Features, Rules, Sample, Work, new_work, whole_sample
from snpgrove.trees.splits.exact import best_of_feature


def with_entry_gains(
    features: Features, outcome: Floats, weights: Floats, rules: Rules, entries: Floats | None
) -> Features:
    """Each feature's best gain at the root becomes its entry. NaN leaves its gains as they are."""
    if entries is None:
        return features
    gains, sample = np.zeros(len(entries)), whole_sample(outcome, weights)
    work = new_work(features, 1, np.random.default_rng(0))  # nothing is drawn
    _root_gains(features, sample, rules, work, np.empty(1, NODE), np.empty(1), gains)
    factors = np.divide(entries, gains, out=np.zeros(len(gains)), where=gains > 0)
    return features._replace(factors=np.where(np.isnan(entries), 1.0, factors))


@kernel
def _root_gains(
    features: Features,
    sample: Sample,
    rules: Rules,
    work: Work,
    nodes: Array,
    value: Array,
    gains: Array,
) -> None:
    """Each feature's exact best gain at the root; negative where it cannot split."""
    open_node(sample, nodes[0], value, 0, len(sample.rows), 0)
    if centre(sample, rules, work, nodes[0], value):
        for feature in range(len(gains)):
            gains[feature], _ = best_of_feature(
                features, feature, sample.rows, rules, work, nodes[0]
            )
