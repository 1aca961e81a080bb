import hashlib
import http.client
import json
import os
import re
import socket
from pathlib import Path

import pytest

from tests.challenges import segmentations, zipped
from tests.sites import PHASE, Server, configure, entrant, fairmark, load, stored
from tests.support import command, until, write

# isort: split
import psutil

from fairmark.client import connection
from fairmark.server.models import Submission, Worker


@pytest.mark.slow
def test_submit_packs_a_folder_waits_and_tells_what_came_of_it(monkeypatch):
    load(top='inputs_used = ["ct"]')
    monkeypatch.setenv("FAIRMARK_TOKEN", entrant().token)
    with Server() as server:
        send = lambda path, *more: command("submit", f"{server.address}/challenges/c/", path, *more)  # noqa: E731
        assert "--input-used, among ct" in send(zipped()).stderr
        assert "does not exist" in send("nowhere", "--input-used", "ct").stderr
        rejected = send(write("bad/ct_1.nii.gz", "text").parent, "--input-used", "ct")
        assert (rejected.exit_code, rejected.stdout) == (2, "")
        assert "invalid: bad.zip/ct_1.nii.gz" in rejected.stderr and "cost no quota" in rejected.stderr
        scored = send(segmentations(1, folder="my net"), "--input-used", "ct", "--publish")
        assert (scored.exit_code, scored.stdout.splitlines()[1].split()) == (0, ["liver", "0.8125", "1.5000"])
        assert (Submission.objects.last().method, Submission.objects.last().published) == ("my net", True)
        assert "The next submission is allowed on" in send(zipped(), "--input-used", "ct").stderr
        monkeypatch.setenv("FAIRMARK_TOKEN", "fm_wrong")
        assert "missing, wrong or revoked" in send(zipped()).stderr
    assert "cannot be reached" in send(zipped()).stderr


def test_an_upload_whose_answer_is_lost_is_sent_again_and_counts_once(monkeypatch):
    load()
    monkeypatch.setenv("FAIRMARK_TOKEN", entrant().token)
    monkeypatch.setattr(connection, "_PAUSES", (0.01,))
    request, posts = connection.httpx.Client.request, []

    def lossy(client, method, *given, **named):
        answer = request(client, method, *given, **named)
        if method == "POST" and posts.append(answer.status_code) is None and len(posts) == 1:
            raise connection.httpx.ReadError("reset")
        return answer

    monkeypatch.setattr(connection.httpx.Client, "request", lossy)
    with Server("site", "--workers", "0") as server:
        done = command("submit", f"{server.address}{PHASE}/submit/", zipped(), "--no-wait", "--json")
    assert (json.loads(done.stdout)["place"], posts, Submission.objects.count()) == (1, [201, 201], 1)


@pytest.mark.parametrize(
    ("address", "told"),
    [
        ("http://site.invalid/challenges/c", "not encrypted"),
        ("localhost:1", "not the address"),
        ("https://[/x", "not the address"),
    ],
)
def test_submit_sends_no_token_to_a_doubtful_address(address, told, monkeypatch):
    monkeypatch.setenv("FAIRMARK_TOKEN", "fm_x")
    monkeypatch.setattr(connection.httpx, "Client", None)
    assert told in command("submit", address, "results").stderr


@pytest.mark.slow
def test_a_large_upload_goes_to_disk_and_a_refused_or_broken_one_leaves_nothing():
    load()
    ada, path = entrant(), f"/api/v1{PHASE}/submissions"
    with write("large.zip", os.urandom(1000)).open("r+b") as file, Server("site", "--workers", "0") as server:
        file.truncate(300_000_000)
        with socket.create_connection(("127.0.0.1", server.port)) as broken:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ada.token}\r\n"
            head += "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9000000\r\n\r\n"
            head += '--b\r\nContent-Disposition: form-data; name="method"\r\n\r\nm\r\n'
            head += '--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
            broken.sendall(head.encode() + b"0" * 3_000_000)
            broken.shutdown(socket.SHUT_WR)
            assert broken.recv(12) == b"HTTP/1.1 400"
        clients = server.client(), server.client(ada), server.client(ada)
        answers = [own.post(path, files={"file": ("../../large.zip", file)}, data={"method": "m"}) for own in clients]
        assert [answer.status_code for answer in answers] == [401, 201, 429]
        peak = (
            re.search(r"VmHWM:\s*(\d+)", status.read_text())
            if (status := Path(f"/proc/{server.process.pid}/status")).exists()
            else None
        )
        assert (int(peak[1]) * 1000 if peak else server.process.memory_info().rss) < 200_000_000
        file.seek(0)
        assert answers[1].json()["sha256"] == hashlib.file_digest(file, "sha256").hexdigest()
    assert (len(stored("uploads")), list(Path("site/unfinished").iterdir())) == (1, [])
    assert Submission.objects.get().upload.endswith("/large.zip")


