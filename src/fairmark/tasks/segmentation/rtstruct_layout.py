"""Exports often put an RTSTRUCT deep in folders, and seldom name it after its case.

The truth's cases are the files or folders at the first level where the paths of its RTSTRUCTs differ, such as the
patients in an export from TCIA. A simple layout is `truth/case_01/RS.dcm` next to its `CT.1.dcm`, `CT.2.dcm` and so on,
with the prediction in `team/case_01.dcm`.

If the path of a submitted RTSTRUCT names no case, it goes to the case whose RTSTRUCT refers to the same series. Label
maps and SEGs take priority: a truth or a submitted case that has any is read from those.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fairmark.core.errors import Problem, some
from fairmark.io.sources import File, is_single, normal
from fairmark.io.volumes.dicom import is_dicom_object, start_of
from fairmark.tasks.segmentation.case_files import CaseFiles, Cases
from fairmark.tasks.segmentation.contents import Contents, stem_of

_EXPORTED = re.compile(r"(?i)(rs|rtss|(rt[_ -]?)?struct[a-z]*|rt|im|dicom|\d+[.-])[\W\d_]*")  # RS.1.2.840 or 1-1


def rtstruct_cases(path: Path, contents: Contents) -> tuple[Cases, list[Problem]]:
    """A truth's cases: the files or folders at the first level where the RTSTRUCTs part."""
    files, cases = contents.files, dict[str, CaseFiles]()
    level = 0
    while all(file.parts[level + 1 :] for file in files) and len({file.parts[level] for file in files}) == 1:
        level += 1
    is_one_case = (level > 0 or len(files) == 1) and _are_of_one_case(contents)
    for file in files:
        own = file.parts[level] if file.parts[level + 1 :] else stem_of(file)
        cases.setdefault(_lone_name(path, contents, level) if is_one_case else own, CaseFiles()).add(file)
    problems = [] if is_one_case else _passed_over(contents, cases, level)
    return {name: case.with_segments(contents) for name, case in sorted(cases.items())}, problems


def _passed_over(contents: Contents, cases: Cases, level: int) -> list[Problem]:
    """A case whose RTSTRUCT is lacking, or too damaged to be known for one, must not drop out in silence."""
    wrapper, in_folders = contents.files[0].parts[:level], any(file.parts[level + 1 :] for file in contents.files)
    others = [file for file in contents.other_dicom if file.parts[:level] == wrapper]
    strays = [file.parts[level] for file in others if in_folders and file.parts[level + 1 :]]
    strays += [file.name for file in others if not file.parts[level + 1 :] and not is_dicom_object(start_of(file))]
    if not (strays := [name for name in dict.fromkeys(strays) if name not in cases]):
        return []
    cause = f"{some(strays, 3)}: ignored, because it is DICOM without a readable RTSTRUCT."
    return [Problem("warning", cause, "If that is a case, add its RTSTRUCT or copy it again.")]


def _are_of_one_case(contents: Contents) -> bool:
    """Whether they show different structures of one scan."""
    summaries = [contents.summary(file) for file in contents.files]
    names = [name for summary in summaries for name in set(summary.names)]
    return len({(summary.series, summary.spaces) for summary in summaries}) == 1 and len(set(names)) == len(names)


def _lone_name(path: Path, contents: Contents, level: int) -> str:
    """With no second case to tell the level by: the patient's ID if its path has it, or else the first real name."""
    file = contents.files[0]
    if is_single(path):
        return stem_of(file)
    top, folders = normal(path.resolve().name).removesuffix(".zip"), file.parts[:level]
    if (patient := contents.summary(file).patient) in (top, *folders, stem_of(file)):
        return patient
    names = [name for name in (*folders, stem_of(file)) if name != top and not _EXPORTED.fullmatch(name)]
    return names[0] if names else top


def in_case_folders(files: list[File], contents: Contents, truth: Mapping[str, CaseFiles]) -> list[File]:
    """A submitted RTSTRUCT whose path names no case goes to the one case that was drawn on the same scan."""
    by_uid: dict[str, set[str]] = {}
    for name, case in truth.items():
        for summary in case.rtstructs.values():
            for uid in summary.series | summary.spaces:
                by_uid.setdefault(uid, set()).add(name)

    def placed(file: File) -> File:
        if not contents.is_rtstruct(file) or not truth.keys().isdisjoint([*file.parts[:-1], stem_of(file)]):
            return file
        summary = contents.summary(file)
        names = {name for uid in summary.series or summary.spaces for name in by_uid.get(uid, ())}
        return replace(file, parts=(*names, *file.parts)) if len(names) == 1 else file

    return list(map(placed, files)) if by_uid else files
