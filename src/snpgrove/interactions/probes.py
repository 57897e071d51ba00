"""Approximate interaction scores of a few partners with many variants.

A partner's coding times the residual is a trait of its own, here called a probe. A variant that
is associated with the probe interacts with the partner.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.scores import LEAST_ADDITIVE
from snpgrove.genotypes.source import block_cells
from snpgrove.interactions.directions import span, supported_directions, without
from snpgrove.interactions.partners import LEAST_DOMINANCE, Partners
from snpgrove.interactions.scales import Scale
from snpgrove.null.codings import adjusted_codings, inner_products
from snpgrove.null.whitening import Whitener
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

BYTES_PER_BLOCK_CELL = 24  # the calls, and two float32 codings while they are adjusted


@dataclass(frozen=True)
class Probes:
    """Rows with a mean square near 1; zeros for a coding that too few samples inform."""

    partners: Partners
    rows: Floats  # float32
    owners: Indices  # each row's partner, by its key
    simple: Mask

    @property
    def task_bytes(self) -> int:
        return BYTES_PER_BLOCK_CELL * block_cells(self.rows.shape[1]) + self.rows.nbytes

    def scores(self, block: Array) -> tuple[Floats, Floats]:
        """(2, variants, rows): the scores of allele count and dominance, and sandwich variances."""
        codings = adjusted_codings(block, self.partners.adjustment)
        codings = orthonormalised(codings, inner_products(codings))
        return codings @ self.rows.T, np.square(codings, out=codings) @ self.rows.T**2


def sample_weights(whitener: Whitener, outcome: Floats) -> Floats:
    """Their product with a column as it stands is the outcome's with the whitened column."""
    return whitener.scaling.apply_transposed(whitener.shrink(outcome[None].astype(np.float64)))[0]


def make_probes(partners: Partners, keys: list[int], scale: Scale) -> Probes:
    weights = sample_weights(partners.model.whitener, scale.residual * scale.roots)
    variance = max(float(weights.var()), scale.least_variance)
    residual = weights / scale.roots * np.sqrt(len(weights) / variance)
    intercept = span(scale.roots[None])
    rows, owners, simple = [], [], []
    for key in keys:
        partner = partners[key]
        weighted = without(partner.codings * scale.roots, intercept)
        rows.append((supported_directions(weighted) * residual).astype(np.float32))
        owners += [key] * len(weighted)
        simple += list(partner.simple)
    return Probes(partners, np.vstack(rows), np.array(owners), np.array(simple))


def orthonormalised(values: Floats, products: Floats) -> Floats:
    """Turn codings, or their scores, into those of allele count and dominance at length 1.

    It works in place on (2, variants, any). A direction that a variant lacks becomes 0.
    """
    (additive, cross), (_, heterozygous) = products.transpose(1, 2, 0)[..., None].astype(np.float32)
    slopes = cross / np.maximum(additive, LEAST_ADDITIVE)
    dominance = heterozygous - slopes * cross
    values[1] -= slopes * values[0]
    values[0] *= (additive > LEAST_ADDITIVE) / np.sqrt(np.maximum(additive, LEAST_ADDITIVE))
    values[1] *= (dominance > LEAST_DOMINANCE) / np.sqrt(np.maximum(dominance, LEAST_DOMINANCE))
    return values
