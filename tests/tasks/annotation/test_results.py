import re
from pathlib import Path

import polars as pl
import pytest

import fairmark
from fairmark import InputError
from fairmark.tasks.annotation.metrics import CATALOGUE
from tests.support import command, pack, said, write
from tests.words import TRUTH, annotate, given

SCORED = {"a": {"sky": 0.9, "sea": 0.6, "sun": 0.1}, "b": {"sky": 0.4, "sea": 0.3}, "c": {"sun": 0.5}, "d": {}}
LABELS = "image,split,site,tags\nt1,train,x,sun sea\nt2,train,x,sun moon\n" + "".join(
    f"{image},test,{'xxyy'[n]},{' '.join(words)}\n" for n, (image, words) in enumerate(TRUTH.items())
)
CALL = ("score", "annotation", "labels.csv", "good.csv", "poor.csv", "--split", "test", "--top", "1")


@pytest.fixture
def files():
    write("labels.csv", LABELS)
    write("good.csv", "image,sky,sea,sun\na,.9,.8,.1\nb,.7,.2,.1\nc,.1,.2,.8\nd,.5,-inf,.6\n")
    write("poor.csv", "image,word\na,sun\nb,sky\nc,sky\n")


def statuses(scores):
    return dict(scores.table()["case", "status"].rows())


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [3, 2, 1, 0]),
        ({"top": 1}, [1, 1, 1, 0]),
        ({"top": True}, [2, 1, 1, 0]),
        ({"threshold": 0.5}, [2, 0, 1, 0]),
        ({"threshold": 0.5, "top": "1"}, [1, 0, 1, 0]),
    ],
)
def test_scores_are_cut_as_asked(options, sizes):
    assert list(map(len, given(annotate(SCORED, **options)).values())) == sizes


def test_where_no_image_has_several_words_one_is_given():
    assert given(annotate(SCORED, {"a": "sky", "b": "sea", "c": "sun"})) == {"a": ["sky"], "b": ["sky"], "c": ["sun"]}


@pytest.mark.parametrize("options", [{"top": 0}, {"top": "all"}, {"top": 2.5}, {"threshold": float("nan")}])
def test_a_cut_that_means_nothing_is_refused(options):
    with pytest.raises(InputError, match="cannot be"):
        annotate(SCORED, **options)


@pytest.mark.parametrize(
    ("submission", "options", "words"),
    [
        (SCORED | {"d": {"sky": 0.2, "sun": 0.2}}, {"top": 1}, "in 1 image, words of equal score lie on both sides"),
        (SCORED, {"threshold": 50}, "no score reaches --threshold 50; the highest is 0.9"),
        (TRUTH, {"top": 1}, "no scores to cut, and gives 2 images more words than --top allows"),
        (TRUTH, {"threshold": 2}, "no scores for --threshold to cut"),
        (TRUTH | {"b": ["skye"]}, {}, "1 word outside the vocabulary: skye (nearest: sky)"),
        (TRUTH, {"vocabulary": ["sky", "sea"]}, "1 word outside the vocabulary: sun (nearest: sea)."),
        (TRUTH, {"vocabulary": ["sky", "sea", "sun", "ice"]}, "No scored image carries 1 word of the vocabulary: ice"),
        (TRUTH | {"e": ["sky"]}, {}, "names 1 image that the truth lacks: e"),
        ({f"x/{image}.png": words for image, words in TRUTH.items()}, {}, "'x/a.png' for 'a'"),
    ],
)
def test_what_is_suspicious_is_reported(submission, options, words):
    assert words in said(annotate(submission, **options))


def test_a_word_outside_the_vocabulary_takes_no_place_and_one_of_another_split_does(files):
    answer = {"a": {"zebra": 0.9, "SKY": 0.5}, "b": {"moon": 0.9, "sky": 0.5}}
    scores = annotate(answer, "labels.csv", split="test", top=1)
    assert given(scores) == {"a": ["sky"], "b": ["moon"], "c": [], "d": []}
    assert set(scores.summary()["target"]) == {"sky", "sea", "sun", "all"}
    assert "gives 1 word that no scored image carries: moon" in said(scores)


@pytest.mark.parametrize(
    ("submission", "words"),
    [({"z": ["sky"]}, "names none of the images"), ({"a": [1]}, "All of its words are outside it")],
)
def test_a_submission_in_other_terms_is_refused(submission, words):
    with pytest.raises(InputError, match=words):
        annotate(submission)


def test_a_missing_or_invalid_image_counts_as_given_nothing(files):
    write("s.csv", "image,word,score\na,sky,0.9\na,sea,high\nb,sky,0.8\nb,sky,0.7\nc,sun,0.5\n")
    scores = annotate("s.csv")
    assert statuses(scores) == {"a": "invalid", "b": "invalid", "c": "ok", "d": "missing"}
    assert scores.value("f1") == annotate({"c": ["sun"]}).value("f1")
    assert "s.csv, line 3, column score: 'high' is not a score" in said(scores)
    assert "s.csv, line 5: b has another value for sky on line 4" in said(scores)
    assert {
        command(verb, "annotation", "labels.csv", "s.csv", "--split", "test").exit_code for verb in ("score", "check")
    } == {3}


def test_answers_for_the_test_split_are_not_scored_on_the_training_images(files):
    with pytest.raises(InputError, match=r"answers only the split test\. Add --split test"):
        annotate("good.csv", "labels.csv")


