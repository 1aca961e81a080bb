"""What an entrant does is never lost, never done twice, and always answered."""

import html
import re

import pytest

from tests.challenges import CASES, answer, segmentations, zip_of, zipped
from tests.sites import PASSWORD, PHASE, User, body, drain_queue, entrant, load
from tests.support import pack, write

# isort: split
from django.contrib.sessions.models import Session

from fairmark.server import accounts, teams
from fairmark.server.models import Event, Member, Phase, Submission

FINAL = "quota = { total = 9 }\nfinal = true\ncloses = 2998-01-01\nreveal = 2999-01-01"
SUBMIT = f"{PHASE}/submit/"


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body(response))).split())


def came_from(path):
    return {"headers": {"Referer": f"http://localhost{path}"}}


def counting(user):
    return [own["id"] for own in user.api.get(f"/api/v1{PHASE}/submissions").json() if own["counts"]]


@pytest.mark.parametrize("ending", ["rejected", "failed", "cancelled", "scored"])
def test_a_choice_stands_until_a_later_one_is_scored(ending):
    load(phase=FINAL)
    ada = entrant()
    first, _ = ada.score(zipped(1)), ada.score(zipped(2))
    ada.act(first, "choose")
    later = ada.send(write("bad.zip", "no zip") if ending == "rejected" else zipped(3)).json()
    assert counting(ada) == [1]
    ada.act(later, "choose")
    assert (counting(ada), "Your team has chosen this one" in ada.read("/submissions/3/")) == ([3], True)
    if ending == "cancelled":
        ada.act(later, "cancel")
    elif ending == "failed":
        Submission.objects.filter(pk=3).update(upload="uploads/gone/upload.zip")
    drain_queue()
    assert (ada.look(later)["state"], counting(ada)) == (ending, [3 if ending == "scored" else 1])
    assert ("Let this one count" in ada.read("/submissions/1/")) == (ending == "scored")
    ada.act(first, "choose")
    assert counting(ada) == [1]


def test_an_earlier_upload_that_still_waits_cannot_erase_a_later_choice():
    load(phase=FINAL)
    ada, boss = entrant(), User("boss", organiser=True)
    first, second = ada.score(zipped(1)), ada.score(zipped(2))
    Submission.objects.filter(pk=1).update(state="failed", result=None)
    boss.do(first, "rescore")
    ada.act(second, "choose")
    assert "Choose this one once it is scored" in ada.act(first, "choose").json()["detail"]
    drain_queue()
    assert ada.act(first, "choose").json()["counts"]


def test_a_misnamed_or_unreadable_case_costs_no_quota_in_a_phase_of_the_first_release():
    load()
    phase = Phase.objects.get()
    del phase.stored_scoring["rules_version"]
    phase.save()
    ada, folder = entrant(), segmentations(cases=[*CASES[:2], "mr_01"])
    write(folder / "mr_2.npz", b"PK")
    done = ada.score(pack("mine.zip", folder))
    assert (done["state"], ada.left()) == ("rejected", 1)
    assert [own["cause"] for own in done["problems"]] == [
        "mine.zip lacks mr_1 and mr_2, and has names that no case has: mr_01 (nearest: mr_1).",
        "mine.zip/mr_2.npz is in a format that cannot be read, so the case mr_2 has no prediction.",
    ]


@pytest.mark.parametrize(
    ("page", "action"),
    [
        (SUBMIT, SUBMIT),
        ("/challenges/c/team/", "/challenges/c/team/"),
        ("/account/", "/account/tokens/1/revoke"),
    ],
)
def test_a_form_that_is_sent_after_the_login_has_expired_says_so_and_leads_back(page, action):
    load()
    ada = entrant()
    ada.person.set_password(PASSWORD)
    ada.person.save()
    Session.objects.all().delete()
    with write("large.pdf", b"0" * 500_000).open("rb") as file:
        asked = ada.pages.post(action, {"file": file, "method": "m"}, follow=True, **came_from(page))
    assert "You were logged out, so nothing was sent or changed" in text_of(asked)
    back = ada.pages.post(asked.redirect_chain[-1][0], {"username": "ada", "password": PASSWORD}, follow=True)
    assert (back.request["PATH_INFO"], "Send it again" in text_of(back)) == (page, True)
    assert (Submission.objects.count(), ada.person.tokens.count()) == (0, 1)


@pytest.mark.parametrize("by", ["page", "command line"])
def test_a_new_password_revokes_the_tokens(by):
    ada, bob = User("ada"), User("bob")
    ada.person.set_password(PASSWORD)
    ada.person.save()
    ada.pages.force_login(ada.person)
    new = "quite another password"
    if by == "page":
        assert "revokes your API tokens" in ada.read("/account/password/")
        fields = {"old_password": PASSWORD, "new_password1": new, "new_password2": new}
        assert "1 API token" in text_of(ada.pages.post("/account/password/", fields, follow=True))
    else:
        accounts.make_organiser("ada", new)
    assert [user.api.get("/api/v1/challenges").status_code for user in (ada, bob)] == [401, 200]
    assert Event.objects.filter(text__contains="revoked 1 API token").count() == 1


def test_making_or_revoking_a_token_twice_does_it_once():
    ada = User("ada")
    first, second = (text_of(ada.pages.post("/account/", {"name": "laptop"})) for _ in range(2))
    assert ("fm_" in first, "fm_" in second, "no second one was made" in second) == (True, False, True)
    assert list(ada.person.tokens.values_list("name", flat=True)) == ["test", "laptop"]
    assert [ada.pages.post("/account/tokens/2/revoke").status_code for _ in range(2)] == [302, 302]
    assert Event.objects.filter(text="revoked the token laptop").count() == 1


