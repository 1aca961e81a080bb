import bz2
import gzip
import json
import lzma
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark import InputError
from fairmark.tasks.retrieval.reading import blocks
from fairmark.tasks.retrieval.reading.batch import Batch
from tests.runs import AP, QRELS, RUN, by_topic, qrels_lines, random_case, run_lines, scored
from tests.support import command, pack, said, write

SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "a bom on each line": lambda text: "".join("\ufeff" + line for line in text.splitlines(keepends=True)),
    "tabs": lambda text: text.replace(" ", "\t"),
    "tabs and spaces": lambda text: text.replace(" a ", "\ta\t"),
    "runs of spaces": lambda text: text.replace(" ", "  \t "),
    "one double space": lambda text: text.replace(" ", "  ", 1),
    "margins": lambda text: " " + text.replace("\n", " \n\t"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# one\n# a b c d e\n" + text.replace("\n", "\n# x y z\n"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzips": lambda text: gzip.compress(text[:20].encode()) + gzip.compress(text[20:].encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "two padded xz": lambda text: lzma.compress(text[:20].encode()) + bytes(4) + lzma.compress(text[20:].encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.fixture(params=[2**20, 16], ids=["one block", "tiny blocks"])
def _any_blocks(request, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", request.param)


@pytest.mark.usefixtures("_any_blocks")
@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(how):
    scores = scored(SAVED[how](RUN), SAVED[how](QRELS))
    assert (by_topic(scores), said(scores)) == (AP, "")


def rewritten(text, form, head=""):
    return head + "".join(form.format(*line.split()) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "run",
    [
        rewritten(RUN, "{0}\t{2}\t{3}"),
        rewritten(RUN, "{0}\t{2}\t{3}\t{4}"),
        rewritten(RUN, "{0}\t{2}\t{4}", "query-id\tcorpus-id\tscore\n"),
        rewritten(RUN, "{0} {1} {2} {3} {4} {5}", "My run\nqid Q0 docno rank score tag\n"),
        rewritten(RUN, '{4},"{2}",{0}', "Score,Doc ID,Query ID\n"),
        rewritten(RUN, "{0};{2};{4}", "topic;case;score\n").replace(".", ","),
        rewritten(RUN, '{{"qid": {0}, "docno": "{2}", "score": {4}}}'),
        json.dumps({1: {"a": 3, "b": 2, "x": 1, "c": 0}, 2: {"a": 0.1, "b": 0.2}}, indent=1),
        '{"1": [["a", 3], ["b", 2], ["x", 1], ["c", 0]]}\n{"2": ["b", "a"]}',
        rewritten(RUN, "{3}\t{0}\t{3}\t{2}\t{4}\tsome words", "\tQuery ID\tdocid\tdocno\tscore\tquery\n"),
        RUN.replace("\n", "\nqid Q0 docid rank score tag\n", 1),
    ],
    ids=[
        "ms marco",
        "colbert",
        "beir",
        "header",
        "csv",
        "semicolons",
        "json lines",
        "json",
        "json topics",
        "tsv",
        "late header",
    ],
)
@pytest.mark.parametrize(
    "qrels", [rewritten(QRELS, "{0}\t{2}\t{3}", "query-id\tcorpus-id\tscore\n"), rewritten(QRELS, "{0} {2} {3}.0")]
)
def test_other_layouts_give_the_same_scores(run, qrels):
    scores = scored(run, qrels)
    assert (by_topic(scores), said(scores)) == (AP, "")


def test_ids_are_text_without_quoting():
    qrels = '007 0 "a 1\n7 0 a#1 1\nx^ 0 NA 1\nZürich 0 1e3 1\n'
    run = 'x^ Q0 NA 1 1 t\n007 Q0 "a 1 1 t\n7 Q0 a#1 1 1 t\nZürich Q0 1000 1 2 t\nZürich Q0 1e3 2 1 t\n'
    assert by_topic(scored(run.encode("cp1252"), qrels)) == {"007": 1, "7": 1, "x^": 1, "Zürich": 0.5}


def test_ids_in_beirs_qrels_may_hold_spaces_and_quotation_marks():
    qrels = 'query-id\tcorpus-id\tscore\nq 1\tNew York\t1\nq 1\t"a""b"\t1\n'
    assert by_topic(scored({"q 1": ["New York", 'a"b']}, qrels)) == {"q 1": 1}


@pytest.mark.parametrize("shift", ["", "x"])
def test_a_long_line_reads_wherever_its_accents_fall(shift):
    text = json.dumps({1: {shift + "é" * 6000: 1}}, ensure_ascii=False)
    assert by_topic(scored(text, text)) == {"1": 1}


def test_infinite_and_huge_scores_keep_their_order():
    run = "1 Q0 a 1 inf t\n1 Q0 b 2 +1e300 t\n1 Q0 c 3 -.5 t\n1 Q0 d 4 -Infinity t\n"
    assert scored(run, "1 0 a 1\n1 0 c 1\n", like="10").value("map") == (1 + 2 / 3) / 2


@pytest.mark.usefixtures("_any_blocks")
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 Q0 a 9 0.1 t", "topic 1 has a already, on line 2"),
        ("1 Q0 y 9 abc t", "the score of y in topic 1 is 'abc', which is not a number"),
        ("1 Q0 y 9 1.5x t", "the score of y in topic 1 is '1.5x'"),
        ("1 Q0 y 9 0,9 t", "the score of y in topic 1 is '0,9', with a decimal comma"),
        ("1 Q0 y 9 nan t", "the score of y in topic 1 is 'nan'"),
        ("1 Q0 y 9 0.1", "'1 Q0 y 9 0.1' has 5 fields in place of 6"),
        ("1 Q0 y  9 0.1", "'1 Q0 y 9 0.1' has 5 fields"),
        ("1 Q0 y 9 0.1\n1 Q0 z 9 0.1 t t", "'1 Q0 y 9 0.1' has 5 fields"),
        ("1 Q0 y \0 0.1 t", "there is a zero byte"),
    ],
)
@pytest.mark.parametrize("first", ["\r\n", "9 Q0 a 1 1 t\n"])
def test_a_bad_line_of_a_run_is_refused_with_its_number(line, words, first):
    with pytest.raises(InputError, match=f"run, line 8: {words}"):
        scored(f"{first}{RUN}{line}\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 7 a 1", "topic 1 has a already, on line 1"),
        ("1 0 y 0.9", "the grade of y in topic 1 is '0.9', which is not a whole number"),
        ("1 0 y 1e9", "the grade of y .* within ±1,000,000"),
        ("1 0 y yes", "the grade of y in topic 1 is 'yes'"),
        ("1 0 y 1 1", "'1 0 y 1 1' has 5 fields in place of 4"),
        ("1 0 y", "'1 0 y' has 3 fields"),
    ],
)
def test_a_bad_line_of_qrels_is_refused_with_its_number(line, words):
    with pytest.raises(InputError, match=f"qrels, line 8: {words}"):
        scored(qrels=f"{QRELS}{line}\n")


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("", "run is empty"),
        ("\n# nothing\n", "run is empty"),
        ("1 Q0 a\n" + RUN, "line 1: '1 Q0 a' has 3 fields in place of 6"),
        (QRELS, "the four columns of judgements"),
        (gzip.compress(RUN.encode())[:-9], "run is truncated"),
        (gzip.compress(RUN.encode())[:-8] + b"12345678", "run is corrupt"),
        (bz2.compress(RUN.encode()) + b"3 Q0 a 1 1 t\n", "run is corrupt"),
        (lzma.compress(RUN.encode()) + lzma.compress(b"3 Q0 a 1 1 t\n")[:-20], "run is truncated"),
        (gzip.compress(gzip.compress(RUN.encode())), "packed twice"),
        ("1,a,0.5\n1,b,0.4\n", "no known header"),
        ("1,a,0.5\nqid,docno,score\n1,b,0.4\n", "line 1: a data row is above the header"),
        ("qid\tdocno\tscore\trank\tquery\n1\ta\t\t1\tx y\n", "line 2: the score of a in topic 1 is empty"),
        ("qid,docno,score\n1,a,abc\n", "line 2: the score of a in topic 1 is 'abc'"),
        ('\n{"qid": 1, "docno": "a", "score": "\\ud800"}', "record 1: the score of a"),
        (Path("x" * 300), "cannot be read"),
        (b"PK\3\4 and so on", "a workbook or an archive"),
        ('{"1": {"a": 1, "a": 2}}', "'a' is a key twice"),
        ('{"1": {"a": 1,\n', "run, line 2: it is not valid JSON"),
        ('// run 1\n{"qid": "1", "docno": "a", "score": 1}\n', "run, line 1: it is not valid JSON"),
        (Path("nowhere"), "nowhere does not exist"),
    ],
    ids=lambda given: "bytes" if isinstance(given, bytes) else None,  # gzip stamps the time, which ids must not hold
)
def test_a_file_that_is_no_run_is_refused(run, words):
    with pytest.raises(InputError, match=words):
        scored(run)


