"""A cohort for each kind of scan, so that nobody loses one analysis for want of another's scan."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from bidsapp.dataset.cohort.gather import Cohort, gather_cohort
from bidsapp.dataset.cohort.scan_choice import processed_of
from bidsapp.dataset.people.phenotypes import read_phenotypes
from bidsapp.dataset.people.visits import SAME_VISIT_DAYS, is_late
from bidsapp.errors import DerivativesError, NeurodxError, listed
from bidsapp.settings import GroupSettings, Selection

KINDS = {"pet": "PET or SPECT", "T1w": "T1w", "T2w": "T2w"}


def gather_cohorts(
    bids_dir: Path, output_dir: Path, selection: Selection, settings: GroupSettings, kinds: Collection[str]
) -> tuple[Cohort, ...]:
    """Those of these kinds that allow a comparison: emission first, then the larger. Each knows the others.

    A kind that allows none, or not every contrast asked for, is an error only if no other kind does.
    """

    def gather(kind: str, contrasts: tuple[str, ...]) -> Cohort:
        return gather_cohort(bids_dir, output_dir, selection, replace(settings, contrast=contrasts), kind)

    wanted = [kind for kind in KINDS if kind in kinds]
    present = [kind for kind in wanted if processed_of(output_dir, selection, kind)] or wanted[:1]
    cohorts, faults, unmet = [], {}, set(settings.contrast)
    for kind in present:
        contrasts = settings.contrast
        found = _attempt(gather, kind, contrasts)
        if isinstance(found, NeurodxError) and len(present) > 1:
            faults[kind] = found
            contrasts = tuple(c for c in contrasts if isinstance(_attempt(gather, kind, (c,)), Cohort))
            found = _attempt(gather, kind, contrasts) if contrasts else found
        if isinstance(found, Cohort):
            cohorts.append(found)
            unmet -= set(contrasts)
        else:
            faults[kind] = found
    if unmet or not cohorts:
        first, *others = faults.values()
        each = " ".join(f"{KINDS[kind]}: {fault}" for kind, fault in faults.items())
        raise NeurodxError(each, first.exit_code) if any(str(e) != str(first) for e in others) else first
    lost = [
        f"The {KINDS[kind]} scans do not allow every comparison. {fault}" for kind, fault in faults.items()
    ]
    cohorts.sort(key=lambda cohort: (cohort.kind != "pet", -len(cohort.people)))
    cohorts[0] = _with_later_scans(bids_dir, cohorts[0], cohorts[1:])
    return tuple(
        replace(own, others=tuple(c for c in cohorts if c is not own), warnings=(*lost, *own.warnings))
        for own in cohorts
    )


def _with_later_scans(bids_dir: Path, own: Cohort, others: list[Cohort]) -> Cohort:
    """Mark the MR scans that must not be read beside the emission scan, whose visit gives the class."""
    pairs = {
        (other.kind, person): (own.scans[person].session, scan.session)
        for other in others
        for person, scan in other.scans.items()
        if own.kind == "pet" and person in own.scans and scan.session != own.scans[person].session
    }
    if not pairs:
        return own
    phenotypes = read_phenotypes(bids_dir, {person for _, person in pairs})
    late = [key for key, sessions in pairs.items() if is_late(phenotypes, key[1], *sessions)]
    later = {kind: frozenset(person for of, person in late if of == kind) for kind, _ in sorted(late)}
    notes = [
        f"The {kind} of {listed(sorted(people))} is not combined with the {own.title} scan: "
        f"it may be from over {SAME_VISIT_DAYS} days later."
        for kind, people in later.items()
    ]
    return replace(own, later=later, notes=(*own.notes, *notes))


def _attempt(
    gather: Callable[[str, tuple[str, ...]], Cohort], kind: str, contrasts: tuple[str, ...]
) -> Cohort | NeurodxError:
    try:
        return gather(kind, contrasts)
    except DerivativesError:
        raise
    except NeurodxError as error:
        return error
