"""Pooling, judging and settling, without a browser."""

import re
from pathlib import Path

import pytest

import fairmark
from tests.entries import sandbox, script
from tests.judged import judged_challenge, run_of
from tests.judges import DESK, NEXT, Organiser, give, judge_all, shown
from tests.sites import PHASE, body, drain_queue, entrant, load_file, standing, value
from tests.support import CUBE, command, save, write

# isort: split
from fairmark.server import sandboxes
from fairmark.server.models import Event, Item, Judge, Judgement, Topic
from fairmark.server.work.worker import take_one


def test_runs_wait_for_the_judges_and_then_score_as_the_qrels_give():
    boss, ada = Organiser("jo", judging="depth = 2"), entrant()
    first = ada.score(run := run_of("one", "abc", "dea"), publish=True)
    assert (first["state"], first["scores"], ada.board()) == ("accepted", None, [])
    assert "The targets are" not in ada.read("/challenges/c/")
    assert (boss.pool(), boss.start("apply").status_code) == (["t1a", "t1b", "t2d", "t2e"], 409)
    judge_all(boss.judges[0], "t1b", "t2d")
    boss.start("apply")
    assert boss.qrels() == "t1 0 a 0\nt1 0 b 1\nt2 0 d 1\nt2 0 e 0\n"
    assert standing(ada.board(), "value", metric="map") == {"m": (1 / 2 + 1) / 2}

    later = ada.score(run_of("two", "cb", "df"))
    assert (value(later, "map"), len(boss.pool())) == (0.75, 6)
    assert judge_all(boss.judges[0], "t1c") == ["t1c", "t2f"]
    boss.start("apply")
    local = fairmark.score_retrieval(write("qrels.txt", boss.qrels()), run)
    assert value(ada.look(first), "map") == local.value("map") == pytest.approx(((1 / 2 + 2 / 3) / 2 + 1) / 2)
    assert value(ada.look(later), "map") == 1


def test_only_so_many_runs_of_a_team_and_only_cases_of_the_collection_are_pooled():
    boss, ada = Organiser(judging="runs = 2\ndepth = 1"), entrant()
    for case in "azc":
        ada.score(run_of(case, case, case))
    entrant("bob").score(run_of("d", "d", "a"))
    assert boss.pool() == ["t1a", "t1d", "t2a"]
    assert Event.objects.filter(text__contains="the collection lacks z").exists()


def test_a_share_is_judged_twice_and_a_disagreement_must_be_settled():
    boss = Organiser("jo", "kim")
    entrant().score(run_of("one", "abcdef", "abcd"))
    boss.pool(twice=50)
    jo, kim = boss.judges
    twice = [f"{own.topic.name}{own.case}" for own in Item.objects.filter(is_twice=True).order_by("topic")]
    by_jo, by_kim = judge_all(jo, *twice[:3]), judge_all(kim, *twice[:2])
    assert (len(by_jo), len(by_kim), {*by_jo} & {*by_kim}) == (6 + 2, 4 + 3, {*twice})
    # They agree on 4 of 5, and by chance would on (3 * 2 + 2 * 3) / 25.
    assert f"<td>5</td><td>4</td><td>{(0.8 - 0.48) / 0.52:.3f}</td>" in boss.read(DESK)
    assert ("Settle 1 disagreement first" in boss.qrels(), boss.start("apply").status_code) == (True, 409)
    split = Item.objects.get(topic__name="t1", case=twice[2][2:])
    boss.pages.post(f"/items/{split.pk}/settle/", {"grade": 1})
    assert (f"t1 0 {split.case} 1" in boss.qrels(), "0.615" in boss.read(DESK)) == (True, True)


def test_undo_a_note_and_a_grade_that_is_sent_twice():
    boss = Organiser("jo")
    entrant().score(run_of("one", "ab", "c"))
    boss.pool()
    (jo,) = boss.judges
    assert jo.pages.post(f"{NEXT}undo").status_code == 409
    first = shown(jo)
    second = shown(jo, after=first.pk)
    assert [give(jo, first, grade).status_code for grade in ("2", "-1", "", "x", "²")] == [400] * 5
    for _ in range(2):
        give(jo, first, 1, note="<i>blurred")
    assert (Judgement.objects.count(), shown(jo), "1 of 3 judged" in jo.read(NEXT)) == (1, second, True)
    assert "&lt;i&gt;blurred" in boss.read(DESK)
    again = body(jo.pages.post(f"{NEXT}undo", follow=True))
    assert (shown(jo), "0 of 3 judged" in again, "&lt;i&gt;blurred" in again) == (first, True, True)


