"""What a figure shows. The reports decide how it looks."""

from dataclasses import dataclass

import numpy as np

from bidsapp.learning.validation.metrics import Estimate


@dataclass(frozen=True, eq=False)
class Line:
    """A curve. A `guide` is drawn faintly, as for chance."""

    label: str
    x: np.ndarray
    y: np.ndarray
    guide: bool = False


@dataclass(frozen=True, eq=False)
class Points:
    """A scatter plot."""

    x: np.ndarray
    y: np.ndarray
    label: str = ""


@dataclass(frozen=True, eq=False)
class Boxes:
    """The distribution of each column of `samples`, at 1, 2, 3 and so on. NaN is ignored."""

    samples: np.ndarray


@dataclass(frozen=True, eq=False)
class Histogram:
    """A distribution, one value to hold against it, and maybe the `critical` value that it must exceed."""

    label: str
    values: np.ndarray
    mark_label: str
    mark: float
    critical: float | None = None


@dataclass(frozen=True, eq=False)
class Intervals:
    """Named estimates one below the other, beside the value of no effect."""

    names: tuple[str, ...]
    estimates: tuple[Estimate, ...]
    stressed: tuple[bool, ...]
    null: float


Series = Line | Points | Boxes | Histogram | Intervals


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes."""

    series: tuple[Series, ...]
    x_label: str
    y_label: str = ""
    y_range: tuple[float, float] | None = None
    title: str = ""


@dataclass(frozen=True, eq=False)
class Chart:
    """Rows of panels. Where there are several rows, all panels must have the same axes."""

    name: str
    title: str
    caption: str
    rows: tuple[tuple[Panel, ...], ...]


@dataclass(frozen=True, eq=False)
class Slices:
    """Slices of some of the result's maps over the template, on one scale. `rows` gives each map's label.

    Values nearer to zero than `threshold` are not drawn. Without a `limit`, the scale fits the maps.
    """

    name: str
    title: str
    caption: str
    rows: dict[str, str]
    threshold: float = 0
    limit: float | None = None


Figure = Chart | Slices
