"""Plain functions as nipype nodes. A failure is a value, so that it reaches us intact under any plugin."""

import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nipype import Node
from nipype.interfaces.base import DynamicTraitedSpec, SimpleInterface, TraitedSpec, isdefined, traits
from nipype.interfaces.io import add_traits

from bidsapp.errors import NeurodxError, explain


@dataclass(frozen=True)
class Failure:
    """What a step gives in place of its result."""

    error: NeurodxError
    traceback: str = ""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """Describe the exception that is being handled."""
        return cls(explain(error), traceback.format_exc())


class _Result(TraitedSpec):
    result = traits.Any()


class Step(SimpleInterface):
    """Calls a function with its constants and its connected inputs."""

    input_spec = DynamicTraitedSpec
    output_spec = _Result
    # nipype must not take a failure, or a result from older code, out of its cache.
    _always_run = True

    def __init__(self, function: Callable[..., Any], constants: dict[str, Any], takes_failures: bool) -> None:
        super().__init__()
        self.function, self.constants, self.takes_failures = function, constants, takes_failures
        self.failure: Failure | None = None
        add_traits(
            self.inputs, [name for name in inspect.signature(function).parameters if name not in constants]
        )

    def _run_interface(self, runtime: Any) -> Any:
        connected = {name: value for name, value in self.inputs.trait_get().items() if isdefined(value)}
        self._results["result"] = self.failure or self._call(connected)
        return runtime

    def _call(self, connected: dict[str, Any]) -> Any:
        for value in () if self.takes_failures else connected.values():
            # A Merge node hands on several results as one list.
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, Failure):
                    return item
        try:
            return self.function(**self.constants, **connected)
        except Exception as error:
            return Failure.of(error)


def step(
    name: str, function: Callable[..., Any], /, *, takes_failures: bool = False, **constants: Any
) -> Node:
    """A node that calls a module's function. Its output is `result`; its inputs are the other parameters.

    A step that is given a `Failure` hands it on without running, unless it `takes_failures`. Results travel
    as compressed pickles, so large arrays belong in files: a step runs in a work folder of its own.
    """
    return Node(Step(function, constants, takes_failures), name=name)
