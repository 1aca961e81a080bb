"""The page of benchmarks. Their modules are parsed and not imported, since some set up threads or need other tools."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from docs.tools.figures import ROOT, Record, read_toml, recorded_table
from docs.tools.markdown import prose

SOURCE = "the docstrings in benchmarks/ and the records in benchmarks/figures/"

# Under each heading are its tables, as BENCHMARK.FUNCTION. Those of `other` have no benchmark.
OUTLINE = {
    "Agreement with other tools": {
        "Segmentation metrics": "other.segmentation",
        "Official challenge scores": "protocols.agreement protocols.kits_ranking picai.agreement",
        "Shape metrics": "shape_metrics.agreement shape_metrics.conventions",
        "Panoptic quality": "panoptic.agreement",
        "RTSTRUCT masks": "rtstruct.agreement",
        "EvaluateSegmentation": "other.evaluate_segmentation",
        "Boxes": "other.boxes",
        "Detection": "other.detection",
        "Retrieval": "other.retrieval",
        "Annotation": "other.annotation",
        "Descriptors": "other.descriptors",
    },
    "Error rates": {
        "Coverage of confidence intervals": "coverage.means coverage.pooled coverage.held_out",
        "False alarms": "false_alarms.with_runs false_alarms.with_patients false_alarms.power",
        "AUROC": "classification.errors",
        "Mean average precision of boxes": "boxes.errors",
        "Means over words": "annotation_coverage.coverage",
        "Non-inferiority": "claims.margins",
        "Subgroups": "claims.subgroups",
        "Raters": "claims.raters",
        "Sample sizes": "claims.power",
    },
    "Speed and memory": {
        "The main table of speeds": "speed.targets other.missed_targets",
        "Growth with size": "speed.growth",
        "Speed of segmentation": "segmentation.one segmentation.scale other.evaluate_segmentation_speed",
        "Speed of official scores": "protocols.speed picai.speed",
        "Speed of the accumulator": "accumulator.speed accumulator.memory",
        "Speed of classification": "classification.speed",
        "Speed of boxes": "boxes.speed",
        "Speed of detection": "detection.speed detection.growth",
        "Speed of retrieval": "retrieval.against_peers retrieval.several_runs",
        "Speed of annotation": "annotation.speed",
        "Speed of ranking": "ranking.bootstrap ranking.command",
        "Speed of descriptors": "descriptors.speed",
        "Speed of MBRM's kernel sums": "kernel_sums.speed kernel_sums.memory",
        "Speed of case retrieval": "case_index.speed",
        "Speed of the viewer": "viewer.cases viewer.many_cases",
        "Speed of the challenge site": "site.make_boards site.report",
        "Speed of the sandbox": "sandbox.overhead",
        "Start-up": "segmentation.start",
        "Other sizes": "other.sizes",
    },
    "Quality of the baselines": {
        "Multi-atlas segmentation": "baselines.segmentation",
        "Retrieval by terms": "baselines.terms",
        "Retrieval by image": "baselines.textures",
        "Blob detection": "baselines.lesions",
    },
}
TABLES = [name for sections in OUTLINE.values() for names in sections.values() for name in names.split()]


def parts() -> list[str]:
    machines = Counter(record_of(name).get("machine") for name in TABLES)
    usual = next(machine for machine, _ in machines.most_common() if machine)
    found = [
        "# Benchmarks",
        "This page has the measured figures, except those of [the annotation study](study.md). A figure that misses "
        "its target is marked **missed**. `make benchmark` measures them again in under two hours, unless the text "
        "says otherwise. It installs the other tools that `benchmarks/peers.txt` lists.",
        f"Unless a table names another machine, it was measured on {usual}. Times can vary by half or more between "
        "runs, so compare figures only within a table. Processes that are compared take turns. Memory is the peak of "
        "the largest process. All random data comes from fixed random seeds.",
    ]
    for title, sections in OUTLINE.items():
        found.append(f"## {title}")
        for heading, names in sections.items():
            found += [f"### {heading}", *(part for name in names.split() for part in _table(name, usual))]
    return found


def record_of(name: str) -> Record:
    benchmark, _, function = name.partition(".")
    return read_toml(f"benchmarks/figures/{benchmark}.toml").get(function, {})


def _table(name: str, usual_machine: str) -> Iterator[str]:
    benchmark, _, function = name.partition(".")
    record = record_of(name)
    if benchmark == "other":
        yield from filter(None, (record.get("method"), recorded_table(record), record["repeated"]))
        return
    source = ast.parse((ROOT / f"benchmarks/{benchmark}.py").read_bytes())
    (node,) = (node for node in source.body if isinstance(node, ast.FunctionDef) and node.name == function)
    yield from map(prose, (ast.get_docstring(node) or "").split("\n\n"))
    if not record:
        yield f"`python -m benchmarks.{benchmark}` measures this, but no run of it is recorded."
        return
    yield recorded_table(record)
    machine = f" on {record['machine']}" if record["machine"] != usual_machine else ""
    yield f"Measured by `{record['command']}`{machine}. {record.get('note', '')}".strip()
