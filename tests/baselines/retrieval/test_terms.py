import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairmark
from benchmarks.baselines import lesanet
from fairmark.baselines.retrieval import terms
from fairmark.baselines.retrieval.methods import METHODS, TERMS, chosen
from tests.cases import findings, found, indexed
from tests.support import command, said, write

BY_TERMS = [name for name in chosen(["all"], {TERMS}, "") if name != "random"]
CASES = {"a": "L Y", "b": "L T", "c": "K Y", "d": "U F"}
REPORTS = st.lists(
    st.tuples(st.sampled_from(["", "no "]), st.sampled_from(["L", "LL", "K", "U", "-"]), st.sampled_from("PYTF")),
    min_size=1,
    max_size=4,
).map(lambda rows: ", ".join(f"{no}{anatomy} {pathology}" for no, anatomy, pathology in rows))


def near(scores):
    return pytest.approx(scores, rel=1e-5)


def test_jaccard_is_the_share_of_terms_in_common_and_ties_go_as_in_trec_eval():
    indexed(**CASES)
    assert list(found("L Y", "jaccard").items()) == [("a", 1), ("c", 0.333333), ("b", 0.333333)]


def test_bm25_and_tf_idf_by_hand():
    indexed(**CASES)
    twice, once = math.log(1 + 2.5 / 2.5), math.log(1 + 3.5 / 1.5)  # a word in two of four cases, and in one
    assert found("L Y", "bm25") == near({"a": 2 * twice + once, "b": twice, "c": twice})
    cosine = twice**2 / math.sqrt((2 * twice**2 + once**2) * (twice**2 + 2 * once**2))
    assert found("L Y", "zhang-tfidf") == near({"a": 1, "b": cosine, "c": cosine})


def test_bm25_favours_the_shorter_report():
    indexed(a="L Y", b="L Y, U F")  # 3 and 6 words
    rarities = 3 * math.log(1 + 0.5 / 2.5)
    lengths = {"a": 3 / 4.5, "b": 6 / 4.5}
    assert found("L Y", "bm25") == near({c: rarities * 2.2 / (1 + 1.2 * (0.25 + 0.75 * n)) for c, n in lengths.items()})


def test_choi_counts_whole_pairs_most():
    indexed(**CASES, crossed="L T, K Y")
    assert found("L Y", "choi-terms") == {"a": 1, "b": 0.25, "c": 0.25, "crossed": 0.25}


def test_spanier_halves_with_each_link():
    indexed(lobe="LL -", liver="L -", kidney="K -", lung="U -")
    assert found("LL -", "spanier") == {"lobe": 1, "liver": 0.5, "kidney": 0.125}
    assert found("A -", "spanier") == {"liver": 0.5, "kidney": 0.5, "lobe": 0.25}


def test_spanier_links_terms_that_share_a_report():
    indexed(both="U F", lung="U -", fracture="- F")
    assert found("U -", "spanier")["fracture"] == near(0.5 ** (1 + math.log2(3)))  # one of three reports has both


def test_jimenez_by_hand():
    indexed(lobe="LL -", kidney="K -", lung="U -")
    shared, own = math.log(1 + 1.5 / 2.5), math.log(1 + 2.5 / 1.5)  # abdomen; and liver, left lobe or kidney
    assert found("LL -", "jimenez") == near({"lobe": 1, "kidney": shared / (shared + 3 * own)})


def test_the_expected_jaccard_index_equals_its_dense_form():
    indexed(**CASES)
    has = np.array([[1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 0], [0, 1, 0, 1, 0, 0], [0, 0, 1, 0, 0, 1]])  # L K U Y T F
    likely = np.maximum(has, has @ (has.T @ has / (has.sum(axis=0)[:, None] + 1)) / 2)
    shared = likely @ likely[0]
    expected = shared / (likely[0].sum() + likely.sum(axis=1) - shared)
    assert found("L Y", "expected-jaccard") == near(dict(zip("abc", expected, strict=False)))


def test_a_cases_mixture_of_aspects_is_the_likeliest():
    from scipy import sparse

    words = np.array([[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]])
    has = sparse.csr_array(np.array([[1.0, 1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]]))
    assert terms._mixtures(words, has) == pytest.approx(np.array([[2 / 3, 1 / 3], [0, 0], [0, 1]]))


def test_plsa_places_cases_that_it_did_not_learn_from(monkeypatch):
    monkeypatch.setattr(terms, "_MOST_CASES", 6)
    indexed(**{f"c{number:02}": ["L Y", "U F"][number % 2] for number in range(12)})
    assert sorted(found("L Y", "zhang-plsa")) == [f"c{number:02}" for number in range(0, 12, 2)]


@pytest.mark.parametrize("method", BY_TERMS)
def test_a_negated_finding_never_matches_a_present_one(method):
    indexed(has="L Y", denies="no L Y", related="no LL P", both="L Y, no U F")
    assert set(found("L Y", method)) == {"has", "both"}
    assert "has" not in (denying := found("no L Y", method))
    assert next(iter(denying)) == "denies"


@settings(max_examples=12)
@given(st.lists(REPORTS, min_size=2, max_size=5), REPORTS)
def test_the_order_of_rows_and_a_repeated_row_change_nothing(reports, query):
    tables = []
    for step in (1, -1):
        cases = {f"c{number}": report for number, report in enumerate([*reports, query])}
        indexed(
            **{name: ", ".join([*own.split(", ")[::step]] * (2 - step)) for name, own in list(cases.items())[::step]}
        )
        tables.append(fairmark.search("index", findings("topics.csv", q=query), methods="all").table())
    assert tables[0].equals(tables[1])
    best = tables[0].filter(method="jaccard")
    assert best.filter(document=f"c{len(reports)}")["score"].item() == best["score"].max()


