"""The people of a group analysis: one processed scan each, joined with their rows in the tables."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bidsapp.dataset.cohort.candidates import Candidates, find_candidates
from bidsapp.dataset.cohort.feature_tables import HIPPOCAMPI, read_features, read_hippocampi
from bidsapp.dataset.cohort.scan_choice import (
    Rescan,
    choose_rescans,
    mixed_reconstructions,
    refuse_changed,
    refuse_copies,
    refuse_mixed_recipes,
)
from bidsapp.dataset.files import stem_of
from bidsapp.dataset.outputs.processed import ProcessedScan
from bidsapp.dataset.people import values
from bidsapp.dataset.people.clinical_scales import Scale, read_scales
from bidsapp.dataset.people.confounds import read_confounds
from bidsapp.dataset.people.contrasts import SMALLEST_CLASS, Contrast
from bidsapp.dataset.people.conversions import Conversions
from bidsapp.dataset.people.held_out import read_held_out
from bidsapp.dataset.people.labels import Labels
from bidsapp.dataset.people.phenotypes import (
    AGE_COLUMNS,
    SEX_COLUMNS,
    SITE_COLUMNS,
    Phenotypes,
    Visits,
)
from bidsapp.dataset.people.scores import read_score_sets, read_scores
from bidsapp.dataset.people.tables import column_key
from bidsapp.dataset.tracers import CONTRASTS
from bidsapp.errors import NeurodxError, listed
from bidsapp.settings import GroupSettings, Selection


@dataclass(frozen=True, eq=False)
class Cohort:
    """Who is compared on one kind of scan. All frames share one sorted index of participant ids."""

    people: pd.DataFrame
    """`label`, `session`, `age`, `sex` (1 male, 0 female) and `site`."""
    scans: dict[str, ProcessedScan]
    scores: pd.DataFrame
    """The predictors named by --scores, as floats."""
    columns: pd.DataFrame
    """Every other column of the tables, at the scan's visit."""
    means: pd.DataFrame
    """Mean scaled uptake of each region."""
    contrasts: tuple[Contrast, ...]
    left_out: dict[str, str]
    """The reason for each participant who is not in `people`."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    recipe: dict[str, Any]
    tracer: str
    modality: str
    target: str
    label_column: str
    simulated: bool
    held_out: frozenset[str] = frozenset()
    """The people of --test-set."""
    texture: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The `vallieres` features, by region and feature."""
    rescans: dict[str, Rescan] = field(default_factory=dict)
    scales: dict[Contrast, Scale] = field(default_factory=dict)
    confounds: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns of --confounds: floats, or text for a category."""
    conversions: Conversions | None = None
    score_sets: tuple[tuple[str, ...], ...] = ()
    """The columns of `scores` that each of --score-sets names."""
    hippocampi: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of MRI: its values by region, feature set and feature."""
    protocols: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of MRI: see `one_protocol`. It also has rows for those who were left out for theirs."""
    others: tuple["Cohort", ...] = ()
    """The cohorts of the other kinds of scan. Their people, visits and classes are their own."""
    later: dict[str, frozenset[str]] = field(default_factory=dict)
    """For each other kind, those whose scan came so long after this one that it may show the outcome."""
    output_dir: Path = Path()

    @property
    def kind(self) -> str:
        """T1w, T2w, or pet for PET and SPECT."""
        return self.modality if self.modality in CONTRASTS else "pet"

    @property
    def title(self) -> str:
        """The kind of scan, as a reader would name it."""
        return f"{self.tracer} {self.modality.upper()}" if self.kind == "pet" else self.kind

    @property
    def atlas_means(self) -> pd.DataFrame:
        """Without the signature, or a user's ROI, which may have been drawn with these labels in view."""
        rois = (stem_of(Path(name)) for name in self.recipe.get("roi", ()))
        return self.means.drop(columns=["signature", *rois], errors="ignore")

    @property
    def volumes(self) -> pd.DataFrame:
        """Of MRI: each hippocampus's, in ml."""
        return self.hippocampi[[(side, "volume", "ml") for side in HIPPOCAMPI]]

    def beside(self, kind: str) -> pd.DataFrame:
        """The `hippocampi` on T1w or T2w of this cohort's people; NaN without one, or with a `later` one."""
        tables = (cohort.hippocampi for cohort in (self, *self.others) if cohort.kind == kind)
        table = next(tables, pd.DataFrame())
        return table[~table.index.isin(self.later.get(kind, ()))].reindex(self.people.index)


def gather_cohort(
    bids_dir: Path, output_dir: Path, selection: Selection, settings: GroupSettings, kind: str = "pet"
) -> Cohort:
    """Join the processed scans with the tables. Everyone who is not included is in `left_out`."""
    found = find_candidates(bids_dir, output_dir, selection, settings, kind)
    return cohort_of(found, found.contrasts(settings.contrast), settings)


