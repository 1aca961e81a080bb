"""Judging in Chromium, with two tabs, reloads and a bad connection."""

import re

import pytest

from tests.judged import run_of
from tests.judges import DESK, NEXT, Organiser, give
from tests.sites import User, entrant
from tests.visits import expect, visiting

# isort: split
from fairmark.server.models import Item, Judgement, Topic

pytestmark = pytest.mark.slow


def pooled(*judges, twice=0):
    boss = Organiser(*judges)
    entrant().score(run_of("one", "abd", "c"))
    boss.pool(twice)
    return boss, *boss.judges


def type_note(visit, text):
    visit.page.keyboard.type(f"n{text}")
    visit.page.keyboard.press("Escape")


def test_a_note_outlasts_a_reload_and_a_second_tab_is_told_of_the_first():
    _, jo = pooled("jo")
    with visiting({jo: 1100}) as (_, (visit,)):
        visit.go(NEXT, "0 of 4 judged")
        first, second = visit.page, visit.page.context.new_page()
        second.goto(first.url)
        case = first.locator("#case h2").text_content().split()[1]
        type_note(visit, "Blurred")
        first.reload()
        assert first.get_by_label("Note").input_value() == "Blurred"
        first.keyboard.press("1")
        visit.look(f"Last graded: {case} of t1, Relevant")
        assert first.get_by_label("Note").input_value() == ""

        visit.page = second
        type_note(visit, "Sharp")
        second.keyboard.press("0")
        visit.look("is not saved")
        expect(second.get_by_role("alert")).to_contain_text(re.compile("graded it as Relevant .* Blurred"))
        visit.press("open the case again", "You graded this case as Relevant")
        assert second.get_by_label("Note").input_value() == "Sharp"
        second.keyboard.press("0")
        visit.look(f"Last graded: {case} of t1, Not relevant")
        with second.expect_request("**/undo") as sent:
            second.keyboard.press("u")
        assert "item" in sent.value.post_data_json  # so that sending it again takes back no other
        visit.look(f"Your grade Not relevant for the case {case} of the topic t1 is taken back")
        second.keyboard.press("1")
        visit.look(f"Last graded: {case} of t1, Relevant")
        expect(second.locator("main")).not_to_contain_text("taken back")
    assert list(Judgement.objects.values_list("grade", "note")) == [(1, "Sharp")]


def test_a_picture_that_fails_can_be_tried_again():
    _, jo = pooled("jo")
    with visiting({jo: 360}) as (_, (visit,)):
        page, retries = visit.page, visit.page.get_by_role("button", name="Retry")
        page.route(re.compile(r"/items/\d+/\w+\.png"), lambda route: route.abort())
        visit.go(NEXT, "0 of 4 judged")
        assert retries.count() == 3
        page.keyboard.press("0")  # the next case's pictures have failed before it is shown
        visit.look("1 of 4 judged")
        expect(retries).to_have_count(3)
        with page.expect_event("requestfailed", lambda request: "retry" in request.url):
            page.keyboard.press("r")
        expect(retries).to_have_count(3)
        page.unroute_all()
        retries.first.click()
        for picture in page.locator("#case img").all():
            expect(picture).to_have_js_property("naturalWidth", 512)
        expect(retries).to_have_count(0)


def test_an_organisers_choices_outlast_the_page_refreshing_itself_until_they_are_saved():
    boss, *_ = pooled("jo", "kim")
    User("lee")
    with visiting({boss: 1100}) as (_, (visit,)):
        visit.go(DESK, "Pool the runs")
        page, labels = visit.page, ("First judge of t2", "Per cent judged twice", "User name of a new judge")
        values = lambda: [page.get_by_label(label).input_value() for label in labels]  # noqa: E731
        saved = values()
        page.get_by_label("Second judge of t2").select_option(label="kim")
        page.get_by_label("First judge of t2").select_option(label="jo")
        visit.fill({"Per cent judged twice": "35", "User name of a new judge": "lee"})
        chosen = values()
        with page.expect_navigation():
            page.get_by_role("button", name="Pool the runs").click()
        expect(page.locator("[data-pending]")).to_have_count(0)  # the worker is done, and the page is loaded anew
        page.wait_for_load_state()
        assert values() == chosen != saved
        visit.press("Appoint", "lee is a judge", "button")
        assert values() == [*chosen[:2], ""]
        expect(page.get_by_text("not saved yet")).to_be_visible()
        visit.press("Assign as chosen", "The topics are assigned", "button")
        expect(page.get_by_text("not saved yet")).to_be_hidden()

        visit.fill({"Per cent judged twice": "80"})
        page.get_by_role("button", name="Discard them").click()
        expect(page.get_by_text("not saved yet")).to_be_hidden()
        page.reload()
        assert values() == [*chosen[:2], ""]
    topic = Topic.objects.get(name="t2")
    assert (str(topic.first), str(topic.second), topic.challenge.twice) == ("jo", "kim", 0.35)


def test_two_organisers_settle_one_case_and_a_judge_is_dismissed():
    boss, jo, kim = pooled("jo", "kim", twice=100)
    for grade, judge in enumerate((jo, kim)):
        give(judge, Item.objects.get(case="a"), grade)
    with visiting({boss: 1100, User("eve", organiser=True): 360}) as (_, (boss, eve)):
        for visit in (boss, eve):
            visit.go(DESK, "1 to settle")
            visit.press("Settle", "kim: Relevant")
        boss.page.keyboard.press("1")
        boss.look("a is settled as Relevant")
        eve.page.keyboard.press("0")
        eve.look("boss settled it as Relevant")
        eve.press("Clear the settlement", "Settlement cleared by eve", "button")
        eve.go(DESK, "1 to settle")

        boss.press("Dismiss kim", "Dismiss kim?", "button")
        boss.press("Keep kim", "1 judged, 3 to go")
        boss.press("Dismiss kim", "Dismiss kim?", "button")
        boss.press("Yes, dismiss kim", "kim dismissed", "button")
