"""The answer for one contrast, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from bidsapp.analyses.core.results import Model
from bidsapp.analyses.core.study import Study
from bidsapp.learning.validation.metrics import compare, performance


@dataclass(frozen=True)
class Answer:
    """A result is `clear` if neither its interval nor its permutation test leaves room for chance."""

    model: Model
    clear: bool
    sentences: tuple[str, ...]
    cautions: tuple[str, ...]


def answer(study: Study, model: Model, baselines: Sequence[Model]) -> Answer:
    """What the headline model's figures mean, and how it stands against chance and the baselines."""
    found, contrast = model.performance, study.contrast
    auc, test = found["auc"], model.permutation
    above_chance = found["balanced_accuracy"].low > 0.5
    # Fewer than 19 permutations cannot give a p of 0.05.
    clear = above_chance and (not test or test.p <= max(0.05, 1 / (len(test.null) + 1)))
    sensitivity, specificity = found["sensitivity"].value, found["specificity"].value
    sentences = [
        f"On people it had not learned from, it recognised {sensitivity:.0%} of those "
        f"labelled {contrast.case} and {specificity:.0%} of those labelled {contrast.control}. "
        f"The AUC was {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}).",
        model.subset and f"{model.subset} were tested: {len(model.people)} people.",
        _test_set(study, model),
        _by_site(study, model),
        " ".join(_against_chance(model, above_chance)),
        " ".join(_against_baselines(model, baselines)),
    ]
    cautions = [
        f"The classes can be told apart by {baseline.title}, so some of the scans' accuracy may reflect "
        "that and not the disease."
        for baseline in baselines
        if baseline.sources == ("demographics",) and baseline.performance["balanced_accuracy"].low > 0.5
    ]
    return Answer(model, clear, tuple(filter(None, sentences)), tuple(cautions))


def _test_set(study: Study, model: Model) -> str:
    if model.evaluation.splits.scheme == "external":
        return "This is an external validation: the model was made elsewhere, and nothing was refitted."
    if not model.internal:
        return ""
    within = performance(model.internal)["balanced_accuracy"]
    return (
        f"These figures are from the {len(model.evaluation.splits.tests[0])} people of the test set "
        f"({', '.join(study.settings.test_set)}). Among the other {len(model.internal.splits.labels)} alone, "
        f"balanced accuracy was {within.value:.0%} ({within.low:.0%} to {within.high:.0%})."
    )


def _by_site(study: Study, model: Model) -> str:
    if model.evaluation.splits.scheme != "sites" or model.internal or model.subset:
        return ""
    sites = []
    for test, decisions in zip(study.splits.tests, model.evaluation.decisions, strict=True):
        people = study.people.iloc[test].assign(right=(decisions > 0) == study.labels[test])
        counts = (f"{own.sum()} of {len(own)} {name}" for name, own in people.groupby("label")["right"])
        sites.append(f"{people['site'].iloc[0]}, {' and '.join(counts)}")
    return f"Each site was tested by a model of the others. Right calls by site: {'; '.join(sites)}."


def _against_chance(model: Model, above: bool) -> list[str]:
    sentences = [
        "Guessing gives 50%." if above else "The interval does not rule out guessing, which gives 50%."
    ]
    if test := model.permutation:
        tries = len(test.null)
        as_good = round(test.p * (tries + 1)) - 1
        sentences.append(
            f"Shuffled labels did as well in {as_good or 'none'} of {tries} tries (p = {test.p:.2g})."
        )
    return sentences


def _against_baselines(model: Model, baselines: Sequence[Model]) -> list[str]:
    better, level, worse = "It did better than", "It did not clearly differ from", "It did worse than"
    groups: dict[str, list[str]] = {better: [], worse: [], level: []}
    for baseline in baselines:
        difference = compare(model.evaluation, baseline.evaluation)["balanced_accuracy"]
        # A useless baseline can fall well below 50%, and beating that is no merit.
        gained = difference.low > 0 and model.performance["balanced_accuracy"].low > 0.5
        verdict = better if gained else worse if difference.high < 0 else level
        groups[verdict].append(f"{baseline.title} ({baseline.performance['balanced_accuracy'].value:.0%})")
    return [
        f"{verdict} {', '.join(names[:-1])}{' and ' if len(names) > 1 else ''}{names[-1]}."
        for verdict, names in groups.items()
        if names
    ]
