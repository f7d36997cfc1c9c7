"""Write a simulated cohort as a BIDS data set."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from datetime import date, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from tqdm import tqdm

from bidsapp import __version__
from bidsapp.dataset.files import optional_json, tsv_text, write_json, write_text
from bidsapp.dataset.outputs.description import SIMULATOR
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.imaging.volume import Volume
from bidsapp.simulate.brain import activity
from bidsapp.simulate.mri import MR_SCANNERS, acquire_mri
from bidsapp.simulate.people import FOLLOW_UP_MONTHS, Person, draw_people
from bidsapp.simulate.scanner import SCANNERS, Placement, acquire, place

TRACERS = {"pet": ("FDG", "F18", 185), "spect": ("ECD", "Tc99m", 740)}
COLUMNS = {
    "age": {"Description": "Age", "Units": "year"},
    "sex": {"Description": "Sex", "Levels": {"F": "female", "M": "male"}},
    "site": {"Description": "Site, each with its own scanner"},
    "diagnosis": {
        "Description": "Diagnosis",
        "Levels": {
            "CN": "cognitively normal",
            "MCI": "mild cognitive impairment",
            "AD": "Alzheimer dementia",
        },
    },
}
SCORES = {
    "MMSE": "Mini-Mental State Examination",
    "ADAS": "Alzheimer's Disease Assessment Scale, cognitive part",
    "RAVLT": "Rey Auditory Verbal Learning Test, immediate recall",
    "CDRSB": "Clinical Dementia Rating, sum of boxes",
}


def write_cohort(
    bids_dir: Path,
    *,
    counts: Mapping[str, int],
    modality: str | None = "pet",
    mri: Sequence[str] = (),
    seed: int = 0,
    nprocs: int = 1,
) -> list[Person]:
    """Simulate `counts` people of the groups CN, sMCI, pMCI and AD into a new or empty folder.

    `modality` is "pet", "spect" or None; `mri` names the contrasts of the first visit, "T1w" and "T2w".
    A folder that holds this same cohort is left as it is. The ground truth goes to `sourcedata/truth.tsv`,
    which no analysis reads.
    """
    people = draw_people(counts, seed)
    recipe = {"counts": dict(counts), "modality": modality, "mri": sorted(set(mri)), "seed": seed}
    description = {
        "Name": f"Simulated cohort of {len(people)}, seed {seed}",
        "BIDSVersion": "1.11.1",
        "DatasetType": "raw",
        "License": "CC0",
    } | {"GeneratedBy": [{"Name": SIMULATOR, "Version": __version__, "Description": json.dumps(recipe)}]}
    existing = bids_dir / "dataset_description.json"
    if optional_json(existing) == description:
        return people
    if bids_dir.exists() and any(bids_dir.iterdir()):
        raise NeurodxError(
            f"{bids_dir} holds other data. Simulate into a new folder.", ExitCode.CANNOT_CREATE
        )
    bids_dir.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".simulating-", dir=bids_dir.parent) as scratch:
        staged = Path(scratch, "bids")
        write_json(staged / existing.name, description)
        _write_people(staged, people, modality, sorted(set(mri)), nprocs)
        staged.replace(bids_dir)
    return people


def _write_people(
    bids_dir: Path, people: list[Person], modality: str | None, mri: Sequence[str], nprocs: int
) -> None:
    write = partial(_write_scans, bids_dir, modality, mri)
    with ProcessPoolExecutor(nprocs, get_context("spawn")) as pool:
        written = pool.map(write, people) if nprocs > 1 else map(write, people)
        truth = [
            row
            for rows in tqdm(written, "Simulating", len(people), unit="person", disable=None)
            for row in rows
        ]
    _write_table(bids_dir / "sourcedata/truth.tsv", truth)
    _write_tables(bids_dir, people)
    (bids_dir / "README").write_text(
        "A simulated cohort, for testing software. It holds no real person's data.\n"
    )


def _session(month: int) -> str:
    return f"ses-M{month:02}"


def _write_scans(
    bids_dir: Path, modality: str | None, mri: Sequence[str], person: Person
) -> list[dict[str, Any]]:
    truth = []

    def save(name: str, month: int, placement: Placement, scan: Volume, slope: float, sidecar: Any) -> None:
        image = nib.Nifti1Image(np.rint(scan.data * 500).astype(np.int16), scan.affine)
        image.header.set_slope_inter(slope, 0)
        image.header.set_xyzt_units("mm", "sec")
        image.set_qform(scan.affine, "scanner")
        image.set_sform(scan.affine, "scanner")
        folder = bids_dir / person.id / _session(month) / ("anat" if name in mri else "pet")
        name = f"{person.id}_{_session(month)}_{name}"
        write_json(folder / f"{name}.json", sidecar)
        image.to_filename(folder / f"{name}.nii.gz")
        truth.append(
            {"scan": name, **asdict(person), "severity": person.severity_at(month)}
            | {"template_to_scan": placement.matrix.round(6).tolist(), "warp_rms_mm": placement.warp_rms_mm}
        )

    if modality:
        for month in person.scan_months:
            rng = np.random.default_rng([*person.seed, 6, month])
            head = activity(person.seed, modality, person.severity_at(month), person.age + month / 12)
            placement = place(person.seed, month)
            scan = acquire(head, placement, SCANNERS[modality][person.site], rng)
            name = f"trc-{TRACERS[modality][0]}_pet"
            save(name, month, placement, scan, rng.lognormal(3.5, 0.3), _sidecar(modality))
    for contrast in mri:
        rng = np.random.default_rng([*person.seed, 10, *contrast.encode()])
        placement = place(person.seed, visit=1)  # in another scanner, so in another pose
        scan = acquire_mri(placement, MR_SCANNERS[person.site], contrast, person.severity, person.age, rng)
        scanner = {"Manufacturer": "simulated", "ManufacturersModelName": f"site {person.site}"}
        save(contrast, 0, placement, scan, rng.lognormal(0, 0.3), scanner)
    return truth


def _sidecar(modality: str) -> dict[str, Any]:
    tracer, nuclide, dose = TRACERS[modality]
    unknown = ("InjectedMass", "InjectedMassUnits", "SpecificRadioactivity", "SpecificRadioactivityUnits")
    return dict.fromkeys(unknown, "n/a") | {
        "Manufacturer": "simulated",
        "ManufacturersModelName": "simulated",
        "Units": "Bq/mL",
        "TracerName": tracer,
        "TracerRadionuclide": nuclide,
        "InjectedRadioactivity": dose,
        "InjectedRadioactivityUnits": "MBq",
        "ModeOfAdministration": "bolus",
        "TimeZero": "10:00:00",
        "ScanStart": 1800,
        "InjectionStart": 0,
        "FrameTimesStart": [1800],
        "FrameDuration": [1800],
        "AcquisitionMode": "static",
        "ImageDecayCorrected": True,
        "ImageDecayCorrectionTime": 0,
        "ReconMethodName": "simulated",
        "ReconMethodParameterLabels": ["none"],
        "ReconFilterType": "none",
        "AttenuationCorrection": "exact",
    }


def _write_tables(bids_dir: Path, people: list[Person]) -> None:
    baseline = [
        {"participant_id": p.id, "age": p.age, "sex": p.sex, "site": p.site, "diagnosis": p.diagnosis_at(0)}
        for p in people
    ]
    _write_table(bids_dir / "participants.tsv", baseline)
    write_json(bids_dir / "participants.json", COLUMNS)
    _write_table(
        bids_dir / "phenotype/cognition.tsv", [{"participant_id": p.id} | p.scores_at(0) for p in people]
    )
    write_json(
        bids_dir / "phenotype/cognition.json", {k: {"Description": text} for k, text in SCORES.items()}
    )
    for person in people:
        visits = [
            {
                "session_id": _session(month),
                "acq_time": f"{date(2020, 1, 1) + timedelta(round(30.4 * month))}T10:30:00",
                "age": round(person.age + month / 12, 1),
                "diagnosis": person.diagnosis_at(month),
            }
            for month in FOLLOW_UP_MONTHS
        ]
        _write_table(bids_dir / person.id / f"{person.id}_sessions.tsv", visits)
    write_json(bids_dir / "sessions.json", {name: COLUMNS[name] for name in ("age", "diagnosis")})


def _write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    write_text(path, tsv_text(pd.DataFrame(rows), digits=6))
