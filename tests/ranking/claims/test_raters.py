from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

import fairmark
from fairmark import InputError
from tests.support import CUBE, TWO, command, save_all, write

CLASSES = np.array(["ant", "bee", "cat"])


def labels(error, seed, cases=300):
    truth, random = np.arange(cases) % 3, np.random.default_rng(seed)
    given = np.where(random.random(cases) < error, random.integers(3, size=cases), truth)
    return {f"c{case}": name for case, name in enumerate(CLASSES[given].tolist())}


def row(claim, **filters):
    return claim.table().filter(**filters).row(0, named=True)


def test_each_rater_is_the_truth_in_turn_for_raters_and_algorithms_alike():
    raters, model = {f"r{seed}": labels(0.2, seed) for seed in range(3)}, labels(0.2, 9)
    claim = fairmark.compare_raters("classification", raters, {"model": model})
    given = [list(own.values()) for own in raters.values()]
    among = np.mean([balanced_accuracy_score(*two) for two in permutations(given, 2)])
    against = np.mean([balanced_accuracy_score(truth, list(model.values())) for truth in given])
    found = row(claim, kind="algorithm")
    assert (row(claim, kind="raters")["value"], found["value"]) == pytest.approx((among, against))
    assert (found["difference"], found["finding"]) == (pytest.approx(against - among), None)
    assert "cannot be distinguished from one more rater" in claim.verdict
    assert "To claim that one is no worse, give a margin" in claim.verdict


def test_a_clear_difference_is_found_and_a_margin_is_met():
    raters = {f"r{seed}": labels(0.3, seed, 1500) for seed in range(4)}
    models = {name: labels(error, 9, 1500) for name, error in {"exact": 0, "alike": 0.3, "rough": 0.7}.items()}
    table = fairmark.compare_raters("classification", raters, models, margin=0.06).table().filter(kind="algorithm")
    assert table["name", "finding", "non_inferior", "equivalent"].rows() == [
        ("exact", "better", True, False),
        ("alike", None, True, True),
        ("rough", "worse", False, False),
    ]


def test_an_algorithm_within_the_range_of_unequal_raters_is_not_called_worse():
    raters = {f"r{seed}": labels(error, seed, 3000) for seed, error in enumerate([0.05, 0.15, 0.3])}
    found = row(fairmark.compare_raters("classification", raters, {"model": labels(0.28, 9, 3000)}), kind="algorithm")
    assert (found["difference"] < -0.05, found["finding"]) == (True, None)


def test_training_runs_that_differ_widen_the_interval():
    def save(name, given):
        return write(name, "\n".join(["case,class", *map(",".join, given.items())]))

    raters = {f"r{seed}": labels(0.2, seed, 900) for seed in range(3)}
    runs = [save(f"seed{n}.csv", labels(error, 10 + n, 900)) for n, error in enumerate([0, 0.2, 0.4])]
    table = fairmark.compare_raters("classification", raters, {"runs": runs, "one": runs[1]}, margin=0.1).table()
    assert dict(table.filter(kind="algorithm")["name", "non_inferior"].rows()) == {"runs": False, "one": True}


def test_the_winner_may_depend_on_whose_truth_is_used():
    raters = {"anna": labels(0.3, 0), "ben": labels(0.3, 1)}
    verdict = fairmark.compare_raters("classification", raters, {"a": raters["anna"], "b": raters["ben"]}).verdict
    assert "The winner depends on whose truth is used: a with anna (significantly) and b with ben" in verdict


def test_a_rater_may_leave_a_class_unused():
    raters = {
        "all": labels(0, 0, 30),
        "few": {case: name.replace("ant", "bee") for case, name in labels(0, 0, 30).items()},
    }
    claim = fairmark.compare_raters("classification", raters, metrics="accuracy", classes="ant,bee,cat")
    assert row(claim, kind="raters")["value"] == pytest.approx(2 / 3)


def test_all_of_a_raters_words_count():
    words = {f"image{n}": [f"word{(n + k) % 9}" for k in range(7)] for n in range(9)}
    assert row(fairmark.compare_raters("annotation", {"anna": words, "ben": words}), kind="raters")["value"] == 1


