"""Settings from a preset, a TOML file and the command line. Each overrides those before it."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.settings import Applied, Execution, GroupSettings, ParticipantSettings, Selection, Settings
from bidsapp.settings.environment import megabytes
from bidsapp.settings.option import declared, option
from bidsapp.settings.values import Spec, suggest

PRESETS = Path(__file__).parent / "presets"
HERE = "{here}"
"""At the start of a path in a TOML file: the folder of that file."""


@dataclass(frozen=True)
class Files:
    """Where settings come from. The command line overrides the file, and the file the preset."""

    preset: str | None = option(None, "A paper's recipe, such as spect-pca-fda.", metavar="NAME")
    config: Path | None = option(None, "TOML file of options, such as 'fwhm = 8'.", metavar="FILE")


TITLES = {
    Selection: "Selection",
    ParticipantSettings: "Participant level",
    GroupSettings: "Group level",
    Applied: "A saved model",
    Files: "Presets and files",
    Execution: "Execution",
}


@cache
def specs(section: type) -> tuple[Spec, ...]:
    """The options of a settings class."""
    return tuple(Spec.of(*field) for field in declared(section))


def all_specs() -> dict[str, Spec]:
    """Every option by its field's name."""
    return {spec.name: spec for section in TITLES for spec in specs(section)}


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def assemble(bids_dir: Path, output_dir: Path, typed: Mapping[str, Any]) -> Settings:
    """Settings from the command line's raw values, and from the files that they name."""
    given = {name: all_specs()[name].parse(value, all_specs()[name].flag) for name, value in typed.items()}
    values = (_read_toml(given["config"]) if "config" in given else {}) | given
    if name := values.get("preset"):
        if name not in preset_names():
            raise NeurodxError(
                f"--preset must be one of {', '.join(preset_names())}, not {name!r}.", ExitCode.USAGE
            )
        values = _read_toml(PRESETS / f"{name}.toml") | values
    for name in ("participant_label", "session_label"):
        if name in values:
            values[name] = tuple(label for text in values[name] for label in _labels(text))
    _check_together(values)

    def fill(section: type) -> Any:
        return section(**{spec.name: values[spec.name] for spec in specs(section) if spec.name in values})

    sections = map(fill, (Selection, Execution, ParticipantSettings, GroupSettings, Applied))
    return replace(Settings(bids_dir, output_dir, *sections), given=frozenset(values))


def _check_together(values: Mapping[str, Any]) -> None:
    """What no single declaration can tell."""
    if (window := values.get("frame_window")) and window[0] >= window[1]:
        raise NeurodxError("--frame-window must give its start first, and then a later end.", ExitCode.USAGE)
    if {"ibsi_bins", "ibsi_bin_width"} <= values.keys():
        raise NeurodxError("Give --ibsi-bins or --ibsi-bin-width, not both.", ExitCode.USAGE)
    if "none" in (sets := values.get("feature_set", ())) and len(sets) > 1:
        raise NeurodxError("--feature-set none cannot go with a feature set.", ExitCode.USAGE)
    if "prevalence" in values and "model" not in values:
        raise NeurodxError("--prevalence is the prior of a saved model: add --model.", ExitCode.USAGE)
    if "model" in values and values.get("reports_only"):
        raise NeurodxError("--reports-only applies no model: leave out one of the two.", ExitCode.USAGE)
    if "mem" in values:
        megabytes(values["mem"])


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise NeurodxError(f"{path} is not valid TOML: {error}.", ExitCode.USAGE) from error
    known = {name: spec for name, spec in all_specs().items() if name != "config"}
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            hint = suggest(key, (spec.flag[2:] for spec in known.values()))
            hint = " Options stand at the top, under no heading." if isinstance(value, dict) else hint
            raise NeurodxError(f"{path}: there is no option {key!r}.{hint}", ExitCode.USAGE)
        if name in values:
            raise NeurodxError(f"{path} gives {key} twice.", ExitCode.USAGE)
        values[name] = known[name].parse(_anchored(value, path.absolute().parent), f"{path}: {key}")
    return values


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    if isinstance(value, str) and value.startswith(f"{HERE}/"):
        return str(folder / value.removeprefix(f"{HERE}/"))
    return value


def _labels(text: str) -> list[str]:
    """A label has no dot or slash, so what has one is a file of labels."""
    labels = _read_text(Path(text)).split() if re.search(r"[./]", text.rstrip("/")) else [text.rstrip("/")]
    for label in labels or [""]:
        if not re.fullmatch(r"(sub-|ses-)?[A-Za-z0-9+]+", label):
            raise NeurodxError(
                f"{text}: {label!r} is not a BIDS label. Give letters and digits, and spaces between.",
                ExitCode.USAGE,
            )
    return labels


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise NeurodxError(f"Cannot read {path}: {error.strerror}.", ExitCode.MISSING_INPUT) from error
    except UnicodeDecodeError as error:
        raise NeurodxError(f"{path} is not UTF-8 text.", ExitCode.USAGE) from error
