"""The simulated SNPs of Walters et al. 2012 (sections 2.4 and 3.4), to embed in real genotypes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from snpgrove.errors import InputError
from snpgrove.linkage.correlation import FloatSource, banded_correlations
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask

CASE_SHARE = 0.36
TOLERANCE = 0.01  # of the correlation and the frequency, as published
BISECTIONS = 40
NOISE_DRAWS = 100

SET_FREQUENCIES = (0.1, 0.3, 0.5)
BLOCK_CORRELATIONS = (0.9, 0.9, 0.9, 0.5, 0.5, 0.5, 0.0)
BLOCK_SIZE = 4
# The share of the continuous outcome's variance that each functional SNP x1 to x28 explains.
VARIANCES = {1: 0.02, 13: 0.02, 25: 0.02, 5: 0.01, 17: 0.01, 26: 0.01}
SEARCHED_VARIANTS = 200
SEARCHED_LAGS = 10


@dataclass(frozen=True)
class Embedding:
    """Simulated SNPs, their places among real variants, and a trait."""

    calls: Array  # int8 (SNPs, samples), counting the minor allele
    after: Indices  # sorted: the real variant that each SNP follows
    truth: pd.DataFrame  # a row for each SNP: ID, MAF, R, VARIANCE, ROLE
    is_case: Mask


def correlation_bound(anchor: Array, frequency: float) -> float:
    """The largest correlation that a SNP of this frequency can have with the anchor's minor allele.

    Only the genotype counts limit it: it is reached when both SNPs put the samples in one order.
    """
    return _correlation(np.sort(_minor_counts(anchor)), _ordered_calls(frequency, len(anchor)))


def linked_snp(
    anchor: Array, frequency: float, correlation: float, rng: np.random.Generator
) -> Array:
    """A SNP in Hardy-Weinberg proportions with this correlation to the anchor's minor allele.

    The anchor plus normal noise is cut at quantiles, and the noise is scaled until the
    correlation is right.
    """
    anchor = _minor_counts(anchor)
    ordered = _ordered_calls(frequency, len(anchor))
    bound = correlation_bound(anchor, frequency)
    if correlation > bound + TOLERANCE:
        raise InputError(
            f"A SNP of frequency {frequency:g} can have a correlation of at most {bound:.3f} with "
            f"an anchor of frequency {anchor.mean() / 2:.3f}, but {correlation:g} was asked for. "
            "Lower the correlation, or choose an anchor of a nearer frequency."
        )
    # In a small cohort the correlation moves in coarse steps, which may pass over the target.
    for _ in range(NOISE_DRAWS):
        calls, error = _scale_noise(anchor, rng.standard_normal(len(anchor)), ordered, correlation)
        if error <= TOLERANCE:
            return calls
    raise InputError(
        f"With {len(anchor):,} samples, no SNP of frequency {frequency:g} was found whose "
        f"correlation with its anchor is within {TOLERANCE} of {correlation:g}. Use more samples."
    )


def _scale_noise(
    anchor: Array, noise: Floats, ordered: Array, correlation: float
) -> tuple[Array, float]:
    """The calls nearest to the correlation that this noise allows, and their error."""
    calls = np.empty_like(ordered)
    # The anchor's weight may be negative, since noise alone has a chance correlation to cancel.
    low, high = -np.pi / 2, np.pi / 2
    best, best_error = calls, np.inf
    for _ in range(BISECTIONS):
        angle = (low + high) / 2
        calls[np.argsort(np.tan(angle) * anchor + noise)] = ordered
        error = _correlation(anchor, calls) - correlation
        if abs(error) < best_error:
            best, best_error = calls.copy(), abs(error)
        if best_error < TOLERANCE / 10:
            break
        low, high = (angle, high) if error < 0 else (low, angle)
    return best, best_error


def null_embedding(
    anchors: Array, after: Indices, cells: list[tuple[float, float]], rng: np.random.Generator
) -> Embedding:
    """Beside each anchor, a SNP of its cell's (frequency, correlation); and an unrelated trait."""
    calls = [linked_snp(anchor, *cell, rng) for anchor, cell in zip(anchors, cells, strict=True)]
    rows = [(f"sim_m{m:g}_r{r:g}", m, r, 0.0, "no_effect") for m, r in cells]
    is_case = rng.random(anchors.shape[1:]) < CASE_SHARE
    return Embedding(np.array(calls), after, _truth(rows), is_case)


