"""The names of files and folders say which case and structure each file holds.

The truth and each submission can be a file, a folder or a zip. They do not need to use the same layout:

- **One label map per case:** `case_07.nii.gz`, or `case_07/segmentation.nii.gz`. Each label is a structure.
- **One folder per case, with one binary mask per structure**, as TotalSegmentator writes: `s01/liver.nii.gz`, or
  `s01/segmentations/liver.nii.gz`. The file name may start with the case name, as in `s01_liver`.
- **VISCERAL's names:** `10000005_1_CT_wb_58_4.nii.gz` is structure `58` of the case `10000005_1_CT_wb`, whose
  `modality` is CT. No VISCERAL volume is public, so this layout has been tested only on synthetic files.

In a case's folder, a file is the label map if it is called `seg`, `segmentation`, `label` or `labels`, or has just the
case name. A file called `mask`, `pred`, `gt` or similar is the label map if it is alone, or next to only the scan
(`image`, `ct` or the case name). In a submission, a single file is also the label map if its name is not the name of a
structure.

Each folder in the truth is a case. There is one exception, for layouts such as `benign/c1.png` and `malignant/c2.png`:
if the file names are all numbered and all different, and the folder names are not numbered, the files are the cases.
The top folder of a zip is treated as a wrapper, unless its name is numbered and its files are not.

A submission's cases are found at any depth. Files that are deeper than the other cases are ignored, with a warning if
this leaves a case without a prediction.

Hidden files and files in other formats are ignored. So are pictures next to volumes, and JPEG, GIF or BMP photographs
next to PNG or TIFF masks. In an export from CVAT or Pascal VOC, only `SegmentationClass` is read.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import VISCERAL_VOLUME
from fairmark.io.sources import File, is_single, list_files, normal
from fairmark.io.volumes.arrays import Array
from fairmark.tasks.segmentation.affixes import label_map_names, matched_names
from fairmark.tasks.segmentation.case_files import CaseFiles as CaseFiles
from fairmark.tasks.segmentation.case_files import Cases as Cases
from fairmark.tasks.segmentation.contents import Contents, is_picture, no_volumes, stem_of, without_previews

# A volume, then a RadLex id and perhaps the number of the annotator or run.
_VISCERAL = re.compile(rf"{VISCERAL_VOLUME}(?:_(?P<id>[1-9][0-9]*)(?:_\d+)?)?", re.IGNORECASE)
_MASK_FOLDER = "segmentations"  # in TotalSegmentator's data set, beside the scan


def array_cases(arrays: Mapping[str, Array | CaseFiles]) -> Cases:
    return {case: given if isinstance(given, CaseFiles) else CaseFiles().add(given) for case, given in arrays.items()}


def truth_cases(path: Path, *, version_1: bool = False, reference: Path | None = None) -> tuple[Cases, list[Problem]]:
    """`reference` holds the scans of a truth in RTSTRUCT, where they do not lie beside it."""
    contents = Contents.of(path, version_1=version_1, scans=list_files(reference) if reference else ())
    if not contents.files:
        raise no_volumes(path)
    if all(map(contents.is_rtstruct, contents.files)):
        from fairmark.tasks.segmentation.rtstruct_layout import rtstruct_cases

        cases, problems = rtstruct_cases(path, contents)
    else:
        cases, problems = _label_map_cases(path, contents, version_1)
    if any(case.rtstructs for case in cases.values()):
        from fairmark.tasks.segmentation.references import attach_scans

        attach_scans(cases, path, reference)
    return cases, problems


def _label_map_cases(path: Path, contents: Contents, version_1: bool) -> tuple[Cases, list[Problem]]:
    """Files at the top are cases; where there are none, folders are."""
    files = _unwrapped(without_previews(contents.files), is_zip=not path.is_dir())
    cases: Cases = {}
    plain = _take_visceral(files, cases)
    nested = [file for file in plain if len(file.parts) > 1]
    top = [file for file in plain if len(file.parts) == 1]
    folders = list(dict.fromkeys(file.parts[0] for file in nested))
    problems = []
    if nested and (top or cases):
        cause = (
            f"{path}: {count(len(nested), 'file')} in {some(folders)} ignored, "
            "because the cases were found in other files."
        )
        problems.append(Problem("warning", cause, "To score them, keep all cases in one layout."))
    elif len(folders) < 2 or len({_structure(file, 0) for file in nested}) < len(nested):
        _take_folders([(file, 0) for file in nested], cases, contents, version_1)
    elif _numbered(map(stem_of, nested)) and not _numbered(folders):  # cases sorted by site, say
        top = nested
    else:
        _take_folders([(file, 0) for file in nested], cases, contents, version_1)
        cause = (
            f"{path}: each folder is read as a case and its files as structures, but no two folders share a structure."
        )
        problems.append(Problem("warning", cause, "If the files are the cases, put them in one folder."))
    for file in top:
        cases.setdefault(stem_of(file), CaseFiles()).add(file)
    # A case whose only file is damaged, or holds contours, must not drop out in silence.
    homes = {file.parts[:-1] for file in contents.files if contents.is_seg(file)} if top else set()
    strays = [file for file in contents.other_dicom if not _named(file, cases)]
    for file in strays:
        if file.parts[:-1] in homes:
            cases[stem_of(file)] = CaseFiles().add(file)
    if strays := [file for file in strays if file.parts[:-1] not in homes]:
        cause = f"{some(strays, 2)}: ignored, because it is DICOM but not a SEG, or is damaged."
        mend = (
            "If it is the truth for a case, save it as a SEG or as NIfTI. "
            "RTSTRUCT is read only if the truth has no label maps."
        )
        problems.append(Problem("warning", cause, mend))
    return {name: case.with_segments(contents) for name, case in sorted(cases.items())}, problems


def submitted_cases(path: Path, truth: Mapping[str, CaseFiles], *, version_1: bool) -> tuple[Cases, list[File]]:
    """A submission's files, found at any depth by the truth's case names, and unused files that may be answers.

    Cases that the truth lacks are kept.
    """
    cases: Cases = {}
    scans = [file for case in truth.values() for file in case.scan_files]
    contents = Contents.of(path, version_1=version_1, scans=scans)
    files = _take_visceral(without_previews(contents.files), cases)
    if contents.rtstructs:
        from fairmark.tasks.segmentation.rtstruct_layout import in_case_folders

        files = in_case_folders(files, contents, truth)
    top_name = normal(path.absolute().name).removesuffix(".zip")
    if top_name in truth and not is_single(path) and not any(_named(file, truth) for file in files):
        files = [replace(file, parts=(top_name, *file.parts)) for file in files]  # the case's own folder
    renamed = {} if version_1 else _renamed(path, files, truth, set(cases))
    spellings = {case: name for name, case in renamed.items()}
    known = {spellings.get(name, name): case for name, case in truth.items()}
    passed_over = _take_submitted(path, files, contents, known, cases, version_1)
    return {renamed.get(name, name): case for name, case in cases.items()}, passed_over


def _renamed(path: Path, files: list[File], truth: Collection[str], answered: set[str]) -> dict[str, str]:
    """The truth's case for each file or folder that adds a prefix or suffix to its name."""
    answered = answered | {name for file in files for name in (stem_of(file), *file.parts[:-1]) if name in truth}
    files = [file for file in files if not _named(file, truth)]
    depth = min((len(file.parts) for file in files), default=0)
    if not files or len(answered) >= len(truth):
        return {}
    by_folder = matched_names(path, (folder for file in files for folder in file.parts[:-1]), truth, answered)
    by_file = matched_names(path, (stem_of(file) for file in files if len(file.parts) == depth), truth, answered)
    return by_folder if len(by_folder) >= len(by_file) else by_file


