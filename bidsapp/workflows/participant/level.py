"""The participant level: find what is to be done, run it, and tell the user how each scan fared."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from bidsapp.dataset.companions import attach_companions
from bidsapp.dataset.outputs.derivatives import page_of
from bidsapp.dataset.outputs.description import describe_output, refuse_other_data_set, tidy
from bidsapp.dataset.outputs.outdated import withdraw_outdated
from bidsapp.dataset.outputs.processed import find_processed, read_record
from bidsapp.dataset.outputs.provenance import recipe_for
from bidsapp.dataset.outputs.region_copies import keep_copies
from bidsapp.dataset.outputs.run_records import save_participant_run
from bidsapp.dataset.outputs.scan_outputs import ScanOutputs
from bidsapp.dataset.raw.regions import resolve_regions
from bidsapp.dataset.raw.scans import Inventory, find_scans
from bidsapp.dataset.selection import participant_folders
from bidsapp.errors import ExitCode, NeurodxError, listed
from bidsapp.model.processing import settings_of
from bidsapp.reports.participant import methods_for
from bidsapp.settings import Selection, Settings
from bidsapp.workflows.engine.runner import Failure, run
from bidsapp.workflows.participant.citation import cite
from bidsapp.workflows.participant.graph import build_workflow, node_name
from bidsapp.workflows.participant.prediction import (
    announce,
    narrow_scans,
    open_model,
    plan_predictions,
    withdraw_predictions,
)

log = logging.getLogger(__name__)


def run_participant(settings: Settings) -> ExitCode:
    """Process the selected scans. The status is not OK if one of them could not be processed at all."""
    bids_dir, output_dir = settings.bids_dir.resolve(), settings.output_dir.resolve()
    if settings.execution.reports_only:
        return _redraw_pages(output_dir, settings)
    application = open_model(settings)
    inventory = find_scans(bids_dir, settings.selection)
    refuse_other_data_set(bids_dir, output_dir, {scan.participant for scan in inventory.scans})
    if application:
        settings = replace(settings, participant=settings_of(application.model, application.folder, settings))
        narrow_scans(application.model, inventory, settings.selection)
    attach_companions(inventory, settings.participant, bids_dir, output_dir)
    plans = plan_predictions(application, inventory, settings) if application else {}
    _announce(inventory, settings)
    kinds = {"fdg", *(scan.tracer.target for scan in inventory.scans)}
    regions = {kind: resolve_regions(settings.participant, kind) for kind in sorted(kinds)}
    outdated = withdraw_outdated(inventory, bids_dir, output_dir)
    only_mri = all(scan.tracer.is_mri for scan in inventory.scans)
    if not plans and (not inventory.scans or (only_mri and settings.selection.tracer_label)):
        _draw_pages(output_dir, outdated, settings)
        raise _nothing_selected(inventory, bids_dir)
    if only_mri and any(not scan.tracer.is_mri for scan in inventory.unselected):
        log.warning("The selection leaves out every PET and SPECT scan, so only MRI is processed.")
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
        paged = (results[node_name("page", participant)] for participant in sorted(plans))
        outcomes = [outcome for own in paged if not isinstance(own, Failure) for outcome in own]
        return max(status, announce(outcomes, application.model))
    if only_mri and any(not scan.tracer.is_mri for scan, _ in inventory.skipped):
        log.error("Only MRI was processed: every PET or SPECT scan was skipped, for the reasons above.")
        return status or ExitCode.BAD_DATA
    return status


def _nothing_selected(inventory: Inventory, bids_dir: Path) -> NeurodxError:
    status = ExitCode.BAD_DATA if inventory.skipped else ExitCode.NO_MATCH
    others = listed(
        scan.name if scan.tracer.is_mri else f"{scan.name} (tracer {scan.tracer.name})"
        for scan in inventory.unselected
    )
    hint = f" It leaves out {others}." if others else ""
    if not others and not inventory.skipped:
        hint = f" Its participants are {listed(participant_folders(bids_dir, Selection()), 5) or 'none'}."
    return NeurodxError(f"No usable scan of {bids_dir} matches the selection.{hint}", status)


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
        result = results.get(node_name("record", name)) or read_record(outputs.files)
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
