"""Write what this build stores, as a sample that every later build must open. See test_samples.py.

    python tests/stored/make_sample.py tests/stored/format-N.tar.xz

Run it once for each new format. The sample of a released format is never made again. The product writes
every file; only then are the images coarsened, and what is never read again kept for one person only.
"""

import gzip
import re
import shutil
import sys
import tarfile
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import nibabel as nib
import numpy as np
from PIL import Image

from bidsapp.cli import run_command
from bidsapp.dataset.files import checksum, read_json, read_volume, sealed, write_json
from bidsapp.dataset.outputs.derivatives import files_of
from bidsapp.dataset.outputs.processed import read_record
from bidsapp.dataset.outputs.provenance import recipe_for
from bidsapp.dataset.raw.regions import resolve_regions
from bidsapp.dataset.tracers import recognise
from bidsapp.model import Person, load_model
from bidsapp.settings import ParticipantSettings
from bidsapp.simulate import write_cohort
from bidsapp.template import bundled, space

BLOCK = 20
TRACERS = "FDG ECD HMPAO IMP AV45 PIB FBB flutemetamol NAV4694 AV1451 MK6240 PI2620 RO948"
SETTINGS = (
    {"registration": "none", "feature_set": ("none",), "reference_region": "pons", "frame_window": (40, 60)},
    {"registration": "affine", "both_registrations": True, "warp_metric": "mutual-information"},
    {"mri_guided": True, "ibsi_bin_width": 0.02, "ibsi_directions": "averaged", "warp_sigma": 20.0},
)


def coarsen(folder: Path) -> None:
    """Give each block of every image the value at its centre."""
    for path in (path for path in folder.rglob("*.nii.gz") if "regions" not in path.parts):
        image = nib.load(path)
        centres = [np.minimum(np.arange(n) // BLOCK * BLOCK + BLOCK // 2, n - 1) for n in image.shape[:3]]
        coarse = nib.Nifti1Image(np.asarray(image.dataobj)[np.ix_(*centres)], image.affine, image.header)
        path.write_bytes(gzip.compress(coarse.to_bytes(), mtime=0))
    for path in folder.rglob("*.png"):
        Image.open(path).resize((8, 8)).save(path)
    for path in folder.glob("*.html"):
        path.unlink()


def train(root: Path) -> None:
    """Ten people with PET and T1w, an atlas of their own, and a model of every source."""
    bids, out = root / "bids", root / "out"
    write_cohort(bids, counts={"CN": 5, "AD": 5}, mri=["T1w"])
    labels, names = bundled.atlas()
    chosen = {index: name for index, name in names.items() if name.startswith("Angular")}
    nib.Nifti1Image(labels * np.isin(labels, [*chosen]), space.AFFINE).to_filename(root / "own.nii.gz")
    (root / "own.tsv").write_text("index\tname\n" + "".join(f"{n}\t{name}\n" for n, name in chosen.items()))
    run(bids, out, "participant", "--session-label", "M00", "--atlas", root / "own.nii.gz")
    coarsen(out)
    flags = "--analysis ensemble --scores MMSE ADAS --confounds sex --repeats 1 --permutations 0"
    run(bids, out, "group", *flags.split())
    model = Path(shutil.move(out / "group/AD-vs-CN/model", root / "model"))
    coarsen(model)
    index = read_json(model / "model.json")
    write_json(
        model / "model.json", sealed(index | {"files": {n: checksum(model / n) for n in index["files"]}})
    )
    for unread in (out / "group/AD-vs-CN", bids / "sourcedata", *bids.glob("sub-*/ses-*")):
        shutil.rmtree(unread)
    for path in (*out.glob("sub-*/*/*/*"), *root.glob("own.*")):
        if not re.search(r"sub-001|_qc|features.tsv|suvr_pet.nii", path.name):
            path.unlink()


def predict(root: Path) -> None:
    """A new person, whose scan is the bundled target: it is frozen, so the sample need not hold it."""
    scan = root / "new/sub-new/pet/sub-new_trc-FDG_pet.nii.gz"
    scan.parent.mkdir(parents=True)
    shutil.copy(bundled.path("target-fdg"), scan)
    (root / "new/participants.tsv").write_text(
        "participant_id\tage\tsex\tMMSE\tADAS\nsub-new\t70\tF\t25\t14\n"
    )
    run(root / "new", root / "predicted", "participant", "--model", root / "model")
    coarsen(root / "predicted")
    scan.unlink()


def expected(root: Path) -> dict:
    """What the model says of stored scans, and the recipes of the kinds of model that the sample lacks."""
    model, out = load_model(root / "model"), root / "out"
    pet, t1w = files_of(out, "sub-001_ses-M00_trc-FDG"), files_of(out, "sub-001_ses-M00_T1w")
    suvr = read_volume(pet.image("suvr"))
    person = Person(suvr, pet.features, {"MMSE": 24}, 71, 1, t1w.features, read_record(t1w)["acquisition"])
    deviations = model.normal.compare(suvr, person.values()["means"], 71)
    asked = [(name, {}) for name in TRACERS.split()] + [("FDG", own) for own in SETTINGS]
    asked += [("UCBJ", {"reference_region": "cerebellum"})]
    recipes = []
    for name, own in asked:
        tracer, settings = recognise(name), replace(ParticipantSettings(), **own)
        recipes.append((name, recipe_for(tracer, settings, resolve_regions(settings, tracer.target))))
    return {
        "scores": model.measure(person)[0],
        "log_likelihood_ratio": model.predict(person).log_likelihood_ratio,
        "regions": {name: asdict(own) for name, own in (deviations.regions | deviations.asymmetries).items()},
        "mean_z": np.nanmean(deviations.z.data),
        "recipes": recipes,
        "bundled": {p.name: checksum(p) for p in sorted(bundled.DATA.iterdir()) if p.suffix != ".md"},
    }


def run(*arguments: object) -> None:
    assert run_command([*map(str, arguments), "--nprocs", "1"]) == 0


def main(target: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(target, "w:xz", preset=9) as archive:
        root = Path(scratch)
        train(root)
        predict(root)
        write_json(root / "expected.json", expected(root))
        for path in sorted(root.rglob("*.*"), key=lambda path: path.name[::-1]):  # like beside like
            entry = tarfile.TarInfo(path.relative_to(root).as_posix())
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)


if __name__ == "__main__":
    main(sys.argv[1])
