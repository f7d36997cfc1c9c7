"""The analyses of the group level: a study in, models, tables, maps and figures out.

To add one, write a module or package that defines `ANALYSIS`, name it among the choices of
`GroupSettings.analysis`, and describe it in `boilerplate/group-<name>.md`. The workflow, the writer and the
report need no change.
"""

from importlib import import_module
from typing import get_args, get_type_hints

from bidsapp.analyses.core.study import Analysis
from bidsapp.settings import GroupSettings

ALWAYS = ("baseline", "converters", "confounds")


def analysis(name: str) -> Analysis:
    """The analysis of that name."""
    return import_module(f"{__name__}.{name.replace('-', '_')}").ANALYSIS


def chosen_analyses(settings: GroupSettings) -> dict[str, Analysis]:
    """Those asked for, or else those that run by default, in the order of the choices; then `ALWAYS`."""
    choices, _ = get_args(get_type_hints(GroupSettings)["analysis"])
    # The study template belongs to no contrast, and has a workflow of its own.
    names = [name for name in get_args(choices) if name != "template"]
    wanted = settings.analysis or [name for name in names if analysis(name).by_default]
    return {name: analysis(name) for name in (*names, *ALWAYS) if name in (*wanted, *ALWAYS)}
