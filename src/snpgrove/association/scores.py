"""Scores of a block of variants and their covariance under the null model."""

from dataclasses import dataclass

import numpy as np

from snpgrove.association.saddlepoint import calibrated_chi_squares
from snpgrove.genotypes.centring import squared_lengths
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
    codings: Floats  # (2, variants, samples), adjusted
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
        null, directions = self.model.null, directions[chosen]
        variances = _variances(self.noise_products[chosen], directions) * (
            null.binomial_variance or 1
        )
        chi_squares[chosen] = calibrated_chi_squares(
            self.codings, chosen, directions, chi_squares[chosen], variances, null.noise
        )
        if null.binomial_variance is not None:
            return chi_squares
        # The variance came from the same data. This turns the F test's tail into a chi-square's.
        residual_degrees = self.model.degrees
        # With unequal noise the statistic is no longer bounded by the degrees of freedom.
        largest_share = 0.999999 if null.noise.variances is None else 0.5
        share = np.minimum(chi_squares / residual_degrees, largest_share)
        growth = -np.log1p(-share) / np.maximum(share, 1e-300)
        return chi_squares * growth * (1 - (1 + degrees / 2) / residual_degrees)


def _variances(covariance: Floats, directions: Floats) -> Floats:
    return np.maximum(np.einsum("vi,vij,vj->v", directions, covariance, directions), 1e-300)


def score_block(block: Array, model: LocalModel) -> Scores:
    tested = model.codings(block)
    codings = model.without_axes(tested)
    plain = inner_products(codings)
    explained = is_explained(plain[:, 0, 0], block.shape[1])
    plain_root = _root(plain)
    has_dominance = ~explained & (
        plain_root[:, 1, 1] ** 2 > TESTED_DOMINANCE + 1e-5 * plain[:, 1, 1]
    )
    noisy_root = plain_root
    if (variances := model.null.noise.variances) is not None:
        # Where covariates predict the trait perfectly, a variant would otherwise have no variance.
        noisy_root = _root(inner_products(codings, variances) + 1e-4 * plain)
    ratios = _kinship_ratios(tested, plain_root, has_dominance, model)
    if variances is not None and tested is not codings:
        relative_noise = (noisy_root[:, 0, 0] / plain_root[:, 0, 0]) ** 2
        # A variant's part along the axes may lie in noisier samples than the rest of it does.
        whole = inner_products(tested, variances)[:, 0, 0] / (squared_lengths(tested[0]) + 1e-12)
        noisy_root = noisy_root * np.sqrt(np.maximum(whole / relative_noise, 1))[:, None, None]
    values = row_products(tested.reshape(-1, block.shape[1]), model.outcome[None])
    return Scores(
        model=model,
        codings=codings,
        values=values.reshape(2, -1).T.astype(np.float64),
        covariance=model.dispersion * noisy_root @ ratios @ noisy_root.mT,
        noise_products=noisy_root @ noisy_root.mT,
        information=plain_root[:, 0, 0] ** 2 * ratios[:, 0, 0],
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


def _kinship_ratios(
    codings: Floats, root: Floats, has_dominance: Mask, model: LocalModel
) -> Floats:
    """V⁻¹ in each variant's orthonormal basis of additive code and dominance deviation."""
    ratios = np.tile(np.diag(model.ratios), (len(root), 1, 1))
    if model.inverse is None:
        return ratios
    # Only variants with a second degree of freedom pay for its product with V⁻¹.
    additive = model.inverse.whiten(codings[0])
    ratios[:, 0, 0] = np.maximum(np.vecdot(additive, additive), 1e-30) / root[:, 0, 0] ** 2
    root, both = root[has_dominance], codings[:, has_dominance]
    slopes = (root[:, 1, 0] / root[:, 0, 0]).astype(np.float32)
    dominance = model.inverse.whiten(both[1] - slopes[:, None] * both[0])
    cross = np.vecdot(additive[has_dominance], dominance) / (root[:, 0, 0] * root[:, 1, 1])
    ratios[has_dominance, 0, 1] = ratios[has_dominance, 1, 0] = cross
    ratios[has_dominance, 1, 1] = np.vecdot(dominance, dominance) / root[:, 1, 1] ** 2
    return ratios
