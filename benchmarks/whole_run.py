"""The whole default run, as a process on two threads, beside PLINK 2 and GEMMA."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processors import AVX2_ALONE
from validation.markdown import markdown

SNPGROVE = [sys.executable, "-m", "snpgrove"]
REAL = {"rice44k": "seed_length", "mouse_hs1940": "CD8"}


def seconds(folder, *commands, repeats=1, **environment):
    """The least wall-clock time, over the repeats, of the commands run in turn."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"} | environment
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for command in commands:
            words = [str(word) for word in command]
            subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def scan(prefix, pheno, trait, threads=2, out="scan"):
    inputs = ["--bfile", prefix, "--pheno", pheno, "--pheno-name", trait]
    return [*SNPGROVE, "run", *inputs, "--threads", threads, "--out", out]


def plink_steps():
    steps = [
        "--indep-pairwise 50 5 0.2 --maf 0.01",
        "--extract plink.prune.in --pca 10 approx",
        "--pheno big.pheno.tsv --pheno-name trait1 --covar plink.eigenvec --glm hide-covar",
    ]
    return [f"plink2 --bfile big --threads 2 {step} --out plink".split() for step in steps]


def gemma_steps(folder, prefix, trait):
    """GEMMA reads the trait from the .fam file."""
    for suffix in (".bed", ".bim"):
        shutil.copyfile(prefix.with_suffix(suffix), folder / f"gemma{suffix}")
    fam = pd.read_csv(prefix.with_suffix(".fam"), sep=r"\s+", header=None, dtype=str)
    traits = pd.read_table(prefix.with_name("pheno.tsv"), dtype={"IID": str}).set_index("IID")
    fam[5] = fam[1].map(traits[trait])
    fam.to_csv(folder / "gemma.fam", sep=" ", header=False, index=False, na_rep="NA")
    steps = ["-gk 1", "-k gemma.cXX.txt -lmm 1"]
    return [f"gemma -bfile gemma {step} -outdir . -o gemma".split() for step in steps]


def simulate(folder, prefix, samples, variants, traits=1):
    design = ["--samples", samples, "--variants", variants, "--traits", traits]
    seconds(folder, [*SNPGROVE, "simulate", "cohort", *design, "--out", prefix])


def one_trait(folder):
    simulate(folder, "big", 5000, 100_000)
    command, peer = scan("big", "big.pheno.tsv", "trait1"), seconds(folder, *plink_steps())
    for name, environment in {"": {}, ", AVX2": AVX2_ALONE}.items():
        own = seconds(folder, command, repeats=2, **environment)  # the first may compile
        yield f"5,000 × 100,000{name}", own, "PLINK 2: prune, PCA, `--glm`", peer


def two_threads(folder):
    simulate(folder, "large", 10_000, 200_000)
    two, one = (seconds(folder, scan("large", "large.pheno.tsv", "trait1", n)) for n in (2, 1))
    yield "10,000 × 200,000", two, "snpgrove on one thread", one


def forty_traits(folder):
    """Each lacks 2% of the samples, at random."""
    simulate(folder, "many", 1000, 40_000, 40)
    table = pd.read_table(folder / "many.pheno.tsv", index_col=["FID", "IID"]).filter(like="trait")
    is_missing = np.random.default_rng(0).random(table.shape) < 0.02
    table.mask(is_missing).to_csv(folder / "many.tsv", sep="\t", na_rep="NA")
    plink = ["plink2", "--bfile", "many", "--threads", "2", "--out", "plink"]
    seconds(folder, [*plink, "--pca", 10])
    glm = ["--pheno", "many.tsv", "--covar", "plink.eigenvec", "--glm", "hide-covar"]
    own, peer = seconds(folder, scan("many", "many.tsv", "all")), seconds(folder, plink + glm)
    yield "40 traits, 1,000 × 40,000", own, "PLINK 2: `--glm` with ten axes", peer


def thousand_traits(folder):
    simulate(folder, "tiny", 100, 500, 1000)
    names = [",".join(f"trait{n + 1}" for n in range(count)) for count in (1000, 100)]
    times = [seconds(folder, [*scan("tiny", "tiny.pheno.tsv", n), "--memory", 1024]) for n in names]
    yield "1,000 traits, 100 × 500, in 1 GiB", times[0], "100 of them", times[1]


def real_cohorts(folder, data):
    for cohort, trait in REAL.items():
        prefix = data / "cohorts" / cohort / cohort
        if prefix.parent.is_dir():
            own = seconds(folder, scan(prefix, prefix.with_name("pheno.tsv"), trait), repeats=2)
            peer = seconds(folder, *gemma_steps(folder, prefix, trait), repeats=2)
            yield f"`{cohort}`, `{trait}`", own, "GEMMA: kinship and scan", peer


def start_up(folder):
    demo, cache = [*SNPGROVE, "demo", "--out", "demo"], {"NUMBA_CACHE_DIR": str(folder / "cache")}
    yield "`snpgrove --help`", seconds(folder, [*SNPGROVE, "--help"], repeats=3)
    yield "`snpgrove demo`, compiling", seconds(folder, demo, **cache)
    yield "`snpgrove demo`, again", seconds(folder, demo, **cache)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulated = (one_trait, two_threads, forty_traits, thousand_traits)
        rows = [*(row for work in simulated for row in work(folder)), *real_cohorts(folder, data)]
        columns = ["Work", "snpgrove (s)", "Beside", "Its time (s)"]
        table = pd.DataFrame(rows, columns=columns)
        print(markdown(table.assign(Ratio=table["snpgrove (s)"] / table["Its time (s)"])), "\n")
        print(markdown(pd.DataFrame(start_up(folder), columns=["Command", "Seconds"])))


if __name__ == "__main__":
    main()
