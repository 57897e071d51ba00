"""Approximate interaction scores of a few partners with many variants.

A partner's coding times the residual is a trait of its own, here called a probe. A variant that
is associated with the probe interacts with the partner.
"""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.scores import LEAST_ADDITIVE
from snpgrove.genotypes.source import block_cells
from snpgrove.interactions.baseline import Baseline
from snpgrove.interactions.directions import span, supported_directions, without
from snpgrove.interactions.partners import Partners
from snpgrove.null.codings import adjusted_codings, inner_products
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

BYTES_PER_BLOCK_CELL = 24  # the calls, and two float32 codings while they are adjusted
LEAST_DOMINANCE = 0.5  # as a sum of squares, to which one odd genotype gives about 1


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


def make_probes(partners: Partners, keys: list[int], baseline: Baseline) -> Probes:
    residual = baseline.residual * np.sqrt(
        len(baseline.roots) / baseline.variance(baseline.residual)
    )
    intercept = span(baseline.roots[None])
    rows, owners, simple = [], [], []
    for key in keys:
        partner = partners[key]
        weighted = without(partner.codings * baseline.roots, intercept)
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