@pytest.mark.parametrize("quota", [1, 9])
def test_a_form_that_is_sent_twice_makes_one_submission(quota):
    load(phase=f"quota = {{ total = {quota} }}")
    ada, upload = entrant(), zipped()
    action = re.search(r'<form method="post" action="([^"]+)"[^>]*data-upload', ada.read(SUBMIT))[1]
    for _ in range(2):
        with upload.open("rb") as file:
            assert ada.pages.post(action, {"file": file, "method": "m"})["Location"] == "/submissions/1/"
    with zipped(1).open("rb") as file:
        assert "load its page again" in text_of(ada.pages.post(action, {"file": file, "method": "m"}))
    assert ada.left() == quota - 1


@pytest.mark.parametrize(
    ("action", "logged", "shown"),
    [
        ("publish", "published", "This result is public"),
        ("choose", "chose", "Your team has chosen this one"),
        ("cancel", "cancelled", "Your team cancelled it"),
    ],
)
def test_an_action_that_is_repeated_is_done_once_and_shows(action, logged, shown):
    load(phase=FINAL if action == "choose" else "")
    ada = entrant()
    made = ada.send(zipped()).json() if action == "cancel" else ada.score(zipped())
    assert [ada.do(made, action).status_code for _ in range(2)] == [302, 302]
    assert Event.objects.filter(text=f"{logged} submission 1").count() == 1
    assert shown in ada.read("/submissions/1/")


@pytest.mark.parametrize(
    ("task", "scoring", "upload", "expected"),
    [
        ("segmentation", None, lambda: zipped(1), "ct_1 liver 0.8750"),
        ("retrieval", None, lambda: write("a.txt", "1 Q0 secret-a 1 1 x\n"), "1 all 0.5000 0.5000 0.5000 ok"),
        ("detection", None, lambda: answer("detection"), "f1 recall Status a all 0.5000 0.5000 ok"),
        # Scan a has two lesions, one mark on the first, and one mark on nothing.
        ("detection", 'metrics = "cpm"', lambda: answer("detection"), "tp fp fn Status a all 1.0000 1.0000 1.0000 ok"),
        # Image i1 carries sky and sea, and is given sky. Image i2 carries sky, and is given sand.
        (
            "annotation",
            None,
            lambda: zip_of({"a.csv": "image,word,score\ni1,sky,1\ni2,sand,1\n"}),
            "image_f1 image_precision image_recall Status i1 all 0.6667 1.0000 0.5000 ok i2 all 0.0000 0.0000 0.0000",
        ),
    ],
)
def test_each_task_has_scores_by_case(task, scoring, upload, expected):
    load(task, top="case_scores = true", scoring=scoring)
    ada = entrant()
    ada.score(upload())
    assert expected in text_of(ada.pages.get("/submissions/1/cases/"))
    assert ("i1,all,image_recall,0.5,ok" in body(ada.api.get("/api/v1/submissions/1/cases"))) == (task == "annotation")


def test_a_refused_entrant_is_told_so_and_why():
    load()
    ada = User("ada").join(approved=False)
    assert "not approved you yet" in ada.read(SUBMIT)
    teams.decide("someone", ada.member, approve=False, reason="Unsigned.")
    for told in (ada.read(SUBMIT), ada.read("/challenges/c/training"), body(ada.send(zipped()))):
        assert ("has refused your request: Unsigned." in told, "not approved you yet" in told) == (True, False)


@pytest.mark.parametrize(
    ("page", "action", "fields", "status", "reason"),
    [
        ("/challenges/c/team/", "", lambda: {"signed": write("a.pdf", b"0" * 21_000_000).open("rb")}, 413, "20 MB"),
        ("/account/", "", lambda: {"name": "x" * 200_000}, 413, "kB of text, and the limit is 100 kB"),
        (SUBMIT, "", lambda: {"file": write("a.zip", b"0" * 2_000_000).open("rb")}, 413, "the limit is 1 MB"),
        ("/submissions/1/", "do/cancel", dict, 409, "Submission 1 cannot be cancelled, as it is scored."),
    ],
)
def test_a_refusal_gives_the_reason_and_the_way_back(page, action, fields, status, reason):
    load(phase="", more='[limits]\nupload = "1 MB"')
    ada = entrant()
    ada.score(zipped())
    refused = ada.pages.post(page + action, given := fields(), **came_from(page))
    for value in given.values():
        getattr(value, "close", str)()
    assert (refused.status_code, Member.objects.get().agreement) == (status, "")
    assert reason in text_of(refused) and "Nothing was changed" in text_of(refused)
    assert f'<a class="button" href="{page}">' in body(refused)


def test_the_way_back_never_leaves_the_site_and_a_buttons_address_is_no_blank_page():
    ada = User("ada")
    opened = ada.pages.get("/account/tokens/1/revoke", headers={"Referer": "http://localhost//example.org/"})
    assert (opened.status_code, opened["Allow"], "example.org" in body(opened)) == (405, "POST", False)
    assert "belongs to a button" in text_of(opened)


def test_a_waiting_request_folds_its_form_away_unless_that_has_an_error():
    load(more='[agreement]\ntext = "Terms"\nby = "accept"')
    ada, page = User("ada"), "/challenges/c/team/"
    assert "<details" not in ada.read(page)
    waiting = body(ada.pages.post(page, {"team": "A", "accepts": "on"}, follow=True))
    assert "Your request was sent, and is waiting for an organiser." in waiting
    assert re.search(r'(?s)<details class="again">.*Send it again.*</details>.*Withdraw the request', waiting)
    assert '<details class="again" open>' in body(ada.pages.post(page, {}))
    teams.decide("someone", ada.member, approve=False)
    assert ("<details" in ada.read(page), "Send it again" in ada.read(page)) == (False, True)