def test_a_judge_sees_no_run_and_no_other_judges_cases():
    boss = Organiser("jo", "kim")
    entrant().score(run_of("one", "ab", "c"), method="PRIVATE-METHOD")
    boss.pool()
    jo, kim = boss.judges
    page, theirs = jo.read(NEXT), shown(kim)
    assert ("TOPIC-TERM" in page, "&lt;b&gt;cyst" in page, re.search("RUN-TAG|PRIVATE|Team ada", page)) == (
        True,
        True,
        None,
    )
    paths = [f"/items/{theirs.pk}/", f"/items/{theirs.pk}/axial.png", f"/topics/{theirs.topic_id}/axial.png"]
    assert [[own.pages.get(path).status_code for path in paths] for own in (jo, kim)] == [[403] * 3, [200] * 3]
    assert give(jo, theirs, 1).status_code == 403
    wrong = ["axial.png?slice=999", "axial.png?slice=-1", "axial.png?window=x", "oblique.png"]
    assert [kim.pages.get(paths[0] + own).status_code for own in wrong] == [404] * 4


def test_the_order_of_cases_tells_nothing_of_their_rank():
    boss = Organiser("jo")
    entrant().score(run_of("one", "abcdef", "abcdef"))
    boss.pool()
    seen = judge_all(boss.judges[0])
    assert ([own[:2] for own in seen], seen == sorted(seen)) == (["t1"] * 6 + ["t2"] * 6, False)  # 1 in 518,400


def test_nobody_both_judges_and_enters():
    boss = Organiser("jo")
    entrant()
    assert [boss.arrange("appoint", name=name).status_code for name in ("ada", "nobody")] == [409, 400]
    with pytest.raises(Exception, match="judge"):
        boss.judges[0].join()


def test_a_topic_that_changes_hands_keeps_its_judgements():
    boss = Organiser("jo", "kim")
    entrant().score(run_of("one", "ab", "c"))
    boss.pool()
    jo, kim = boss.judges
    give(jo, done := shown(jo), 1)
    boss.arrange("dismiss", judge=Judge.objects.get(person=jo.person).pk, confirmed="yes")
    boss.arrange(
        "assign", twice=0, **{f"first-{Topic.objects.get(name='t1').pk}": Judge.objects.get(is_active=True).pk}
    )
    assert (jo.pages.get(NEXT).status_code, len(judge_all(kim)), f"t1 0 {done.case} 1" in boss.qrels()) == (
        403,
        2,
        True,
    )


def test_the_organisers_qrels_win_and_judgements_outlast_loading_and_a_backup():
    write("c/given.txt", "t1 0 a 1\nt2 0 f 1\n")
    boss, ada = Organiser("jo", phase='truth = "given.txt"'), entrant()
    done = ada.score(run_of("one", "ab", "cf"))
    assert (value(done, "map"), boss.pool()) == (0.75, ["t1b", "t2c"])
    judge_all(boss.judges[0], "t2c", "t1b")
    boss.start("apply")
    assert value(ada.look(done), "map") == 1
    write("c/given.txt", "t1 0 a 1\nt2 0 f 1\nt2 0 c 0\n")
    load_file(judged_challenge(phase='truth = "given.txt"'))
    drain_queue()
    assert (value(ada.look(done), "map"), boss.qrels()) == (0.75, "t1 0 a 1\nt1 0 b 1\nt2 0 c 0\nt2 0 f 1\n")
    assert command("challenge", "backup", "site", "all.zip").exit_code == 0
    assert command("challenge", "restore", "all.zip", "again").exit_code == 0
    assert (boss.qrels().count("\n"), boss.pages.get("/items/1/axial.png").status_code) == (4, 200)


def test_a_pooled_case_cannot_be_taken_from_the_collection(tmp_path):
    boss = Organiser()
    entrant().score(run_of("one", "a", "b"))
    boss.pool()
    for own in tmp_path.glob("c/collection/a.*"):
        own.unlink()
    assert "lacks a, which is in the pool" in command("challenge", "load", "c/challenge.toml", "site").stderr


