"""Departures from Hardy-Weinberg equilibrium, beyond ancestry and the cohort's inbreeding."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, xlogy

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.cohort.genotype_counts import expected_heterozygotes, genotype_counts
from snpgrove.genotypes.centring import allele_counts, centred
from snpgrove.numerics.arrays import Array, Floats, Indices, Mask
from snpgrove.numerics.thin_products import row_products

# With more uncertain dosages than this allows, the certain ones are no fair sample of genotypes.
LEAST_CERTAIN = 0.95
# Heterozygosity over that of equilibrium. Lines have less; backcrosses and hybrids have more.
POPULATION_RATES = (0.5, 1.1)
CROSS_FREQUENCY = 0.42  # all but a tail of an F2's minor alleles are more common than this
TAIL = 0.1  # the share of markers, on each side, that may be odd for reasons of their own


@dataclass(frozen=True)
class SampleGroup:
    """Some samples whose genotypes could be in equilibrium."""

    members: Mask
    axes: Floats  # (axes, samples) float32: orthonormal and centred in the members, 0 elsewhere

    @classmethod
    def of(cls, members: Mask, ancestry: Floats) -> "SampleGroup":
        """From (samples, axes) coordinates."""
        axes = np.zeros((0, len(members)), np.float32)
        if members.sum() > 2 * ancestry.shape[1]:
            directions = Adjustment.for_covariates(ancestry[members]).directions
            axes = np.zeros((len(directions), len(members)), np.float32)
            axes[:, members] = directions
        return cls(members, axes)

    def wahlund_shares(self, block: Array, counts: Indices) -> Floats:
        """The share of each variant's heterozygotes that ancestry could take away."""
        if not (len(self.axes) and len(block)):
            return np.zeros(len(block))
        squares = np.square(row_products(centred(block), self.axes), dtype=np.float64).sum(axis=1)
        # Missing calls sit at the mean, and so hide their part of the differences.
        hidden = self.members.sum() / np.maximum(counts.sum(axis=1), 1)
        return np.minimum(hidden * squares / np.maximum(2 * expected_heterozygotes(counts), 1), 1)


@dataclass(frozen=True)
class Equilibrium:
    """What the genome's markers show to be normal for this cohort."""

    rate: float = 1.0  # of heterozygotes within ancestry, over that of equilibrium: 1 − F
    spread: float = 1.0  # the variance of departures; relatives and drift raise it
    is_population: bool = False  # not lines or a cross, where departures are no sign of error

    @classmethod
    def fit(cls, counts: Indices, wahlund: Floats) -> "Equilibrium":
        expected, called = expected_heterozygotes(counts), counts.sum(axis=1)
        if not expected.any():
            return cls()
        common = expected >= np.median(expected[expected > 0])
        rates = counts[common, 1] / expected[common]
        rate = overall = float(np.median(rates))
        if is_outbred := POPULATION_RATES[0] < overall < POPULATION_RATES[1]:
            within = np.median(rates / np.maximum(1 - wahlund[common], 1e-9))
            # Among relatives the axes follow haplotypes, and take no heterozygotes away.
            rate = float(np.clip(within, overall, max(overall, 1)))
        departures = cls(rate).departures(counts[common], wahlund[common])
        # Ancestry excuses much of one tail, so the wider tail gives the spread.
        tails = np.quantile(departures, [TAIL, 1 - TAIL]) / ndtri(TAIL)
        frequencies = _minor_alleles(counts) / np.maximum(2 * called, 1)
        is_f2 = np.quantile(frequencies[called > 0], TAIL) > CROSS_FREQUENCY
        return cls(rate, float(max(*tails**2, 1)), is_outbred and not is_f2)

    def departures(self, counts: Indices, wahlund: Floats | float, slack: float = 0) -> Floats:
        """The z of each variant's excess of heterozygotes: the signed root of a G statistic.

        Ancestry excuses any lack up to `wahlund`. `slack` is a standard deviation of the variants'
        own F, which keeps a large cohort from rejecting trifles.
        """
        found, in_equilibrium = counts[:, 1], expected_heterozygotes(counts)
        # A high rate must still leave a rare allele some homozygotes.
        most = np.minimum(self.rate * in_equilibrium, (in_equilibrium + _minor_alleles(counts)) / 2)
        moved = found - np.clip(found, most * (1 - wahlund), np.maximum(most, 1))
        expected = np.maximum(counts + np.outer(moved, [0.5, -1, 0.5]), 1e-9)
        statistics = np.maximum(2 * xlogy(counts, counts / expected).sum(axis=1), 0)
        variances = self.spread + slack**2 * counts.sum(axis=1)
        return np.sign(moved) * np.sqrt(statistics / variances)

    def test(self, block: Array, group: SampleGroup, slack: float = 0) -> Floats:
        counts = certain_counts(block, group.members)
        return self.departures(counts, group.wahlund_shares(block, counts), slack)


def certain_counts(block: Array, members: Mask) -> Indices:
    """Genotype counts, which are 0 for a variant whose dosages are not as good as calls."""
    counts = genotype_counts(block, members)
    if block.dtype != np.int8:
        certain = counts if members.all() else genotype_counts(block, np.ones_like(members))
        counts[certain.sum(axis=1) < LEAST_CERTAIN * allele_counts(block)[1]] = 0
    return counts


def _minor_alleles(counts: Indices) -> Indices:
    return counts[:, 1] + 2 * np.minimum(counts[:, 0], counts[:, 2])
