import re
import shutil
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import pandas as pd
import pytest

from bidsapp.cli import main
from bidsapp.dataset.files import read_volume
from bidsapp.dataset.outputs.derivatives import scans_of
from bidsapp.dataset.outputs.processed import read_record, write_record
from bidsapp.model import Person, load_model
from bidsapp.model.seen import marks_of
from bidsapp.model.storage import save_model
from bidsapp.model.weights import Combination, Member, Term
from bidsapp.simulate import write_cohort

ODD = "=<i>$A_$</i>/.."
QUICK = ("--repeats", "2", "--permutations", "19", "--nprocs", "1")


@pytest.fixture(scope="module")
def processed(tmp_path_factory):
    """Twelve processed people after a group run. One's label is unknown."""
    root = tmp_path_factory.mktemp("group")
    write_cohort(root / "raw", counts={"CN": 6, "AD": 6}, modality="spect")
    assert main([str(root / "raw"), str(root / "out"), "participant", "--nprocs", "1"]) == 0
    people = pd.read_csv(root / "raw/participants.tsv", sep="\t", dtype=str)
    people.loc[0, "diagnosis"] = "n/a"
    # The group level needs nothing of the raw data but its tables.
    (root / "bids").mkdir()
    shutil.copy(root / "raw/dataset_description.json", root / "bids")
    shutil.rmtree(root / "raw")
    assert group(root, people) == 0
    return root


@pytest.fixture
def moved(processed, tmp_path):
    return Path(shutil.copytree(processed, tmp_path / "moved"))


def group(root, people, *flags):
    people.to_csv(root / "bids/participants.tsv", sep="\t", index=False)
    return main([str(root / "bids"), str(root / "out"), "group", *QUICK, *flags])


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def results(root):
    files = [root / "out/group.html", *(root / "out/group").rglob("*.*")]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files if path.is_file()}


def test_files_and_page(processed):
    out = processed / "out"
    summary = table(out / "group/summary.tsv").set_index("model")
    assert summary.loc["pca-fda", ["contrast", "sources", "headline", "n"]].tolist() == [
        "AD-vs-CN",
        "voxels",
        1,
        11,
    ]
    assert {"age-sex", "signature-mean", "regional-means"} == set(
        summary.query("analysis == 'baseline'").index
    )
    people = table(out / "group/participants.tsv")
    assert people["included"].tolist() == [0] + [1] * 11
    files = results(processed)
    for name in (
        "predictions.tsv",
        "bootstrap.tsv",
        "discriminant.nii.gz",
        "stability.nii.gz",
        "figures/bootstrap.svg",
    ):
        assert f"out/group/AD-vs-CN/pca-fda/{name}" in files
    for name in files:
        if not name.endswith((".json", ".html", ".toml")):
            assert b"Research use only" in files[name.split(".")[0] + ".json"]

    page = (out / "group.html").read_text()
    opening = page.partition("<figure")[0]
    accuracy = f"{summary.loc['ensemble', 'balanced_accuracy']:.0%} balanced accuracy"
    for words in (accuracy, "never clinical accuracy", "age and sex alone", people["reason"][0][1:]):
        assert words in opening
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    for text in (page, (out / "logs/CITATION.md").read_text()):
        assert all(words in text for words in ("12 mm", "19 permutations", "Merhof"))
        assert "variants of preprocessing" not in text


def test_row_order_processes_and_location_change_no_byte(processed, moved):
    assert group(moved, table(moved / "bids/participants.tsv")[::-1], "--nprocs", "2") == 0
    changed = {name for name, _ in results(moved).items() ^ results(processed).items()}
    assert changed == {"out/group/provenance.json"}  # which has the table's checksum


def test_a_rerun_leaves_nothing_stale_and_odd_labels_stay_text(moved):
    people = table(moved / "bids/participants.tsv").replace("AD", ODD)
    assert group(moved, people, "--analysis", "preprocessing", "--validation", "loo") == 0
    files = results(moved)
    assert not [name for name in files if "AD-vs-CN/" in name or "pca-fda" in name]
    assert load_model(next(moved.glob("out/group/earlier-models/AD-vs-CN_*"))).case == "AD"
    assert len([name for name in files if re.search(r"preprocessing/table-\d.*tsv", name)]) == 3
    assert set(table(moved / "out/group/summary.tsv")["case"]) == {f"'{ODD}"}
    page = files["out/group.html"].decode()
    assert "=&lt;i&gt;$A_$&lt;/i&gt;/.. against CN" in page
    assert "<i>" not in page
    assert all(words in page for words in ("no headline accuracy", "--both-registrations", "leave-one-out"))


