"""group.html: the answer and its limits, then the people, each contrast's figures, and the methods."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bidsapp.analyses.core.results import Model, Result
from bidsapp.analyses.core.study import Study
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.reports.group_answer import answer
from bidsapp.reports.group_figures import Drawn
from bidsapp.reports.group_people import people_of
from bidsapp.reports.group_tables import shown
from bidsapp.reports.methods import Methods, describe
from bidsapp.reports.page import render


@dataclass(frozen=True, eq=False)
class Part:
    """One analysis of one contrast, as the page needs it. One that was `skipped` has an empty result."""

    name: str
    title: str
    result: Result
    figures: tuple[Drawn, ...] = ()
    skipped: str = ""


@dataclass(frozen=True, eq=False)
class Section:
    """One contrast: its analyses, and their comparison."""

    study: Study
    parts: tuple[Part, ...]
    comparison: Part

    @property
    def title(self) -> str:
        return f"{self.study.contrast.case} against {self.study.contrast.control}"

    @property
    def models(self) -> list[tuple[str, Model]]:
        """Each model, after the name of its analysis."""
        return [(part.name, model) for part in self.parts for model in part.result.models]


def group_methods(cohort: Cohort, sections: Sequence[Section]) -> Methods:
    """The steps that ran, from the participant level on."""
    methods = Methods()
    for own in (cohort, *cohort.others):
        methods += describe("participant.md" if own.kind == "pet" else "mri.md", recipe=own.recipe)
    if sections[0].study.splits.scheme != "external":
        methods += _validation(sections)
    for part in (part for section in sections for part in section.parts if not part.skipped):
        methods += describe(f"group-{part.name}.md", **part.result.facts)
    return methods


def _validation(sections: Sequence[Section]) -> Methods:
    studies = {section.title: section.study for section in sections}
    tested = {s.title: test for s in sections for _, model in s.models if (test := model.permutation)}
    return describe(
        "group.md",
        settings=sections[0].study.settings,
        repeats=_by_contrast(
            {title: (study.internal or study.splits).repeats for title, study in studies.items()}
        ),
        external=[title for title, study in studies.items() if study.splits.external],
        permutations=len(next(iter(tested.values())).null) if tested else 0,
        permuted=list(tested) if len(tested) < len(sections) else [],
        compared=any(section.comparison.result.tables for section in sections),
    )


def group_page(cohort: Cohort, sections: Sequence[Section], methods: Methods) -> str:
    """The whole page."""
    raised = (text for section in sections for part in section.parts for text in part.result.warnings)
    cohorts = (cohort, *cohort.others)
    return render(
        "group.html",
        cohort=cohort,
        external=sections[0].study.splits.scheme == "external",
        elsewhere=all(section.study.splits.external for section in sections),
        contrasts=[_contrast(section) for section in sections],
        warnings=list(dict.fromkeys([*(text for own in cohorts for text in own.warnings), *raised])),
        kinds=[people_of(own, cohort) for own in cohorts],
        shown=shown,
        methods=methods.html,
    )


def _contrast(section: Section) -> dict[str, Any]:
    models = [model for _, model in section.models]
    headlines = [model for model in models if model.headline]
    subsets = {"", *(model.subset for model in headlines)}
    titles = {model.name: model.title for model in models}
    paired: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for table in section.comparison.result.tables:
        for row in table.frame.itertuples():
            paired[titles[row.model]][titles[row.baseline]].append(row)
    return {
        "section": section,
        "folder": section.study.contrast.folder,
        "cases": int(section.study.labels.sum()),
        "controls": int((~section.study.labels).sum()),
        "answer": answer(section.study, headlines[0], models) if headlines else None,
        "named": headlines + [model for model in models if model.baseline and model.subset in subsets],
        "paired": paired,
    }


def _by_contrast(values: dict[str, int]) -> str:
    """
    >>> _by_contrast({"a": 2, "b": 2}), _by_contrast({"a": 2, "b": 10})
    ('2', '2 (a) or 10 (b)')
    """
    if len(set(values.values())) == 1:
        return str(next(iter(values.values())))
    return " or ".join(f"{value} ({title})" for title, value in values.items())