def cohort_of(found: Candidates, contrasts: tuple[Contrast, ...], settings: GroupSettings) -> Cohort:
    """The candidates who are in these contrasts, with all that the analyses read of them."""
    phenotypes, labels = found.phenotypes, found.labels
    uncompared, notes = _uncompared(labels, contrasts)
    visits = {person: found.visits[person] for person in labels.classes if person not in uncompared}
    scans = {person: found.choice.scans[person] for person in visits}
    refuse_mixed_recipes(scans.values())
    rescans = choose_rescans(found.processed, scans, phenotypes)
    refuse_changed([*scans.values(), *(rescan.scan for rescan in rescans.values())], found.bids_dir)
    people, gaps = _people(phenotypes, visits, labels)
    scores = read_scores(phenotypes, visits, settings.scores, labels, contrasts)
    columns, clashes = _other_columns(phenotypes, visits, [labels.column, *scores.frame.columns])
    held_out, untested = read_held_out(phenotypes, visits, settings.test_set, labels.classes, contrasts)
    scales, unscaled = read_scales(phenotypes, visits, settings.clinical_scale, contrasts)
    first, paths = next(iter(scans.values())), {person: scan.features for person, scan in scans.items()}
    mri, mixed = first.modality in CONTRASTS, mixed_reconstructions(scans.values())
    means, texture = (people[[]], people[[]]) if mri else read_features(paths)
    hippocampi = read_hippocampi(paths) if mri else pd.DataFrame()
    refuse_copies(scans.values(), hippocampi if mri else means)
    return Cohort(
        people=people,
        scans=scans,
        scores=scores.frame,
        columns=columns,
        means=means,
        contrasts=contrasts,
        left_out=dict(sorted((found.left_out | uncompared).items())),
        notes=(*found.choice.notes(visits), *notes, *scores.notes, *clashes),
        warnings=(*scores.warnings, *found.warnings, *mixed, *gaps, *untested, *unscaled),
        recipe=first.recipe,
        tracer=first.tracer,
        modality=first.modality,
        target=first.target,
        label_column=labels.column,
        simulated=found.simulated,
        held_out=held_out,
        texture=texture,
        rescans=rescans,
        scales=scales,
        confounds=read_confounds(phenotypes, visits, settings.confounds, people, labels.column),
        conversions=found.conversions,
        score_sets=read_score_sets(phenotypes, settings.score_sets, scores.frame),
        hippocampi=hippocampi,
        protocols=found.protocols,
        output_dir=found.output_dir,
    )


def _uncompared(labels: Labels, contrasts: Collection[Contrast]) -> tuple[dict[str, str], list[str]]:
    """Why each person whose class is in no contrast is left out, and notes on the classes."""
    compared = {name for contrast in contrasts for name in (contrast.case, contrast.control)}
    reasons = {
        name: f"has {count} with a usable scan, and a comparison needs {SMALLEST_CLASS}"
        if count < SMALLEST_CLASS
        else "is in no contrast"
        for name, count in sorted(Counter(labels.classes.values()).items())
        if name not in compared
    }
    notes = [f"The class {name} was left out: it {reason}." for name, reason in reasons.items()]
    if meanings := [f"{name} is {labels.meanings[name]}" for name in sorted(compared & set(labels.meanings))]:
        notes.insert(0, f"In {labels.column}, {'; '.join(meanings)}.")
    people = {
        p: f"its class, {name}, {reasons[name]}" for p, name in labels.classes.items() if name in reasons
    }
    return people, notes


def _people(phenotypes: Phenotypes, visits: Visits, labels: Labels) -> tuple[pd.DataFrame, list[str]]:
    """The table of people, and warnings of the gaps in it."""
    ages = values.ages(phenotypes.first_of(AGE_COLUMNS, visits))
    sites = values.spellings(phenotypes.first_of(SITE_COLUMNS, visits))
    rows = {
        person: {
            "label": labels.classes[person],
            "session": session,
            "age": ages.get(person, math.nan),
            "sex": phenotypes.sex(person),
            "site": sites.get(person),
        }
        for person, session in visits.items()
    }
    people = pd.DataFrame([*rows.values()], pd.Index([*rows], name="participant_id"))
    warnings = []
    for name in ("age", "sex", "site"):
        lacking = people.index[people[name].isna()]
        if len(lacking) == len(people) and name != "site":
            alike = [key for key in phenotypes.columns if key.startswith(name) or key.endswith(f"_{name}")]
            warnings.append(
                f"Nobody's {name} is known. It is read from a column named {name}, "
                "in participants.tsv or the sessions tables."
                + (f" These were not used: {phenotypes.names(alike)}." if alike else "")
            )
        elif 0 < len(lacking) < len(people):
            known_as = "given as male or female" if name == "sex" else "known"
            warnings.append(
                f"The {name} of {len(lacking)} of {len(people)} is not {known_as}: {listed(lacking)}."
            )
    return people, warnings


def _other_columns(phenotypes: Phenotypes, visits: Visits, used: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Columns that no result depends on: numbers where they clearly are, else text. They stop no run."""
    taken = {*map(column_key, used), *AGE_COLUMNS, *SEX_COLUMNS, *SITE_COLUMNS}
    columns: dict[str, Mapping[str, float | str]] = {}
    clashes = []
    for key, column in phenotypes.columns.items():
        if key in taken:
            continue
        try:
            cells = phenotypes.cells(key, visits)
        except NeurodxError as error:
            clashes.append(f"The column {column.name} was not used, and the tables disagree on it. {error}")
            continue
        try:
            columns[column.name] = values.numbers(cells)
        except NeurodxError:
            columns[column.name] = {person: cell.text for person, cell in cells.items()}
    return pd.DataFrame(columns, index=pd.Index(list(visits), name="participant_id")), clashes
