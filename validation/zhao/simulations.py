"""Simulated data sets, and the SNPs' ranks in each under any method."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from snpgrove.numerics.arrays import random_stream
from snpgrove.simulate import zhao
from validation.store import saved
from validation.zhao import methods

SEED = 2012
DRAW_SIZE = 20
SCALED, RAW = 0, 1


@dataclass(frozen=True)
class Draw:
    """Data sets that share their people and structure SNPs. Each has tested SNPs of its own."""

    folder: Path
    scenario: int
    level: str
    number: int

    @property
    def labels(self):
        return self.scenario, self.level, self.number

    @cached_property
    def people(self):
        return zhao.draw_people(self.scenario, self.level, self._stream("people"))

    @cached_property
    def cohort(self):
        calls = zhao.random_snps(self.people, zhao.STRUCTURE_SNPS, self._stream("structure"))
        return methods.load(bfile=calls.T)

    def covariates(self, name):
        return saved(
            piece(self.folder, "covariates", *self.labels, name),
            lambda: methods.infer_covariates(self.cohort, name),
        )

    def importances(self, name, trees, engine, repeat):
        """As (data sets, scaled and raw, SNPs). Every method sees the same data sets."""
        method, trait = methods.METHODS[name], self.people.is_case.astype(float)
        covariates = method.covariates and self.covariates(method.covariates)
        found = []
        for index in range(DRAW_SIZE):
            calls = zhao.tested_snps(self.people, self._stream("tested", index))
            seed = int(self._stream("forest", index, repeat).integers(2**31))
            found.append(methods.importances(method, calls, trait, covariates, trees, seed, engine))
        return np.array(found, np.float32)

    def _stream(self, *labels):
        return random_stream(SEED, *self.labels, *labels)


def piece(folder, *labels):
    """Where the array with these labels is saved."""
    return folder / "pieces" / ("-".join(map(str, labels)) + ".npy")


def simulate_ranks(folder, setting, names, count, trees, engine="snpgrove", repeat=0):
    """For each method, ranks as (scaled and raw, data sets, SNPs). A repeat grows other trees."""
    found = {name: [] for name in names}
    for number in range(-(-count // DRAW_SIZE)):
        draw = Draw(folder, *setting, number)
        for name in names:
            task = name, trees, engine, repeat
            found[name].append(
                saved(piece(folder, *draw.labels, *task), partial(draw.importances, *task))
            )
    return {name: methods.ranks(np.concatenate(found[name])).swapaxes(0, 1) for name in names}
