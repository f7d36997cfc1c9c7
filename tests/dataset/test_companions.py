"""No voxel is read, so the images are empty files."""

import json

import pytest

from bidsapp.dataset.companions import attach_companions
from bidsapp.dataset.raw.scans import find_scans
from bidsapp.settings import ParticipantSettings, Selection


@pytest.fixture
def find(tmp_path):
    def find(names, selection=None, **settings):
        for name in names:
            datatype = "pet" if name.endswith("pet") else "anat"
            path = tmp_path / "sub-1" / name.partition("_")[0] / datatype / f"sub-1_{name}.nii"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        inventory = find_scans(tmp_path, selection or Selection(skip_mri=True))
        attach_companions(inventory, ParticipantSettings(**settings), tmp_path, tmp_path / "out")
        return inventory

    return find


def guides(inventory):
    return [guide.name.removeprefix("sub-1_ses-").removesuffix("_T1w") for guide in inventory.scans[0].guides]


@pytest.mark.parametrize(
    ("own", "nearest_first"),
    [("m24", ["m24", "m30", "bl"]), ("m06", ["bl", "m24", "y3"]), ("wave3", ["wave2", "wave1", "wave10"])],
)
def test_the_nearest_t1w_leads_whichever_session_a_job_takes(find, own, nearest_first):
    names = [f"ses-{own}_trc-PIB_pet", f"ses-{own}_T2w", *(f"ses-{name}_T1w" for name in nearest_first)]
    assert guides(find(names, Selection(session_label=(own,), skip_mri=True))) == nearest_first


def test_dates_outrank_names_and_a_filter_file_chooses_among_t1ws(find, tmp_path):
    names = ["ses-1_trc-FDG_pet", "ses-2_T1w", "ses-9_acq-fine_T1w"]
    assert guides(find(names)) == []
    table = "session_id\tacq_time\nses-1\t2020-01-01\nses-2\t2023-01-01\nses-9\t2019-12-01\n"
    (tmp_path / "sub-1/sub-1_sessions.tsv").write_text(table)
    assert guides(find(names, mri_guided=True)) == ["9_acq-fine", "2"]
    (tmp_path / "filter.json").write_text(json.dumps({"t1w": {"acquisition": None}}))
    selection = Selection(bids_filter_file=tmp_path / "filter.json")
    assert guides(find(names, selection, mri_guided=True)) == ["2"]


@pytest.mark.parametrize(
    ("names", "region", "cause"),
    [
        (["ses-1_trc-AV45_pet", "ses-1_T2w"], None, "needs a T1w"),
        (["ses-1_trc-UCBJ_pet", "ses-1_T1w"], None, "--reference-region"),
        (["ses-1_trc-MK6240_pet", "ses-1_T1w"], "Brain", "divide by the disease"),
    ],
)
def test_what_a_tracer_lacks_is_named(find, names, region, cause):
    inventory = find(names, reference_region=region)
    assert not inventory.scans and cause in inventory.skipped[0][1]
    assert guides(find(["ses-1_T1w"], reference_region="pons")) == ["1"]
