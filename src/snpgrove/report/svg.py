"""A chart as SVG. All text is escaped, so names cannot become markup."""

from collections.abc import Iterator
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from snpgrove.numerics.arrays import Floats
from snpgrove.report.charts import (
    CHARACTER_WIDTH,
    FONT_SIZE,
    INK,
    Chart,
    Dots,
    Label,
    Line,
    Panel,
)

TICK, LEGEND_ROW = 4, 16
STYLE = f'font-family="Helvetica,Arial,sans-serif" font-size="{FONT_SIZE}" text-anchor="middle"'


def as_svg(chart: Chart) -> str:
    legends = [_legend_rows(panel) for panel in chart.panels]
    raised = LEGEND_ROW * (max(map(len, legends)) - 1)  # further rows go above the margin
    width, height = chart.size[0], chart.size[1] + raised
    size = f'width="{width:g}" height="{height:g}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(chart.title)}" '
        f'viewBox="0 {-raised} {width:g} {height:g}" {size} {STYLE}>'
        f'<rect y="{-raised}" {size} fill="white"/>'
    ]
    for panel, legend in zip(chart.panels, legends, strict=True):
        parts += [*_marks(panel), *_axes(panel), *_legend(panel, legend)]
    return "".join([*parts, "</svg>"])


def _pixels(panel: Panel, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    left, top, width, height = panel.box
    return left + width * panel.x.shares(x), top + height * (1 - panel.y.shares(y))


def _marks(panel: Panel) -> Iterator[str]:
    for mark in panel.marks:
        x, y = _pixels(panel, mark.x, mark.y)
        if isinstance(mark, Label):
            yield _text(mark.text, float(x), float(y) - mark.rise)
        elif isinstance(mark, Line):
            dashes = ' stroke-dasharray="5 4"' * mark.dashed
            yield _stroke(_polyline(x, y), mark.colour, mark.size, dashes)
        else:
            yield from _dots(panel, mark, x, y)


def _axes(panel: Panel) -> Iterator[str]:
    left, top, width, height = panel.box
    bottom = top + height
    # The page's script measures this, to tell where along the axis a click fell.
    yield f'<path class="frame" d="M{left:g} {top:g}h{width:g}" fill="none"/>'
    path = f"M{left:g} {top:g}v{height:g}" + (f"h{width:g}" if panel.x.title else "")
    columns, rows = _pixels(panel, list(panel.x.ticks), list(panel.y.ticks))
    for x, name in zip(columns.tolist(), panel.x.ticks.values(), strict=True):
        path += f"M{x:.1f} {bottom:g}v{TICK}"
        yield _text(name, x, bottom + 18)
    for y, name in zip(rows.tolist(), panel.y.ticks.values(), strict=True):
        path += f"M{left:g} {y:.1f}h-{TICK}"
        yield _text(name, left - 7, y + 4, ' text-anchor="end"')
    yield _stroke(path, INK, 1)
    yield _text(panel.x.title, left + width / 2, bottom + 38)
    yield _text(panel.y.title, -top - height / 2, left - 53, ' transform="rotate(-90)"')


def _legend_rows(panel: Panel) -> list[list[tuple[float, str, str]]]:
    """Each entry's offset, colour and text, in as many rows as the panel's width needs."""
    rows: list[list[tuple[float, str, str]]] = [[]]
    offset = 0.0
    for mark in panel.marks:
        if not isinstance(mark, Label) and mark.legend:
            width = 12 + CHARACTER_WIDTH * len(mark.legend)
            if offset and offset + width > panel.box.width:
                rows.append([])
                offset = 0
            rows[-1].append((offset, mark.colour, mark.legend))
            offset += width + 8
    return rows


def _legend(panel: Panel, rows: list[list[tuple[float, str, str]]]) -> Iterator[str]:
    for number, row in enumerate(reversed(rows), 1):
        for offset, colour, text in row:
            x, y = panel.box.left + 6 + offset, panel.box.top - LEGEND_ROW * number
            yield f'<circle cx="{x:.1f}" cy="{y:g}" r="4" fill="{colour}"/>'
            yield _text(text, x + 8, y + 4, ' text-anchor="start"')


def _dots(panel: Panel, dots: Dots, x: Floats, y: Floats) -> Iterator[str]:
    left, top, width, height = panel.box
    inside = np.flatnonzero((left <= x) & (x <= left + width) & (top <= y) & (y <= top + height))
    if len(inside) == 0:
        return
    if dots.tips is None:
        path = _merged_dots(x[inside], y[inside], dots.size)
        yield _stroke(path, dots.colour, dots.size, ' stroke-linecap="round"')
        return
    yield f'<g fill="{dots.colour}">'
    for i, column, row in zip(inside.tolist(), x[inside].tolist(), y[inside].tolist(), strict=True):
        link = "" if dots.links is None else f' data-link="{escape(dots.links[i])}"'
        yield (
            f'<circle cx="{column:.1f}" cy="{row:.1f}" r="{dots.size / 2:g}" '
            f'data-tip="{escape(dots.tips[i])}"{link}/>'
        )
    yield "</g>"


def _merged_dots(x: Floats, y: Floats, size: float) -> str:
    """Dots that overlap in a column of pixels become one stroke with round ends.

    That looks the same, and bounds the path by the panel's area however many dots there are.
    """
    columns, rows = np.rint(x).astype(np.int32), np.rint(y).astype(np.int32)
    height = rows.max() + 1
    pixels = np.sort(columns * height + rows)
    columns, rows = np.divmod(pixels, height)
    breaks = np.flatnonzero((np.diff(columns) != 0) | (np.diff(rows) > size / 2))
    firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(rows) - 1)
    strokes = np.column_stack([columns[firsts], rows[firsts], rows[lasts] - rows[firsts]])
    return ("M%d %dv%d" * len(strokes)) % tuple(strokes.ravel().tolist())


def _polyline(x: Floats, y: Floats) -> str:
    drawn = np.isfinite(x + y)
    follows = np.append(False, drawn[:-1])
    points = zip(follows[drawn].tolist(), x[drawn].tolist(), y[drawn].tolist(), strict=True)
    return "".join(f"{'ML'[joins]}{column:.1f} {row:.1f}" for joins, column, row in points)


def _stroke(path: str, colour: str, size: float, attributes: str = "") -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{size:g}"{attributes}/>'


def _text(text: str, x: float, y: float, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{attributes}>{escape(text)}</text>' * bool(text)
