"""Traits with and without interactions, simulated on the public cohorts' real genotypes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from snpgrove.ancestry.adjustment import Adjustment
from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import standardised
from validation.defaults.panels import effect_code

INTERACTION = 0.02  # its share of the variance
LEAST_CAUSAL_FREQUENCY = 0.2
TAG_R2 = (0.3, 0.9)  # of an untyped causal variant with its best neighbour
NEIGHBOURS = 10
# A cross loses this many stretches of its scanned variants, each this share of them.
GAPS, GAP_SHARE = 10, 0.025
GAP_SHARES = (0.15, 0.1, 0.1, 0.05, 0.05, 0.02, 0.02, 0.01)  # of the variance, for the loci in them
# Traits without interactions are scanned on so many chromosomes, which P_ADJ allows for.
NULL_CHROMOSOMES = 5


@dataclass(frozen=True)
class Simulated:
    values: np.ndarray
    pair: tuple[str, ...] = ()  # the IDs that interact
    hidden: tuple[int, ...] = ()  # variants to remove from the data
    by_sex: bool = False  # sex is a covariate


@dataclass(frozen=True)
class Kind:
    description: str
    draw: Callable
    cohort: str = "kg2504"
    # The 1000 Genomes are unrelated, and the mixed model's scan would take several times as long.
    structure: str = "pca"
    runs: int = 20  # in a batch of traits without interactions
    most_samples: int | None = None


def null_chromosomes(panel):
    """The last numbered ones up to 19, which are short and on no cohort's X."""
    numbers = pd.to_numeric(panel.genotypes.variants["CHROM"], errors="coerce")
    return [f"{number:.0f}" for number in np.unique(numbers[numbers < 20])[-NULL_CHROMOSOMES:]]


def causal_variants(panel, stream, count, within=None, accept=lambda variant: True):
    """Common variants on different chromosomes."""
    chromosomes, chosen = panel.genotypes.variants["CHROM"].to_numpy(), {}
    allowed = panel.minor_frequency >= LEAST_CAUSAL_FREQUENCY
    if within is not None:
        allowed &= np.isin(chromosomes, within)
    for variant in stream.permutation(np.flatnonzero(allowed)):
        if chromosomes[variant] not in chosen and accept(variant):
            chosen[chromosomes[variant]] = variant
            if len(chosen) == count:
                break
    return list(chosen.values())


def is_half_tagged(panel, variant):
    start = max(variant - NEIGHBOURS, 0)
    rows = centred(panel.calls[start : variant + NEIGHBOURS + 1])
    squares = np.maximum(np.vecdot(rows, rows), 1e-9)
    r2 = (rows @ rows[variant - start]) ** 2 / squares / squares[variant - start]
    return TAG_R2[0] <= np.delete(r2, variant - start).max() <= TAG_R2[1]


def additive(panel, variants):
    return [effect_code(panel.calls[variant], "additive") for variant in variants]


def with_noise(stream, *parts):
    """Variance near 1, from parts given as (share, values) and normal noise for the rest."""
    signal = sum(np.sqrt(share) * standardised(values) for share, values in parts)
    rest = 1 - sum(share for share, _ in parts)
    return signal + np.sqrt(rest) * stream.standard_normal(len(signal))


def hipster(panel, stream, noise):
    score = panel.table["hipster_score"].to_numpy()
    return Simulated(with_noise(stream, (1 - noise, score)) if noise else score)


def untyped(panel, stream, polygenic=0.0):
    causal = causal_variants(
        panel, stream, 3, null_chromosomes(panel), partial(is_half_tagged, panel)
    )
    parts = [(0.15, code) for code in additive(panel, causal)]
    if polygenic:
        parts.append((polygenic, panel.polygenic(stream)))
    return Simulated(with_noise(stream, *parts), hidden=tuple(causal))


def in_gaps(panel, stream):
    """For a cross: loci that the map lacks, some dominant, and a polygenic background."""
    chromosomes = panel.genotypes.variants["CHROM"].to_numpy()
    numbers = np.flatnonzero(np.isin(chromosomes, null_chromosomes(panel)))
    in_gap = np.arange(len(numbers)) * 2 * GAPS // len(numbers) % 2 == 1
    in_gap &= np.arange(len(numbers)) % (len(numbers) / (2 * GAPS)) < GAP_SHARE * len(numbers)
    causal = stream.choice(numbers[in_gap], len(GAP_SHARES), replace=False)
    effects = stream.choice(["additive", "additive", "recessive"], len(causal))
    codes = [effect_code(*both) for both in zip(panel.calls[causal], effects, strict=True)]
    parts = zip(GAP_SHARES, stream.choice([-1, 1], (len(codes), 1)) * codes, strict=True)
    values = with_noise(stream, *parts, (0.15, panel.polygenic(stream)))
    return Simulated(values, hidden=tuple(numbers[in_gap]))


