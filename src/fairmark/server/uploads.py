"""Taking in an uploaded file, a megabyte at a time."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest

from fairmark.formats.amounts import spell_size
from fairmark.server import disk
from fairmark.server.refusals import RefusedError

FORM_BYTES = 100_000  # of a request without a file, or beside one
AGREEMENT_BYTES = 20 * 10**6


class Upload(TemporaryUploadedFile):
    sha256 = ""

    @property
    def path(self) -> Path:
        self.flush()
        return Path(self.temporary_file_path())


def upload_of(path: Path) -> Upload:
    """A copy of a file, as if it had been sent."""
    upload, content = (
        Upload(safe_name(path.name), "application/octet-stream", path.stat().st_size, None),
        path.read_bytes(),
    )
    upload.write(content)
    upload.sha256 = hashlib.sha256(content).hexdigest()
    return upload


class ToDisk(TemporaryFileUploadHandler):
    chunk_size = 2**20

    def new_file(self, field_name: str, file_name: str, *others: Any, **named: Any) -> None:
        self.file = Upload(safe_name(file_name), "application/octet-stream", 0, None)
        self._digest = hashlib.sha256()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._digest.update(raw_data)
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> Any:
        assert isinstance(self.file, Upload)
        self.file.sha256 = self._digest.hexdigest()
        return super().file_complete(file_size)


def safe_name(name: str) -> str:
    """Its end is kept, as that tells its format, and perhaps its case."""
    name = re.sub(r"[^\w.+=@(),'&#~\[\] -]", "_", unicodedata.normalize("NFC", name))
    return name.encode()[-150:].decode(errors="ignore").strip(". ") or "upload"


def check_length(request: HttpRequest, most: int) -> None:
    """Before the body is read. `most` is what its file may have."""
    stated = request.META.get("CONTENT_LENGTH") or ""
    if not stated and "Transfer-Encoding" in request.headers:
        raise RefusedError(411, "The request does not state its length. Send it with Content-Length.")
    length = int(stated) if stated.isdecimal() else 0
    if length > most + FORM_BYTES:
        raise too_large(length, most or FORM_BYTES)
    if length and most:
        disk.check_room(length)


def too_large(size: int, most: int) -> RefusedError:
    return RefusedError(413, f"The upload has {spell_size(size)}, and the limit is {spell_size(most)}.")
