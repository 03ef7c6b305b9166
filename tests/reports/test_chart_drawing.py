import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPointF, QRectF

from tablemill.model.charts import SERIES_COLOURS, Chart, ChartKind, ChartSpec, Series
from tablemill.model.formats import DisplayFormat
from tablemill.model.measures import Grouping
from tablemill.reports.chart_drawing import ChartDrawing, chart_svg

pytestmark = pytest.mark.usefixtures("qapp")
EUROS = DisplayFormat(thousands=True, decimals=0, currency="€")


def made(kind, *series, categories=("a", "b"), title="", note=""):
    xs = (1.0, 2.0) * (kind is ChartKind.SCATTER)
    named = tuple(Series(f"s{at}", values, EUROS, xs) for at, values in enumerate(series))
    return Chart(ChartSpec(kind, Grouping("x"), title=title), named, () if xs else categories, note=note)


def test_the_picture_has_real_text_that_stays_text_and_says_what_was_cut():
    names = ("<b>Süd</b>", 'font-family="x" &\x00')
    chart = made(ChartKind.BAR, (108_600, 5), (1, 2), categories=names, title="</svg>", note="The largest 2 of 9.")
    texts = {text.text for text in ElementTree.fromstring(chart_svg(chart, 700, 300)).findall(".//{*}text")}
    assert {"</svg>", "<b>Süd</b>", 'font-family="x" & ', "€109k", "€120k", "s1", "The largest 2 of 9."} <= texts


def test_a_stack_rises_and_falls_from_zero():
    drawing = ChartDrawing(made(ChartKind.STACKED, (10, 10), (-10, 10)), QRectF(0, 0, 600, 400))
    plot, image = drawing.plot, drawing.image()

    def colour_at(x, y):
        across, up = drawing.x_span.share(x), drawing.y_span.share(y)
        return image.pixelColor(round(plot.left() + plot.width() * across), round(plot.bottom() - plot.height() * up))

    first, second = SERIES_COLOURS[:2]
    found = [colour_at(*point).name() for point in [(0, 2), (0, -2), (0, 12), (1, 2), (1, 12)]]
    assert found == [first, second, "#ffffff", first, second]
    assert drawing.figures_at(plot.center() - QPointF(50, 0)) == "a\ns0: €10\ns1: -€10"


@pytest.mark.parametrize("kind", ChartKind)
@pytest.mark.parametrize("values", [(0, 0), (None, None), (-5, -5), (1e-12, None), (1e200, -1e200)])
def test_odd_figures_are_drawn_at_any_size(kind, values):
    for width, height in [(1, 1), (60, 40), (500, 300)]:
        drawing = ChartDrawing(made(kind, values), QRectF(0, 0, width, height))
        assert (drawing.image().width(), drawing.y_span.low < drawing.y_span.high) == (width, True)


def test_it_needs_no_screen():
    script = f"from {__name__} import *; print(chart_svg(made(ChartKind.LINE, (1, 2), title='Alone'), 400, 300))"
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    done = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True, text=True, timeout=60)
    assert (done.returncode, ">Alone</text>" in done.stdout) == (0, True)
