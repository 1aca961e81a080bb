"""An organiser's uploads, which come in pieces."""

import hashlib
import json
import random
import socket
from pathlib import Path

import pytest

from tests.editing import EDIT, Editor, listing_of
from tests.sites import Server, User
from tests.support import until, write

# isort: split
from fairmark.server import store
from fairmark.server.models import UploadedFile


@pytest.fixture
def boss():
    return Editor(User("boss").create())


@pytest.mark.parametrize("seed", range(5))
def test_a_folder_arrives_whole_however_its_pieces_are_cut_repeated_or_lost(boss, seed):
    chance = random.Random(seed)
    contents = {f"{chance.choice('ab')}/ü {n}.bin": chance.randbytes(chance.choice([0, 1, 90])) for n in range(9)}
    for name, content in contents.items():
        write(Path("data", name), content)
    files, listing = listing_of(Path("data"))
    whole, state = b"".join(own.read_bytes() for own in files), {}
    while "reference" not in state:
        state = boss.begin(listing).json()
        start = max(0, state["received"] + chance.choice([0, 0, -7, 3]))
        state = boss.piece(state["code"], start, whole[start : start + chance.randrange(1, 120)]).json()
    kept = store.path(UploadedFile.objects.get().key)
    assert {own.relative_to(kept).as_posix(): own.read_bytes() for own in kept.rglob("*.bin")} == contents
    assert boss.begin(listing).json() == state


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "Choose one file"),
        ([["a", 1, 0], ["b", 1, 0]], "Choose one file"),
        ([["a/../../b", 1, 0]], "cannot be called"),
        ([["a/b", 1, 0], ["a/b/c", 1, 0]], "cannot be called"),
        ([["a/b", 1, 0], ["a/B", 1, 0]], "apart from upper and lower case"),
        ([["a", -1, 0]], "cannot be called"),
        ([["a", 0, 0]], "a is empty"),
        ([["a", 10**15, 0]], "the limit is"),
    ],
)
def test_a_faulty_upload_is_refused_before_it_is_sent(boss, files, cause):
    assert cause in boss.begin(json.dumps(files)).json()["detail"]


def test_more_than_was_announced_is_refused(boss):
    code = boss.begin('[["a.txt", 3, 0]]').json()["code"]
    assert "More data arrived" in boss.piece(code, 0, b"1234").json()["detail"]
    assert "no longer has this upload" in boss.piece("other", 0, b"1").json()["detail"]
    assert boss.piece(code, 0, b"0" * 9_000_000).status_code == 413


@pytest.mark.slow
def test_two_gigabytes_survive_a_broken_connection_and_a_restart_in_little_memory(boss, storage):
    size, block, digest = 2 * 10**9 // (40 if storage else 1), random.Random(0).randbytes(8 * 2**20), hashlib.sha256()
    cookies = {"sessionid": boss.pages.cookies["sessionid"].value, "csrftoken": "a" * 32}
    headers = {"X-CSRFToken": "a" * 32, "Cookie": "; ".join(f"{name}={own}" for name, own in cookies.items())}
    binary, peaks = headers | {"Content-Type": "application/octet-stream"}, []

    def content(start):
        return (block[start % len(block) :] + block[: start % len(block)])[: size - start]

    with Server("site", "--workers", "0") as server, server.client() as client:

        def begin():
            return client.post(f"{EDIT}files/", data={"files": f'[["scans.tar", {size}, 0]]'}, headers=headers).json()

        def send(state, up_to):
            while "reference" not in state and state["received"] < up_to:
                path = f"{EDIT}files/{state['code']}/{state['received']}"
                state = client.post(path, content=content(state["received"]), headers=binary, timeout=300).json()
            peaks.append(int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]))
            return state

        state = send(begin(), size / 3)
        with socket.create_connection(("127.0.0.1", server.port)) as broken:
            lines = [f"POST {EDIT}files/{state['code']}/{state['received']} HTTP/1.1", "Host: 127.0.0.1"]
            lines += [f"{name}: {own}" for name, own in (binary | {"Content-Length": len(block)}).items()]
            broken.sendall("\r\n".join([*lines, "", ""]).encode() + content(state["received"])[:1_234_567])
        state = send(until(lambda: "received" in (found := begin()) and found), 2 * size / 3)
        server.kill()
        server.start()
        assert begin()["received"] == state["received"]
        assert "scans.tar" in send(state, size)["reference"]
        assert "Traceback" not in server.log.read_text()
    for start in range(0, size, len(block)):
        digest.update(content(start))
    with (kept := store.path(UploadedFile.objects.get().key)).open("rb") as stream:
        assert hashlib.file_digest(stream, "sha256").digest() == digest.digest()
    kept.unlink()
    assert max(peaks) * 1024 < 300 * 10**6


def test_another_file_of_the_same_name_size_and_time_is_not_taken_for_the_first(boss):
    assert boss.upload(write("val/truth.csv", "a,1")) != boss.upload(write("test/truth.csv", "a,2"))
