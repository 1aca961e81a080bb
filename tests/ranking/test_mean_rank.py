"""Rankings in which the mean rank over several metrics decides."""

import numpy as np
import pytest

import fairmark
from fairmark import InputError
from tests.support import TWO, column, command, save_all, score, write


def table(cases=1, **teams):
    """Each team has Dice and NSD for KiTS's three regions, as numbers or by case."""
    rows = [
        f"{team},c{case},{target},{dice[case]},{nsd[case]}\n"
        for team, values in teams.items()
        for target, dice, nsd in zip(
            ("kidney_and_masses", "masses", "tumour"),
            *(np.broadcast_to(np.reshape(side, (3, -1)) if np.ndim(side) else side, (3, cases)) for side in values),
            strict=True,
        )
        for case in range(cases)
    ]
    return write("scores.csv", "algorithm,case,target,dice,nsd\n" + "".join(rows))


TEAMS = {
    "a": ([0.9, 0.9, 0.6], 0.7),  # first by Dice, and third by NSD
    "b": ([0.7, 0.7, 0.7], 0.9),  # the reverse, with the better tumour
    "c": ([0.75, 0.75, 0.65], 0.8),
    "d": (0.5, 0.5),
    "e": (0.5, 0.5),
}


def test_kits23s_tie_break_and_shared_ranks():
    ranking = fairmark.rank(table(**TEAMS), like="kits23")
    assert ranking.table()["metric"][0] == "consensus"
    assert column(ranking, "value") == {"b": 2, "c": 2, "a": 2, "d": 4, "e": 4}
    assert list(column(ranking, "rank").items()) == [("b", 1), ("c", 2), ("a", 3), ("d", 4), ("e", 4)]
    assert [name for name, wins in column(ranking, "winner").items() if wins] == ["b"]
    assert "b is first and c second" in ranking.verdict and "Their tie is broken by dice of tumour." in ranking.verdict


def test_weights_and_the_mean_of_shared_ranks():
    ranking = fairmark.rank(table(**TEAMS), mean_rank="dice:3,nsd")
    assert column(ranking, "value") == {"a": 1.5, "c": 2, "b": 2.5, "d": 4.5, "e": 4.5}
    assert "dice (weight 3) and nsd (weight 1)" in ranking.verdict
    assert "a, b and c share the first place" in fairmark.rank("scores.csv", mean_rank=["dice", "nsd"]).verdict


def test_ranks_in_each_case_are_averaged_as_they_are():
    """Of 12 ranks, a wins the 6 of Dice and 2 of NSD."""
    teams = {"a": (0.9, [[0.9, 0.1], [0.9, 0.1], [0.1, 0.1]]), "b": (0.5, 0.5)}
    ranking = fairmark.rank(table(2, **teams), mean_rank="dice,nsd", scheme="rank-then-mean")
    assert column(ranking, "value") == pytest.approx({"a": 16 / 12, "b": 20 / 12})


def test_the_verdict_tests_the_first_two_on_each_metric_and_corrects_for_them():
    """A lead in all of n cases has p = 2 / 2^n: at 6 that passes alone, and not as one of two."""
    said = [fairmark.rank(table(n, a=(0.9, 0.9), b=(0.8, 0.8)), like="kits23").verdict for n in (6, 7)]
    assert "these 6 cases cannot tell them apart" in said[0] and "p = 0.063, corrected for 2 metrics" in said[0]
    assert "on these 7 cases a is significantly better in Dice and nsd." in said[1]
    mixed = fairmark.rank(table(8, a=(0.9, 0.7), b=(0.8, 0.8)), like="kits23").verdict
    assert "a is significantly better in Dice, but b is significantly better in nsd." in mixed


@pytest.mark.slow
def test_equal_teams_are_seldom_called_different():
    alarms = 0
    for seed in range(60):
        values = np.random.default_rng(seed).uniform(0.5, 1, (3, 2, 3, 10))
        ranking = fairmark.rank(table(10, **dict(zip("abc", values, strict=True))), like="kits23", resamples=100)
        alarms += "significantly" in ranking.verdict
    assert alarms <= 6


@pytest.fixture
def results():
    save_all("truth", a=TWO, b=TWO)
    for name, shift in {"near": 1, "far": 3}.items():
        save_all(name, a=np.roll(TWO, shift, axis=0), b=np.roll(TWO, shift, axis=1))
    return {name: score("truth", name, None, like="kits23") for name in ("far", "near")}


def test_results_are_ranked_as_their_protocol_says_unless_a_metric_is_named(results):
    both = list(results.values())
    assert fairmark.rank(both).verdict.startswith("By the ranking of kits23, near is first and far second")
    assert fairmark.rank(both, scheme="median").verdict.startswith("By the mean rank over dice and nsd,")
    assert fairmark.rank(both, tie_break="nsd").verdict.startswith("By the mean rank over")
    for options in ({"metrics": "nsd"}, {"tie": 0.01}):
        assert fairmark.rank(both, **options).verdict.startswith("near leads far by")
    printed = command("score", "segmentation", "truth", "near", "far", "--like", "kits23", "--out", "result").stdout
    assert (
        "By the ranking of kits23" in printed
        and "Leaderboard by the ranking of kits23" in command("rank", "result").stdout
    )
    assert "Ties are broken by dice of tumour." in fairmark.write_report("result").read_text("utf-8")


def test_a_protocol_is_claimed_only_if_every_result_followed_it_whole(results):
    write("mine.toml", command("protocol", "kits23").stdout.replace("dice:tumour", "nsd"))
    mixed = fairmark.rank([results["near"], score("truth", "far", None, like="mine.toml")])
    changed = fairmark.rank(score("truth", ["near", "far"], None, like="kits23", absent="skip"))
    part = fairmark.rank(score("truth", ["near", "far"], "dice", like="kits23"))
    assert ["kits23" in ranking.verdict for ranking in (mixed, changed, part)] == [False] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mean_rank": "dice,hd95"}, "The mean rank needs hd95"),
        ({"mean_rank": "dice:0"}, "Give a weight above 0"),
        ({"mean_rank": "dice,dsc"}, "Name each metric once"),
        ({"mean_rank": "dice", "tie": 0.1}, "here the mean rank decides"),
        ({"mean_rank": "dice", "tie_break": "dice:tumor"}, "target tumor .*tumour"),
        ({"tie_break": "dice"}, "Add --mean-rank"),
        ({"like": "medpy"}, "states no ranking"),
    ],
)
def test_a_wrong_rule_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fairmark.rank(table(**TEAMS), **options)
