"""Applying a saved model at the participant level: what it needs of the input, and the step for each scan."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from bidsapp.dataset.companions import nearest_first
from bidsapp.dataset.files import checksum, read_volume
from bidsapp.dataset.outputs.derivatives import files_of, page_of
from bidsapp.dataset.outputs.features import read_uptake
from bidsapp.dataset.outputs.processed import read_record
from bidsapp.dataset.people.new_people import Facts
from bidsapp.dataset.people.phenotypes import read_phenotypes
from bidsapp.dataset.people.visits import SAME_VISIT_DAYS, is_late
from bidsapp.dataset.raw.scans import Inventory, RawScan
from bidsapp.dataset.selection import entities_of
from bidsapp.dataset.tracers import UNKNOWN
from bidsapp.errors import ExitCode, NeurodxError
from bidsapp.model.outputs import write_deviations, write_prediction
from bidsapp.model.person import Person
from bidsapp.model.processing import facts_for, other_build, wrong_tracer
from bidsapp.model.saved import SavedModel
from bidsapp.model.seen import marks_of
from bidsapp.model.storage import INDEX, load_model
from bidsapp.reports.patient import SOURCE_NAMES, percent
from bidsapp.settings import Selection, Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What became of a scan, in a sentence. A `fault` is one in the person's row of a table."""

    name: str
    text: str
    kind: Literal["predicted", "skipped", "failed", "fault"]


@dataclass(frozen=True)
class Case:
    """A scan to predict for, unless an outcome already stands in place of its `facts`."""

    name: str
    facts: Facts | Outcome
    t1ws: tuple[str, ...] = ()
    """The names of the person's T1w scans, nearest first."""
    late: bool = False
    """Whether some were left out for their date, as in training."""


@dataclass(frozen=True)
class Application:
    """A model and the scans that it is applied to. It is small to pass around."""

    folder: Path
    sha256: str
    prevalence: float
    cases: tuple[Case, ...] = ()

    @property
    def model(self) -> SavedModel:
        return _load(self.folder, self.sha256)


@lru_cache(maxsize=1)
def _load(folder: Path, sha256: str) -> SavedModel:
    model = load_model(folder)
    if checksum(folder / INDEX) != sha256:
        raise NeurodxError(f"The model in {folder} changed during the run. Run again.")
    return model


def open_model(settings: Settings) -> Application | None:
    """The model of --model, if there is one."""
    if settings.applied.model is None:
        return None
    index = settings.applied.model.resolve() / INDEX
    return Application(index.parent, checksum(index) if index.is_file() else "", settings.applied.prevalence)


def narrow_scans(model: SavedModel, inventory: Inventory, selection: Selection) -> None:
    """Skip the scans of other tracers, and add the T1w scans that the model reads, whatever their session."""
    wanted: dict[str, RawScan] = {}
    for scan in inventory.scans:
        if not scan.tracer.is_mri and scan.tracer != UNKNOWN and (reason := wrong_tracer(model, scan.tracer)):
            inventory.skipped.append((scan, reason))
        else:
            wanted |= {own.name: own for own in (scan, *_t1ws(model, scan, inventory, selection))}
    inventory.scans = list(wanted.values())


def plan_predictions(
    application: Application, inventory: Inventory, settings: Settings
) -> dict[str, Application]:
    """Each participant's share of the work."""
    model, scans = application.model, [scan for scan in inventory.scans if not scan.tracer.is_mri]
    tables = read_phenotypes(settings.bids_dir, {scan.participant for scan in scans})
    cases = defaultdict(list)
    for scan in scans:
        person, session = scan.participant, _session(scan)
        t1ws = nearest_first(scan, _t1ws(model, scan, inventory, settings.selection), lambda _: tables)
        try:
            facts = facts_for(model, tables, person, session)
            timely = tuple(t1w.name for t1w in t1ws if not is_late(tables, person, session, _session(t1w)))
            case = Case(scan.name, facts, timely, len(timely) < len(t1ws))
        except NeurodxError as error:
            case = Case(scan.name, Outcome(scan.name, str(error), "fault"))
        cases[scan.participant].append(case)
    for scan, reason in inventory.skipped:
        if not scan.tracer.is_mri:
            cases[scan.participant].append(Case(scan.name, Outcome(scan.name, f"{reason}.", "skipped")))
    return {person: replace(application, cases=tuple(own)) for person, own in cases.items()}


