"""Entries that are programs, on a site. The sandbox's own guards are in `tests/sandbox`."""

import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

import fairmark
from tests.challenges import CASES, zip_of, zipped
from tests.entries import busybox, image, running, sandbox, script
from tests.sites import (
    COPY,
    PHASE,
    Server,
    User,
    body,
    causes,
    code_challenge,
    drain_queue,
    entrant,
    kept_in,
    load,
    on,
    standing,
    value,
)
from tests.support import command, pack, until, write

# isort: split
from fairmark.server import sandboxes, store
from fairmark.server.models import Phase, Run, Submission
from fairmark.server.models.people import new_code


def statuses(boss, submission):
    rows = body(boss.pages.get(f"/submissions/{submission['id']}/cases.csv")).splitlines()
    return {case: {"missing" in row for row in rows if f"{case}," in row} == {True} for case in CASES}


@pytest.mark.parametrize("code", ["per_case = true", ""])
def test_a_program_scores_as_its_output_would(code):
    code_challenge(code)
    ada = entrant()
    done = ada.score(script(f"ls $INPUT; {COPY}"), publish=True)
    assert (done["state"], value(done, target="liver"), ada.left()) == ("scored", 0.8125, 8)
    assert (done["trial_log"], done["problems"]) == ("train_1.nii.gz", [])
    assert done["run_seconds"] > 0
    (row,) = (own for own in ada.board() if (own["target"], own["metric"]) == ("all", "dice"))
    assert (row["run_seconds"], row["peak_bytes"]) == (done["run_seconds"], done["peak_bytes"])
    assert "Run time" in User().read(f"{PHASE}/")


def test_an_image_runs_too():
    code_challenge()
    entry = image([busybox()], Cmd=["/bin/sh", "-c", COPY])
    assert value(entrant().score(entry), target="liver") == 0.8125


@pytest.mark.slow
def test_the_multi_atlas_baseline_gets_the_scores_that_it_gets_locally(data, processes):
    sandbox()
    for part, folder, start, stop in (("train", "atlases", 0, 4), ("train", "c/example", 4, 5), ("test", "c", 0, 3)):
        for side in ("images", "labels"):
            for file in sorted((data / "hippocampus" / part / side).iterdir())[start:stop]:
                Path(folder, side).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, Path(folder, side))
    write(
        "c/challenge.toml",
        'name = "c"\ntask = "segmentation"\n[scoring]\nmetrics = ["dice", "hd95"]\nabsent = "skip"\n'
        '[code]\nbase = "fairmark"\nper_case = true\nexample = "example/images"\nexample_truth = "example/labels"\n'
        '[phases.test]\nkind = "code"\ninputs = "images"\ntruth = "labels"\n',
    )
    atlases = ("--images", "atlases/images", "--labels", "atlases/labels")
    assert command("challenge", "load", "c/challenge.toml", "site").exit_code == 0
    assert command("challenge", "starter", "kit", *atlases).exit_code == 0
    assert command("baseline", "segmentation", "c/images", *atlases, "--out", "local").exit_code == 0
    local = fairmark.score_segmentation("c/labels", "local", metrics=["dice", "hd95"], absent="skip")
    sandboxes.test()
    done = entrant().score(pack("kit.zip", "kit"))
    assert [value(done, metric) for metric in ("dice", "hd95")] == [local.value("dice"), local.value("hd95")]
    assert (value(done) > 0.7, done["problems"], done["peak_bytes"] > 50e6) == (True, [], True)


