"""The 43 features of Vallières's toolbox, after each of five wavelet band-pass filters."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pywt

from bidsapp.radiomics import formula_kernels as formulas
from bidsapp.radiomics import quantise
from bidsapp.radiomics.kernels import tally
from bidsapp.radiomics.regions import measurable
from bidsapp.radiomics.texture import DIRECTIONS, Texture

BINS = 256
RATIOS = {"R1-2": 1 / 2, "R2-3": 2 / 3, "R1": 1.0, "R3-2": 3 / 2, "R2": 2.0}
_FAMILIES = {
    "Global": "Variance Skewness Kurtosis",
    "GLCM": "Energy Contrast Entropy Homogeneity Correlation SumAverage Variance Dissimilarity "
    "AutoCorrelation",
    "GLRLM": "SRE LRE GLN RLN RP LGRE HGRE SRLGE SRHGE LRLGE LRHGE GLV RLV",
    "GLSZM": "SZE LZE GLN ZSN ZP LGZE HGZE SZLGE SZHGE LZLGE LZHGE GLV ZSV",
    "NGTDM": "Coarseness Contrast Busyness Complexity Strength",
}
NAMES = tuple(
    f"{ratio}_{family}_{name}"
    for ratio in RATIOS
    for family, names in _FAMILIES.items()
    for name in names.split()
)
_BY_LENGTH = {1.0: slice(0, 3), 2**0.5: slice(3, 9), 3**0.5: slice(9, 13)}
_GLOBAL_BINS = 100
_WORDS = {
    "Global": "Histogram", "GLCM": "Co-occurrence", "GLRLM": "Run length", "GLSZM": "Zone size",
    "NGTDM": "Neighbourhood", "SumAverage": "sum average",
    "GLN": "grey-level nonuniformity", "RLN": "run-length nonuniformity", "ZSN": "zone-size nonuniformity",
    "GLV": "grey-level variance", "RLV": "run-length variance", "ZSV": "zone-size variance",
    "RP": "run percentage", "ZP": "zone percentage", "SRE": "short runs", "LRE": "long runs",
    "LGRE": "dark runs", "HGRE": "bright runs", "SRLGE": "short dark runs", "SRHGE": "short bright runs",
    "LRLGE": "long dark runs", "LRHGE": "long bright runs", "SZE": "small zones", "LZE": "large zones",
    "LGZE": "dark zones", "HGZE": "bright zones", "SZLGE": "small dark zones", "SZHGE": "small bright zones",
    "LZLGE": "large dark zones", "LZHGE": "large bright zones",
}  # fmt: skip


class Meaning(NamedTuple):
    """The parts of a feature's name, in words."""

    ratio: str
    family: str
    measure: str


def meaning(name: str) -> Meaning:
    """Of one of `NAMES`.

    >>> meaning("R1-2_GLRLM_SRE")
    Meaning(ratio='1/2', family='Run length', measure='short runs (SRE)')
    """
    ratio, family, tag = name.split("_")
    measure = _WORDS.get(tag, tag.lower()) + (f" ({tag})" if tag.isupper() else "")
    return Meaning(ratio[1:].replace("-", "/"), _WORDS[family], measure)


