"""Each stage on unusual shapes, and each option, through Python and through the command."""

import cProfile
import logging
import pstats
import tempfile
import time
from pathlib import Path

import pandas as pd

import snpgrove
from benchmarks.whole_run import SNPGROVE, seconds
from snpgrove.option_checks import flag_name
from validation.markdown import markdown

STAGES = {
    "Read": "load_cohort",
    "Ancestry": "find_ancestry",
    "Subsets": "plan_subsets",
    "Scan": "scan_genome",
    "Loci": "analyse",
    "Control": "negative_control",
    "Pairs": "find_pairs",
    "Files": "write_outputs",
}
USUAL = "--samples 2000 --variants 20000"
CASES = {  # the cohort's design, and the run's options
    "200 × 200,000": ("--samples 200 --variants 200000", {}),
    "50,000 × 2,000": ("--samples 50000 --variants 2000", {}),
    "2,000 × 20,000": (USUAL, {}),
    "with 5% missing": (f"{USUAL} --missing 0.05", {}),
    "with rare variants and 2% cases": (f"{USUAL} --cases 0.02", {"maf": 0.001}),
    "with relatives": (f"{USUAL} --relatives 0.8", {"structure": "mixed"}),
    "`--structure mds`": (USUAL, {"structure": "mds"}),
    "`--structure phylo`": (USUAL, {"structure": "phylo"}),
    "`--genotype-link multinomial`": (USUAL, {"genotype_link": "multinomial"}),
    "`--subsets 300`": (USUAL, {"subsets": 300}),
    "`--model rf`": (USUAL, {"model": "rf"}),
    "`--preset zhao2012`": (USUAL, {"preset": "zhao2012"}),
}


def measure(folder, design, options):
    seconds(folder, [*SNPGROVE, "simulate", "cohort", *design.split(), "--out", "cohort"])
    files = {"bfile": folder / "cohort", "pheno": folder / "cohort.pheno.tsv"}
    options = options | files | {"out": folder / "scan", "threads": 1}
    start = time.perf_counter()
    with cProfile.Profile() as profile:
        snpgrove.run(**options)
    total = time.perf_counter() - start
    functions = pstats.Stats(profile).get_stats_profile().func_profiles
    flags = [f"{flag_name(name)}={value}" for name, value in options.items()]
    row = {stage: round(functions[name].cumtime, 2) for stage, name in STAGES.items()}
    return row | {"Python": total, "Command": seconds(folder, [*SNPGROVE, "run", *flags])}


def main():
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name), "--samples 1200 --variants 1000", {"model": "rf"})  # loads the kernels
        rows = [{"Run": case} | measure(Path(name), *CASES[case]) for case in CASES]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
