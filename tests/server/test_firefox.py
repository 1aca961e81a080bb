"""The main pages in Firefox: an entrant on a phone, an organiser and a judge."""

import os
from pathlib import Path

import pytest

from tests.challenges import zipped
from tests.firefox import firefox
from tests.judged import judged_challenge, run_of
from tests.sites import PASSWORD, PHASE, Server, User, entrant, load, load_file
from tests.support import until

# isort: split
from fairmark.server.models import Judgement

pytestmark = pytest.mark.slow


class Visit:
    def __init__(self, browser, server):
        self.browser, self._address = browser, server.address

    def look(self, text):
        """The page says this, and fits its window."""
        browser, loaded = (
            self.browser,
            "document.readyState === 'complete' && document.querySelector('main')?.innerText",
        )
        until(lambda: text in (browser.evaluate(loaded) or ""))
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), text
        if folder := os.environ.get("FAIRMARK_SCREENSHOTS"):
            browser.screenshot(f"{folder}/firefox-{len(list(Path(folder).iterdir())):02}.png")

    def go(self, path, text):
        self.browser.go(self._address + path)
        self.look(text)

    def press(self, name, text, selector="main button"):
        self.browser.click(selector, name)
        self.look(text)

    def log_in(self, user, width):
        self.browser.forget_cookies()
        self.browser.resize(width)
        self.go("/login/", "Forgotten your password?")
        self.browser.add_cookie("sessionid", user.pages.cookies["sessionid"].value)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as running:
        yield running


@pytest.fixture
def visit(browser):
    with Server() as server:
        yield Visit(browser, server)
        browser.go("about:blank")
    assert browser.faults(server.address) == []


def test_from_registering_to_the_public_board(visit, browser):
    load(top='title = "Two organs"\ncase_scores = true')
    boss = User("boss", organiser=True)
    browser.resize(360)
    visit.go("/", "Two organs")
    visit.press("Two organs", "1 submission in any 7 days", "main a")
    visit.go("/register/?next=/challenges/c/team/", "Full name")
    browser.fill({"User name": "ada", "Full name": "Ada", "E-mail": "ada@example.org"})
    browser.fill({"Password": PASSWORD, "Repeat the password": PASSWORD})
    visit.press("Register", "Name of a new team")
    browser.fill({"Name of a new team": "Analytical"})
    visit.press("Ask to join", "is waiting for an organiser")

    visit.log_in(boss, 1100)
    visit.go("/challenges/c/entrants/", "Waiting for approval")
    visit.press("Approve", "ada is approved")

    browser.forget_cookies()
    browser.resize(360)
    visit.go(f"{PHASE}/submit/", "Forgotten your password?")
    browser.fill({"User name": "ada", "Password": PASSWORD})
    browser.type("\ue007")  # Enter
    visit.look("A rejected upload")
    browser.fill({"File": zipped(1), "Method": "Engine"})
    visit.press("Submit", "This result is private")
    visit.look("0.8125")
    visit.press("Publish", "This result is public")
    visit.press("Scores by case", "mr_2", "main a")
    visit.go("/account/", "Tokens")
    until(lambda: "Engine" in User().read(f"{PHASE}/"))
    visit.go(f"{PHASE}/", "0.9062")
    visit.press("liver", "0.8125", "main a")

    visit.log_in(boss, 1100)
    for path, text in {
        "/organise/": "Two organs",
        "/submissions/1/": "The worst cases",
        "/organise/log/": "published submission 1",
        "/organise/people/": "ada",
        "/api/": "Bearer",
    }.items():
        visit.go(path, text)


def test_a_judge_grades_by_the_keyboard(visit, browser):
    load_file(judged_challenge("depth = 1"))
    entrant().score(run_of("one", "abc", "def"), publish=True)
    boss, jo = User("boss", organiser=True), User("jo")
    visit.log_in(boss, 1100)
    visit.go("/challenges/c/judging/", "Pool the runs")
    visit.press("Pool the runs", "2 cases")
    browser.fill({"User name of a new judge": "jo"})
    visit.press("Appoint", "jo is a judge")
    visit.press("Distribute all topics evenly", "The topics are assigned")

    visit.log_in(jo, 1400)
    visit.go("/challenges/c/judge/", "0 of 2 judged")
    until(
        lambda: browser.evaluate("[...document.querySelectorAll('#case img')].filter(own => own.naturalWidth).length")
    )
    for key, then in (("1", "1 of 2 judged"), ("u", "0 of 2 judged"), ("0", "1 of 2 judged")):
        browser.type(key)
        visit.look(then)
    browser.type("1")
    visit.look("You have judged all your cases")
    until(lambda: sorted(Judgement.objects.exclude(grade=None).values_list("grade", flat=True)) == [0, 1])
