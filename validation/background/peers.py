"""BOLT-LMM and GEMMA, as their manuals advise, and snpgrove's first release."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

RELEASE = "18a370e"


def timed(command, environment=(), **options):
    """The command's CPU seconds, on one thread."""
    before, environment = os.times(), os.environ | {"OMP_NUM_THREADS": "1"} | dict(environment)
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


def gemma_scan(options):
    """(traits, variants): Wald p-values under the whole genome's kinship; 1 if skipped."""
    prefix, rows = options["bfile"], []
    names, folder = pd.read_table(f"{prefix}.bim", header=None)[1], prefix.parent
    traits = options["pheno"][options["pheno_name"]].assign(everyone=0)
    traits.to_csv(folder / "traits", sep=" ", header=False, index=False, na_rep="NA")
    common = ["gemma", "-bfile", prefix, "-p", folder / "traits", "-outdir", folder, "-o", "scan"]
    timed([*common, "-miss", 1, "-gk", 1, "-n", traits.shape[1]], check=True)
    for trait in range(1, traits.shape[1]):
        model = ["-k", folder / "scan.cXX.txt", "-lmm", 1, "-n", trait]
        timed([*common, "-miss", 1, *model], check=True)
        p_values = pd.read_table(folder / "scan.assoc.txt", index_col="rs")["p_wald"]
        rows.append(p_values.reindex(names).fillna(1))
    return np.array(rows)


def released(options):
    """(traits, variants): `P` from the first release, which this repository's history holds."""
    source, names = Path(tempfile.gettempdir(), f"snpgrove-{RELEASE}"), options["pheno_name"]
    if not source.exists():
        subprocess.run(["git", "clone", "-q", Path(__file__).parents[2], source], check=True)
        subprocess.run(["git", "-C", source, "checkout", "-q", RELEASE], check=True)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "snpgrove", "run", f"--bfile={options['bfile']}"]
        for table in {"pheno", "covar"} & set(options):
            options[table].to_csv(f"{folder}/{table}", sep="\t", index=False, na_rep="NA")
            command.append(f"--{table}={folder}/{table}")
        command += [f"--pheno-name={','.join(names)}", "--no-pairs", "--threads=1"]
        timed([*command, f"--out={folder}/scan"], {"PYTHONPATH": str(source / "src")}, check=True)
        tables = [pd.read_table(f"{folder}/scan.{name}.variants.tsv") for name in names]
    return np.array([table["P"].fillna(1) for table in tables])