def on_log_scale(panel, stream, counts):
    """Two to five loci that add on the log scale, with weak or strong effects."""
    causal = causal_variants(panel, stream, stream.integers(2, 6), null_chromosomes(panel))
    score = stream.uniform(0.2, 0.7) * standardised(sum(additive(panel, causal)))
    noise = stream.standard_normal(len(score))
    if not counts:
        return Simulated(np.exp(score + stream.uniform(0.2, 1) * noise))
    log_means = stream.uniform(-1, 3) + score + stream.uniform(0, 0.5) * noise
    return Simulated(stream.poisson(np.exp(log_means)).astype(float))


def binary(panel, stream):
    """Additive on one of three scales, with a tenth to a half of the samples as cases."""
    codes = additive(panel, causal_variants(panel, stream, 3, null_chromosomes(panel)))
    score, cases = standardised(sum(codes)), stream.choice([0.1, 0.3, 0.5])
    scale = stream.choice(["liability", "log odds", "risk"])
    if scale == "liability":
        liability = with_noise(stream, (0.45, score))
        return Simulated(1 + (liability > np.quantile(liability, 1 - cases)))
    if scale == "log odds":
        risks = expit(1.5 * score + 1.4 * np.log(cases / (1 - cases)))
    else:
        risks = (score - score.min()) * min(cases / -score.min(), 1 / np.ptp(score))
    return Simulated(1 + (stream.random(len(risks)) < risks))


def uneven(panel, stream):
    """Effects that differ by population, and skewed noise whose size follows a locus and sex."""
    first, second = additive(panel, causal_variants(panel, stream, 2, null_chromosomes(panel)))
    sex = standardised(panel.table["sex"].to_numpy())
    continents = np.unique(panel.table["superpop"], return_inverse=True)[1]
    slopes = 0.3 + 0.2 * stream.standard_normal((2, continents.max() + 1))[:, continents]
    noise = np.exp(0.3 * first + 0.3 * sex) * (stream.exponential(size=len(sex)) - 1)
    values = slopes[0] * first + slopes[1] * second + 0.3 * sex + noise
    return Simulated(values + 0.5 * panel.population_values(stream), by_sex=True)


def planted(panel, stream, main, effects):
    """Main effects that explain the given shares, and an interaction orthogonal to them."""
    variants = causal_variants(panel, stream, 2)
    calls = panel.calls[variants]
    first, second = (effect_code(*both) for both in zip(calls, effects, strict=True))
    codes = [effect_code(row, effect) for row in calls for effect in ("additive", "overdominant")]
    product = Adjustment.for_covariates(np.column_stack(codes)).residuals(first * second)
    parts = zip([*main, INTERACTION], [*additive(panel, variants), product], strict=True)
    return Simulated(with_noise(stream, *parts), tuple(panel.ids(variants)))


def by_sex(panel, stream):
    variants = causal_variants(panel, stream, 1)
    product = additive(panel, variants)[0] * standardised(panel.table["sex"].to_numpy())
    return Simulated(
        with_noise(stream, (INTERACTION, product)), (*panel.ids(variants), "sex"), by_sex=True
    )


def model(description, main, effects):
    return Kind(description, partial(planted, main=main, effects=effects))


COUNTS = ("additive", "additive")
MODELS = {
    "modifier": model("A locus (3%) and a modifier", (0.03, 0), COUNTS),
    "heterozygous": model(
        "The same, heterozygous modifier", (0.03, 0), ("additive", "overdominant")
    ),
    "runners-up": model("Two weak loci (0.6% each)", (0.006, 0.006), COUNTS),
    "pure": model("No marginal effect", (0, 0), COUNTS),
    "sex": Kind("A variant by sex, no marginal effect", by_sex),
}
NULLS = {
    "untyped": Kind("Three untyped loci, 15% each", untyped),
    "binary": Kind("Binary; additive in liability, log odds or risk", binary),
    "uneven": Kind("Effects that differ by ancestry; skewed, unequal noise", uneven),
    "families": Kind(
        "Three untyped loci and 25% polygenic",
        partial(untyped, polygenic=0.25),
        "mouse_hs1940",
        "auto",
        10,
    ),
    "inbred": Kind(
        "Three untyped loci and 25% polygenic",
        partial(untyped, polygenic=0.25),
        "rice44k",
        "auto",
        10,
    ),
    "counts": Kind("Counts, additive in log means", partial(on_log_scale, counts=True)),
    "log-normal": Kind("Log-normal", partial(on_log_scale, counts=False)),
    "yeast": Kind("Eight loci in gaps of the map", in_gaps, "yeast_bloom2015", "auto", 10, 1000),
    "f2": Kind("Eight loci in gaps of the map", in_gaps, "mouse_gough_f2", "auto", 10),
}
