"""What the guide to trec_eval says of equivalent calls, and of pytrec_eval."""

import re
import shlex

import pytest
import pytrec_eval

from tests.docs.pages import page
from tests.runs import QRELS, RUN, scored
from tests.support import command, write

TRANSLATIONS = re.findall(r"(?m)^\| `(-[^`]*)`.*? \| `-m ([^`]*)`", page("docs/guides/trec-eval.md"))


def test_each_call_in_the_table_gives_the_value_of_its_translation():
    assert len(TRANSLATIONS) == 5
    files = write("qrels", QRELS), write("run", RUN)
    for flags, quoted in TRANSLATIONS:
        (metric,) = shlex.split(quoted)
        printed = command("trec-eval", *flags.split(), *files).stdout.split()[-1]
        assert printed == f"{scored(metrics=metric).value(metric):.4f}", flags


def test_pytrec_eval_leaves_out_a_missing_topic():
    qrels, run = {"q1": {"a": 1}, "q2": {"a": 1}}, {"q1": {"a": 0.9}}
    assert pytrec_eval.RelevanceEvaluator(qrels, {"map"}).evaluate(run) == {"q1": {"map": 1}}
    assert scored(run, qrels).value("map") == pytest.approx(0.5)
