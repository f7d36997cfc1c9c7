import numpy as np
import pandas as pd
import pytest

from bidsapp.analyses.core.study import Study
from bidsapp.dataset.cohort.gather import Cohort, Contrast
from bidsapp.dataset.files import write_image
from bidsapp.dataset.outputs.processed import ProcessedScan
from bidsapp.imaging.smooth import gaussian
from bidsapp.imaging.volume import Volume
from bidsapp.settings import GroupSettings
from bidsapp.template import bundled, space


def make_study(labels, scans=None, held_out=(), **settings):
    """AD against CN, among people whose signature mean follows their label and whose age does not."""
    index = pd.Index([f"sub-{number:03}" for number in range(len(labels))], name="participant_id")
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {"label": labels, "age": rng.normal(70, 7, len(index)), "sex": np.arange(len(index)) // 2 % 2.0},
        index,
    )
    means = pd.DataFrame(rng.normal(1, 0.02, (len(index), 3)), index, ["signature", "Insula_L", "Insula_R"])
    means["signature"] -= 0.2 * (people["label"] == "AD")
    cohort = Cohort(
        people=people,
        scans=dict(zip(index, scans or (), strict=False)),
        scores=people[[]],
        columns=people[[]],
        means=means,
        contrasts=(Contrast("AD", "CN"),),
        left_out={},
        notes=(),
        warnings=(),
        recipe={"fwhm": 10, "registration": "affine"},
        tracer="FDG",
        modality="pet",
        target="fdg",
        label_column="diagnosis",
        simulated=True,
        held_out=frozenset(index[list(held_out)]),
    )
    return Study.of(cohort, cohort.contrasts[0], GroupSettings(**settings))


@pytest.fixture(scope="session")
def study_of():
    return make_study


@pytest.fixture(scope="session")
def imaged(tmp_path_factory):
    """One MCI, five AD with a low signature region and five CN. The last scan lacks all below z = -20 mm."""
    folder, rng = tmp_path_factory.mktemp("imaged"), np.random.default_rng(0)
    labels, scans = ["MCI"] + ["AD", "CN"] * 5, []
    for number, label in enumerate(labels):
        data = bundled.image("target-fdg") * (1 + gaussian(rng.normal(size=space.SHAPE), 4))
        data[bundled.mask("signature")] *= 0.7 if label == "AD" else 1
        if number == 10:
            data[:, :, :30] = np.nan
        path = folder / f"{number}.nii.gz"
        write_image(path, Volume(data, space.AFFINE), {})
        about = ("", "", None, {}, "pet", "FDG", "fdg", "pass", (), {})
        scans.append(ProcessedScan(*about, suvr=path, normalised={"affine": path}, features=path))
    return make_study(labels, scans, repeats=2, permutations=19)
