"""The steps of the group workflow. Each runs in a work folder of its own, and stages its files there."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from bidsapp.analyses import analysis
from bidsapp.analyses.core.comparison import compare_models
from bidsapp.analyses.core.results import Result, Skipped, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.summary import participants_table, predictions_table, summary_table
from bidsapp.dataset.cohort.feature_tables import wide_lines
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.dataset.cohort.kinds import KINDS
from bidsapp.dataset.outputs.derivatives import COPIES
from bidsapp.dataset.outputs.description import tidy, write_citation
from bidsapp.dataset.outputs.group_outputs import MODEL, GroupFolder, publish
from bidsapp.dataset.outputs.run_records import save_group_run
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS
from bidsapp.errors import NeurodxError
from bidsapp.model.storage import save_model
from bidsapp.reports.group import Part, Section, group_methods, group_page
from bidsapp.reports.group_figures import draw_figures
from bidsapp.settings import Settings


# nipype hashes and logs the repr of every input, which for thousands of arrays takes minutes.
@dataclass(frozen=True, eq=False, repr=False)
class Staged:
    """What an analysis left: its part of the page, and its files as they will lie under `group/`."""

    contrast: str
    part: Part
    root: Path


def prepare(need: Callable[[Cohort, Path], Any], cohort: Cohort) -> Any:
    """Do what analyses share."""
    return need(cohort, Path.cwd())


def analyse(name: str, study: Study, prepared: Sequence[Any] = ()) -> Staged:
    """Run one analysis of one contrast."""
    chosen, root = analysis(name), Path("staged").absolute()
    if chosen.reads and not study.cohorts(chosen.reads):
        scan = " or ".join(KINDS[kind] for kind in chosen.reads)
        result: Result | Skipped = Skipped(
            f"It needs {SMALLEST_CLASS} people of each class with a usable {scan} scan."
        )
    else:
        result = chosen.run(study, *prepared)
    if isinstance(result, Skipped):
        return Staged(study.contrast.folder, Part(name, chosen.title, Result(), skipped=result.reason), root)
    return Staged(study.contrast.folder, save(root, study, name, chosen.title, result), root)


def gather_features(cohort: Cohort) -> Path:
    """Stage everyone's features as one table for each kind of scan."""
    root = Path("staged").absolute()
    description = (
        "A row for each person who was compared: their class, session, age, sex (1 male, 0 female) and site, "
        "then every value of their scan's _features.tsv, as <region>.<feature_set>.<feature>."
    )
    for own in (cohort, *cohort.others):
        name = "features" if own is cohort else f"features-{own.kind}"
        lines = wide_lines(own.people, {person: scan.features for person, scan in own.scans.items()})
        GroupFolder(root, _about(cohort)).lines(name, lines, f"{own.title}. {description}")
    return root


def record_run(settings: Settings, cohort: Cohort) -> Path:
    """Stage the settings and the provenance."""
    root = Path("staged").absolute()
    scans = [scan.name for own in (cohort, *cohort.others) for scan in own.scans.values()]
    save_group_run(root, settings, [*scans, *(rescan.scan.name for rescan in cohort.rescans.values())])
    return root


def finish(
    output_dir: Path, studies: Sequence[Study], analysed: Sequence[Staged], features: Path, record: Path
) -> list[str]:
    """Compare the models, and replace the last run's files and page. Returns the lines for the terminal."""
    _refuse_empty([staged.part for staged in analysed if staged.part.name in studies[0].settings.analysis])
    cohort, root = studies[0].cohort, Path("staged").absolute()
    sections = []
    for study in studies:
        parts = tuple(staged.part for staged in analysed if staged.contrast == study.contrast.folder)
        comparison = compare_models({part.name: part.result.models for part in parts})
        sections.append(Section(study, parts, save(root, study, "comparison", "Comparison", comparison)))
    models = [(section.study, name, model) for section in sections for name, model in section.models]
    provenance = {"Settings": asdict(studies[0].settings), "Recipe": cohort.recipe}
    provenance |= {f"Recipe{other.kind}": other.recipe for other in cohort.others}
    _write(GroupFolder(root, _about(cohort) | provenance), summary_table(models), participants_table(cohort))

    methods = group_methods(cohort, sections)
    publish(
        output_dir,
        [root, features, record, *(staged.root for staged in analysed)],
        group_page(cohort, sections, methods),
    )
    write_citation(output_dir, methods.markdown, methods.bibtex)
    tidy(output_dir)
    return [line for section in sections for line in _lines(section)]


def _refuse_empty(chosen: Sequence[Part]) -> None:
    """Where analyses were named, baselines alone must not take the place of the last run's results."""
    if chosen and all(part.skipped for part in chosen):
        reasons = " ".join(dict.fromkeys(f"{part.name}: {part.skipped}" for part in chosen))
        raise NeurodxError(f"No analysis that was asked for could run. {reasons}")


def save(root: Path, study: Study, name: str, title: str, result: Result) -> Part:
    """Stage a result's files, and return its part of the page."""
    contrast = study.contrast
    about = {"Case": contrast.case, "Control": contrast.control, "Analysis": name, "Parameters": result.facts}
    folder = GroupFolder(root / contrast.folder / name, _about(study.cohort) | about)
    _write(folder, *result.tables, *([predictions_table(study, result.models)] if result.models else []))
    for image in result.maps:
        folder.image(image.name, image.volume, image.description)
    for model in result.saved:
        save_model(model, root / contrast.folder / MODEL, study.cohort.output_dir / COPIES)
    figures = draw_figures(result)
    for figure in figures:
        for picture in figure.pictures:
            text = ". ".join(filter(None, (figure.title, picture.label, figure.caption)))
            folder.figure(picture.file_name, picture.content, text)
    return Part(name, title, replace(result, maps=(), figures=(), saved=()), figures)


def _write(folder: GroupFolder, *tables: Table) -> None:
    for table in tables:
        folder.table(table.name, table.frame, table.description, table.columns)


def _about(cohort: Cohort) -> dict[str, Any]:
    return (
        {"Simulated": "These figures test the software, and are never clinical accuracy."}
        if cohort.simulated
        else {}
    )


def _lines(section: Section) -> list[str]:
    lines = [
        f"{section.title}: skipped {part.name}. {part.skipped}" for part in section.parts if part.skipped
    ]
    for name, model in section.models:
        if model.headline:
            found, auc = model.performance["balanced_accuracy"], model.performance["auc"]
            lines.append(
                f"{section.title}, {name}: balanced accuracy {found.value:.2f} "
                f"({found.low:.2f} to {found.high:.2f}), AUC {auc.value:.2f}"
            )
    return lines + [f"warning: {text}" for part in section.parts for text in part.result.warnings]
