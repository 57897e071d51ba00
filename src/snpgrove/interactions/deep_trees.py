"""Candidates from deeper trees, fitted to the whole shortlist whatever subsets its members had."""

import numpy as np
import pandas as pd

from snpgrove.interactions.directions import span, without
from snpgrove.interactions.partners import Pair, Partners
from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.trees.binning import bin_columns
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.layout import NONE

SETTINGS = BoostingSettings(
    n_trees=300, shrinkage=0.02, splits=2, bag_fraction=0.8, keep_trees=True
)
BINS = 4  # three genotypes, and missing calls at the mean
MOST_CANDIDATES = 12


def nested_splits(
    partners: Partners, shortlist: Indices, residual: Floats, seed: int
) -> list[Pair]:
    """The pairs for which a split on one variant gains most under a split on the other.

    The shortlist's main effects are removed first, so that only an interaction can gain.
    """
    if len(shortlist) < 2:
        return []
    codings = partners.centred_codings(shortlist)
    residual = without(residual, span(np.vstack(list(codings), dtype=np.float64)))
    trees = fit_boosting(bin_columns(codings[0], BINS), residual, SETTINGS, seed).trees
    assert trees is not None
    parents, features = trees.parents(), trees.nodes["feature"]
    inner = (parents != NONE) & (features != NONE) & (features != features[parents])
    places = np.sort([features[inner], features[parents[inner]]], axis=0)
    gains = pd.Series(trees.nodes["gain"][inner]).groupby(list(shortlist[places])).sum()
    return gains.nlargest(MOST_CANDIDATES).index.tolist()
