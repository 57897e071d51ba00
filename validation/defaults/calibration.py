"""False hits on traits with no effect among the counted variants."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import beta

import snpgrove
from snpgrove.genotypes.centring import centred
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.numerics.arrays import random_stream
from snpgrove.simulate import zhao
from validation.defaults.panels import Panel, effect_code

BATCHES, BATCH = 5, 20
COUNTED = 10_000
TESTS = ("P", "P_TREES")
FREQUENCY_EDGES = (0.05, 0.15, 0.3)
LD_REACH = 25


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


KINDS = {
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
}


def real_batch(kind, panel, batch):
    draw, stream = KINDS[kind][1], random_stream(batch, "null", kind)
    counted = panel.spread(COUNTED, ~panel.is_odd if draw in (polygenic, large_loci) else True)
    traits = [draw(panel, stream) for _ in range(BATCH)]
    result = panel.run(traits, extract=panel.ids(counted), seed=batch)
    return summarise(result, pd.Series(ld_classes(panel.calls[counted]), panel.ids(counted)))


def zhao_batch(setting, batch):
    """One population is all cases, so a new null trait shuffles the other's cases and controls."""
    stream = random_stream(batch, "null", "zhao")
    people = zhao.draw_people(1, "extreme", stream)
    differentiated = [
        zhao.tested_snps(people, stream)[zhao.KINDS == "differentiated"] for _ in range(10)
    ]
    calls = stream.permutation(
        np.vstack([zhao.random_snps(people, COUNTED, stream), *differentiated])
    )
    mixed = people.ancestry[:, 1] == 1
    traits = pd.DataFrame({f"trait{number}": people.is_case * 1 for number in range(BATCH)})
    traits.loc[mixed] = stream.permuted(traits.loc[mixed].to_numpy(), axis=0)
    result = snpgrove.run(
        bfile=calls.T, pheno=traits, pheno_name=list(traits), pairs=False, seed=batch,
        threads=setting.threads,
    )  # fmt: skip
    return summarise(result, pd.Series(ld_classes(calls), map(str, range(len(calls)))))


def ld_classes(calls):
    """Thirds by the sum of r² with the neighbours."""
    rows = centred(calls)
    rows *= inverse_lengths(rows)[:, None]
    scores = np.zeros(len(rows))
    for step in range(1, LD_REACH + 1):
        squares = np.vecdot(rows[step:], rows[:-step]) ** 2
        scores[step:] += squares
        scores[:-step] += squares
    return pd.qcut(scores, 3, labels=False)


def summarise(result, ld_class):
    return pd.DataFrame(_summary(trait, ld_class) for trait in result.values())


def _summary(trait, ld_class):
    table = trait.variants.dropna(subset="P")
    row = {"variants": len(table), "mixed": trait.record["structure"] == "mixed"}
    for test in TESTS:
        row[f"{test} hit"] = table[test].min() < 0.05 / len(table)
        row[f"{test} ratio"] = (table[test] < 0.001).mean() / 0.001
    minor = np.minimum(table["A1_FREQ"], 1 - table["A1_FREQ"])
    classes = {
        "frequency": np.searchsorted(FREQUENCY_EDGES, minor),
        "LD": ld_class[table["ID"]].to_numpy(),
    }
    for name, labels in classes.items():
        rates = (table["P_TREES"] < 0.01).groupby(labels).agg(["mean", "size"])
        row |= {
            f"{name} {label}": rate / 0.01
            for label, rate in rates["mean"][rates["size"] >= 200].items()
        }
    return row


def experiment(setting, kinds=(*KINDS, "zhao-extreme")):
    runs = {}
    for kind in kinds:
        compute = partial(zhao_batch, setting)
        if kind in KINDS:
            compute = partial(real_batch, kind, Panel(setting, KINDS[kind][0]))
        runs[kind] = setting.batches(f"null-{kind}", BATCHES, compute)
    runs["all"] = pd.concat(runs.values())
    return pd.DataFrame([{"Null trait": kind} | _verdict(rows) for kind, rows in runs.items()])


def _verdict(runs):
    row, holds = {"Runs": len(runs), "Mixed": int(runs["mixed"].sum())}, True
    for test in TESTS:
        hits, ratio = int(runs[f"{test} hit"].sum()), runs[f"{test} ratio"].mean()
        row |= {f"Runs with a {test} hit": hits, f"{test} below 0.001, over expected": ratio}
        holds &= hits == 0 or beta.ppf(0.01, hits, len(runs) - hits + 1) <= 0.05
        holds &= (0.5 if test == "P" else 0) <= ratio <= 1.5
    for name in ("frequency", "LD"):
        rates = runs.filter(regex=f"^{name} ").mean()
        row[f"Spread by {name}"] = rates.max() / rates.min()
        holds &= rates.max() < 1.5 * rates.min()
    return row | {"Holds": holds}
