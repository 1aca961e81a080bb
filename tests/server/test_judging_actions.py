"""Each action of judging is safe to repeat, overwrites nothing unseen, and can be seen afterwards."""

import re

import pytest

import fairmark
from tests.judged import run_of
from tests.judges import DESK, NEXT, Organiser, give, judge_all, shown
from tests.sites import PHASE, User, body, drain_queue, entrant
from tests.support import command, write

# isort: split
from django.db import connection

from fairmark.server.models import Event, Item, Judge, Judgement, Topic


def pooled(*judges, twice=0):
    """The organiser and the judges, with t1a, t1b and t2c to judge."""
    boss = Organiser(*judges)
    entrant().score(run_of("one", "ab", "c"), publish=True)
    boss.pool(twice)
    return boss, *boss.judges


def hidden(page):
    """What a browser would send with that page's forms."""
    return dict(re.findall(r'type="hidden" name="(seen|item)" value="(\w*)"', page))


def grades():
    return list(Judgement.objects.order_by("pk").values_list("grade", "note"))


def test_a_second_tab_is_told_of_the_first_and_may_then_replace_its_grade():
    _, jo = pooled("jo")
    item, tab = shown(jo), hidden(jo.read(NEXT))
    give(jo, item, 1, note="<b>first", **tab)
    told = give(jo, item, 0, note="second", **tab)
    assert (told.status_code, grades()) == (409, [(1, "<b>first")])
    assert all(own in body(told) for own in ("graded it as Relevant", "&lt;b&gt;first", ">second</textarea>"))
    assert "You had already graded" in jo.read(give(jo, item, 1, note="<b>first", **tab).url)
    assert give(jo, item, 1, note="", **tab).status_code == 409  # which would erase the note
    give(jo, item, 0, note="second", **hidden(body(told)))
    assert grades() == [(0, "second")]


def test_undo_names_the_grade_and_takes_back_one_however_often_it_is_sent():
    _, jo = pooled("jo")
    give(jo, first := shown(jo), 0)
    give(jo, second := shown(jo), 1)
    give(jo, first, 0)  # a late repeat does not make it the last
    form = hidden(jo.read(NEXT))
    once, again = (body(jo.pages.post(f"{NEXT}undo", form, follow=True)) for _ in range(2))
    assert grades() == [(0, ""), (None, "")]
    assert f"Your grade Relevant for the case {second.case} of the topic t1 is taken back" in once
    assert "already taken back" in again


def test_a_second_organiser_is_told_of_the_first_ones_settlement():
    boss, _ = pooled("jo")
    other, page = User("eve", organiser=True), f"/items/{Item.objects.first().pk}/settle/"
    tab = hidden(other.read(page))
    assert [boss.pages.post(page, {"grade": 0, **tab}).status_code for _ in range(2)] == [302, 302]
    told = other.pages.post(page, {"grade": 1, **tab})
    assert (told.status_code, "boss settled it as Not relevant" in body(told)) == (409, True)
    assert other.pages.post(page, {"clear": "yes", **tab}).status_code == 409
    assert (Item.objects.first().settled, Event.objects.filter(text__startswith="settled").count()) == (0, 1)
    other.pages.post(page, {"grade": 1, **hidden(body(told))})
    assert Item.objects.first().settled == 1


def test_a_settlement_is_listed_and_can_be_cleared():
    boss, jo = pooled("jo")
    judge_all(jo)
    page = f"/items/{Item.objects.get(case='a').pk}/settle/"
    boss.pages.post(page, {"grade": 1})
    assert (page in boss.read(DESK), "by boss on" in boss.read(page), "t1 0 a 1" in boss.qrels()) == (True,) * 3
    form = {"clear": "yes", **hidden(boss.read(page))}
    for _ in range(2):
        assert "Settlement cleared" in body(boss.pages.post(page, form, follow=True))
    assert ("t1 0 a 0" in boss.qrels(), Event.objects.filter(text__startswith="cleared").count()) == (True, 1)


def test_a_judge_is_dismissed_only_once_that_is_confirmed():
    boss, jo = pooled("jo")
    judge = Judge.objects.get().pk
    asked = body(boss.arrange("dismiss", judge=judge))
    assert ("removed from the topics t1, t2." in asked, jo.pages.get(NEXT).status_code) == (True, 200)
    for _ in range(2):
        boss.arrange("dismiss", judge=judge, confirmed="yes")
    assert (jo.pages.get(NEXT).status_code, Event.objects.filter(text__startswith="dismissed").count()) == (403, 1)
    assert 'jo <span class="badge">dismissed' in boss.read(DESK)


