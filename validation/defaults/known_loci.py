"""Real traits with known loci."""

import pandas as pd

from validation.defaults.panels import Panel

MEGABASE = 10**6
KNOWN = [  # cohort, trait, locus, chromosome, first and last accepted megabase
    ("rice44k", "seed_length", "GS3", "3", 15.7, 17.7),
    ("rice44k", "amylose", "Waxy", "6", 0.77, 2.77),
    ("mouse_hs1940", "albino", "Tyr", "7", 86.4, 88.4),
    ("mouse_hs1940", "CD8", "MHC", "17", 32, 38),
    ("kg_eur503_lct", "lactase", "rs4988235", "2", 136.608646, 136.608646),
    ("kg_eur503_lct", "SIM_height_null", "none", None, 0, 0),
]


def _first_locus(setting, cohort, trait, locus, chromosome, first, last):
    result = Panel(setting, cohort).run(pheno_name=trait)[trait]
    row = {"Cohort": cohort, "Trait": trait, "Known locus": locus, "Loci": len(result.loci)}
    if chromosome is None or result.loci.empty:
        return row | {"First lead": "none", "Holds": chromosome is None and result.loci.empty}
    lead, top = result.loci.iloc[0], result.variants.loc[result.variants["RANK"].idxmin()]
    holds = all(
        variant["#CHROM"] == chromosome and first <= variant["POS"] / MEGABASE <= last
        for variant in (lead, top)
    )
    return row | {"First lead": _place(lead), "RANK 1": _place(top), "Holds": holds}


def _place(variant):
    return f"{variant['#CHROM']}:{variant['POS']}"


def experiment(setting):
    return setting.batches(
        "known", 1, lambda _: pd.DataFrame(_first_locus(setting, *known) for known in KNOWN)
    )