def test_folds_join_into_one_algorithm_but_may_not_overlap():
    write("runs/1/p.csv", "image,words\na,sky sea\nb,sky\n")
    write("runs/2/p.csv", "image,words\nc,sun\nd,sky sun\n")
    write("runs/2/log.csv", "epoch,loss\n1,0.3\n")
    joined = annotate("m=runs/*/p.csv", by="fold")
    assert (joined.value("f1"), joined.strata["fold"].tolist()) == (1, [["1", "1", "2", "2"]])
    assert annotate(pack("runs.zip", "runs")).value("f1") == 1
    write("runs/3/p.csv", "image,words\nd,sea\n")
    with pytest.raises(InputError, match="both give the image d"):
        annotate("runs")


def test_a_stratum_scores_as_its_images_alone_would(files):
    by_site = (
        annotate("good.csv", "labels.csv", split="test", top=1, by="site").summary().filter(site="y", target="all")
    )
    alone = annotate("good.csv", "labels.csv", cases=write("y.txt", "c\nd\n"), top=1).summary().filter(target="all")
    assert by_site["metric", "value", "sd"].rows() == alone["metric", "value", "sd"].rows()


def test_with_partial_a_stratum_that_is_left_out_is_skipped(files):
    entries = {"half": {"a": ["sky", "sea"]}, "whole": TRUTH}
    scores = annotate(entries, "labels.csv", split="test", by="site", partial=True)
    half = scores.table().filter(algorithm="half", metric="image_f1")
    assert half["status", "value"].rows() == [("ok", 1), ("missing", 0), ("skipped", None), ("skipped", None)]
    assert scores.value("recall", algorithm="half") == 0.75
    overall = fairmark.rank(scores).table().filter(pl.col("site").is_null())
    assert set(overall["algorithm", "rank"].rows()) == {("whole", 1), ("half", None)}


def test_the_terminal_shows_the_papers_table_and_the_guess(files):
    shown = command(*CALL).stdout
    # The guess is sun, which is right for 2 of 4 images: precision 1/2 and recall 1, over 3 words.
    assert re.search(r"\(commonest words\) +0.2222 +0.1667 +0.2887 +0.3333 +0.5774", shown)
    assert re.search(r"good +2 +1.0000 +0.0000 +0.8333", shown)
    assert "commonest words of the 2 training images: sun." in shown


def test_a_result_ranks_and_reports_from_its_folder_alone(files):
    assert command(*CALL, "--out", "r").exit_code == 0
    before = {name: Path("r", name).read_text() for name in ("scores.csv", "summary.csv", "ranking.csv", "report.html")}
    for name in ("labels.csv", "good.csv", "poor.csv"):
        Path(name).unlink()
    assert command("rank", "r", "--out", "r").exit_code == 0
    assert {name: Path("r", name).read_text() for name in before} == before
    rows = pl.read_csv("r/scores.csv")
    assert (set(rows["target"]), {name[:6] for name in rows["metric"]}, len(rows)) == ({"all"}, {"image_"}, 24)
    assert all(words in before["report.html"] for words in ("Recall by popularity", "(commonest words)"))


def test_results_join_only_under_the_same_cut(files):
    for name, top in (("good", 1), ("poor", 1), ("good", 2)):
        scores = annotate(f"{name}{top}={name}.csv", "labels.csv", split="test", top=top, metrics="recall")
        fairmark.rank(scores).save(f"{name}{top}")
    assert fairmark.rank(["poor1", "good1"]).verdict.startswith("good1 leads poor1 by 0.444 recall")
    with pytest.raises(InputError, match="different definitions"):
        fairmark.rank(["poor1", "good2"])


def test_many_words_keep_their_leaderboards_off_the_page_and_their_names_as_text():
    truth = {f"=i{n}": [f"<b>{n % 70}"] for n in range(140)}
    fairmark.score_annotation(truth, truth, metrics="recall", out="r")
    page = Path("r/report.html").read_text()
    assert ("<b>" in page, "&lt;b&gt;69" in page, page.count("Leaderboard by")) == (False, True, 1)
    assert len(pl.read_csv("r/ranking.csv")) == 71 and "'=i0" in Path("r/evidence/words.csv").read_text()


@pytest.mark.parametrize("metric", [definition.name for definition in CATALOGUE])
def test_each_metric_prints_and_ranks_alone_even_where_a_stratum_has_no_words(files, metric):
    write("labels.csv", LABELS + "e,test,blank,\nf,test,blank,\n")
    assert command(*CALL, "-m", metric, "--by", "site").exit_code == 0
    scores = annotate(["good.csv", "poor.csv"], "labels.csv", split="test", top=1, metrics=metric, by="site")
    ranking = fairmark.rank(scores, resamples=100)
    assert {None, "x"} <= set(ranking.comparisons()["site"]) <= {None, "x", "y"}
    assert ranking.summary().filter(site="blank")["value"].is_null().all()


def test_folds_that_were_scored_apart_have_one_guess_in_any_order():
    write("t.csv", "image,fold,word\na,1,cat\nb,1,cat\nc,1,cat\nd,2,dog\ne,2,dog\n")
    for fold in "12":
        fairmark.rank(annotate("t.csv", "t.csv", split=fold, metrics="n_plus")).save(fold)
    page = fairmark.rank(["x=1", "x=2"]).save("both").read_text()
    assert "commonest words of the 5 scored images: cat." in page


def test_folds_are_pooled_and_their_spread_is_shown_in_order():
    write("t.csv", "image,fold,word\na,2,cat\nb,2,dog\nc,10,cat\nd,10,dog\n")
    write("s.csv", "image,word\na,cat\nb,dog\nc,cat\nd,cat\n")
    shown = command("score", "annotation", "t.csv", "s.csv", "-m", "recall", "--by", "fold").stdout
    # Recall is 1 in one fold and 0.5 in the other.
    assert re.search(r"(?s)s +0.7500.*deviation over 2 folds.*s +0.3536.*fold 2,.*fold 10,", shown)
