"""Any analysis's figures, drawn."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bidsapp.analyses.core.figures import Chart, Slices
from bidsapp.analyses.core.results import Result
from bidsapp.reports.drawing.charts import draw_chart
from bidsapp.reports.drawing.slices import SIGNED, mosaic
from bidsapp.reports.page import data_uri, jpeg
from bidsapp.template import bundled

CUTS_MM = {"z": (-30, -12, 6, 22, 36, 52)}


@dataclass(frozen=True)
class Picture:
    """An image file."""

    file_name: str
    content: bytes
    label: str = ""

    @property
    def uri(self) -> str:
        return data_uri(self.content, "image/svg+xml" if self.file_name.endswith(".svg") else "image/jpeg")


@dataclass(frozen=True)
class Drawn:
    """A figure's pictures, and for slices the colours and the values at the two ends of their scale."""

    title: str
    caption: str
    pictures: tuple[Picture, ...]
    colours: tuple[str, ...] = ()
    ends: tuple[float, ...] = ()


def draw_figures(result: Result) -> tuple[Drawn, ...]:
    """In the order of the result."""
    maps = {image.name: image.volume.data for image in result.maps}
    return tuple(
        _chart(figure) if isinstance(figure, Chart) else _slices(figure, maps) for figure in result.figures
    )


def _chart(chart: Chart) -> Drawn:
    return Drawn(chart.title, chart.caption, (Picture(f"{chart.name}.svg", draw_chart(chart)),))


def _slices(figure: Slices, maps: Mapping[str, np.ndarray]) -> Drawn:
    values = np.concatenate([maps[name][maps[name] != 0] for name in figure.rows])
    limit = figure.limit or (float(np.percentile(np.abs(values), 99.8)) if len(values) else 1.0)
    # The weakest values are left out, so that the anatomy shows through.
    threshold = figure.threshold or limit / 6
    limit = max(limit, 2 * threshold)
    anatomy = bundled.image("T1w")
    pictures = tuple(
        Picture(
            f"{name}.jpg",
            jpeg(mosaic(anatomy, cuts_mm=CUTS_MM, overlay=maps[name], limit=limit, threshold=threshold)),
            label,
        )
        for name, label in figure.rows.items()
    )
    if (values < 0).any():
        return Drawn(figure.title, figure.caption, pictures, SIGNED, (-limit, limit))
    return Drawn(figure.title, figure.caption, pictures, SIGNED[len(SIGNED) // 2 :], (0, limit))