def withdraw_predictions(plans: Mapping[str, Application], output_dir: Path) -> None:
    """Predictions are made anew on every run, so not even an interrupted one leaves any stale."""
    for person, plan in plans.items():
        page_of(output_dir, person).unlink(missing_ok=True)
        for case in plan.cases:
            files_of(output_dir, case.name).withdraw_prediction()


def predict_scans(plan: Application, output_dir: Path) -> list[Outcome]:
    """Write the z map and the prediction of each case that can have them."""
    return [
        case.facts if isinstance(case.facts, Outcome) else _predict(plan, case, case.facts, output_dir)
        for case in plan.cases
    ]


def announce(outcomes: list[Outcome], model: SavedModel) -> ExitCode:
    """Tell the user of each prediction. Skipped and failed scans have been told of already."""
    for outcome in outcomes:
        if outcome.kind == "predicted":
            log.info("%s: %s", outcome.name, outcome.text)
        elif outcome.kind == "fault":
            log.error("No prediction for %s: %s", outcome.name, outcome.text)
    kinds = {outcome.kind for outcome in outcomes}
    if kinds <= {"skipped"}:
        log.error("Nothing was predicted: the model needs %s %s scans.", model.tracer, model.modality.upper())
    return ExitCode.BAD_DATA if "fault" in kinds or kinds <= {"skipped"} else ExitCode.OK


def _session(scan: RawScan) -> str | None:
    label = entities_of(scan.name).get("ses")
    return label and f"ses-{label}"


def _t1ws(model: SavedModel, scan: RawScan, inventory: Inventory, selection: Selection) -> list[RawScan]:
    read = not scan.tracer.is_mri and "mri" in model.sources and not selection.skip_mri
    return inventory.t1ws.get(scan.participant, []) if read else []


def _predict(application: Application, case: Case, facts: Facts, output_dir: Path) -> Outcome:
    model, files = application.model, files_of(output_dir, case.name)
    record = read_record(files)
    if record["status"] == "fail":
        return Outcome(case.name, "the scan failed. See below.", "failed")
    suvr = read_volume(files.image("suvr"))
    person = Person(suvr, files.features, facts.scores, facts.age, facts.sex, confounds=facts.confounds)
    t1ws = ((files, read_record(files)) for files in (files_of(output_dir, name) for name in case.t1ws))
    t1w, about = next(((files, own) for files, own in t1ws if own["status"] != "fail"), (None, {}))
    if t1w:
        person = replace(person, mri=t1w.features, mri_acquisition=about["acquisition"])
    prediction = model.predict(person)
    means = {region: own["mean"] for region, own in read_uptake(files.features)["means"].items()}
    deviations = model.normal.compare(suvr, means, facts.age)
    doubts = _doubts(model, record, marks_of(output_dir, f"sub-{entities_of(case.name)['sub']}"))
    if case.late and not t1w:
        doubts.append(f"The T1w was not used: it may be from over {SAME_VISIT_DAYS} days after this scan.")
    prediction = replace(prediction, flags=(*doubts, *prediction.flags))
    origin = {
        "Sources": [record["source"], *([about["source"]] if t1w else [])],
        "QualityStatus": record["status"],
        "ModelSHA256": application.sha256,
    }
    write_deviations(files, model, deviations, origin)
    probability = write_prediction(
        files, model, prediction, application.prevalence, origin | {"Person": asdict(facts)}
    )
    missing = [SOURCE_NAMES[source] for source in prediction.missing]
    lacking = [f"Without {'; '.join(missing)}."] if missing else []
    sentences = [f"probability of {model.case} {percent(probability)}.", *lacking, *prediction.flags]
    return Outcome(case.name, " ".join(sentences), "predicted")


def _doubts(model: SavedModel, record: dict[str, Any], marks: set[str]) -> list[str]:
    doubts = []
    if record["status"] == "warn":
        doubts.append(f"The scan needs a look: {'; '.join(record['reasons'])}.")
    if marks.intersection(model.marks):
        doubts.append("The model learned from this person, so the probability is no test of it.")
    if record["tracer"] != model.tracer:
        doubts.append(
            f"The model's own scans named no tracer. Make sure that they were {record['tracer']} too."
        )
    return doubts + other_build(model, record["recipe"])
