import random

import ir_measures
import numpy as np
import pytest
import pytrec_eval

from fairmark.compat.trec_eval.program import trec_eval
from fairmark.tasks.retrieval.metrics import CATALOGUE
from tests.runs import by_topic, ordered, qrels_lines, random_case, run_lines, scored
from tests.support import write

PYTREC = [
    *("map", "gm_map", "bpref", "gm_bpref", "Rprec", "recip_rank", "infAP", "ndcg", "set_P", "set_recall", "set_F"),
    *("set_map", "P_5", "P_30", "recall_10", "ndcg_cut_5", "map_cut_10", "success_1", "iprec_at_recall_0.70"),
]
WITH_REQUIRED = {
    "P": "P@5",
    "R": "R@5",
    "success": "success@5",
    "IPrec": "IPrec@0.5",
    "ERR": "ERR@5",
    "RBP": "RBP(p=0.8)",
}
EVERY = [WITH_REQUIRED.get(definition.name, definition.name) for definition in CATALOGUE]


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_scores_match_pytrec_eval(seed, level):
    qrels, run = random_case(seed)
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(PYTREC), relevance_level=level).evaluate(run)
    texts = {name: name if name.startswith("ndcg") else f"{name}(rel={level})" for name in PYTREC}
    scores = scored(run, qrels, texts.values())
    for name, text in texts.items():
        theirs = {topic: values[name] for topic, values in expected.items()}
        overall = pytrec_eval.compute_aggregated_measure(name, list(theirs.values()))
        assert scores.value(text) == pytest.approx(overall, abs=1e-12), name
        if not name.startswith("gm_"):
            assert by_topic(scores, str(CATALOGUE.read(text))) == pytest.approx(theirs, abs=1e-12), name


@pytest.mark.parametrize(
    ("flags", "options"), [([], {}), (["-l2"], {"relevance_level": 2}), (["-J"], {"judged_docs_only_flag": True})]
)
@pytest.mark.parametrize("seed", range(3))
def test_every_measure_of_trec_eval_matches_pytrec_eval(seed, flags, options):
    qrels, run = random_case(seed)
    measures = pytrec_eval.supported_measures - {"runid", "relstring", "num_q", "gm_map", "gm_bpref"}
    expected = pytrec_eval.RelevanceEvaluator(qrels, measures, **options).evaluate(run)
    write("qrels", "".join(qrels_lines(qrels)))
    write("run", "".join(run_lines(run)))
    output, _ = trec_eval([*flags, "-qn", *(f"-m{name}" for name in measures), "qrels", "run"])
    printed = [line.split() for line in "".join(output).splitlines()]
    assert len(printed) == sum(map(len, expected.values())) > 2000
    for name, topic, value in printed:
        assert float(value) == float(f"{np.nan_to_num(expected[topic][name]):.4f}"), (name, topic)


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_ir_measures_where_nothing_ties(seed):
    qrels, run = random_case(seed)
    qrels = {topic: {d: abs(grade) for d, grade in own.items()} for topic, own in qrels.items()}
    run = {topic: {d: -float(rank) for rank, d in enumerate(ordered(own))} for topic, own in run.items()}
    del run["3"]
    texts = ["nDCG@10", "RR@3", "R@1000", "Judged@10", "AP(rel=2)", "P(judged_only=True)@5", "SetF(beta=2.0)"]
    expected = ir_measures.calc_aggregate(map(ir_measures.parse_measure, texts), qrels, run)
    scores = scored(run, qrels, expected)  # its measures may be given as they are
    assert {measure: scores.value(str(measure)) for measure in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_version_10_ranks_as_a_plain_sort_does(seed):
    qrels, run = random_case(seed)
    lists = {topic: ordered(own) for topic, own in run.items()}
    assert np.array_equal(scored(run, qrels, EVERY, like="10").values, scored(lists, qrels, EVERY, like="10").values)


@pytest.mark.parametrize("seed", range(4))
def test_no_metric_depends_on_the_order_of_lines_or_leaves_its_bounds(seed):
    qrels, run = random_case(seed)
    files = run_lines(run), qrels_lines(qrels)
    for lines in files:
        random.Random(seed).shuffle(lines)
    values = scored(run, qrels, EVERY).values
    assert np.array_equal(scored(*map("".join, files), EVERY).values, values)
    assert 0 <= values.min() < values.max() <= 1


def test_a_missing_topic_scores_the_worst_value_of_every_metric():
    qrels, run = random_case(0)
    assert not scored({"0": run["0"]}, qrels, EVERY).values[:, 1:].any()


@pytest.mark.parametrize("judged", [2, 40], ids=["counted", "sorted"])
@pytest.mark.parametrize("kind", ["qrels", "qrels_prefs"])
def test_a_long_tie_is_ordered_by_id_and_the_other_way_for_preferences(kind, judged):
    ids = random.Random(0).sample([f"d{n}" for n in range(50)], 50)
    write("qrels", "".join(f"1 0 {d} {int(d == ids[0])}\n" for d in ids[:judged]))
    write("run", "".join(f"1 Q0 {d} 1 1 t\n" for d in ids))
    measure = "recip_rank" if kind == "qrels" else "prefs_num_prefs_ful"
    (line,), _ = trec_eval(["-R", kind, "-m", measure, "qrels", "run"])
    later = [d for d in ids if d > ids[0]]
    expected = 1 / (1 + len(later)) if kind == "qrels" else len(set(later) & set(ids[:judged]))
    assert float(line.split()[2]) == round(expected, 4)
