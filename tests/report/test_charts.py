import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snpgrove.report.charts import Axis, Box, Chart, Dots, Label, Line, Panel, number_axis
from snpgrove.report.figure import as_figure
from snpgrove.report.svg import as_svg

BOX = Box(80, 30, 200, 100)


def chart(*marks, y=(0, 10)):
    return Chart("title", [Panel(BOX, Axis("x", 0, 1), Axis("y", *y), marks)])


def drawn(chart, query):
    return ElementTree.fromstring(as_svg(chart)).findall(f".//{{*}}{query}")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=5), st.integers(-30, 30))
def test_an_axis_holds_its_values_and_labels_its_ticks_truly(digits, power):
    values = np.array(digits) * 10.0**power
    axis = number_axis("y", [*values, np.nan])
    assert ((axis.shares(values) > 0) & (axis.shares(values) < 1)).all()
    assert 2 <= len(axis.ticks) <= 7
    unit = float(axis.title[5:-1] or 1)  # as in "y (× 1e-5)"
    read = [float(text.replace("−", "-")) * unit for text in axis.ticks.values()]
    assert read == pytest.approx(list(axis.ticks), rel=1e-9, abs=0)


@pytest.mark.parametrize("count", [1, 30, 20_000])
def test_merged_dots_cover_every_dot_and_nothing_far_from_one(count):
    x, y = np.random.default_rng(count).random((2, count)) ** 3
    (path,) = drawn(chart(Dots(x, 10 * y, "red", 4)), "path[@stroke='red']")
    strokes = np.array(re.findall(r"M(\d+) (\d+)v(\d+)", path.get("d")), int)
    covered = {(left, top + step) for left, top, run in strokes for step in range(run + 1)}
    dots = {(round(80 + 200 * a), round(130 - 100 * b)) for a, b in zip(x, y, strict=True)}
    assert dots <= covered
    assert all((a, b) in dots or {(a, b - 1), (a, b + 1)} <= dots for a, b in covered)


@pytest.mark.parametrize("y", [(0, 10), (10, 0)])
def test_both_renderers_put_a_dot_in_the_same_place(y):
    plot = chart(Dots([0.25, np.nan, 2], [8, 1, 1], "red", tips=["a", "b", "c"]), y=y)
    (circle,) = drawn(plot, "circle")
    figure = as_figure(plot)
    shares = figure.axes[0].transData.transform((0.25, 8)) / figure.bbox.size
    expected = np.array([shares[0], 1 - shares[1]]) * plot.size
    assert [float(circle.get("cx")), float(circle.get("cy"))] == pytest.approx(expected)


def test_a_nan_breaks_a_line():
    (path,) = drawn(
        chart(Line([0, 0, 0, 1, 1], [0, 10, np.nan, 0, 10], "red")), "path[@stroke='red']"
    )
    assert path.get("d") == "M80.0 130.0L80.0 30.0M280.0 130.0L280.0 30.0"


def test_names_stay_text_in_both_renderers():
    name = r"<b>$\oops{$ & co"
    marks = [Label(0.5, 5, name), Dots([0.5], [5], "red", legend=name)]
    axis = Axis(name, 0, 10, {1: name})
    plot = Chart(name, [Panel(BOX, axis, axis, marks)])
    assert [text.text for text in drawn(plot, "text")] == [name] * 6
    assert as_figure(plot)._repr_png_().startswith(b"\x89PNG")  # as mathematics, it would raise
