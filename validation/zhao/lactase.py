"""The false association of LCT with height in Europeans, among 998 random SNPs."""

from functools import partial

import numpy as np
import pandas as pd

from snpgrove.cohort.filters import usable_variants
from snpgrove.execution.runner import Runner
from snpgrove.numerics.arrays import random_stream
from snpgrove.options import Options
from validation.store import saved
from validation.zhao import methods
from validation.zhao.simulations import piece

LCT_SNPS = ("rs3754686", "rs2322660")
RANDOM_SNPS = 998
REGION = 5_000_000  # the cohort is dense around LCT, so random SNPs come from further away
TALL = 175
PANELS = 10
TREES = 1000
ANALYSES = [
    *(("dichotomised", name) for name in ("none", "eigenstrat", "mds", "dosage", "guess")),
    *(("continuous", name) for name in ("none", "eigenstrat", "mds")),
]


def table(data, folder):
    """The two SNPs' median rank, and its range over panels of random SNPs."""
    files = data / "cohorts" / "kg_eur503_lct"
    cohort = methods.load(
        bfile=files / files.name, pheno=files / "pheno.tsv", pheno_name="SIM_height_null"
    )
    covariates = {name: methods.infer_covariates(cohort, name) for name in ("eigenstrat", "mds")}
    height = cohort.traits[0].values
    traits = {"continuous": height, "dichotomised": (height > TALL).astype(float)}
    rows = []
    for form, name in ANALYSES:
        method = methods.METHODS[name]
        compute = partial(_importances, cohort, method, traits[form], covariates)
        ranks = methods.ranks(saved(piece(folder, "lactase", form, name, PANELS, TREES), compute))
        row = {"Height": form, "Method": method.label}
        for snp, found in zip(LCT_SNPS, ranks.T, strict=False):
            row[snp] = f"{np.median(found):.0f} ({found.min()}–{found.max()})"
        rows.append(row)
    return pd.DataFrame(rows)


def _importances(cohort, method, trait, covariates):
    variants = cohort.variants
    lct = [variants.index[variants["ID"] == name][0] for name in LCT_SNPS]
    is_near = (variants["POS"] - variants["POS"][lct[0]]).abs() < REGION
    is_near &= cohort.chromosomes == cohort.chromosomes[lct[0]]
    others = usable_variants(cohort.source, np.flatnonzero(~is_near), Options(), Runner())
    found = []
    for panel in range(PANELS):
        chosen = random_stream(panel, "lactase").choice(others, RANDOM_SNPS, replace=False)
        calls = cohort.source.read(np.append(lct, chosen))
        axes = covariates.get(method.covariates)
        found.append(methods.importances(method, calls, trait, axes, TREES, panel)[0])
    return np.array(found)
