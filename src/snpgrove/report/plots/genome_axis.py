"""The chromosomes laid end to end, as a plot's axis."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from snpgrove.numerics.arrays import Floats, Indices
from snpgrove.report import charts
from snpgrove.report.charts import Axis

GAPS_SHARE = 0.08  # of the genome's length, for all the gaps between chromosomes


@dataclass(frozen=True)
class GenomeLine:
    """A variant's place is its position plus its chromosome's offset."""

    names: list[str]
    offsets: Floats
    chromosomes: Indices  # each variant's index in those
    places: Floats

    @classmethod
    def of(cls, variants: pd.DataFrame) -> "GenomeLine":
        chromosomes, names = pd.factorize(variants["#CHROM"])
        positions = variants["POS"].to_numpy()
        starts = np.flatnonzero(np.diff(chromosomes, prepend=-1))
        firsts = positions[starts]
        lengths = np.maximum.reduceat(positions, starts) - firsts
        gap = GAPS_SHARE * (lengths.sum() or 1) / max(len(starts), 10)
        offsets = firsts[0] + np.append(0, np.cumsum(lengths + gap)[:-1]) - firsts
        return cls(names.tolist(), offsets, chromosomes, positions + offsets[chromosomes])

    def axis(self, width: float) -> Axis:
        """With as many names as fit in these pixels. Its ends are the same at any width."""
        if len(self.names) == 1:
            return charts.position_axis(self.names[0], self.places[[0, -1]].astype(int), width)
        axis = replace(charts.number_axis("", self.places[[0, -1]], 0.015), title="Chromosome")
        bounds = np.searchsorted(self.chromosomes, np.arange(len(self.names) + 1))
        centres = (self.places[bounds[:-1]] + self.places[bounds[1:] - 1]) / 2
        ticks, free = {}, -np.inf
        limit = axis.end + (axis.end - axis.start) * charts.RIGHT / width
        for centre, name in zip(centres.tolist(), self.names, strict=True):
            text = charts.shortened(name, 16)
            reach = charts.text_reach(axis, text, width)
            if free < centre - reach and centre + reach < limit:
                ticks[centre], free = text, centre + reach
        return replace(axis, ticks=ticks)
