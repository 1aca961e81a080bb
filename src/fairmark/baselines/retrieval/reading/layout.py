"""The cases and the topics are each a folder or zip, whose files can lie at any depth, or one table of findings. **This
reader has not been tested on VISCERAL's own files**, because they are not public.

`NAME.nii.gz` is the scan of a case or topic, and `NAME.csv` holds its findings. A topic's box is a row of `boxes.csv`,
or a mask called `NAME_roi.nii.gz`. `NAME_mask.nii.gz` is the topic's organ, and is optional.

A mask can also be stored as `NAME/mask.nii.gz` or `masks/NAME.nii.gz`. The same two forms work for `roi` and `terms`.
Label maps, such as `NAME_seg` and the files in `labelsTr/`, are ignored.

An unknown term, a case without terms, a fault in the ontology and a failed registration each get a warning. A faulty
row, an unreadable scan and a box outside its scan are left out, and the exit status is 3. In both situations the rest
of the work continues.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from fairmark.baselines.retrieval.reading import boxes, findings
from fairmark.baselines.retrieval.reading.boxes import Box
from fairmark.baselines.retrieval.reading.findings import Finding
from fairmark.core.errors import InputError, Problem
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.tables import rows_in, table_stem
from fairmark.io.text import read_text
from fairmark.io.volumes.scans import scans_among, stem_in_3d

_ROLES = {
    "mask": "(?:organ[_.-]?)?masks?|organ",
    "box": "rois?|box|boxes",
    "findings": "terms|findings|report",
    "labels": "labels?(?:tr|ts)?|seg|segmentations?",  # neither a scan nor one organ
}


@dataclass
class Case:
    scan: File | None = None
    findings: list[Finding] = field(default_factory=list)
    mask: File | None = None
    box: Box | File | InputError | None = None


def read_cases(
    path: Path, without: Path | None = None, *, of_topics: bool = False
) -> tuple[dict[str, Case], list[Problem]]:
    """Files are found at any depth. `without` is one that lies among them and is none of theirs."""
    skipped = without and without.resolve()
    files = [file for file in list_files(path) if not (skipped and file.path.resolve() == skipped)]
    is_lone = is_single(path)
    cases, problems, scans, sources = dict[str, Case](), list[Problem](), [], dict[tuple[str, str], object]()

    def put(name: str, role: str, value: object, source: object) -> None:
        case = cases.setdefault(name, Case())
        if (other := sources.setdefault((name, role), source)) != source:
            cause = f"{other} and {source} both give the {role} of {name}, so neither is used."
            problems.append(Problem("invalid", cause, "Keep one.", case=name))
            value = getattr(Case(), role)
        setattr(case, role, value)

    for file in files:
        if stem := stem_in_3d(file):
            if named := next(((n, role) for role in ("mask", "box") if (n := _owner(file, stem, role))), None):
                put(*named, file, file)
            elif not _owner(file, stem, "labels"):
                scans.append(file)
        elif table_stem(file.name) or is_lone:
            for name, role, value, source in _of_table(file, problems, is_lone=is_lone, of_topics=of_topics):
                put(name, role, value, source)
    found, warnings = scans_among(scans)
    for name, file in found.items():
        put(name, "scan", file, file)
    for name in [name for name in cases if re.search(r"[\x00- \ud800-\udfff]", name)]:
        cause = f"'{name}' in {path} is left out, because a name in a TREC run must be UTF-8 without spaces."
        problems.append(Problem("invalid", cause, "Rename it.", case=name))
        del cases[name]
    if not any(case.scan or case.findings for case in cases.values()):
        first = next((problem for problem in problems if problem.level == "invalid"), None)
        mend = first.mend if first else "Give a folder with NAME.nii.gz and NAME.csv for each case."
        raise InputError(f"{path} holds no scan and no finding." + (f" {first.cause}" if first else ""), mend)
    return dict(sorted(cases.items())), problems + warnings


def _owner(file: File, stem: str, role: str) -> str | None:
    """The case of `NAME_mask`, `NAME/mask` or `masks/NAME`."""
    folder, words = "".join(file.parts[-2:-1]), _ROLES[role]
    if re.fullmatch(rf"(?i){words}", stem):
        return folder or None
    if named := re.fullmatch(rf"(?i)(.+?)[_.-](?:{words})", stem):
        return named[1]
    return stem if re.fullmatch(rf"(?i){words}", folder) else None


def _of_table(
    file: File, problems: list[Problem], *, is_lone: bool, of_topics: bool
) -> list[tuple[str, str, object, object]]:
    """A text file without our headings is a side file."""
    stem = table_stem(file.name) or file.name
    may_be_notes = not is_lone and file.name[len(stem) :].casefold().startswith(".txt")
    try:
        text = read_text(file)
        rows = rows_in(file, text, lambda cells: findings.is_header(cells) or boxes.is_header(cells))
        if rows and boxes.is_header(rows[0].cells):
            found = boxes.read_boxes(file, rows, _owner(file, stem, "box") or stem)
            return [(name, "box", box, f"{file}, box {place}") for place, (name, box) in enumerate(found, 1)]
        if may_be_notes and not (rows and findings.is_header(rows[0].cells)):
            return []
        case = _owner(file, stem, "findings") or stem
        by_case, warnings = findings.read_findings(file, rows, case, is_lone=is_lone, of_topics=of_topics)
    except InputError as error:
        problems += [] if may_be_notes else [Problem.lost(None, error)]
        return []
    problems += warnings
    return [(name, "findings", listed, file) for name, listed in by_case.items()]
