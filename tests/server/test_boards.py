import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.challenges import CASES, answer, organs, zipped
from tests.sites import PHASE, User, body, drain_queue, entrant, load, standing, value
from tests.support import command, pack, save, write

# isort: split
from fairmark.server.models import Phase, Result
from fairmark.server.models.people import new_code

FREE = "quota = { total = 99 }"
OPTIONS = {
    "segmentation": [
        "c/truth",
        "-m",
        "dice,hd95",
        "--labels",
        "labels.json",
        "--cases",
        "c/cases.csv",
        "--by",
        "modality",
    ],
    "detection": ["c/truth.csv", "-m", "f1,recall,cpm", "--cases", "c/cases.csv", "--by", "modality"],
    "retrieval": ["c/qrels.txt", "-m", "map,gm_map,P@2"],
    "annotation": ["c/truth.csv", "-m", "f1,recall,map", "--top", "2"],
}


def rows_of(text, *without):
    return [{key: cell for key, cell in row.items() if key not in without} for row in csv.DictReader(io.StringIO(text))]


def methods(page):
    return re.findall(r"</b> (\w+)\n", page)


def assert_as_the_command_line(task, options, files):
    """Each case's score, the team's own summary, and the board's every cell."""
    made = [entrant(f"t{n}").score(file, publish=True, method=f"m{n}") for n, file in enumerate(files)]
    assert (
        command("score", task, *options, *(f"m{n}={file}" for n, file in enumerate(files)), "--out", "local").exit_code
        == 0
    )
    scores, summary = (rows_of(Path(f"local/{name}.csv").read_text()) for name in ("scores", "summary"))
    boss = User("boss", organiser=True)
    for n, submission in enumerate(made):
        served = rows_of(boss.read(f"/submissions/{submission['id']}/cases.csv"))
        served = [row for row in served if not row["metric"].startswith("image_")]  # added where no case has a value
        assert served == [{key: row[key] for key in served[0]} for row in scores if row["algorithm"] == f"m{n}"]
        local = {
            (r.get("modality", ""), r["target"], r["metric"]): float(r["value"])
            for r in summary
            if r["algorithm"] == f"m{n}" and r["value"]
        }
        assert {
            (s["stratum"].removeprefix("modality: "), s["target"], s["metric"]): s["value"]
            for s in submission["scores"]
        } == local
    ranking = rows_of(command("rank", "local", "--format", "csv").stdout)
    board = rows_of(User().read(f"{PHASE}/board.csv"))
    assert [{key: row["method" if key == "algorithm" else key] for key in ranking[0]} for row in board] == ranking
    assert all(f"m{n}" in User().read(f"{PHASE}/") for n in range(len(files)))


@pytest.mark.parametrize("task", OPTIONS)
def test_the_sites_scores_and_ranks_are_the_command_lines(task, processes):
    write("labels.json", '{"liver": 1, "spleen": 2}')
    load(task, more='[ranking]\nby = "modality"' * ("--by" in OPTIONS[task]))
    assert_as_the_command_line(task, OPTIONS[task], [answer(task, seed) for seed in range(2)])


def test_so_are_those_of_the_kits_predictions(data):
    from fairmark.challenge.checking.trial import try_challenge
    from fairmark.challenge.file import read_challenge
    from fairmark.server import loading

    text = 'name = "c"\ntask = "segmentation"\nscoring = { metrics = "dice,hd95,assd,nsd@2", absent = "skip" }\n'
    challenge = read_challenge(write("c.toml", f"{text}phases.test.truth = '{data}/kits/truth'"))
    loading.load(challenge, try_challenge(challenge))
    assert_as_the_command_line("segmentation", [data / "kits/truth"], [pack("nnunet.zip", data / "kits/nnunet")])
    assert standing(User().board(), "value") == {"m0": pytest.approx(0.9191, abs=5e-5)}


def test_a_result_is_private_until_it_is_published_and_goes_at_once_when_it_is_withdrawn():
    load(phase=FREE)
    ada, visitor, boss = entrant(), User(), User("boss", organiser=True)
    made = ada.score(zipped(1), method="unet")
    assert (value(made, target="liver"), visitor.board()) == (1 - 1.5 / 8, [])
    assert "0.9062" in ada.read(f"{PHASE}/results/")
    assert boss.do(made, "publish").status_code == 409
    for user, action, shown in (
        (ada, "publish", 1),
        (ada, "unpublish", 0),
        (ada, "publish", 1),
        (boss, "withdraw", 0),
        (boss, "reinstate", 1),
    ):
        assert user.do(made, action, reason="Copied.").status_code == 302
        if shown:
            drain_queue()
        pages = [visitor.read(f"{PHASE}/{end}") for end in ("", "?show=every", "board.csv", "board.json")]
        assert ["unet" in page for page in pages] == [shown] * 4
        if action == "withdraw":
            assert (ada.look(made)["reason"], ada.left()) == ("An organiser withdrew it: Copied.", 98)
            assert ada.act(made, "publish").status_code == 409


