"""Planted loci on a polygenic background, beside GEMMA with the tested chromosome left out."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from snpgrove.genotypes.centring import centred
from snpgrove.numerics.arrays import random_stream
from validation.defaults.panels import Panel, effect_code
from validation.store import saved

TRAITS = 12
BATCHES = {"mouse_hs1940": 4, "rice44k": 16}  # rice has less power, so it needs more loci
CHROMOSOMES = ("1", "3")  # the background is on the odd ones too
LOCI = 4  # on each, one in each quarter
EXPLAINED = {"mouse_hs1940": 0.025, "rice44k": 0.3}  # by each locus, against noise of variance 1
DESIGNS = {
    "all additive": ("additive",) * 8,
    "half not": ("additive", "additive", "recessive", "overdominant") * 2,
}


def _plant(panel, effects, stream):
    """Inbred lines have no heterozygotes to be overdominant, so there such a locus is recessive."""
    is_complete = (panel.calls < 0).mean(axis=1) < 0.05
    common = panel.genotypes.variants["CHROM"].where(is_complete & (panel.minor_frequency >= 0.2))
    quarters = [np.array_split(np.flatnonzero(common == name), LOCI) for name in CHROMOSOMES]
    causal = [stream.choice(quarter) for chromosome in quarters for quarter in chromosome]
    values = 0.7 * panel.polygenic(stream) + stream.standard_normal(len(panel.table))
    for variant, effect in zip(causal, stream.permutation(effects), strict=True):
        calls = panel.calls[variant]
        if effect == "overdominant" and np.mean(calls == 1) < 0.05:
            effect = "recessive"
        values += np.sqrt(EXPLAINED[panel.name]) * effect_code(calls, effect)
    return values, causal


def _gemma(panel, traits, causal):
    """Wald p-values of the planted variants, as (traits, loci)."""
    p_values = np.empty(causal.shape)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "traits", np.column_stack(traits))
        for place, chromosome in enumerate(CHROMOSOMES):
            loci = slice(place * LOCI, (place + 1) * LOCI)
            others = (panel.genotypes.variants["CHROM"] != chromosome).to_numpy()
            rows = centred(panel.calls[others & (panel.minor_frequency >= 0.01)])
            np.savetxt(folder / "kinship", rows.T @ rows / len(rows), "%.6f")
            for row, variants in enumerate(causal[:, loci]):
                p_values[row, loci] = _gemma_p(folder, panel.calls[variants], row)
    return p_values


def _gemma_p(folder, calls, trait):
    table = pd.DataFrame(calls, pd.MultiIndex.from_product([range(len(calls)), ["A"], ["C"]]))
    table.where(table >= 0).to_csv(folder / "variant", header=False, na_rep="NA")
    command = (
        f"gemma -g variant -p traits -n {trait + 1} -k kinship -lmm 1 -miss 1 -outdir . -o scan"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return pd.read_csv(folder / "scan.assoc.txt", sep="\t")["p_wald"]


def one_batch(panel, design, batch):
    stream = random_stream(batch, "planted", panel.name, design)
    traits, causal = zip(
        *(_plant(panel, DESIGNS[design], stream) for _ in range(TRAITS)), strict=True
    )
    path = panel.setting.output / f"gemma-{panel.name}-{design}-{batch}.npy"
    rivals = saved(path, partial(_gemma, panel, traits, np.array(causal)))
    rows = []
    for trait, variants, rival in zip(panel.run(traits).values(), causal, rivals, strict=True):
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
        for cohort in EXPLAINED:
            compute = partial(one_batch, Panel(setting, cohort), design)
            name = f"planted-{cohort}-{design}"
            total = setting.batches(name, BATCHES[cohort], compute).sum()
            ours, rival = total["snpgrove"], total["GEMMA"]
            holds = ours >= 0.9 * rival if design == "all additive" else ours > rival
            rows.append({"Effects": design, "Cohort": cohort, **total, "Holds": holds})
    return pd.DataFrame(rows)
