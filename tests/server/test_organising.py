"""Each of an organiser's actions is safe to repeat, and shows afterwards."""

import re

import pytest

from tests.challenges import zipped
from tests.sites import PHASE, User, body, entrant, load
from tests.support import write

# isort: split
from fairmark.server.models import Event, Grant, Job, Member

MANAGE = "/challenges/c/entrants/"


@pytest.fixture
def boss():
    return User("boss", organiser=True)


def form_on_the_page(boss, action):
    """Sends it as it was when the page was loaded."""
    address, inside = re.search(rf'action="([^"]*{action})"(.*?)</form>', boss.read(MANAGE), re.DOTALL).groups()
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', inside))
    return lambda **fields: boss.pages.post(address, hidden | fields, follow=True)


def events(word):
    return Event.objects.filter(text__contains=word).count()


def test_a_form_grants_once_and_a_new_page_can_grant_again(boss):
    load()
    ada, bob = entrant(), entrant("bob")
    grant = form_on_the_page(boss, "grant")
    answers = [body(grant(team=user.member.team.pk)) for user in (ada, ada, bob)]
    assert ["no second one was added" in text for text in answers] == [False, True, False]
    assert (ada.left(), bob.left(), events("granted")) == (2, 2, 2)
    form_on_the_page(boss, "grant")(team=ada.member.team.pk)
    assert (ada.left(), boss.read(MANAGE).count("Granted by boss")) == (3, 3)


def test_a_grant_can_be_taken_back_until_it_is_used(boss):
    load()
    ada = entrant()
    for _ in range(2):
        form_on_the_page(boss, "grant")(team=ada.member.team.pk)
    first, second = (form_on_the_page(boss, f"{number}/take-back") for number in (1, 2))
    assert [ada.score(zipped())["state"] for _ in range(2)] == ["scored"] * 2
    assert ada.score(write("a.zip", "no zip"))["state"] == "rejected"
    assert re.findall(r">(used|unused)<", boss.read(MANAGE)) == ["used", "unused"]
    assert ("has used this grant" in body(first()), ada.left()) == (True, 1)
    assert ["is taken back" in body(second()) for _ in range(2)] == [True, True]
    assert (ada.left(), events("took back"), Grant.objects.count()) == (0, 1, 1)


@pytest.mark.parametrize(
    ("phase", "reason"),
    [("closes = 2020-01-01\nquota = { total = 1 }", "closed on 1 Jan 2020, 23:59 UTC"), ("", "has no quota")],
)
def test_a_grant_that_would_do_nothing_is_refused_with_the_reason(boss, phase, reason):
    load(phase=phase)
    refusal = boss.pages.post(f"{PHASE}/grant", {"team": entrant().member.team.pk})
    assert (refusal.status_code, reason in body(refusal), Grant.objects.count()) == (409, True, 0)
    assert (reason in boss.read(MANAGE), "Grant one more" in boss.read(MANAGE)) == (True, False)


def test_a_decision_that_is_sent_twice_is_made_and_mailed_once(boss, monkeypatch):
    load()
    User("ada").join(approved=False)
    letters = []
    monkeypatch.setattr("fairmark.server.mail.send", lambda _, subject, *more: letters.append(subject))
    for action, word in (("approve", "approved ada"), ("refuse", "refused ada"), ("remove", "took ada out")):
        send = form_on_the_page(boss, action)
        answers = [send(reason="Unsigned.") for _ in range(2)]
        assert ([own.status_code for own in answers], events(word)) == ([200, 200], 1)
        assert ("Reason: Unsigned." in body(answers[1])) == (action == "refuse")
    assert letters == ["c: your entry is approved", "c: your entry is refused"]


def test_an_old_page_does_not_take_out_someone_who_has_been_approved_since(boss):
    load()
    entrant()
    form_on_the_page(boss, "refuse")()
    remove = form_on_the_page(boss, "remove")
    form_on_the_page(boss, "approve")()
    assert (remove().status_code, Member.objects.count()) == (409, 1)


def test_a_request_can_be_taken_back_twice():
    load()
    ada = User("ada").join(approved=False)
    assert [ada.pages.post("/challenges/c/team/leave").status_code for _ in range(2)] == [302, 302]


def test_scoring_and_ranking_again_are_queued_once_and_shown(boss):
    load()
    entrant().score(zipped())
    for _ in range(2):
        boss.pages.post(f"{PHASE}/rescore")
        assert "will be ranked again" in body(boss.pages.post(f"{PHASE}/rerank", follow=True))
    assert sorted(Job.objects.filter(state="queued").values_list("kind", flat=True)) == ["rank", "score"]
    assert "1 submission</a> is being scored again" in boss.read(MANAGE)


@pytest.mark.slow
def test_a_double_click_in_a_browser_grants_once_and_a_program_is_no_agreement(boss):
    from tests.visits import expect, visiting

    load(more='[agreement]\ntext = "Terms"\nby = "upload"')
    ada = entrant()
    with visiting({boss: 360, User("bob"): 360}) as (_, (organiser, bob)):
        organiser.go(MANAGE, "Manage")
        organiser.page.get_by_role("combobox").select_option(label="Team ada")
        # Both clicks reach the server before the answer to the first is shown.
        organiser.page.evaluate(
            "form => fetch(form.action, {method: 'POST', body: new FormData(form), redirect: 'manual'}).then(() => 0)",
            organiser.page.locator("form[action$=grant]").element_handle(),
        )
        organiser.press("Grant one more submission", "no second one was added", "button")
        expect(organiser.page.get_by_role("button", name="Take back")).to_have_count(1)
        organiser.press("Take back", "The grant to Team ada is taken back", "button")

        bob.go("/challenges/c/team/", "Terms")
        bob.fill({"Name of a new team": "B", "The signed agreement": write("signed.exe", "MZ")})
        bob.press("Ask to join", "signed.exe is not a PDF", "button")
        bob.fill({"The signed agreement": write("signed.pdf", "%PDF of bob")})
        bob.press("Ask to join", "is waiting for an organiser", "button")
        bob.press("Withdraw the request", "Your request is withdrawn", "button")
        organiser.press("History", "removed by bob")
        assert organiser.download("Signed agreement").read_text() == "%PDF of bob"
    assert ada.left() == 1
