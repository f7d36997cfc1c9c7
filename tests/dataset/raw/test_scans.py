"""Finding scans. No voxel is read, so the images are empty files. Covers selection and inheritance."""

import json

import pytest
from bids.layout import BIDSLayoutIndexer

from bidsapp.dataset.raw.scans import find_scans
from bidsapp.errors import NeurodxError
from bidsapp.settings import Selection


@pytest.fixture
def root(tmp_path):
    return tmp_path / "sub-study [v2] é" / "ses-raw"


@pytest.fixture
def find(root):
    def find(files, **selection):
        for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return find_scans(root, Selection(**selection))

    return find


def names(inventory):
    return [scan.name for scan in inventory.scans]


SEVERAL = [
    "sub-01/ses-a/pet/sub-01_ses-a_task-rest_trc-FDG_rec-ac_run-01_pet.nii.gz",
    "sub-01/ses-a/pet/sub-01_ses-a_task-rest_trc-FDG_rec-ac_run-02_pet.nii",
    "sub-01/ses-b/pet/sub-01_ses-b_trc-ECD_pet.nii.gz",
    "sub-010/spect/sub-010_spect.nii.gz",
]


def test_every_entity_is_kept_and_spect_is_found_in_both_places(find):
    assert [(scan.name, scan.tracer.modality, scan.fault) for scan in find(SEVERAL).scans] == [
        ("sub-01_ses-a_task-rest_trc-FDG_rec-ac_run-01", "pet", None),
        ("sub-01_ses-a_task-rest_trc-FDG_rec-ac_run-02", "pet", None),
        ("sub-01_ses-b_trc-ECD", "spect", None),
        ("sub-010", "spect", None),
    ]


@pytest.mark.parametrize(
    ("selection", "taken"),
    [
        ({"participant_label": ("01",)}, [0, 1, 2]),
        ({"participant_label": ("sub-010", "99")}, [3]),
        ({"session_label": ("ses-b",)}, [2]),
        ({"tracer_label": ("18Ffdg",)}, [0, 1]),
        ({"tracer_label": ("unnamed",)}, [3]),
        ({"pet": {"run": 2, "suffix": "pet"}, "spect": {"session": None}}, [1, 3]),
        ({"pet": {"reconstruction": "*", "run": ["01", 3]}}, [0]),
    ],
)
def test_selections(find, tmp_path, selection, taken):
    if "pet" in selection:
        (tmp_path / "filter.json").write_text(json.dumps(selection))
        selection = {"bids_filter_file": tmp_path / "filter.json"}
    assert [scan.source for scan in find(SEVERAL, **selection).scans] == [SEVERAL[index] for index in taken]


@pytest.mark.parametrize("filters", [{"pet": {"sesion": "a"}}, {"run": 1}, {"pet": 1}])
def test_a_filter_that_would_be_ignored_is_refused(find, tmp_path, filters):
    (tmp_path / "filter.json").write_text(json.dumps(filters))
    with pytest.raises(NeurodxError, match=r"filter\.json"):
        find(SEVERAL, bids_filter_file=tmp_path / "filter.json")


def test_only_the_participants_asked_for_are_indexed(find, monkeypatch):
    seen, index_file = [], BIDSLayoutIndexer._index_file
    monkeypatch.setattr(
        BIDSLayoutIndexer,
        "_index_file",
        lambda self, path, *rest: seen.append(path.name) or index_file(self, path, *rest),
    )
    find(
        [*SEVERAL, "sub-010/anat/sub-010_T1w.nii", "derivatives/x/sub-010/pet/sub-010_pet.nii"],
        participant_label=("010",),
    )
    assert sorted(seen) == ["sub-010_T1w.nii", "sub-010_spect.nii.gz"]


def test_sidecars_are_inherited_and_the_nearest_wins(find):
    files = {
        "pet.json": "\ufeff" + json.dumps({"TracerName": "[18F]FDG", "A": 1, "B": 1, "C": 1}),
        "task-other_pet.json": {"A": 9},
        "sub-01/sub-01_pet.json": {"B": 2, "C": 2},
        "sub-01/ses-1/pet/sub-01_ses-1_pet.json": {"C": 3, "B": None},
        "sub-01/ses-1/pet/sub-01_ses-1_run-1_pet.nii.gz": "",
    }
    (scan,) = find(files, participant_label=("01",)).scans
    assert scan.tracer.name == "FDG"
    assert [scan.metadata[key] for key in "ABC"] == [1, 2, 3]


def test_a_fault_costs_one_scan(find):
    files = dict.fromkeys((f"sub-{n}/pet/sub-{n}_trc-FDG_pet.nii.gz" for n in "1234"), "")
    files |= {"sub-2/pet/sub-2_trc-FDG_pet.json": '{"Units": "Bq",}', "sub-3/pet/sub-3_trc-FDG_pet.nii": ""}
    files |= {"sub-4/spect/sub-4_trc-FDG_spect.nii": "", "sub-5/pet/sub-5_pet.nii": ""}
    sound, broken, twice, colliding, unnamed = (scan.fault for scan in find(files).scans)
    assert sound is None
    assert "sub-2_trc-FDG_pet.json is not valid JSON" in broken
    assert "same name" in twice and "same name" in colliding
    assert unnamed is None


def test_what_is_passed_over_is_listed(find):
    inventory = find(
        [
            "sub-1/pet/sub-1_trc-FDG_rec-acstat_pet.nii",
            "sub-1/pet/._sub-1_trc-FDG_rec-acstat_pet.nii",
            "sub-1/pet/sub-1_trc-FDG_rec-nacstat_pet.nii",
            "sub-2/anat/sub-2_part-phase_T1w.nii",
            "sub-3/anat/sub-3_FLAIR.nii",
            "sub-3/anat/sub-3_mod-T1w_defacemask.nii",
            "sub-4/pet/sub-1_trc-FDG_pet.nii",
            "sub-4/pet/sub-4_PET.nii",
        ]
    )
    assert names(inventory) == ["sub-1_trc-FDG_rec-acstat"]
    (_, nac), (_, phase) = inventory.skipped
    assert "attenuation" in nac and "magnitude" in phase
    assert inventory.without_scans == ["sub-2", "sub-3", "sub-4"]
    assert inventory.misnamed == ["sub-4/pet/sub-1_trc-FDG_pet.nii", "sub-4/pet/sub-4_PET.nii"]
    assert not inventory.has_description


def test_a_participants_folder_may_be_a_link(find, root):
    find(["dataset_description.json", "elsewhere/pet/sub-1_trc-FDG_pet.nii"])
    (root / "sub-1").symlink_to("elsewhere")
    assert [scan.source for scan in find([]).scans] == ["sub-1/pet/sub-1_trc-FDG_pet.nii"]
