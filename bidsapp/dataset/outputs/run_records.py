"""A run's settings as a file for `--config`, and what a group run read. Neither holds a user's path."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bidsapp import __version__
from bidsapp.dataset.files import checksum, write_bytes, write_json, write_text
from bidsapp.dataset.outputs.derivatives import COPIES, files_of
from bidsapp.dataset.outputs.provenance import program
from bidsapp.dataset.outputs.region_copies import copies_of
from bidsapp.settings import Settings
from bidsapp.settings.sources import HERE, all_specs

PROVENANCE = "provenance.json"
_TABLES = ("participants", "sessions", "phenotype/[!.]*", "sub-*/sub-*_sessions")


def save_participant_run(settings: Settings, recipe: dict[str, Any]) -> None:
    """`recipe` names the user's images. Labels are left out, since each job of an array has its own."""
    values = asdict(settings.selection) | {"participant_label": (), "session_label": ()}
    values |= asdict(settings.participant)
    for option, paths in copies_of(recipe, Path(HERE, "..", COPIES)).items():
        names = [path.as_posix() for path in paths]
        values[option.replace("-", "_")] = names if option == "roi" else names[0]
    _save(settings.output_dir / "logs/participant.toml", values, settings)


def save_group_run(folder: Path, settings: Settings, scans: Iterable[str]) -> None:
    """Write the settings, and the provenance of the results that will lie beside them. `scans` are names."""
    values = {
        name: sorted(v) if isinstance(v, tuple) else v for name, v in asdict(settings.selection).items()
    }
    used = _save(folder / "settings.toml", values | asdict(settings.group), settings)
    raw, out = settings.bids_dir, settings.output_dir
    tables = (path for stem in _TABLES for end in ("tsv", "json") for path in raw.glob(f"{stem}.{end}"))
    files = [files_of(out, name) for name in scans]
    record = {
        "Use": "Research use only.",
        **program(),
        "Seed": settings.group.random_seed,
        "Settings": used,
        "TablesSHA256": _checksums(tables, raw),
        "ScansSHA256": _checksums(
            (p for own in files for p in (own.qc, own.features, own.image("suvr"))), out
        ),
    }
    write_json(folder / PROVENANCE, record)


def _save(path: Path, values: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Write the options that have a value, and return them. Of a folder, only the name is kept."""
    if source := settings.selection.bids_filter_file:
        copy = path.with_name("bids-filter.json")
        write_bytes(copy, source.read_bytes())
        values = values | {"bids_filter_file": f"{HERE}/{copy.name}"}
    if settings.applied.model:
        # To a model, even a default that is spelt out may be a conflicting request.
        values = values | asdict(settings.applied)
        values = {name: value for name, value in values.items() if value != all_specs()[name].default}
    used = {
        name.replace("_", "-"): value.resolve().name if isinstance(value, Path) else value
        for name, value in values.items()
        if value not in (None, (), [])
    }
    write_text(path, _as_toml(used))
    return used


def _as_toml(values: Mapping[str, Any]) -> str:
    """TOML spells text, numbers, truth values and lists as JSON does."""
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()]
    return f"# Saved by neurodx {__version__}. Give this file to --config to repeat the run.\n" + "".join(
        lines
    )


def _checksums(paths: Iterable[Path], root: Path) -> dict[str, str]:
    return {path.relative_to(root).as_posix(): checksum(path) for path in sorted(paths) if path.is_file()}
