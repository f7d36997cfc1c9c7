"""The images that ship in the package. `data/NOTICE.md` gives their sources and licences."""

import csv
import re
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np

from bidsapp.imaging.mri.anatomy import Anatomy
from bidsapp.imaging.volume import Volume
from bidsapp.template import space

DATA = Path(__file__).parent / "data"
REFERENCE_REGIONS = ("brain", "cerebellum", "brainstem", "pons", "thalamus")


def path(name: str) -> Path:
    """The file of a bundled image."""
    return DATA / f"{name}.nii.gz"


@cache
def image(name: str) -> np.ndarray:
    """An image on the template's grid, such as `T1w` or `target-fdg`, as read-only float32."""
    data = np.ascontiguousarray(nib.Nifti1Image.from_filename(path(name)).get_fdata(dtype=np.float32))
    data.setflags(write=False)
    return data


@cache
def target(kind: str) -> Volume:
    """The healthy `fdg` or `perfusion` scan that others are registered to."""
    return Volume(image(f"target-{kind}"), space.AFFINE)


@cache
def mask(name: str) -> np.ndarray:
    """A reference region, or the Alzheimer `signature` region, as read-only booleans."""
    data = np.ascontiguousarray(nib.Nifti1Image.from_filename(path(f"mask-{name}")).dataobj) > 0
    data.setflags(write=False)
    return data


def atlas(name: str = "AAL") -> tuple[np.ndarray, dict[int, str]]:
    """A label image, and the name of each label."""
    with (DATA / f"atlas-{name}.tsv").open(encoding="utf-8") as table:
        names = {int(row["index"]): row["name"] for row in csv.DictReader(table, delimiter="\t")}
    return image(f"atlas-{name}").astype(np.int16), names


@cache
def inferior_cerebellum() -> np.ndarray:
    """The grey matter of crus II and lobules VIIb to IX, which is far from the cortex that tau reaches."""
    labels, names = atlas()
    lobules = [index for index, name in names.items() if re.match(r"(Cerebelum|Vermis)_(Crus2|[789])", name)]
    return np.isin(labels, lobules) & (image("tissue-grey") > 0.5) & mask("cerebellum")


@cache
def anatomy() -> Anatomy:
    """The tissues that an MR image is matched to."""
    t1, grey, white, soft, hippocampi = map(
        image, ("T1w", "tissue-grey", "tissue-white", "tissue-soft", "tissue-hippocampus")
    )
    levels = [
        np.median(t1[pure]) for pure in ((grey + white < 0.05) & mask("brain"), grey > 0.9, white > 0.95)
    ]
    fluid = (np.minimum(t1 / levels[0], 1) - grey - white).clip(0)
    temporal = np.interp(image("T1w-temporal"), levels, [0, 1, 2]).astype(np.float32)
    affine = nib.Nifti1Image.from_filename(path("T1w-temporal")).affine
    return Anatomy(
        grey, white, fluid, soft, hippocampi, Volume(mask("brain"), space.AFFINE), Volume(temporal, affine)
    )