@pytest.mark.parametrize(("image_only", "case"), [("true", "a"), ("false", "b")])
def test_a_programs_run_is_pooled_and_on_an_image_only_track_it_meets_no_term(image_only, case):
    sandbox()
    save("c/example/t0.nii.gz", CUBE)
    phase, code = f'kind = "code"\nimage_only = {image_only}', '[code]\nexample = "example"\nper_case = true'
    boss = Organiser("jo", phase=phase, more=code)
    sandboxes.test()
    finds = 'case=a; grep -rq TOPIC-TERM "$INPUT" && case=b; topic=$(ls "$INPUT" | grep -o "^t." | head -1)'
    ada = entrant()
    done = ada.score(script(f'{finds}; echo "$topic Q0 $case 1 1 tag" > "$OUTPUT/run.txt"'))
    assert (done["state"], done["problems"], boss.pool()) == ("accepted", [], [f"t1{case}", f"t2{case}"])
    judge_all(boss.judges[0], f"t1{case}", f"t2{case}")
    boss.start("apply")
    assert value(ada.look(done), "map") == 1


def test_no_board_is_made_of_only_the_topics_that_are_begun():
    boss = Organiser("jo", "kim")
    entrant().score(run_of("one", "b", "c"))
    boss.pool()
    judge_all(boss.judges[0], "t1b")
    refused = boss.start("apply")
    assert (refused.status_code, "No case is judged yet for t2" in body(refused)) == (409, True)
    assert boss.qrels(partial="yes") == "t1 PARTIAL b 1\n"


def test_a_topic_can_be_added_to_a_phase_that_is_scored():
    write("c/cases.csv", "topic\nt1\n")
    boss, ada = Organiser("jo", phase='cases = "cases.csv"'), entrant()
    done, values = ada.score(run_of("one", "a", "b")), []
    for listed in ("t1", "t1\nt2"):
        write("c/cases.csv", f"topic\n{listed}\n")
        load_file(Path("c/challenge.toml"))
        drain_queue()
        values += [value(ada.look(done), "map")] if values else []
        boss.pool()
        judge_all(boss.judges[0], "t1a", "t2b")
        boss.start("apply")
        values.append(value(ada.look(done), "map"))
    assert values == [1, 0.5, 1]


def test_the_run_that_counts_in_a_final_phase_is_always_pooled():
    boss, ada = Organiser(judging="runs = 1", phase="final = true\ncloses = 2999-01-01"), entrant()
    first, _ = (ada.score(run_of(case, case, case)) for case in "ab")
    assert boss.pool() == ["t1b", "t2b"]
    ada.act(first, "choose")
    assert len(boss.pool()) == 4


def test_withdrawing_the_last_run_that_waits_to_be_scored_lets_the_board_be_made():
    boss, ada = Organiser("jo"), entrant()
    ada.score(run_of("one", "a", "a"), publish=True)
    other = entrant("bob").score(run_of("two", "b", "b"))
    boss.pool()
    judge_all(boss.judges[0], "t1a", "t2a")
    boss.pages.post(f"{PHASE}/apply")
    for name in ("rank", "score", "rank"):
        assert take_one("worker", name)
    boss.do(other, "withdraw")
    drain_queue()
    assert standing(ada.board(), "value", metric="map") == {"m": 1}


def test_a_program_that_runs_on_new_inputs_is_to_be_pooled_anew_also_if_it_was_withdrawn_meanwhile():
    sandbox()
    save("c/example/t0.nii.gz", CUBE)
    boss = Organiser(phase='kind = "code"', more='[code]\nexample = "example"')
    sandboxes.test()
    done = entrant().score(script('case=a; [ -e /input/new ] && case=b; echo "t1 Q0 $case 1 1 x" > /output/run.txt'))
    assert (boss.pool(), "covers 1 of 1 run" in boss.read(DESK)) == (["t1a"], True)
    boss.do(done, "withdraw")
    write("c/topics/new", "")
    load_file(Path("c/challenge.toml"))
    boss.do(done, "reinstate")
    drain_queue()
    assert ("covers 0 of 1 run" in boss.read(DESK), boss.pool()) == (True, ["t1a", "t1b"])


def test_phases_share_the_pool():
    boss, ada = Organiser("jo", more='[phases.later]\ninputs = "topics"'), entrant()
    later = PHASE.replace("test", "later")
    ada.score(run_of("one", "ab", "c"))
    boss.pool()
    judge_all(boss.judges[0], "t1b", "t2c")
    with run_of("two", "db", "c").open("rb") as file:
        sent = ada.api.post(f"/api/v1{later}/submissions", {"file": file, "method": "m"}).json()
    drain_queue()
    boss.pages.post(f"{later}/pool")
    drain_queue()
    assert judge_all(boss.judges[0]) == ["t1d"]
    boss.pages.post(f"{later}/apply")
    drain_queue()
    assert value(ada.look(sent), "map") == (1 / 2 + 1) / 2