def test_a_run_in_place_of_the_qrels_is_refused():
    with pytest.raises(InputError, match="qrels has the six columns of a run"):
        scored(QRELS, RUN)
    assert "its grades count 1, 2, 3" in said(scored("query-id\tcorpus-id\tscore\n1\ta\t1\n", "1 a 1\n1 b 2\n1 c 3\n"))


def test_runs_that_differ_only_in_their_extension_keep_it():
    runs = [write(name, RUN) for name in ("input.bm25", "input.dense", "r\udce9.txt")]
    assert scored(runs).algorithms == ("input.bm25", "input.dense", "r\\udce9")


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (
            RUN.replace(" t\n", " t more\n"),
            "line 1: '1 Q0 a 1 4.5 t more' has 7 fields in place of 6. The same goes for 5",
        ),
        (RUN + "#2 Q0 z 1 1 t\n", "line 7: '#2 Q0 z 1 1 t' is skipped as a comment"),
        (RUN.replace("0.8 t", "0.8 u"), "several tags or names of runs, such as t and u"),
        (rewritten(RUN, "{0},{2},{4},run{0}", "qid,docno,score,system\n"), "such as run1 and run2"),
        (rewritten(RUN, "{0} {2} {4}"), "so it is read as scores"),
    ],
)
def test_a_guessed_reading_gets_a_warning(run, words):
    scores = scored(run)
    assert by_topic(scores) == AP
    assert words in said(scores)


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (rewritten(RUN, "{0} Q0 {2} {3} {3} t"), "the scores rise with the ranks"),
        (rewritten(RUN, "{0} Q0 {2} {3} 1 t"), "scores are all equal"),
        ("1 a 0.1\n1 b 0.4\n1 c 0.5\n1 d 0.7\n1 e 2.5\n", "the scores rise down each topic"),
        ("1 Q0 a 1 2 t\n1 Q0 b 2 1 t\n1 Q0 c 1 9 u\n1 Q0 d 2 8 u\n", "t and u each rank topic 1 from 1"),
        (RUN.replace(" x ", " New York "), "An id seems to hold a space"),
        (RUN.replace(" x ", " scan 7 "), "An id seems to hold a space"),
        ("1 a 30\n1 b 20\n1 c 10\n", "though it does not count 1, 2, 3"),
        ("1 a 95\n1 b 10\n1 c 80\n", "though it does not count 1, 2, 3"),
        ("1 a 3\n1 b 2\n1 c 1\n", "though it does not count 1, 2, 3"),
        ("1 Q0 a 9.5 1 t\n1 Q0 b 8.5 2 t\n1 Q0 c 7.5 3 t\n", "its scores count 1, 2, 3 and its ranks do not"),
        (rewritten(RUN, "{0} {2} {3} {3}", "qid docno rank score\n"), "the scores rise with the ranks"),
        (rewritten(RUN, "{0},{2},{3},{3}", "qid,docno,rank,score\n"), "the scores rise with the ranks"),
        (pl.DataFrame({"qid": 1, "docno": list("abc"), "rank": [1, 2, 3], "score": [0.1, 0.2, 0.7]}), "scores rise"),
    ],
)
def test_a_run_that_could_be_read_upside_down_is_refused_unless_trec_eval_is_named(run, words):
    with pytest.raises(InputError, match=f"{words}.*add --like trec_eval-9"):
        scored(run)
    assert words in said(scored(run, like="trec_eval-9"))