def _take_submitted(
    path: Path, files: list[File], contents: Contents, truth: Mapping[str, CaseFiles], cases: Cases, version_1: bool
) -> list[File]:
    """Add the files to `cases`, and return those that are passed over."""
    levels = [(file, _case_folder(file, truth)) for file in files]
    placed = [(file, level) for file, level in levels if level is not None]
    passed_over = _take_folders(placed, cases, contents, version_1)
    loose = [file for file, level in levels if level is None]
    # Deeper copies, such as a folder of earlier results, are passed over.
    depth = min((len(file.parts) for file in loose if stem_of(file) in truth), default=None)
    in_folders = depth is None and (bool(cases) or any(None not in case.files for case in truth.values()))
    for file in loose:
        if depth in (None, len(file.parts)):
            folders = [folder for folder in file.parts[:-1] if folder != _MASK_FOLDER]
            cases.setdefault(folders[-1] if in_folders and folders else stem_of(file), CaseFiles()).add(file)
    for file in contents.files:
        if stem_of(file) in truth and stem_of(file) not in cases and _case_folder(file, truth) is None:
            if len(file.parts) == (depth or 1):  # a picture that is no preview, as nothing else answers its case
                cases[stem_of(file)] = CaseFiles().add(file)
            else:
                passed_over.append(file)
    # Where nothing else answers a case, its RTSTRUCTs do. Failing those, the user is told why other DICOM cannot.
    unanswered = truth.keys() - cases.keys()
    for file in sorted(contents.other_dicom, key=contents.is_rtstruct, reverse=True):
        name = stem_of(file) if (level := _case_folder(file, truth)) is None else file.parts[level]
        if name in unanswered and (name not in cases or contents.is_rtstruct(file)):
            cases.setdefault(name, CaseFiles()).add(file)
    cases |= {name: case.with_segments(contents) for name, case in cases.items() if name in truth}
    _refuse_several_submissions(path, {name: case for name, case in cases.items() if name in truth})
    return passed_over


