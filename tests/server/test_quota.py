from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest

from tests.challenges import zipped
from tests.sites import PHASE, Server, User, age, body, configure, drain_queue, entrant, load, stored
from tests.support import write

# isort: split
from fairmark.server.models import Submission


def test_one_a_week_is_a_rolling_window_with_a_cap():
    load(phase='quota = { count = 1, per = "week", total = 2 }')
    ada = entrant()
    ada.score(zipped())
    Submission.objects.update(created=(made := datetime.now(UTC).replace(second=30) - timedelta(days=6)))
    refusal, due = ada.send(zipped()), made + timedelta(days=7, minutes=1)
    assert (refusal.status_code, 86300 < int(refusal["Retry-After"]) < 86500) == (429, True)
    for text in (refusal.json()["detail"], ada.read(f"{PHASE}/submit/"), ada.read("/challenges/c/")):
        assert f"allowed on {due.day} {due:%b %Y, %H:%M} UTC" in text
    age(1.01)
    ada.score(zipped())
    age(100)
    assert "used all its submissions" in ada.send(zipped()).json()["detail"]


def test_twenty_at_once_against_a_quota_of_one_admit_exactly_one():
    load()
    ada = entrant()
    team = [ada, *(User(name).join(ada.member.team.code) for name in ("bob", "cy", "di"))]
    content, together = zipped().read_bytes(), Barrier(20)

    def send(number):
        with servers[number % 2].client(team[number // 5]) as client:
            together.wait()
            return client.post(f"/api/v1{PHASE}/submissions", files={"file": ("a.zip", content)}, data={"method": "m"})

    with (
        Server("site", "--workers", "0") as one,
        Server("site", "--workers", "0") as other,
        ThreadPoolExecutor(20) as pool,
    ):
        servers = one, other
        assert sorted(answer.status_code for answer in pool.map(send, range(20))) == [201] + [429] * 19
    assert Submission.objects.count() == len(stored("uploads")) == 1


def test_what_is_not_scored_costs_nothing_up_to_a_limit():
    configure("rejections = 3")
    load()
    ada = entrant()
    assert ada.score(write("a.zip", "no zip"))["state"] == "rejected"
    waiting = ada.send(zipped()).json()
    assert ada.left() == 0
    assert (ada.act(waiting, "cancel").json()["state"], ada.left()) == ("cancelled", 1)
    drain_queue()
    assert (ada.look(waiting)["state"], stored("uploads")) == ("cancelled", [])
    ada.score(write("a.zip", "no zip"))
    assert "3 of your team's uploads" in ada.send(zipped()).json()["detail"]


def test_a_grant_is_one_more_and_is_spent_last():
    load()
    ada, boss = entrant(), User("boss", organiser=True)
    boss.pages.post(f"{PHASE}/grant", {"team": ada.member.team.pk})
    assert ada.left() == 2
    ada.score(zipped())
    age(4)
    assert (ada.score(write("a.zip", "no zip"))["state"], ada.left()) == ("rejected", 1)
    ada.score(zipped())
    assert ada.left() == 0
    age(4)
    assert ada.left() == 1  # the granted one has not moved the window


def test_an_upload_that_is_sent_again_counts_once():
    load()
    ada, upload = entrant(), zipped()
    assert [ada.send(upload, key="k").json()["id"] for _ in range(2)] == [1, 1]
    assert ada.send(zipped(2), key="k").status_code == 409
    assert len(stored("uploads")) == 1


@pytest.mark.parametrize(
    ("phase", "refusal", "inputs"),
    [
        ("opens = 2999-01-02", "opens on 2 Jan 2999, 00:00 UTC", 403),
        ("closes = 2020-01-02", "closed on 2 Jan 2020, 23:59 UTC", 200),
        ('kind = "code"\n[code]\nexample = "training"', "takes code", 403),
    ],
)
def test_a_phase_takes_only_its_kind_between_its_dates(phase, refusal, inputs):
    load(phase=phase)
    ada = entrant()
    assert refusal in ada.send(zipped()).json()["detail"]
    assert ada.pages.get(f"{PHASE}/inputs").status_code == inputs


def test_the_details_and_the_size_are_checked():
    load(top='inputs_used = ["image", "text"]', more='[limits]\nupload = "200 kB"')
    ada = entrant()
    assert (
        ada.send(zipped(), method="").json()["detail"]
        == "method: This field is required. input_used: Choose among image, text."
    )
    for size in (200_001, 400_000):
        assert "the limit is 200 kB" in ada.send(write("a.zip", b"0" * size), input_used="text").json()["detail"]
    assert User().pages.post("/login/", {"username": "a" * 200_000}).status_code == 413
    made = ada.send(zipped(), input_used="text", external_data="None", citation=" A  paper\n").json()
    assert (made["external_data"], made["citation"], made["place"]) == ("", "A paper", 1)


def test_a_download_can_be_taken_up_again():
    load()
    ada = entrant()
    whole, part = (ada.pages.get("/challenges/c/training", headers=own) for own in ({}, {"Range": "bytes=30-49"}))
    assert (part.status_code, body(part), whole["Content-Disposition"]) == (
        206,
        "c-training/notes.txt",
        'attachment; filename="c-training.zip"',
    )
    assert ada.pages.get("/challenges/c/training", headers={"Range": "bytes=9999-"}).status_code == 416
    assert (
        ada.pages.get("/challenges/c/training", headers={"Range": "bytes=30-", "If-Range": '"old"'}).status_code == 200
    )
