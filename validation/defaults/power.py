"""Power of each test for one variant that explains 1% of the variance, in real genomes."""

from functools import partial

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import random_stream
from validation.defaults.panels import Panel, effect_code

BATCHES, BATCH = 30, 50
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
    causal = stream.choice(scanned[panel.minor_frequency[scanned] >= 0.25], BATCH)
    traits = [
        np.sqrt(EXPLAINED) * effect_code(panel.calls[variant], effect)
        + np.sqrt(1 - EXPLAINED) * stream.standard_normal(len(panel.table))
        for variant in causal
    ]
    result = panel.run(traits, extract=panel.ids(scanned), seed=batch)
    return pd.DataFrame(
        trait.variants.set_index("ID").loc[name, TESTS] < trait.record["threshold"]
        for trait, name in zip(result.values(), panel.ids(causal), strict=True)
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
        rows.append({"Effect": effect, "Runs": len(found), **power, **ratios, "Holds": holds})
    return pd.DataFrame(rows)
