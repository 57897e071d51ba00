"""A chart as a matplotlib figure. Text is never parsed as mathematics, so a name may hold a $."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from snpgrove.report.charts import FONT_SIZE, Chart, Label, Line, Mark, Panel

PIXELS_PER_INCH = 96
POINT = 72 / PIXELS_PER_INCH  # points in a pixel
MOST_VECTOR_DOTS = 5000  # more would make an SVG or PDF slow to open
TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT_SIZE * POINT}


class NotebookFigure(Figure):
    """Shows in a notebook even if pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=PIXELS_PER_INCH)
        return image.getvalue()


def as_figure(chart: Chart) -> Figure:
    width, height = chart.size
    inches = (width / PIXELS_PER_INCH, height / PIXELS_PER_INCH)
    figure = NotebookFigure(inches, dpi=2 * PIXELS_PER_INCH)
    for panel in chart.panels:
        box = panel.box
        corner = (box.left / width, 1 - (box.top + box.height) / height)
        _draw_panel(figure.add_axes((*corner, box.width / width, box.height / height)), panel)
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> None:
    for mark in panel.marks:
        _draw_mark(axes, mark)
    for drawn, axis in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()), **TEXT)
        drawn.set_label_text(axis.title, **TEXT)
    axes.set(xlim=(panel.x.start, panel.x.end), ylim=(panel.y.start, panel.y.end))
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines["bottom"].set_visible(bool(panel.x.title))
    if named := axes.get_legend_handles_labels()[0]:
        spacing = {"handlelength": 1, "handletextpad": 0.3, "columnspacing": 0.8, "borderpad": 0}
        for text in axes.legend(loc=(0, 1.02), ncols=len(named), frameon=False, **spacing).texts:
            text.set(**TEXT)


def _draw_mark(axes: Axes, mark: Mark) -> None:
    if isinstance(mark, Label):
        offset: dict[str, Any] = {"xytext": (0, mark.rise * POINT), "textcoords": "offset points"}
        axes.annotate(mark.text, (mark.x, mark.y), ha="center", **offset, **TEXT)
        return
    (line,) = axes.plot(np.asarray(mark.x), np.asarray(mark.y), c=mark.colour, label=mark.legend)
    if isinstance(mark, Line):
        line.set(lw=mark.size * POINT, ls="--" if mark.dashed else "-", solid_capstyle="butt")
    else:
        line.set(ls="", marker="o", markersize=mark.size * POINT, markeredgewidth=0)
        line.set_rasterized(np.size(mark.x) > MOST_VECTOR_DOTS)
