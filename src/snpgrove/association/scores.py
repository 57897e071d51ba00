"""Scores of a block of variants and their covariance under the null model."""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.saddlepoint import calibrated_chi_squares
from snpgrove.null.codings import inner_products
from snpgrove.null.local_model import LocalModel
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.thin_products import row_products

# Sums of squares that the adjustment must leave. One odd genotype gives about 1.
LEAST_ADDITIVE = 1e-3
# One or two stray heterozygotes among inbred lines can show nothing, yet a second test would cost
# the variant a factor of two. A lone rare homozygote gives over 3.
TESTED_DOMINANCE = 2.5
# A variant that the covariates explain keeps this much rounding noise for each sample.
ROUNDING = 1e-9
# Below this chi-square the normal tail is close enough, and most variants are below it.
CALIBRATE_ABOVE = 4.0


@dataclass(frozen=True)
class Scores:
    """Each array's first axis is the variant; axes of length 2 are (additive, heterozygous)."""

    model: LocalModel
    codings: Floats  # (2, variants, samples), whitened
    values: Floats
    covariance: Floats  # allowing for relatives and for unequal noise
    noise_products: Floats  # the codings' inner products, scaled for unequal noise
    information: Floats  # a'V⁻¹a of the additive column a
    explained: Mask  # the covariates leave nothing of the variant
    has_dominance: Mask  # it has a second degree of freedom

    def chi_squares(self, directions: Floats) -> Floats:
        """The one-degree statistic of each variant along its row of directions."""
        return np.vecdot(directions, self.values) ** 2 / _variances(self.covariance, directions)

    def calibrated(self, directions: Floats, wanted: Mask, degrees: Indices | int = 1) -> Floats:
        """Those statistics, with the wanted ones corrected for the trait's distribution."""
        chi_squares = self.chi_squares(directions)
        chosen = np.flatnonzero(wanted & ~self.explained & (chi_squares > CALIBRATE_ABOVE))
        noise, directions = self.model.noise, directions[chosen]
        variances = _variances(self.noise_products[chosen], directions)
        chi_squares[chosen] = calibrated_chi_squares(
            self.codings, chosen, directions, chi_squares[chosen], variances, noise
        )
        if noise.risks is not None:
            return chi_squares
        # The variance came from the same data. This turns the F test's tail into a chi-square's.
        residual_degrees = self.model.degrees
        # With unequal noise the statistic is no longer bounded by the degrees of freedom.
        largest_share = 0.999999 if noise.variances is None else 0.5
        share = np.minimum(chi_squares / residual_degrees, largest_share)
        growth = -np.log1p(-share) / np.maximum(share, 1e-300)
        return chi_squares * growth * (1 - (1 + degrees / 2) / residual_degrees)


def _variances(covariance: Floats, directions: Floats) -> Floats:
    return np.maximum(np.einsum("vi,vij,vj->v", directions, covariance, directions), 1e-300)


def score_block(block: Array, model: LocalModel) -> Scores:
    codings = model.codings(block)
    plain = inner_products(codings)
    explained = is_explained(plain[:, 0, 0], block.shape[1])
    root = _root(plain)
    has_dominance = ~explained & (root[:, 1, 1] ** 2 > TESTED_DOMINANCE + 1e-5 * plain[:, 1, 1])
    if (variances := model.noise.variances) is not None:
        # Where covariates predict the trait perfectly, a variant would otherwise have no variance.
        root = _root(inner_products(codings, variances) + 1e-4 * plain)
    values = row_products(codings.reshape(-1, block.shape[1]), model.outcome[None])
    return Scores(
        model=model,
        codings=codings,
        values=values.reshape(2, -1).T.astype(np.float64),
        covariance=root * [model.dispersion, model.plain_dispersion] @ root.mT,
        noise_products=root @ root.mT,
        information=model.gain * np.maximum(plain[:, 0, 0], 1e-12),
        explained=explained,
        has_dominance=has_dominance,
    )


def is_explained(squares: Floats, n_samples: int) -> Mask:
    """Whether these sums of squares of adjusted variants are nothing but rounding noise."""
    return squares < LEAST_ADDITIVE + ROUNDING * n_samples


def _root(matrices: Floats) -> Floats:
    """Cholesky factors that stay invertible when a variant lacks a genotype."""
    roots = np.zeros_like(matrices)
    roots[:, 0, 0] = np.sqrt(np.maximum(matrices[:, 0, 0], 1e-12))
    roots[:, 1, 0] = matrices[:, 1, 0] / roots[:, 0, 0]
    roots[:, 1, 1] = np.sqrt(np.maximum(matrices[:, 1, 1] - roots[:, 1, 0] ** 2, 1e-6))
    return roots
