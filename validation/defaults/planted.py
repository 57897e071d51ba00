"""Planted loci on a polygenic background, beside GEMMA with the tested chromosome left out."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.arrays import random_stream
from snpgrove.io.centring import centred
from validation.defaults.panels import Panel, effect_code

TRAITS = 12
CHROMOSOMES = ("1", "3", "5", "7")  # one locus on each; the background is on the odd ones too
EXPLAINED = {"mouse_hs1940": 0.025, "rice44k": 0.06}  # by each locus, against noise of variance 1
DESIGNS = {
    "all additive": ("additive",) * 4,
    "half not": ("additive", "additive", "recessive", "overdominant"),
}


def _plant(panel, effects, stream):
    """Inbred lines have no heterozygotes to be overdominant, so there such a locus is recessive."""
    is_complete = (panel.calls < 0).mean(axis=1) < 0.05
    common = panel.genotypes.variants["CHROM"].where(is_complete & (panel.minor_frequency >= 0.2))
    causal = [stream.choice(np.flatnonzero(common == name)) for name in CHROMOSOMES]
    values = 0.7 * panel.polygenic(stream) + stream.standard_normal(len(panel.table))
    for variant, effect in zip(causal, stream.permutation(effects), strict=True):
        calls = panel.calls[variant]
        if effect == "overdominant" and np.mean(calls == 1) < 0.05:
            effect = "recessive"
        values += np.sqrt(EXPLAINED[panel.name]) * effect_code(calls, effect)
    return values, causal


def _gemma(panel, traits, causal):
    """Wald p-values of the planted variants, as (traits, chromosomes)."""
    p_values = np.empty(causal.shape)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "traits", np.column_stack(traits))
        for column, chromosome in enumerate(CHROMOSOMES):
            others = (panel.genotypes.variants["CHROM"] != chromosome).to_numpy()
            rows = centred(panel.calls[others & (panel.minor_frequency >= 0.01)])
            np.savetxt(folder / "kinship", rows.T @ rows / len(rows), "%.6f")
            for row, variant in enumerate(causal[:, column]):
                p_values[row, column] = _gemma_p(folder, panel.calls[variant], row)
    return p_values


def _gemma_p(folder, calls, trait):
    cells = ",".join("NA" if call < 0 else str(call) for call in calls)
    (folder / "variant").write_text(f"planted,A,C,{cells}\n")
    command = f"gemma -g variant -p traits -n {trait + 1} -k kinship -lmm 1 -outdir . -o scan"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return pd.read_csv(folder / "scan.assoc.txt", sep="\t")["p_wald"].item()


def one_batch(panel, design, batch):
    stream = random_stream(batch, "planted", panel.name, design)
    traits, causal = zip(
        *(_plant(panel, DESIGNS[design], stream) for _ in range(TRAITS)), strict=True
    )
    rows = []
    for trait, variants, rival in zip(
        panel.run(traits).values(), causal, _gemma(panel, traits, np.array(causal)), strict=True
    ):
        threshold = trait.record["threshold"]
        own = trait.variants.set_index("ID").loc[panel.ids(variants), "P"]
        false = trait.loci["#CHROM"].astype(int) % 2 == 0
        found = {"snpgrove": (own < threshold).sum(), "GEMMA": (rival < threshold).sum()}
        rows.append({"Planted": len(variants), **found, "False loci": false.sum()})
    return pd.DataFrame(rows)


def experiment(setting):
    """A locus is found when the planted variant itself is below 0.05 over the variants tested."""
    rows = []
    for design in DESIGNS:
        totals = {}
        for cohort in EXPLAINED:
            compute = partial(one_batch, Panel(setting, cohort), design)
            totals[cohort] = setting.batches(f"planted-{cohort}-{design}", 2, compute).sum()
        totals["both"] = sum(totals.values())
        for cohort, total in totals.items():
            ours, rival = total["snpgrove"], total["GEMMA"]
            holds = ours >= 0.9 * rival if design == "all additive" else ours > rival
            rows.append({"Effects": design, "Cohort": cohort, **total, "Holds": holds})
    return pd.DataFrame(rows)
