"""Additive loci on a polygenic background, beside GEMMA with the tested chromosome left out."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import random_stream
from validation.background.gains import NAMES
from validation.defaults.panels import Panel, effect_code
from validation.defaults.stages import p_values, study_of
from validation.store import saved

TRAITS = 12
BATCHES = {"mouse_hs1940": 2, "rice44k": 8}  # rice has less power, so it needs more loci
CHROMOSOMES = ("1", "3")  # the background is on the odd ones too
LOCI = 4  # on each, one in each quarter
EXPLAINED = {"mouse_hs1940": 0.025, "rice44k": 0.3}  # by each locus, against noise of variance 1


def _plant(panel, stream):
    is_complete = (panel.calls < 0).mean(axis=1) < 0.05
    common = panel.genotypes.variants["CHROM"].where(is_complete & (panel.minor_frequency >= 0.2))
    quarters = [np.array_split(np.flatnonzero(common == name), LOCI) for name in CHROMOSOMES]
    causal = [stream.choice(quarter) for chromosome in quarters for quarter in chromosome]
    values = 0.7 * panel.polygenic(stream) + stream.standard_normal(len(panel.table))
    for variant in causal:
        values += np.sqrt(EXPLAINED[panel.name]) * effect_code(panel.calls[variant], "additive")
    return values, causal


def _gemma(panel, traits, causal):
    """Wald p-values of the planted variants, as (traits, loci)."""
    found = np.empty(causal.shape)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "traits", np.column_stack(traits))
        for place, chromosome in enumerate(CHROMOSOMES):
            loci = slice(place * LOCI, (place + 1) * LOCI)
            others = (panel.genotypes.variants["CHROM"] != chromosome).to_numpy()
            rows = centred(panel.calls[others & (panel.minor_frequency >= 0.01)])
            np.savetxt(folder / "kinship", rows.T @ rows / len(rows), "%.6f")
            for row, variants in enumerate(causal[:, loci]):
                found[row, loci] = _gemma_p(folder, panel.calls[variants], row)
    return found


def _gemma_p(folder, calls, trait):
    table = pd.DataFrame(calls, pd.MultiIndex.from_product([range(len(calls)), ["A"], ["C"]]))
    table.where(table >= 0).to_csv(folder / "variant", header=False, na_rep="NA")
    command = (
        f"gemma -g variant -p traits -n {trait + 1} -k kinship -lmm 1 -miss 1 -outdir . -o scan"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return pd.read_csv(folder / "scan.assoc.txt", sep="\t")["p_wald"]


def one_batch(panel, batch):
    stream = random_stream(batch, "planted", panel.name)
    traits, causal = zip(*(_plant(panel, stream) for _ in range(TRAITS)), strict=True)
    path = panel.setting.output / f"gemma-{panel.name}-{batch}.npy"
    found = {"GEMMA": saved(path, partial(_gemma, panel, traits, np.array(causal))).ravel()}
    options = {
        "extract": panel.ids(np.unique(causal)),
        "subsets": "off",
        **panel.phenotypes(traits),
    }
    for background in ("linear", "auto"):
        tables = p_values(study_of(bfile=panel.prefix, background=background, **options)).values()
        own = [
            table["log_p"].reindex(variants) for table, variants in zip(tables, causal, strict=True)
        ]
        found[NAMES[background]] = np.exp(np.ravel(own))
    return pd.DataFrame(found)


def experiment(setting):
    """A locus is found when the planted variant itself is below 0.05 over the common variants."""
    rows = []
    for cohort, count in BATCHES.items():
        panel = Panel(setting, cohort)
        found = setting.batches(f"planted-{cohort}", count, partial(one_batch, panel))
        counts = (found < 0.05 / np.count_nonzero(panel.minor_frequency >= 0.01)).sum()
        ratio = counts[NAMES["auto"]] / counts["GEMMA"]
        rows.append({"Cohort": cohort, "Planted": len(found), **counts, "Over GEMMA": ratio})
    return pd.DataFrame(rows)
