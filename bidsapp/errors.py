"""Errors that users see as one plain message, and the exit status that each one carries."""

from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    """Exit statuses of the BIDS execution specification."""

    OK = 0
    NOT_BIDS = 16
    UNKNOWN_LEVEL = 17
    NO_MATCH = 18
    USAGE = 64
    BAD_DATA = 65
    MISSING_INPUT = 66
    INTERNAL = 70
    CANNOT_CREATE = 73
    IO_ERROR = 74


class NeurodxError(Exception):
    """A fault that the user can mend. The message names the file or option, and the cause."""

    def __init__(self, message: str, exit_code: ExitCode = ExitCode.BAD_DATA) -> None:
        super().__init__(message)
        self.exit_code = exit_code

    def __reduce__(self) -> tuple[type, tuple[str, ExitCode]]:
        return type(self), (str(self), self.exit_code)


class ScanError(NeurodxError):
    """One scan cannot be processed. It costs that scan alone."""


class DerivativesError(NeurodxError):
    """Processed scans are damaged, or cannot be pooled. No other kind of scan quietly stands in for them."""


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def explain(error: Exception) -> NeurodxError:
    """Any exception as a message and an exit status."""
    if isinstance(error, NeurodxError):
        return error
    if isinstance(error, OSError):
        return NeurodxError(f"A file could not be read or written: {error}.", ExitCode.IO_ERROR)
    if isinstance(error, MemoryError):
        return NeurodxError("Memory ran out. Lower --nprocs, or ask for more.", ExitCode.INTERNAL)
    return NeurodxError(
        f"Unexpected {type(error).__name__}: {error}. Run with -v to see where.", ExitCode.INTERNAL
    )
