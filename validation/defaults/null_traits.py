"""Traits and cohorts with no effect among the counted variants."""

from functools import partial

import numpy as np
import pandas as pd

from snpgrove.genotypes.labels import sample_frame
from snpgrove.genotypes.source import ArraySource, Genotypes
from snpgrove.simulate import zhao
from validation.defaults.panels import effect_code

COUNTED = 3000


def population_means(panel, stream):
    return 0.5 * panel.population_values(stream) + stream.standard_normal(len(panel.table))


def unequal_variance(panel, stream):
    deviations = np.exp(0.5 * panel.population_values(stream))
    return 0.5 * panel.population_values(stream) + deviations * stream.standard_normal(
        len(panel.table)
    )


def skewed(panel, stream):
    return np.exp(population_means(panel, stream))


def rare_cases(panel, stream):
    liability = 0.3 * panel.population_values(stream) + stream.standard_normal(len(panel.table))
    return (liability > np.quantile(liability, 0.98)).astype(int)


def common_cases(panel, stream):
    liability = population_means(panel, stream)
    return (liability > np.quantile(liability, 0.7)).astype(int)


def polygenic(panel, stream):
    return panel.polygenic(stream) + stream.standard_normal(len(panel.table))


def large_loci(panel, stream):
    """Three variants on the odd chromosomes, each with an eighth of the variance."""
    causal = stream.choice(np.flatnonzero(panel.is_odd & (panel.minor_frequency >= 0.2)), 3)
    codes = [effect_code(panel.calls[variant], "additive") for variant in causal]
    return polygenic(panel, stream) + np.sqrt(0.4) * sum(codes)


def admixed_cases(panel, stream):
    is_admixed = (panel.table["subpop"] == "ADMIX").to_numpy()
    return is_admixed * stream.integers(2, size=len(is_admixed))


def admixed_values(panel, stream):
    return admixed_cases(panel, stream) + 0.1 * stream.standard_normal(len(panel.table))


def one_group_values(panel, stream):
    """A coin flip in one subpopulation, 0 elsewhere, and a trace of noise."""
    is_member = (panel.table["subpop"] == stream.choice(["TRJ", "TEJ", "IND"])).to_numpy()
    size = len(is_member)
    return is_member * stream.integers(2, size=size) + 1e-3 * stream.standard_normal(size)


def batch_cases(panel, stream):
    """The rice lines marked with @ were genotyped apart, and differ at over 100 variants."""
    risks = np.where(panel.table["FID"].astype(str).str[0] == "@", 0.7, 0.15)
    return (stream.random(len(risks)) < risks).astype(int)


def non_additive_loci(panel, stream):
    """On the odd chromosomes: a dominant locus, a recessive one and a pair, each with an eighth."""
    is_common = (panel.minor_frequency >= 0.2) & ((panel.calls < 0).mean(axis=1) < 0.3)
    calls = panel.calls[stream.choice(np.flatnonzero(panel.is_odd & is_common), 4)]
    first, second = (effect_code(row, "additive") for row in calls[2:])
    codes = effect_code(calls[0], "dominant") + effect_code(calls[1], "recessive")
    pair = first * second + (first + second) / 2
    return polygenic(panel, stream) + np.sqrt(0.4) * (codes + pair / pair.std())


def non_additive_cases(panel, stream):
    liability = non_additive_loci(panel, stream)
    return (liability > np.quantile(liability, 0.7)).astype(int)


def drawn(draw, panel, stream, count):
    """The options of a run on `count` such traits."""
    is_genetic = draw in (polygenic, large_loci, non_additive_loci, non_additive_cases)
    counted = panel.spread(COUNTED, ~panel.is_odd if is_genetic else True)
    traits = [draw(panel, stream) for _ in range(count)]
    return {"bfile": panel.prefix, "extract": panel.ids(counted), **panel.phenotypes(traits)}


def _rebuilt(panel, calls, traits):
    """The options of a run on changed genotypes."""
    samples = sample_frame(list(map(str, range(calls.shape[1]))))
    source = ArraySource(np.ascontiguousarray(calls))
    table = pd.DataFrame(np.transpose(traits)).add_prefix("trait")
    genotypes = Genotypes(source, samples, panel.genotypes.variants)
    counted = panel.ids(panel.spread(COUNTED))
    return {"bfile": genotypes, "pheno": table, "pheno_name": list(table), "extract": counted}