def test_a_challenge_may_publish_all_but_not_what_was_submitted_in_private():
    load(phase=FREE)
    ada = entrant()
    ada.score(zipped(1), method="earlier")
    load(top='publish = "all"', phase=FREE)
    later = ada.score(zipped(2), method="later")
    assert (standing(User().board()), ada.act(later, "unpublish").status_code) == ({"later": 1}, 409)


def test_the_board_has_partial_entries_ties_the_cutoff_and_baselines_by_structure_and_modality():
    load(scoring="...\npartial = true", more='[ranking]\nby = "modality"\ntie = 0.13\ncutoff = 0.6')
    entries = {"one": zipped(1), "two": zipped(2), "ct": zipped(0, cases=CASES[:2], labels=[1])}
    for name, file in entries.items():
        entrant(name).score(file, publish=True, method=name)
    boss = User("boss", organiser=True)
    for name, shift in (("atlas", 4), ("guess", 6)):
        boss.score(zipped(shift), publish=True, method=name)
    board, page = User().board(), User().read(f"{PHASE}/", target="liver", stratum="modality: MR")
    assert standing(board) == {"one": 1, "two": 2, "atlas": 3, "guess": 4, "ct": None}
    assert standing(board, target="liver", modality="CT") == {"ct": 1, "one": 2, "two": 3, "atlas": 4, "guess": 5}
    on_mr = {column: standing(board, column, "liver", modality="MR") for column in ("winner", "successful", "baseline")}
    assert [[name for name, holds in own.items() if holds] for own in on_mr.values()] == [["one", "two"]] * 2 + [
        ["atlas", "guess"]
    ]
    assert (methods(page), page.count(">baseline<")) == (["one", "two", "atlas", "guess"], 2)
    assert "<b>0.8125</b>" in page and "<b>0.6875</b>" in page and "(0.4375)" in page
    assert methods(User().read(f"{PHASE}/", metric="hd95")) == ["one", "two", "atlas", "guess", "ct"]
    assert User().pages.get(f"{PHASE}/", {"target": "lung"}).status_code == 404
    assert (
        "Team one: one leads Team two: two"
        in command("challenge", "results", "site", "c/test", "--out", "paper").stdout
    )
    assert Path("paper/report.html").exists()


def test_each_filter_has_its_own_ranks_of_each_teams_best():
    load(top='inputs_used = ["image", "text"]', phase=FREE)
    ada, bob, visitor = entrant("ada"), entrant("bob"), User()
    ada.score(zipped(1), publish=True, method="big", input_used="image", external_data="ImageNet")
    ada.score(zipped(3), publish=True, method="small", input_used="image", citation="Lovelace 1843")
    ada.score(zipped(0), method="secret", input_used="text")
    bob.score(zipped(2), publish=True, method="words", input_used="text")
    assert standing(visitor.board()) == {"big": 1, "words": 2}
    assert standing(visitor.board(external_data="no")) == {"words": 1, "small": 2}
    assert standing(visitor.board(input_used="image", external_data="no")) == {"small": 1}
    assert visitor.board(input_used="text", external_data="yes") == []
    shown = lambda **query: methods(visitor.read(f"{PHASE}/", **query))  # noqa: E731
    assert (shown(show="every"), shown(search="lovelace"), shown(search="team ada")) == (
        ["big", "words", "small"],
        ["small"],
        ["big"],
    )
    assert json.loads(visitor.read(f"{PHASE}/board.json")) == visitor.board()


def test_no_request_ranks_or_resamples(monkeypatch):
    load()
    ada = entrant()
    made = ada.score(zipped(1))
    ada.act(made, "publish")
    drain_queue()
    monkeypatch.setattr("fairmark.ranking.standings.Standings.__init__", None)
    monkeypatch.setattr("numpy.random.default_rng", None)
    for path in (f"{PHASE}/", f"{PHASE}/?show=every", f"{PHASE}/results/", "/submissions/1/"):
        assert re.search(r"0\.\d{4} to [01]\.\d{4}", ada.read(path))


