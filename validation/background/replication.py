"""Real traits: the loci found in half of the samples that replicate in the other half."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.genotypes.bed_writer import write_bed
from snpgrove.genotypes.centring import centred
from snpgrove.linkage.correlation import inverse_lengths
from snpgrove.numerics.arrays import random_stream
from validation.background.gains import NAMES
from validation.background.peers import gemma_scan, released
from validation.defaults.panels import Panel
from validation.defaults.stages import p_values, study_of
from validation.store import saved

COHORTS = {  # the traits' places among the table's columns, and the most markers
    "yeast_bloom2015": (slice(-10, None), 3000),
    "mouse_hs1940": (slice(1, 8), 5000),
    "soynam": (slice(1, 8), 5000),
}
SAME_LOCUS_R_SQUARED = 0.1
REPLICATES_BELOW = 0.01


def _write_half(panel, variants, samples, prefix):
    """The options of a run on it."""
    names, traits = (
        panel.genotypes.samples.iloc[samples],
        panel.table.iloc[samples, COHORTS[panel.name][0]],
    )
    write_bed(
        prefix,
        names,
        panel.genotypes.variants.iloc[variants],
        [panel.calls[np.ix_(variants, samples)]],
    )
    table = pd.concat(
        [names[["FID", "IID"]].reset_index(drop=True), traits.reset_index(drop=True)], axis=1
    )
    return {"bfile": prefix, "pheno": table, "pheno_name": list(traits)}


def _ours(options, count, background):
    found = p_values(study_of(**options, background=background, subsets="off"))
    columns = "log_p_trend" if background == "none" else "log_p"
    return np.exp(
        [found[name][columns].reindex(range(count), fill_value=0) for name in options["pheno_name"]]
    )


def _leads(p_own, rows, chromosomes):
    """One rule for every method: Bonferroni's threshold, then the best variants not in LD."""
    leads = []
    for variant in np.argsort(p_own, kind="stable")[: np.count_nonzero(p_own < 0.05 / len(p_own))]:
        near = [lead for lead in leads if chromosomes[lead] == chromosomes[variant]]
        if np.all((rows[near] @ rows[variant]) ** 2 < SAME_LOCUS_R_SQUARED):
            leads.append(variant)
    return leads


def _cohort(panel, folder):
    variants = panel.spread(COHORTS[panel.name][1])
    order = random_stream(0, "halves").permutation(len(panel.table))
    first, second = (
        _write_half(panel, variants, np.sort(half), folder / name)
        for name, half in zip("ab", np.array_split(order, 2), strict=True)
    )
    methods = {"GEMMA": partial(gemma_scan, first), "0.1.0": partial(released, first)}
    methods |= {
        NAMES[kind]: partial(_ours, first, len(variants), kind) for kind in ("linear", "auto")
    }
    methods["second half"] = partial(_ours, second, len(variants), "none")
    prefix = panel.setting.output / f"half-{panel.name}"
    found = {
        name: saved(Path(f"{prefix}-{name}.npy"), compute) for name, compute in methods.items()
    }
    holds, rows = found.pop("second half") < REPLICATES_BELOW, centred(panel.calls[variants])
    rows *= inverse_lengths(rows)[:, None]
    row = {"Cohort": panel.name, "Traits": len(holds)}
    for name, table in found.items():
        leads = [_leads(own, rows, panel.genotypes.chromosomes[variants]) for own in table]
        replicated = sum(own[places].sum() for own, places in zip(holds, leads, strict=True))
        row[name] = f"{replicated} of {sum(map(len, leads))}"
    return row


def experiment(setting):
    with tempfile.TemporaryDirectory() as folder:
        return pd.DataFrame(_cohort(Panel(setting, name), Path(folder)) for name in COHORTS)
