"""Which scans a model is for, and the settings that process them as its own were processed."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from bidsapp.dataset.outputs.provenance import recipe_for
from bidsapp.dataset.people.new_people import Facts, read_facts
from bidsapp.dataset.people.phenotypes import Phenotypes
from bidsapp.dataset.raw.regions import resolve_regions
from bidsapp.dataset.tracers import UNNAMED_PET, Tracer
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.model.saved import SavedModel
from bidsapp.model.storage import users_files
from bidsapp.settings import ParticipantSettings, Settings

_NO_SETTINGS = ("version", "code", "template-people")


def wrong_tracer(model: SavedModel, tracer: Tracer) -> str | None:
    """Why the model does not fit such a scan. One whose own scans named no tracer takes any of their kind."""
    alike = (tracer.modality, tracer.target) == (model.modality, model.recipe["target"])
    if alike and model.tracer in (tracer.name, UNNAMED_PET.name):
        return None
    if alike and tracer.name == UNNAMED_PET.name:
        return (
            f"it names no tracer, and the model is for {model.tracer}. "
            f'If it is that, put "TracerName": "{model.tracer}" in its sidecar'
        )
    return (
        f"its tracer is {tracer.name} ({tracer.modality.upper()}), "
        f"and the model is for {model.tracer} ({model.modality.upper()})"
    )


def differing(model: SavedModel, recipe: dict[str, Any]) -> list[str]:
    """The settings in which a recipe is not the model's."""
    keys = (key for key in recipe | model.recipe if key not in _NO_SETTINGS)
    return [key for key in keys if recipe.get(key) != model.recipe.get(key)]


def other_build(model: SavedModel, recipe: dict[str, Any]) -> list[str]:
    """A warning, if other code followed this recipe."""
    warning = f"The model's scans were processed by another build of neurodx ({model.recipe['version']})."
    return [warning] if recipe["code"] != model.recipe["code"] else []


def facts_for(model: SavedModel, tables: Phenotypes, participant: str, session: str | None) -> Facts:
    """What the model reads of a person in the tables."""
    terms = {name: term for m in model.members if m.source == "scores" for name, term in m.terms.items()}
    usual = {name: (t.mean - (t.limit or 0) / 2, t.mean + (t.limit or 0) / 2) for name, t in terms.items()}
    confounds = {name: any(name in m.categories for m in model.members) for name in model.confound_columns}
    return read_facts(tables, participant, session, usual, confounds)


def settings_of(model: SavedModel, folder: Path, settings: Settings) -> ParticipantSettings:
    """The model's settings. The user may repeat them, but not change them."""
    own = replace(_from_recipe(model, folder), hippocampus_masks=settings.participant.hippocampus_masks)
    recipe = _recipe(model, own)
    if changed := differing(model, recipe):
        raise NeurodxError(
            f"The model in {folder} was made by neurodx {model.recipe['version']}, and this one cannot "
            f"process scans in the same way ({', '.join(changed)}). Use that version, or train again."
        )
    for name in (option.name for option in fields(own) if option.name in settings.given):
        asked: dict[str, Any] = {"ibsi_bin_width": None} if name == "ibsi_bins" else {}
        asked[name] = getattr(settings.participant, name)
        if _recipe(model, replace(own, **asked)) != recipe:
            flag = name.replace("_", "-")
            raise NeurodxError(
                f"--{flag} conflicts with the model, whose scans were processed with {flag}: "
                f"{_shown(recipe.get(flag))}. New scans must be processed alike, so set it nowhere: "
                "not by a flag, a preset or a file.",
                ExitCode.USAGE,
            )
    return own


def _from_recipe(model: SavedModel, folder: Path) -> ParticipantSettings:
    recipe, files = model.recipe, users_files(model, folder)
    named = (
        recipe | {option: str(paths[0]) for option, paths in files.items() if paths} | {"roi": files["roi"]}
    )
    named |= {"feature-set": recipe["feature-set"] or ["none"]}
    named |= {"both-registrations": recipe["registration"] == "affine" and "warp-grid" in recipe}
    plain: dict[str, Any] = {
        key.replace("-", "_"): tuple(own) if isinstance(own, list) else own for key, own in named.items()
    }
    return ParticipantSettings(
        **{o.name: plain[o.name] for o in fields(ParticipantSettings) if o.name in plain}
    )


def _recipe(model: SavedModel, settings: ParticipantSettings) -> dict[str, Any]:
    kind = model.recipe["target"]
    tracer = Tracer(model.tracer, model.modality, kind, window_min=model.recipe.get("usual-window"))
    return recipe_for(tracer, settings, resolve_regions(settings, kind))


def _shown(value: Any) -> str:
    return (
        (" ".join(map(str, value)) or "none")
        if isinstance(value, list)
        else str("default" if value is None else value)
    )
