"""A progress bar for long loops within a step."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], doing: str) -> Iterable[Item]:
    """The items. On a terminal, a bar appears below the workflow's once they have taken a few seconds."""
    return tqdm(items, desc=doing, delay=3, leave=False, position=1, disable=None)
