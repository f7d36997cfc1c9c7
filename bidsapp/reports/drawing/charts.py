"""Charts as SVG. Margins are fixed, in inches, since measuring the text would take longer than drawing it."""

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bidsapp.analyses.core.figures import Boxes, Chart, Histogram, Intervals, Line, Panel, Points
from bidsapp.reports.page import sentence

COLOURS = ("#1f5f9e", "#d9822b", "#7a8594", "#2a9d78", "#b0559c", "#b3261e", "#56b4e9", "#6b4f2a")
GREY = "#7a8594"
WIDTH, HEIGHT, RIGHT = 11.0, 2.7, 0.2
LETTER = 0.068
"""The mean width of a letter."""
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0,
    "legend.labelspacing": 0.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "neurodx",
    "text.parse_math": False,
}


def draw_chart(chart: Chart) -> bytes:
    """The same chart gives the same bytes, whatever the user's matplotlibrc says."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        # The browser sets the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _grid(chart.rows) if len(chart.rows) > 1 else _row(chart.rows[0])
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def _row(panels: tuple[Panel, ...]) -> Figure:
    """Panels side by side, each with its own axes, and its legend below it where it can cover nothing."""
    first = panels[0].series[0]
    if isinstance(first, Intervals):
        left = 0.3 + LETTER * max(len(line) for name in _names(first) for line in name.split("\n"))
        figure, axes = _axes(1, len(panels), 0.3 * len(first.names), left=left, gap=0.6, top=0.1)
        for ax in axes[0, 1:]:
            ax.tick_params(labelleft=False)
    else:
        width = _width(len(panels), left=0.7, gap=0.85)
        columns, lines = zip(*(_legend_shape(panel, width) for panel in panels), strict=True)
        top = 0.35 if any(panel.title for panel in panels) else 0.1
        figure, axes = _axes(
            1, len(panels), HEIGHT, left=0.7, gap=0.85, top=top, below=0.19 * max(lines) + 0.05
        )
    for place, (ax, panel) in enumerate(zip(axes[0], panels, strict=True)):
        _draw(ax, panel)
        ax.set(xlabel=panel.x_label, ylabel=panel.y_label)
        if ax.get_legend_handles_labels()[0]:
            ax.legend(loc="upper left", bbox_to_anchor=(0, -0.56 / HEIGHT), ncols=columns[place])
    return figure


def _legend_shape(panel: Panel, width: float) -> tuple[int, int]:
    """The columns that fit under a panel, and the lines that its legend then has."""
    labels = [getattr(series, name, "") for series in panel.series for name in ("label", "mark_label")]
    sizes = [0.55 + LETTER * len(label) for label in labels if label]
    columns = max(1, int(width / max(sizes, default=width)))
    return columns, math.ceil(len(sizes) / columns)


def _grid(rows: tuple[tuple[Panel, ...], ...]) -> Figure:
    """Panels on one scale, labelled at the edges, under one legend."""
    legend = any(isinstance(series, Line) for row in rows for panel in row for series in panel.series)
    figure, axes = _axes(len(rows), len(rows[0]), 1.35, left=0.7, gap=0.2, top=0.65 if legend else 0.3)
    cells = [cell for row, panels in zip(axes, rows, strict=True) for cell in zip(row, panels, strict=True)]
    for ax, panel in cells:
        _draw(ax, panel)
    drawn = [(ax, panel) for ax, panel in cells if panel.series]
    limits = np.array([(*ax.get_xlim(), *ax.get_ylim()) for ax, _ in drawn])
    low, high = limits.min(axis=0), limits.max(axis=0)
    for ax, _ in cells:
        ax.set(xlim=(low[0], high[1]), ylim=(low[2], high[3]))
        # Ticks are what a chart spends its time on, so inner panels get only the lines of the grid.
        if ax not in axes[-1]:
            ax.xaxis.set_visible(False)
        if ax not in axes[:, 0]:
            levels = [y for y in axes[0, 0].yaxis.get_majorticklocs() if low[2] <= y <= high[3]]
            ax.hlines(levels, low[0], high[1], color=STYLE["grid.color"], linewidth=0.8, zorder=0)
            ax.yaxis.set_visible(False)
    model, panel = drawn[0]
    for ax in axes[-1]:
        ax.set_xlabel(panel.x_label)
    for ax in axes[:, 0]:
        ax.set_ylabel(panel.y_label, fontsize=9)
    if legend:
        handles, labels = model.get_legend_handles_labels()
        figure.legend(handles, labels, loc="upper center", borderaxespad=0.8, ncols=len(handles))
    return figure


def _width(columns: int, left: float, gap: float) -> float:
    return min((WIDTH - left - RIGHT - gap * (columns - 1)) / columns, 5.0)


def _axes(
    rows: int, columns: int, height: float, *, left: float, gap: float, top: float, below: float = 0
) -> tuple[Figure, Any]:
    width, bottom, between = _width(columns, left, gap), 0.55 + below, 0.42
    size = (left + columns * (width + gap) - gap + RIGHT, bottom + rows * (height + between) - between + top)
    figure = Figure(figsize=size)
    margins = {"left": left / size[0], "right": 1 - RIGHT / size[0], "bottom": bottom / size[1]}
    spacing = {"top": 1 - top / size[1], "wspace": gap / width, "hspace": between / height}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | spacing)


def _draw(ax: Axes, panel: Panel) -> None:
    ax.set_title(sentence(panel.title))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.grid(axis="y")
    for series in panel.series:
        match series:
            case Line():
                _line(ax, series)
            case Points():
                ax.plot(series.x, series.y, ".", label=series.label)
            case Boxes():
                _boxes(ax, series)
            case Histogram():
                ax.hist(series.values, _bins(series.values), color="#b9c2cd", label=series.label)
                ax.axvline(series.mark, color=COLOURS[0], linewidth=2, label=series.mark_label)
                if series.critical is not None:
                    ax.axvline(series.critical, color=COLOURS[5], linestyle=":")
            case Intervals():
                _intervals(ax, series)
    if panel.y_range:
        ax.set_ylim(panel.y_range)


def _bins(values: np.ndarray) -> list[float]:
    """Accuracies come in steps; bins of a whole number of steps show no false peaks."""
    levels = np.unique(values.round(9))
    step = np.diff(levels).min() if len(levels) > 1 else 0.01
    width = step * max(1, round(np.ptp(levels) / 14 / step))
    return np.arange(levels[0] - step / 2, levels[-1] + width, width).tolist()


def _line(ax: Axes, line: Line) -> None:
    if line.guide:
        ax.plot(line.x, line.y, ":", color=GREY, linewidth=1)
        return
    counted = line.x.dtype.kind == "i"
    leads = not ax.lines
    marker = "." if counted else ""
    label = sentence(line.label)
    ax.plot(line.x, line.y, marker=marker, linewidth=2.2 if leads else 1.3, zorder=2 + leads, label=label)
    if counted:
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))


def _boxes(ax: Axes, boxes: Boxes) -> None:
    lowest, low, median, high, highest = np.nanpercentile(boxes.samples, [2.5, 25, 50, 75, 97.5], axis=0)
    x = np.arange(len(median)) + 1
    ax.vlines(x, lowest, highest, color=GREY, linewidth=0.8)
    ax.vlines(x, low, high, color="#8fb4d9", linewidth=6)
    ax.plot(x, median, "o", color="#12395f", markersize=3.5)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.set_ylim(bottom=0)


def _intervals(ax: Axes, intervals: Intervals) -> None:
    for y, (estimate, stressed) in enumerate(zip(intervals.estimates, intervals.stressed, strict=True)):
        colour = COLOURS[0] if stressed else GREY
        ax.hlines(y, estimate.low, estimate.high, color=colour, linewidth=2.5)
        ax.plot(estimate.value, y, "o", color=colour, markersize=7)
    names = _names(intervals)
    ax.set_yticks(range(len(names)), names)
    ax.axvline(intervals.null, color=GREY, linestyle=":", linewidth=1)
    ax.set_ylim(len(names) - 0.5, -0.5)


def _names(intervals: Intervals) -> list[str]:
    return [textwrap.fill(sentence(name), 60) for name in intervals.names]
