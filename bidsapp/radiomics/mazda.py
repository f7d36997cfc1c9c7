"""The 2D features of the MaZda manual, under its names and its three normalisations of grey levels.

A slice is indexed as it is displayed: rows from the top, then columns from the left.
"""

import numpy as np

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.radiomics import formula_kernels as formulas
from bidsapp.radiomics import quantise
from bidsapp.radiomics.regions import measurable
from bidsapp.radiomics.texture import Texture

NORMALISATIONS = ("none", "3sigma", "1to99")
BINS = 64
_GRADIENT_BINS, _WAVELET_BINS, _SCALES, _REACH = 16, 256, 5, 5
_PERCENTILES = (1, 10, 50, 90, 99)
_DIRECTIONS = {"Horzl": (1, 0), "Vertl": (0, 1), "45dgr": (1, 1), "135dr": (1, -1)}  # right, up
_OFFSETS = [(d * right, d * up) for d in range(1, _REACH + 1) for right, up in _DIRECTIONS.values()]
# MaZda's names for the shared formulas.
_PAIRS = {
    "AngScMom": "energy", "Contrast": "contrast", "Correlat": "corr", "SumOfSqs": "joint_var",
    "InvDfMom": "inv_diff_mom", "SumAverg": "sum_avg", "SumVarnc": "sum_var", "SumEntrp": "sum_entr",
    "Entropy": "joint_entr", "DifVarnc": "diff_var", "DifEntrp": "diff_entr",
}  # fmt: skip
_RUNS = {
    "RLNonUni": "size_nu", "GLevNonU": "level_nu", "LngREmph": "large", "ShrtREmp": "small",
    "Fraction": "percentage",
}  # fmt: skip
_MOMENTS = ("Mean", "Variance", "Skewness", "Kurtosis")
_BY_FAMILY = {
    "histogram": [*_MOMENTS, *(f"Perc.{percent:02}%" for percent in _PERCENTILES)],
    "autoregressive": ["Teta1", "Teta2", "Teta3", "Teta4", "Sigma"],
    "co-occurrence": [f"S({right},{up}){name}" for right, up in _OFFSETS for name in _PAIRS],
    "run length": [f"{direction}_{name}" for direction in _DIRECTIONS for name in _RUNS],
    "gradient": [f"Gr{name}" for name in (*_MOMENTS, "NonZeros")],
    "wavelet": [f"WavEn{band}_s-{k + 1}" for k in range(_SCALES) for band in ("LL", "LH", "HL", "HH")],
}
FAMILIES = {feature: family for family, own in _BY_FAMILY.items() for feature in own}
FEATURES = tuple(FAMILIES)
NAMES = tuple(f"{normalisation}_{feature}" for normalisation in NORMALISATIONS for feature in FEATURES)


def features(
    pixels: np.ndarray, mask: np.ndarray, bins: int = BINS, full_scale: float | None = None
) -> dict[str, float]:
    """The 279 values of a region of a slice, under each normalisation. NaN is missing, or undefined.

    `bins` is the number of grey levels of pairs and runs. `none` spreads its levels from 0 to `full_scale`,
    by default the slice's greatest value: 2**k gives MaZda's levels for an image of k bits.

    >>> stripes = np.tile([0.0, 1.0], (8, 4))
    >>> found = features(stripes, np.ones((8, 8)))
    >>> found["none_S(1,0)Contrast"] ** 0.5, found["none_S(0,1)Contrast"]
    (63.0, 0.0)
    """
    pixels, mask, bins = np.array(pixels, np.float64), np.asarray(mask, bool), quantise.checked_count(bins)
    if pixels.ndim != 2 or pixels.shape != mask.shape:
        raise NeurodxError(
            f"A slice and its mask must share a 2D shape, not {pixels.shape} and {mask.shape}."
        )
    if full_scale is not None and not 0 < full_scale < np.inf:
        raise NeurodxError(f"full_scale must be a positive number, not {full_scale!r}.", ExitCode.USAGE)
    pixels[np.isinf(pixels)] = np.nan
    indices, values = measurable(pixels.ravel(), np.flatnonzero(mask))
    if not len(values):
        return dict.fromkeys(NAMES, np.nan)
    moments, percentiles = _moments(values), np.percentile(values, _PERCENTILES, method="inverted_cdf")
    mean, deviation = moments[0], np.sqrt(moments[1])
    ranges = (
        (min(np.nanmin(pixels), 0), full_scale or np.nanmax(pixels)),
        (mean - 3 * deviation, mean + 3 * deviation),
        (percentiles[0], percentiles[-1]),
    )
    inside = mask & ~np.isnan(pixels)
    unquantised = (*moments, *percentiles, *_autoregression((pixels - mean) / (deviation or np.nan), inside))
    box = _whole_blocks(inside)
    found: list[float] = []
    for limits in ranges:
        own = quantise.within(values, *limits, bins).astype(np.uint16)
        found += unquantised
        found += _matrices(Texture(own, bins, indices, (1, *pixels.shape), _REACH))
        found += _gradient(quantise.within(pixels[box], *limits, _GRADIENT_BINS), inside[box])
        found += _haar(quantise.within(pixels[box], *limits, _WAVELET_BINS), inside[box])
    return dict(zip(NAMES, map(float, found), strict=True))


