"""The verdict on a board, and the comparison of two entries."""

import csv
import html
import io
import re
import shutil
from pathlib import Path

import pytest

from tests.challenges import CASES, answer, zipped
from tests.server.test_final_boards import FINAL, close
from tests.sites import PHASE, User, body, drain_queue, entrant, kept_in, load, open_site
from tests.support import command, write

# isort: split
from fairmark.server import queue
from fairmark.server.boards import private
from fairmark.server.models import Board, Comparison, Job, PairedTests, Phase
from fairmark.server.work import comparing
from fairmark.server.work.worker import take_one

FREE, OWN = "quota = { total = 99 }", f"{PHASE}/results/compare/"
# By topic, the place of the one relevant document. Average precision is its reciprocal.
PLACES = {"best": [1] * 10, "near": [1] * 8 + [2] * 2, "far": [2] * 10}


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page[page.index("<main") :])).split())


def marked(page):
    return re.findall(r'</b> (\w+)\n.*\n<small class="undecided"', page)


def run_of(name, places):
    rows = [
        f"secret{topic} Q0 {'good' if rank == place else rank} 0 {-rank} r\n"
        for topic, place in enumerate(places)
        for rank in range(1, place + 1)
    ]
    return write(f"runs/{name}.txt", "".join(rows))


def topics(phase=FREE, **more):
    write("c/qrels.txt", "".join(f"secret{topic} 0 good 1\n" for topic in range(10)))
    load("retrieval", scoring='metrics = ["map", "P@1"]', phase=phase, **{"top": 'publish = "all"', **more})


def three_teams(**more):
    topics(**more)
    users = {name: entrant(name) for name in PLACES}
    for name, user in users.items():
        user.send(run_of(name, PLACES[name]), method=name, external_data="more" * (name == "near"))
    return users


def compared(first, second, user=None, **query):
    return text_of((user or User()).read(f"{PHASE}/compare/", first=first, second=second, **query))


def test_entries_that_cannot_be_told_from_the_leader_are_marked():
    """Of the 2^k ways to exchange k topics that differ, two are as extreme. Holm multiplies by 3, 2 and 1."""
    three_teams()
    drain_queue()
    page = User().read(f"{PHASE}/")
    assert marked(page) == ["near"]
    assert "best (Team best) is first, but 1 entry cannot be distinguished from the leader." in text_of(page)
    assert re.search(
        r"leads near \(Team near\) by 0.100 map .*these 10 topics cannot tell them apart \(p = 0.50, corr", page
    )
    assert re.search(
        r"best \(Team best\) leads far \(Team far\) by 0.500 map .* the difference is significant \(p = 0.006,",
        compared(3, 1),
    )  # 6/1024
    assert re.search(
        r"near \(Team near\) leads far \(Team far\) by 0.400 map .* the difference is significant \(p = 0.016,",
        compared(2, 3),
    )  # 4/256
    assert "by 1.000 P@1" in compared(1, 3, metric="P@1")
    assert "secret" not in page + compared(1, 3) and "as good" not in page


def test_each_filter_is_corrected_for_its_own_pairs():
    three_teams()
    drain_queue()
    page = User().read(f"{PHASE}/", external_data="no")
    assert (marked(page), "significantly better than every other" in page) == ([], True)
    assert "(p = 0.002)" in compared(1, 3, external_data="no")  # 2/1024
    assert "not on this leaderboard" in compared(1, 2, external_data="no")


def test_a_mean_rank_that_decides_is_tested_on_each_of_its_metrics():
    three_teams(more='[ranking]\nmean_rank = ["map", "P@1"]')
    drain_queue()
    assert marked(User().read(f"{PHASE}/")) == ["near"]
    assert compared(1, 3).count("(p = 0.012, corrected for 3 pairs and 2 metrics)") == 2  # 12/1024
    assert "(p = 0.006, corrected for 3 pairs)" in compared(1, 3, metric="map")


def test_one_that_does_not_decide_has_no_verdict():
    three_teams()
    drain_queue()
    page = User().read(f"{PHASE}/", metric="consensus")
    assert (marked(page), "There is no test for this order" in page) == ([], True)


def test_entries_that_share_the_first_rank_are_both_leaders():
    topics()
    for name, places in {"one": PLACES["best"], "two": PLACES["best"], "near": PLACES["near"]}.items():
        entrant(name).score(run_of(name, places), method=name)
    page = User().read(f"{PHASE}/")
    assert marked(page) == ["near"]
    assert (
        "one (Team one) and two (Team two) share the first rank, but 1 entry cannot be distinguished from a leader"
        in page
    )
    assert "are tied in map" in page


