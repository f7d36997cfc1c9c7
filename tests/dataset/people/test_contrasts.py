import random
import re

import pytest

from bidsapp.dataset.people.contrasts import Contrast, choose_contrasts
from bidsapp.dataset.people.labels import Labels
from bidsapp.errors import NeurodxError


def choose(counts, *requested, meanings=None):
    classes = {f"sub-{name}{i}": name for name, count in counts.items() for i in range(count)}
    found = choose_contrasts(Labels("dx", classes, meanings or {}, {}, ()), requested)
    return [(contrast.case, contrast.control) for contrast in found]


@pytest.mark.parametrize(
    "control", ["CN", "hc", "Controls", "healthy_control", "Cognitively normal", "Nondemented"]
)
def test_each_class_is_compared_with_the_controls_whatever_their_order(control):
    expected = [("AD", control), ("zMCI", control)]
    assert choose({"AD": 5, control: 5, "zMCI": 5}) == choose({"zMCI": 5, control: 5, "AD": 5}) == expected


def test_levels_tell_the_controls():
    meanings = {"0": "Alzheimer's disease", "1": "Age-matched healthy subjects (CDR 0)"}
    assert choose({"0": 5, "1": 5}, meanings=meanings) == [("0", "1")]
    assert choose({"0": 5, "1": 5}, "alzheimer's disease:1", meanings=meanings) == [("0", "1")]


@pytest.mark.parametrize(
    "names",
    [("AD", "normal pressure hydrocephalus"), ("AD", "CN", "HC"), ("AD", "CN+"), ("A", "C")],
)
def test_doubtful_controls_are_not_guessed(names):
    with pytest.raises(NeurodxError, match=rf"{names[0]}: 6.*--contrast '?{names[0]}:"):
        choose(dict.fromkeys(names, 6))


def test_the_example_for_codes_takes_the_lowest_for_the_controls():
    with pytest.raises(NeurodxError, match="--contrast 1:0"):
        choose({"0": 6, "1": 6})


def test_contrasts_are_matched_in_any_case_and_may_hold_colons():
    counts = {"AD": 5, "CN": 5, "MCI: late": 5}
    assert choose(counts, "cn:ad", "CN : AD", "mci: late:cn") == [("CN", "AD"), ("MCI: late", "CN")]


@pytest.mark.parametrize("text", ["AD", "AD:AD", "AD:FTD", "AD-CN", ":"])
def test_a_wrong_contrast_lists_the_classes(text):
    with pytest.raises(NeurodxError, match=r"CASE:CONTROL.*AD: 5, CN: 7"):
        choose({"AD": 5, "CN": 7}, text)


def test_a_small_class_is_passed_over_while_a_contrast_remains():
    assert choose({"AD": 5, "CN": 5, "FTD": 4}) == [("AD", "CN")]


@pytest.mark.parametrize(
    ("counts", "requested"),
    [
        ({"AD": 20}, ()),
        ({"AD": 4, "CN": 20}, ()),
        ({"AD": 9, "CN": 4, "FTD": 9}, ()),
        ({"AD": 9, "CN": 9, "FTD": 4}, ("AD:CN", "FTD:CN")),
    ],
)
def test_too_few_is_an_error_with_the_counts(counts, requested):
    with pytest.raises(NeurodxError, match=", ".join(f"{name}: {count}" for name, count in counts.items())):
        choose(counts, *requested)


def test_folders_are_safe_and_distinct():
    assert Contrast("late-MCI", "CN").folder == "late-MCI-vs-CN"
    rng = random.Random(0)
    pieces = ["a", "b", "vs", "-vs-", "-", "+", "/", "..", "=", "<b>", " ", "_", "é", "正常", "x" * 200]
    names = sorted({"".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(150)})
    folders = [Contrast(case, control).folder for case in names for control in names]
    assert len({folder.lower() for folder in folders}) == len(folders)
    assert all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{5,100}", folder) for folder in folders)
