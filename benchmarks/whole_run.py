"""The whole default run, as a process on two threads, beside PLINK 2 and GEMMA."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from validation.markdown import markdown

SNPGROVE = [sys.executable, "-m", "snpgrove"]
TRAITS = [f"trait{number}" for number in range(1, 11)]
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


def side_by_side(folder):
    """They share no lock, so any loss is the machine's, and bounds a second thread's gain."""
    commands = [scan("big", "big.pheno.tsv", "trait1", 1, out) for out in ("first", "second")]
    with ThreadPoolExecutor(2) as pool:
        return max(pool.map(partial(seconds, folder, repeats=2), commands))


def comparisons(folder, data):
    def ours(trait, threads=2):
        return seconds(folder, scan("big", "big.pheno.tsv", trait, threads))

    one = min(ours("trait1"), ours("trait1"))
    yield "5,000 × 100,000", one, "PLINK 2: prune, PCA, `--glm`", seconds(folder, *plink_steps())
    alone = min(ours("trait1", threads=1), ours("trait1", threads=1))
    yield "5,000 × 100,000", one, "snpgrove on one thread", alone
    yield "Two one-thread runs at once", side_by_side(folder), "one such run", alone
    singly = one + sum(map(ours, TRAITS[1:]))
    yield "The same, ten traits", ours(",".join(TRAITS)), "ten runs of snpgrove", singly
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
        design = "simulate cohort --samples 5000 --variants 100000 --traits 10 --out big"
        seconds(folder, [*SNPGROVE, *design.split()])
        columns = ["Work", "snpgrove (s)", "Beside", "Its time (s)"]
        table = pd.DataFrame(comparisons(folder, data), columns=columns)
        print(markdown(table.assign(Ratio=table["snpgrove (s)"] / table["Its time (s)"])), "\n")
        print(markdown(pd.DataFrame(start_up(folder), columns=["Command", "Seconds"])))


if __name__ == "__main__":
    main()
