"""group.html: the answer, then each contrast's figures, then the methods."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bidsapp.analyses.core.results import Model, Result
from bidsapp.analyses.core.study import Study
from bidsapp.dataset.cohort.gather import Cohort
from bidsapp.reports.group_answer import answer
from bidsapp.reports.group_figures import Drawn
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
        contrasts=[_contrast(section) for section in sections],
        warnings=list(dict.fromkeys([*(text for own in cohorts for text in own.warnings), *raised])),
        kinds=[_kind(own) for own in cohorts],
        methods=methods.html,
    )


def _contrast(section: Section) -> dict[str, Any]:
    headline = next((model for _, model in section.models if model.headline), None)
    baselines = [m for _, m in section.models if m.baseline and headline and m.subset == headline.subset]
    titles = {model.name: model.title for _, model in section.models}
    paired: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for table in section.comparison.result.tables:
        for row in table.frame.itertuples():
            paired[titles[row.model], titles[row.baseline]][row.metric] = row
    subsets = defaultdict(list)
    for name, model in section.models:
        subsets[model.subset].append(("baseline" if model.baseline else name, model))
    return {
        "section": section,
        "folder": section.study.contrast.folder,
        "cases": int(section.study.labels.sum()),
        "controls": int((~section.study.labels).sum()),
        "answer": headline and answer(section.study, headline, baselines),
        "paired": paired,
        "subsets": subsets,
    }


def _kind(cohort: Cohort) -> dict[str, Any]:
    doubts = ((p, "; ".join(scan.reasons)) for p, scan in cohort.scans.items() if scan.status == "warn")
    return {
        "cohort": cohort,
        "classes": _classes(cohort),
        "left_out": _by_reason(cohort.left_out.items()),
        "doubtful": _by_reason(doubts),
    }


def _classes(cohort: Cohort) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "people": len(people),
            "age": people["age"].mean(),
            "age_sd": people["age"].std(),
            "women": int((people["sex"] == 0).sum()),
            "men": int((people["sex"] == 1).sum()),
            "sites": people["site"].value_counts().sort_index().to_dict(),
        }
        for name, people in cohort.people.groupby("label")
    ]


def _by_reason(reasons: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    people = defaultdict(list)
    for person, reason in reasons:
        people[reason].append(person)
    return people


def _by_contrast(values: dict[str, int]) -> str:
    """
    >>> _by_contrast({"a": 2, "b": 2}), _by_contrast({"a": 2, "b": 10})
    ('2', '2 (a) or 10 (b)')
    """
    if len(set(values.values())) == 1:
        return str(next(iter(values.values())))
    return " or ".join(f"{value} ({title})" for title, value in values.items())
