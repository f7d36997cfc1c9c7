"""The participant level: a chain of steps for each unfinished scan, and a page for each participant."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from nipype import Merge, Node, Workflow

from bidsapp.dataset.companions import attach_companions
from bidsapp.dataset.files import write_text
from bidsapp.dataset.outputs.derivatives import ScanFiles, page_of, scans_of
from bidsapp.dataset.outputs.description import check_folders, describe_output, tidy
from bidsapp.dataset.outputs.outdated import withdraw_outdated
from bidsapp.dataset.outputs.processed import find_processed, read_record
from bidsapp.dataset.outputs.provenance import recipe_for
from bidsapp.dataset.outputs.region_copies import keep_copies
from bidsapp.dataset.outputs.run_records import save_participant_run
from bidsapp.dataset.outputs.scan_outputs import ScanOutputs
from bidsapp.dataset.raw.regions import Regions, resolve_regions
from bidsapp.dataset.raw.scans import Inventory, find_scans
from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.errors import ExitCode, NeurodxError, listed
from bidsapp.model.processing import settings_of
from bidsapp.reports.participant import methods_for, participant_page
from bidsapp.settings import Settings
from bidsapp.workflows.engine.runner import Failure, run, step
from bidsapp.workflows.participant.citation import cite
from bidsapp.workflows.participant.mri import process_mri
from bidsapp.workflows.participant.prediction import (
    Application,
    Outcome,
    announce,
    narrow_scans,
    open_model,
    plan_predictions,
    predict_scans,
    withdraw_predictions,
)
from bidsapp.workflows.participant.scan import measure_scan, normalise_scan, record_scan

log = logging.getLogger(__name__)


def run_participant(settings: Settings) -> ExitCode:
    """Process the selected scans. The status is not OK if one of them could not be processed at all."""
    bids_dir, output_dir = settings.bids_dir.resolve(), settings.output_dir.resolve()
    check_folders(bids_dir, output_dir, settings.execution.work_dir)
    if settings.execution.reports_only:
        return _redraw_pages(output_dir, settings)
    application = open_model(settings)
    inventory = find_scans(bids_dir, settings.selection)
    if application:
        settings = replace(settings, participant=settings_of(application.model, application.folder, settings))
        narrow_scans(application.model, inventory, settings.selection)
    attach_companions(inventory, settings.participant, bids_dir, output_dir)
    plans = plan_predictions(application, inventory, settings) if application else {}
    _announce(inventory, settings)
    kinds = {"fdg", *(scan.tracer.target for scan in inventory.scans)}
    regions = {kind: resolve_regions(settings.participant, kind) for kind in sorted(kinds)}
    outdated = withdraw_outdated(inventory, bids_dir, output_dir)
    only_mri = all(scan.tracer.modality in CONTRASTS for scan in inventory.scans)
    if not plans and (not inventory.scans or (only_mri and settings.selection.tracer_label)):
        _draw_pages(output_dir, outdated, settings)
        raise _nothing_selected(inventory, bids_dir)
    describe_output(bids_dir, output_dir)
    withdraw_predictions(plans, output_dir)
    for kind, own in regions.items():
        keep_copies(own, kind, output_dir)

    tracers = {scan.tracer for scan in inventory.scans}
    recipes = {t: recipe_for(t, settings.participant, regions[t.target]) for t in tracers}
    everything = [ScanOutputs(scan, recipes[scan.tracer], output_dir) for scan in inventory.scans]
    pending = [outputs for outputs in everything if not outputs.are_current()]
    pages = {
        scan.participant for scan in inventory.scans if not page_of(output_dir, scan.participant).exists()
    }
    log.info("Scans: %d to process, %d already done.", len(pending), len(everything) - len(pending))
    # Before the scans, since a rerun that finds them all done could not tell that these were outdated.
    save_participant_run(settings, regions["fdg"].recipe("fdg"))
    methods = {tracer: methods_for([recipe], predicted=bool(plans)) for tracer, recipe in recipes.items()}
    cite(output_dir, methods, anew=bool(pending))
    workflow = build_workflow(pending, regions, output_dir, pages | outdated, plans)
    results = run(workflow, settings.execution, keep_going=True)
    tidy(output_dir, {scan.participant for scan in inventory.scans})
    status = _conclude(everything, results, output_dir)
    if application:
        paged = (results[_node_name("page", participant)] for participant in sorted(plans))
        outcomes = [outcome for own in paged if not isinstance(own, Failure) for outcome in own]
        return max(status, announce(outcomes, application.model))
    if only_mri and any(scan.tracer.modality not in CONTRASTS for scan, _ in inventory.skipped):
        log.error("Only MRI was processed: every PET or SPECT scan was skipped, for the reasons above.")
        return status or ExitCode.BAD_DATA
    return status


def _nothing_selected(inventory: Inventory, bids_dir: Path) -> NeurodxError:
    status = ExitCode.BAD_DATA if inventory.skipped else ExitCode.NO_MATCH
    others = listed(
        scan.name if scan.tracer.modality in CONTRASTS else f"{scan.name} (tracer {scan.tracer.name})"
        for scan in inventory.unselected
    )
    hint = f" It leaves out {others}." if others else ""
    return NeurodxError(f"No usable scan of {bids_dir} matches the selection.{hint}", status)


def build_workflow(
    pending: list[ScanOutputs],
    regions: Mapping[str, Regions],
    output_dir: Path,
    pages: set[str],
    plans: Mapping[str, Application],
) -> Workflow:
    """The graph for some scans, their participants' pages, and further `pages`. `regions` are by target."""
    edges, records = [], defaultdict(list)
    for outputs in pending:
        chain = _chain(outputs, regions[outputs.scan.tracer.target])
        edges += [(first, second, [("result", "findings")]) for first, second in pairwise(chain)]
        records[outputs.scan.participant].append(chain[-1])
    alone = []
    for participant in sorted({*pages, *records, *plans}):
        page = step(
            _node_name("page", participant),
            write_page,
            takes_failures=True,
            output_dir=output_dir,
            participant=participant,
            plan=plans.get(participant),
        )
        if before := records[participant]:
            gather = Node(Merge(len(before)), name=_node_name("gather", participant))
            edges += [(node, gather, [("result", f"in{number}")]) for number, node in enumerate(before, 1)]
            edges.append((gather, page, [("out", "after")]))
        else:
            alone.append(page)
    workflow = Workflow("participant")
    workflow.add_nodes(alone)
    workflow.connect(edges)
    return workflow


