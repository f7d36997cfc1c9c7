"""Registration error against the simulator's truth, before and after a study template.

python benchmarks/template.py [--modality pet|spect] [--scans N]
"""

import argparse

import numpy as np
from registration import simulate

from bidsapp.imaging.normalise import normalise
from bidsapp.template import bundled
from bidsapp.template.average import study_template


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modality", choices=("pet", "spect"), default="pet")
    parser.add_argument("--scans", type=int, default=20)
    args = parser.parse_args()
    kind, registration = ("fdg", "deformable") if args.modality == "pet" else ("perfusion", "affine")
    cases = [simulate(number, args.modality, warp_rms_mm=3) for number in range(args.scans)]
    target = bundled.target(kind)
    for name in ("bundled target", "study template"):
        fits = [
            normalise(scan, target, bundled.mask("brain"), registration=registration) for scan, _ in cases
        ]
        errors = [
            error(fit.transforms[registration].map) for fit, (_, error) in zip(fits, cases, strict=True)
        ]
        made = study_template((fit.images[registration] for fit in fits), kind)
        print(
            f"{name}: error {np.mean(errors):.2f} mm (worst scan {max(errors):.2f}); "
            f"the scans' mean lies {made.drift_mm:.2f} mm from the bundled target"
        )
        target = made.volume


if __name__ == "__main__":
    main()
