"""One side's files for a case, by structure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fairmark.core.errors import InputError, some
from fairmark.core.extras import MissingExtraError
from fairmark.io.sources import File
from fairmark.io.volumes.arrays import Array
from fairmark.io.volumes.dicom import dicom_stem, is_dicom, start_of
from fairmark.io.volumes.dicom_seg import read_segments
from fairmark.tasks.segmentation.contents import Contents
from fairmark.tasks.segmentation.structures import Key, key_of

if TYPE_CHECKING:
    from fairmark.io.volumes.rtstruct import Summary
    from fairmark.io.volumes.series import Scan


@dataclass
class CaseFiles:
    """A case's files by structure. The key None stands for a label map, which holds them all."""

    files: dict[Key | None, list[File | Array]] = field(default_factory=dict)
    spellings: dict[Key, str] = field(default_factory=dict)
    fold: str = ""
    segs: set[File] = field(default_factory=set)  # DICOM SEG and RTSTRUCT, each listed under all its structures
    rtstructs: dict[File, Summary] = field(default_factory=dict)  # those of them that hold contours
    scan: Scan | InputError | None = None  # what a truth's contours were drawn on, or why that is not known
    keys: dict[int, Key | None] = field(default_factory=dict)  # what each named label is; None is background
    by_colour: bool = False  # `keys` holds colours, and not a palette's indices
    has_shades: bool = False  # its side has 8-bit values that a threshold above 1 is meant for
    is_guessed_map: bool = False  # a lone file in the case's folder, whose name might also be a structure's

    def add(self, file: File | Array, structure: str | None = None) -> CaseFiles:
        key = None if structure is None else key_of(structure)
        self.files.setdefault(key, []).append(file)
        if structure is not None and key is not None:
            self.spellings[key] = structure if isinstance(key, str) else str(key)
        return self

    @property
    def holds_all_structures(self) -> bool:
        """A label map or a SEG lacks only what is not there.

        Of one file a structure, any may be unannotated. So may an RTSTRUCT's, as clinics outline what a plan needs.
        """
        return None in self.files or bool(self.segs - self.rtstructs.keys())

    @property
    def scan_files(self) -> tuple[File, ...]:
        return () if self.scan is None or isinstance(self.scan, InputError) else self.scan.files

    @property
    def label_map(self) -> File | None:
        """Its only file, if that is a label map on disk."""
        file, *others = self.all()
        return file if isinstance(file, File) and None in self.files and not others and not self.segs else None

    def threshold(self, given: float | None) -> float | None:
        """One above 1 would erase a mask of 0 and 1."""
        return given if given is None or given <= 1 or self.has_shades else None

    def all(self) -> list[File | Array]:
        return list(dict.fromkeys(file for files in self.files.values() for file in files))

    def with_segments(self, contents: Contents) -> CaseFiles:
        """Each DICOM SEG or RTSTRUCT under its structures' names, whatever the file is called."""
        if not any(map(contents.names_its_structures, self.all())):
            return self
        drawn = {
            file: contents.summary(file) for file in self.all() if isinstance(file, File) and contents.is_rtstruct(file)
        }
        markers = [file for file, summary in drawn.items() if not summary.names and not summary.fault]
        unused = markers[1:] if len(markers) == len(self.all()) else markers
        case = CaseFiles(rtstructs={file: summary for file, summary in drawn.items() if file not in unused})
        for key, file in ((key, file) for key, files in self.files.items() for file in files if file not in unused):
            if isinstance(file, File) and contents.names_its_structures(file):
                case.segs.add(file)
                labels = drawn[file].names if file in drawn else _labels(file)
                for label in {key_of(label): label for label in labels}.values():
                    case.add(file, label)
                if not labels:
                    case.add(file)
            else:
                case.add(file, None if key is None else self.spellings[key])
        return case

    def is_bad_dicom(self) -> bool:
        """Whether its label map is DICOM that cannot be read, or that names no structure."""
        maps = [file for file in self.files.get(None, []) if isinstance(file, File)]
        return any(file in self.segs or dicom_stem(file.name) or is_dicom(start_of(file)) for file in maps)

    def one_each(self) -> dict[Key | None, File | Array]:
        if unread := [file for file in self.files.get(None, []) if file in self.segs]:
            return {None: unread[0]}  # reading it will tell what is wrong with it
        rivals = self.all() if None in self.files else max(self.files.values(), key=len)
        if len(rivals) > 1:
            raise InputError(
                f"{some(rivals, 2)} hold the same case or structure, and only one can be scored.", "Keep one of them."
            )
        return {key: files[0] for key, files in self.files.items()}


Cases = dict[str, CaseFiles]


def _labels(seg: File) -> list[str]:
    """Its segments' labels; none if it cannot be read."""
    try:
        return [label for label, _ in read_segments(seg).values()]
    except MissingExtraError:
        raise
    except InputError:
        return []
