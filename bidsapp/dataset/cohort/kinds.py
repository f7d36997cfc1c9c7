"""A cohort for each kind of scan, so that nobody loses one analysis for want of another's scan."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bidsapp.dataset.cohort.candidates import Candidates, find_candidates
from bidsapp.dataset.cohort.gather import Cohort, cohort_of
from bidsapp.dataset.people.phenotypes import Phenotypes
from bidsapp.dataset.people.visits import SAME_VISIT_DAYS, is_late
from bidsapp.errors import DerivativesError, ExitCode, NeurodxError, listed
from bidsapp.settings import GroupSettings, Selection

KINDS = {"pet": "PET or SPECT", "T1w": "T1w", "T2w": "T2w"}


def gather_cohorts(
    bids_dir: Path, output_dir: Path, selection: Selection, settings: GroupSettings, kinds: Collection[str]
) -> tuple[Cohort, ...]:
    """Those of these kinds that allow a comparison: emission first, then the larger. Each knows the others.

    A kind that allows none, or not every contrast asked for, is an error only if no other kind does.
    """
    cohorts, tables, faults, unmet = [], {}, {}, set(settings.contrast)
    for kind in (kind for kind in KINDS if kind in kinds):
        try:
            found = find_candidates(bids_dir, output_dir, selection, settings, kind)
            allowed, refusal = _allowed(found, settings.contrast)
            cohorts.append(cohort_of(found, found.contrasts(allowed), settings))
        except DerivativesError:
            raise
        except NeurodxError as error:
            faults[kind] = error
            continue
        tables[kind] = found.phenotypes
        unmet -= set(allowed)
        faults |= {kind: refusal} if refusal else {}
    present = {kind: fault for kind, fault in faults.items() if fault.exit_code != ExitCode.NO_MATCH}
    if unmet or not cohorts:
        raise _as_one(present) if present else next(iter(faults.values()))
    lost = [f"The {KINDS[kind]} scans do not allow every comparison. {why}" for kind, why in present.items()]
    cohorts.sort(key=lambda cohort: (cohort.kind != "pet", -len(cohort.people)))
    if "pet" in tables:
        cohorts[0] = _with_later_scans(cohorts[0], cohorts[1:], tables["pet"])
    return tuple(
        replace(own, others=tuple(c for c in cohorts if c is not own), warnings=(*lost, *own.warnings))
        for own in cohorts
    )


def _allowed(found: Candidates, requested: Sequence[str]) -> tuple[list[str], NeurodxError | None]:
    """The contrasts that these people allow, and why not another. It is an error if they allow none."""
    refusals = {}
    for text in requested:
        try:
            found.contrasts([text])
        except NeurodxError as error:
            refusals[text] = error
    allowed, refusal = (
        [text for text in requested if text not in refusals],
        next(iter(refusals.values()), None),
    )
    if refusal and not allowed:
        raise refusal
    return allowed, refusal


def _as_one(faults: Mapping[str, NeurodxError]) -> NeurodxError:
    first = next(iter(faults.values()))
    each = " ".join(f"{KINDS[kind]}: {fault}" for kind, fault in faults.items())
    return first if len(set(map(str, faults.values()))) == 1 else NeurodxError(each, first.exit_code)


def _with_later_scans(own: Cohort, others: list[Cohort], phenotypes: Phenotypes) -> Cohort:
    """Mark the MR scans that must not be read beside the emission scan, whose visit gives the class."""
    later = {}
    for other in sorted(others, key=lambda cohort: cohort.kind):
        both = (person for person in other.scans if person in own.scans)
        if late := [p for p in both if is_late(phenotypes, p, own.scans[p].session, other.scans[p].session)]:
            later[other.kind] = frozenset(late)
    notes = [
        f"The {kind} of {listed(sorted(people))} is not combined with the {own.title} scan: "
        f"it may be from over {SAME_VISIT_DAYS} days later."
        for kind, people in later.items()
    ]
    return replace(own, later=later, notes=(*own.notes, *notes))
