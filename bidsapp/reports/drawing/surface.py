"""Lateral and medial views of the template's brain, painted with what lies just beneath its surface."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from bidsapp.reports.drawing import slices
from bidsapp.template import bundled, space

VIEWS = (("Left", "lateral"), ("Right", "lateral"), ("Left", "medial"), ("Right", "medial"))
DEPTH_MM = 3
_ZOOM = 5
_FIRST_RIGHT = 49
_CROP = np.s_[:, 10:106, 7:83]


class _Surface(NamedTuple):
    beneath: np.ndarray
    """Where along each ray values are taken, in voxels."""
    light: np.ndarray
    outline: np.ndarray


def project(data: np.ndarray, side: str, face: str, ramp: slices.Ramp) -> Image.Image:
    """One hemisphere as a person standing beside it would see it. Missing values are in slate.

    Each pixel shows one place, fixed by the template. Taking a ray's worst z would make everyone look ill.
    """
    surface, rays = _surface(side, face), _rays(data, side, face)
    first = np.minimum(surface.beneath.astype(np.intp), len(rays) - 2)
    near, far = np.take_along_axis(rays, np.stack([first, first + 1]), axis=0)
    near, far = np.where(np.isnan(near), far, near), np.where(np.isnan(far), near, far)
    values = near + (surface.beneath - first) * (far - near)
    picture = Image.new("RGB", surface.light.shape[::-1], "#e9e9e9")
    unknown = np.isnan(values) & _rays(bundled.mask("brain"), side, face).any(axis=0)
    picture.paste(slices.MISSING, mask=Image.fromarray(slices.enlarge(unknown, _ZOOM) > 0.5))
    ramp.paint(picture, slices.enlarge(values, _ZOOM))
    lit = (np.asarray(picture) * surface.light[..., None]).astype(np.uint8)
    return Image.composite(
        Image.fromarray(lit), Image.new("RGB", picture.size, "white"), Image.fromarray(surface.outline)
    )


def _rays(data: np.ndarray, side: str, face: str) -> np.ndarray:
    """A hemisphere by distance from the eye, then by row and column of the picture."""
    half = (data[:_FIRST_RIGHT] if side == "Left" else data[_FIRST_RIGHT:])[_CROP].transpose(0, 2, 1)[:, ::-1]
    from_the_left = (side == "Left") == (face == "lateral")
    return half[:, :, ::-1] if from_the_left else half[::-1]


@cache
def _surface(side: str, face: str) -> _Surface:
    # The brainstem would hide the medial temporal lobe.
    brain = bundled.mask("brain") & ~bundled.mask("brainstem")
    tissue = _rays((bundled.image("tissue-grey") + bundled.image("tissue-white")) * brain, side, face)
    inside = _rays(brain, side, face)
    passing = np.cumprod(1 - np.clip((tissue - 0.55) / 0.4, 0, 1), axis=0)
    cover = 1 - passing[-1]
    depth = (passing - passing[-1]).sum(axis=0) / np.maximum(cover, 1e-3)

    def blurred(sigma: float) -> np.ndarray:
        return _blur(depth * cover, sigma) / np.maximum(_blur(cover, sigma), 1e-3)

    down, across = np.gradient(blurred(0.7))
    facing = (1 + 0.35 * down + 0.15 * across) / np.sqrt(1.15 * (1 + down**2 + across**2))
    light = (0.55 + 0.45 * facing.clip(0)) * (1 - 0.16 * (depth - blurred(2.5)).clip(-0.3, 2))
    # A ray that grazes the brain leaves it again before it is that deep.
    entry, leaving = inside.argmax(axis=0), len(inside) - 1 - inside[::-1].argmax(axis=0)
    wanted = np.minimum(blurred(1.5) + DEPTH_MM / space.AFFINE[0, 0], leaving).clip(entry)
    places = np.where(inside, np.abs(np.arange(len(inside))[:, None, None] - wanted), np.inf)
    return _Surface(
        np.where(places.min(axis=0) > 0.5, places.argmin(axis=0), wanted),
        slices.enlarge(light, _ZOOM).clip(0, 1),
        (255 * np.clip(4 * slices.enlarge(_blur(cover, 0.7), _ZOOM) - 2, 0, 1)).astype(np.uint8),
    )


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """A page may be all that a process makes, and starting numba for `imaging.smooth` would cost more."""
    down, across = (np.exp(-0.5 * (np.subtract.outer(range(n), range(n)) / sigma) ** 2) for n in plane.shape)
    return down @ plane @ across / (2 * np.pi * sigma**2)
