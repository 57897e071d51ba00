"""A chart as SVG. ElementTree escapes all text, so names cannot become markup."""

from xml.etree.ElementTree import Element, SubElement, tostring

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

TICK = 4


def as_svg(chart: Chart) -> str:
    width, height = chart.size
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    _set(root, aria_label=chart.title, viewBox=f"0 0 {width:g} {height:g}", width=f"{width:g}")
    _set(root, font_family="Helvetica,Arial,sans-serif", font_size=FONT_SIZE, text_anchor="middle")
    _add(root, "rect", width="100%", height="100%", fill="white")
    for panel in chart.panels:
        _draw_axes(root, panel)
        _draw_legend(root, panel)
        for mark in panel.marks:
            x, y = _pixels(panel, mark.x, mark.y)
            if isinstance(mark, Label):
                _text(root, mark.text, float(x), float(y) - 8)
            elif isinstance(mark, Line):
                _stroke(root, _polyline(x, y), mark.colour, mark.size, dashed=mark.dashed)
            else:
                _draw_dots(root, panel, mark, x, y)
    return tostring(root, encoding="unicode")


def _pixels(panel: Panel, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    left, top, width, height = panel.box
    return left + width * panel.x.shares(x), top + height * (1 - panel.y.shares(y))


def _draw_axes(root: Element, panel: Panel) -> None:
    left, top, width, height = panel.box
    bottom = top + height
    path = f"M{left:g} {top:g}v{height:g}" + (f"h{width:g}" if panel.x.title else "")
    columns, rows = _pixels(panel, list(panel.x.ticks), list(panel.y.ticks))
    for x, name in zip(columns, panel.x.ticks.values(), strict=True):
        path += f"M{x:.1f} {bottom:g}v{TICK}"
        _text(root, name, x, bottom + 18)
    for y, name in zip(rows, panel.y.ticks.values(), strict=True):
        path += f"M{left:g} {y:.1f}h-{TICK}"
        _text(root, name, left - 7, y + 4, text_anchor="end")
    _stroke(root, path, INK, 1)
    _text(root, panel.x.title, left + width / 2, bottom + 38)
    _text(root, panel.y.title, -top - height / 2, left - 58, transform="rotate(-90)")


def _draw_legend(root: Element, panel: Panel) -> None:
    x, y = panel.box.left + 6, panel.box.top - 16
    for mark in panel.marks:
        if not isinstance(mark, Label) and mark.legend:
            _add(root, "circle", cx=f"{x:.1f}", cy=y, r=4, fill=mark.colour)
            _text(root, mark.legend, x + 8, y + 4, text_anchor="start")
            x += 24 + CHARACTER_WIDTH * len(mark.legend)


def _draw_dots(root: Element, panel: Panel, dots: Dots, x: Floats, y: Floats) -> None:
    left, top, width, height = panel.box
    inside = (left <= x) & (x <= left + width) & (top <= y) & (y <= top + height)
    if dots.tips is None:
        path = _merged_dots(x[inside], y[inside], dots.size)
        _stroke(root, path, dots.colour, dots.size).set("stroke-linecap", "round")
        return
    group = _add(root, "g", fill=dots.colour)
    for i in np.flatnonzero(inside).tolist():
        centre = {"cx": f"{x[i]:.1f}", "cy": f"{y[i]:.1f}"}
        _add(group, "circle", **centre, r=dots.size / 2, data_tip=dots.tips[i])


def _merged_dots(x: Floats, y: Floats, size: float) -> str:
    """Dots that overlap in a column of pixels become one stroke with round ends.

    That looks the same, and bounds the path by the panel's area however many dots there are.
    """
    if len(x) == 0:
        return ""
    columns, rows = np.rint(x).astype(np.intp), np.rint(y).astype(np.intp)
    covered = np.zeros((columns.max() + 1, rows.max() + 1), np.bool_)
    covered[columns, rows] = True
    columns, rows = np.divmod(np.flatnonzero(covered), covered.shape[1])
    breaks = np.flatnonzero((np.diff(columns) != 0) | (np.diff(rows) > size / 2))
    firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(rows) - 1)
    strokes = np.column_stack([columns[firsts], rows[firsts], rows[lasts] - rows[firsts]])
    return ("M%d %dv%d" * len(strokes)) % tuple(strokes.ravel().tolist())


def _polyline(x: Floats, y: Floats) -> str:
    drawn = np.isfinite(x + y)
    return "".join(
        f"{'L' if i and drawn[i - 1] else 'M'}{x[i]:.1f} {y[i]:.1f}" for i in np.flatnonzero(drawn)
    )


def _stroke(root: Element, path: str, colour: str, size: float, dashed: bool = False) -> Element:
    dashes = {"stroke_dasharray": "5 4"} if dashed else {}
    return _add(root, "path", d=path, fill="none", stroke=colour, stroke_width=size, **dashes)


def _text(root: Element, text: str, x: float, y: float, **attributes: object) -> None:
    _add(root, "text", x=f"{x:.1f}", y=f"{y:.1f}", **attributes).text = text


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return _set(SubElement(parent, tag), **attributes)


def _set(element: Element, **attributes: object) -> Element:
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), str(value))
    return element
