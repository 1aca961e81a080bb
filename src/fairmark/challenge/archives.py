"""What an uploaded zip may hold. It is never unpacked to disk, so this is a second guard."""

from __future__ import annotations

import re
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path

from fairmark.core.errors import Problem, some
from fairmark.formats.amounts import spell_size
from fairmark.formats.sources import is_single

_OUTSIDE = re.compile(r"^([/\\]|[a-z]:)|(^|[/\\])\.\.([/\\]|$)", re.IGNORECASE)
_OTHER_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|7z|rar)$", re.IGNORECASE)


def archive_problems(path: Path, most_unpacked: int) -> Iterator[Problem]:
    if _OTHER_ARCHIVE.search(path.name):
        yield Problem("error", f"{path} is an archive, but not a zip.", "Pack the files as a zip.")
    if is_single(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        yield Problem("error", f"{path} cannot be read as a zip ({error}).", "Pack it again.")
        return
    names: dict[str, zipfile.ZipInfo] = {}
    faults = {
        ("names a place outside itself", "Pack the files from within their folder."): (
            member for member in members if _OUTSIDE.search(member.filename)
        ),
        ("holds a link or a device", "Pack the files themselves."): (
            member
            for member in members
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR)
        ),
        # The other methods unpack a block whole, whatever size the zip states.
        ("is packed by a rare method", "Use Deflate, which is the usual one."): (
            member for member in members if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        ),
        ("holds one name twice", "Pack it anew."): (
            member for member in members if not member.is_dir() and names.setdefault(member.filename, member) != member
        ),
    }
    for (cause, mend), faulty in faults.items():
        if found := [member.filename for member in faulty]:
            yield Problem("error", f"{path} {cause}: {some(found, 3)}.", mend)
    if (size := sum(member.file_size for member in members)) > most_unpacked:
        cause = f"{path} unpacks to {spell_size(size)}, and the limit is {spell_size(most_unpacked)}."
        yield Problem("error", cause, "Leave out what is not scored, and save volumes compressed, as .nii.gz.")