def features(
    data: np.ndarray,
    mask: np.ndarray,
    voxel_mm: float | Sequence[float] | np.ndarray,
    bins: int = BINS,
    square_root: bool = True,
) -> dict[str, float]:
    """The 215 values of a region of a 3D array, by default as for PET. NaN is missing, or undefined."""
    bins, mask = quantise.checked_count(bins), np.asarray(mask, bool)
    table = np.full((len(RATIOS), len(NAMES) // len(RATIOS)), np.nan)
    if mask.any():
        spans = (np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
        # The box's corner sets the phase of the wavelet transform, so cropping comes first.
        box = tuple(slice(span[0], span[-1] + 1) for span in spans)
        data, mask = np.array(data[box], np.float64, order="C"), mask[box]
        if _varies(measurable(data.ravel(), np.flatnonzero(mask))[1]):
            data = np.copysign(np.sqrt(np.abs(data)), data) if square_root else data
            _measure(table, data, mask & np.isfinite(data), np.broadcast_to(voxel_mm, 3), bins)
    return dict(zip(NAMES, table.ravel().tolist(), strict=True))


def outer_bands(data: np.ndarray) -> np.ndarray:
    """What the LLL and HHH bands of one level of the sym8 transform hold of a 3D array."""
    low = high = data
    for length in data.shape:  # each product moves the first axis to the end
        keep = _low_pass(length)
        low, high = np.tensordot(low, keep, (0, 0)), np.tensordot(high, np.eye(length) - keep, (0, 0))
    return low + high


def global_features(values: np.ndarray) -> formulas.Values:
    """The three moments of a region's histogram."""
    return formulas.statistics(np.sort(quantise.equal_bins(values, _GLOBAL_BINS)).astype(np.float64))[1:4]


def texture_features(texture: Texture) -> formulas.Values:
    """The four matrices' 40 values. Pairs and runs weigh their step's length, neighbours its inverse."""
    pairs, runs = np.zeros((texture.top, texture.top)), np.zeros((texture.top, 1))
    totals, weights = np.zeros((2, len(texture.own)))
    links = np.zeros(len(texture.own), np.uint32)
    for length, part in _BY_LENGTH.items():
        more_pairs, more_runs = texture.pairs_and_runs(DIRECTIONS[part])
        pairs += length * more_pairs
        runs = np.pad(runs, [(0, 0), (0, max(more_runs.shape[1] - runs.shape[1], 0))])
        runs[:, : more_runs.shape[1]] += length * more_runs
        total, count, bits = texture.neighbours(DIRECTIONS[part])
        links |= bits << part.start
        totals += total / length
        weights += count / length
    levels, sizes, _ = texture.zones(links)
    return (
        _cooccurrence(pairs)
        + _emphases(runs, np.arange(1.0, runs.shape[1] + 1))
        + _emphases(*tally(levels, sizes, texture.top))
        + formulas.tones(*texture.tone_differences(totals, weights))
    )


def _measure(table: np.ndarray, data: np.ndarray, mask: np.ndarray, voxel_mm: np.ndarray, bins: int) -> None:
    data = _filled(data)
    outer, zoom = outer_bands(data), voxel_mm / np.median(voxel_mm)
    data, outer, mask = _resampled(data, zoom, 3), _resampled(outer, zoom, 3), _resampled(mask, zoom, 0)
    indices = np.flatnonzero(mask)
    plain, outer = data.take(indices), outer.take(indices)
    for row, ratio in zip(table, RATIOS.values(), strict=True):
        # The toolbox also scales the bands' weights to a mean of 1, which changes no feature.
        values = plain + (ratio - 1) * (plain - outer)
        if _varies(values):
            texture = Texture(quantise.lloyd_max(values, bins), bins, indices, mask.shape)
            row[:] = global_features(values) + texture_features(texture)


def _varies(values: np.ndarray) -> bool:
    return len(values) > 1 and np.ptp(values) > 1e-10 * np.abs(values).max()


@cache
def _low_pass(length: int) -> np.ndarray:
    """Row k is what is left of a spike at k when its details are dropped."""
    coarse, _ = pywt.dwt(np.eye(length), "sym8", "symmetric")
    return np.ascontiguousarray(pywt.idwt(coarse, None, "sym8", "symmetric")[:, :length])


def _filled(data: np.ndarray) -> np.ndarray:
    """The filter needs a whole box. A missing voxel takes the nearest value, which adds no edge."""
    missing = ~np.isfinite(data)
    if not missing.any():
        return data

    from scipy.ndimage import distance_transform_edt

    return data[tuple(distance_transform_edt(missing, return_distances=False, return_indices=True))]


def _resampled(data: np.ndarray, zoom: np.ndarray, order: int) -> np.ndarray:
    shape = np.maximum(np.rint(zoom * data.shape), 1)
    if (shape == data.shape).all():
        return data

    from scipy import ndimage

    return ndimage.zoom(data, shape / data.shape, order=order, mode="nearest", grid_mode=True)


def _cooccurrence(pairs: np.ndarray) -> formulas.Values:
    # The toolbox rounds the weighted counts, for the correlation alone.
    exact, rounded = (
        dict(zip(formulas.COOCCURRENCE.split(), formulas.cooccurrence(matrix), strict=True))
        for matrix in (pairs, np.rint(pairs + pairs.T))
    )
    return (
        *(exact["energy"], exact["contrast"], exact["joint_entr"], exact["inv_diff"], rounded["corr"]),
        *(exact["joint_avg"] / pairs.size, exact["joint_var"] / pairs.size),
        *(exact["dissimilarity"], exact["auto_corr"]),
    )


def _emphases(matrix: np.ndarray, sizes: np.ndarray) -> formulas.Values:
    found = dict(zip(formulas.EMPHASES.split(), formulas.emphases(matrix, sizes, 1), strict=True))
    share, cells = matrix / matrix.sum(), len(matrix) * sizes[-1]
    by_level, by_size = share * np.arange(1, len(matrix) + 1)[:, None], share * sizes
    return (
        *(found["small"], found["large"], found["level_nu_norm"], found["size_nu_norm"], 1 / by_size.sum()),
        *(found[name] for name in ("low", "high", "small_low", "small_high", "large_low", "large_high")),
        # The toolbox's two variances are over the cells of the full matrix, empty ones included.
        *((part**2).sum() / cells - (part.sum() / cells) ** 2 for part in (by_level, by_size)),
    )
