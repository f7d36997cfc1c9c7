"""Small data sets of one kind of scan each, at the sizes that real scanners write, for `whole_job.py`."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np

from bidsapp.simulate.brain import activity
from bidsapp.simulate.mri import acquire_mri
from bidsapp.simulate.scanner import Scanner, acquire, place

SEED = (8, 1)
COPIES = 5
SPECT = Scanner((64, 64, 52), (3.9, 3.9, 3.9), fwhm_mm=12.5, scatter=0.28, noise=0.08)
FINE_PET = Scanner((400, 400, 109), (1.02, 1.02, 2.03), fwhm_mm=4.5, scatter=0.04, noise=0.12)
FRAME = Scanner((256, 256, 89), (1.2, 1.2, 2.8), fwhm_mm=5.5, scatter=0.04, noise=0.25)
MPRAGE = Scanner((176, 240, 256), (1.0, 1.0, 1.0), fwhm_mm=1.0, scatter=0, noise=0.03)
FRAMES, FRAME_S = 24, 150


def emission(scanner: Scanner, modality: str = "pet", frames: int = 1) -> nib.Nifti1Image:
    """Floats, as dcm2niix writes most PET. The head of a series drifts by 2 mm."""
    head, pose, rng = activity(SEED, modality, 0.5), place(SEED), np.random.default_rng(SEED)
    drift = np.zeros((4, 4))
    drift[:3, 3] = 1.2 / frames
    poses = [replace(pose, matrix=pose.matrix + number * drift) for number in range(frames)]
    data = np.stack([acquire(head, own, scanner, rng).data for own in poses], axis=-1)
    return nib.Nifti1Image(9000 * data.squeeze(), scanner.affine)


def t1w() -> nib.Nifti1Image:
    scan = acquire_mri(place(SEED, 1), MPRAGE, "T1w", 0.5, 70, np.random.default_rng(SEED))
    return nib.Nifti1Image(np.rint(500 * scan.data).astype(np.int16), scan.affine)


def write_kinds(folder: Path) -> Iterator[tuple[str, Path, list[str]]]:
    """Each kind's title, its data set of `COPIES` participants, and the options that it needs."""
    series = {
        "FrameTimesStart": list(range(0, FRAMES * FRAME_S, FRAME_S)),
        "FrameDuration": [FRAME_S] * FRAMES,
        "InjectionStart": 0,
        "ImageDecayCorrected": True,
    }
    files = {
        "spect": ("pet/{}_trc-ECD_pet", lambda: emission(SPECT, "spect"), {}),
        "fine": ("pet/{}_trc-FDG_pet", lambda: emission(FINE_PET), {}),
        "dynamic": ("pet/{}_trc-FDG_pet", lambda: emission(FRAME, frames=FRAMES), series),
        "t1w": ("anat/{}_T1w", t1w, {}),
    }
    kinds = {
        "SPECT, 64 x 64 x 52": (["spect"], []),
        "PET, 400 x 400 x 109": (["fine"], []),
        f"Dynamic PET, {FRAMES} frames of 256 x 256 x 89": (["dynamic"], []),
        "T1w, 1 mm": (["t1w"], []),
        "That T1w, and that PET led by it": (["fine", "t1w"], ["--mri-guided"]),
    }
    for title, (parts, options) in kinds.items():
        bids_dir = folder / "+".join(parts)
        for part in parts:
            name, make, sidecar = files[part]
            if not (image := folder / f"{part}.nii.gz").exists():
                folder.mkdir(parents=True, exist_ok=True)
                make().to_filename(image)
            for person in (f"sub-{number}" for number in range(COPIES)):
                path = bids_dir / person / f"{name.format(person)}.json"
                if not path.exists():
                    path.parent.mkdir(parents=True)
                    os.link(image, path.with_suffix(".nii.gz"))
                    path.write_text(json.dumps(sidecar))
        (bids_dir / "dataset_description.json").write_text('{"Name": "Simulated", "BIDSVersion": "1.11.1"}')
        yield title, bids_dir, options