@pytest.mark.parametrize("task", ["segmentation", "detection", "annotation"])
def test_every_comparison_is_that_of_the_command_line(task):
    load(task, top='publish = "all"', more='[ranking]\nby = "modality"' * (task == "segmentation"))
    for number in range(2):
        entrant(f"t{number}").score(answer(task, number), method="m")
    assert command("challenge", "results", "site", "c/test", "--out", "out").exit_code == 0
    rows = list(csv.DictReader(io.StringIO(Path("out/comparisons.csv").read_text())))
    assert len(rows) >= 3
    for row in rows:
        stratum = f"modality: {row['modality']}" if row.get("modality") else ""
        page = compared(1, 2, target=row["target"], metric=row["metric"], stratum=stratum)
        ahead, lead, ends, p = re.search(r"Ahead (.*) Difference (\S+) 95% interval (.*) p (\S+) Sig", page).groups()
        difference = float(row["difference"])
        assert ahead == ("{1} ({0})".format(*row["algorithm"].split(": ")) if difference else "neither")
        assert float(lead) == pytest.approx(abs(difference), abs=0.005)
        assert float(p) == pytest.approx(float(row["p_holm"]), abs=0.01)
        expected = sorted(float(row[end]) * (-1 if difference < 0 else 1) for end in ("low", "high") if row[end])
        assert [float(end) for end in re.findall(r"-?[\d.]+", ends)] == pytest.approx(expected, abs=0.005)


def test_entries_that_attempted_different_cases_are_not_compared():
    load(top='publish = "all"', scoring="...\npartial = true", more='[ranking]\nby = "modality"')
    entrant("whole").score(zipped(1), method="whole")
    entrant("ct").score(zipped(2, cases=CASES[:2]), method="ct")
    for query in ({}, {"target": "liver"}):
        assert "did not attempt the same cases" in compared(1, 2, **query)
    page = User().read(f"{PHASE}/", target="liver")
    assert (marked(page), "leads" in page, "attempted different cases: 1 entry" in page) == ([], False, True)
    page = compared(1, 2, target="liver", stratum="modality: CT")
    assert "by 0.125 Dice" in page and "too few cases here" in page


def test_ranks_do_not_wait_for_the_tests_which_come_in_turns(monkeypatch):
    monkeypatch.setattr(comparing, "_FIRST_TURN", -1)
    monkeypatch.setattr(comparing, "_LATER_TURN", -1)
    three_teams()
    drain_queue(["score", "rank"])
    page = User().read(f"{PHASE}/")
    assert ('class="winner' in page, "are being tested" in page, marked(page)) == (True, True, [])
    assert take_one("w", "report")
    assert marked(User().read(f"{PHASE}/")) == ["near"]
    assert "are being tested" in compared(1, 3, metric="P@1")
    drain_queue()
    assert (PairedTests.objects.count(), Board.objects.filter(is_tested=False).count()) == (4, 0)  # 2 boards, 2 metrics


def test_tests_that_fail_leave_the_ranks_and_are_not_tried_for_ever():
    three_teams()
    drain_queue(["score", "rank"])
    assert "are being tested" in User().read(f"{PHASE}/")
    queue.fail(queue.take(queue.next_in("report"), "w"), "It broke.")
    comparing.queue_missing_tests()
    assert (queue.next_in("report"), "could not test the differences" in User().read(f"{PHASE}/")) == (None, True)
    User("boss", organiser=True).pages.post(f"{PHASE}/rerank")
    drain_queue()
    assert marked(User().read(f"{PHASE}/")) == ["near"]


def test_an_entry_that_is_withdrawn_leaves_the_verdict_at_once():
    three_teams()
    drain_queue()
    User("boss", organiser=True).do({"id": 1}, "withdraw")
    page = User().read(f"{PHASE}/")
    assert ("Team best" in page + compared(1, 2), 'aria-label="Verdict"' in page) == (False, False)
    drain_queue()
    assert "near (Team near) is first, and is significantly better" in User().read(f"{PHASE}/")


def test_nothing_is_compared_before_the_reveal_or_on_a_provisional_board():
    users = three_teams(phase=FINAL)
    users["best"].send(run_of("again", PLACES["best"]), method="best")
    drain_queue()
    asked = {"first": 1, "second": 4}
    refusals = [User().pages.get(f"{PHASE}/compare/", {"first": 2, "second": 3})]
    refusals += [users["best"].pages.get(OWN, asked), users["best"].pages.post(OWN, asked)]
    assert ({own.status_code for own in refusals}, Comparison.objects.count()) == ({403}, 0)
    assert "leader" not in text_of(User().read(f"{PHASE}/"))
    assert "leads" in compared(2, 3, User("boss", organiser=True))
    entrant("late").send(run_of("late", PLACES["far"]))
    drain_queue(["rank", "report"])
    close()
    assert not re.search("is first|leads|undecided", User().read(f"{PHASE}/") + compared(2, 3))
    drain_queue()
    assert marked(User().read(f"{PHASE}/")) == ["near"]