FAULTS = {  # what it does on one case, the limit, and what its team reads
    "error": ("exit 1", "", "ended with an error"),
    "nothing": ("true", "", "wrote no file"),
    "link": ('ln -s TRUTH "$OUTPUT/ct_2.nii.gz"', "", "left only links"),
    "reading": ('cp TRUTH "$OUTPUT"', "", "ended with an error"),
    "rubbish": ('echo no > "$OUTPUT/ct_2.nii.gz"', "", "wrote output that cannot be scored"),
    "time": (f"{COPY}; sleep 30", 'time = "2s"', "time limit of 2 seconds"),
    "memory": (f"{COPY}; head -c 90000000 /dev/zero > /tmp/a; sleep 9", 'memory = "40MB"', "memory limit of 40 MB"),
    "processes": (f"{COPY}; for n in $(seq 30); do sleep 9 & done; wait", "processes = 20", "limit of 20 processes"),
    "output": (f'{COPY}; head -c 2000000 /dev/zero > "$OUTPUT/b"', 'output = "1MB"', "output limit of 1 MB"),
    "log": (f"{COPY}; yes", 'log = "100kB"', "log limit of 100 kB"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_case_that_fails_is_missing_and_the_others_and_the_next_job_count(fault):
    text, limit, told = FAULTS[fault]
    code_challenge(f"per_case = true\n{limit}")
    ada, boss, mark = entrant(), User("boss", organiser=True), f"99.{secrets.randbelow(10**12)}"
    text = text.replace("TRUTH", str(store.path(Phase.objects.get().given_truth) / "ct_2.nii.gz"))
    first = ada.send(on("ct_2", f"setsid sleep {mark} > /dev/null 2>&1 &\n{text}")).json()
    assert value(ada.score(script(COPY)), target="liver") == 0.8125
    done = ada.look(first)
    assert (done["state"], value(done, target="liver"), ada.left()) == ("scored", (7 + 0 + 7 + 6) / 32, 7)
    assert ("3 runs of 4 finished successfully. 1 run of 4 " in causes(done), told in causes(done)) == (True, True)
    assert (running(mark), "ct_2" in causes(done)) == ([], False)
    assert fault == "rubbish" or statuses(boss, done) == {case: case == "ct_2" for case in CASES}


def test_what_one_run_for_all_had_written_counts():
    code_challenge('time = "2s"')
    done = entrant().score(on("ct_1", 'cp "$INPUT"/ct_* "$OUTPUT"; sleep 30'))
    assert (value(done, target="liver"), causes(done)) == (
        13 / 32,
        "The run was stopped at the time limit of 2 seconds.",
    )


def test_runs_past_the_time_for_all_are_left_out():
    code_challenge('per_case = true\ntotal_time = "2s"')
    done = entrant().score(on("mr_1", "sleep 30"))
    assert (value(done, target="liver"), "2 runs of 4 were stopped or skipped" in causes(done)) == (13 / 32, True)


def test_nothing_that_a_program_says_of_a_hidden_case_reaches_its_team():
    code_challenge()
    ada, boss = entrant(), User("boss", organiser=True)
    say = 'word=$(cat "$INPUT/notes.txt"); echo $word; echo $word >&2; echo $word > "$OUTPUT/ct_2_$word.nii.gz"'
    done = ada.score(on("ct_2", f'{say}; echo $word > "$OUTPUT/$word"'), publish=True)
    pages = ["/submissions/1/", "/submissions/1/runs/", "/submissions/1/cases/", f"{PHASE}/results/", f"{PHASE}/"]
    assert "INPUT-DATA" not in str([done, ada.board(), *map(ada.read, pages), ada.read(f"{PHASE}/inputs")])
    assert ["INPUT-DATA" in boss.read(page) for page in pages[:2]] == [True, True]


@pytest.mark.parametrize(
    ("entry", "told", "log"),
    [
        (
            lambda: script("echo '<b>Lost' >&2; exit 3"),
            "On the training case, the program ended with an error",
            "<b>Lost",
        ),
        (
            lambda: script('for name in livre rate; do cp "$INPUT"/*.gz "$OUTPUT/$name.nii.gz"; done'),
            "files for livre (nearest: liver)",
            "",
        ),
        (lambda: zip_of({"main.py": ""}), "run", ""),
        (zipped, "run", ""),
        (lambda: zip_of({"run": "#!/bin/sh\n", "../out": ""}), "../out", ""),
        (lambda: write("entry.tar", "text"), "entry.tar", ""),
    ],
)
def test_an_entry_that_fails_its_trial_costs_nothing_and_meets_no_hidden_case(entry, told, log):
    code_challenge()
    ada = entrant()
    done = ada.score(entry())
    assert (done["state"], ada.left(), Run.objects.count()) == ("rejected", 9, 0)
    assert (told in causes(done), log in (done["trial_log"] or "")) == (True, True), done
    assert (str(Path.cwd()) in str(done), "<b>Lost" in ada.read("/submissions/1/")) == (False, False)


def test_an_entry_that_fails_on_every_hidden_case_costs_quota():
    code_challenge()
    ada = entrant()
    done = ada.score(script('cp "$INPUT"/train* "$OUTPUT"'))
    assert (done["state"], ada.left(), causes(done)) == ("empty", 8, "4 runs of 4 ended with an error.")
    assert ada.act(done, "cancel").status_code == 409


def test_without_a_sandbox_programs_are_refused_with_the_reason(monkeypatch):
    code_challenge()
    ada = entrant()
    waiting = ada.send(script(COPY)).json()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        sandboxes.test()
        drain_queue()
        refused = ada.send(script(COPY))
        assert (refused.status_code, "bwrap is not installed" in refused.json()["detail"]) == (403, True)
        assert (ada.look(waiting)["state"], "bwrap is not installed" in ada.read("/submissions/1/")) == ("queued", True)
    sandboxes.test_where_needed()
    drain_queue()
    assert ada.look(waiting)["state"] == "scored"


@kept_in("")
def test_a_backup_holds_the_programs_output_and_logs():
    code_challenge()
    entrant().score(script(f"echo said; {COPY}"))
    assert command("challenge", "backup", "site", "all.zip").exit_code == 0
    assert command("challenge", "restore", "all.zip", "again").exit_code == 0

    def files(site):
        """Each site has a seal of its own."""
        found = (own for own in Path(site, "files").rglob("*") if own.is_file() and "seals" not in own.parts)
        return {own.relative_to(site): own.read_bytes() for own in found}

    assert any(b'"said' in content for own, content in files("again").items() if own.suffix == ".json")
    assert files("again") == files("site")


@pytest.mark.slow
def test_the_program_of_a_killed_worker_is_run_again_and_scored_once():
    code_challenge()
    ada, mark = entrant(), f"1.{secrets.randbelow(10**12)}"
    sent = ada.send(on("ct_2", f"sleep {mark}; {COPY}")).json()
    with Server() as server:
        until(lambda: running(mark))
        assert (ada.look(sent)["state"], ada.act(sent, "cancel").status_code) == ("running", 409)
        next(own for own in server.process.children() if "worker" in own.cmdline()).kill()
        until(lambda: ada.look(sent)["state"] == "scored")
    assert (value(ada.look(sent), target="liver"), Submission.objects.get().runs.count()) == (0.8125, 1)


@pytest.mark.slow
def test_submit_sends_a_folder_as_a_program_and_prints_its_log_or_its_scores(monkeypatch):
    code_challenge()
    monkeypatch.setenv("FAIRMARK_TOKEN", entrant().token)
    write("entry/.weights", "packed")
    with Server() as server:
        for text, status, told in (("cat .weights; exit 1", 2, "| packed"), (COPY, 0, "0.8125")):
            write("entry/run", f"#!/bin/sh\n{text}\n")
            done = command("submit", f"{server.address}/challenges/c", "entry")
            assert (done.exit_code, told in done.output) == (status, True), done.output


@pytest.mark.parametrize(("ending", "liver"), [("exit 1", 13 / 32), ("exit 0", 13 / 16)])
def test_a_partial_entry_leaves_out_what_it_chooses_to_and_not_what_it_fails_on(ending, liver):
    code_challenge(scoring='...\npartial = true\n[ranking]\nby = ["modality"]')
    done = entrant().score(script(f'ls "$INPUT"/mr_* && {ending}; {COPY}'))
    assert value(done, target="liver") == liver


@pytest.mark.parametrize(
    ("task", "scans", "answer", "metric"),
    [
        ("detection", ["a", "b", "c"], "r,a,s,score\\n10,20,30,1", "f1"),
        ("retrieval", ["1", "2", "3"], "$case Q0 secret-a 1 1 run", "map"),
    ],
)
@pytest.mark.parametrize(("ending", "status"), [("exit 1", "missing"), ("exit 0", "skipped")])
def test_so_it_is_in_the_other_tasks(task, scans, answer, metric, ending, status):
    sandbox()
    for name in (*(f"inputs/{scan}" for scan in scans), "example/z"):
        write(f"c/{name}.nii", name)
    load(
        task, scoring="...\npartial = true", phase='kind = "code"', more='[code]\nexample = "example"\nper_case = true'
    )
    sandboxes.test()
    text = f'case=$(basename "$INPUT"/*.nii .nii); [ $case = {scans[-1]} ] && {ending}'
    entrant().score(script(f'{text}; printf "{answer}\\n" > /output/x.{"txt" if task == "retrieval" else "csv"}'))
    rows = pl.read_csv(User("boss", organiser=True).read("/submissions/1/cases.csv").encode(), infer_schema=False)
    assert rows.filter(metric=metric, target="all")["status"].to_list() == ["ok", "ok", status]


def test_the_trial_takes_the_output_as_the_hidden_runs_do():
    code_challenge()
    ada = entrant()
    assert value(ada.score(script('cp "$INPUT"/*.gz "$OUTPUT/seg.nii.gz"')), target="liver") == 0.8125
    done = ada.score(script(f'{COPY}; cp "$INPUT"/*.gz "$OUTPUT/probabilities.nii.gz"'))
    assert (done["state"], "probabilities" in causes(done), ada.left()) == ("rejected", True, 8)


def test_a_final_phase_hides_a_programs_scores_time_and_memory_until_its_date():
    code_challenge(phase="final = true\ncloses = 2999-01-01\nreveal = 2999-02-01")
    ada = entrant()
    done = ada.score(on("ct_2", "exit 1"))
    assert (done["state"], done["scores"], done["run_seconds"], done["peak_bytes"]) == ("scored", None, None, None)
    assert ("hidden until" in ada.board()["detail"], "0.625" in ada.read("/submissions/1/")) == (True, False)
    Phase.objects.update(closes=datetime.now(UTC), reveal=datetime.now(UTC), cache_version=new_code())
    assert (standing(User().board(), "value", "liver"), ada.look(done)["run_seconds"] > 0) == ({"m": 20 / 32}, True)


def test_a_stray_file_beside_one_that_is_named_after_its_case_spoils_nothing():
    code_challenge()
    ada = entrant()
    done = ada.score(on("ct_2", f'{COPY}; echo no > "$OUTPUT/probabilities.nii.gz"'))
    assert (value(done, target="liver"), causes(done)) == (0.8125, "")
    assert "probabilities.nii.gz" in User("boss", organiser=True).read("/submissions/1/")
