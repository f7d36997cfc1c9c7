"""Running a workflow: its work folder, its plugin and its progress bar."""

import logging
import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nipype.pipeline.plugins
from nipype import Workflow
from nipype.pipeline.plugins.base import GraphPluginBase, SGELikeBatchManagerBase
from tqdm import tqdm

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import Execution
from bidsapp.settings.environment import worker_count
from bidsapp.workflows.engine.pool import PoolPlugin
from bidsapp.workflows.engine.steps import Failure, Step, step

__all__ = ["Failure", "run", "step"]

log = logging.getLogger(__name__)


class _Progress(tqdm):
    monitor_interval = 0  # No thread, since workers are forked.


def run(workflow: Workflow, execution: Execution, *, keep_going: bool = False) -> dict[str, Any]:
    """Run a workflow of `step` nodes, and return the result of each by its name.

    The first failure is raised as a NeurodxError, once all other work is done. With `keep_going` it is
    returned as that step's result instead. A temporary work folder is gone on return.
    """
    logging.getLogger("nipype.workflow").setLevel(logging.INFO if execution.verbose else logging.ERROR)
    total = len(workflow.list_node_names())
    if not total:
        return {}
    with (
        _work_folder(execution.work_dir, keep=execution.write_graph) as folder,
        _Progress(total=total, desc=workflow.name, unit="step", delay=1, leave=False, disable=None) as bar,
    ):
        plugin = _plugin(execution, lambda node, status: bar.update(status != "start"))
        workflow.base_dir = folder
        workflow.config["execution"] = {
            "crashdump_dir": folder,
            "crashfile_format": "txt",
            "create_report": "false",
            "remove_unnecessary_outputs": "false",
            # A scheduler is asked about each job at each poll, and a shared disk may show a result late.
            "poll_sleep_duration": 5 if isinstance(plugin, SGELikeBatchManagerBase) else 0.2,
            "job_finished_timeout": 60,
        }
        if execution.write_graph:
            log.info("The graph is in %s", workflow.write_graph(format="dot"))
        try:
            graph = workflow.run(plugin)
        except (RuntimeError, IndexError) as error:  # The latter is all that nipype tells of a refusal.
            if execution.use_plugin is None:
                raise
            raise NeurodxError(
                f"{execution.use_plugin}: a job was refused or killed. Check the 'plugin_args', such as the "
                "partition and the limits, and the jobs' logs in the work folder. -v shows more.",
                ExitCode.INTERNAL,
            ) from error
        steps = (node for node in graph if isinstance(node.interface, Step))
        results = {node.name: node.result.outputs.result for node in steps}
    failure = next((result for result in results.values() if isinstance(result, Failure)), None)
    if failure and not keep_going:
        raise failure.error from RuntimeError(failure.traceback)
    return results


@contextmanager
def _work_folder(parent: Path | None, keep: bool) -> Iterator[str]:
    """A folder for this run alone, so that jobs can share `parent` and nothing stale is ever found in it."""
    if parent is None and not keep:
        with tempfile.TemporaryDirectory(prefix="neurodx-") as folder:
            yield folder
        return
    parent = parent or Path(tempfile.gettempdir())
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.mkdtemp(prefix="neurodx-", dir=parent.absolute())
    except OSError as error:
        raise NeurodxError(
            f"Cannot create the work folder {parent}: {error.strerror}.", ExitCode.CANNOT_CREATE
        ) from error
    yield folder


def _plugin(execution: Execution, status_callback: Any) -> Any:
    arguments = {"n_procs": worker_count(execution), "status_callback": status_callback}
    if execution.use_plugin is None:
        return PoolPlugin(arguments)

    import yaml

    try:
        choice = yaml.safe_load(execution.use_plugin.read_bytes())
        plugin = getattr(nipype.pipeline.plugins, f"{choice['plugin']}Plugin")
        arguments |= choice.get("plugin_args") or {}
    except (OSError, yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise NeurodxError(
            f"{execution.use_plugin} must name a nipype 'plugin', and may give its 'plugin_args': {error}",
            ExitCode.USAGE,
        ) from error
    if issubclass(plugin, GraphPluginBase):
        raise NeurodxError(
            f"{execution.use_plugin}: {choice['plugin']} returns before its jobs end. Choose another plugin.",
            ExitCode.USAGE,
        )
    if issubclass(plugin, SGELikeBatchManagerBase):
        _check_shared_folder(execution, choice["plugin"])
        os.environ.setdefault("LOGNAME", "neurodx")  # nipype names the jobs after it.
    return plugin(plugin_args=arguments)


def _check_shared_folder(execution: Execution, plugin: str) -> None:
    """nipype writes the work folder's path into the shell command that submits a job, unquoted."""
    if execution.work_dir is None:
        fault = "needs -w, on a disk that all nodes share"
    elif shlex.quote(folder := str(execution.work_dir.absolute())) != folder:
        fault = f"needs a -w whose path has only plain letters, digits and / . _ -, unlike {folder}"
    else:
        return
    raise NeurodxError(f"{execution.use_plugin}: {plugin} {fault}.", ExitCode.USAGE)
