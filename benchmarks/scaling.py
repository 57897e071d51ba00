"""Time, memory and the loci found by default runs on large simulated cohorts.

python -m benchmarks.scaling [--folder FOLDER] [--threads N] [SAMPLESxVARIANTS ...]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from validation.markdown import markdown

# The first has a tenth of the second's variants, and a tenth of the third's samples.
SHAPES = ["10000x50000", "10000x500000", "100000x50000"]
WARM_UP = "1500x2000"  # compiles the kernels
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def snpgrove(*arguments):
    """Run the command as a process. Returns its wall-clock time and its use of resources."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "snpgrove", *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"snpgrove {' '.join(arguments)} failed.")
    return time.perf_counter() - start, usage


def simulated(folder, shape):
    prefix = folder / shape
    if not prefix.with_suffix(".bed").exists():
        samples, variants = shape.split("x")
        snpgrove(
            "simulate", "cohort", "--samples", samples, "--variants", variants, f"--out={prefix}"
        )
    return prefix


def count_loci(loci, truth):
    """Planted loci whose LD block holds a lead variant, and loci that lie in no such block."""
    pairs = loci[["#CHROM", "POS"]].merge(truth, left_on="#CHROM", right_on="CHROM")
    matches = pairs[pairs["POS_x"].between(pairs["START"], pairs["END"])]
    return {
        "Planted loci found": f"{matches['ID'].nunique()} of {len(truth)}",
        "Other loci": len(loci) - len(matches),
    }


def measure(folder, shape, threads):
    prefix = simulated(folder, shape)
    with tempfile.TemporaryDirectory() as results:
        inputs = f"--bfile={prefix}", f"--pheno={prefix}.pheno.tsv"
        seconds, usage = snpgrove("run", *inputs, f"--threads={threads}", f"--out={results}/scan")
        plan = [
            sys.executable,
            "-m",
            "snpgrove",
            "run",
            *inputs,
            f"--threads={threads}",
            "--dry-run",
        ]
        planned = re.findall(r"about ([\d,]+ \w+)", subprocess.check_output(plan, text=True))
        loci = pd.read_table(f"{results}/scan.trait1.loci.tsv")
    return {
        "Samples × variants": " × ".join(f"{int(count):,}" for count in shape.split("x")),
        "Wall (s)": round(seconds),
        "CPU (s)": round(usage.ru_utime + usage.ru_stime),
        "Peak resident (MiB)": usage.ru_maxrss * RSS_UNIT >> 20,
        "`--dry-run`": ", ".join(planned[:2]),
        **count_loci(loci, pd.read_table(f"{prefix}.truth.tsv")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="SAMPLESxVARIANTS")
    parser.add_argument("--folder", type=Path, help="keep the cohorts here, and reuse them")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.folder or Path(temporary)
        measure(folder, WARM_UP, arguments.threads)
        rows = [measure(folder, shape, arguments.threads) for shape in arguments.shapes]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
