"""What a release stored must open in every later one. `make_sample.py` wrote a sample of each format.

If one of these fails, users' files would: mend the code, or add a migration. Never make a sample again.
"""

import json
import shutil
import tarfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bidsapp.cli import main
from bidsapp.dataset.files import checksum, read_volume
from bidsapp.dataset.outputs import processed
from bidsapp.dataset.outputs.derivatives import files_of
from bidsapp.dataset.outputs.provenance import recipe_for
from bidsapp.dataset.raw.regions import resolve_regions
from bidsapp.dataset.tracers import recognise
from bidsapp.model import Person, load_model, storage
from bidsapp.model.processing import differing, settings_of, wrong_tracer
from bidsapp.reports.participant import methods_for
from bidsapp.settings import Settings
from bidsapp.template import bundled

SAMPLES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))
PET, T1W = "sub-001_ses-M00_trc-FDG", "sub-001_ses-M00_T1w"


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def run(*arguments):
    return main([*map(str, arguments), "--nprocs", "1"])


def table(path):
    return pd.read_csv(path, sep="\t")


def add_scan(path):
    path.parent.mkdir(parents=True)
    shutil.copy(bundled.path("target-fdg"), path)


def test_todays_format_has_its_sample():
    assert len(SAMPLES) == max(processed.FORMAT_VERSION, storage.FORMAT_VERSION)


def test_the_bundled_files_are_frozen(expected):
    """Models depend on them. A better template, mask or atlas comes as a new file beside the old."""
    assert {name: checksum(bundled.DATA / name) for name in expected["bundled"]} == expected["bundled"]


def test_the_model_gives_its_stored_answers(stored, expected):
    model, pet, t1w = load_model(stored / "model"), *(files_of(stored / "out", name) for name in (PET, T1W))
    suvr, acquisition = read_volume(pet.image("suvr")), processed.read_record(t1w)["acquisition"]
    person = Person(suvr, pet.features, {"MMSE": 24}, 71, 1, t1w.features, acquisition)
    assert model.measure(person)[0] == pytest.approx(expected["scores"], rel=1e-4)
    ratio = model.predict(person).log_likelihood_ratio
    assert ratio == pytest.approx(expected["log_likelihood_ratio"], rel=1e-4)
    found = model.normal.compare(suvr, person.values()["means"], 71)
    assert np.nanmean(found.z.data) == pytest.approx(expected["mean_z"], rel=1e-4)
    for name, values in expected["regions"].items():
        assert asdict((found.regions | found.asymmetries)[name]) == pytest.approx(values, rel=1e-4)


def test_every_kind_of_recipe_can_still_be_followed(stored, expected):
    sample = load_model(stored / "model")
    for name, recipe in expected["recipes"]:
        tracer = recognise(name)
        model = replace(sample, tracer=name, modality=tracer.modality, recipe=recipe)
        settings = settings_of(model, stored / "model", Settings(stored, stored))
        assert not wrong_tracer(model, tracer)
        assert not differing(model, recipe_for(tracer, settings, resolve_regions(settings, tracer.target)))
        assert methods_for([recipe]).paragraphs


def test_a_new_scan_gets_nearly_its_stored_prediction(stored):
    """Registration may improve from build to build, so the scan's evidence may move, and its texture jump."""
    add_scan(stored / "new/sub-new/pet/sub-new_trc-FDG_pet.nii.gz")
    assert run(stored / "new", stored / "again", "participant", "--model", stored / "model") == 0
    then, now = (
        table(files_of(stored / out, "sub-new_trc-FDG").prediction) for out in ("predicted", "again")
    )
    assert now[["model", "sources"]].equals(then[["model", "sources"]])
    steady = ~then["sources"].str.contains("texture")
    assert list(now["probability"][steady]) == pytest.approx(list(then["probability"][steady]), abs=0.05)


def test_the_group_level_reads_every_stored_value(stored):
    group = stored / "out/group"
    then = {name: table(group / f"{name}.tsv") for name in ("features", "features-T1w", "participants")}
    assert run(stored / "bids", stored / "out", "group", "--config", group / "settings.toml") == 0
    for name, frame in then.items():
        assert table(group / f"{name}.tsv")[frame.columns].equals(frame)
    assert load_model(group / "AD-vs-CN/model").marks == load_model(stored / "model").marks


def test_pages_are_drawn_from_stored_files_alone(stored):
    assert run(stored / "new", stored / "predicted", "participant", "--reports-only") == 0
    assert "MMSE 25" in (stored / "predicted/sub-new.html").read_text()
    assert (
        run(stored / "bids", stored / "out", "participant", "--reports-only", "--participant-label", "001")
        == 0
    )
    assert all(name in (stored / "out/sub-001.html").read_text() for name in (PET, T1W))


def test_a_scan_that_was_failed_by_hand_shows_no_probability(stored):
    files = files_of(stored / "predicted", "sub-new_trc-FDG")
    files.qc.write_text(json.dumps(processed.read_record(files) | {"status": "fail", "reasons": ["infarct"]}))
    assert run(stored / "new", stored / "predicted", "participant", "--reports-only") == 0
    page = (stored / "predicted/sub-new.html").read_text()
    assert "Infarct." in page and "likelihood ratio" not in page


def test_a_rerun_with_the_stored_settings_redoes_only_what_it_is_given(stored):
    out = stored / "out"
    recipe, others = processed.read_record(files_of(out, PET))["recipe"], [*out.glob("sub-*/*/anat/*")]
    before = [checksum(path) for path in others]
    add_scan(stored / f"bids/sub-001/ses-M00/pet/{PET}_pet.nii.gz")
    assert run(stored / "bids", out, "participant", "--config", out / "logs/participant.toml") == 0
    record = processed.read_record(files_of(out, PET))
    assert record["source_sha256"] == checksum(bundled.path("target-fdg"))
    assert record["recipe"] | {key: recipe[key] for key in ("version", "code")} == recipe
    assert [checksum(path) for path in others] == before
