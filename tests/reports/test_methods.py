import re
from pathlib import Path

import pytest

from bidsapp.dataset.outputs.provenance import recipe_for
from bidsapp.dataset.raw.regions import resolve_regions
from bidsapp.dataset.tracers import recognise
from bidsapp.reports.methods import Methods, describe
from bidsapp.settings import ParticipantSettings


def text_for(tracer, **options):
    settings = ParticipantSettings(**options)
    recipe = recipe_for(recognise(tracer), settings, resolve_regions(settings))
    return describe("participant.md", recipe=recipe).markdown


@pytest.mark.parametrize(
    ("tracer", "options", "said", "unsaid"),
    [
        ("FDG", {}, ["10 mm", "radial basis", "brightest 25% of the brain", "30 to 60"], ["perfusion"]),
        ("FDG", {}, ["32 equal bins", "matrices merged", "Lloyd-Max", "Zwanenburg", "Vallières"], []),
        ("FDG", {"feature_set": ("ibsi",), "ibsi_bin_width": 0.02}, ["width 0.02"], ["Lloyd", "32 equal"]),
        ("FDG", {"feature_set": ("none",)}, [], ["Radiomic", "Lloyd", "bins"]),
        ("ECD", {}, ["12 mm", "perfusion target"], ["radial basis", "30 to 60"]),
        ("ECD", {"both_registrations": True, "warp_grid": (3, 4, 3)}, ["3 × 4 × 3", "used the affine"], []),
        ("FDG", {"registration": "none", "fwhm": 0}, ["already"], ["rigid", "smoothed"]),
        (
            "FDG",
            {"reference_region": "pons", "reference_statistic": "mean"},
            ["the mean of the pons"],
            ["25%"],
        ),
    ],
)
def test_the_text_tells_of_the_steps_that_ran(tracer, options, said, unsaid):
    text = text_for(tracer, **options)
    assert all(words in text for words in said) and not any(words in text for words in unsaid)


def test_citations_are_numbered_once_and_users_text_stays_text():
    methods = Methods(("<b> [@fonov2011; @tzourio2002]",)) + Methods(("[@fonov2011] [@mine]",))
    assert "&lt;b&gt; [1, 2]" in methods.html and "[1] [@mine]" in methods.html
    assert "1. Fonov et al. (2011). Unbiased" in methods.markdown
    assert re.findall(r"@article\{(\w+)", methods.bibtex) == ["fonov2011", "tzourio2002"]


def test_every_citation_of_every_template_has_a_reference():
    for template in (Path(__file__).parents[2] / "boilerplate").glob("*.md"):
        assert "@" not in Methods((template.read_text(encoding="utf-8"),)).markdown, template.name
