"""Reading and writing single files. Writes are atomic, and the same content gives the same bytes."""

from __future__ import annotations

import csv
import errno
import hashlib
import io
import json
import math
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nibabel as nib
import numpy as np
from zlib_ng import zlib_ng as zlib

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.imaging.volume import Volume

if TYPE_CHECKING:
    import pandas as pd

_SEAL = "sha256"
_ATTEMPTS = 20
_SWEPT = (errno.ENOENT, errno.ESTALE)
"""What a writer meets whose file another job has swept away: on a local disk, and over NFS."""


def write_bytes(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write under a hidden name and rename, so that no reader ever meets half a file."""
    with writing(path):
        for attempts_left in reversed(range(_ATTEMPTS if isinstance(content, bytes) else 1)):
            partial = partial_in(path.parent)
            try:
                with partial.open("wb") as file:
                    file.writelines([content] if isinstance(content, bytes) else content)
                partial.replace(path)
                return
            except OSError as error:
                if error.errno not in _SWEPT or not attempts_left:
                    raise
            finally:
                partial.unlink(missing_ok=True)


def partial_in(folder: Path) -> Path:
    """A new hidden name, for a file that is not whole yet. The folder is made."""
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".{secrets.token_hex(8)}.partial"


def sweep(folder: Path, below: bool = True) -> None:
    """Remove the hidden files of writers that were killed.

    No lock tells the dead from the living on every cluster's file system, so the living just write again.
    """
    for path in (folder.rglob if below else folder.glob)(f".{'[0-9a-f]' * 16}.partial"):
        with suppress(OSError):
            path.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in any error of the system."""
    try:
        yield
    except OSError as error:
        raise NeurodxError(f"Cannot write {path}: {error.strerror}.", ExitCode.IO_ERROR) from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text."""
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    """Write strict JSON: numpy values become plain ones, and NaN becomes null."""
    write_text(path, json.dumps(_plain(content), indent=2, ensure_ascii=False) + "\n")


def write_table(path: Path, frame: pd.DataFrame, sidecar: Mapping[str, Any]) -> None:
    """Write a BIDS table, without the frame's index, and its sidecar."""
    write_json(sidecar_of(path), sidecar)
    write_text(path, tsv_text(frame))


def tsv_text(frame: pd.DataFrame, digits: int = 7) -> str:
    """A frame as BIDS spells it."""
    return frame.to_csv(sep="\t", index=False, na_rep="n/a", float_format=f"%.{digits}g", lineterminator="\n")


def tsv_line(cells: Iterable[object]) -> str:
    """One row, quoted where it must be, without its end."""
    line = io.StringIO()
    csv.writer(line, delimiter="\t", lineterminator="\n").writerow(cells)
    return line.getvalue()[:-1]


def as_nifti(volume: Volume, intent: str = "none") -> nib.Nifti1Image:
    """A volume under a fresh header. All but masks and bytes become float32."""
    data = np.asarray(volume.data, np.uint8 if volume.data.dtype in (bool, np.uint8) else np.float32)
    image = nib.Nifti1Image(data, volume.affine)
    image.set_sform(volume.affine, "aligned")
    image.set_qform(volume.affine, "aligned")
    image.header.set_xyzt_units("mm")
    image.header.set_intent(intent)
    return image


def write_image(path: Path, volume: Volume, sidecar: Mapping[str, Any], *, intent: str = "none") -> None:
    """Write a `.nii.gz`, and its sidecar."""
    # Noisy floats hold few repeats. Looking only for runs packs them as well, in a third of the time.
    packer = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS, memLevel=9, strategy=zlib.Z_RLE)
    write_json(sidecar_of(path), sidecar)
    write_bytes(path, packer.compress(as_nifti(volume, intent).to_bytes()) + packer.flush())


def read_volume(path: Path) -> Volume:
    """Read an image that `write_image` wrote."""
    try:
        image = nib.Nifti1Image.from_bytes(zlib.decompress(path.read_bytes(), wbits=16 + zlib.MAX_WBITS))
    except (OSError, zlib.error) as error:
        raise NeurodxError(
            f"Cannot read {path} ({error}). Delete it, and run the participant level again."
        ) from error
    return Volume(np.ascontiguousarray(image.dataobj, dtype=np.float32), image.affine)


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise NeurodxError(f"Cannot read {path.name}: {error.strerror}.", ExitCode.MISSING_INPUT) from error
    except ValueError as error:
        raise NeurodxError(f"{path.name} is not valid JSON: {error}.") from error
    if not isinstance(content, dict):
        raise NeurodxError(f"{path.name} must hold a JSON object, in braces.")
    return content


def sealed(content: Mapping[str, Any]) -> dict[str, Any]:
    """With a digest, for a JSON file of ours that is read back: its readers then need to check no field."""
    rest = {key: value for key, value in content.items() if key != _SEAL}
    # jq and JavaScript save 10.0 as 10, which is no change.
    return rest | {_SEAL: digest(json.loads(json.dumps(_plain(rest)), parse_float=_whole_if_it_is))}


def is_whole(content: Mapping[str, Any]) -> bool:
    """Whether this is still what `sealed` gave.

    >>> is_whole(sealed({"fwhm": 8})), is_whole(sealed({"fwhm": 8}) | {"fwhm": 9}), is_whole({})
    (True, False, False)
    """
    return content.get(_SEAL) == sealed(content)[_SEAL]


def read_sealed(path: Path, remedy: str) -> dict[str, Any]:
    """Read what was written `sealed`. The `remedy` ends the error."""
    content = read_json(path)
    if not is_whole(content):
        raise NeurodxError(f"{path} has changed since it was written. {remedy}")
    return content


def digest(content: Any) -> str:
    """The SHA-256 of a value as a reader of its JSON sees it, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(_plain(content), sort_keys=True).encode()).hexdigest()


def is_there(path: Path) -> bool:
    """A broken link is a file that was never fetched, and must not pass for an absent one."""
    return path.exists() or path.is_symlink()


def optional_json(path: Path) -> dict[str, Any]:
    """A JSON object, or an empty one where there is no such file."""
    return read_json(path) if is_there(path) else {}


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stem_of(path: Path) -> str:
    """A file's name without its extension.

    >>> stem_of(Path("masks/left.v2.nii.gz"))
    'left.v2'
    """
    return Path(path.name.removesuffix(".gz")).stem


def inert(cell: Any) -> Any:
    """A cell that no spreadsheet takes for a formula.

    >>> inert("=1+1"), inert("MCI-"), inert("-1")
    ("'=1+1", 'MCI-', '-1')
    """
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[=@]|[+-](?![\d.]*$)", cell) else cell


def sidecar_of(path: Path) -> Path:
    """The JSON file that describes an image or table."""
    return path.with_name(f"{stem_of(path)}.json")


def _whole_if_it_is(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
