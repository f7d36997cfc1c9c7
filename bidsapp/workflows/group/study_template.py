"""The `template` analysis. It reads no labels, and neither replaces nor is replaced by other results."""

import logging
from pathlib import Path

from nipype import Workflow

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.voxels import read_normalised
from bidsapp.dataset.cohort.scan_choice import ScanChoice, refuse_mixed_recipes, select_scans
from bidsapp.dataset.files import checksum, write_text
from bidsapp.dataset.outputs.derivatives import scaled_registration
from bidsapp.dataset.outputs.description import tidy
from bidsapp.dataset.outputs.group_outputs import TEMPLATE, TEMPLATE_PAGE, GroupFolder
from bidsapp.dataset.outputs.processed import find_processed
from bidsapp.dataset.raw.regions import TEMPLATE_SCANS
from bidsapp.dataset.tracers import DIRECT
from bidsapp.errors import NeurodxError
from bidsapp.reports.study_template import template_page
from bidsapp.settings import Selection, Settings
from bidsapp.template.average import study_template
from bidsapp.workflows.engine.runner import run, step

log = logging.getLogger(__name__)


def run_template(settings: Settings) -> None:
    """Average one scan of each selected person, unless processed scans depend on the template there is."""
    output_dir, path = settings.output_dir.absolute(), settings.output_dir / TEMPLATE
    if path.is_file():
        used = {scan.recipe.get("template-sha256") for scan in find_processed(output_dir, Selection())}
        if checksum(path) in used:
            log.warning("Kept %s, since scans are registered to it. To build another, move its folder.", path)
            return
    _, _, choice = select_scans(settings.bids_dir, output_dir, settings.selection)
    if len(choice.scans) < 2:
        raise NeurodxError(
            f"A study template needs two people with a usable scan: {min(choice.scans)} is alone."
        )
    refuse_mixed_recipes(choice.scans.values())
    if (first := next(iter(choice.scans.values()))).target not in DIRECT:
        raise NeurodxError(
            f"A study template is made of FDG or perfusion scans, and these are {first.tracer}."
        )
    workflow = Workflow("template")
    workflow.add_nodes([step("average", write_template, choice=choice, output_dir=output_dir)])
    run(workflow, settings.execution)
    log.info("Averaged %d people; %d left out.", len(choice.scans), len(choice.left_out))
    log.info("Check %s (research use only).", settings.output_dir / TEMPLATE_PAGE)
    log.info("Then repeat the participant level's command, adding --template %s", path)


def write_template(choice: ScanChoice, output_dir: Path) -> None:
    """From the images that are normalised but not yet smoothed."""
    scans = list(choice.scans.values())
    first, path = scans[0], output_dir / TEMPLATE
    desc = scaled_registration(first.recipe)
    if lost := [scan.name for scan in scans if desc not in scan.normalised]:
        raise NeurodxError(f"The {desc} image of {lost[0]} is missing. Run the participant level again.")
    images = (read_normalised(scan.normalised[desc]) for scan in progress(scans, "Averaging"))
    template = study_template(images, first.target)
    page = template_page(template, choice, TEMPLATE)
    about = {
        TEMPLATE_SCANS: [scan.name for scan in scans],
        "DriftMillimetres": round(template.drift_mm, 2),
        "Recipe": first.recipe,
    }
    description = f"The mean of normalised {first.tracer} scans, aligned with the bundled masks."
    GroupFolder(path.parent, about).image(path.name.removesuffix(".nii.gz"), template.volume, description)
    write_text(output_dir / TEMPLATE_PAGE, page)
    tidy(output_dir, [path.parent])
