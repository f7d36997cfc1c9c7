"""A nipype plugin for short steps: it never polls, and it outlives a worker that dies."""

import heapq
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

import networkx as nx
from nipype import Node
from nipype.pipeline.plugins.base import PluginBase
from threadpoolctl import threadpool_limits

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings.environment import ONE_THREAD
from bidsapp.workflows.engine.steps import Failure, Step


class PoolPlugin(PluginBase):
    """Runs a graph on up to `n_procs` worker processes, and finishes one branch before it starts another."""

    def run(self, graph: nx.DiGraph, config: Any, updatehash: bool = False) -> None:
        waiting = dict(graph.in_degree)
        ready = sorted((0, node.index, node) for node, count in waiting.items() if not count)
        depth = {
            node: level for level, nodes in enumerate(nx.topological_generations(graph)) for node in nodes
        }
        idle: list[_Worker] = []
        busy: dict[Any, _Worker] = {}
        try:
            while ready or busy:
                while ready and len(busy) < self.plugin_args["n_procs"]:
                    worker = idle.pop() if idle else _Worker()
                    busy[worker.pipe] = worker
                    worker.start(heapq.heappop(ready)[-1])
                for pipe in wait(list(busy)):
                    worker = busy.pop(pipe)
                    if worker.finish():
                        idle.append(worker)
                    self._status_callback(worker.node, "end")
                    for node in graph.successors(worker.node):
                        waiting[node] -= 1
                        if not waiting[node]:
                            heapq.heappush(ready, (-depth[node], node.index, node))
        finally:
            for worker in (*idle, *busy.values()):
                worker.stop()


class _Worker:
    """One process with a pipe of its own, so that its death touches no other."""

    def __init__(self) -> None:
        # Forking saves each worker a second of imports. It is safe while kernels run on one thread.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, self.pipe))
        self.process.start()
        theirs.close()

    def start(self, node: Node) -> None:
        self.node = node
        with suppress(ConnectionError):  # If the worker died while idle, `finish` reports it.
            self.pipe.send(node)

    def finish(self) -> bool:
        """Wait for the node, and tell whether the worker is still alive."""
        try:
            failure = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.stop()
            self._record_death()
            return False
        if failure:
            raise failure.error from RuntimeError(failure.traceback)
        return True

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def _record_death(self) -> None:
        """Give the node a failure for a result, so that the steps after it can deal with it."""
        error = NeurodxError(
            f"The worker process died (status {self.process.exitcode}). If memory ran out, lower --nprocs.",
            ExitCode.INTERNAL,
        )
        if not isinstance(self.node.interface, Step):
            raise error
        self.node.interface.failure = Failure(error)
        self.node.run()


def _serve(pipe: Any, parents_end: Any) -> None:
    parents_end.close()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    try:
        while True:
            pipe.send(_attempt(pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _end_with_parent() -> None:
    """The worker of a killed run must not go on writing among the files of the next."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _attempt(node: Node) -> Failure | None:
    """Steps keep their own failures. This catches those of nipype itself, such as a full work folder."""
    try:
        node.run()
    except Exception as error:
        return Failure.of(error)
    return None
