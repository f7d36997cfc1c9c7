"""A model's folder: JSON and NIfTI, each file under a checksum. Reading it runs no code."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from bidsapp import __version__
from bidsapp.dataset.files import (
    checksum,
    is_whole,
    read_json,
    read_volume,
    sealed,
    write_bytes,
    write_image,
    write_json,
)
from bidsapp.dataset.outputs.group_outputs import MODEL_INDEX as INDEX
from bidsapp.dataset.outputs.region_copies import copied_files, copies_of
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.imaging.volume import Volume
from bidsapp.model.normal import NormalDatabase
from bidsapp.model.saved import Distribution, SavedModel, Spread
from bidsapp.model.weights import Combination, Member, Term
from bidsapp.template import bundled, space

FORMAT_VERSION = 1
"""Raised whenever an older reader would be misled. Older formats must still open: see tests/stored/."""

REGIONS = "regions"
IMAGES = {
    "mean": "The mean scaled image of the people whom the model learned from.",
    "weights": "The voxel member's weights. They are not to be interpreted: see ensemble/pattern.nii.gz.",
}


def save_model(model: SavedModel, folder: Path, copies: Path) -> None:
    """Write to an empty folder. `copies` holds the user's images that the recipe names."""
    for name, description in IMAGES.items():
        data = np.full(space.SHAPE, np.nan, np.float32)
        data[bundled.mask("brain")] = getattr(model, name)
        write_image(
            folder / f"{name}.nii.gz",
            Volume(data, space.AFFINE),
            {"Description": description, "Use": "Research use only."},
        )
    model.normal.save(folder)
    for path in copied_files(model.recipe, copies):
        write_bytes(folder / REGIONS / path.relative_to(copies), path.read_bytes())
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    plain = {part.name: getattr(model, part.name) for part in fields(model)}
    content = {
        "format": FORMAT_VERSION,
        "version": __version__,
        "use": "Research use only.",
        "files": {path.relative_to(folder).as_posix(): checksum(path) for path in files},
        **{name: value for name, value in plain.items() if name not in (*IMAGES, "normal")},
        "members": [asdict(member) for member in model.members],
    }
    write_json(folder / INDEX, sealed(content))


def load_model(folder: Path) -> SavedModel:
    """Read what `save_model` wrote, once all of it is found whole."""
    content = _verified(folder)
    images = {name: read_volume(folder / f"{name}.nii.gz").data[bundled.mask("brain")] for name in IMAGES}
    try:
        parsed = {
            "log_odds": {name: Distribution(*own) for name, own in content["log_odds"].items()},
            "age": content["age"] and Spread(*content["age"]),
            "members": tuple(_member(**member) for member in content["members"]),
            "combinations": {key: Combination(*own) for key, own in content["combinations"].items()},
            "removed": tuple(content["removed"]),
            "marks": tuple(content["marks"]),
            "normal": NormalDatabase.load(folder),
        }
        values: dict[str, Any] = content | images | parsed
        return SavedModel(**{part.name: values[part.name] for part in fields(SavedModel)})
    except (LookupError, TypeError, AttributeError) as error:
        raise _damaged(folder, f"{INDEX} lacks a field, or has a wrong one ({error})") from error


def users_files(model: SavedModel, folder: Path) -> dict[str, list[Path]]:
    """Its copies of the images of `template`, `atlas`, `reference-region` and `roi`, if not bundled."""
    return copies_of(model.recipe, folder / REGIONS)


def _verified(folder: Path) -> dict[str, Any]:
    if not (folder / INDEX).is_file():
        raise NeurodxError(
            f"--model {folder}: there is no {INDEX} in it. Name a folder such as group/AD-vs-CN/model.",
            ExitCode.MISSING_INPUT,
        )
    try:
        content = read_json(folder / INDEX)
    except NeurodxError as error:
        raise _damaged(folder, str(error).rstrip(".")) from error
    if isinstance(found := content.get("format"), int) and found > FORMAT_VERSION:
        raise NeurodxError(
            f"The model in {folder} is in the newer format {found}, and this neurodx reads format "
            f"{FORMAT_VERSION}. Update neurodx."
        )
    if not is_whole(content):
        raise _damaged(folder, f"{INDEX} has changed since it was written")
    for name, expected in content["files"].items():
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise _damaged(folder, f"{name} has changed since it was written")
    return content


def _member(terms: Any, quantities: Any, categories: Any, **names: str) -> Member:
    def read(plain: dict[str, list[float]]) -> dict[str, Term]:
        return {name: Term(*numbers) for name, numbers in plain.items()}

    levels = {name: read(own) for name, own in categories.items()}
    return Member(**names, terms=read(terms), quantities=read(quantities), categories=levels)


def _damaged(folder: Path, fault: str) -> NeurodxError:
    return NeurodxError(f"The model in {folder} is damaged: {fault}. Copy the whole folder again.")