def functional_embedding(n_samples: int, places: Indices, rng: np.random.Generator) -> Embedding:
    """Three sets of 28 SNPs, one after each of `places`, and the trait that 18 of them affect."""
    truth = functional_design()
    snps = []
    for frequency in SET_FREQUENCIES:
        for correlation in BLOCK_CORRELATIONS:
            first = rng.permutation(_ordered_calls(frequency, n_samples))
            others = [linked_snp(first, frequency, correlation, rng) for _ in range(BLOCK_SIZE - 1)]
            snps += [first, *others]
    calls = np.array(snps)
    variances = truth["VARIANCE"].to_numpy()
    outcome = np.sqrt(variances / calls.var(axis=1)) @ calls
    outcome += np.sqrt(1 - variances.sum()) * rng.standard_normal(n_samples)
    is_case = outcome > np.quantile(outcome, 1 - CASE_SHARE)
    return Embedding(calls, np.repeat(places, len(calls) // len(places)), truth, is_case)


def functional_design() -> pd.DataFrame:
    """The 84 SNPs in order. A tag has no effect, but is in LD with a functional SNP."""
    rows = []
    for frequency in SET_FREQUENCIES:
        for block, correlation in enumerate(BLOCK_CORRELATIONS):
            first = block * BLOCK_SIZE + 1
            passive_role = "tag" if first in VARIANCES and correlation > 0 else "no_effect"
            for number in range(first, first + BLOCK_SIZE):
                role = "functional" if number in VARIANCES else passive_role
                name = f"sim_m{frequency:g}_x{number}"
                rows.append((name, frequency, correlation, VARIANCES.get(number, 0.0), role))
    return _truth(rows)


def places_between_blocks(source: FloatSource, chromosomes: Indices) -> Indices:
    """For each set, the variant in its third of the data after which the least LD is cut."""
    if len(chromosomes) < len(SET_FREQUENCIES):
        raise InputError(
            f"The three sets of SNPs need at least 3 real variants to lie among, but there are "
            f"{len(chromosomes)}."
        )
    places = []
    for third in np.array_split(np.arange(len(chromosomes)), len(SET_FREQUENCIES)):
        variants = third[max(len(third) - SEARCHED_VARIANTS, 0) // 2 :][:SEARCHED_VARIANTS]
        band = banded_correlations(source.read(variants), chromosomes[variants], SEARCHED_LAGS)
        cut = np.zeros(len(variants))
        for lag in range(1, SEARCHED_LAGS + 1):
            cut += np.convolve(band[:, lag] ** 2, np.ones(lag))[: len(variants)]
        # Near either end, some of the pairs that would be cut were not measured.
        margin = min(SEARCHED_LAGS, len(variants) // 3)
        places.append(variants[margin + np.argmin(cut[margin : len(variants) - margin])])
    return np.array(places)


def _truth(rows: list[tuple[str, float, float, float, str]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["ID", "MAF", "R", "VARIANCE", "ROLE"])


def _minor_counts(anchor: Array) -> Array:
    return 2 - anchor if anchor.mean() > 1 else anchor


def _ordered_calls(frequency: float, n_samples: int) -> Array:
    """Sorted calls in Hardy-Weinberg proportions, as nearly as whole numbers allow."""
    homozygotes = round(n_samples * frequency**2)
    heterozygotes = round(2 * n_samples * frequency) - 2 * homozygotes
    counts = [n_samples - heterozygotes - homozygotes, heterozygotes, homozygotes]
    reached = (heterozygotes + 2 * homozygotes) / (2 * n_samples)
    if max(counts) == n_samples or abs(reached - frequency) > TOLERANCE:
        raise InputError(
            f"{n_samples:,} samples are too few for a SNP of frequency {frequency:g}. "
            "Use more samples, or a higher frequency."
        )
    return np.repeat(np.arange(3, dtype=np.int8), counts)


def _correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first, second)[0, 1])
