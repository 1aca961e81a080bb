"""In an S3 store, each file is one object and each folder is one tar archive, so neither is ever stored in part.

Every download goes through the site, which checks who may have it. No address of the store is given out. Requests carry
a checksum only where S3 requires one, because several other stores reject boto3's default checksums.
"""

from __future__ import annotations

import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from fairmark.server.refusals import OutageError
from fairmark.server.storage import S3, STORAGE

_CHUNK = 2**20
_CLIENT = Config(
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=40,
    # By default boto3 sends Amazon's newer checksums, which several other stores reject.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class Bucket:
    """`heartbeat` is called all through a transfer, and stops it by raising."""

    def __init__(self, place: S3) -> None:
        self._place, self._start = place, f"{place.prefix}/".lstrip("/")
        with self._as_outage():
            self._storage = S3Storage(
                bucket_name=place.bucket,
                endpoint_url=place.endpoint,
                region_name=place.region,
                client_config=_CLIENT,
            )
            self._client = self._storage.bucket.meta.client  # unlike the storage's own objects, safe between threads

    def put(self, source: Path, key: str, scratch: Path, heartbeat: Callable[[], None]) -> None:
        if is_folder := source.is_dir():
            _pack(source, source := scratch / "folder.tar", heartbeat)
        name = self._name(key, is_folder=is_folder)
        with self._as_outage(), source.open("rb") as stream:
            in_this_thread = TransferConfig(use_threads=False, preferred_transfer_client="classic")
            self._client.upload_fileobj(
                stream, self._place.bucket, name, Callback=lambda _: heartbeat(), Config=in_this_thread
            )

    def get(self, key: str, goal: Path, heartbeat: Callable[[], None]) -> bool:
        """Download the key to `goal`, and return whether the store has it."""
        for is_folder in (False, True):
            with self._as_outage(), suppress(FileNotFoundError), self._opened(key, is_folder=is_folder) as body:
                stream: Any = _HeartbeatStream(body, heartbeat)
                _unpack(stream, goal) if is_folder else _write(stream, goal)
                return True
        return False

    def chunks(self, key: str, start: int, stop: int) -> Iterator[bytes]:
        if start < stop:
            with self._as_outage(), self._opened(key, Range=f"bytes={start}-{stop - 1}") as body:
                yield from body.iter_chunks(_CHUNK)

    def size(self, key: str, *, is_folder: bool = False) -> int | None:
        """None if it is missing. A listing distinguishes that from a missing bucket or permission."""
        name = self._name(key, is_folder=is_folder)
        return next((item["Size"] for item in self._first(name) if item["Key"] == name), None)

    def has(self, key: str) -> bool:
        return any(self.size(key, is_folder=is_folder) is not None for is_folder in (False, True))

    def is_empty(self) -> bool:
        return all(item["Key"] == self._start for item in self._first(self._start))

    def keys(self, kind: str) -> list[str]:
        """The keys of one kind of file, up to 1,000."""
        start = self._name("", is_folder=False)
        return [item["Key"].removeprefix(start) for item in self._first(f"{start}{kind}/", 1000)]

    def is_public(self, key: str) -> bool:
        """Whether someone without a key can read that file."""
        with self._as_outage(), suppress(ClientError):
            self._storage.unsigned_connection.meta.client.head_object(Bucket=self._place.bucket, Key=self._name(key))
            return True
        return False

    def delete(self, key: str) -> None:
        with self._as_outage():
            for is_folder in (False, True):
                self._client.delete_object(Bucket=self._place.bucket, Key=self._name(key, is_folder=is_folder))

    def _name(self, key: str, *, is_folder: bool = False) -> str:
        return self._start + (f"folders/{key}.tar" if is_folder else f"files/{key}")

    def _first(self, start: str, most: int = 2) -> list[dict[str, Any]]:
        with self._as_outage():
            listing = self._client.list_objects_v2(Bucket=self._place.bucket, Prefix=start, MaxKeys=most)
            return listing.get("Contents", [])

    def _opened(self, key: str, *, is_folder: bool = False, **more: str) -> closing[Any]:
        try:
            name = self._name(key, is_folder=is_folder)
            return closing(self._client.get_object(Bucket=self._place.bucket, Key=name, **more)["Body"])
        except self._client.exceptions.NoSuchKey:
            raise FileNotFoundError(key) from None

    @contextmanager
    def _as_outage(self) -> Iterator[None]:
        """Only the error's type is reported, because the store's message may repeat the access keys."""
        try:
            yield
        except (BotoCoreError, ClientError, Boto3Error, tarfile.TarError) as error:
            kind = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
            mend = f"Check that the store runs, [s3] in {STORAGE}, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            raise OutageError(f"{self._place} cannot be used ({kind}).", mend) from None


@cache
def bucket_at(place: S3) -> Bucket:
    return Bucket(place)


class _HeartbeatStream:
    def __init__(self, stream: IO[bytes], heartbeat: Callable[[], None]) -> None:
        self._stream, self._heartbeat = stream, heartbeat

    def read(self, size: int) -> bytes:
        self._heartbeat()
        return self._stream.read(size)


def _pack(folder: Path, out: Path, heartbeat: Callable[[], None]) -> None:
    with tarfile.open(out, "w", dereference=True) as archive:
        for path in sorted(folder.rglob("*")):
            heartbeat()
            archive.add(path, path.relative_to(folder).as_posix(), recursive=False)


def _unpack(stream: Any, goal: Path) -> None:
    goal.mkdir()
    with tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK // 16) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts or not (member.isdir() or member.isfile()):
                raise tarfile.ExtractError(member.name)
            (goal / name).mkdir() if member.isdir() else _write(archive.extractfile(member), goal / name)
    while stream.read(_CHUNK):  # boto checks the length at the end
        continue


def _write(stream: Any, goal: Path) -> None:
    with goal.open("wb") as out:
        shutil.copyfileobj(stream, out, _CHUNK)
