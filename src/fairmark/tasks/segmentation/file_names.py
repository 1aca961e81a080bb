r"""Two options match files that follow a challenge's naming rule. Protocols set them for you.

`--truth-suffix TEXT` selects the truth's label maps. If any file name in the truth ends with this text, those files are
the label maps, at any depth. The suffix is not part of the case name. For example, `-seg` finds
`BraTS-GLI-00001-000/BraTS-GLI-00001-000-seg.nii.gz` among the scans.

`--case-id PATTERN` is a regular expression for the case ID. A prediction whose name matches no case goes to the case
with the same ID. For example, `\d{5}-\d{3}` matches `team_00001-000.nii.gz` with the case above. Names that start the
same and then differ in a word, such as `BraTS-GLI-00001-000` and `BraTS-MEN-00001-000`, are never matched.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fairmark.core.errors import InputError, Problem, bad_option, some
from fairmark.io.sources import list_files
from fairmark.io.volumes import volume_stem
from fairmark.tasks.segmentation.layout import CaseFiles, Cases


def read_pattern(given: object) -> str:
    try:
        return re.compile(str(given)).pattern
    except (re.error, RecursionError, OverflowError) as error:
        raise bad_option("case_id", given, f"Give a regular expression ({error}).") from None


@dataclass(frozen=True)
class FileNames:
    truth_suffix: str | None = None
    case_id: str | None = None

    def truth_cases(self, path: Path) -> tuple[Cases, list[Problem]] | None:
        """The files with the suffix, at any depth. None if there is none, and the usual rules apply."""
        if not (suffix := self.truth_suffix):
            return None
        stems = {file: stem for file in list_files(path) if (stem := volume_stem(file.name))}
        cases: Cases = {}
        for file, stem in stems.items():
            if stem.endswith(suffix) and stem != suffix:
                cases.setdefault(stem.removesuffix(suffix), CaseFiles()).add(file)
        if not cases:
            return None
        # A case's scans start with its name, or hold its id.
        lengths, ids = {len(case) for case in cases}, set(filter(None, map(self._id, cases)))
        strays = [
            file
            for file, stem in stems.items()
            if self._id(stem) not in ids and not any(stem[:length] in cases for length in lengths)
        ]
        cause = f"{some(strays, 3)}: ignored, because the truth's other label maps end with {suffix}."
        problems = [Problem("warning", cause, "If it is the truth for a case, give it the same suffix.")]
        return dict(sorted(cases.items())), problems if strays else []

    def paired(self, source: object, submitted: Cases, truth: Collection[str]) -> Cases:
        """With the truth's name for each case that has another name but the same id."""
        by_id: dict[str | None, list[str]] = {}
        for case in truth if self.case_id else ():
            by_id.setdefault(self._id(case), []).append(case)
        names: dict[str, str] = {}
        for name in submitted:
            rivals = by_id.get(found, []) if name not in truth and (found := self._id(name)) else []
            is_paired = len(rivals) == 1 and rivals[0] not in submitted and not _of_other_sets(name, rivals[0])
            case = rivals[0] if is_paired else name
            if names.setdefault(case, name) != name:
                cause = f"{source} has {names[case]} and {name}, and either may be the prediction for {case}."
                raise InputError(cause, "Keep one label map per case.")
        return {case: submitted[name] for case, name in names.items()}

    def _id(self, name: str) -> str | None:
        return found[0] if self.case_id and (found := re.search(self.case_id, name)) else None


def _of_other_sets(name: str, case: str) -> bool:
    """Whether two names have one form and differ in a word, as `BraTS-GLI-00001-000` and `BraTS-MEN-00001-000` do."""
    ours, theirs = (re.findall(r"[^\W\d_]+", text.casefold()) for text in (name, case))
    return len(ours) >= len(theirs) > 1 and ours[0] == theirs[0] and ours[: len(theirs)] != theirs
