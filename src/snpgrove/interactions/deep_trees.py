"""Candidates from deeper trees, fitted to the whole shortlist whatever subsets its members had."""

import numpy as np
import pandas as pd

from snpgrove.arrays import Floats, Indices
from snpgrove.interactions.partners import Pair
from snpgrove.io.centring import centred
from snpgrove.io.source import GenotypeSource
from snpgrove.trees.binning import bin_columns
from snpgrove.trees.boosting import BoostingSettings, fit_boosting
from snpgrove.trees.layout import NONE

SETTINGS = BoostingSettings(n_trees=100, shrinkage=0.1, splits=3, bag_fraction=0.5, keep_trees=True)
BINS = 4  # three genotypes, and missing calls at the mean
MOST_CANDIDATES = 10


def nested_splits(
    source: GenotypeSource, shortlist: Indices, residual: Floats, seed: int
) -> list[Pair]:
    """The pairs for which a split on one variant gains most directly under a split on the other."""
    if len(shortlist) < 2:
        return []
    binned = bin_columns(centred(source.read(shortlist)), BINS)
    trees = fit_boosting(binned, residual, SETTINGS, seed).trees
    assert trees is not None
    parents, features = trees.parents(), trees.nodes["feature"]
    inner = (parents != NONE) & (features != NONE) & (features != features[parents])
    places = np.sort([features[inner], features[parents[inner]]], axis=0)
    gains = pd.Series(trees.nodes["gain"][inner]).groupby(list(shortlist[places])).sum()
    return gains.nlargest(MOST_CANDIDATES).index.tolist()
