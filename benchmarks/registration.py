"""Registration beside elastix, ANTs and greedy, on simulated scans whose true transforms are known.

    pip install ".[benchmark]"
    python benchmarks/registration.py [--scans 6] [--poses 200]

Every tool gets one thread, the same scan and the same target, in memory. Times are CPU seconds after a
warm-up. The error is the mean distance, over the brain, from where a template point is sent to where it lies.
"""

import os

os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1"))
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"

import argparse
import io
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine

from bidsapp.imaging.normalise import Registration, normalise
from bidsapp.imaging.quality import assess
from bidsapp.imaging.volume import Volume
from bidsapp.simulate.brain import activity
from bidsapp.simulate.scanner import SCANNERS, acquire, place
from bidsapp.template import bundled, space

Mapping = Callable[[np.ndarray], np.ndarray]
LPS = np.array([-1.0, -1.0, 1.0])
BRAIN = bundled.mask("brain")
POINTS = apply_affine(space.AFFINE, np.argwhere(BRAIN)[::211])
TARGETS = {modality: bundled.target(name) for modality, name in (("pet", "fdg"), ("spect", "perfusion"))}


def simulate(number: int, modality: str, **pose: float) -> tuple[Volume, Callable[[Mapping], float]]:
    """A scan of a control, or of mild or moderate dementia; and the error of a mapping on it."""
    seed = (2027, number)
    head, placement = activity(seed, modality, severity=0.75 * (number % 3)), place(seed, **pose)
    scan = acquire(head, placement, SCANNERS[modality]["AB"[number % 2]], np.random.default_rng(seed))
    return scan, lambda found: np.linalg.norm(
        placement.to_template(found(POINTS), head) - POINTS, axis=1
    ).mean()


def geometry(volume: Volume) -> tuple[list[float], list[float], np.ndarray]:
    """Origin, spacing and direction, as ITK has them."""
    lps = LPS[:, None] * volume.affine[:3]
    return lps[:, 3].tolist(), volume.voxel_mm.tolist(), lps[:, :3] / volume.voxel_mm


def neurodx(registration: Registration, scan: Volume, target: Volume) -> Mapping:
    return normalise(scan, target, BRAIN, registration=registration).transforms[registration].map


def ants(kind: str, scan: Volume, target: Volume) -> Mapping:
    import ants

    fixed, moving = (ants.from_numpy(v.data.copy(), *geometry(v)) for v in (target, scan))
    found = ants.registration(fixed, moving, kind, random_seed=1)["fwdtransforms"]
    return lambda points: (
        LPS
        * ants.apply_transforms_to_points(3, pd.DataFrame(points * LPS, columns=[*"xyz"]), found).to_numpy()
    )


def elastix(scan: Volume, target: Volume) -> Mapping:
    import itk

    def convert(volume: Volume) -> Any:
        image = itk.image_from_array(volume.data.T.copy())
        origin, spacing, direction = geometry(volume)
        (
            image.SetOrigin(origin),
            image.SetSpacing(spacing),
            image.SetDirection(itk.matrix_from_array(direction)),
        )
        return image

    settings = itk.ParameterObject.New()
    settings.AddParameterMap(settings.GetDefaultParameterMap("affine"))
    settings.SetParameter("AutomaticTransformInitialization", "true")
    settings.SetParameter("AutomaticTransformInitializationMethod", "CenterOfGravity")
    settings.SetParameter("FinalBSplineInterpolationOrder", "1")
    _, found = itk.elastix_registration_method(convert(target), convert(scan), parameter_object=settings)
    values, centre = (
        np.array(found.GetParameter(0, name), float)
        for name in ("TransformParameters", "CenterOfRotationPoint")
    )
    return lambda points: LPS * ((points * LPS - centre) @ values[:9].reshape(3, 3).T + centre + values[9:])


def greedy(scan: Volume, target: Volume) -> Mapping:
    import SimpleITK
    from picsl_greedy import Greedy3D

    def convert(volume: Volume) -> Any:
        image = SimpleITK.GetImageFromArray(volume.data.T.copy())
        origin, spacing, direction = geometry(volume)
        image.SetOrigin(origin), image.SetSpacing(spacing), image.SetDirection(direction.ravel().tolist())
        return image

    tool = Greedy3D()
    command = "-threads 1 -a -dof 12 -i fixed moving -ia-image-centers -m NMI -n 100x50x10 -o found -V 0"
    tool.execute(command, fixed=convert(target), moving=convert(scan), found=None, out=io.StringIO())
    return partial(apply_affine, np.array(tool["found"]))


def compare(
    title: str, tools: dict[str, Callable[..., Mapping]], modality: str, scans: int, warp_mm: float
) -> None:
    cases = [simulate(number, modality, warp_rms_mm=warp_mm) for number in range(scans)]
    rows = {}
    for name, tool in tools.items():
        if "SyN" not in name:
            tool(cases[0][0], TARGETS[modality])
        seconds, errors = [], []
        for scan, error_of in cases:
            start = time.process_time()
            found = tool(scan, TARGETS[modality])
            seconds.append(time.process_time() - start)
            errors.append(error_of(found))
        rows[name] = {"CPU s": np.median(seconds), "mean mm": np.mean(errors), "worst mm": np.max(errors)}
    table = pd.DataFrame(rows).T
    table.insert(1, "times ours", table["CPU s"] / table["CPU s"].iloc[0])
    print(f"\n{title}, {modality}, {scans} scans\n{table.round(2)}", flush=True)


def poses(count: int) -> None:
    """Heads turned by up to 50 degrees about any axis. A failure is an error over 4 mm, or a failed scan."""
    failures, worst = 0, 0.0
    for number in range(count):
        modality = ("pet", "spect")[number // 2 % 2]
        scan, error_of = simulate(100 + number, modality, tilt_deg=50 * (number + 1) / count, warp_rms_mm=0)
        result = normalise(scan, TARGETS[modality], BRAIN, registration="affine")
        error = error_of(result.transforms["affine"].map)
        failures += error > 4 or assess(result, {"brain": BRAIN}, BRAIN).status == "fail"
        worst = max(worst, error)
    print(f"\n{count} poses up to 50 degrees: {failures} failures, worst error {worst:.1f} mm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scans", type=int, default=6)
    parser.add_argument("--poses", type=int, default=200)
    args = parser.parse_args()
    affine = {"neurodx affine": partial(neurodx, "affine")}
    peers = {"elastix": elastix, "ANTs AffineFast": partial(ants, "AffineFast"), "greedy": greedy}
    warps = {"neurodx deformable": partial(neurodx, "deformable"), "ANTs SyN": partial(ants, "SyN")}
    for modality in TARGETS if args.scans else ():
        compare(
            "Heads that differ from the template by an affine map", affine | peers, modality, args.scans, 0
        )
        compare("Heads with their own shape", warps | affine, modality, args.scans, 3)
    poses(args.poses)


if __name__ == "__main__":
    main()