def test_mri_of_other_people_changes_no_emission_result(processed, moved, write_mri):
    people = table(moved / "bids/participants.tsv")
    more = pd.DataFrame(
        {"participant_id": [f"sub-m{n}" for n in range(6)], "diagnosis": ["CN"] + ["MCI"] * 5}
    )
    people = pd.concat([people.astype(str), more]).fillna("n/a")
    for number, person in enumerate(people["participant_id"][2:]):
        write_mri(moved / "out", f"{person}_ses-M00_T1w", volume=number)
    assert group(moved, people, "--analysis", "pca-fda", "mri-texture", "--repeats", "2") == 0
    name = "out/group/AD-vs-CN/pca-fda/predictions.tsv"
    assert results(moved)[name] == results(processed)[name]
    headlines = table(moved / "out/group/summary.tsv").query("headline == 1")
    assert headlines[["contrast", "analysis"]].to_numpy().tolist() == [
        ["AD-vs-CN", "pca-fda"],
        ["AD-vs-CN", "mri-texture"],
        ["MCI-vs-CN", "mri-texture"],
    ]
    # This texture is the same for everyone.
    assert headlines["auc"].tolist()[1:] == [0.5, 0.5]
    assert table(moved / "out/group/participants.tsv")["included"].tolist() == [0] + [1] * 17


def test_a_skipped_analysis_and_an_unheeded_option_are_told(moved):
    next((moved / "out").glob("sub-*2/**/*desc-affine_pet.nii.gz")).unlink()
    flags = "--analysis pca-fda preprocessing --preset spect-pca-fda --reference-region pons"
    assert group(moved, table(moved / "bids/participants.tsv"), *flags.split()) == 0
    page = (moved / "out/group.html").read_text()
    assert "Skipped: preprocessing.</strong> Neither the affine" in page
    assert "processed with <code>--reference-region</code> brain, not pons. " in page


def test_a_scan_that_was_saved_anew_under_another_id_is_refused(moved, tmp_path, caplog):
    write_cohort(tmp_path / "raw", counts={"CN": 6, "AD": 6}, modality="spect")
    own, other = (next(tmp_path.glob(f"raw/sub-{n}/ses-M00/pet/*.nii.gz")) for n in ("002", "003"))
    image = nib.load(own)
    nib.Nifti1Image(image.get_fdata()[::-1] * 3, image.slicer[::-1].affine).to_filename(other)
    assert main([str(tmp_path / "raw"), str(moved / "out"), "participant", "--participant-label", "003"]) == 0
    assert group(moved, table(moved / "bids/participants.tsv")) == 65
    assert "sub-002_ses-M00_trc-ECD = sub-003_ses-M00_trc-ECD" in caplog.text


def test_baselines_alone_do_not_replace_the_last_results(moved, caplog):
    before = (moved / "out/group.html").read_bytes()
    assert group(moved, table(moved / "bids/participants.tsv"), "--analysis", "fusion") == 65
    assert "fusion: " in caplog.text and "--scores" in caplog.text
    assert (moved / "out/group.html").read_bytes() == before and (moved / "out/group/AD-vs-CN/model").is_dir()


@pytest.mark.parametrize(("size", "status"), [(200, 0), (5000, 65)])
def test_another_image_in_the_data_set_is_refused_but_not_a_placeholder(moved, caplog, size, status):
    scan = moved / "bids/sub-002/ses-M00/pet/sub-002_ses-M00_trc-ECD_pet.nii.gz"
    scan.parent.mkdir(parents=True)
    scan.write_bytes(bytes(size))
    assert group(moved, table(moved / "bids/participants.tsv"), "--analysis", "pca-fda") == status
    assert (scan.name in caplog.text) == bool(status)


def test_a_damaged_image_is_named_and_the_last_results_stay(processed, moved, capfd, caplog):
    image = next((moved / "out").glob("sub-*2/**/*desc-suvr_pet.nii.gz"))
    for path in (moved / "out").glob("sub-*2/**/*desc-suvr_pet.nii.gz"):
        path.write_bytes(image.read_bytes()[:1000])
    assert group(moved, table(moved / "bids/participants.tsv")) == 65
    assert "desc-suvr_pet.nii.gz" in capfd.readouterr().err + caplog.text
    assert results(moved) == results(processed)


MODEL = "out/group/AD-vs-CN/model"


