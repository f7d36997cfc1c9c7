"""The participant level's graph: a chain of steps for each scan, then a page for each participant."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from nipype import Node, Workflow
from nipype.interfaces.io import add_traits

from bidsapp.dataset.outputs.scan_outputs import ScanOutputs
from bidsapp.dataset.raw.regions import Regions
from bidsapp.workflows.engine.runner import step
from bidsapp.workflows.participant.mri import process_mri
from bidsapp.workflows.participant.page import write_page
from bidsapp.workflows.participant.prediction import Application
from bidsapp.workflows.participant.scan import measure_scan, normalise_scan, record_scan


def build_workflow(
    pending: list[ScanOutputs],
    regions: Mapping[str, Regions],
    output_dir: Path,
    pages: set[str],
    plans: Mapping[str, Application],
) -> Workflow:
    """The graph for some scans, their participants' pages, and further `pages`. `regions` are by target."""
    edges, records = [], defaultdict(list)
    for outputs in pending:
        chain = _chain(outputs, regions[outputs.scan.tracer.target])
        edges += [(first, second, [("result", "findings")]) for first, second in pairwise(chain)]
        records[outputs.scan.participant].append(chain[-1])
    alone = []
    for participant in sorted({*pages, *records, *plans}):
        page = step(
            node_name("page", participant),
            write_page,
            takes_failures=True,
            output_dir=output_dir,
            participant=participant,
            plan=plans.get(participant),
        )
        before = {f"after{number}": node for number, node in enumerate(records[participant])}
        add_traits(page.inputs, list(before))
        edges += [(node, page, [("result", name)]) for name, node in before.items()]
        if not before:
            alone.append(page)
    workflow = Workflow("participant")
    workflow.add_nodes(alone)
    workflow.connect(edges)
    return workflow


def _chain(outputs: ScanOutputs, regions: Regions) -> list[Node]:
    name = outputs.scan.name
    record = step(node_name("record", name), record_scan, takes_failures=True, outputs=outputs)
    if outputs.scan.tracer.is_mri:  # One step, since the native voxels are never written.
        return [step(node_name("mri", name), process_mri, outputs=outputs), record]
    return [
        step(node_name("normalise", name), normalise_scan, outputs=outputs, regions=regions),
        step(node_name("measure", name), measure_scan, outputs=outputs, regions=regions),
        record,
    ]


def node_name(kind: str, name: str) -> str:
    """nipype allows no plus sign, and a label has no two hyphens in a row."""
    return f"{kind}_{name.replace('+', '--')}"
