"""The front page, and a challenge's announcements."""

from tests.challenges import zipped
from tests.editing import text_of
from tests.sites import User, body, entrant, load


def front():
    return text_of(User().read("/"))


def test_a_card_has_the_state_the_next_deadline_the_teams_and_the_public_leader():
    load(phase="opens = 2020-01-01\ncloses = 2999-01-01T12:00:00Z")
    ada, bob = entrant(), entrant("bob")
    User("waiting").join(approved=False)
    User("mate").join(ada.member.team.code)
    best = ada.score(zipped(0))
    assert "open Task Segmentation Next Test phase closes on 1 Jan 2999, 12:00 UTC Teams 2 Test" in front()
    bob.score(zipped(2), publish=True)
    assert "Leader Team bob" in front()
    ada.act(best, "publish")
    bob.score(zipped(1), publish=True)
    assert "Leader Team ada" in front()
    User("boss", organiser=True).do(best, "withdraw", reason="Copied")
    assert "Team ada" not in front()


def test_a_deadline_at_midnight_is_shown_on_its_last_day():
    load(phase="closes = 2999-03-31")
    assert "closes on 31 Mar 2999, 23:59 UTC" in front()
    assert "Closes 31 Mar 2999, 23:59 UTC" in text_of(User().read("/challenges/c/"))
    assert "2999-04-01T00:00:00" in User().read("/api/v1/challenges/c")
    load(phase="opens = 2999-03-01\ncloses = 2999-03-31")
    assert "opens on 1 Mar 2999, 00:00 UTC" in front()


def test_no_leader_shows_before_the_reveal():
    load(phase="final = true\ncloses = 2999-01-01")
    entrant().score(zipped(0))
    assert "Team ada" not in front()


def test_an_announcement_is_on_its_challenges_page_until_it_is_removed():
    load()
    boss = User("boss").organise()
    assert "Kept text" in body(boss.pages.post("/challenges/c/announce", {"text": "Kept text"}))
    boss.pages.post("/challenges/c/announce", {"title": "<b>News", "text": "# More\n<script>"})
    assert "&lt;b&gt;News" in User().read("/challenges/c/")
    assert "<h3>More</h3>\n<p>&lt;script&gt;" in User().read("/challenges/c/announcements/")
    boss.pages.post("/challenges/c/announce", {"remove": 1})
    assert "News" not in User().read("/challenges/c/")
