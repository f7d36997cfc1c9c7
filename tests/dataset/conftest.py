import json

import pytest

from bidsapp.dataset.cohort.gather import gather_cohort
from bidsapp.dataset.outputs.derivatives import ScanFiles
from bidsapp.dataset.outputs.processed import write_record
from bidsapp.settings import GroupSettings, Selection


class Study:
    """Tables and the records of processed scans, without images."""

    def __init__(self, folder):
        self.bids, self.output = folder / "bids", folder / "out"
        self.bids.mkdir(parents=True)

    def table(self, name, sidecar=None, **columns):
        path = self.bids / name
        path.parent.mkdir(exist_ok=True)
        rows = [columns, *zip(*columns.values(), strict=True)]
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        if sidecar:
            path.with_suffix(".json").write_text(json.dumps(sidecar))

    def scan(self, name, signature=1.0, **record):
        files = ScanFiles(self.output, name)
        files.folder.mkdir(parents=True, exist_ok=True)
        usual = {"modality": "pet", "tracer": "FDG", "target": "fdg"}
        usual |= {"status": "pass", "reasons": [], "recipe": {"fwhm": 10, "registration": "affine"}}
        write_record(files, usual | record)
        files.features.write_text(
            f"region\tfeature_set\tfeature\tvalue\nsignature\tmeans\tmean\t{signature}\n"
            "NA\tmeans\tmean\tn/a\nbrain\treference\tmean\t5000\n"
        )
        return files

    def gather(self, selection=None, **settings):
        return gather_cohort(self.bids, self.output, Selection(**selection or {}), GroupSettings(**settings))


@pytest.fixture
def empty_study(tmp_path):
    return Study(tmp_path / "empty")


@pytest.fixture
def study(tmp_path):
    """sub-01 to sub-06 with AD and sub-07 to sub-12 as controls, each scanned at ses-2."""
    study = Study(tmp_path / "study")
    study.ids = [f"sub-{number:02}" for number in range(1, 13)]
    study.labels = ["AD"] * 6 + ["CN"] * 6
    study.table(
        "participants.tsv", participant_id=study.ids, diagnosis=study.labels, age=range(61, 73), sex="MF" * 6
    )
    for number, person in enumerate(study.ids, 1):
        study.scan(f"{person}_ses-2", signature=number)
    return study
