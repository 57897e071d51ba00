"""Ancestry as tables that PLINK and other tools read."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.ancestry.inference import NO_CLUSTER, Ancestry, axis_name
from snpgrove.cohort.model import Cohort
from snpgrove.files.writers import write_table

logger = logging.getLogger(__name__)


def write_ancestry(prefix: str, ancestry: Ancestry, cohort: Cohort) -> None:
    """Write PREFIX.covar.tsv, .samples.tsv, .axes.tsv and .markers.txt."""
    identities = cohort.samples[["FID", "IID"]].rename(columns={"FID": "#FID"})
    is_kept = ancestry.clusters != NO_CLUSTER
    names = [axis_name(axis) for axis in range(len(ancestry.eigenvalues))]

    covariates = pd.DataFrame(ancestry.covariates, columns=list(ancestry.names))
    write_table(identities.join(covariates)[is_kept], f"{prefix}.covar.tsv")
    if not ancestry.names:
        logger.warning("There is no axis to adjust for, so the covariate file holds only IDs.")

    samples = pd.DataFrame(ancestry.leading_axes, columns=names)
    samples["CLUSTER"] = ancestry.clusters + 1
    is_outlier = np.isin(np.arange(len(samples)), ancestry.outliers)
    samples = identities.join(samples[is_kept]).assign(OUTLIER=is_outlier.astype(int))
    write_table(samples, f"{prefix}.samples.tsv")

    tests = {
        "#AXIS": names,
        "EIGENVALUE": ancestry.eigenvalues,
        "VARIANCE_SHARE": ancestry.eigenvalues / (is_kept.sum() - 1),
        "TW": ancestry.tw_statistics,
        "P": ancestry.tw_p_values,
        "ADJUSTED": np.isin(names, ancestry.names).astype(int),
    }
    write_table(pd.DataFrame(tests), f"{prefix}.axes.tsv")

    markers = cohort.variants["ID"].iloc[ancestry.markers]
    Path(f"{prefix}.markers.txt").write_text("".join(markers + "\n"), encoding="utf-8")
