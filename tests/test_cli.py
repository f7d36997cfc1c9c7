import os
import subprocess
import sys
from pathlib import Path

import pytest

from bidsapp import __version__
from bidsapp.cli import main, parse
from bidsapp.settings import Settings


def settings_of(*flags, level="participant"):
    return parse(["bids", "out", level, *map(str, flags)])[1]


def test_no_flag_gives_the_declared_defaults():
    assert settings_of() == Settings(Path("bids").absolute(), Path("out").absolute())


def test_the_spellings_of_other_bids_apps():
    hyphens = "--participant-label 01 sub-02 --nprocs 3 --work-dir w --skip-bids-validation --omp-nthreads 4"
    others = (
        "--participant_label 01 --subject-label sub-02 --n_cpus=3 -w w --skip_bids_validator --omp_nthreads 4"
    )
    settings = settings_of(*hyphens.split())
    assert settings == settings_of(*others.split())
    assert (settings.selection.participant_label, settings.execution.nprocs) == (("01", "sub-02"), 3)
    assert settings_of("--mem_mb", 900, "--nthreads", 2) == settings_of("--mem", 900, "--nprocs", 2)
    assert [parse(["a", "b", level])[0] for level in ("subject", "dataset")] == ["participant", "group"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 64, "required"),
        ("a b session", 17, "participant or group"),
        ("a b participant --fwmh 8", 64, "Did you mean --fwhm?"),
        ("a b participant --partcipant_label 01", 64, "Did you mean --participant-label?"),
        ("a b participant --registration afine", 64, "Did you mean affine?"),
        ("a b participant --fwhm nan", 64, "must be a number"),
        ("a b participant --fwhm -1", 64, "at least 0"),
        ("a b participant --nprocs 1.5", 64, "whole number"),
        ("a b participant --warp-grid 3 4", 64, "3 arguments"),
        ("a b participant --frame-window 60 30", 64, "start first"),
        ("a b participant --participant-label 01,02", 64, "not a BIDS label"),
        ("a b participant --mem lots", 64, "such as 8G"),
        ("a b participant --preset spect", 64, "spect-pca-fda"),
        ("a b participant --config absent.toml", 66, "absent.toml"),
        ("a b group --reports-only", 64, "participant level"),
        ("absent b participant", 66, "does not exist"),
        ("a b participant", 16, "not a BIDS data set"),
        ("a a participant", 64, "among the raw data"),
        ("a a/out participant", 64, "among the raw data"),
        ("a a/out group", 64, "among the raw data"),
        ("a b participant -w a/work", 64, "among the raw data"),
    ],
)
def test_mistakes_get_one_line_and_their_status(arguments, status, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a").mkdir()
    assert main(arguments.split()) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert list(tmp_path.rglob("*")) == [tmp_path / "a"]


def test_a_flag_of_the_other_level_is_not_ignored_silently(caplog):
    settings_of("--fwhm", 8, level="group")
    assert "Only the participant level uses --fwhm" in caplog.text


@pytest.mark.parametrize(("flag", "words"), [("--help", "--reference-region"), ("--version", __version__)])
def test_help_imports_nothing_heavy(flag, words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bidsapp", flag], capture_output=True, text=True
    )
    assert done.returncode == 0 and words in done.stdout
    assert "numpy" not in done.stderr


def test_the_participant_level_keeps_its_kernels_in_the_chosen_cache_and_needs_no_pandas(tmp_path):
    (tmp_path / "bids").mkdir()
    script = (
        "import sys; from bidsapp.cli import main; main(['bids', 'out', 'participant']);"
        "from bidsapp.imaging.kernels import convolve;"
        "print('pandas' in sys.modules, convolve.stats.cache_path)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(tmp_path)
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert said.startswith(f"False {tmp_path / 'neurodx' / 'kernels-'}")