def single_case(path: Path, truth: Cases, *, version_1: bool) -> Cases:
    """One file against one file: the names need not match, unless both are VISCERAL's."""
    contents = Contents.of(path, version_1=version_1)
    (file,), ((name, case),) = contents.files, truth.items()
    if case.segs or contents.names_its_structures(file):
        return {name: CaseFiles().add(file).with_segments(contents)}
    visceral: Cases = {}
    if None not in case.files and not _take_visceral([file], visceral):
        return visceral
    return {name: CaseFiles().add(file, next(iter(case.spellings.values()), None))}


def _structure(file: File, level: int) -> str:
    """What a file in a case's folder is called, without the case's name in front: "" if that is all."""
    stem = stem_of(file)
    rest = stem.removeprefix(file.parts[level])
    return rest.lstrip("_. -") if rest != stem and rest[:1] in "_. -" else stem


def _numbered(names: Iterable[str]) -> bool:
    return all(re.search(r"\d", name) for name in names)


def _named(file: File, cases: Collection[str]) -> bool:
    return stem_of(file) in cases or _case_folder(file, cases) is not None


def _case_folder(file: File, cases: Collection[str]) -> int | None:
    return next((level for level in reversed(range(len(file.parts) - 1)) if file.parts[level] in cases), None)


def _unwrapped(files: list[File], *, is_zip: bool) -> list[File]:
    """Without the folders that only wrap everything else."""
    while len({file.parts[0] for file in files}) == 1 and len(files[0].parts) > 1:
        if _is_lone_case(files, atop_zip=is_zip):
            break
        files, is_zip = [replace(file, parts=file.parts[1:]) for file in files], False
    return files


def _is_lone_case(files: list[File], *, atop_zip: bool) -> bool:
    """Whether the only folder holds one case's structures, and not cases. Names with digits are taken for cases."""
    stems = [stem_of(file) for file in files if len(file.parts) == 2]
    if not stems:
        return any(file.parts[1] == _MASK_FOLDER for file in files)
    folder_numbered, files_numbered = _numbered(files[0].parts[:1]), _numbered(stems)
    return not atop_zip if folder_numbered == files_numbered else folder_numbered


def _take_visceral(files: list[File], cases: Cases) -> list[File]:
    """Add the files that VISCERAL's names describe, and return the others."""
    others = []
    for file in files:
        match = _VISCERAL.fullmatch(stem_of(file))
        if match and match["id"] and not is_picture(file):
            cases.setdefault(match["case"], CaseFiles()).add(file, match["id"])
        else:
            others.append(file)
    return others


def _take_folders(placed: list[tuple[File, int]], cases: Cases, contents: Contents, version_1: bool) -> list[File]:
    """Add files from cases' own folders, each given with that folder's level. Return those that a label map hides."""
    folders: dict[str, list[tuple[File, int]]] = {}
    for file, level in placed:
        folders.setdefault(file.parts[level], []).append((file, level))
    hidden = []
    for name, members in folders.items():
        members = [(file, level) for file, level in members if file.parts[level + 1] == _MASK_FOLDER] or members
        names = {file: _structure(file, level) for file, level in members}
        map_names = label_map_names([name.casefold() for name in names.values()], version_1=version_1)
        maps = [
            file for file in names if names[file].casefold() in map_names and not contents.names_its_structures(file)
        ]
        maps = [file for file in maps if names[file]] or maps  # beside s01_seg, s01 is the scan
        for file in maps or names:
            cases.setdefault(name, CaseFiles()).add(file, None if maps else names[file])
        hidden += [file for file in names if maps and file not in maps]
    return hidden


def _refuse_several_submissions(path: Path, cases: Cases) -> None:
    for name, case in cases.items():
        for files in case.files.values():
            if len({file.parts[:-1] for file in files if isinstance(file, File)}) > 1:
                raise InputError(
                    f"{path} holds {name} in more than one folder: {some(files, 2)}.",
                    "Give each algorithm's folder as a separate submission.",
                )
