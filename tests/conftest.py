import os
import shutil
import subprocess
from pathlib import Path

import pytest

from bidsapp.jit import choose_cache
from bidsapp.settings.environment import ONE_THREAD

os.environ.update(ONE_THREAD)
choose_cache()


@pytest.fixture(scope="session")
def shared_data():
    """Real scans and reference values, which lie beside the checkout and are no part of it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture
def browse(tmp_path):
    """Open a page in Chromium, and give its HTML once its scripts have run."""
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = [*(f"--disable-{name}" for name in quiet), *["--no-sandbox"] * (os.geteuid() == 0)]
    flags += ["--headless", "--no-first-run", "--virtual-time-budget=5000", "--dump-dom"]

    def dom(page):
        command = [browser, *flags, f"--user-data-dir={tmp_path}/profile", page.as_uri()]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return dom


@pytest.fixture(scope="session")
def write_mri():
    """Write the record and features of a processed MRI, without images. `texture` has a row a side."""
    # These load numpy and numba, which must see the environment set above.
    import numpy as np

    from bidsapp.dataset.outputs.derivatives import files_of
    from bidsapp.dataset.outputs.processed import write_record
    from bidsapp.radiomics import mazda

    def write(output, name, volume=3.0, texture=None, status="pass", reasons=(), **acquisition):
        files, kind = files_of(output, name), name[-3:]
        files.folder.mkdir(parents=True, exist_ok=True)
        usual = {"plane": "coronal", "pixel_mm": [1, 1], "slice_mm": 1, "scanner": "unknown"}
        record = {"modality": kind, "tracer": "none", "target": kind}
        record |= {"recipe": {"target": kind, "version": "1", "hippocampus-masks": "automatic"}}
        record |= {"status": status, "reasons": reasons, "acquisition": usual | acquisition}
        write_record(files, record)
        lines = ["region\tfeature_set\tfeature\tvalue"]
        for side, values in zip(
            "LR", np.ones((2, len(mazda.NAMES))) if texture is None else texture, strict=True
        ):
            rows = [("volume\tml", volume), *zip((f"mazda\t{n}" for n in mazda.NAMES), values, strict=True)]
            lines += [f"hippocampus_{side}\t{key}\t{'n/a' if np.isnan(v) else v}" for key, v in rows]
        files.features.write_text("\n".join(lines) + "\n")
        return files

    return write
