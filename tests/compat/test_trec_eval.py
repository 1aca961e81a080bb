import shlex

import pytest

from tests.runs import QRELS, RUN
from tests.support import command, write

TEN = "--like=trec_eval-10"
FIRST = RUN[: RUN.index("2 Q0")]


def called(arguments, run=RUN, qrels=QRELS):
    return command("trec-eval", *arguments.split(), write("qrels", qrels), write("run", run))


def printed(arguments, **files):
    return " | ".join(" ".join(line.split()) for line in called(arguments, **files).stdout.splitlines())


@pytest.mark.parametrize(("folder", "like", "calls"), [("v9.0.8", [], 11), ("v10.0", [TEN], 15)])
def test_every_command_of_nists_suite_gives_its_bytes(data, monkeypatch, folder, like, calls):
    folder = data / "trec_eval" / folder
    monkeypatch.chdir(folder)
    lines = [line.split("\t") for line in (folder / "COMMANDS.tsv").read_text().splitlines()]
    assert len(lines) == calls
    for expected, arguments in lines:
        result = command("trec-eval", *like, *shlex.split(arguments))
        assert (result.exit_code, result.stdout_bytes) == (0, (folder / expected).read_bytes()), arguments


def test_the_layout_of_a_line():
    assert called("-m P.2 -m num_ret -m runid").stdout == (
        "runid                 \tall\tt\nnum_ret               \tall\t6\nP_2                   \tall\t0.5000\n"
    )


@pytest.mark.parametrize(
    "flags",
    [
        "-q -c -l 2 -M 4 -m map",
        "-qcl2 -M4 -mmap -o -T trec_results -R qrels --",
        "--query_eval_wanted --complete_rel_info_wanted --level_for_rel=2 --Max_retrieved_per_topic 4 --measure map",
        "--q --c --l 2 --Max=4 --m map",
    ],
)
def test_flags_are_read_in_every_spelling(flags):
    assert printed(flags) == "map 1 0.2500 | map 2 0.0000 | map all 0.1250"


def test_flags_may_follow_the_files():
    assert called("-m map").stdout == command("trec-eval", "qrels", "-m", "map", "run").stdout != ""


def test_topics_are_in_bytewise_order_and_the_tag_is_the_last_lines():
    files = {"run": "2 Q0 a 1 1 x\n10 Q0 a 1 1 y\n", "qrels": "2 0 a 0\n10 0 a 1\n"}
    assert printed("-q -m map -m runid", **files) == "map 10 1.0000 | map 2 0.0000 | runid all y | map all 0.5000"


# The expected lines are trec_eval's own.
@pytest.mark.parametrize(
    ("flags", "lines", "warning"),
    [
        ("-q -m num_q -m map", "map 1 0.5000 | num_q all 1 | map all 0.5000", "run lacks 1 topic of the qrels: 2"),
        ("-qc -m map -m gm_map", "map 1 0.5000 | map all 0.2500 | gm_map all 0.0022", ""),
        (f"{TEN} -qc -m map", "map 1 0.5000 | map 2 0.0000 | map all 0.2500", ""),
        ("-c -l2 -m num_rel", "num_rel all 4", "At level 2 it is 1."),
        ("-c -M3 -J -m num_ret", "num_ret all 2", ""),
        ("-c -m P.1 -m P.2", "P_1 all 0.5000", "-m P.2 is ignored"),
        ("-c -m recip_rank.10", "recip_rank all 0.5000", "10 is ignored"),
        ("-c -l1.5 -m map", "map all 0.2500", "-l 1.5 is read as 1"),
        ("-D 0.1 -qn -m relstring", "relstring 1 '10-2'", ""),
        ("-D 0.1 -N 100 -m utility.0,0,0,1 -m yaap", "utility_0,0,0,1 all 95.0000 | yaap all 0.0000", ""),
        (f"{TEN} -D0.1 -m rbp.p=0.5 -m rbp_resid.p=0.5", "rbp_p=0.5 all 0.3125 | rbp_resid_p=0.5 all 0.1875", ""),
        (f"{TEN} -D0.1 -m dcg -m ideal_dcg -m unj.5", "dcg all 1.8614 | ideal_dcg all 3.1309 | unj_5 all 0.2000", ""),
    ],
)
def test_what_trec_eval_prints_is_printed_and_its_surprises_are_told(flags, lines, warning):
    assert printed(flags, run=FIRST) == lines
    told = called(flags, run=FIRST).stderr
    assert warning in told if warning else not told


