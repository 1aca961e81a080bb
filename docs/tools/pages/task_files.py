"""The page on the files of classification, boxes, landmarks and detection."""

from collections.abc import Iterable, Mapping

from docs.tools.markdown import code, module_text, table
from fairmark.tasks.boxes.readers import table as box_table
from fairmark.tasks.classification import classes, truth
from fairmark.tasks.detection.points import labels
from fairmark.tasks.detection.points import table as point_table
from fairmark.tasks.landmarks import tables as landmark_tables

SOURCE = "the readers' headings and docstrings"


def parts() -> list[str]:
    return [
        "# Files for classification, boxes, landmarks and detection",
        "A table can be saved in [any of the usual ways](../explanations/files.md). Its headings are compared without "
        "letter case, spaces or punctuation, so `caseid` below also stands for `case_id` and `Case ID`. "
        "[Limits](limits.md) gives the largest sizes.",
        *_task("Classification", "classification", _classification()),
        *_task("Boxes", "boxes", _boxes()),
        *_task("Landmarks", "landmarks", _landmarks()),
        *_task("Detection", "detection", _points()),
        *_task("Detection maps", "detection", _maps()),
    ]


def _task(title: str, name: str, sections: Mapping[str, list[str]]) -> list[str]:
    found = [f"## {title}", f"[The guide](../guides/{name}.md) has examples."]
    return found + [part for heading, texts in sections.items() for part in (f"### {heading}", *texts)]


def _text(task: str, *modules: str) -> str:
    return module_text(*(f"tasks.{task}.{module}" for module in modules))


def _headings(by_column: Mapping[str, Iterable[str]]) -> str:
    return table(("Column", "Headings"), [(column, code(filter(None, names))) for column, names in by_column.items()])


def _classification() -> dict[str, list[str]]:
    headings = {"The class": (*truth.CLASS_HEADINGS, *truth.TRUE_HEADINGS), "Otherwise": truth.OTHER_HEADINGS}
    pairs = [(code([negative]), code([positive])) for negative, positive in classes.NEGATIVE_AND_POSITIVE]
    pairs.append((code(sorted(classes.NEGATIVE_NAMES)), "Any other name"))
    return {
        "True classes": [_text("classification", "truth"), _headings(headings)],
        "Predicted classes and scores": [_text("classification", "columns")],
        "Matching cases": [_text("classification", "entry")],
        "The positive class": [_text("classification", "classes"), table(("Negative", "Positive"), pairs)],
        "Kinds of score": [_text("classification", "forms")],
        "Evidence of classification": [_text("classification", "evidence")],
    }


def _boxes() -> dict[str, list[str]]:
    unknown = "`xywh` or `cxcywh`: say which with `--truth-format` or `--box-format`"
    layouts = [
        (code(names["0x"]), code(names["1x"]), code([layout]) if layout else unknown)
        for layout, names in box_table.layouts()
    ]
    return {
        "Formats of boxes": [
            _text("boxes", "readers.coco", "readers.yolo", "readers.voc", "readers.table"),
            _headings({column: names.split() for column, names in box_table.HEADINGS.items()}),
            "The headings of the coordinates give the box format. Those for y and z follow the same pattern as for x.",
            table(("First heading", "Second heading", "Box format"), layouts),
        ],
        "Matching images and classes": [_text("boxes", "naming")],
        "Pixels and normalised boxes": [_text("boxes", "submission")],
        "Boxes that seem to be misread": [_text("boxes", "mixups")],
        "Evidence of boxes": [_text("boxes", "outcomes")],
    }


def _landmarks() -> dict[str, list[str]]:
    headings = {
        "case": landmark_tables.CASE_HEADINGS,
        "landmark": landmark_tables.LANDMARK_HEADINGS,
        "landmark or case, depending on the other columns": landmark_tables.EITHER_HEADINGS,
    }
    return {
        "Formats of landmarks": [_text("landmarks", "files", "tables"), _headings(headings)],
        "Names of landmarks": [_text("landmarks", "names")],
        "Units and coordinate systems": [_text("landmarks", "space")],
        "Placeholders": [_text("landmarks", "placeholders")],
        "Landmarks that seem to be mixed up": [_text("landmarks", "misfits")],
        "Evidence of landmarks": [_text("landmarks", "evaluation")],
    }


def _points() -> dict[str, list[str]]:
    sites = [(code([name]), site) for name, site in labels.SITES.items()]
    return {
        "Formats of points": [_text("detection", "points")],
        "Tables of points": [
            _text("detection", "points.table"),
            _headings(point_table.HEADINGS),
            _text("detection", "points.columns"),
        ],
        "Candidate lists": [_text("detection", "points.classes")],
        "Labels and sites": [_text("detection", "points.labels"), table(("Code", "Site"), sites)],
        "File names and coordinate systems": [_text("detection", "files")],
        "Which scans are scored": [_text("detection", "unlisted")],
        "Masks": [_text("detection", "masks")],
        "Faults in points": [_text("detection", "marks")],
        "Matching rules": [_text("detection", "rules")],
    }


def _maps() -> dict[str, list[str]]:
    return {
        "Volumes": [_text("detection", "maps.files")],
        "Blobs": [_text("detection", "maps.blobs", "maps.matching")],
        "Differences from picai_eval": [_text("detection", "maps.sides")],
        "Evidence of detection maps": [_text("detection", "maps.evaluation")],
    }
