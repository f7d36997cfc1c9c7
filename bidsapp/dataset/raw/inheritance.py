"""BIDS's inheritance principle: which files describe an image."""

from collections.abc import Iterable
from pathlib import Path

from bidsapp.dataset.files import stem_of


def describing(image: Path, candidates: Iterable[Path]) -> list[Path]:
    """The candidates in or above the image's folder that have its suffix and no other entities; nearest last.

    >>> files = map(Path, ["sub-1/sub-1_pet.json", "pet.json", "trc-PIB_pet.json", "sub-1/sub-1_blood.json"])
    >>> [path.name for path in describing(Path("sub-1/pet/sub-1_trc-FDG_pet.nii"), files)]
    ['pet.json', 'sub-1_pet.json']
    """
    *entities, suffix = stem_of(image).split("_")
    found = []
    for path in candidates:
        *theirs, their_suffix = stem_of(path).split("_")
        if their_suffix == suffix and set(theirs) <= set(entities) and image.is_relative_to(path.parent):
            found.append((len(path.parts), len(theirs), path))
    return [path for *_, path in sorted(found)]
