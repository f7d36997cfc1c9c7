"""The answer for one contrast, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from bidsapp.analyses.core.comparison import standing
from bidsapp.analyses.core.results import Model
from bidsapp.analyses.core.study import Study
from bidsapp.analyses.ensemble.report import SCAN_ALONE
from bidsapp.learning.validation.metrics import Estimate, performance
from bidsapp.learning.validation.out_of_fold import Permutation


@dataclass(frozen=True)
class Answer:
    """A result is `clear` if neither its interval nor its permutation test leaves room for chance."""

    model: Model
    clear: bool
    figures: str
    context: str
    cautions: tuple[str, ...]
    sites: tuple[str, ...]


def answer(study: Study, model: Model, others: Sequence[Model]) -> Answer:
    """What the headline model's figures mean, and how it stands against chance and the other models."""
    found, contrast, test = model.performance, study.contrast, model.permutation
    baselines = [other for other in others if other.baseline and other.subset == model.subset]
    # Fewer than 19 permutations cannot give a p of 0.05.
    clear = model.above_chance and (not test or test.p <= max(0.05, 1 / (len(test.null) + 1)))
    sentences = [
        "" if model.above_chance else "The interval does not rule out guessing.",
        f"On people it had not learned from, it recognised {found['sensitivity'].value:.0%} of those "
        f"labelled {contrast.case} and {found['specificity'].value:.0%} of those labelled "
        f"{contrast.control}. The AUC was {_interval(found['auc'], '.2f')}.",
        _against_shuffles(test) if test else "",
    ]
    context = [
        _against_baselines(model, baselines),
        *(
            f"From the scan alone, balanced accuracy was {_interval(other.performance['balanced_accuracy'])}."
            for other in others
            if other.name == SCAN_ALONE
        ),
        model.subset and f"{model.subset} were tested: {len(model.people)} people.",
        _test_set(study, model),
    ]
    cautions = [
        f"The classes can be told apart by {baseline.title}, so some of the scans' accuracy may reflect "
        "that and not the disease."
        for baseline in baselines
        if baseline.sources == ("demographics",) and baseline.above_chance
    ]
    return Answer(model, clear, _joined(sentences), _joined(context), tuple(cautions), _by_site(study, model))


def _joined(sentences: list[str]) -> str:
    return " ".join(filter(None, sentences))


def _interval(estimate: Estimate, form: str = ".0%") -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def _test_set(study: Study, model: Model) -> str:
    if not model.internal:
        return ""
    within = performance(model.internal)["balanced_accuracy"]
    return (
        f"These figures are from the {len(model.evaluation.splits.tests[0])} people of the test set "
        f"({', '.join(study.settings.test_set)}). Among the other {len(model.internal.splits.labels)} alone, "
        f"balanced accuracy was {_interval(within)}."
    )


def _by_site(study: Study, model: Model) -> tuple[str, ...]:
    """The right calls at each site, where each was left out in turn."""
    if model.evaluation.splits.scheme != "sites" or model.internal or model.subset:
        return ()
    sites = []
    for test, decisions in zip(study.splits.tests, model.evaluation.decisions, strict=True):
        people = study.people.iloc[test].assign(right=(decisions > 0) == study.labels[test])
        counts = (f"{own.sum()} of {len(own)} {name}" for name, own in people.groupby("label")["right"])
        sites.append(f"{people['site'].iloc[0]}: {' and '.join(counts)}")
    return tuple(sites)


def _against_shuffles(test: Permutation) -> str:
    tries = len(test.null)
    as_good = round(test.p * (tries + 1)) - 1
    return (
        f"Shuffled labels did as well in {as_good or 'none'} of {tries} tries (p\u00a0=\u00a0{test.p:.2g})."
    )


def _against_baselines(model: Model, baselines: Sequence[Model]) -> str:
    verdicts = {1: "It did better than", -1: "It did worse than", 0: "It did not clearly differ from"}
    groups: dict[int, list[str]] = {place: [] for place in verdicts}
    for baseline in baselines:
        accuracy = baseline.performance["balanced_accuracy"].value
        groups[standing(model, baseline)].append(f"{baseline.title} ({accuracy:.0%})")
    return " ".join(
        f"{verdicts[place]} {', '.join(names[:-1])}{' and ' if len(names) > 1 else ''}{names[-1]}."
        for place, names in groups.items()
        if names
    )
