"""The ensemble's parts by name, each source's share, and the pattern that it reads in the scans."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bidsapp.analyses.core.figures import Chart, Intervals, Panel, Slices
from bidsapp.analyses.core.results import Map, Model, Result, Table
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import Voxels
from bidsapp.analyses.ensemble.inputs import Block
from bidsapp.learning import Ensemble
from bidsapp.learning.validation.metrics import Estimate
from bidsapp.model.weights import Member

SCAN_ALONE = "ensemble-scan"
SCAN_SOURCES = ("voxels", "means", "texture")
READS = {
    "voxels": "voxels",
    "means": "regional means",
    "texture": "texture",
    "mri": "MRI",
    "scores": "test scores",
    "demographics": "age and sex",
}
SHARES = {
    "source": "What is read.",
    "members": "The linear members that read it.",
    "people": "Those who have it, among the people whom the saved model learned from.",
    "share": "Its part of the distance between the classes in log odds, in that model.",
    "low": "The 2.5th percentile of that share over the splits.",
    "high": "The 97.5th.",
}


class View(NamedTuple):
    """The ensemble of some members."""

    name: str
    title: str
    sources: tuple[str, ...]
    members: tuple[int, ...]


def of_scan(members: Mapping[int, Block | Member]) -> tuple[int, ...]:
    """The members that read the PET or SPECT scan."""
    return tuple(place for place, member in members.items() if member.source in SCAN_SOURCES)


def reading(sources: Iterable[str]) -> str:
    """What an ensemble reads, for its title.

    >>> reading(["voxels", "means", "scores"])
    '(scan, test scores)'
    """
    return f"({', '.join(dict.fromkeys('scan' if own in SCAN_SOURCES else READS[own] for own in sources))})"


def views(members: Mapping[int, Block | Member]) -> list[View]:
    """The whole; what is left for someone who has only the scan; and each member."""

    def view(name: str, title: str, places: tuple[int, ...]) -> View:
        return View(name, title, tuple(dict.fromkeys(members[place].source for place in places)), places)

    found = [
        view("ensemble", f"the ensemble {reading(own.source for own in members.values())}", tuple(members))
    ]
    if len(of_scan(members)) < len(members):
        found.append(view(SCAN_ALONE, "the ensemble (scan alone)", of_scan(members)))
    return found + [view(f"member-{own.name}", f"{own.title} alone", (p,)) for p, own in members.items()]


def shares(members: Mapping[int, Block], final: Ensemble, headline: Model) -> Result:
    """Each source's share in the final model, and its range over the splits."""
    sources = pd.Series({place: block.source for place, block in members.items()})
    fits = [dict(zip(members, final.pool_.shares(), strict=True)), *headline.evaluation.learned]
    rows = []
    for source, own in sources.groupby(sources, sort=False):
        share, *splits = (sum(fit.get(place, 0.0) for place in own.index) for fit in fits)
        people = max(int(final.ridges_[place].present.sum()) for place in own.index)
        titles = "; ".join(members[place].title for place in own.index)
        rows.append((source, titles, people, share, *np.percentile(splits, [2.5, 97.5])))
    frame = pd.DataFrame(rows, columns=[*SHARES])
    caption = (
        "Each source's part of the distance between the classes, with the range of 95% of the splits. "
        "Sources that tell the same split their share, so a small one does not make a source useless."
    )
    estimates = tuple(Estimate(row.share, row.low, row.high) for row in frame.itertuples())
    panel = Panel((Intervals(tuple(frame["source"].map(READS)), estimates, (True,) * len(rows), 0),), "Share")
    total, read = len(final.pool_.cases), "; ".join(frame["members"])
    notes = [f"One recipe, fixed in advance, pools a linear classifier of each of these: {read}."]
    notes += [
        f"{total - row.people} of {total} people lack {READS[row.source]}. They are judged by the other "
        "sources, and in the row of that source alone count as called controls."
        for row in frame.itertuples()
        if row.people < total
    ]
    return Result(
        tables=(Table("shares", "Each source's share", caption, frame, SHARES),),
        figures=(Chart("shares", "Each source's share", caption, ((panel,),)),),
        notes=tuple(notes),
    )


def pattern(study: Study, voxels: Voxels, rows: np.ndarray, log_odds: np.ndarray) -> Result:
    """The forward model: each voxel's regression on the log odds of these rows of the cohort."""
    centred = log_odds - log_odds.mean()
    coefficients = centred / (len(centred) * centred.std() or 1)
    (image,) = voxels.images(rows, lambda block: coefficients[None] @ block)
    description = (
        "How much lower (blue) or higher (red) scaled uptake is when the scan's evidence for "
        f"{study.contrast.case} is one standard deviation stronger. Unlike a classifier's weights, this does "
        "not light up voxels that only cancel noise. It describes the model, and is no test of significance."
    )
    figure = Slices("pattern", "The pattern that the ensemble reads", description, {"pattern": ""})
    return Result(maps=(Map("pattern", description, image),), figures=(figure,))
