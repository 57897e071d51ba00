"""Each measure of similarity between samples, as an inner product of centred features.

Double-centring a similarity matrix gives the Gram matrix of these features, so one solver finds
the principal coordinates of all three without forming a sample-by-sample matrix.
"""

import numpy as np

from snpgrove.genotypes.centring import allele_counts, centred
from snpgrove.numerics.arrays import Array, Floats

FEATURES_PER_VARIANT = {"inner": 1, "share": 2, "match": 3}
# The three genotype indicators sum to one, so they span only two dimensions.
RANK_PER_VARIANT = {"inner": 1, "share": 2, "match": 2}


def features(block: Array, similarity: str) -> Floats:
    """Float32 (features, samples), with each variant's features in consecutive rows."""
    if similarity == "inner":
        return _standardised(block)
    shares = genotype_shares(block)
    if similarity == "share":
        # |g - h| is the squared distance between the indicators of one and of two alleles.
        shares = np.stack([shares[1] + shares[2], shares[2]])
    shares[:, ~(block >= 0)] = np.nan
    return centred(np.ascontiguousarray(shares.swapaxes(0, 1)).reshape(-1, block.shape[1]))


def genotype_shares(block: Array) -> Floats:
    """Float32 (3, variants, samples) indicators of 0, 1 and 2 alleles; all zero where missing.

    A dosage is divided between the two genotypes beside it.
    """
    values = np.where(block >= 0, block, -1).astype(np.float32)
    genotypes = np.arange(3, dtype=np.float32)[:, None, None]
    return np.maximum(1 - np.abs(values - genotypes), 0)


def _standardised(block: Array) -> Floats:
    """The normalisation of Price et al. 2006, whose frequency estimate is never 0 or 1."""
    totals, observed = allele_counts(block)
    frequency = (1 + totals) / (2 + 2 * observed)
    values = centred(block)
    values *= (1 / np.sqrt(frequency * (1 - frequency))).astype(np.float32)[:, None]
    return values
