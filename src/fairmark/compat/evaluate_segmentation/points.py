"""`-det` and `-loc` compare two lists of points, with these differences from the original:

- Any list of points that `fairmark score detection` reads is accepted, in the coordinate system that it states. Points
  are printed in RAS. The original reads only `label,x,y,z`, and always as RAS.
- A repeated label in the truth, a lesion without a centre and a coordinate that is not a number are refused, with the
  file and line. The original scores them.
- With `-det`, `ln_1_C` is a lymph node even in lower case. The original treats it as an ordinary lesion.
- With `-det`, a label that does not have the form `SITE_NUMBER_POINT` is a lesion with only a centre, at its point. The
  original puts it at the origin.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.compat.evaluate_segmentation.call import EvaluateCall
from fairmark.compat.evaluate_segmentation.output import Output
from fairmark.core.errors import InputError, count, plain, some
from fairmark.io.sources import single_file
from fairmark.io.volumes import open_volume, volume_stem
from fairmark.tasks.detection.geometry import Cloud, nearest_marks
from fairmark.tasks.detection.marks import mirrored
from fairmark.tasks.detection.masks import within
from fairmark.tasks.detection.matching import judge
from fairmark.tasks.detection.points import read_points
from fairmark.tasks.detection.points.columns import check_marks
from fairmark.tasks.detection.points.rows import Points
from fairmark.tasks.detection.rules import VISCERAL_TOOL
from fairmark.tasks.detection.truth import TruthReader

_OTHERS = "(Brain, Lungs, Liver, Bonse)"  # as the original spells it
_NO_TRUTH = "No ground truth for this Landmark!"


def _read(path: str) -> Points:
    if volume_stem(path):
        raise InputError(f"{path} is a volume, not a list of points.", "To compare volumes, leave out -det and -loc.")
    points = read_points(single_file(Path(path)), "diameter", one_scan=True)
    if len(points.scans or ()) > 1:
        raise InputError(f"{path} holds more than one scan.", "Use `fairmark score detection`.")
    return points


def _rows(points: Points, rows: pl.DataFrame, output: Output) -> pl.DataFrame:
    for _, fault in points.faults:
        raise fault
    output.problems += points.warnings
    known = {"file": points.source, "frame": points.stated or points.usual, "scan": 0}
    return rows.with_columns(**{name: pl.lit(value) for name, value in known.items()}).sort("line")


def _place(point: Sequence[float], decimals: int) -> str:
    return "(" + ",".join(f"{value + 0:.{decimals}f}" for value in point) + ")"


def detect(call: EvaluateCall, output: Output) -> None:
    output.add("Groundtruth-file", {"filename": call.truth})
    output.add("Test-file", {"filename": call.test})
    reader, truth, test = TruthReader(VISCERAL_TOOL), _read(call.truth), _read(call.test)
    check_marks(test)
    lesions, marks = reader.sized(_rows(truth, reader.shape(truth), output)), _rows(test, test.rows, output)
    centres, points = Cloud.of(lesions), Cloud.of(marks)
    inside = np.ones(len(marks), bool)
    if call.mask:
        inside = within(open_volume(single_file(Path(call.mask))), points.places).inside
    output.problems += mirrored(call.test, lesions, marks, "Correct the file, or state its system in its header.")
    if sizeless := int(lesions["by_default"].sum()):
        cause = f"{call.truth} has {count(sizeless, 'lesion')} with only a centre."
        output.warn(cause, "As in the original, the radius is 0. `fairmark score detection` takes a --radius.")
    judged, fates = judge(VISCERAL_TOOL, lesions, lesions.clear(), marks, inside, np.zeros_like(inside))

    output.lines += ["", "Retrieved Points:"]
    retrieved = output.add("Retrieved-Lesions")
    for point, counts in zip(points.places, inside.tolist(), strict=True):
        output.lines.append(f"Point: {_place(point, 3)}" + ("" if counts else " | outside mask"))
        output.add("Lesion", {"point": _place(point, 3), "inside-mask": counts}, retrieved)
    lines: dict[bool, list[str]] = {False: [], True: []}
    detection = output.add("Detection")
    for lesion, centre, mark in zip(
        judged.rows(named=True), centres.places, nearest_marks(centres, points), strict=True
    ):
        name, is_node, found, gap = (
            lesion["lesion"],
            not lesion["counted"],
            lesion["fate"] == "detected",
            lesion["distance"],
        )
        attributes = {"id": name, "groundtruth-point": _place(centre, 0), "detected": found, "lymphnode": is_node}
        line = f"{plain(name)}  |  NOT detected | distance= "
        if mark >= 0:
            attributes = {
                "id": name,
                "dist-to-nearest-pnt": gap,
                "metric": "Euclidean",
                "groundtruth-pnt": _place(centre, 3),
            }
            attributes |= {"lesion-diamater": lesion["diameter"] or 0.0, "point": _place(points.places[mark], 3)}
            attributes |= {"lymphnode": is_node, "detected": found}
            line = f"{plain(name)} {_place(centre, 3)} | {'' if found else ' NOT '}detected | distance= {gap:f}"
        output.add("Groundtruth-Lesion", attributes, detection)
        lines[is_node].append(line)
    _sum_up(call, output, judged, int(fates["fp"].sum()), inside.tolist(), lines)


def _sum_up(
    call: EvaluateCall, output: Output, lesions: pl.DataFrame, fp: int, inside: list[bool], lines: dict[bool, list[str]]
) -> None:
    def ratio(part: int, whole: int) -> str:
        return f"{part / whole:f}" if whole else "inf" if part else "-nan"

    found, others = lesions["fate"] == "detected", lesions["counted"]
    tp, nodes, nodes_found = int((found & others).sum()), len(lines[True]), int((found & ~others).sum())
    precision, recall, rate = (
        ratio(tp, tp + fp),
        ratio(tp, len(lines[False])),
        ratio(nodes_found, nodes) if nodes else "",
    )
    output.lines += ["", f"Detection {_OTHERS}:", *lines[False], "", f"Scores {_OTHERS}:"]
    output.lines += [f"Precision= {precision}", f"Recall= {recall}", "", "Detection (lymphnodes):", *lines[True]]
    output.lines += ["", "Score (lymphnode):", f"Detection rate= {rate}"]
    output.lines += ["", f"Writing result in file: {plain(call.xml)}"] if call.xml else []
    statistics: dict[str, object] = {
        "groundtruth_lesion-total": len(lesions),
        "groundtruth-lemphnodes": nodes,
        "retieved-lesions-total": len(inside),
        "retieved-lesions-excluded": inside.count(False),
        "lesions-detected": tp,
        "lymphnodes-detected": nodes_found,
    }
    output.add("Statistics", statistics)
    counts = {"true-positive": tp, "false-positive": fp, "false-negative": len(lines[False]) - tp}
    metrics: dict[str, object] = {name: float(value) for name, value in counts.items()}
    metrics |= {"precision": precision, "recall": recall} | ({"lymphnode-detection-rate": rate} if nodes else {})
    output.add("Metrics", metrics)
    if fp < 0:
        cause = (
            f"The false positives come to {fp}: the original subtracts the number of detected lesions from the "
            "number of marks in the mask."
        )
        output.warn(cause, "`fairmark score detection` pairs marks and lesions one to one.")


def locate(call: EvaluateCall, output: Output) -> None:
    output.add("ground-truth", {"filename": call.truth})
    output.add("test-landmarks", {"filename": call.test})
    truth, test = _read(call.truth), _read(call.test)
    expected, given = (_rows(points, points.rows, output) for points in (truth, test))
    for points, rows in ((truth, expected), (test, given)):
        if len(unnamed := rows.filter(label="")):
            raise InputError(f"{points.place(unnamed['line'][0])}: the landmark has no label.", "Give it one.")
    if len(repeats := expected.filter(~pl.col("label").is_first_distinct())):
        cause = f"{truth.place(repeats['line'][0])}: the label {repeats['label'][0]} is repeated."
        raise InputError(cause, "Give each landmark a different label.")
    places = dict(zip(expected["label"], Cloud.of(expected).places, strict=True))
    output.lines += ["", "Landmarks results:", ""]
    landmarks = output.add("Landmarks")
    for label, point in zip(given["label"], Cloud.of(given).places, strict=True):
        if label in places:
            gap = math.dist(places[label], point)
            output.lines.append(f"{gap:f}\t= {plain(label)}")
            attributes = {"distance": gap, "metric": "Euclidean", "truth-point": _place(places[label], 0)}
            attributes["test-point"] = _place(point, 0)
        else:
            output.lines.append(f"????????\t= {plain(label)} ({_NO_TRUTH})")
            attributes = {"test-point": _place(point, 0), "truth-point": _NO_TRUTH}
        output.add("Landmark", {"id": label, **attributes}, landmarks)
    if lacking := sorted(places.keys() - set(given["label"])):
        cause = f"{call.test} lacks {count(len(lacking), 'landmark')} of the truth: {some(lacking)}."
        output.warn(cause, "As in the original, they are left out of the output.")
