"""For TRECVID's collaborative annotation, give the folder of `.ann` files, which has one file for each concept. **This
reader has not been tested on a real file**, because none is public.

Each line ends with a keyframe and `P`, `N` or `S`, for positive, negative or skipped. The keyframe is the image's name.
A full line has six fields: tool, site, concept, video, keyframe and judgement. For any other line, the file's name is
the concept. The column `video` comes from keyframes named `shot<video>_<shot>`.

A concept counts as not judged for a keyframe that was skipped, is missing from the concept's file, or was judged both
positive and negative.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from fairmark.core.errors import InputError, Problem, count
from fairmark.core.limits import MAX_LABEL_BYTES
from fairmark.io.sources import File
from fairmark.io.text import read_text
from fairmark.tasks.annotation.collections.collection import UNJUDGED, Collection, check_size, image_name

_YES, _NO = 1, 2
_JUDGEMENTS = {"P": _YES, "N": _NO, "S": 0}
_LINE = re.compile(rb"\A\s*(\S+[ \t]+)*\S*(shot\d|RKF)\S*[ \t]+[PNS][ \t]*(\r|\n|\Z)")


def is_judgements(file: File) -> bool:
    suffix = PurePosixPath(file.name).suffix.casefold()
    if suffix not in (".txt", "") or not file.size:
        return suffix == ".ann"
    with file.open() as stream:
        return bool(_LINE.match(stream.read(300)))


def read_trecvid(path: Path, files: Sequence[File]) -> Collection:
    """A keyframe that was skipped, that a concept's file leaves out, or on which judges differ, is unjudged."""
    images: dict[str, int] = {}
    videos: list[str] = []
    judged: dict[str, tuple[list[int], list[int]]] = {}
    for file in files:
        stem = PurePosixPath(file.name).stem
        for number, line in enumerate(read_text(file, MAX_LABEL_BYTES).split("\n"), 1):
            if not (fields := line.split()) or line.startswith("#"):
                continue
            if len(fields) < 2 or fields[-1].upper() not in _JUDGEMENTS:
                raise InputError(
                    f"{file}, line {number}: '{fields[-1]}' is not a keyframe's judgement.",
                    "End each line with the keyframe, and P, N or S for positive, negative or skipped.",
                )
            if (image := images.setdefault(image_name(fields[-2]), len(images))) == len(videos):
                shot = re.search(r"shot(\d+)_", fields[-2])
                videos.append(shot[1] if shot else fields[-3] if fields[2:] else "")
            rows, judgements = judged.setdefault(fields[-4] if len(fields) == 6 else stem, ([], []))
            rows.append(image)
            judgements.append(_JUDGEMENTS[fields[-1].upper()])
    check_size(path, len(judged), len(judged) * len(images))
    said = np.zeros((len(judged), len(images)), np.uint8)
    for by_image, (rows, judgements) in zip(said, judged.values(), strict=True):
        np.bitwise_or.at(by_image, rows, np.array(judgements, np.uint8))
    word_of, image_of = np.nonzero(said != _NO)
    disputed = int((said == _YES | _NO).sum())
    cause = f"{path}: {count(disputed, 'keyframe')} judged both positive and negative for one concept."
    return Collection(
        str(path),
        list(images),
        list(judged),
        image_of,
        word_of,
        np.where(said[word_of, image_of] == _YES, 1, UNJUDGED),
        columns={"video": np.array(videos, object)},
        root=path if path.is_dir() else path.parent,
        paths=[file.path for file in files],
        problems=[Problem("warning", cause, "Such a keyframe counts as not judged.")] * bool(disputed),
    )