def test_a_landmark_that_one_rater_left_out_counts_for_nobody():
    def points(x, cases=8):
        return {f"c{n}": {"sella": (x, 50 + n), **({"nasion": (x + 90, 20)} if n < cases else {})} for n in range(8)}

    claim = fairmark.compare_raters("landmarks", {"a": points(10), "b": points(11, 5)}, {"m": points(13)}, spacing=1)
    assert claim.table()["value"][:2].to_list() == [1, 2.5]
    assert "Not every rater has nasion in c5" in str(claim.problems[0])


def test_raters_in_pixels_and_in_millimetres_are_not_averaged():
    write("a.csv", "case,landmark,x,y,spacing\nc,sella,10,50,0.1\nd,sella,12,55,0.1")
    write("b.csv", "case,landmark,x,y\nc,sella,11,50\nd,sella,13,55")
    with pytest.raises(InputError, match="in mm for one rater, and in px for another"):
        fairmark.compare_raters("landmarks", ["a.csv", "b.csv"])


@pytest.mark.parametrize(
    ("numbers", "told"), [([0, 1, 0], "ben has 2 in no case"), ([0, 2, 1], "agree on 1 in no case")]
)
def test_raters_who_label_differently_are_refused(numbers, told):
    save_all("anna", **dict.fromkeys("abcdef", TWO))
    save_all("ben", **dict.fromkeys("abcdef", np.array(numbers, np.uint8)[TWO]))
    with pytest.raises(InputError, match=told):
        fairmark.compare_raters("segmentation", ["anna", "ben"])


def test_tolerances_are_the_median_distance_between_raters():
    for name, shift in {"anna": 0, "ben": 1, "cleo": 3}.items():
        save_all(name, **{f"c{case}": np.roll(CUBE, shift, axis=0) for case in range(3)})
    done = command("raters", "segmentation", "anna", "ben", "cleo", "--out", "raters.html", "--out", "raters.svg")
    assert "1 2.00 9" in " ".join(done.stdout.split())  # of the shifts 1, 2 and 3
    assert ("Agreement among" in Path("raters.html").read_text(), "<svg" in Path("raters.svg").read_text()) == (
        True,
        True,
    )


def test_only_common_cases_count_and_there_must_be_some():
    raters = {"anna": labels(0.2, 0, 60), "ben": labels(0.2, 1, 45)}
    claim = fairmark.compare_raters("classification", raters)
    assert ("On these 45 cases" in claim.verdict, "Only the 45 cases" in str(claim.problems[0])) == (True, True)
    with pytest.raises(InputError, match="no case in common: anna has c0 and ben has x"):
        fairmark.compare_raters("classification", raters | {"ben": {"x": "ant", "y": "bee"}})


def test_a_scan_in_which_a_rater_found_nothing_is_not_dropped():
    write("anna.csv", "case,x,y,z,diameter\na,0,0,0,8\nb,0,0,0,8")
    write("ben.csv", "case,x,y,z,diameter\na,1,0,0,8")
    with pytest.raises(InputError, match=r"ben does not name 1 \w+: b\. That may mean that there was nothing to find"):
        fairmark.compare_raters("detection", ["anna.csv", "ben.csv"])
    claim = fairmark.compare_raters("detection", ["anna.csv", "ben.csv"], cases=write("cases.csv", "case\na\nb"))
    assert row(claim, kind="raters")["value"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"raters": {"anna": labels(0, 0)}}, "There is 1 rater"),
        ({"metrics": "auroc"}, "no confidence scores, so auroc would not compare them on equal terms"),
        ({"margin": -1}, "above 0"),
        ({"margin": 5}, "runs only from 0 to 1"),
        ({"margin": 0.1, "submissions": None}, "none is given"),
        ({"submissions": {"anna": labels(0, 0)}}, "both a rater and an algorithm"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, told):
    usual = {"raters": {"anna": labels(0.2, 0), "ben": labels(0.2, 1)}, "submissions": {"model": labels(0.2, 2)}}
    with pytest.raises(InputError, match=told):
        fairmark.compare_raters("classification", **usual | options)