def _chain(outputs: ScanOutputs, regions: Regions) -> list[Node]:
    name = outputs.scan.name
    record = step(_node_name("record", name), record_scan, takes_failures=True, outputs=outputs)
    if outputs.scan.tracer.modality in CONTRASTS:  # One step, since the native voxels are never written.
        return [step(_node_name("mri", name), process_mri, outputs=outputs), record]
    return [
        step(_node_name("normalise", name), normalise_scan, outputs=outputs, regions=regions),
        step(_node_name("measure", name), measure_scan, outputs=outputs, regions=regions),
        record,
    ]


def write_page(
    output_dir: Path, participant: str, plan: Application | None = None, after: Any = None
) -> list[Outcome]:
    """Apply any model, then report on all of a person's scans. If another job changes one, start again."""
    outcomes = predict_scans(plan, output_dir) if plan else []
    refusals = [f"{outcome.name}: {outcome.text}" for outcome in outcomes if outcome.kind != "predicted"]
    drawn = None
    while drawn != (present := _records(output_dir, participant)):
        drawn = present
        try:
            if present or refusals:
                write_text(page_of(output_dir, participant), participant_page(participant, present, refusals))
            else:
                page_of(output_dir, participant).unlink(missing_ok=True)
        except (NeurodxError, OSError):
            if present == _records(output_dir, participant):
                raise
    return outcomes


def _records(output_dir: Path, participant: str) -> dict[ScanFiles, dict[str, Any]]:
    records = {}
    for files in scans_of(output_dir, participant):
        try:
            records[files] = read_record(files)
        except NeurodxError:
            if files.qc.exists():
                raise
    return records


def _node_name(kind: str, name: str) -> str:
    """nipype allows no plus sign, and a label has no two hyphens in a row."""
    return f"{kind}_{name.replace('+', '--')}"


def _redraw_pages(output_dir: Path, settings: Settings) -> ExitCode:
    found = (find_processed(output_dir, settings.selection, datatype) for datatype in ("pet", "anat"))
    participants = {scan.participant for scans in found for scan in scans}
    if not participants:
        raise NeurodxError(f"{output_dir} holds no processed scan to report on.", ExitCode.NO_MATCH)
    _draw_pages(output_dir, participants, settings)
    return ExitCode.OK


def _draw_pages(output_dir: Path, participants: set[str], settings: Settings) -> None:
    run(build_workflow([], {}, output_dir, participants, {}), settings.execution)


def _announce(inventory: Inventory, settings: Settings) -> None:
    if not inventory.has_description and not settings.execution.skip_bids_validation:
        log.warning("%s has no dataset_description.json.", settings.bids_dir)
    for source in inventory.misnamed:
        log.warning(
            "Skipped %s: a scan is named sub-X/[ses-Y/]pet/sub-X[_ses-Y][_trc-Z]_pet.nii.gz "
            "or sub-X/[ses-Y/]anat/sub-X[_ses-Y]_T1w.nii.gz, with only letters and digits in X, Y and Z.",
            source,
        )
    for scan, reason in inventory.skipped:
        log.warning("Skipped %s: %s.", scan.path.name, reason)
    if inventory.without_scans:
        log.warning("Skipped, with no usable scan: %s.", ", ".join(inventory.without_scans))


def _conclude(everything: list[ScanOutputs], results: dict[str, Any], output_dir: Path) -> ExitCode:
    """Tell the user of every scan that did not pass, whether it was processed now or before."""
    counts: Counter[str] = Counter()
    failures = [
        result for name, result in results.items() if name.startswith("page_") and isinstance(result, Failure)
    ]
    for failure in failures:
        log.error("A page could not be written. %s", failure.error)
    for outputs in everything:
        name = outputs.scan.name
        result = results.get(_node_name("record", name)) or read_record(outputs.files)
        if isinstance(result, Failure):
            failures.append(result)
            log.error("%s: %s", outputs.scan.source, result.error)
            continue
        verdict = result if isinstance(result, dict) else vars(result)
        counts[verdict["status"]] += 1
        for note in verdict["notes"]:
            log.debug("%s: %s", name, note)
        if verdict["status"] != "pass":
            outcome = "failed quality control" if verdict["status"] == "fail" else "needs a look"
            log.warning("%s %s: %s.", name, outcome, "; ".join(verdict["reasons"]))
    for failure in failures:
        log.debug("%s", failure.traceback)
    log.info(
        "%d passed, %d with warnings, %d failed quality control, %d could not be processed. Pages: %s",
        *(counts["pass"], counts["warn"], counts["fail"], len(everything) - counts.total()),
        output_dir / "sub-*.html",
    )
    if any(failure.error.exit_code == ExitCode.IO_ERROR for failure in failures):
        return ExitCode.IO_ERROR
    return ExitCode.BAD_DATA if failures else ExitCode.OK
