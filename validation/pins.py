"""python -m validation.pins FOLDER [--against FOLDER]: the tables of varied runs.

Record them before a change that should alter no result, and again after it with `--against`.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd

import snpgrove

TABLES = ("variants", "loci", "pairs")
# Cohort, trait and options. Together they cover each solver, trait type, preset and strategy.
RUNS = {
    "plain": ("hapmap3", "SIM_null_pop", {"structure": "pca"}),
    "unadjusted": ("kg_eur503_lct", "SIM_height_null", {"structure": "none"}),
    "lines": ("rice44k", "amylose", {}),
    "families": ("mouse_hs1940", "CD8", {"covar_name": "sex"}),
    "families-mixed": ("mouse_hs1940", "HDL", {"structure": "mixed"}),
    "many-relatives": ("soynam", "R8", {}),
    "binary": ("kg_eur503_lct", "lactase", {}),
    "binary-families": ("mouse_hs1940", "albino", {}),
    "pairs": ("kg2504_hipster", "hipster_score", {}),
    "zhao": ("maize_mdp", "dpoll", {"preset": "zhao2012", "trees": 50}),
    "walters": ("maize_mdp", "EarHT", {"preset": "walters2012", "trees": 50, "subsets": 20}),
    "forest": ("maize_mdp", "EarHT", {"model": "rf"}),
}


def public_run(data, cohort, trait, options):
    folder = data / "cohorts" / cohort
    files = {"bfile": folder / cohort, "pheno": folder / "pheno.tsv"}
    return snpgrove.run(**files, pheno_name=trait, **options)[trait]


def dosages_with_x(folder):
    """A VCF of dosages whose last chromosome is X, with a locus there and sex in the trait."""
    stream, n_samples, n_variants = np.random.default_rng(0), 400, 600
    is_male = np.arange(n_samples) % 2 == 0
    calls = stream.binomial(2, 0.3, (n_variants, n_samples))
    calls[500:, is_male] = 2 * stream.binomial(1, 0.3, (100, is_male.sum()))
    dosages = np.abs(calls - 0.1 * stream.random(calls.shape))
    names = [f"s{sample}" for sample in range(n_samples)]
    lines = [
        "##fileformat=VCFv4.3",
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(names),
    ]
    for number, row in enumerate(dosages):
        place = f"{'12345X'[number // 100]} {100_000 * (number + 1)} v{number}"
        lines.append(f"{place} A C . . . DS " + " ".join(f"{value:.3f}" for value in row))
    path = folder / "dosages.vcf"
    path.write_text("\n".join(lines).replace(" ", "\t") + "\n")
    values = is_male + 0.6 * calls[550] + stream.standard_normal(n_samples)
    return snpgrove.run(vcf=path, pheno=pd.DataFrame({"IID": names, "y": values}))["y"]


def differences(new, old):
    """The columns that both tables have and that differ beyond rounding."""
    if len(new) != len(old):
        return [f"{len(new)} rows against {len(old)}"]
    return [name for name in old if name in new and not _agree(new[name], old[name])]


def _agree(new, old):
    if new.dtype.kind != "f":
        return new.equals(old)
    return np.allclose(new, old, rtol=1e-3, atol=0, equal_nan=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in (*RUNS, "dosages-x"):
        run = RUNS.get(name)
        result = public_run(arguments.data, *run) if run else dosages_with_x(arguments.folder)
        for table in TABLES:
            path = arguments.folder / f"{name}.{table}.tsv"
            getattr(result, table).to_csv(path, sep="\t", index=False)
            if arguments.against:
                found = differences(*map(pd.read_table, (path, arguments.against / path.name)))
                print(f"{path.name}: {', '.join(found) or 'the same'}", flush=True)


if __name__ == "__main__":
    main()