def test_an_answer_to_head_has_the_length_and_no_body():
    load()
    paths = ["/", "/nowhere", "/challenges/c/training", "/api/v1/challenges"]
    rest = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {entrant().token}\r\n"
    requests = [*(f"HEAD {path} {rest}" for path in paths), f"GET / {rest}Connection: close\r\n"]
    with Server("site", "--workers", "0") as server, socket.create_connection(("127.0.0.1", server.port)) as line:
        answers = []
        with line.makefile("rb") as stream:
            for request in requests:
                line.sendall(f"{request}\r\n".encode())
                answers.append((stream.readline()[:9], http.client.parse_headers(stream)))
            page = stream.read()
    assert [start for start, _ in answers] == [b"HTTP/1.1 "] * 5
    assert int(answers[0][1]["Content-Length"]) == len(page) > 0


def test_the_first_start_makes_a_site_on_loopback_whose_worker_ends_with_it():
    with Server("new") as server:
        assert "/password/" in server.link() and len(Path("new/secret.key").read_text()) >= 50
        assert {own.laddr.ip for own in server.process.net_connections()} == {"127.0.0.1"}
        assert f"The port {server.port} is in use" in fairmark("serve", "site", "--port", server.port).stderr
        (worker,) = until(server.process.children)
        server.process.kill()
        until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert (Path("new/secret.key").read_text() != Path("site/secret.key").read_text(), Worker.objects.count()) == (
        True,
        0,
    )


def test_unusable_folders_and_settings_are_refused():
    assert "holds no site.toml" in command("worker", "nowhere").stderr
    assert "holds files, but no site.toml" in command("serve", write("mine/files/a", "").parents[1]).stderr
    assert "no public address" in command("serve", "site", "--host", "192.0.2.1").stderr
    for text, told in {
        'url = "https://example.org/sub"': "host without a path",
        "lese = 1": "nearest: lease",
        "format_version = 2": "Upgrade",
    }.items():
        with pytest.raises(ValueError, match=told):
            configure(text)


def test_a_missing_extra_says_how_to_add_it(monkeypatch):
    monkeypatch.setattr("fairmark.core.extras.find_spec", lambda name: None)
    assert ".[server]" in command("serve", "new").stderr


@pytest.mark.slow
def test_the_demo_serves_a_filled_board_for_each_task_and_three_logins():
    with Server("--serve", command="demo") as server, server.client() as web:
        until(lambda: "to-submit" in server.log.read_text())
        boards = [web.get(f"/challenges/{name}/phases/test/").text for name in ("organs", "lesions", "cases", "scenes")]
        assert all("Team Careful" in board and ">baseline<" in board for board in boards)
        for name in ("classification", "boxes", "landmarks"):
            assert "Team Hasty" in web.get(f"/challenges/{name}/phases/test/").text
        web.get("/login/")
        password = re.search(r"organiser +password (\w+)", server.log.read_text())[1]
        web.post(
            "/login/",
            data={"username": "organiser", "password": password, "csrfmiddlewaretoken": web.cookies["csrftoken"]},
        )
        assert "1 to approve" in web.get("/organise/").text
        until(lambda: "Terms and texture (Team Careful) is first" in web.get("/challenges/judged/phases/test/").text)
        if web.get("/challenges/programs/").status_code == 200:
            until(lambda: "Dark blobs (Team Careful) is first" in web.get("/challenges/programs/phases/test/").text)
        else:
            assert "No sandbox works here" in server.log.read_text()
        web.cookies.clear()
        web.get("/login/")
        password = re.search(r"judge +password (\w+)", server.log.read_text())[1]
        web.post(
            "/login/",
            data={"username": "judge", "password": password, "csrfmiddlewaretoken": web.cookies["csrftoken"]},
        )
        assert 'action="/items/' in web.get("/challenges/judged/judge/").text