def own_entries(**more):
    topics(top="", **more)
    ada = entrant()
    for name, places in PLACES.items():
        ada.score(run_of(name, places), method=name)
    return ada


def ask(user, first, second):
    return user.pages.post(OWN, {"first": first, "second": second}, follow=True)


@pytest.mark.parametrize("scheme", ["mean", "rank-then-mean"])
def test_a_team_compares_two_of_its_own_and_no_request_resamples(scheme, monkeypatch):
    ada = own_entries(more=f'[ranking]\nscheme = "{scheme}"')
    assert f'action="{OWN}"' in ada.read(f"{PHASE}/results/")
    assert ("not been compared" in ada.read(OWN, first=1, second=3), Comparison.objects.count()) == (True, 0)
    with monkeypatch.context() as patch:
        patch.setattr("fairmark.ranking.standings.Standings.__init__", None)
        assert "in the queue" in body(ask(ada, 1, 3))
    drain_queue()
    monkeypatch.setattr("fairmark.ranking.standings.Standings.__init__", None)
    assert re.search(r"1: best leads 3: far by 0.500 map .*\(p = 0.002\)", body(ask(ada, 3, 1)))  # 2/1024
    assert "by 1.000 P@1" in ada.read(OWN, first=1, second=3, metric="P@1")
    assert Job.objects.filter(kind="compare").count() == 1


def test_no_other_team_can_compare_a_private_entry_or_learn_that_it_exists():
    ada, bob = own_entries(), entrant("bob")
    ask(ada, 1, 2)
    bob.score(run_of("mine", PLACES["far"]), publish=True)
    for hidden, unknown in ((ask(bob, 1, 4), ask(bob, 99, 4)), (ask(bob, 1, 2), ask(bob, 98, 99))):
        assert text_of(body(hidden)) == text_of(body(unknown))
        assert "not on this leaderboard" in body(hidden)
    assert compared(1, 4) == compared(99, 4)
    assert (Comparison.objects.count(), ask(User("eve"), 1, 2).status_code) == (1, 403)
    ask(boss := User("boss", organiser=True), 1, 4)
    drain_queue()
    assert "1: best (Team ada) leads 4: m (Team bob)" in boss.read(OWN, first=1, second=4)


def test_a_team_has_one_comparison_in_the_queue_and_a_few_for_each_submission(monkeypatch):
    monkeypatch.setattr(private, "PAIRS_A_SUBMISSION", 1)
    ada = own_entries()
    ada.score(run_of("fourth", [3] * 10))
    assert [ask(ada, *pair).status_code for pair in ((1, 2), (2, 1), (1, 3))] == [200, 200, 429]
    statuses = []
    for pair in ((1, 3), (1, 4), (2, 3), (2, 4), (1, 2)):
        drain_queue()
        statuses.append(ask(ada, *pair).status_code)
    assert statuses == [200, 200, 200, 429, 200]
    User("boss", organiser=True).pages.post(f"{PHASE}/rescore")
    drain_queue()
    assert "not been compared" in ada.read(OWN, first=1, second=2)
    assert "in the queue" in body(ask(ada, 1, 2))


def test_a_comparison_that_fails_can_be_asked_for_once_more():
    ada = own_entries()
    for _ in range(2):
        assert "in the queue" in body(ask(ada, 1, 2))
        queue.fail(queue.take(queue.next_in("report"), "w"), "SECRET-LOG")
        assert re.findall("could not compare|SECRET", ada.read(OWN, first=1, second=2)) == ["could not compare"]
    assert ask(ada, 1, 2).status_code == 409


@pytest.mark.parametrize("picks", [{}, {"first": 1, "second": 1}, {"first": "x", "second": "9" * 40}])
def test_anything_but_two_entries_gets_a_plain_answer(picks):
    ada = own_entries()
    for page in (ada.read(OWN, **picks), body(ada.pages.post(OWN, picks, follow=True)), ada.read(f"{PHASE}/compare/")):
        assert "Pick two different entries." in page


@kept_in("")
@pytest.mark.parametrize("sample", ["folder.zip", "in-use/folder.zip"])
def test_the_first_releases_boards_get_their_verdict_from_a_worker(sample):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/site-1" / sample, "kept")
    open_site(Path("kept"))
    boards = dict(Board.objects.values_list("key", "content"))
    assert "are being tested" in User().read(f"{PHASE}/")
    comparing.queue_missing_tests()
    drain_queue(["report"])
    assert " is first" in User().read(f"{PHASE}/")
    assert dict(Board.objects.values_list("key", "content")) == boards
    drain_queue()
    assert not Phase.objects.filter(stored_boards__is_tested=False).exists()
