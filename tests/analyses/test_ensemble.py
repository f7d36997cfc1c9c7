import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bidsapp.analyses.core.study import Study
from bidsapp.analyses.core.voxels import read_normalised, scaled_voxels
from bidsapp.analyses.ensemble import analysis as ensemble
from bidsapp.dataset.cohort.feature_tables import read_hippocampi
from bidsapp.dataset.files import write_image
from bidsapp.dataset.outputs.processed import ProcessedScan
from bidsapp.errors import NeurodxError
from bidsapp.imaging.smooth import gaussian
from bidsapp.imaging.volume import Volume
from bidsapp.model import Person, load_model
from bidsapp.model.storage import save_model
from bidsapp.radiomics import mazda
from bidsapp.template import bundled, space

PEOPLE, TRAINED = 22, 12
ACQUISITION = {"plane": "coronal", "pixel_mm": [1, 1], "slice_mm": 1}


def write_scan(folder, name, case, means, rng):
    noise = gaussian(rng.normal(size=np.add(space.SHAPE, 3) // 4), 1).repeat(4, 0).repeat(4, 1).repeat(4, 2)
    data = bundled.image("target-fdg") * (1 + 0.2 * noise[tuple(map(slice, space.SHAPE))])
    data[bundled.mask("signature")] *= 0.85 if case else 1
    if name in ("sub-003", "sub-020"):
        data[:, :, : 25 if name == "sub-003" else 35] = np.nan
    image, features = folder / f"{name}.nii.gz", folder / f"{name}.tsv"
    write_image(image, Volume(data, space.AFFINE), {})
    features.write_text("\n" + "".join(f"{region}\tmeans\tmean\t{mean}\n" for region, mean in means.items()))
    return ProcessedScan(name, name, None, {}, "pet", "FDG", "fdg", "pass", (), {}, image, {}, features)


@pytest.fixture(scope="module")
def run(study_of, write_mri, tmp_path_factory):
    """Twelve train and ten are held out. There are confounds, cropped scans, and gaps in scores and MRI."""
    folder, rng = tmp_path_factory.mktemp("ensemble"), np.random.default_rng(0)
    study = study_of(
        ["AD", "CN"] * (PEOPLE // 2), held_out=range(TRAINED, PEOPLE), repeats=1, permutations=19
    )
    cohort, cases = study.cohort, study.labels
    ids = cohort.people.index
    scans = {p: write_scan(folder, p, cases[i], cohort.means.loc[p], rng) for i, p in enumerate(ids)}
    scores = pd.DataFrame(rng.normal(25, 2, (PEOPLE, 3)) - 4 * cases[:, None], ids, ["MMSE", "ADAS", "rare"])
    scores.iloc[1:, 2] = scores.iloc[[4, 15]] = scores.iloc[16, 0] = np.nan
    mris = {
        p: write_mri(
            folder, f"{p}_T1w", 3 - case + rng.random(), rng.normal(size=(2, len(mazda.NAMES)))
        ).features
        for p, case in zip(ids[2:-3], cases[2:-3], strict=True)
    }
    t1w = replace(
        cohort,
        modality="T1w",
        people=cohort.people.loc[list(mris)],
        scans={p: replace(scans[p], acquisition=ACQUISITION | {"scanner": "ours"}) for p in mris},
        hippocampi=read_hippocampi(mris),
        protocols=pd.DataFrame({"voxel_mm": "1", "plane": "coronal"}, list(mris)),
    )
    confounds = cohort.people[["age"]].assign(hand=pd.Series(rng.choice(["L", "R"], PEOPLE), ids, object))
    recipe = {"target": "fdg", "fwhm": 10.0}
    cohort = replace(cohort, scans=scans, scores=scores, confounds=confounds, others=(t1w,), recipe=recipe)
    study = Study.of(replace(cohort, output_dir=folder), study.contrast, study.settings)
    voxels = scaled_voxels(study.cohort, folder)
    result = ensemble.run(study, voxels)
    save_model(result.saved[0], folder / "model", folder)

    def person(name):
        age, sex = cohort.people.loc[name, ["age", "sex"]]
        image, known = read_normalised(scans[name].suvr), scores.loc[name].to_dict()
        hand = {"hand": confounds["hand"][name]}
        return Person(image, scans[name].features, known, age, sex, mris.get(name), ACQUISITION, hand)

    return study, voxels, result, folder / "model", person


def test_the_saved_model_repeats_the_decisions_that_were_validated(run):
    study, _, result, folder, person = run
    model, headline = load_model(folder), result.models[0]
    predictions = [model.predict(person(name)) for name in study.people.index[TRAINED:]]
    ratios = [prediction.log_likelihood_ratio for prediction in predictions]
    assert ratios == pytest.approx(headline.evaluation.decisions[0], abs=1e-3)
    assert [p.missing for p in predictions[3:8]] == [("scores",), (), (), (), ("mri",)]
    assert "The training mean stood in for MMSE." in predictions[4].flags
    assert headline.sources == model.sources == ("voxels", "means", "mri", "scores", "demographics")
    assert model.performance["auc"]["value"] == headline.performance["auc"].value > 0.9
    assert (model.people, model.normal.controls) == ({"AD": 6, "CN": 6}, 6)
    assert headline.permutation.p <= 0.1


def test_a_scan_alone_gets_the_probability_that_was_validated_for_it(run):
    study, _, result, folder, person = run
    alone = replace(person(study.people.index[-1]), scores={}, mri=None, sex=np.nan)
    (validated,) = (model for model in result.models if model.name == "ensemble-scan")
    model = load_model(folder)
    scores, _ = model.measure(alone)
    del scores["demographics"]
    assert model.combine(scores).log_likelihood_ratio == pytest.approx(
        validated.evaluation.decisions[0][-1], abs=1e-3
    )
    assert (model.predict(Person()).probability, model.predict(Person()).used) == (0.5, ())


def test_what_is_far_from_the_training_data_is_flagged(run):
    *_, folder, person = run
    model, usual = load_model(folder), person("sub-013")
    assert not model.predict(usual).flags
    for change, words in (
        ({"age": 25}, "The age, 25, is far"),
        ({"suvr": Volume(usual.suvr.data * 1.5, space.AFFINE)}, "unlike those"),
        ({"scores": {"MMSE": 999, "ADAS": 20}}, "MMSE is 999"),
        ({"mri_acquisition": ACQUISITION | {"slice_mm": 3}}, "texture was not used"),
        ({"confounds": {}}, "adjusts for hand"),
    ):
        (flag,) = model.predict(replace(usual, **change)).flags
        assert words in flag


def test_a_score_that_defines_the_diagnosis_is_flagged_wherever_the_model_goes(run):
    model = load_model(run[3])
    members = [
        replace(m, terms={"CDRSB": m.terms["ADAS"]}) if m.source == "scores" else m for m in model.members
    ]
    model = replace(model, members=members, removed=())
    assert "define the diagnosis" in model.predict(Person(scores={"CDRSB": 24})).flags[0]
    assert not model.predict(Person()).flags


def test_the_pattern_is_the_planted_one_and_the_shares_add_up(run):
    pattern, tables = run[2].maps[0].volume.data, {table.name: table.frame for table in run[2].tables}
    planted = bundled.mask("signature")
    assert pattern[planted].mean() < -3 * np.abs(pattern[bundled.mask("brain") & ~planted]).mean()
    assert tables["shares"]["share"].sum() == pytest.approx(1)


def test_the_model_holds_nothing_of_one_person(run):
    study, *_, folder, _ = run
    text = " ".join(path.read_text() for path in folder.glob("*.json"))
    assert {path.name.partition(".")[2] for path in folder.iterdir()} == {"json", "nii.gz"}
    own = pd.concat([study.cohort.scores.stack(), study.people["age"]]).dropna()
    for secret in ("sub-", "rare", "ours", str(folder.parent), *(str(value)[:9] for value in own)):
        assert secret not in text


def test_no_model_is_saved_without_the_users_mask_or_with_one_persons(run):
    study, voxels, *_ = run
    copy = study.cohort.output_dir / "sourcedata/regions/abc/sub-001_lesion.nii"
    recipe = study.cohort.recipe | {"roi": [copy.name], "roi-sha256": ["abc"]}
    study = replace(study, cohort=replace(study.cohort, recipe=recipe), permutations=0)
    for words in ("Run the participant level again", "named for a participant"):
        result = ensemble.run(study, voxels)
        assert not result.saved
        assert words in result.warnings[0]
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.touch()


def edit(**fields):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize(
    ("name", "harm", "words"),
    [
        ("model.json", edit(format=2), "newer format 2"),
        ("model.json", edit(case="CN", control="AD"), "damaged: model.json has changed"),
        ("model.json", lambda path: path.write_text("{"), "damaged: model.json is not valid JSON"),
        ("model.json", lambda path: path.unlink(), "there is no model.json"),
        ("weights.nii.gz", lambda path: path.write_bytes(b"0"), "damaged: weights.nii.gz has changed"),
        ("normal.json", lambda path: path.unlink(), "damaged: normal.json is missing"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(run, tmp_path, name, harm, words):
    harm(shutil.copytree(run[3], tmp_path / "copy") / name)
    with pytest.raises(NeurodxError, match=words):
        load_model(tmp_path / "copy")


def test_loading_and_predicting_need_no_scikit_learn(run):
    code = (
        "import sys, pathlib, bidsapp.model as m;"
        "m.load_model(pathlib.Path(sys.argv[1])).predict(m.Person(age=70));"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, run[3]]).returncode == 0
