"""`score` with several algorithms, or several training runs of one."""

from pathlib import Path

import numpy as np
import pytest

import fairmark
from fairmark import InputError
from tests.support import CUBE, TWO, at, boxes, column, command, pair, save_all, score, write

CASES = [f"c{n}" for n in range(8)]


def segmentation(path, skill, cases=CASES):
    save_all(path, **{case: boxes(at[4 : 4 + max(1, skill - CASES.index(case) % 2), 4:14, 4:14]) for case in cases})


def detection(path, skill, cases=CASES):
    rows = "".join(f"{case},{30 * n},0,0\n" for case in cases for n in range(skill))
    write(f"{path}/marks.csv", "case,x,y,z\n" + rows)


def retrieval(path, skill, cases=CASES):
    write(f"{path}/run.txt", "".join(f"{case} Q0 d{n} {n + 1} {20 - n} x\n" for case in cases for n in range(skill)))


def annotation(path, skill, cases=CASES):
    write(f"{path}/words.csv", "image,word\n" + "".join(f"{case},w{n}\n" for case in cases for n in range(skill)))


TASKS = [segmentation, detection, retrieval, annotation]


def truth_for(task):
    if task is segmentation:
        save_all("truth", **dict.fromkeys(CASES, CUBE))
    elif task is retrieval:
        write("truth", "".join(f"{case} 0 d{n} 1\n" for case in CASES for n in range(10)))
    else:
        task("truth", 10)
    return "truth/words.csv" if task is annotation else "truth"


def flowing(text):
    return " ".join(text.split())


@pytest.mark.parametrize("task", TASKS)
def test_the_verdict_stands_under_the_table_and_is_that_of_rank(task):
    for name, skill in (("good", 9), ("fair", 7), ("poor", 4)):
        task(name, skill)
    call = ["score", task.__name__, truth_for(task), "good", "fair", "poor"]
    printed, saved = command(*call).stdout, command(*call, "--out", "result").stdout
    verdict = flowing(fairmark.rank("result").verdict)
    assert verdict.startswith("good leads fair by")
    assert flowing(printed).endswith(verdict)
    assert printed == saved
    assert "leads" not in command(*call, "--format", "csv").stdout
    assert "ranked" not in command(*call[:4]).stdout


@pytest.mark.slow
@pytest.mark.parametrize(("lead", "outcome"), [(0, "cannot tell them apart"), (4, "that is significant")])
def test_among_many_pooled_entries_only_the_first_two_are_tested_where_that_settles_it(lead, outcome):
    cases = [f"c{n}" for n in range(20)]
    detection("truth", 10, cases)
    for n in range(6):
        detection(f"team{n}", 5 + lead * (n == 0), cases)
    call = ["score", "detection", "truth", *(f"team{n}" for n in range(6))]
    assert "whatever the other 14 pairs show" in command(*call).stdout
    assert outcome in flowing(command(*call).stdout)
    assert outcome in flowing(command(*call, "--out", "result").stdout)


@pytest.mark.parametrize("task", TASKS)
def test_parts_with_the_same_cases_are_training_runs(task):
    skills = {"new": (9, 8, 10), "old": (4, 5, 3)}
    for name, own in skills.items():
        for seed, skill in enumerate(own):
            task(f"{name}/{'abc'[seed]}", skill)
    truth, scorer = truth_for(task), getattr(fairmark, f"score_{task.__name__}")
    result = command("score", task.__name__, truth, "new=new/*", "old=old/*", "--out", "result")
    assert "with 3 training runs each" in flowing(result.stdout)
    ranking = fairmark.rank("result")
    metric = ranking.table()["metric"][0]
    each = [scorer(truth, f"new/{run}").value(metric) for run in "abc"]
    assert column(ranking, "value")["new"] == pytest.approx(np.mean(each))
    scores = scorer(truth, ["new=new/*", "old=old/*"])
    assert scores.value(metric, algorithm="new") == pytest.approx(np.mean(each))
    assert scores.value(metric, algorithm="new (b)") == each[1]
    assert fairmark.rank(scores).comparisons().equals(ranking.comparisons())
    assert command("check", task.__name__, truth, "new=new/*").exit_code == 0


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("layout", ["net/seed{0}/fold{1}", "net/fold{1}/seed{0}", "net/x{0}/y{1}"])
def test_each_run_may_be_in_folds_of_its_own(task, layout):
    for seed in range(2):
        cases = CASES[seed:] + CASES[:seed] if "seed" in layout else CASES
        for fold in range(2):
            task(layout.format(seed, fold), 6 + 2 * seed, cases[4 * fold : 4 * fold + 4])
    scores = getattr(fairmark, f"score_{task.__name__}")(truth_for(task), "net=net/*/*")
    assert scores.algorithms == (("net (seed0)", "net (seed1)") if "seed" in layout else ("net (run 1)", "net (run 2)"))
    assert set(scores.table()["status"]) == {"ok"}


def test_a_pattern_without_a_name_gives_runs_only_if_its_paths_differ_in_a_seed():
    truth_for(segmentation)
    for path in ("net/seed_1", "net/seed_2", "mixed/unet", "mixed/swin"):
        segmentation(path, 8)
    assert score("truth", "net/*").repeats == {"net (seed_1)": "net", "net (seed_2)": "net"}
    with pytest.raises(InputError, match="mixed has c0 twice"):
        score("truth", "mixed/*")


def test_a_run_that_lacks_a_case_is_refused_unless_the_list_leaves_it_out():
    truth_for(segmentation)
    segmentation("net/seed1", 8)
    segmentation("net/seed2", 8, CASES[1:])
    with pytest.raises(InputError, match=r"seed2 lacks 1 of 8 cases \(c0\)"):
        score("truth", "net=net/*")
    assert len(score("truth", "net=net/*", cases=write("cases.txt", "\n".join(["case", *CASES[1:]]))).repeats) == 2


def test_models_for_different_structures_are_no_runs():
    for folder, mask in (("truth", TWO), ("liver", TWO * (TWO == 1)), ("spleen", TWO * (TWO == 2))):
        save_all(folder, a=mask, b=mask)
    with pytest.raises(InputError, match=r"net \(liver\) finds only 1, and net \(spleen\) only 2"):
        score("truth", ["net=liver", "net=spleen"])


def test_results_of_single_runs_join_under_one_name():
    truth_for(segmentation)
    for name, skill in (("a", 9), ("b", 8), ("c", 5), ("d", 4)):
        segmentation(name, skill)
        score("truth", name, out=f"result_{name}")
    names = ["new=a", "new=b", "old=c", "old=d"]
    write("algorithms.csv", "algorithm,kind\nnew,x\nold,y\n")
    together = fairmark.rank(score("truth", names, algorithms="algorithms.csv"))
    assert pair(fairmark.rank([name.replace("=", "=result_") for name in names], out="all")) == pair(together)
    assert "new (result_a)" in Path("all/report.html").read_text()
