"""Faults, and then the files of a clean run. A kill comes at a counted change of a file, never at a time."""

import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tomllib
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from bidsapp import __version__, compare
from bidsapp.cli import main
from bidsapp.dataset.files import write_bytes
from bidsapp.dataset.outputs.group_outputs import publish
from bidsapp.simulate import write_cohort
from bidsapp.template import bundled, space

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the jobs are forked")

QUICK = ("--feature-set", "none", "--fwhm", "9")
GROUP = ("--analysis", "pca-fda", "--repeats", "1", "--permutations", "0", "--random-seed", "7")
TWO = ("--participant-label", "002", "003")
KILLED = -signal.SIGKILL


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256(path.read_bytes()).hexdigest() for path in files}


def stamps(folder, pattern="*"):
    return {path: path.stat().st_mtime_ns for path in folder.rglob(pattern)}


def start(function, fault=lambda: None):
    """A job in a process group of its own. Forking spares it the imports."""

    def job():
        os.setpgid(0, 0)
        fault()
        sys.exit(function())

    process = multiprocessing.get_context("fork").Process(target=job)
    process.start()
    return process


def status(process):
    process.join()
    return process.exitcode


def kill_at(moment, folder, whole_job=True, name="", how=signal.SIGKILL):
    """A signal before the job's so-manieth rename or removal of a file in `folder`."""
    count = multiprocessing.get_context("fork").Value("i", 0)

    def hook(event, arguments):
        if event in ("os.rename", "os.remove") and os.path.lexists(arguments[0]):
            path = str(arguments[event == "os.rename"])
            if path.startswith(str(folder)) and name in path:
                count.value += 1
                if count.value == moment:
                    os.kill(0 if whole_job else os.getpid(), how)

    return lambda: sys.addaudithook(hook)


