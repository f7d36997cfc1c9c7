"""A saved model, and its prediction for one person."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bidsapp.dataset.cohort.gaps import brain_values
from bidsapp.dataset.cohort.protocols import same_protocol
from bidsapp.dataset.people.contrasts import Contrast
from bidsapp.dataset.people.scores import DEFINES_DIAGNOSIS
from bidsapp.errors import listed
from bidsapp.model.normal import NormalDatabase
from bidsapp.model.person import MemberResult, Person, Prediction, logistic
from bidsapp.model.weights import Combination, Member, key_of

VOXELS, MRI_TEXTURE = "voxels", "mri-texture"
FAR_AGE_SD = 3.0


class Spread(NamedTuple):
    mean: float
    sd: float


class Distribution(NamedTuple):
    """A smoothed density, on a grid."""

    grid: list[float]
    density: list[float]


@dataclass(frozen=True, eq=False)
class SavedModel:
    """All of it describes groups of people. `mean` and `weights` have a value for each brain voxel."""

    case: str
    control: str
    tracer: str
    modality: str
    recipe: dict[str, Any]
    """That of the participant level. `storage.users_files` finds the images that it names."""
    simulated: bool
    people: dict[str, int]
    """The number that it learned from, by class."""
    validation: str
    """How `performance` was measured, as a phrase."""
    performance: dict[str, dict[str, float]]
    """The `value`, `low` and `high` of each metric of summary.tsv."""
    scan_performance: dict[str, dict[str, float]]
    """Likewise from the PET or SPECT scan alone."""
    log_odds: dict[str, Distribution]
    """Of each class, out of fold, at even prior."""
    age: Spread | None
    normal_class: str
    """Who is in `normal`: the healthy class if the cohort had one, else `control`."""
    normal: NormalDatabase
    members: tuple[Member, ...]
    midpoints: dict[str, float]
    """Each member's score halfway between the classes."""
    combinations: dict[str, Combination]
    """One for each set of members that a person may have."""
    mean: np.ndarray
    """NaN outside the analysis mask."""
    weights: np.ndarray
    far_distance: float
    """The root mean square difference from `mean` that few scans like the training ones exceed."""
    removed: tuple[str, ...]
    """The confounds."""
    mri_acquisition: dict[str, Any]
    marks: tuple[str, ...]
    """See `seen`."""

    @property
    def contrast(self) -> Contrast:
        return Contrast(self.case, self.control)

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(member.source for member in self.members))

    @property
    def score_columns(self) -> tuple[str, ...]:
        return tuple(name for member in self.members if member.source == "scores" for name in member.terms)

    @property
    def confound_columns(self) -> tuple[str, ...]:
        """Those beside age and sex that a new person can be adjusted for. Their site is always a new one."""
        return tuple(name for name in self.removed if name not in ("age", "sex", "site"))

    def predict(self, person: Person) -> Prediction:
        """From the members whose values the person has, with the calibration of just that set."""
        return self.combine(*self.measure(person))

    def combine(self, scores: dict[str, float], flags: Iterable[str] = ()) -> Prediction:
        """From the scores of some members, by name."""
        centred = {name: score - self.midpoints[name] for name, score in scores.items()}
        chosen = self.combinations[key_of(centred)] if centred else Combination(0.0, {})
        results = []
        for member in (member for member in self.members if member.name in centred):
            name, alone = member.name, self.combinations[member.name]
            own = logistic(alone.offset + alone.weights[name] * centred[name])
            results.append(
                MemberResult(name, member.title, member.source, own, chosen.weights[name] * centred[name])
            )
        used = tuple(dict.fromkeys(result.source for result in results))
        return Prediction(
            chosen.offset + sum(result.contribution for result in results),
            tuple(results),
            used,
            tuple(source for source in self.sources if source not in used),
            tuple(flags),
        )

    def measure(self, person: Person) -> tuple[dict[str, float], list[str]]:
        """The score of each member whose values the person has, and the flags."""
        values, confounds = person.values(), _confounds(person)
        scores, flags = {}, []
        for member in self.members:
            own, pattern = values.get(member.source, {}), 0.0
            lacking, outlying = member.lacking(own), member.outlying(own)
            if 2 * len(lacking) > len(member.terms):
                continue
            if member.name == VOXELS:
                if person.suvr is None:
                    continue
                filled, _ = brain_values(person.suvr, self.recipe["target"], self.recipe["fwhm"])
                inside = np.isfinite(self.mean)
                difference = filled[inside].astype(float) - self.mean[inside]
                pattern = float((difference * self.weights[inside]).sum())
                if (distance := math.sqrt(np.mean(difference**2))) > self.far_distance:
                    flags.append(
                        f"The scan is unlike those that the model learned from: it differs from their mean "
                        f"by {distance:.3f} (root mean square), and few by over {self.far_distance:.3f}."
                    )
            elif member.name == MRI_TEXTURE and not same_protocol(
                person.mri_acquisition, self.mri_acquisition
            ):
                flags.append("The T1w has other voxels than the model's had, so its texture was not used.")
                continue
            elif member.source == "scores":
                flags += [f"The training mean stood in for {listed(lacking)}."] * bool(lacking)
                flags += [f"{name} is {own[name]:g}, far from the training data." for name in outlying]
            elif member.source != "demographics" and 4 * len(outlying) > len(member.terms):
                flags.append(f"The values of {member.title} are far from the training data.")
            scores[member.name] = pattern + member.score(own, confounds)
        return scores, flags + self._doubts(person)

    def _doubts(self, person: Person) -> list[str]:
        flags, known = [], _confounds(person)
        if self.age and abs(person.age - self.age.mean) > FAR_AGE_SD * self.age.sd:
            flags.append(
                f"The age, {person.age:g}, is far from that of the people whom the model learned from "
                f"(mean {self.age.mean:.0f}, SD {self.age.sd:.0f})."
            )
        if unknown := [name for name in self.removed if name != "site" and name not in known]:
            flags.append(
                f"The model adjusts for {listed(unknown)}, not known here; the training mean stood in."
            )
        circular = filter(DEFINES_DIAGNOSIS.search, self.score_columns)
        if read := [name for name in circular if math.isfinite(person.scores.get(name, math.nan))]:
            flags.append(f"{listed(read)} is used to define the diagnosis, so the model may only repeat it.")
        if "site" in self.removed:
            flags.append("The model adjusts for site. This scan counts as from an average training site.")
        return flags


def _confounds(person: Person) -> dict[str, float | str]:
    every = {**person.confounds, "age": person.age, "sex": person.sex}
    return {name: value for name, value in every.items() if isinstance(value, str) or math.isfinite(value)}
