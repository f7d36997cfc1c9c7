"""What a newcomer does with the demo: open its pages in a real browser, and try the Python examples."""

import json
import re
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from bidsapp.demo import main

PROBE = """<script>
const faults = [];
addEventListener("error", event => faults.push(event.message || "cannot load " + event.target.tagName), true);
console.error = (...parts) => faults.push(parts.join(" "));
addEventListener("load", () => setTimeout(() => {
  const broken = [...document.images].filter(i => i.complete && !i.naturalWidth).map(i => i.alt);
  const requests = performance.getEntriesByType("resource").map(entry => entry.name);
  document.body.style.width = "70rem";
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  const boxes = [document.body, ...document.querySelectorAll(".scroll")];
  const wide = boxes.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText.slice(0, 80));
  const links = [...document.links].map(link => decodeURIComponent(link.hash.slice(1)));
  broken.push(...links.filter(id => !document.getElementById(id)));
  document.title = JSON.stringify({faults, broken, requests, wide, images: document.images.length});
}, 500));
</script>"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main([str(folder), "--people", "CN=6", "AD=6", "--nprocs", "1"]) == 0
    return folder


def inspect(browse, page, scratch):
    probed = scratch / "probed.html"
    probed.write_text(
        page.read_text(encoding="utf-8").replace("<head>", f"<head>{PROBE}", 1), encoding="utf-8"
    )
    return json.loads(re.search("<title>(.*?)</title>", browse(probed))[1])


def test_no_console_error_request_broken_image_or_sideways_scrolling(browse, demo, tmp_path):
    for name in ("derivatives/sub-001", "derivatives/group", "new-patients/derivatives/sub-001"):
        page = demo / f"{name}.html"
        assert not re.search(
            r'(src|<link[^>]*href)="(?!data:)|url\((?!#|"?data:)', page.read_text(encoding="utf-8")
        )
        found = inspect(browse, page, tmp_path)
        assert found["faults"] == found["broken"] == found["requests"] == found["wide"] == [], name
        assert found["images"] > 2


def test_the_python_examples_run_and_agree_with_the_commands(demo, monkeypatch):
    monkeypatch.chdir(demo)
    manual = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    written = nib.load(next(demo.glob("derivatives/sub-001/ses-M00/pet/*deformable_pet.nii.gz")))
    np.testing.assert_allclose(names["scan"].image.get_fdata(), written.get_fdata(), rtol=1e-3, atol=5)
    summary = pd.read_csv("derivatives/group/summary.tsv", sep="\t")
    assert summary.set_index("model").loc["regional-means", "auc"] == pytest.approx(names["auc"].value)
    assert names["prediction"].used and Path("small-out/sub-001.html").is_file()
