import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import pandas as pd
import pytest

from bidsapp.cli import main
from bidsapp.dataset.outputs.derivatives import files_of


class Study:
    def __init__(self, folder):
        self.bids, self.out = folder / "bids", folder / "out"
        self.bids.mkdir()
        (self.bids / "dataset_description.json").write_text('{"Name": "test", "BIDSVersion": "1.11.1"}')

    def add(self, name, image, datatype="pet", **sidecar):
        folder = self.bids.joinpath(*re.findall(r"(?:sub|ses)-[^_]+", name), datatype)
        folder.mkdir(parents=True, exist_ok=True)
        stem = name if datatype == "anat" else f"{name}_{datatype}"
        image.to_filename(folder / f"{stem}.nii.gz")
        if sidecar:
            (folder / f"{stem}.json").write_text(json.dumps(sidecar))
        return folder / f"{stem}.nii.gz"

    def arguments(self, *flags):
        return [str(part) for part in (self.bids, self.out, "participant", "--nprocs", 1, *flags)]

    def run(self, *flags):
        return main(self.arguments(*flags))

    def qc(self, name):
        return json.loads(files_of(self.out, name).qc.read_text())

    def image(self, name, desc="suvr"):
        return nib.load(files_of(self.out, name).image(desc)).get_fdata()

    def features(self, name):
        table = pd.read_csv(files_of(self.out, name).features, sep="\t")
        return table.set_index(["feature_set", "feature", "region"])["value"].sort_index()

    def contents(self):
        return {str(p.relative_to(self.out)): p.read_bytes() for p in self.out.rglob("*") if p.is_file()}

    def validation_errors(self):
        validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
        if not validator:
            pytest.skip("bids-validator-deno is not installed")
        environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
        done = subprocess.run([validator, self.out], capture_output=True, text=True, env=environment)
        return done.stdout + done.stderr if done.returncode else ""

    def stamps(self):
        return {path: path.stat().st_mtime_ns for path in self.out.rglob("sub-*") if path.is_file()}


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture(scope="session")
def new_study(tmp_path_factory):
    return lambda: Study(tmp_path_factory.mktemp("study"))
