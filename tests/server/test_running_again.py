"""Programs that are run or scored again when their phase changes."""

from dataclasses import replace

from tests.challenges import segmentations
from tests.entries import script
from tests.sites import (
    COPY,
    User,
    causes,
    code_challenge,
    drain_queue,
    entrant,
    on,
    standing,
    value,
)
from tests.support import write

# isort: split
from fairmark.server import sandboxes
from fairmark.server.models import Run
from fairmark.server.work import running


def test_new_inputs_run_a_program_again_and_a_new_truth_only_scores_it():
    code_challenge()
    ada, boss = entrant(), User("boss", organiser=True)
    done = ada.score(script(COPY), publish=True)
    segmentations(6, folder="c/truth")
    code_challenge()
    drain_queue()
    assert (value(ada.look(done), target="liver"), Run.objects.count()) == (3 / 8, 1)
    code_challenge(shift=2)
    drain_queue()
    assert (standing(ada.board(), "value", "liver"), Run.objects.count()) == ({"m": 4 / 8}, 2)
    assert (ada.do(done, "rerun").status_code, boss.do(done, "rerun").status_code) == (403, 302)
    drain_queue()
    assert (ada.look(done)["state"], Run.objects.count(), ada.left()) == ("scored", 3, 8)


def test_a_new_limit_holds_for_earlier_programs_too():
    code_challenge('per_case = true\ntime = "1s"')
    ada = entrant()
    done = ada.score(on("ct_2", f"sleep 1.2; {COPY}"))
    code_challenge()
    drain_queue()
    assert [value(own, target="liver") for own in (done, ada.look(done))] == [20 / 32, 26 / 32]


def test_a_program_that_fails_on_new_inputs_loses_its_score_and_says_why():
    code_challenge()
    ada = entrant()
    done = ada.score(script(f'[ ! -e "$INPUT/new.txt" ] && {COPY}'), publish=True)
    write("c/inputs/new.txt", "")
    code_challenge()
    drain_queue()
    done = ada.look(done)
    assert (done["state"], done["scores"], causes(done), ada.board()) == (
        "empty",
        None,
        "4 runs of 4 ended with an error.",
        [],
    )


def test_a_program_that_waits_for_gpus_runs_once_the_phase_needs_none(monkeypatch):
    code_challenge("gpus = true")
    ada = entrant()
    monkeypatch.setattr(sandboxes, "obstacle", lambda _: "")
    sent = ada.score(script(COPY))
    code_challenge("")
    drain_queue()
    assert (sent["state"], ada.look(sent)["state"]) == ("queued", "scored")


def test_a_run_that_goes_worse_under_the_same_terms_leaves_the_earlier_one(monkeypatch):
    code_challenge()
    ada, boss, run_all = entrant(), User("boss", organiser=True), running.run_all
    done = ada.score(script(COPY), publish=True)
    late = lambda *given: ((case, replace(own, status="time")) for case, own in run_all(*given))  # noqa: E731
    monkeypatch.setattr(running, "run_all", late)
    boss.do(done, "rerun")
    drain_queue()
    assert (ada.look(done), Run.objects.count()) == (done, 1)
    assert "The earlier run is kept" in boss.read("/organise/")
