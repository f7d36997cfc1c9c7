"""What the radiomics models showed, in sentences."""

from collections.abc import Mapping

from bidsapp.analyses.core.comparison import gain
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.radiomics.discovery import PAPER_SIZE, Discovery
from bidsapp.analyses.radiomics.models import Fitted
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS
from bidsapp.learning.svm.selection import FEWEST_RATED, FEWEST_RESCANS, STABLE_ALPHA, STAND_INS

OPENING = (
    "Texture is the pattern of uptake within a region, apart from its level. Its features are selected, and "
    "a support vector machine (SVM) is fitted, among the training people of each split."
)


def unsought(study: Study, found: Mapping[str, Discovery]) -> tuple[str, ...]:
    """Why there is no t-test region, unless the user asked for none."""
    if found or study.settings.discovery_size == 0:
        return ()
    return (
        f"No further region was sought by a t test of the voxels. That needs {2 * PAPER_SIZE} people in each "
        f"class, or {2 * SMALLEST_CLASS} with a --discovery-size of {SMALLEST_CLASS} or more.",
    )


def verdict(fit: Fitted) -> str:
    """Whether texture adds to the region's mean."""
    answer, points = gain(fit.both, fit.mean)
    both, mean, texture = (
        model.performance["balanced_accuracy"].value for model in (fit.both, fit.mean, fit.texture)
    )
    where = " in the test set" if fit.both.internal else ""
    return (
        f"Does texture add to mean uptake in {fit.region.title}? {answer}: balanced accuracy{where} was "
        f"{both:.0%} with both and {mean:.0%} with the mean alone, a difference of {points}. "
        f"Texture alone reached {texture:.0%}."
    )


def selection(fit: Fitted) -> str:
    """How the features were chosen, and where a step could not be taken."""
    study, choices = fit.region.study, fit.choices
    scale, control, splits = study.cohort.scales.get(study.contrast), study.contrast.control, len(choices)
    rated, retested = sum(choice.by_scale for choice in choices), any(choice.retest for choice in choices)
    test = "differ between the classes"
    if scale and rated:
        test = f"correlate with {scale.name} among {' and '.join(scale.patients)}"
    said = [
        f"To be selected, a feature had to be stable when {control} were scanned again, and to {test}."
        if retested
        else f"To be selected, a feature had to {test}. Its stability was not judged: that needs "
        f"{FEWEST_RESCANS} {control} among the training people with a second scan within a year."
    ]
    judged = sum(bool(choice.retest and (choice.retest.alpha > STABLE_ALPHA).any()) for choice in choices)
    if retested and judged < splits:
        said.append(
            f"In {splits - judged} of {splits} splits stability was waived: too few {control} had a second "
            "scan, or no feature was stable."
        )
    if scale and rated < splits:
        said.append(
            f"In {splits - rated} of {splits} splits the class stood in for {scale.name}, which must "
            f"vary among {FEWEST_RATED} training patients or more."
        )
    if none := sum(not choice.significant for choice in choices):
        said.append(
            f"In {fit.region.title}, none passed in {none} of {splits} splits; the {STAND_INS} that differed "
            "most between the classes were then used."
        )
    return " ".join(said)
