"""Sex chromosomes and miscalled heterozygotes under default settings: python -m validation.quality

Each design plants variants of several kinds in one cohort. A row counts, over all seeds, those
that a filter skipped and those that were reported as loci.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd

import snpgrove
from snpgrove.genotypes.labels import sample_frame, variant_frame
from snpgrove.genotypes.source import ArraySource, Genotypes
from validation.markdown import markdown
from validation.store import saved

OUTPUT = Path(__file__).parent / "output" / "quality"
N_VARIANTS = 600
# The trait's shift for 0, 1 and 2 ALT alleles.
EFFECTS = {"recessive": (0, 0, 1.5), "dominant": (0, 1, 1), "overdominant": (0, 1, 0)}


def unrelated(rng, n_samples, frequencies=None):
    frequencies = rng.uniform(0.2, 0.5, N_VARIANTS) if frequencies is None else frequencies
    return rng.binomial(2, frequencies[:, None], (len(frequencies), n_samples)).astype(np.int8)


def miscall(rng, calls, kind, batch, rate):
    """Spoil one variant's calls in place."""
    is_hit, is_heterozygous = batch & (rng.random(len(calls)) < rate), calls == 1
    if kind == "lost":
        calls[is_hit & is_heterozygous] = 2 * rng.integers(2, size=(is_hit & is_heterozygous).sum())
    elif kind == "dropout":
        calls[is_hit & is_heterozygous] = 0
    else:
        calls[is_hit & (calls == 0 if kind == "paralogue" else True)] = 1


