"""The genes under a regional plot. All are drawn, and as many are named as there is room for."""

import numpy as np
import pandas as pd

from snpgrove.genotypes.labels import chromosome_key
from snpgrove.numerics.arrays import Floats
from snpgrove.report import charts
from snpgrove.report.charts import Axis, Box, Label, Line, Mark, Panel
from snpgrove.report.evidence import Material

LANE_HEIGHT, MOST_LANES = 23, 5
MOST_TRIED = 60  # names, nearest to the lead first


def genes_between(material: Material, chromosome: str, start: float, end: float) -> pd.DataFrame:
    """Empty without --genes."""
    genes = material.evidence.genes
    own = genes.by_chromosome.get(chromosome_key(chromosome)) if genes else None
    if own is None:
        return pd.DataFrame()
    return own[(own["START"].to_numpy() <= end) & (own["END"].to_numpy() >= start)]


def gene_track(genes: pd.DataFrame, lead: int, axis: Axis, box: Box) -> Panel:
    """Its height follows its lanes. The genes without room for a name share the last."""
    spans = np.clip(genes[["START", "END"]].to_numpy(np.float64), axis.start, axis.end)
    distances = np.maximum(spans[:, 0] - lead, lead - spans[:, 1])
    names, lanes = genes["NAME"].tolist(), np.full(len(genes), -1)
    taken: list[list[tuple[float, float]]] = [[] for _ in range(MOST_LANES)]
    marks: list[Mark] = []
    for row in np.argsort(distances, kind="stable")[:MOST_TRIED].tolist():
        (start, end), text = spans[row].tolist(), charts.shortened(names[row], 20)
        centre = charts.within(axis, (start + end) / 2, text, box.width)
        reach = charts.text_reach(axis, f" {text} ", box.width)
        left, right = min(start, centre - reach), max(end, centre + reach)
        for lane, others in enumerate(taken):
            if all(right < first or last < left for first, last in others):
                others.append((left, right))
                lanes[row] = lane
                marks.append(Label(centre, lane + 0.8, text, rise=5))
                break
    lanes[lanes < 0] = lanes.max() + 1
    marks.append(_bars(spans, lanes + 0.8, (axis.end - axis.start) / box.width))
    depth = lanes.max() + 1.2
    return Panel(box._replace(height=LANE_HEIGHT * depth), axis, Axis("", depth, 0), marks)


def _bars(spans: Floats, heights: Floats, pixel: float) -> Line:
    """Each is at least a pixel long, and those on the same pixels are drawn once."""
    ends = np.floor(spans / pixel) + np.array([0, 1])
    starts, stops, heights = np.unique(np.column_stack([ends, heights]), axis=0).T
    x = np.column_stack([starts, stops, np.full(len(starts), np.nan)]) * pixel
    return Line(x.ravel(), np.repeat(heights, 3), charts.GREEN, 5)
