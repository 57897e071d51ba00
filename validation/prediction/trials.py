"""The traits, samples, markers and folds that every method is given, fixed before any was run."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from bed_reader import open_bed

from snpgrove.numerics.arrays import evenly_spaced, random_stream

# For each cohort: the traits that snpgrove's model was developed on, and those that it was not.
TRAITS = {
    "yeast_bloom2015": ("CopperSulfate Neomycin YPD", "MagnesiumChloride ManganeseSulfate Zeocin"),
    "wheat599": ("yield_env1 yield_env2", "yield_env4 yield_env5"),
    "rice44k": ("amylose flowering_arkansas plant_height", "seed_length panicle_number"),
    "mouse_hs1940": ("CD8 HDL ALP", "MCH"),
    "mouse_gough_f2": ("", "wk10"),
    "soynam": ("", "yield R8"),
}
REPEATS, FOLDS = 2, 5
MOST_SAMPLES, MOST_MARKERS = 1000, 1500
LEAST_FREQUENCY = 0.02


@dataclass(frozen=True)
class Trial:
    """One cross-validation of one trait. Each repeat draws its own samples and folds."""

    cohort: str
    trait: str
    repeat: int
    is_tuned: bool

    @property
    def name(self):
        return f"{self.cohort}-{self.trait}-{self.repeat}"

    def load(self, data):
        """(samples, markers) calls with NaN for missing ones, the trait, and each sample's fold."""
        calls, table = _cohort(data, self.cohort)
        values = table[self.trait]
        if "sex" in table:
            values = values - values.groupby(table["sex"]).transform("mean")
        stream = random_stream(self.repeat, self.cohort, self.trait)
        samples = np.sort(stream.permutation(np.flatnonzero(values.notna()))[:MOST_SAMPLES])
        return calls[samples], values.to_numpy()[samples], stream.permutation(len(samples)) % FOLDS


TRIALS = [
    Trial(cohort, trait, repeat, is_tuned)
    for is_tuned in (True, False)
    for repeat in range(REPEATS)
    for cohort, (tuned, others) in TRAITS.items()
    for trait in (tuned if is_tuned else others).split()
]


@cache
def _cohort(data, name):
    folder = data / "cohorts" / name
    with open_bed(folder / f"{name}.bed") as bed:
        spread = evenly_spaced(np.arange(bed.sid_count), 3 * MOST_MARKERS)
        calls, identities = bed.read(np.s_[:, spread], dtype="float32"), bed.iid
    frequency = np.nanmean(calls, axis=0) / 2
    common = np.flatnonzero(np.minimum(frequency, 1 - frequency) >= LEAST_FREQUENCY)
    table = pd.read_table(folder / "pheno.tsv", dtype={"IID": str}).set_index("IID")
    return calls[:, evenly_spaced(common, MOST_MARKERS)], table.loc[identities]
