"""What an analysis is, and what it is given: one contrast of the cohort, with the splits that all share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bidsapp.analyses.core.progress import progress
from bidsapp.analyses.core.results import Model, Result, Skipped
from bidsapp.dataset.cohort.gather import Cohort, Contrast
from bidsapp.dataset.people.held_out import each_site
from bidsapp.learning.validation.metrics import performance
from bidsapp.learning.validation.out_of_fold import Evaluation, cross_validate, permutation_test, restricted
from bidsapp.learning.validation.splits import FOLDS, Splits, outer_splits, site_splits
from bidsapp.settings import GroupSettings

LARGE_STUDY = 500


@dataclass(frozen=True)
class Analysis:
    """`run(study, *prepared)` analyses one contrast.

    Each of `needs` is called as `need(cohort, scratch_folder)` and must not learn from the labels. It runs
    once, however many contrasts and analyses name it, and what it returns is handed to `run`.
    Only studies of PET or SPECT get them.

    `reads` are the kinds of scan that it can work on; with none, it takes whichever the study has.
    """

    title: str
    run: Callable[..., Result | Skipped]
    needs: tuple[Callable[[Cohort, Path], Any], ...] = ()
    by_default: bool = True
    reads: tuple[str, ...] = ("pet",)


@dataclass(frozen=True, eq=False)
class Study:
    """`rows` are the places in the cohort of the contrast's people, in the order of the splits.

    With a test set, `splits` is the one test on it, and `internal` holds the usual splits of the others.
    """

    cohort: Cohort
    contrast: Contrast
    settings: GroupSettings
    rows: np.ndarray
    splits: Splits
    permutations: int
    internal: Splits | None = None
    subset: str = ""

    @classmethod
    def of(
        cls, cohort: Cohort, contrast: Contrast, settings: GroupSettings, left_out: Collection[str] = ()
    ) -> "Study":
        """Draw the splits, and settle the defaults that depend on the number of people."""
        classes = cohort.people["label"]
        rows = np.flatnonzero(classes.isin([contrast.case, contrast.control]) & ~classes.index.isin(left_out))
        rows = rows[cohort.people.index[rows].argsort()]
        labels = (classes == contrast.case).to_numpy(dtype=bool)[rows]
        held = cohort.people.index[rows].isin(cohort.held_out)
        if min(labels[held].sum(), (~labels[held]).sum()) < FOLDS:
            rows, labels, held = rows[~held], labels[~held], held[~held]
        repeats, permutations = (2, 0) if len(rows) > LARGE_STUDY else (10, 199)
        if settings.validation == "sites":
            splits = site_splits(labels[~held], each_site(cohort.people.iloc[rows[~held]], contrast))
        else:
            splits = outer_splits(
                labels[~held], settings.validation, settings.repeats or repeats, settings.random_seed
            )
        splits = replace(splits, confounds=design_of(cohort.confounds, rows[~held]))
        if settings.permutations is not None:
            permutations = settings.permutations
        if held.any():
            test = replace(site_splits(labels, [held]), confounds=design_of(cohort.confounds, rows))
            return cls(cohort, contrast, settings, rows, test, permutations, splits)
        return cls(cohort, contrast, settings, rows, splits, permutations)

    def without(self, people: Collection[str], subset: str) -> "Study":
        """The study of the others, with splits of their own. `subset` describes them, as a heading."""
        return replace(Study.of(self.cohort, self.contrast, self.settings, people), subset=subset)

    def cohorts(self, kinds: Collection[str]) -> list[Cohort]:
        """The cohorts of these kinds of scan that have enough people for the contrast."""
        every = (self.cohort, *self.cohort.others)
        return [cohort for cohort in every if cohort.kind in kinds and self.contrast in cohort.contrasts]

    def on(self, cohort: Cohort) -> "Study":
        """The contrast on one of `cohorts`. It is a `subset` unless its people and splits are these."""
        if cohort is self.cohort:
            return self
        other = Study.of(cohort, self.contrast, self.settings)
        same = other.people["label"].equals(self.people["label"]) and np.array_equal(
            np.concatenate(other.splits.tests), np.concatenate(self.splits.tests)
        )
        return other if same else replace(other, subset=f"Those with a usable {cohort.title} scan")

    def unadjusted(self) -> "Study":
        """The same splits, with no confound removed."""
        internal = self.internal and replace(self.internal, confounds=None)
        return replace(self, splits=replace(self.splits, confounds=None), internal=internal)

    def development(self) -> "Study":
        """Without the test set: those whom maps, and tables that invite a choice, may learn from."""
        if not self.internal:
            return self
        rows = np.delete(self.rows, self.splits.tests[0])
        return replace(self, rows=rows, splits=self.internal, internal=None)

    @property
    def people(self) -> pd.DataFrame:
        """The contrast's rows of the cohort's `people`."""
        return self.cohort.people.iloc[self.rows]

    @property
    def labels(self) -> np.ndarray:
        """True for each case."""
        return self.splits.labels

    def validate(
        self, name: str, estimator: BaseEstimator, X: np.ndarray, keep: Callable[[Any], Any] = lambda _: None
    ) -> tuple[Evaluation, Evaluation | None]:
        """The decisions on `splits`, and on `internal` if there are any. They may have a column a model."""
        validate = partial(cross_validate, keep=keep, progress=partial(progress, doing=f"Validating {name}"))
        evaluation = validate(estimator, X, self.splits)
        if not self.internal:
            return evaluation, None
        return evaluation, validate(estimator, restricted(estimator, X, self.splits.tests[0]), self.internal)

    def evaluate(
        self,
        name: str,
        title: str,
        estimator: BaseEstimator,
        X: np.ndarray,
        *,
        sources: tuple[str, ...],
        headline: bool = False,
        keep: Callable[[Any], Any] = lambda fitted: None,
    ) -> Model:
        """Validate an estimator on the shared splits, and a headline model against permuted labels too.

        X has a row for each of `people`. All that is learned from it must be learned inside the estimator.
        """
        evaluation, internal = self.validate(name, estimator, X, keep)
        model = self.model(name, title, sources, evaluation, internal)
        return self.as_headline(model, estimator, X) if headline else model

    def as_headline(self, model: Model, estimator: BaseEstimator, X: np.ndarray) -> Model:
        """The model as the one named in advance, with its estimator's test against permuted labels."""
        if not self.permutations:
            return replace(model, headline=True)
        sites, seed = self.splits.tests if self.splits.scheme == "sites" else (), self.settings.random_seed
        test = permutation_test(
            estimator, X, self.labels, self.permutations, seed, sites, self.splits.confounds
        )
        return replace(model, headline=True, permutation=test)

    def evaluate_each(
        self,
        doing: str,
        described: Sequence[tuple[str, str, tuple[str, ...]]],
        estimator: BaseEstimator,
        X: np.ndarray,
        keep: Callable[[Any], Any] = lambda fitted: None,
    ) -> list[Model]:
        """Validate an estimator with a column of decisions for each name, title and sources described."""
        together, internal = self.validate(doing, estimator, X, keep)
        return [
            self.model(*names, together.column(place), internal and internal.column(place))
            for place, names in enumerate(described)
        ]

    def model(
        self,
        name: str,
        title: str,
        sources: tuple[str, ...],
        evaluation: Evaluation,
        internal: Evaluation | None = None,
    ) -> Model:
        """The model that made these decisions."""
        found = performance(evaluation)
        return Model(
            name, title, sources, False, self.people.index, evaluation, found, None, internal, self.subset
        )


def confound_design(confounds: pd.DataFrame) -> pd.DataFrame:
    """A column for each quantity, as (name, ""), and for each level of a category. Gaps are NaN."""
    columns = {}
    for name, column in confounds.items():
        if column.dtype == float:
            columns[name, ""] = column
        else:
            levels = pd.get_dummies(column, dtype=float).where(column.notna())
            columns |= {(name, level): levels[level] for level in levels}
    return pd.DataFrame(columns, confounds.index)


def design_of(confounds: pd.DataFrame, rows: np.ndarray) -> np.ndarray | None:
    """These rows of `confound_design`, if there are confounds."""
    return confound_design(confounds).to_numpy()[rows] if confounds.size else None
