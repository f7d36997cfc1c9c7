"""The group level: shared preparation, then each analysis of each contrast, then the summary and the page."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nipype import Node, Workflow
from nipype.interfaces.utility import Merge

from bidsapp.analyses import chosen_analyses
from bidsapp.analyses.core.study import Study
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.dataset.cohort.kinds import gather_cohorts
from bidsapp.dataset.outputs.group_outputs import PAGE
from bidsapp.errors import ExitCode
from bidsapp.settings import Settings
from bidsapp.workflows.engine.runner import run, step
from bidsapp.workflows.group.external import external_workflow
from bidsapp.workflows.group.steps import analyse, finish, gather_features, prepare, record_run
from bidsapp.workflows.group.study_template import run_template

log = logging.getLogger(__name__)


def run_group(settings: Settings) -> ExitCode:
    """Analyse the processed scans of the output folder."""
    # Steps run in other directories, so every path that they get must be absolute.
    output_dir = settings.output_dir.absolute()
    if filters := settings.selection.bids_filter_file:
        settings = replace(
            settings, selection=replace(settings.selection, bids_filter_file=filters.absolute())
        )
    if settings.applied.model:
        return _conclude(external_workflow(settings.applied.model, settings), settings)
    if "template" in settings.group.analysis:
        run_template(settings)
    if set(settings.group.analysis) == {"template"}:
        return ExitCode.OK
    kinds = {kind for analysis in chosen_analyses(settings.group).values() for kind in analysis.reads}
    cohorts = gather_cohorts(settings.bids_dir, output_dir, settings.selection, settings.group, kinds)
    cohorts = tuple(replace(own, warnings=(*_unheeded(own, settings), *own.warnings)) for own in cohorts)
    for warning in dict.fromkeys(warning for cohort in cohorts for warning in cohort.warnings):
        log.warning("%s", warning)
    for cohort in cohorts:
        log.info(
            "Comparing %d people on %s; %d left out.", len(cohort.people), cohort.title, len(cohort.left_out)
        )
    return _conclude(group_workflow(cohorts, settings), settings)


def _unheeded(cohort: Cohort, settings: Settings) -> list[str]:
    """A preset holds the options of both levels, but cannot change scans that are already processed."""
    found = []
    for name in ("registration", "fwhm", "reference_region", "reference_statistic"):
        flag, asked = name.replace("_", "-"), getattr(settings.participant, name)
        used = cohort.recipe.get(flag, asked)
        same = Path(asked).name.lower() == used.lower() if isinstance(asked, str) else asked == used
        if name in settings.given and not same:
            found.append(f"--{flag} {used}, not {asked}")
    advice = "To change that, run the participant level again, with the same preset or options."
    return [f"The scans were processed with {'; '.join(found)}. {advice}"] if found else []


def _conclude(workflow: Workflow, settings: Settings) -> ExitCode:
    for line in dict.fromkeys(run(workflow, settings.execution)["finish"]):
        log.info("%s", line)
    log.info("Report (research use only): %s", settings.output_dir / PAGE)
    return ExitCode.OK


def group_workflow(cohorts: Sequence[Cohort], settings: Settings) -> Workflow:
    """The graph. Its last step, `finish`, is the only one that touches the output folder.

    A contrast's study is of the first cohort that has the people for it.
    """
    workflow, cohort = Workflow("group"), cohorts[0]
    analyses = chosen_analyses(settings.group)
    needs = dict.fromkeys(need for analysis in analyses.values() for need in analysis.needs)
    prepared = {need: step(need.__name__, prepare, need=need, cohort=cohort) for need in needs}
    contrasts = dict.fromkeys(contrast for own in cohorts for contrast in own.contrasts)
    studies = [
        Study.of(next(own for own in cohorts if contrast in own.contrasts), contrast, settings.group)
        for contrast in contrasts
    ]
    analysed = []
    for number, study in enumerate(studies, 1):
        for name, analysis in analyses.items():
            node = step(f"{name.replace('-', '_')}_{number}", analyse, name=name, study=study)
            if study.cohort.kind == "pet":
                _feed(workflow, [prepared[need] for need in analysis.needs], node, "prepared")
            analysed.append(node)
    last = step("finish", finish, output_dir=settings.output_dir.absolute(), studies=studies)
    _feed(workflow, analysed, last, "analysed")
    workflow.connect(step("features", gather_features, cohort=cohort), "result", last, "features")
    workflow.connect(step("record", record_run, settings=settings, cohort=cohort), "result", last, "record")
    return workflow


def _feed(workflow: Workflow, sources: Sequence[Node], target: Node, parameter: str) -> None:
    """Hand the sources' results to the target, as one list."""
    if not sources:
        return
    merge = Node(Merge(len(sources), no_flatten=True), name=f"for_{target.name}")
    for number, source in enumerate(sources, 1):
        workflow.connect(source, "result", merge, f"in{number}")
    workflow.connect(merge, "out", target, parameter)
