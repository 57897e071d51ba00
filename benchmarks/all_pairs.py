"""A whole --all-pairs run on unlinked variants, beside PLINK 1.9's --epistasis, on one thread.

PLINK's time is in proportion to the pairs, so it searches a part of the variants and is scaled.
"""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from validation.markdown import markdown

SHAPES = [(2000, 24_000), (10_000, 20_000)]
PLINK_VARIANTS = 2000


def cpu_seconds(folder, command):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    before = os.times()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def compare(folder, n_samples, n_variants):
    dummy = f"plink1.9 --dummy {n_samples} {n_variants} acgt scalar-pheno --seed 1 --out unplaced"
    cpu_seconds(folder, [*dummy.split(), "--memory", "2000"])
    variants = pd.read_table(folder / "unplaced.bim", header=None)
    variants[0] = 1 + np.arange(n_variants) * 20 // n_variants
    variants[3] = 100_000 * (1 + variants.groupby(0).cumcount())
    variants.to_csv(folder / "unplaced.bim", sep="\t", header=False, index=False)
    variants[1][:PLINK_VARIANTS].to_csv(folder / "part", header=False, index=False)
    run = "-m snpgrove run --bfile unplaced --threads 1 --out scan"
    own = cpu_seconds(folder, [sys.executable, *run.split(), "--all-pairs"])
    peer = "plink1.9 --bfile unplaced --extract part --epistasis --threads 1 --memory 2000"
    scale = math.comb(n_variants, 2) / math.comb(min(PLINK_VARIANTS, n_variants), 2)
    plink = cpu_seconds(folder, [*peer.split(), "--allow-no-sex"]) * scale
    times = {"snpgrove (s)": own, "PLINK (s)": plink}
    return {"Samples × variants": f"{n_samples:,} × {n_variants:,}", **times, "Ratio": plink / own}


def main():
    with tempfile.TemporaryDirectory() as name:
        compare(Path(name), 700, 400)  # compiles the kernels
        print(markdown(pd.DataFrame(compare(Path(name), *shape) for shape in SHAPES)))


if __name__ == "__main__":
    main()
