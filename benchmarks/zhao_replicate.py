"""python -m benchmarks.zhao_replicate: one of the paper's data sets, beside R with ranger."""

import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import snpgrove
from snpgrove.simulate.zhao import write_study
from validation.markdown import markdown
from validation.zhao.methods import load

R_SCRIPT = Path(__file__).with_suffix(".R")


def our_seconds(prefix, **keywords):
    """The whole of `run`, so also reading, pruning and the single-variant tests."""
    start = time.process_time()
    snpgrove.run(
        bfile=prefix,
        extract=f"{prefix}.tested.txt",
        structure_extract=f"{prefix}.structure.txt",
        preset="zhao2012",
        threads=1,
        **keywords,
    )
    return time.process_time() - start


def ranger_seconds(prefix):
    """For the axes and adjustment, then for the forest; reading the data is not counted."""
    cohort = load(bfile=prefix, pheno=f"{prefix}.pheno.tsv")
    calls = cohort.source.read(cohort.scanned)
    np.vstack([cohort.traits[0].values.astype(np.int8), calls]).tofile(f"{prefix}.bytes")
    command = ["Rscript", R_SCRIPT, f"{prefix}.bytes", str(calls.shape[1])]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return tuple(map(float, subprocess.check_output(command, env=one_thread).split()))


def main():
    with TemporaryDirectory() as folder:
        prefix = f"{folder}/study"
        write_study(prefix, scenario=1, level="moderate", seed=1)
        our_seconds(prefix, trees=20)  # compiles or loads the kernels
        ours = our_seconds(prefix)
        correction, forest = ranger_seconds(prefix)
    seconds = {
        "snpgrove, all steps": ours,
        "R with ranger, all steps": correction + forest,
        "ranger's forest alone": forest,
    }
    rows = [(work, value, value / ours) for work, value in seconds.items()]
    print(markdown(pd.DataFrame(rows, columns=["Work", "CPU seconds", "Times snpgrove's"])))


if __name__ == "__main__":
    main()