def test_ambiguous_runs_are_refused_by_every_command_but_the_stand_in():
    write("qrels", QRELS)
    write("distances", rewritten(RUN, "{0} Q0 {2} {3} 0.{3} t"))
    write("run", RUN)
    for words in ("check retrieval qrels distances", "fuse distances run", "pool distances run"):
        refused = command(*words.split())
        assert (refused.exit_code, "as distances do" in refused.output) == (2, True)
        assert command(*words.split(), "--like", "trec_eval-9").exit_code == 0
    # Topic 1 is read as c, x, b, a and topic 2 as a, b.
    assert command("trec-eval", "-m", "map", "qrels", "distances").stdout.split() == ["map", "all", "0.7500"]


def test_one_long_topic_of_equal_scores_does_not_make_a_run_ambiguous():
    scores = scored("".join(f"0 Q0 d{rank} {rank} 0 t\n" for rank in range(400)) + RUN)
    assert (by_topic(scores), "equal" in said(scores)) == (AP, False)


def test_equal_scores_are_not_ambiguous_where_the_ranks_follow_the_order_of_ties():
    run = "".join(f"1 Q0 {d} {rank} 1 t\n" for rank, d in enumerate("fedcba", 1))
    assert by_topic(scored(run, "1 0 e 1\n")) == {"1": 1 / 2}


