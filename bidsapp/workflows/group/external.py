"""`group --model`: the checks that make a validation external, and its one step."""

import logging
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
from nipype import Workflow

from bidsapp.analyses.core.study import Study
from bidsapp.analyses.ensemble.external import validate
from bidsapp.dataset.cohort.gather import Cohort, gather_cohort
from bidsapp.dataset.cohort.scan_choice import choose_scans, processed_of
from bidsapp.dataset.outputs.group_outputs import GROUP
from bidsapp.dataset.people.phenotypes import read_phenotypes
from bidsapp.dataset.people.tables import fold
from bidsapp.dataset.people.visits import is_late
from bidsapp.dataset.tracers import Tracer
from bidsapp.errors import ExitCode, NeurodxError, listed
from bidsapp.learning.validation.splits import Splits
from bidsapp.model import Person, SavedModel, load_model
from bidsapp.model.processing import differing, facts_for, other_build, wrong_tracer
from bidsapp.model.seen import marks_of
from bidsapp.settings import GroupSettings, Settings
from bidsapp.workflows.engine.runner import step
from bidsapp.workflows.group.steps import Staged, finish, gather_features, record_run, save

log = logging.getLogger(__name__)

CLASS_OPTIONS = ("label_column", "contrast", "converted_within", "conversion", "visit_window")


def external_workflow(folder: Path, settings: Settings) -> Workflow:
    """The graph, whose one step is `finish`. All that can be refused is refused before it runs."""
    model, output_dir = load_model(folder), settings.output_dir.absolute()
    if folder.resolve().is_relative_to((output_dir / GROUP).resolve()):
        raise NeurodxError(
            f"--model {folder} is among the results of {output_dir}, which this run would replace. "
            "Validate it on other people, in an output folder of their own.",
            ExitCode.USAGE,
        )
    group = _class_options(settings)
    cohort = _same_processing(_cohort(model, replace(settings, group=group)), model, folder)
    _refuse_seen(cohort, model)
    for warning in cohort.warnings:
        log.warning("%s", warning)
    known = _people(cohort, model, settings)
    scores = pd.DataFrame(
        [known[name].scores for name in cohort.people.index], cohort.people.index, dtype=float
    )
    (contrast,), rows = cohort.contrasts, np.arange(len(cohort.people))
    splits = Splits("external", (cohort.people["label"] == contrast.case).to_numpy(bool), (rows,), 1)
    study = Study(replace(cohort, scores=scores), contrast, group, rows, splits, 0)
    settings = replace(settings, applied=replace(settings.applied, model=folder.absolute()))
    workflow = Workflow("validation")
    workflow.add_nodes(
        [step("finish", report, folder=folder.absolute(), study=study, known=known, settings=settings)]
    )
    return workflow


def report(folder: Path, study: Study, known: dict[str, Person], settings: Settings) -> list[str]:
    """Apply the model, and replace the last run's files and page. Returns the lines for the terminal."""
    root = gather_features(study.cohort)
    part = save(root, study, "ensemble", "The saved model", validate(study, load_model(folder), known))
    staged = [Staged(study.contrast.folder, part, root)]
    return finish(study.cohort.output_dir, [study], staged, root, record_run(settings, study.cohort))


def _class_options(settings: Settings) -> GroupSettings:
    """Only the options that make the classes apply. Any other that was given is warned of."""
    idle = [own.name for own in fields(GroupSettings) if own.name in settings.given - {*CLASS_OPTIONS}]
    if idle := [f"--{name.replace('_', '-')}" for name in (*idle, *settings.given & {"prevalence"})]:
        log.warning("A saved model is validated as it is, at even prior, without %s.", ", ".join(idle))
    return GroupSettings(**{name: getattr(settings.group, name) for name in CLASS_OPTIONS})


def _refuse_seen(cohort: Cohort, model: SavedModel) -> None:
    if seen := [p for p in cohort.people.index if marks_of(cohort.output_dir, p).intersection(model.marks)]:
        raise NeurodxError(
            f"The model learned from the scans of {len(seen)} of these {len(cohort.people)} people "
            f"({listed(seen)}), so they cannot validate it. Name only the others with --participant-label."
        )


def _cohort(model: SavedModel, settings: Settings) -> Cohort:
    """The people of the model's classes, or of those that --contrast puts in their place."""
    usage = (
        f"The model tells {model.case} from {model.control}. If these classes have other names here, give "
        "those, in that order, as one --contrast CASE:CONTROL."
    )
    group = replace(settings.group, contrast=settings.group.contrast or (f"{model.case}:{model.control}",))
    try:
        cohort = gather_cohort(settings.bids_dir, settings.output_dir.absolute(), settings.selection, group)
    except NeurodxError as error:
        if not str(error).startswith("--contrast"):
            raise
        raise NeurodxError(f"{usage} {error}", error.exit_code) from error
    own, *others = cohort.contrasts
    if others or fold(own.case) == fold(model.control) or fold(own.control) == fold(model.case):
        raise NeurodxError(usage, ExitCode.USAGE)
    return cohort


def _same_processing(cohort: Cohort, model: SavedModel, folder: Path) -> Cohort:
    """Refuse scans that the model was not made for, and warn of another build of the program."""
    if reason := wrong_tracer(model, Tracer(cohort.tracer, cohort.modality, cohort.target)):
        raise NeurodxError(f"The model does not fit {next(iter(cohort.scans.values())).name}: {reason}.")
    if changed := differing(model, cohort.recipe):
        raise NeurodxError(
            f"These scans were not processed as the model's were: they differ in {', '.join(changed)}. "
            f"Run the participant level with --model {folder} first."
        )
    return replace(cohort, warnings=(*cohort.warnings, *other_build(model, cohort.recipe)))


def _people(cohort: Cohort, model: SavedModel, settings: Settings) -> dict[str, Person]:
    """All but the image of each person. The T1w is chosen as it was in training."""
    tables = read_phenotypes(settings.bids_dir, cohort.people.index)
    processed = processed_of(cohort.output_dir, settings.selection, "T1w") if "mri" in model.sources else []
    t1ws, people = choose_scans(processed, tables).scans, {}
    for name, scan in cohort.scans.items():
        facts = facts_for(model, tables, name, scan.session)
        person = Person(None, scan.features, facts.scores, facts.age, facts.sex, confounds=facts.confounds)
        t1w = t1ws.get(name)
        if t1w and not is_late(tables, name, scan.session, t1w.session):
            person = replace(person, mri=t1w.features, mri_acquisition=t1w.acquisition)
        people[name] = person
    return people