def test_a_ranking_that_judged_only_empties_scores_0_and_not_nan():
    result = called("-J -m iprec_at_recall.0", run="1 Q0 x 1 1 t\n2 Q0 a 1 1 t\n")
    assert result.stdout.split() == ["iprec_at_recall_0.00", "all", "0.5000"]
    assert "-J leaves nothing of 1 ranking" in result.stderr


def test_gains_that_differ_by_little_are_put_in_order():
    result = called("-m ndcg.1=0.5", run="1 Q0 a 1 1 t\n", qrels="1 0 a 1\n1 0 b 0\n")
    assert result.stdout.split() == ["ndcg_1=0.5", "all", "1.0000"]
    assert "differ by less than 1" in result.stderr


def test_z_scores_come_from_the_file_and_gaps_in_it_are_told():
    write("z", "1 map 0.25 0.5\n2 map 0.5 0\n1 P_1 0 1\n")
    assert printed("-q -Z z -m map") == "Zmap 1 0.5000 | Zmap 2 0.0000 | Zmap all 0.2500"
    assert "no mean and deviation above 0 for P_1 on 1 topic" in called("-Z z -m P.1").stderr


def test_groups_are_scored_apart_and_averaged():
    qrels = "1 ann a 1\n1 bob a 0\n1 bob c 1\n"
    assert printed("-R qrels_jg -m map_avgjg", qrels=qrels) == f"map_avgjg all {(1 + 1 / 4) / 2:.4f}"
    assert printed("-R qrels_jg -m map_avgjg -J", qrels=qrels) == f"map_avgjg all {(1 + 1 / 2) / 2:.4f}"


def test_preferences_chain_across_subgroups():
    qrels = "1 g s c 2\n1 g s a 1\n1 g t a 9\n1 g t e 8\n"  # c > a > e, and the run ranks a, then c
    lines = "prefs_num_prefs_poss all 3 | prefs_simp all 0.6667 | prefs_simp_ret all 0.0000"
    assert printed("-R prefs -m prefs_num_prefs_poss -m prefs_simp -m prefs_simp_ret", qrels=qrels) == lines
    assert (
        "the group g contradicts itself" in called("-R prefs -m prefs", qrels=qrels + "1 g u e 2\n1 g u c 1\n").stderr
    )


@pytest.mark.parametrize(
    ("flags", "run", "words"),
    [
        (TEN, FIRST, "run lacks 1 topic of the qrels: 2"),
        ("", "9 Q0 a 1 1 t\n", "no topic of the qrels"),
        ("", "", "run is empty"),
        ("-M1", RUN + "9 Q0 a 1 1 t\n9 Q0 a 2 0 t\n", "run, line 8: topic 9 has a already"),
        ("-x", RUN, "option -x not recognized"),
        ("-M-1", RUN, "-M cannot be '-1'"),
        ("-m P_10", RUN, "Write -m P.10."),
        ("-m ndcg.10", RUN, "use ndcg_cut"),
        ("-m P.5,5", RUN, "given twice"),
        ("-m ndcg.1=3,1=5", RUN, "the grade 1 is given twice"),
        ("-m utility.1,2", RUN, "Give 4."),
        ("-m rbp", RUN, "Add --like trec_eval-10"),
        ("-m prefs", RUN, "Give -R prefs or -R qrels_prefs"),
        ("-R qrel", RUN, "-R cannot be 'qrel'"),
        ("-Z run", RUN, "run, line 1"),
        ("third", RUN, "takes two files"),
    ],
)
def test_a_wrong_call_prints_nothing_and_says_why(flags, run, words):
    result = called(flags, run=run)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_help_and_version():
    assert "9.0.8" in command("trec-eval", "-v").stdout
    assert "--Judged_docs_only" in command("trec-eval", "--help").stdout
    every = "-hm all_trec -m all_prefs -m qrels_jg -m yaap -m dcg -m ideal_dcg"
    assert (
        "P.5,10,15,20,30,100,200,500,1000\n        Precision at a rank." in command("trec-eval", *every.split()).stdout
    )
