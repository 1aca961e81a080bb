"""Calls of a site's REST API, and packing a folder for upload."""

from __future__ import annotations

import io
import re
import secrets
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import httpx

from fairmark.core.errors import InputError, plain, some
from fairmark.core.hosts import is_loopback
from fairmark.io.amounts import spell_size
from fairmark.io.sources import list_files
from fairmark.parallel.executor import Progress

_ADDRESS = re.compile(r"(?:/api/v1)?/challenges/(?P<challenge>[\w-]+)(?:/phases/(?P<phase>[\w-]+))?(?:/.*)?")
_PAUSES = (1, 2, 4, 8, 15, 30)  # seconds before each new try, once the site has answered at all
_PASSING = (502, 503, 504)
PENDING = ("queued", "trying", "running", "scoring")
_PACKED = (".gz", ".bz2", ".xz", ".png")


class Connection:
    """To one phase of a challenge."""

    def __init__(self, address: str, token: str) -> None:
        site, challenge, phase = _parts(address)
        if not re.fullmatch(r"[\w-]+", token, re.ASCII):
            raise InputError("That is not a token.", f"Make one at {site}/account/, and put it in FAIRMARK_TOKEN.")
        self._site, self._has_answered = site, False
        self._http = httpx.Client(
            base_url=f"{site}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(300, connect=15),
            verify=httpx.create_ssl_context(),  # which reads SSL_CERT_FILE
            trust_env=not is_loopback(urlsplit(site).hostname or ""),  # no proxy leads to this machine
        )
        self._challenge = self._call("GET", f"/challenges/{challenge}")
        name = self._phase_named(phase)
        self._phase = f"/challenges/{challenge}/phases/{name}"
        self.takes_code = any(one["name"] == name and one["kind"] == "code" for one in self._challenge["phases"])

    def check(self, details: Mapping[str, str]) -> None:
        """Raise what the site would refuse, before anything is packed."""
        if not (quota := self._call("GET", f"{self._phase}/quota"))["may_submit"]:
            raise InputError(quota["detail"], "Nothing was sent.")
        if (known := self._challenge["inputs_used"]) and details["input_used"] not in known:
            raise InputError(
                "This challenge asks which input the method used.", f"Give --input-used, among {some(known, 9)}."
            )

    def submit(self, path: Path, details: Mapping[str, str], progress: Progress | None = None) -> dict[str, Any]:
        """A broken upload is sent again under the same key, so it cannot count twice."""
        if (size := path.stat().st_size) > (most := self._challenge["upload_limit"]):
            cause = f"{path.name} has {spell_size(size)}, and the limit is {spell_size(most)}."
            raise InputError(cause, "Leave out what is not scored, and save volumes compressed.")
        try:
            with _ProgressFile(path, progress) as stream:
                request = {
                    "files": {"file": (plain(path.name), stream)},
                    "headers": {"Idempotency-Key": secrets.token_hex(16)},
                }
                return self._call("POST", f"{self._phase}/submissions", data=details, **request)
        except OSError as error:
            raise InputError(f"{path} cannot be read ({error.strerror}).", "Check its permissions.") from None

    def follow(self, submission: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Poll the submission, and yield it until it is no longer pending."""
        pause = 0.3
        yield submission
        while submission["state"] in PENDING:
            time.sleep(pause := min(5, pause * 1.2))
            yield (submission := self._call("GET", f"/submissions/{submission['id']}"))

    def publish(self, submission: Mapping[str, Any]) -> dict[str, Any]:
        """In a final phase, this chooses it as the entry that counts."""
        action = "publish" if submission["counts"] is None else "choose"
        return self._call("POST", f"/submissions/{submission['id']}/{action}")

    def _phase_named(self, name: str | None) -> str:
        """Without a name, the one that is open."""
        phases = self._challenge["phases"]
        if any(phase["name"] == name for phase in phases):
            return str(name)
        if len(found := [phase for phase in phases if phase["state"] == "open"] or phases) > 1 or name:
            start = f"{self._site}/challenges/{self._challenge['name']}/phases/"
            cause = f"This challenge has the phases {some(phase['name'] for phase in phases)}."
            raise InputError(cause, f"Give the URL of one of them, such as {start}{found[0]['name']}.")
        return found[0]["name"]

    def _call(self, method: str, path: str, **more: Any) -> Any:
        response = self._with_retries(lambda: self._http.request(method, path, **more))
        self._has_answered, refusal = True, None
        with suppress(ValueError, KeyError, TypeError):
            if response.is_success:
                return response.json()
            refusal = InputError(str(response.json()["detail"]), f"That is the site's answer to {path}.")
        if refusal:
            raise refusal
        mend = (
            "Its proxy has a smaller limit. Tell the organisers."
            if response.status_code == 413
            else "Check the address."
        )
        raise InputError(f"{self._site} answered {response.status_code}, but not like a fairmark site.", mend)

    def _with_retries(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        for pause in (*(_PAUSES if self._has_answered else ()), 0):
            try:
                if (response := request()).status_code not in _PASSING:
                    return response
                trouble = f"status {response.status_code}"
            except httpx.HTTPError as error:
                trouble = str(error) or type(error).__name__
            time.sleep(pause)
        mend = (
            "Check on the site whether it arrived before you send it again."
            if self._has_answered
            else "Check the address."
        )
        raise InputError(f"{self._site} cannot be reached ({trouble}).", mend)


class _ProgressFile(io.FileIO):
    def __init__(self, path: Path, progress: Progress | None) -> None:
        super().__init__(path)
        self._progress, self._megabytes = progress, path.stat().st_size // 10**6

    def read(self, size: int | None = -1, /) -> bytes:
        if self._progress:
            self._progress(self.tell() // 10**6, self._megabytes)
        return super().read(size)


def _parts(address: str) -> tuple[str, str, str | None]:
    try:
        parts = urlsplit(address.strip())
        found = _ADDRESS.fullmatch(parts.path) if parts.hostname and parts.scheme in ("http", "https") else None
        site = f"{parts.scheme}://{httpx.URL(address.strip()).netloc.decode()}"
    except (ValueError, httpx.InvalidURL):
        found = None
    if not found:
        mend = "Copy it from the browser, as in https://example.org/challenges/NAME/phases/PHASE."
        raise InputError(f"{address} is not the address of a challenge or a phase.", mend)
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise InputError(f"{site} is not encrypted, so others could read your token.", "Use its https address.")
    return site, found["challenge"], found["phase"]


@contextmanager
def one_file(path: Path, *, is_program: bool = False) -> Iterator[Path]:
    """The file, or a zip of the folder. Hidden files are packed only for a program, as libraries may lie there."""
    if not (files := [file for file in list_files(path, hidden=is_program) if ".git" not in file.parts]):
        raise InputError(f"{path} holds no file.", "Check the path.")
    if not path.is_dir():
        yield path
        return
    with TemporaryDirectory() as folder:
        packed = Path(folder, f"{path.resolve().name or 'results'}.zip")
        try:
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for file in files:
                    method = zipfile.ZIP_STORED if file.name.casefold().endswith(_PACKED) else None
                    archive.write(file.path, "/".join(file.parts), method)
        except (OSError, ValueError) as error:
            mend = "Check its files. If there is no room, set TMPDIR to a larger disk."
            raise InputError(f"{path} cannot be packed ({error}).", mend) from None
        yield packed
