"""BOLT-LMM and GEMMA, as their manuals advise."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd


def timed(command, **options):
    """The command's CPU seconds, on one thread."""
    before, environment = os.times(), os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(list(map(str, command)), capture_output=True, env=environment, **options)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def bolt_command(panel, values, folder):
    table = panel.genotypes.samples[["FID", "IID"]].join(panel.table).assign(y=values)
    table.to_csv(folder / "traits", sep="\t", index=False)
    command = ["bolt", f"--bfile={panel.prefix}", f"--statsFile={folder}/scan", "--phenoCol=y"]
    command += [f"--{name}File={folder}/traits" for name in ("pheno", "covar")]
    command += ["--qCovarCol=age", "--covarCol=sex", "--numThreads=1", "--verboseStats"]
    return [*command, "--lmmForceNonInf", "--LDscoresUseChip"]


def bolt(panel, values):
    """The chi-squares of its standard mixed model and of its mixture model, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as name:
        seconds = timed(bolt_command(panel, values, Path(name)), check=True)
        table = pd.read_table(Path(name) / "scan")
    found = table[["CHISQ_BOLT_LMM_INF", "CHISQ_BOLT_LMM"]].set_axis(["mixed", "bolt"], axis=1)
    return found.assign(seconds=seconds)


def gemma_scan(prefix, n_traits):
    """(traits, variants): Wald p-values for the traits in a PLINK fileset's .fam; 1 if skipped."""
    names, folder = pd.read_table(f"{prefix}.bim", header=None)[1], Path(prefix).parent
    common = ["gemma", "-bfile", prefix, "-miss", 1, "-outdir", folder, "-o", "scan"]
    rows = []
    timed([*common, "-gk", 1], check=True)
    for trait in range(n_traits):
        timed([*common, "-k", folder / "scan.cXX.txt", "-lmm", 1, "-n", trait + 1], check=True)
        p_values = pd.read_table(folder / "scan.assoc.txt", index_col="rs")["p_wald"]
        rows.append(p_values.reindex(names).fillna(1))
    return np.array(rows)