def spoilt(rng, calls, forms, each=10):
    """`forms` gives each name's kind, batch and rate. Returns the variants of each name."""
    planted = {}
    for first, (name, form) in enumerate(forms.items()):
        planted[name] = np.arange(first, len(calls), len(calls) // each)
        for variant in planted[name]:
            miscall(rng, calls[variant], *form)
    return planted


def batch_of_cases(rng, n_samples=4000):
    ill = np.arange(n_samples) % 2 == 0
    calls = unrelated(rng, n_samples, rng.uniform(0.2, 0.5, 2000))
    batch = ill ^ (rng.random(n_samples) < 0.1)
    forms = {
        "Heterozygotes lost in cases, 25%": ("lost", batch, 0.25),
        "Heterozygotes lost in cases, 12%": ("lost", batch, 0.12),
        "Heterozygotes lost in controls, 25%": ("lost", ~batch, 0.25),
        "Heterozygotes lost in controls, 12%": ("lost", ~batch, 0.12),
        "False heterozygotes in cases, 20%": ("gained", batch, 0.2),
        "Paralogue in cases, 25%": ("paralogue", batch, 0.25),
        "Paralogue in controls, 25%": ("paralogue", ~batch, 0.25),
        "ALT drops out in cases, 25%": ("dropout", batch, 0.25),
        "ALT drops out in controls, 25%": ("dropout", ~batch, 0.25),
    }
    planted = spoilt(rng, calls, forms)
    return {"calls": calls, "values": ill * 1.0}, planted


def batch_of_values(rng, n_samples=2000):
    calls, batch = unrelated(rng, n_samples), rng.random(n_samples) < 0.3
    forms = {
        "Heterozygotes lost, quantitative, 40%": ("lost", batch, 0.4),
        "Paralogue, quantitative, 40%": ("paralogue", batch, 0.4),
    }
    planted = spoilt(rng, calls, forms)
    return {"calls": calls, "values": 2.0 * batch + rng.normal(size=n_samples)}, planted


def stray_heterozygotes(rng, n_samples=400):
    calls, batch = 2 * (unrelated(rng, n_samples) // 2), rng.random(n_samples) < 0.2
    calls[rng.random(calls.shape) < 0.005] = 1
    planted = spoilt(rng, calls, {"Stray heterozygotes in lines, 30%": ("gained", batch, 0.3)})
    return {"calls": calls, "values": 2.0 * batch + rng.normal(size=n_samples)}, planted


def true_loci(calls, size, design):
    places = dict(zip(EFFECTS, (30, 210, 390), strict=True))
    shifts = sum(size * np.take(EFFECTS[name], calls[at]) for name, at in places.items())
    return shifts, {f"True {name}, {design}": np.array([at]) for name, at in places.items()}


def population(rng, n_samples=1000):
    calls = unrelated(rng, n_samples)
    shifts, planted = true_loci(calls, 0.6, "population")
    return {"calls": calls, "values": shifts + rng.normal(size=n_samples)}, planted


def families(rng, n_families=50, size=10):
    frequencies = rng.uniform(0.3, 0.5, (N_VARIANTS, 1))
    parents = np.repeat(rng.random((2, 2, N_VARIANTS, n_families)) < frequencies, size, axis=3)
    calls = np.where(rng.random(parents[0].shape) < 0.5, *parents).sum(axis=0, dtype=np.int8)
    shifts, planted = true_loci(calls, 0.9, "families")
    return {"calls": calls, "values": shifts + rng.normal(size=n_families * size)}, planted


def case_control(rng, n_samples=2000):
    """A rare disease, so that the controls are in equilibrium and the cases are not."""
    frequencies, ill = rng.uniform(0.2, 0.5, N_VARIANTS), np.arange(n_samples) % 2 == 0
    calls = unrelated(rng, n_samples, frequencies)
    planted = true_loci(calls, 0, "case-control")[1]
    for effects, (at,) in zip(EFFECTS.values(), planted.values(), strict=True):
        p = frequencies[at]
        shares = np.array([(1 - p) ** 2, 2 * p * (1 - p), p**2]) * np.exp(0.8 * np.array(effects))
        calls[at, ill] = rng.choice(3, ill.sum(), p=shares / shares.sum())
    return {"calls": calls, "values": ill * 1.0}, planted


def bird(rng, n_samples=300):
    """Z lies before some scaffolds and W among them. Sex is recorded in half of the cohorts."""
    calls, female = unrelated(rng, n_samples), np.arange(n_samples) % 2 == 0
    on_z, on_w = np.arange(480, 580), np.arange(590, 596)
    calls[480:] = np.where(
        np.outer(np.isin(np.arange(480, N_VARIANTS), [*on_z, *on_w]), female),
        2 * rng.binomial(1, calls[480:] / 2),
        calls[480:],
    )
    calls[np.ix_(on_w, ~female)] = -1
    chrom = [f"NC_{at // 60}.1" for at in range(480)] + ["NC_72.1"] * 100
    chrom += [f"NW_{at // 2}.1" for at in range(20)]
    cohort = {"calls": calls, "values": 2.0 * female + rng.normal(size=n_samples), "chrom": chrom}
    return cohort | {"sex": (1 + female) * rng.integers(2)}, {"Z": on_z, "W": on_w}


DESIGNS = (
    *(bird, batch_of_cases, batch_of_values, stray_heterozygotes),
    *(population, families, case_control),
)


def scan(calls, values, chrom=None, sex=0, **options):
    numbers = np.arange(len(calls))
    chrom = (1 + numbers * 10 // len(calls)).astype(str) if chrom is None else chrom
    variants = variant_frame("", numbers.astype(str), "A", "C", chrom, 500_000 * (numbers + 1))
    samples = sample_frame(np.arange(len(values)).astype(str)).assign(SEX=sex)
    given = Genotypes(ArraySource(calls), samples, variants)
    traits = pd.DataFrame({"y": values})
    return snpgrove.run(bfile=given, pheno=traits, pairs=False, threads=1, **options)["y"]


def outcomes(design, seed, **options):
    """A row for each kind of variant that the design plants."""
    cohort, planted = design(np.random.default_rng([seed, DESIGNS.index(design)]))
    result = scan(**cohort, **options)
    skipped = result.variants["ID"][result.variants["ERRCODE"] != "."].astype(int)
    leads = result.loci["ID"].astype(int)
    rows = [
        (name, len(variants), np.isin(variants, skipped).sum(), np.isin(variants, leads).sum())
        for name, variants in planted.items()
    ]
    return pd.DataFrame(rows, columns=["Kind", "Planted", "Skipped", "Loci"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    logging.disable(logging.WARNING)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    tables = [
        saved(OUTPUT / f"{design.__name__}-{seed}.tsv", lambda d=design, s=seed: outcomes(d, s))
        for design in DESIGNS
        for seed in range(parser.parse_args().seeds)
    ]
    print(markdown(pd.concat(tables).groupby("Kind", sort=False).sum().reset_index()))


if __name__ == "__main__":
    main()
