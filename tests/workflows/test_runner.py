"""Covers steps and pool too."""

import os
import signal
from pathlib import Path

import pytest
from nipype import Workflow
from threadpoolctl import threadpool_info

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import Execution
from bidsapp.workflows.engine.runner import Failure, run, step


def produce(value):
    if value == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if value == "refuse":
        raise NeurodxError("a plain reason", ExitCode.NO_MATCH)
    return 1 / value


def double(value):
    return 2 * value


def chains(*values, **options):
    workflow = Workflow("test")
    for number, value in enumerate(values):
        workflow.connect(
            step(f"a{number}", produce, value=value), "result", step(f"b{number}", double, **options), "value"
        )
    return workflow


def alone(function):
    workflow = Workflow("test")
    workflow.add_nodes([step("only", function)])
    return workflow


def threads():
    return {pool["num_threads"] for pool in threadpool_info()}


@pytest.mark.parametrize("nprocs", [1, 2])
def test_a_fault_or_a_dead_worker_costs_its_own_branch(nprocs):
    results = run(chains(1, "die", 0, "die", "refuse", 4), Execution(nprocs=nprocs), keep_going=True)
    assert (results["b0"], results["b5"]) == (2, 0.5)
    assert "died" in str(results["b1"].error) and "died" in str(results["b3"].error)
    assert isinstance(results["b2"], Failure) and "1 / value" in results["b2"].traceback
    assert str(results["b4"].error) == "a plain reason"


@pytest.mark.parametrize("plugin", [None, "plugin: Linear", "plugin: MultiProc\nplugin_args: {n_procs: 1}"])
def test_an_error_arrives_intact_under_any_plugin(plugin, tmp_path, monkeypatch):
    (tmp_path / "plugin.yml").write_text(plugin or "")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NeurodxError, match=r"^a plain reason$") as caught:
        run(chains(1, "refuse"), Execution(nprocs=1, use_plugin=plugin and Path("plugin.yml")))
    assert caught.value.exit_code == ExitCode.NO_MATCH
    assert [path.name for path in Path.cwd().iterdir()] == ["plugin.yml"]


@pytest.mark.parametrize(
    "text", ["plugin: Dask", "Linear", "plugin: [", "plugin: SLURMGraph", "plugin: SLURM"]
)
def test_a_bad_plugin_file_is_named(text, tmp_path):
    (tmp_path / "plugin.yml").write_text(text)
    with pytest.raises(NeurodxError, match=r"plugin\.yml"):
        run(chains(1), Execution(use_plugin=tmp_path / "plugin.yml"))


def test_a_schedulers_refusal_is_told(tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho no such partition >&2\nexit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    (tmp_path / "plugin.yml").write_text("{plugin: SLURM, plugin_args: {max_tries: 0}}")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("LOGNAME", raising=False)
    with pytest.raises(NeurodxError, match=r"plugin\.yml: a job was refused"):
        run(chains(1), Execution(use_plugin=tmp_path / "plugin.yml", work_dir=tmp_path))


@pytest.mark.parametrize("name", ["my work", "a;b", "$HOME"])
def test_a_work_folder_that_a_shell_would_misread_reaches_no_scheduler(name, tmp_path):
    (tmp_path / "plugin.yml").write_text("plugin: SLURM")
    with pytest.raises(NeurodxError, match="only plain letters"):
        run(chains(1), Execution(use_plugin=tmp_path / "plugin.yml", work_dir=tmp_path / name))
    assert not list(tmp_path.rglob("*.sh"))


def test_runs_share_a_work_folder_but_no_file_and_a_temporary_one_is_removed(tmp_path):
    execution = Execution(work_dir=tmp_path, write_graph=True)
    first, second = (Path(run(alone(os.getcwd), execution)["only"]) for _ in range(2))
    assert first != second and first.is_relative_to(tmp_path) and second.is_dir()
    assert len(list(tmp_path.rglob("graph.dot"))) == 2
    assert not Path(run(alone(os.getcwd), Execution())["only"]).exists()


def test_workers_use_one_thread_and_send_no_telemetry():
    assert run(alone(threads), Execution())["only"] == {1}
    assert os.environ["NIPYPE_NO_ET"] == "1"
