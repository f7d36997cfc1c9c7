from xml.etree import ElementTree

import matplotlib
import numpy as np

from bidsapp.analyses.core.figures import Boxes, Chart, Intervals, Line, Panel
from bidsapp.learning.validation.metrics import Estimate
from bidsapp.reports.drawing.charts import draw_chart


def texts(rows):
    svg = ElementTree.fromstring(draw_chart(Chart("name", "Title", "Caption", rows)))
    return [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_text_stays_text():
    odd = r"$\frac{$ <b>&認知症"
    line = Panel((Line(odd, np.arange(3), np.arange(3)),), odd, odd, title=odd)
    assert texts(((line,),)).count(odd) == 4
    assert odd in texts(((Panel((Intervals((odd,), (Estimate(0.7, 0.6, 0.8),), (True,), 0.5),), "x"),),))


def test_a_grid_is_labelled_at_its_edges_and_may_have_an_empty_panel():
    full, empty = Panel((Boxes(np.arange(12.0).reshape(4, 3)),), "x", "y"), Panel((), "", title="Gap")
    found = texts(((empty, full), (full, full), (full, full)))
    assert (found.count("x"), found.count("y"), found.count("Gap")) == (2, 3, 1)


def test_the_same_chart_gives_the_same_bytes_under_any_style():
    chart = Chart("name", "Title", "Caption", ((Panel((Boxes(np.eye(3)),), "x"),),))
    first = draw_chart(chart)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert draw_chart(chart) == first


def test_a_legend_lies_below_its_curves_and_within_the_picture():
    lines = tuple(
        Line(f"pMCI by a model with a long name, {n}", np.arange(3.0), np.ones(3)) for n in range(7)
    )
    svg = ElementTree.fromstring(draw_chart(Chart("n", "T", "C", ((Panel(lines, "across"),) * 3,))))
    down = {text.text: float(text.get("y")) for text in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert all(down["across"] + 9 < down[line.label] < float(svg.get("viewBox").split()[3]) for line in lines)
