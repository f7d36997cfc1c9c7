"""Reading users' NIfTI files: the header first, then one frame at a time in a single pass."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError
from zlib_ng import gzip_ng, zlib_ng

from bidsapp.errors import ScanError
from bidsapp.imaging.conform import geometry_of, to_ras
from bidsapp.imaging.volume import Volume


class _Opener(ImageOpener):
    """Unpacking is most of the work on a large scan, and zlib-ng does it up to twice as fast."""

    compress_ext_map = ImageOpener.compress_ext_map | {".gz": (gzip_ng.open, ("mode",))}


class ImageFile:
    """A file whose header is sound. Errors give the cause; the caller adds the file's name."""

    def __init__(self, path: Path) -> None:
        if path.is_symlink() and not path.exists():
            raise ScanError(
                "It is a link to a file that is not there. With DataLad, run 'datalad get' first."
            )
        self.path = path
        with _reading():
            self._image: Any = nib.load(path)
        if not isinstance(self._image, nib.Nifti1Image):
            raise ScanError("It is not a NIfTI file (.nii or .nii.gz).")
        self.geometry = geometry_of(self._image.header)

    def frames(self, indices: Iterable[int]) -> Iterator[Volume]:
        """The frames at rising indices, scaled, and turned to the closest RAS axes."""
        stored, shape = self._image.dataobj, self.geometry.shape
        size = math.prod(shape) * stored.dtype.itemsize
        with _reading(), _Opener(str(self.path)) as file:
            for index in indices:
                file.seek(stored.offset + index * size)
                content = file.read(size)
                if len(content) < size:
                    raise ScanError("It is truncated: it holds fewer voxels than its header says.")
                frame = to_ras(np.ndarray(shape, stored.dtype, content, order="F"), self.geometry.affine)
                del content
                if (stored.slope, stored.inter) != (1, 0):
                    _rescale(frame.data, stored.slope, stored.inter, stored.dtype.kind != "f")
                yield frame
            # gzip finds damage only by the checksum at its very end.
            while self.path.suffix == ".gz" and file.read(1 << 22):
                pass

    def volume(self) -> Volume:
        """The only frame."""
        if self.geometry.frames > 1:
            raise ScanError(f"It holds {self.geometry.frames} volumes, and must hold one.")
        (volume,) = self.frames([0])
        return volume


def _rescale(data: np.ndarray, slope: float, inter: float, quantised: bool) -> None:
    """Scale in place. An intercept rounds zeros off zero, and padding would then pass for low uptake."""
    data *= np.float32(slope)
    data += np.float32(inter)
    if inter:
        data[np.abs(data) <= quantised * abs(slope) / 2 + 3e-7 * abs(inter)] = 0


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise ScanError("It is truncated: its compressed data end too soon.") from error
    except ImageFileError as error:
        raise ScanError(
            "It is not a NIfTI image: it is empty, truncated, or has the wrong extension."
        ) from error
    except (OSError, ValueError, zlib.error, zlib_ng.error, HeaderDataError) as error:
        raise ScanError(
            f"It is damaged or cannot be read ({getattr(error, 'strerror', 0) or error})."
        ) from error