def test_a_repeated_action_is_logged_once():
    boss, _ = pooled("jo")
    form, before = hidden(boss.read(DESK)), Event.objects.count()
    for _ in range(2):
        boss.arrange("appoint", name="jo")
        assert boss.arrange("assign", twice=50, evenly="yes", **form).status_code == 302
        boss.pages.post(f"{PHASE}/pool")
    assert Event.objects.count() == before + 2


def test_an_old_page_does_not_undo_another_organisers_assignment():
    boss, *_ = pooled("jo", "kim")
    tab, topic = hidden(boss.read(DESK)), Topic.objects.get(name="t1")
    jo, kim = Judge.objects.values_list("pk", flat=True)
    boss.arrange("assign", twice=0, **tab, **{f"first-{topic.pk}": kim})
    assert boss.arrange("assign", twice=10, **tab, **{f"first-{topic.pk}": jo}).status_code == 409
    assert (Topic.objects.get(name="t1").first_id, Topic.objects.get(name="t1").challenge.twice) == (kim, 0)


def test_the_count_is_right_whenever_the_grade_arrives_while_the_next_case_is_loaded():
    _, jo = pooled("jo")
    for _ in range(2):
        give(jo, shown(jo), 0)
    item, judge, counts = shown(jo), Judge.objects.get(), set()
    for arrival in range(40):
        item.judgements.all().delete()
        countdown = iter(range(arrival, -1000, -1))

        def arriving(execute, *query, countdown=countdown):
            if next(countdown) == 0:
                Judgement.objects.create(item=item, judge=judge, grade=1)
            return execute(*query)

        with connection.execute_wrapper(arriving):
            counts.add(re.search(r"\d+ of \d+ judged", jo.read(NEXT, after=item.pk))[0])
    assert (counts, item.judgements.exists()) == ({"3 of 3 judged"}, False)  # the last came after every query


def test_qrels_are_refused_or_marked_until_every_grade_is_in():
    boss, jo, kim = pooled("jo", "kim", twice=100)
    judge_all(jo, "t1b", "t2c")
    assert ("3 cases still to be graded" in boss.qrels(), "Export the qrels" in boss.read(DESK)) == (True, False)
    partial = boss.pages.get(re.search(r'href="([^"]+)">Export partial qrels', boss.read(DESK))[1])
    assert body(partial) == "t1 PARTIAL a 0\nt1 PARTIAL b 1\nt2 PARTIAL c 1\n"
    assert "PARTIAL" in partial["Content-Disposition"]
    judge_all(kim, "t1b", "t2c")
    assert boss.qrels() == boss.qrels(partial="yes") == "t1 0 a 0\nt1 0 b 1\nt2 0 c 1\n"
    boss.pages.post(f"{PHASE}/pool")
    assert "Runs are being pooled" in boss.qrels()


def test_scorers_read_partial_qrels():
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="needs pytrec_eval")
    boss, jo, _ = pooled("jo", "kim")
    judge_all(jo, "t1b")
    qrels, run = write("partial.txt", text := boss.qrels(partial="yes")), run_of("one", "ab", "")
    assert pytrec_eval.parse_qrel(text.splitlines()) == {"t1": {"a": 0, "b": 1}}
    assert (text.count("PARTIAL"), fairmark.score_retrieval(qrels, run).value("map")) == (2, 0.5)
    assert command("trec-eval", "-m", "map", qrels, run).stdout.split() == ["map", "all", "0.5000"]


def unpooled(user):
    rows = re.findall(r'<th scope="row" class="entry">(.*?)</th>', user.read(f"{PHASE}/"), re.DOTALL)
    return sorted(re.search(r"Team (\w+)", row)[1] for row in rows if "not pooled" in row)


def test_a_run_is_marked_until_the_phase_is_scored_with_grades_for_all_its_cases():
    boss, jo = pooled("jo")
    judge_all(jo, "t1a", "t2c")
    boss.start("apply")
    for name, rankings in {"bob": ("ad", "c"), "cy": ("a", "e"), "di": ("ba", "c")}.items():
        entrant(name).score(run_of(name, *rankings), publish=True)
    assert unpooled(boss) == ["bob", "cy", "di"]
    boss.start("pool")
    assert (unpooled(boss), "covers 4 of 4 runs" in boss.read(DESK)) == (["bob", "cy"], True)  # di has no new case
    give(jo, Item.objects.get(case="d"), 1)
    drain_queue()
    assert unpooled(boss) == ["bob", "cy"]
    boss.start("apply")
    assert unpooled(boss) == ["cy"]
    judge_all(jo)
    boss.start("apply")
    assert unpooled(boss) == []