def foreign(processed, folder, **changes):
    """The model of these people, as if it had learned from others."""
    save_model(model := replace(load_model(processed / MODEL), marks=(), **changes), folder, folder)
    return model, str(folder)


def test_external_validation_refits_nothing_and_takes_classes_by_name(processed, moved):
    (model, folder), people = foreign(processed, moved / "model"), table(moved / "bids/participants.tsv")
    assert group(moved, people.replace("AD", "ad"), "--model", folder) == 0
    found = table(moved / "out/group/ad-vs-CN/ensemble/probabilities.tsv").set_index("participant_id")
    last, scan = people.iloc[-1], table(moved / "out/group/participants.tsv")["scan"].iloc[-1]
    image, features = (next(moved.rglob(f"{scan}_*{end}")) for end in ("suvr_pet.nii.gz", "features.tsv"))
    person = Person(read_volume(image), features, age=last["age"], sex=float(last["sex"] == "M"))
    assert found["probability"].iloc[-1] == pytest.approx(model.predict(person).probability)
    summary = table(moved / "out/group/summary.tsv").iloc[0]
    assert summary[["model", "validation", "n", "auc"]].tolist() == ["ensemble", "external", 11, 1]
    page = (moved / "out/group.html").read_text()
    assert "Nothing was refitted" in page and "Age, mean (SD)" in page
    assert "All models were evaluated on the same splits" not in page

    # Were anything fitted, labels that are the wrong way round would do as well.
    swapped = people.replace({"AD": "well", "CN": "ill"})
    assert group(moved, swapped, "--model", folder, "--contrast", "ill:well") == 0
    assert table(moved / "out/group/summary.tsv")["auc"][0] == 0
    again = table(moved / "out/group/ill-vs-well/ensemble/probabilities.tsv")
    assert again["probability"].tolist() == found["probability"].tolist()


def test_what_is_no_external_validation_is_refused_and_changes_nothing(processed, moved, capfd):
    people, recipe = table(moved / "bids/participants.tsv"), load_model(processed / MODEL).recipe
    fitting = foreign(processed, moved / "fitting")[1]
    for labels, flags, words in (
        (people, [moved / MODEL], "which this run would replace"),
        (people, [processed / MODEL], "learned from the scans of 11 of these 11"),
        (people, [foreign(processed, moved / "a", recipe=recipe | {"fwhm": 8})[1]], "differ in fwhm"),
        (people, [foreign(processed, moved / "b", tracer="HMPAO")[1]], "the model is for HMPAO"),
        (people, [fitting, "--contrast", "CN:AD"], "in that order"),
        (people.replace("AD", "ill"), [fitting], "The model tells AD from CN"),
    ):
        assert group(moved, labels, "--model", *map(str, flags)) in (64, 65)
        assert words in capfd.readouterr().err
    assert results(moved) == results(processed)


def test_a_training_person_is_known_under_another_id_and_in_another_file(processed, moved):
    for files in scans_of(moved / "out", "sub-002"):
        write_record(files, read_record(files) | {"source_sha256": "another"})
    for path in sorted((moved / "out").glob("sub-002/**/sub-*"), reverse=True):
        path.rename(path.with_name(re.sub("sub-[0-9]+", "sub-new", path.name)))
    (moved / "out/sub-002").rename(moved / "out/sub-new")
    marks = set(load_model(processed / MODEL).marks)
    assert marks_of(moved / "out", "sub-new") & marks
    unlabelled = marks_of(moved / "out", table(moved / "bids/participants.tsv")["participant_id"][0])
    assert unlabelled
    assert not unlabelled & marks


def test_external_validation_reads_no_t1w_that_may_show_the_outcome(processed, moved, write_mri):
    people = table(moved / "bids/participants.tsv")
    member = Member("mri-volumes", "volume", "mri", {"hippocampus_L.volume.ml": Term(3, -1)}, {}, {})
    pooled = {"midpoints": {member.name: 0}, "combinations": {member.name: Combination(0, {member.name: 1})}}
    _, folder = foreign(processed, moved / "model", members=(member,), **pooled)
    for person, session in zip(people["participant_id"][1:], ("M00", "M03", "M24"), strict=False):
        write_mri(moved / "out", f"{person}_ses-{session}_T1w", volume=1)
    assert group(moved, people, "--model", folder) == 0
    found = table(moved / "out/group/AD-vs-CN/ensemble/probabilities.tsv")
    assert (found["probability"][:3] > 0.5).tolist() == [True, True, False]