def _moments(values: np.ndarray) -> formulas.Values:
    return formulas.statistics(np.sort(values))[:4]


def _whole_blocks(inside: np.ndarray) -> tuple[slice, ...]:
    """The region's box, grown to the coarsest wavelet's grid: the whole slice gives the same coefficients."""
    size = 2**_SCALES
    return tuple(slice(at.min() // size * size, (at.max() // size + 1) * size) for at in np.nonzero(inside))


def _stencils(image: np.ndarray, inside: np.ndarray, steps: list[tuple[int, int]]) -> np.ndarray:
    """A row for the region's pixels and one for each step (down, right), where all lie in the region."""
    known = np.pad(np.where(inside, image, np.nan), 1, constant_values=np.nan)
    rows, columns = inside.nonzero()
    found = np.array([known[rows + 1 + down, columns + 1 + right] for down, right in [(0, 0), *steps]])
    return found[:, ~np.isnan(found).any(axis=0)]


def _autoregression(scores: np.ndarray, inside: np.ndarray) -> formulas.Values:
    found = _stencils(scores, inside, [(0, -1), (-1, -1), (-1, 0), (-1, 1)])
    own, before = found[0], found[1:].T
    if len(own) <= before.shape[1]:
        return (np.nan,) * 5
    weights = np.linalg.lstsq(before, own, rcond=1e-10)[0]
    return (*weights, np.sqrt(np.mean((own - before @ weights) ** 2)))


def _matrices(texture: Texture) -> list[float]:
    of_pairs, of_runs = [], []
    for right, up in _OFFSETS:
        pairs, runs = texture.pairs_and_runs(np.array([[0, -up, right]]))
        found = dict(zip(formulas.COOCCURRENCE.split(), formulas.cooccurrence(pairs), strict=True))
        # MaZda's logarithms have base 10.
        of_pairs += [found[tag] * (np.log10(2) if tag.endswith("entr") else 1) for tag in _PAIRS.values()]
        if (right, up) in _DIRECTIONS.values():
            emphases = formulas.emphases(runs, np.arange(1.0, runs.shape[1] + 1), len(texture.own))
            found = dict(zip(formulas.EMPHASES.split(), emphases, strict=True))
            of_runs += [found[tag] for tag in _RUNS.values()]
    return of_pairs + of_runs


def _gradient(levels: np.ndarray, inside: np.ndarray) -> formulas.Values:
    _, below, above, right, left = _stencils(levels, inside, [(1, 0), (-1, 0), (0, 1), (0, -1)])
    slopes = np.hypot(below - above, right - left)
    return (*_moments(slopes), np.mean(slopes > 0)) if len(slopes) else (np.nan,) * 5


def _haar(levels: np.ndarray, inside: np.ndarray) -> list[float]:
    """Each band's mean square, over the blocks that lie at least half in the region, if there are four."""
    energies, share = [], inside.astype(np.float64)
    for _ in range(_SCALES):
        bands, share = _bands(levels), _bands(share)[0]
        kept = (share >= 0.5) & ~np.isnan(bands[0])
        energies += [np.mean(band[kept] ** 2) if kept.sum() >= 4 else np.nan for band in bands]
        levels = bands[0]
    return energies


def _bands(image: np.ndarray) -> list[np.ndarray]:
    """LL, LH, HL and HH as half sums and half differences, along the rows first."""
    image = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
    halves = (image[:, ::2] + sign * image[:, 1::2] for sign in (1, -1))
    return [(half[::2] + sign * half[1::2]) / 4 for half in halves for sign in (1, -1)]
