"""Mosaics of slices through template-space volumes, drawn with Pillow in a few milliseconds."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from bidsapp.template import bundled, space

CUTS_MM: Mapping[str, Sequence[float]] = {
    "z": (-32, -14, 8, 28, 46),
    "y": (-64, -46, -28, -6, 24),
    "x": (-46, -6, 6, 46),
}
"""A row for each axis. These pass through the pons, the thalami and the signature region."""

GREY = ("#000000", "#ffffff")
UPTAKE = ("#000004", "#320a5e", "#781c6d", "#bc3754", "#ed6925", "#fbb61a", "#fcffa4")
SIGNED = ("#9ff0ff", "#1560e8", "#808080", "#dc2a1e", "#fff06a")
MISSING = "#2f3b47"
CLOSE_UP_MM = 56
_ZOOM = 3
_CLOSE_UP_PER_MM = 5


class Ramp(NamedTuple):
    """Colours for the values from `threshold` to `limit`. Lesser values get none."""

    colours: Sequence[str]
    threshold: float
    limit: float

    def paint(self, picture: Image.Image, values: np.ndarray) -> None:
        fractions = (values - self.threshold) / (self.limit - self.threshold)
        _fill(picture, _paint(fractions, self.colours), fractions > 0)


def mosaic(
    data: np.ndarray,
    *,
    cuts_mm: Mapping[str, Sequence[float]] = CUTS_MM,
    colours: Sequence[str] = GREY,
    top: float | None = None,
    contours: Mapping[str, np.ndarray] | None = None,
    overlay: np.ndarray | None = None,
    limit: float | None = None,
    threshold: float = 0.0,
    ramp: Ramp | None = None,
) -> Image.Image:
    """Draw `data`, with the subject's left on the left and missing voxels in slate.

    `colours` run from zero to `top`. `contours` gives a mask for each colour. A signed `overlay` is drawn
    where its size exceeds `threshold`, in `SIGNED` from -`limit` to `limit` (by default its largest size),
    unless a `ramp` gives its colours.
    """
    top = top or brightest(data[::2, ::2, ::2])
    if overlay is not None and not ramp:
        limit = limit or float(np.abs(np.nan_to_num(overlay)).max()) or 1.0

    def tile(axis: int, position_mm: float) -> Image.Image:
        plane = _plane(data, axis, position_mm)
        picture = _paint(enlarge(plane) / top, colours)
        if np.isnan(plane).any():
            _fill(picture, MISSING, enlarge(np.isnan(plane)) > 0.5)
        if overlay is not None and ramp:
            ramp.paint(picture, enlarge(_plane(overlay, axis, position_mm)))
        elif overlay is not None and limit:
            values = enlarge(_plane(overlay, axis, position_mm))
            _fill(picture, _paint(0.5 + values / (2 * limit), SIGNED), np.abs(values) > threshold)
        for colour, mask in (contours or {}).items():
            if (section := _plane(mask, axis, position_mm)).any():
                _fill(picture, colour, _outline(enlarge(section) > 0.5))
        _label(picture, axis, position_mm)
        return picture

    return arrange([[tile("xyz".index(axis), mm) for mm in positions] for axis, positions in cuts_mm.items()])


def uptake(suvr: np.ndarray, cuts_mm: Mapping[str, Sequence[float]]) -> tuple[Image.Image, float]:
    """A mosaic of scaled uptake, and the round value at the top of its colours."""
    top = math.ceil(10 * brightest(suvr[bundled.mask("brain")])) / 10
    return mosaic(suvr, cuts_mm=cuts_mm, colours=UPTAKE, top=top), top


def through(mask: np.ndarray) -> dict[str, list[float]]:
    """The axial and the coronal cut that show the most of a mask."""
    widest = [0, mask.sum(axis=(0, 2)).argmax(), mask.sum(axis=(0, 1)).argmax(), 1]
    _, y, z, _ = (space.AFFINE @ widest).tolist()
    return {"z": [z], "y": [y]}


def close_up(
    plane: np.ndarray, pixel_mm: Sequence[float], contours: Mapping[str, np.ndarray], caption: str
) -> Image.Image:
    """A piece of a scan's own slice, from 0 to 1 and as rows from the top, with its pixels left square."""
    size = [round(_CLOSE_UP_PER_MM * n * mm) for n, mm in zip(plane.shape[::-1], pixel_mm, strict=True)]

    def enlarged(values: np.ndarray) -> np.ndarray:
        small = Image.fromarray(np.nan_to_num(values.astype(np.float32)))
        return np.asarray(small.resize((size[0], size[1]), Image.Resampling.NEAREST))

    picture = _paint(enlarged(plane), GREY)
    for colour, mask in contours.items():
        _fill(picture, colour, _outline(enlarged(mask) > 0.5))
    tile = Image.new("RGB", (_CLOSE_UP_PER_MM * CLOSE_UP_MM,) * 2)
    tile.paste(picture, ((tile.width - picture.width) // 2, (tile.height - picture.height) // 2))
    draw = ImageDraw.Draw(tile)
    draw.rectangle((0, 0, tile.width - 1, tile.height - 1), outline="black", width=2)
    draw.text(
        (8, tile.height - 6), caption, "white", _font(16), anchor="ld", stroke_width=2, stroke_fill="black"
    )
    return tile


def brightest(values: np.ndarray) -> float:
    """A top for a colour scale, which a few hot voxels do not move."""
    top = float(np.percentile(np.nan_to_num(values), 99.8))
    return top if top > 0 else 1.0


def _plane(data: np.ndarray, axis: int, position_mm: float) -> np.ndarray:
    """A slice as rows from top to bottom."""
    index = round((position_mm - space.AFFINE[axis, 3]) / space.AFFINE[axis, axis])
    return np.moveaxis(data, axis, 0)[index].T[::-1]


def enlarge(plane: np.ndarray, zoom: int = _ZOOM) -> np.ndarray:
    """A plane with more pixels, and zeros for its gaps."""
    small = Image.fromarray(np.nan_to_num(plane.astype(np.float32)))
    return np.asarray(small.resize((small.width * zoom, small.height * zoom), Image.Resampling.BILINEAR))


def _paint(fractions: np.ndarray, colours: Sequence[str]) -> Image.Image:
    picture = Image.fromarray((np.clip(fractions, 0, 1) * 255).astype(np.uint8))
    picture.putpalette(palette(tuple(colours)))
    return picture.convert("RGB")


@cache
def palette(colours: tuple[str, ...]) -> bytes:
    """256 steps of red, green and blue."""
    stops = np.array([ImageColor.getrgb(colour) for colour in colours])
    channels = [np.interp(np.arange(256), np.linspace(0, 255, len(stops)), channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8).tobytes()


def _fill(picture: Image.Image, paint: Any, where: np.ndarray) -> None:
    picture.paste(paint, mask=Image.fromarray(where))


def _outline(mask: np.ndarray) -> np.ndarray:
    """The pixels on both sides of a mask's edge."""
    edge = np.zeros_like(mask)
    across, down = mask[:, 1:] != mask[:, :-1], mask[1:] != mask[:-1]
    edge[:, 1:] |= across
    edge[:, :-1] |= across
    edge[1:] |= down
    edge[:-1] |= down
    return edge


def _label(picture: Image.Image, axis: int, position_mm: float) -> None:
    draw = ImageDraw.Draw(picture)
    left, right = "PA" if axis == 0 else "LR"
    side = "" if axis or not position_mm else " (L)" if position_mm < 0 else " (R)"
    # A frame, and letters well inside it, so that one tile's R cannot be read as belonging to the next.
    draw.rectangle((0, 0, picture.width - 1, picture.height - 1), outline="#3a3a3a")
    draw.text((18, 8), left, "white", _font(20))
    draw.text((picture.width - 18, 8), right, "white", _font(20), anchor="ra")
    draw.text(
        (8, picture.height - 6),
        f"{'xyz'[axis]} = {position_mm:g} mm{side}",
        "#d5dbe3",
        _font(15),
        anchor="ld",
    )


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


def arrange(rows: list[list[Image.Image]]) -> Image.Image:
    """Spread each row's tiles, which are of one size, over the width of the widest row."""
    width = max(len(row) * row[0].width for row in rows)
    sheet = Image.new("RGB", (width, sum(row[0].height for row in rows)))
    y = 0
    for row in rows:
        for column, tile in enumerate(row):
            sheet.paste(tile, (round((column + 0.5) * width / len(row) - tile.width / 2), y))
        y += row[0].height
    return sheet
