"""Files in an S3 store."""

import os
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests import stores
from tests.challenges import zipped
from tests.sites import User, Worker, body, drain_queue, entrant, kept_in, load, open_site, standing, stored, value
from tests.support import command, until, write

# isort: split
from fairmark.server import disk, queue, store
from fairmark.server.models import Job, Result
from fairmark.server.refusals import OutageError
from fairmark.server.work import worker


@pytest.fixture
def storage():
    return "s3"


def test_a_folder_comes_back_whole_and_a_lost_file_is_not_there():
    for name in ("a.nii.gz", "Zürich +%/b c", os.fsdecode(b"caf\xe9")):
        write(Path("made", name), b"\x1f\x8b" + os.fsencode(name))
    Path("made/empty").mkdir()
    content = lambda home: {own.relative_to(home): own.is_file() and own.read_bytes() for own in home.rglob("*")}  # noqa: E731
    with store.kept(Path("made"), "outputs", "é +%") as key:
        assert content(store.path(key)) == content(Path("made"))
    store.discard(key)
    assert (store.has(key), store.path(key).exists(), stored("outputs")) == (False, False, [])


@pytest.mark.parametrize("size", [10, 9 * 2**20], ids=["whole", "in parts"])
def test_no_request_has_a_checksum_that_other_stores_reject(size):
    events, sent = store.bucket()._client.meta.events, []

    def note(request, **_):
        sent.append(f"{request.method} {request.headers}".casefold())

    events.register("before-send.s3", note)
    with store.kept(write("made", b"1" * size), "outputs", "made") as key:
        assert store.bucket().get(key, Path("back"), lambda: None)
    events.unregister("before-send.s3", note)
    assert (Path("back").read_bytes(), {"put", "get"} <= {own[:3] for own in sent}) == (b"1" * size, True)
    assert [own for own in sent if "checksum" in own or "aws-chunked" in own] == []


def test_a_transfer_keeps_its_lease_and_a_stopped_one_leaves_no_part():
    write("made/large", b"0" * 3_000_000)
    calls = []

    def stop_midway():
        if calls.append(1) or len(calls) == 2:
            raise queue.LeaseLostError

    with store.kept(Path("made"), "hidden", "truth") as key:
        with store.with_heartbeat(stop_midway), pytest.raises(queue.LeaseLostError):
            store.path(key)
        assert (store.path(key) / "large").stat().st_size == 3_000_000


def test_downloads_pass_through_the_site_and_no_page_names_the_store(s3):
    load()
    ada, boss = entrant(), User("boss", organiser=True)
    ada.score(upload := zipped(1))
    part = ada.pages.get("/challenges/c/training", headers={"Range": "bytes=30-49"})
    assert (part.status_code, body(part)) == (206, "c-training/notes.txt")
    assert b"".join(ada.pages.get("/submissions/1/upload").streaming_content) == upload.read_bytes()
    assert s3.last not in "".join(boss.read(path) for path in ("/challenges/c/", "/submissions/1/", "/organise/"))
    assert sorted(own.name for own in Path("site/copies").iterdir()) == ["hidden", "results"]


def test_copies_that_are_long_unused_go_and_are_fetched_again():
    load(phase="quota = { total = 2 }")
    ada = entrant()
    ada.score(zipped())
    for own in Path("site/copies").glob("*/*"):
        os.utime(own, (0, 0))
    disk.tidy()
    assert list(Path("site/copies").glob("*/*")) == []
    assert value(ada.score(zipped(1)), target="liver") == 0.8125


def test_a_bucket_that_anyone_can_read_is_refused(s3):
    s3.make_public()
    assert "Anyone can read s3://" in command("challenge", "organiser", "site").stderr


def test_an_outage_refuses_uploads_and_holds_jobs_at_no_cost(site, s3, monkeypatch):
    load(phase="quota = { total = 2 }")
    ada, usual = entrant(), Path("site/storage.toml").read_text()
    waiting = ada.send(zipped()).json()
    with monkeypatch.context() as patch:
        patch.setattr("fairmark.server.work.worker._WAIT", 0)
        patch.setattr(store.bucket(), "_place", replace(site.storage.s3, bucket="no-such-bucket"))
        assert (ada.send(zipped()).status_code, ada.left()) == (503, 1)
        worker.take_one("w", "score")
        job = Job.objects.get(submission=1)
        assert (job.state, job.attempts, "NoSuchBucket" in job.log) == ("queued", 0, True)
    drain_queue()
    assert value(ada.look(waiting)) == 1
    write("site/storage.toml", usual.replace(str(s3.port), str(stores.free_port())))
    with pytest.raises(OutageError, match="EndpointConnectionError"):
        open_site(Path("site"))


@kept_in("")
@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('[postgres]\nhost = "postgresql://me:SECRET@db/x"', "host is a URL"),
        ('[postgres]\nhost = "db"\npassword = "SECRET"', "FAIRMARK_DATABASE_PASSWORD"),
        ('[s3]\nbucket = "b"\nendpoint = "https://me:SECRET@localhost"', "not a plain address"),
        ('[s3]\nbucket = "s3://b/SECRET"', "not a valid bucket name"),
        ("[s3]", "there is no bucket"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_its_secret(text, told):
    write("site/storage.toml", text)
    said = command("worker", "site").stderr
    assert (told in said, "storage.toml" in said, "SECRET" in said.replace("AWS_SECRET", "")) == (True, True, False)


@kept_in("postgres s3")
def test_a_worker_that_shares_no_folder_scores_and_no_secret_gets_out():
    told = Path("told").absolute()
    mine = f"import os\ndef mine(*case):\n    open({str(told)!r}, 'w').write(str(os.environ))\n    return 1"
    write("c/mine.py", mine)
    load(top='publish = "all"', more='[own_metrics.mine]\nfunction = "mine:mine"\ndirection = "higher"\nworst = 0')
    ada = entrant()
    for name in ("site.toml", "storage.toml"):
        write(Path("far", name), Path("site", name).read_text())
    shutil.rmtree("c")
    made = ada.send(zipped(1)).json()
    with Worker("far") as far:
        until(lambda: Result.objects.exists() and not Job.objects.filter(state__in=Job.OPEN).exists())
    assert (value(ada.look(made), target="liver"), standing(ada.board())) == (0.8125, {"m": 1})
    assert "ct_1,liver,dice,0.875" in User("boss", organiser=True).read("/submissions/1/cases.csv")
    assert command("challenge", "backup", "site", "kept.zip").exit_code == 0
    with zipfile.ZipFile("kept.zip") as archive:
        seen = str([*map(archive.read, archive.namelist()), far.log.read_text(), told.read_text()])
    assert "far/unfinished" in seen
    assert [own for own in (stores.PASSWORD, stores.S3_KEY, stores.S3_SECRET) if own in seen] == []
