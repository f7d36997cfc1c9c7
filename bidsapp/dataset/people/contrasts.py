"""Which classes are compared, and the folder that each comparison gets."""

import hashlib
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

from bidsapp.dataset.people.labels import Labels
from bidsapp.dataset.people.tables import clean, fold
from bidsapp.errors import ExitCode, NeurodxError, listed

# One person for each of five outer test folds, which leaves four to tune on.
SMALLEST_CLASS = 5

_CONTROL_WORD = re.compile("cn|hc|nc|nl|cu|hv|ctl|ctrl|controls?|healthy|normals?|unimpaired|nondemented")
_FILLER_WORD = re.compile(
    "group|(subject|participant|volunteer|adult)s?|individuals|cognitively|cognition|elderly|older|age|matched"
)


@dataclass(frozen=True)
class Contrast:
    """Two classes by name. `case` is the positive one."""

    case: str
    control: str

    @property
    def folder(self) -> str:
        """`<CASE>-vs-<CONTROL>`, safe on any file system and different for different classes."""
        return f"{_slug(self.case)}-vs-{_slug(self.control)}"


def choose_contrasts(labels: Labels, requested: Sequence[str], hint: str = "") -> tuple[Contrast, ...]:
    """The contrasts asked for, or else each class that is large enough against the controls.

    `all` adds each pair of the other classes, in the order of their names.
    `hint` ends any error: it says who was lost on the way, which is often why a class is small.
    """
    counts = Counter(labels.classes.values())
    classes = [
        f"{name}{f' ({labels.meanings[name]})' if name in labels.meanings else ''}: {counts[name]}"
        for name in sorted(counts)
    ]
    found = f"People with a usable scan, by {labels.column}: {listed(classes) or 'none'}. {hint}".strip()
    if len(counts) < 2:
        advice = " If later visits have diagnoses, --converted-within 3 compares converters with the stable."
        raise NeurodxError(f"A comparison needs two classes. {found}{'' if requested else advice}")
    large = sorted(name for name, count in counts.items() if count >= SMALLEST_CLASS)
    too_few = NeurodxError(f"Each class of a comparison needs at least {SMALLEST_CLASS} people. {found}")
    every_pair = tuple(requested) == ("all",)
    if requested and not every_pair:
        contrasts = tuple(dict.fromkeys(_parse(text, labels, found) for text in requested))
        if any(name not in large for contrast in contrasts for name in (contrast.case, contrast.control)):
            raise too_few
        return contrasts
    if len(large) < 2:
        raise too_few
    controls = [name for name in counts if is_control(labels.meanings.get(name, ""))]
    controls = controls or [name for name in counts if is_control(name)]
    if len(controls) != 1:
        # People copy the example, and among codes the lowest is nearly always the controls'.
        example = ":".join(large[1::-1] if large[0].isdigit() else large[:2])
        raise NeurodxError(
            f"It is not obvious which class holds the controls. {found} Add --contrast CASE:CONTROL, "
            f"for example --contrast {shlex.quote(example)}.",
            ExitCode.USAGE,
        )
    if controls[0] not in large:
        raise too_few
    cases = [name for name in large if name != controls[0]]
    pairs = [*product(cases, controls), *(combinations(cases, 2) if every_pair else ())]
    return tuple(Contrast(*pair) for pair in pairs)


def _parse(text: str, labels: Labels, found: str) -> Contrast:
    """Split at the colon that leaves a class on each side, by its name or its description."""
    described = Counter(map(fold, labels.meanings.values()))
    names = {
        fold(meaning): name for name, meaning in labels.meanings.items() if described[fold(meaning)] == 1
    }
    names |= {fold(name): name for name in labels.classes.values()}
    spec = clean(text)
    sides = [(fold(spec[: colon.start()]), fold(spec[colon.end() :])) for colon in re.finditer(":", spec)]
    pairs = {(names[case], names[control]) for case, control in sides if case in names and control in names}
    if len(sides) == 1 and (unknown := [side for side in spec.split(":") if fold(side) not in names]):
        raise NeurodxError(
            f"--contrast {text} must name CASE:CONTROL, and there is no class {unknown[0]!r}. {found}",
            ExitCode.USAGE,
        )
    if len(pairs) != 1 or len(set(*pairs)) != 2:
        raise NeurodxError(
            f"--contrast {text} must name two different classes, as CASE:CONTROL. {found}", ExitCode.USAGE
        )
    return Contrast(*pairs.pop())


def is_control(text: str) -> bool:
    """Whether every word says so: "Healthy Group" does, "normal pressure hydrocephalus" does not."""
    plain = re.sub(r"\(.*\)", "", fold(text)).replace("non-demented", "nondemented")
    words = [word for word in re.findall(r"[^\s_.,-]+", plain) if not _FILLER_WORD.fullmatch(word)]
    return bool(words) and all(map(_CONTROL_WORD.fullmatch, words))


def _slug(name: str) -> str:
    """A plain name as it is; any other reduced to ASCII, with a digest that keeps `MCI+` and `MCI-` apart."""
    if (
        re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name)
        and len(name) <= 40
        and "-vs" not in name.lower()
    ):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:32] or "class"
    return f"{words}.{hashlib.sha256(name.encode()).hexdigest()[:8]}"