def test_ranks_in_the_order_of_the_ids_are_known_from_the_whole_file():
    ranks = random.Random(0).sample(range(1, 1001), 1000)
    scores = scored("".join(f"1 d{d} {rank}\n" for d, rank in enumerate(ranks)), "1 0 d0 1\n")
    assert (by_topic(scores), said(scores)) == ({"1": 1 / ranks[0]}, "")


def test_ranks_with_gaps_are_read_in_the_order_of_their_lines():
    assert by_topic(scored("1 b 2\n1 a 5\n1 x 9\n", "1 0 a 1\n")) == {"1": 1 / 2}


def test_a_run_of_ranks_in_place_of_the_qrels_is_refused():
    with pytest.raises(InputError, match="its grades count 1, 2, 3"):
        scored("1 a 1\n", "".join(f"1 {d} {rank}\n" for rank, d in enumerate("abcde", 1)))


@pytest.mark.parametrize("order", ["grouped", "shuffled", "two halves", "one stray line"])
@pytest.mark.parametrize("size", [300, 3000])
def test_blocks_and_the_order_of_lines_change_nothing(order, size, monkeypatch):
    qrels, run = random_case(5, topics=60)
    expected, lines = scored(run, qrels, None).values, run_lines(run)
    lines = {
        "grouped": lines,
        "shuffled": random.Random(0).sample(lines, len(lines)),
        "two halves": lines[::2] + lines[1::2],
        "one stray line": [*lines[:400], *lines[401:], lines[400]],
    }[order]
    monkeypatch.setattr(blocks, "BLOCK", size)
    assert np.array_equal(scored("".join(lines), "".join(qrels_lines(qrels)), None).values, expected)


def test_documents_with_the_same_hash_are_told_apart(monkeypatch):
    qrels, run = random_case(2)
    expected = scored(run, qrels, None).values
    monkeypatch.setattr(Batch, "hashes", property(lambda batch: np.zeros(len(batch.topic), np.uint64)))
    assert np.array_equal(scored(run, qrels, None).values, expected)


@pytest.mark.parametrize(
    ("qrels", "run", "piped"), [("qrels", "-", RUN), ("-", "run", QRELS), ("qrels", "/dev/stdin", RUN)]
)
def test_either_file_may_be_piped_in(qrels, run, piped):
    write("qrels", QRELS)
    write("run", RUN)
    call = [sys.executable, "-m", "fairmark", "score", "retrieval", qrels, run, "-m", "map", "--format", "csv"]
    output = subprocess.check_output(call, input=gzip.compress(piped.encode()))
    assert pl.read_csv(output)["value"].to_list() == list(AP.values())


def test_standard_input_is_read_once():
    with pytest.raises(InputError, match="- is given twice"):
        fairmark.score_retrieval("-", "-")


def test_a_folder_or_zip_is_one_run_with_its_side_files_passed_over():
    write("team/1.txt", RUN[: RUN.index("2 Q0")])
    write("team/2.txt.gz", gzip.compress(RUN[RUN.index("2 Q0") :].encode()))
    write("team/README.txt", "Our run.")
    assert by_topic(scored(Path("team"))) == by_topic(scored(Path(pack("team.zip", "team")))) == AP
    write("team/other.txt", RUN)
    with pytest.raises(
        InputError, match=r"1.txt and team/other.txt are parts of the run team, and both have the topic 1"
    ):
        scored(Path("team"))


@pytest.mark.parametrize("limit", ["MAX_RUN_BYTES", "MAX_LINE_BYTES"])
def test_input_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(blocks, limit, 1000)
    with pytest.raises(InputError, match=r"past the limit|a line of more than"):
        scored(gzip.compress(b"x" * 5000))