def duplicates(panel, stream, count):
    """A quarter of 400 samples are entered twice."""
    people = stream.permutation(len(panel.table))[:400]
    entries = np.r_[:400, :100]
    traits = stream.standard_normal((count, 400))[:, entries]
    return _rebuilt(panel, panel.calls[:, people[entries]], traits)


def clones(panel, stream, count):
    """A hundred genomes, five times each, of which a quarter are cases."""
    people, entries = stream.permutation(len(panel.table))[:100], np.repeat(np.arange(100), 5)
    traits = 1 * (stream.random((count, 100)) < 0.25)[:, entries]
    return _rebuilt(panel, panel.calls[:, people[entries]], traits)


def missing_by_status(panel, stream, count):
    """For each trait, its cases of African ancestry lack 100 of the counted variants."""
    calls, traits = panel.calls.copy(), 1 * (stream.random((count, len(panel.table))) < 0.5)
    absent = stream.permutation(panel.spread(COUNTED))[: 100 * count].reshape(count, -1)
    for variants, values in zip(absent, traits, strict=True):
        calls[np.ix_(variants, (values == 1) & (panel.table["superpop"] == "AFR"))] = -1
    return _rebuilt(panel, calls, traits)


def many_covariates(panel, stream, count):
    """Binary traits of 300 samples, with 100 covariates."""
    people = stream.permutation(len(panel.table))[:300]
    options = _rebuilt(panel, panel.calls[:, people], stream.integers(2, size=(count, 300)))
    return options | {"covar": stream.standard_normal((300, 100))}


def zhao_extreme(_, stream, count):
    """One population is all cases, so a new null trait shuffles the other's cases and controls."""
    people = zhao.draw_people(1, "extreme", stream)
    differentiated = [
        zhao.tested_snps(people, stream)[zhao.KINDS == "differentiated"] for _ in range(10)
    ]
    calls = np.vstack([zhao.random_snps(people, 10_000, stream), *differentiated])
    order = stream.permutation(len(calls))
    mixed = people.ancestry[:, 1] == 1
    traits = pd.DataFrame({f"trait{number}": people.is_case * 1 for number in range(count)})
    traits.loc[mixed] = stream.permuted(traits.loc[mixed].to_numpy(), axis=0)
    counted = [str(place) for place in np.flatnonzero(order >= len(calls) - COUNTED)]
    return {
        "bfile": calls[order].T,
        "pheno": traits,
        "pheno_name": list(traits),
        "extract": counted,
    }


_DRAWS = {
    "hapmap3-means": ("hapmap3", population_means),
    "kg2504-means": ("kg2504", population_means),
    "hapmap3-unequal-variance": ("hapmap3", unequal_variance),
    "hapmap3-skewed": ("hapmap3", skewed),
    "kg2504-2%-cases": ("kg2504", rare_cases),
    "mouse-polygenic": ("mouse_hs1940", polygenic),
    "rice-polygenic": ("rice44k", polygenic),
    "mouse-large-loci": ("mouse_hs1940", large_loci),
    "rice-large-loci": ("rice44k", large_loci),
    "rice-means": ("rice44k", population_means),
    "rice-unequal-variance": ("rice44k", unequal_variance),
    "rice-30%-cases": ("rice44k", common_cases),
    "rice-admixed-cases": ("rice44k", admixed_cases),
    "rice-admixed-values": ("rice44k", admixed_values),
    "rice-one-group-values": ("rice44k", one_group_values),
    "rice-batch-cases": ("rice44k", batch_cases),
    "soynam-polygenic": ("soynam", polygenic),
    "yeast-polygenic": ("yeast_bloom2015", polygenic),
    **{
        f"{name}-non-additive{suffix}": (cohort, draw)
        for name, cohort in {
            "mouse": "mouse_hs1940",
            "rice": "rice44k",
            "f2": "mouse_gough_f2",
            "soynam": "soynam",
        }.items()
        for suffix, draw in {"": non_additive_loci, "-cases": non_additive_cases}.items()
    },
}
# For each kind, its cohort and a function of (panel, stream, count) that gives a run's options.
KINDS = {kind: (cohort, partial(drawn, draw)) for kind, (cohort, draw) in _DRAWS.items()} | {
    "duplicates": ("hapmap3", duplicates),
    "clones-cases": ("hapmap3", clones),
    "missing-by-status": ("kg2504", missing_by_status),
    "100-covariates": ("hapmap3", many_covariates),
    "zhao-extreme": (None, zhao_extreme),
}