def room_for(size):
    """The kernel then refuses a write part way through, as it does on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Site:
    """Ten people with SPECT, one of them with a T1w, and an eleventh whose scan is cut short."""

    def __init__(self, root):
        self.root, self.bids = root, root / "bids"
        write_cohort(self.bids, counts={"CN": 5, "AD": 5}, modality="spect")
        for session in self.bids.glob("sub-*/ses-*"):
            if session.name != "ses-M00":
                shutil.rmtree(session)
        write_cohort(root / "mri", counts={"CN": 1}, modality=None, mri=["T1w"])
        shutil.copytree(root / "mri/sub-001/ses-M00/anat", self.bids / "sub-001/ses-M00/anat")
        (self.bids / "sub-bad/pet").mkdir(parents=True)
        image = min(self.bids.glob("sub-002/*/pet/*.nii.gz")).read_bytes()
        (self.bids / "sub-bad/pet/sub-bad_trc-ECD_pet.nii.gz").write_bytes(image[: len(image) // 2])

    def run(self, out, level, *flags):
        return main([str(part) for part in (self.bids, self.root / out, level, "--nprocs", 1, *flags)])

    def start(self, out, level, *flags, fault=lambda: None):
        return start(lambda: self.run(out, level, *flags), fault)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    raw = contents(site.bids), stamps(site.bids)
    # In this process, so that the jobs are forked with their kernels loaded.
    (site.root / "linear.yml").write_text("plugin: Linear")
    site.linear = ("--use-plugin", site.root / "linear.yml")
    site.status = site.run("clean", "participant", *QUICK, *site.linear)
    site.clean = contents(site.root / "clean")
    assert site.run("two", "participant", *QUICK, *TWO) == 0
    site.two = contents(site.root / "two")
    yield site
    assert (contents(site.bids), stamps(site.bids)) == raw, "the input was written to"


@pytest.fixture(scope="module")
def grouped(site):
    shutil.copytree(site.root / "clean", site.root / "grouped")
    assert site.run("grouped", "group", *GROUP, *site.linear) == 0
    return site.root / "grouped"


def test_a_corrupt_scan_changes_nothing_of_the_good_ones(site):
    assert site.status == 65
    assert [name for name in site.clean if "sub-bad/" in name] == ["sub-bad/pet/sub-bad_trc-ECD_qc.json"]
    assert {item for item in site.two.items() if "CITATION" not in item[0]} <= site.clean.items()


def test_sixteen_jobs_at_once_give_the_bytes_of_one(site):
    labels = [f"{number:03}" for number in (*range(10, 0, -1), 2, 2, 3, 4)] + ["bad", "bad"]
    flags = (*QUICK, "-w", site.root / "work", "--participant-label")
    jobs = [site.start("many", "participant", *flags, label) for label in labels]
    assert [status(job) for job in jobs] == [0] * 14 + [65] * 2
    assert contents(site.root / "many") == site.clean


@pytest.mark.parametrize("moment", random.Random(0).sample(range(1, 23), 5))
def test_a_rerun_after_a_kill_keeps_what_was_finished_and_ends_as_a_clean_run(site, moment):
    out = site.root / f"killed-{moment}"
    assert status(site.start(out, "participant", *QUICK, *TWO, fault=kill_at(moment, out))) == KILLED
    hidden = {name for name, _ in contents(out).items() - site.two.items()}
    assert len(hidden) == 1 and hidden.pop().endswith(".partial")
    finished = {
        path: path.stat().st_mtime_ns for qc in out.rglob("*_qc.json") for path in qc.parent.iterdir()
    }
    assert site.run(out, "participant", *QUICK, *TWO) == 0
    assert contents(out) == site.two
    assert finished.items() <= stamps(out).items()


def test_a_kill_before_the_page_leaves_no_older_page_or_methods_text(site):
    out, flags = site.root / "changed", ("--participant-label", "002")
    assert site.run(out, "participant", "--feature-set", "none", *flags) == 0
    fault = kill_at(2, out, name="sub-002.html")
    assert status(site.start(out, "participant", *QUICK, *flags, fault=fault)) == KILLED
    finished = stamps(out / "sub-002", "sub-*")
    assert site.run(out, "participant", *QUICK, *flags) == 0
    assert contents(out) == {name: own for name, own in site.two.items() if "sub-003" not in name}
    assert stamps(out / "sub-002", "sub-*") == finished


def test_a_job_that_is_told_to_end_takes_its_temporary_files_with_it(site, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    out = site.root / "ended"
    fault = kill_at(1, out, name="suvr_pet.nii.gz", how=signal.SIGTERM)
    assert status(site.start(out, "participant", *QUICK, *TWO, fault=fault)) == 130
    assert not list(tmp_path.iterdir())
    assert site.run(out, "participant", *QUICK, *TWO) == 0
    assert contents(out) == site.two


def test_a_worker_that_dies_in_a_write_costs_one_scan(site):
    out = site.root / "died"
    fault = kill_at(1, out, whole_job=False, name="suvr_pet.nii.gz")
    assert status(site.start(out, "participant", *QUICK, *TWO, fault=fault)) == 65
    assert sorted(json.loads(qc.read_text())["processed"] for qc in out.rglob("*_qc.json")) == [False, True]
    assert not list(out.rglob("*.partial"))
    assert site.run(out, "participant", *QUICK, *TWO) == 0
    assert contents(out) == site.two


@pytest.mark.parametrize("size", [100, 100_000])
def test_a_full_disk(site, size):
    out = site.root / f"full-{size}"
    assert status(site.start(out, "participant", *QUICK, *TWO, fault=room_for(size))) == 74
    assert all(name.endswith(("_qc.json", ".html")) for name, _ in contents(out).items() - site.two.items())
    assert not any(str(site.root) in path.read_text() for path in out.rglob("sub-*.*"))
    assert site.run(out, "participant", *QUICK, *TWO) == 0
    assert contents(out) == site.two


def test_a_writer_outlasts_another_jobs_sweep(tmp_path, monkeypatch):
    replace, swept = Path.replace, []

    def after_a_sweep(partial, path):
        if not swept:
            swept.append(partial.unlink())
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", after_a_sweep)
    write_bytes(tmp_path / "file", b"whole")
    assert swept and [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


@pytest.mark.parametrize("level", ["participant", "group"])
def test_another_programs_output_is_refused(site, level, tmp_path):
    (tmp_path / "dataset_description.json").write_text('{"GeneratedBy": [{"Name": "PETPrep"}]}')
    before = stamps(tmp_path)
    assert site.run(tmp_path, level) == 73
    assert stamps(tmp_path) == before


def test_the_group_level_is_killed_as_it_publishes_and_repeated_from_its_saved_settings(site, grouped):
    out = Path(shutil.copytree(grouped, site.root / "regrouped"))
    flags = ("--config", grouped / "group/settings.toml")
    fault = kill_at(len(list(out.glob("group/**/*.*"))) + 10, out)
    assert status(site.start(out, "group", *flags, fault=fault)) == KILLED
    assert not (out / "group.html").exists() and not (out / "group/summary.tsv").exists()
    assert all(name.endswith(".partial") for name, _ in contents(out).items() - contents(grouped).items())
    assert compare.main([str(grouped), str(out)]) == 1
    # A new interpreter, with another order of sets and other workers.
    command = [sys.executable, "-m", "bidsapp", site.bids, out, "group", "--nprocs", "2", *flags]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert contents(out) == contents(grouped)


def test_publishing_never_mixes_two_runs_whenever_it_is_killed_or_out_of_room(tmp_path):
    for run, names in {"old": ["gone/a.tsv", "z/b.tsv"], "new": ["added/c.tsv", "z/b.tsv"]}.items():
        for name in (*names, "summary.tsv"):
            write_bytes(tmp_path / run / name, run.encode() * 1000)
        publish(tmp_path / f"{run}-out", [tmp_path / run], run)
    old, new = contents(tmp_path / "old-out"), contents(tmp_path / "new-out")

    def interrupted(name, fault):
        out = Path(shutil.copytree(tmp_path / "old-out", tmp_path / name))
        return out, status(start(lambda: publish(out, [tmp_path / "new"], "new"), fault))

    out, ended = interrupted("full", room_for(2000))
    assert ended != 0 and contents(out) == old
    for moment in range(1, 12):
        out, ended = interrupted(str(moment), kill_at(moment, tmp_path))
        left = {item for item in contents(out).items() if item[0].endswith((".tsv", ".html"))}
        assert ended == KILLED and (left <= old.items() or left <= new.items())
        assert "group/summary.tsv" not in dict(left) or len(left) >= 3
        publish(out, [tmp_path / "new"], "new")
        assert contents(out) == new


def test_provenance(site, grouped):
    record = json.loads((grouped / "group/provenance.json").read_text())
    assert (record["Version"], record["Seed"], record["Settings"]["repeats"]) == (__version__, 7, 1)
    assert record["Libraries"]["scikit-learn"] == version("scikit-learn")
    raw = contents(site.bids)
    assert "participants.tsv" in record["TablesSHA256"] and record["TablesSHA256"].items() <= raw.items()
    assert len(record["ScansSHA256"]) == 30 and record["ScansSHA256"].items() <= site.clean.items()
    for name in (name for name in record["ScansSHA256"] if name.endswith("_qc.json")):
        scan = json.loads((grouped / name).read_text())
        assert scan["source_sha256"] == raw[scan["source"].removeprefix("bids:raw:")]
        assert (scan["recipe"]["fwhm"], scan["libraries"]["numpy"]) == (9, np.__version__)
    assert not any(site.root.name.encode() in (grouped / name).read_bytes() for name in contents(grouped))


def test_saved_settings_repeat_a_run_without_the_users_files_or_their_paths(site, tmp_path, monkeypatch):
    private = tmp_path / "private"
    private.mkdir()
    monkeypatch.chdir(private)
    pons = bundled.mask("pons")
    images = {"ref": pons, 'é "roi"': pons, "atlas": 5 * pons, "target": bundled.image("target-perfusion")}
    for name, data in images.items():
        nib.Nifti1Image(np.float32(data), space.AFFINE).to_filename(f"{name}.nii")
    Path("atlas.tsv").write_text("index\tname\n5\tbridge\n")
    Path("target.json").write_text('{"AveragedScans": ["sub-private1", "sub-private2"]}')
    Path("filter.json").write_text('{"pet": {"subject": "002"}}')
    flags = (
        "--preset spect-pca-fda --skip-mri --template target.nii --atlas atlas.nii --reference-region ref.nii"
    )
    files = ("--roi", private / 'é "roi".nii', "--bids-filter-file", "filter.json")
    assert site.run(tmp_path / "first", "participant", *flags.split(), *files, *QUICK) == 0
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(private)
    assert site.run(tmp_path / "again", "participant", "--config", "first/logs/participant.toml") == 0
    assert contents(tmp_path / "again") == contents(tmp_path / "first")
    assert tomllib.loads(Path("first/logs/participant.toml").read_text())["both-registrations"]
    for name in contents(tmp_path / "first"):
        content = Path("first", name).read_bytes()
        assert not any(word.encode() in content for word in ("private", tmp_path.name, site.root.name))