@pytest.mark.parametrize("shown", [False, True])
def test_the_organiser_chooses_whether_teams_see_single_cases(shown):
    load(top=f"case_scores = {str(shown).lower()}")
    ada = entrant()
    ada.score(zipped(1))
    texts = [
        ada.read("/submissions/1/cases/"),
        ada.read("/submissions/1/cases.csv"),
        body(ada.api.get("/api/v1/submissions/1/cases")),
    ]
    assert [("ct_2" in text, "0.75" in text, "modality" in text) for text in texts] == [(shown, shown, False)] * 3
    assert ada.pages.get("/submissions/1/pictures/1.png").status_code == 403


def test_a_final_phase_counts_one_chosen_submission_and_hides_all_until_its_date():
    load(top="case_scores = true", phase="final = true\ncloses = 2999-01-01\nreveal = 2999-02-01")
    ada, bob, visitor = entrant("ada"), entrant("bob"), User()
    made = [
        user.score(zipped(shift), method=f"m{shift}")
        for user, shift in ((ada, 1), (ada, 3), (ada, 2), (bob, 0), (bob, 4))
    ]
    assert (ada.act(made[1], "choose").json()["counts"], ada.act(made[0], "publish").status_code) == (True, 409)
    drain_queue()

    def seen():
        paths = [f"{PHASE}/{end}" for end in ("", "?show=every", "board.csv", "results/")]
        paths += [f"/submissions/2/{end}" for end in ("", "cases/", "cases.csv")]
        texts = [*map(ada.read, paths), visitor.read(paths[0]), str(ada.look(made[1])), str(visitor.board())]
        return {bool(re.search(r"0\.781|0\.625", text)) for text in texts}

    assert seen() == {False}
    assert standing(User("boss", organiser=True).board()) == {"m3": 1, "m4": 2}
    Phase.objects.update(closes=datetime.now(UTC) - timedelta(days=1))
    assert (seen(), ada.act(made[0], "choose").status_code) == ({False}, 409)
    Phase.objects.update(reveal=datetime.now(UTC), cache_version=new_code())
    assert (seen(), standing(visitor.board())) == ({True}, {"m3": 1, "m4": 2})


def test_a_team_cannot_change_what_counts_by_cancelling_after_a_final_phase():
    load(phase="final = true\ncloses = 2999-01-01")
    waiting = (ada := entrant()).send(zipped(1)).json()
    Phase.objects.update(closes=datetime.now(UTC))
    assert "the choice is final" in ada.act(waiting, "cancel").json()["detail"]


def test_a_corrected_truth_is_scored_again_and_never_meets_the_old_one_on_a_board():
    from fairmark.server.work.worker import take_one

    load(top="case_scores = true")
    ada, boss = entrant("ada"), User("boss", organiser=True)
    first = ada.score(zipped(0), publish=True, method="a")
    entrant("bob").score(zipped(2), publish=True, method="b")
    before = User().board()
    for case in CASES:
        save(f"c/truth/{case}.nii.gz", organs(2))
    assert "yours has changed" in body(boss.pages.post(f"{PHASE}/rescore"))
    assert "2 submissions will be scored again" in load(top="case_scores = true")[0]
    assert take_one("w", "score") and take_one("w", "rank")
    assert User().board() == before and "being scored again" in User().read(f"{PHASE}/")
    drain_queue()
    assert standing(User().board(), "value") == {"b": (1 + 1 - 0.5 / 8) / 2, "a": (1 + 0.75) / 2}
    assert "dice 1.0000, under an earlier truth" in ada.read("/submissions/1/")
    assert {row["value"] for row in rows_of(ada.read("/submissions/1/cases.csv", result=1))} == {"1.0", "0.0"}
    assert (load(top="case_scores = true", more="[ranking]\ntie = 0.5"), ada.left()) == (
        ["test: its scores are unchanged."],
        0,
    )
    drain_queue()
    assert standing(User().board(), "winner") == {"a": True, "b": True}
    boss.pages.post(f"{PHASE}/rescore")
    drain_queue()
    assert (Result.objects.count(), value(ada.look(first))) == (6, 0.875)


def test_a_phase_with_submissions_cannot_be_loaded_away():
    load()
    entrant().score(zipped())
    file = Path("c/challenge.toml")
    file.write_text(file.read_text().replace("phases.test", "phases.other"))
    assert "lacks the phase test, which has submissions" in command("challenge", "load", file, "site").stderr
