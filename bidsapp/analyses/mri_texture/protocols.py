"""Texture also measures the scanner, so how the two classes were scanned is shown, and warned of."""

import numpy as np

from bidsapp.analyses import confounds
from bidsapp.analyses.core.results import Result, Table
from bidsapp.analyses.core.study import Study

COLUMNS = {
    "voxel_mm": "The two edges of a pixel, then the slice's thickness.",
    "plane": "The plane in which texture was measured.",
    "scanner": "Maker, model and field strength, from the sidecar.",
    "analysed": "no for people who were left out for their voxel size or plane.",
}


def protocols(study: Study) -> Result:
    """The table by class, and a warning for whatever goes with the classes among those analysed."""
    everyone, kind = study.cohort.protocols, study.cohort.kind
    case, control = study.contrast.case, study.contrast.control
    known = everyone.assign(
        analysed=np.where(everyone.index.isin(study.cohort.people.index), "yes", "no"),
        cases=everyone["label"] == case,
        controls=everyone["label"] == control,
    ).query("cases or controls")
    warnings, analysed = [], everyone.loc[study.people.index]
    for column, name in (("voxel_mm", "voxel size"), ("plane", "plane"), ("scanner", "scanner")):
        found = confounds.category(analysed[column][study.labels], analysed[column][~study.labels])
        if found.differs:
            warnings.append(
                f"{case} and {control} differ in the {name} of their {kind} ({found.cases} "
                f"against {found.controls}), and texture can learn that in place of the disease."
            )
    if lost := int((known["analysed"] == "no").sum()):
        warnings.append(
            f"{lost} of {len(known)} {kind} scans of {case} and {control} were left out for "
            "their voxel size or plane. --pool-voxel-sizes keeps them."
        )
    table = Table(
        f"{kind}-protocols",
        f"{kind}: scanners and voxels",
        f"Cases are {case}, and controls {control}. Texture also measures the scanner, so the two should "
        "be spread alike.",
        known.groupby([*COLUMNS], as_index=False)[["cases", "controls"]].sum(),
        COLUMNS | {"cases": f"People labelled {case}.", "controls": f"People labelled {control}."},
        decimals=0,
    )
    return Result(tables=(table,), warnings=tuple(warnings))
