"""template.html: the study template under the outlines of the bundled masks."""

from bidsapp.dataset.cohort.scan_choice import ScanChoice
from bidsapp.reports.drawing.slices import mosaic
from bidsapp.reports.methods import describe
from bidsapp.reports.page import render
from bidsapp.reports.participant import CONTOURS
from bidsapp.template import bundled
from bidsapp.template.average import StudyTemplate


def template_page(template: StudyTemplate, choice: ScanChoice, path: str) -> str:
    """`path` is the template's, within the output folder."""
    first = next(iter(choice.scans.values()))
    contours = {colour: bundled.mask(name) for name, colour in CONTOURS.items()}
    return render(
        "template.html",
        template=template,
        choice=choice,
        tracer=first.tracer,
        path=path,
        outlined=CONTOURS,
        picture=mosaic(template.volume.data, contours=contours),
        methods=describe("template.md", people=len(choice.scans)).html,
    )
