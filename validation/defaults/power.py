"""Power of each test for variants that each explain 1% of the variance, in real genomes."""

from functools import partial

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import random_stream
from validation.defaults.panels import Panel, effect_code
from validation.defaults.stages import analyses, study_of

BATCHES, BATCH, LOCI = 1, 20, 22  # traits in a batch, and loci in each
VARIANTS = 1500
EXPLAINED = 0.01
TESTS = ["P_TREND", "P_GENO", "P_TREES", "P"]
# For each effect: the test that P_TREES is held against, and the share of its power needed.
EFFECTS = {
    "additive": ("P_TREND", 0.85),
    "recessive": ("P_GENO", 0.8),
    "overdominant": ("P_GENO", 0.8),
}


def one_batch(panel, effect, batch):
    stream, scanned = random_stream(batch, "power", effect), panel.spread(VARIANTS)
    common = scanned[panel.minor_frequency[scanned] >= 0.25]
    causal = [[stream.choice(run) for run in np.array_split(common, LOCI)] for _ in range(BATCH)]
    traits = [
        np.sqrt(EXPLAINED) * stream.choice([-1, 1], LOCI) @ [effect_code(c, effect) for c in calls]
        + np.sqrt(1 - LOCI * EXPLAINED) * stream.standard_normal(len(panel.table))
        for calls in panel.calls[causal]
    ]
    options = {"extract": panel.ids(scanned), "structure": "pca", **panel.phenotypes(traits)}
    found = analyses(study_of(bfile=panel.prefix, seed=batch, **options), BATCH)
    return pd.concat(
        analysis.variants.loc[variants, TESTS] < 0.05 / VARIANTS
        for analysis, variants in zip(found, causal, strict=True)
    )


def experiment(setting, effects=tuple(EFFECTS)):
    panel, rows = Panel(setting, "kg2504"), []
    for effect in effects:
        found = setting.batches(f"power-{effect}", BATCHES, partial(one_batch, panel, effect))
        power, (rival, needed) = found.mean(), EFFECTS[effect]
        combined = power["P"] / power[["P_TREND", "P_GENO"]].max()
        trees = power["P_TREES"] / power[rival]
        ratios = {"P over the better test": combined, "P_TREES over its rival": trees}
        holds = combined >= 0.9 and trees >= needed
        rows.append({"Effect": effect, "Loci": len(found), **power, **ratios, "Holds": holds})
    return pd.DataFrame(rows)
