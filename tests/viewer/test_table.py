import re

import numpy as np
import pytest

import fairmark
from tests.support import long_table, write
from tests.viewing import viewing

NAN = np.nan


@pytest.fixture
def session():
    long_table(
        new=[[0.9, 0.7], [0.5, 0.9], [0.2, 0.4], [1.0, NAN]],
        old=[[0.1, 0.7], [0.7, 0.9], [NAN, 0.4], [0.8, NAN]],
    )
    write("cases.csv", "case,site,age\nc000,A,9\nc001,B,10\nc002,A,70\nc003,B,")
    fairmark.rank("scores.csv", metrics="dice", cases="cases.csv", out="result")
    with viewing() as opened:
        yield opened


def test_it_opens_with_the_leaders_worst_case(session):
    assert session.rows() == [
        ["c002", "0.3000", "missing 0.2000", "0.1000", "t0", "A", "70"],
        ["c001", "0.7000", "0.8000", "-0.1000", "t0", "B", "10"],
        ["c000", "0.8000", "0.4000", "0.4000", "t1", "A", "9"],
        ["c003", "1", "0.8000", "0.2000", "t0", "B", ""],
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"reverse": 1}, "3012"),
        ({"sort": "of.old"}, "2013"),
        ({"sort": "difference"}, "1230"),
        ({"sort": "difference", "a": "old"}, "0321"),
        ({"sort": "case", "reverse": 1}, "3210"),
        ({"sort": "in.age"}, "0123"),
        ({"sort": "in.age", "reverse": 1}, "2103"),
        ({"target": "t1"}, "2013"),
        ({"target": "t1", "reverse": 1}, "1023"),
        ({"status": "missing"}, "2"),
        ({"status": "missing", "target": "t1"}, ""),
        ({"in.site": "B"}, "13"),
        ({"from": 0.7, "to": 0.8}, "10"),
        ({"gap_from": 0.2}, "03"),
        ({"gap_to": 0, "in.site": "B"}, "1"),
        ({"gap_to": 0, "b": "-"}, "2103"),
        ({"find": " C001"}, "1"),
        ({"flagged": 1}, ""),
        ({"page": 9}, "2103"),
    ],
)
def test_sorting_and_filtering(session, query, expected):
    assert "".join(case[-1] for case in session.cases(**query)) == expected
    points = re.findall(r"<title>c00(\d)</title>", session.page(**query))
    assert set(points) == set(expected) - ({"3"} if query.get("target") else set())


def test_a_case_opens_at_its_worst_target_and_leads_to_the_next_in_the_tables_order(session):
    link = re.search(r'href="(case\?[^"]*c001[^"]*)"', session.page(sort="difference"))[1].replace("&amp;", "&")
    assert link == "case?sort=difference&case=c001&on=t0"
    page = session.get(link).text
    assert re.findall(r'case=(c\d+)[^"]*" data-key="(.)"', page) == [("c002", "n")]


def test_where_lower_is_better_the_highest_comes_first():
    fairmark.rank(long_table(a=[1, 9, 4], b=[2, 3, 40]), metrics="hd95", out="result")
    with viewing() as session:
        assert (session.cases(), session.cases(sort="difference")) == (
            ["c001", "c002", "c000"],
            ["c001", "c000", "c002"],
        )


@pytest.mark.parametrize("query", ["metric=dic", "a=x", "from=nan", "page=x", "sort=of.x"])
def test_an_address_that_asks_for_what_is_not_there_is_told_so(session, query):
    answer = session.get("", params=query)
    assert (answer.status_code, query in answer.text) == (404, True)


def test_a_page_of_ten_thousand_cases_stays_small_and_keeps_the_outlier():
    values = np.random.default_rng(0).beta(30, 4, (2, 10_000))
    values[:, 77] = 0.99, 0.01
    fairmark.rank(long_table(a=values[0], b=values[1]), metrics="dice", resamples=100, out="result")
    with viewing() as session:
        page = session.page(a="a")
        assert (len(session.cases(page=100)), session.cases(a="b")[0]) == (100, "c077")
    assert ("<title>c077</title>" in page, len(page) < 400_000) == (True, True)


def test_each_collection_has_its_own_cases_and_flags():
    tables = {name: long_table(f"{name}.csv", a=[value, 1], b=[0.5, 0.5]) for name, value in (("x", 0.1), ("y", 0.2))}
    fairmark.rank(tables, metrics="dice", out="result")
    with viewing() as session:
        session.post("case?collection=y&case=c000", data={"note": "odd"})
        assert [session.rows(collection=name)[0][1] for name in "xy"] == ["0.1000", "0.2000"]
        assert [session.cases(collection=name, flagged=1) for name in "xy"] == [[], ["c000"]]


def test_published_means_have_no_cases_to_view():
    write("means.csv", "algorithm,target,value\na,liver,0.9\nb,liver,0.8")
    fairmark.rank("means.csv", metrics="dice", out="result")
    with pytest.raises(fairmark.InputError, match="published means"), viewing():
        pass


def rank_runs(metric="dice", **algorithms):
    rows = [
        f"{name},{seed},c{case},{value}\n"
        for name, runs in algorithms.items()
        for seed, values in enumerate(runs, 1)
        for case, value in enumerate(values)
    ]
    fairmark.rank(write("runs.csv", "algorithm,seed,case,value\n" + "".join(rows)), metrics=metric, out="result")


def ticked(session, case, **query):
    return re.findall(r'name="show"[^>]* value="([^"]*)" checked', session.page("case", case=case, **query))


def test_with_training_runs_it_opens_with_the_best_algorithms_worst_case_by_their_mean():
    """The best single run is old's first (0.9), but new has the better mean: 0.7667 against 0.65."""
    rank_runs(old=[[0.9, 0.9, 0.9], [0.3, 0.5, 0.4]], new=[[0.7, 0.9, 0.9], [0.8, 0.9, 0.3], [0.9, 0.9, 0.6]])
    with viewing() as session:
        assert "is new (mean of 3 runs) less old (mean of 2 runs)" in session.text()
        assert session.rows() == [
            ["c2", "0.6000", "0.6500", "-0.0500"],
            ["c0", "0.8000", "0.6000", "0.2000"],
            ["c1", "0.9000", "0.7000", "0.2000"],
        ]
        assert session.rows(a="new (run 1)")[0] == ["c0", "0.7000", "0.6000", "0.1000", "0.8000"]
        assert ticked(session, "c2") == ["new (run 2)", "old (run 2)"]
        assert ticked(session, "c0") == ["new (run 1)", "old (run 2)"]
        assert ticked(session, "c2", a="new (run 3)", b="-") == ["new (run 3)"]


def test_a_lone_algorithm_has_a_column_for_each_run_and_opens_with_its_worst_and_best():
    rank_runs("hd95", net=[[2, 3], [4, 1], [3, 8]])
    with viewing() as session:
        assert session.rows() == [["c1", "4", "3", "1", "8"], ["c0", "3", "2", "4", "3"]]
        assert ticked(session, "c1") == ["net (run 3)", "net (run 2)"]
