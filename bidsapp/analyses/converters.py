"""Who converted and when. It runs wherever --converted-within has made the classes."""

import numpy as np

from bidsapp.analyses.core.figures import Chart, Line, Panel
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Analysis, Study
from bidsapp.dataset.people.conversions import CONVERTER, STABLE, Conversions

COLUMNS = {
    "participant_id": "The person.",
    "outcome": "converter, stable, or why the person was left out.",
    "converted_years": "From the scan to the first visit with the new diagnosis, even beyond the limit.",
    "followed_years": "From the scan to the last visit with a diagnosis.",
    "last_diagnosis": "The diagnosis at that visit.",
}


def run(study: Study) -> Result:
    """The counts, everyone's course, and the plot of conversions over time."""
    found = study.cohort.conversions
    if found is None or not {CONVERTER, STABLE} & {study.contrast.case, study.contrast.control}:
        return Result()
    courses, start, end = found.courses, " or ".join(found.starts), " or ".join(found.ends)
    converters, stable = (courses[courses["outcome"] == name] for name in (CONVERTER, STABLE))
    note = (
        f"Of {len(courses)} people with {start} at their scan, {len(converters)} had {end} within "
        f"{found.rule.years:g} years and {len(stable)} did not; {stable['converted_years'].count()} of "
        f"the stable converted later. Left out: {len(courses) - len(converters) - len(stable)}."
    )
    frame = courses.rename_axis("participant_id").reset_index()
    table = Table("courses", "Courses", "Everyone who could convert.", frame, COLUMNS)
    facts = {"start": start, "end": end, "years": found.rule.years, "window_months": 12 * found.rule.window}
    return Result(tables=(table,), figures=(_over_time(found, end),), notes=(note,), facts=facts)


def _over_time(found: Conversions, end: str) -> Chart:
    courses, limit = found.courses[~(found.courses["converted_years"] < 0)], found.rule.years
    converted = np.sort(courses["converted_years"].dropna())
    gone = np.sort(courses["converted_years"].fillna(courses["followed_years"]))
    last = max(courses["followed_years"].max(), limit)

    def steps(years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.r_[0.0, years.repeat(2), last], np.arange(len(years) + 1).repeat(2)

    x, y = steps(gone)
    lines = (
        Line(f"converted to {end}", *steps(converted)),
        Line("not converted, and still followed", x, len(gone) - y),
        Line("", np.array([limit, limit]), np.array([0, len(gone)]), guide=True),
    )
    caption = (
        "A conversion is drawn at the visit that first showed it. The dotted line is the limit. "
        "People who were left out are counted too, for as long as they were followed."
    )
    panel = Panel(lines, "Years after the scan", "People")
    return Chart("conversions", "Conversions over time", caption, ((panel,),))


ANALYSIS = Analysis("Converters", run, reads=())