def test_names_stand_for_ids_and_an_unknown_term_matches_itself():
    with pytest.warns(fairmark.InputWarning, match=r"lacks 1 term: 'spleen' \(cases.csv, line 3\)"):
        indexed(a="Liver CYST", b="spleen F")
    assert found("L Y", "jaccard") == {"a": 1}
    assert found("Spleen -", "jaccard") == {"b": 0.5}
    with pytest.warns(fairmark.InputWarning, match="lacks 1 term: 'heart'"):
        assert found("heart Y", "jaccard") == {"a": 0.333333}


def test_the_command_writes_runs_that_score_and_a_topic_does_not_find_itself():
    findings("cases.csv", **{f"c{number:03}": "L Y" for number in range(320)})
    assert command("baseline", "retrieval", "index", "cases.csv", "--out", "index").exit_code == 0
    topics = findings("topics.csv", c319="L Y")
    assert command("baseline", "retrieval", "search", "index", topics, "--out", "run.txt").exit_code == 0
    lines = Path("run.txt").read_text().splitlines()
    assert (len(lines), lines[0].split()[:4], lines[0].split()[-1]) == (300, ["c319", "Q0", "c318", "1"], "jimenez")
    assert fairmark.score_retrieval({"c319": {"c317": 1}}, "run.txt", metrics="map").value("map") == 0.5


def test_the_random_control_follows_its_seed():
    indexed(**CASES)
    assert found("L Y", "random") == found("U F", "random") != found("L Y", "random", seed=1)
    assert set(found("L Y", "random")) == set(CASES)


@pytest.mark.filterwarnings("ignore::fairmark.InputWarning")
def test_a_case_without_terms_is_reported_and_the_rest_goes_on():
    assert "no terms for 1 case: b" in said(indexed(a="L Y", b="- -"))
    done = fairmark.search("index", findings("topics.csv", p="- -", q="L Y"))
    assert ("No terms can be found for 1 topic: p" in said(done), done.table()["topic"].to_list()) == (True, ["q"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "bm52"], "bm25"),
        (["--method", "choi-image"], "searches by image"),
        (["--input", "image"], "--input cannot be image"),
        (["--depth", "0"], "--depth cannot be 0"),
        (["--method", "all"], "is one run"),
    ],
)
def test_a_wrong_option_is_refused(options, cause):
    indexed(**CASES)
    result = command("baseline", "retrieval", "search", "index", "cases.csv", "--out", "run.txt", *options)
    assert (result.exit_code, cause in result.stderr, Path("run.txt").exists()) == (2, True, False)


def test_an_index_has_a_version_and_its_damage_is_named():
    indexed(**CASES)
    record = Path("index/index.json").read_text()
    write("index/index.json", record.replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(fairmark.InputError, match="version 2"):
        found("L Y", "bm25")
    write("index/index.json", record)
    write("index/arrays/findings.npy", "")
    with pytest.raises(fairmark.InputError, match="is damaged"):
        found("L Y", "bm25")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::fairmark.InputWarning")
def test_all_of_radlex_loads_and_answers(data):
    cases = write("cases.csv", "case,anatomy,pathology,negated\na,RID58,cyst,0\nb,left lung,RID3890,0\nc,lung,mass,0\n")
    assert "44 parents" in said(fairmark.build_index(cases, ontology=data / "radlex/radlex.csv.gz", out="index"))
    assert list(found("liver 3890", "spanier"))[:2] == ["a", "b"]


@pytest.mark.filterwarnings("ignore::fairmark.InputWarning")
def test_the_best_method_beats_jaccard_on_real_lesions(data):
    qrels = lesanet(Path(), data)
    built = fairmark.build_index("findings.csv", ontology=data / "lesanet/lesion_ontology_181022.csv", out="index")
    fairmark.search("index", "findings.csv", methods=["jaccard", "expected-jaccard"], out="runs")
    scores = fairmark.score_retrieval(qrels, sorted(Path("runs").iterdir()), metrics="map")
    assert (len(built.table()), fairmark.rank(scores).comparisons()["better"][0]) == (237, "expected-jaccard")
    assert scores.value("map", algorithm="expected-jaccard") > 0.37


def test_a_topic_that_is_only_named_like_a_case_may_find_it():
    indexed(q="L Y", b="L T")
    with pytest.warns(fairmark.InputWarning, match="own name is left out for 1 topic: q"):
        assert list(found("L Y", "jaccard")) == ["b"]
    assert [list(found("L Y", "jaccard", skip_own=skip)) for skip in (True, False)] == [["b"], ["q", "b"]]


@pytest.mark.filterwarnings("ignore::fairmark.InputWarning")
def test_no_empty_run_is_written_and_earlier_runs_are_named():
    indexed(a="LL -")
    fairmark.search("index", findings("topics.csv", q="LL -"), methods="bm25,jaccard", out="runs")
    done = fairmark.search("index", findings("topics.csv", q="K -"), methods="spanier,jaccard", out="runs")
    assert sorted(path.stem for path in Path("runs").iterdir()) == ["bm25", "spanier"]
    assert "jaccard finds nothing" in said(done)
    assert "An earlier search has left runs/bm25.txt" in said(done)


def test_fusions_by_hand():
    parts = {"terms": np.array([1, 1, 0.5, 0]), "image": np.array([0.2, 0.6, 0.2, 0.4])}
    choi, jimenez = (METHODS[m].fused({f"{m}-{way}": own for way, own in parts.items()}) for m in ("choi", "jimenez"))
    assert choi == near(0.7 * np.array([3.5, 3.5, 2, 1]) + 0.3 * np.array([1.5, 4, 1.5, 3]))
    assert jimenez == near([0.7, 1, 0.35, 0.15])
