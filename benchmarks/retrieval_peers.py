"""A peer's way from two files to the default metrics: `retrieval_peers.py TOOL QRELS RUN`. It prints the MAP."""

import statistics
import sys
from pathlib import Path


def with_pytrec_eval(qrels: str, run: str) -> float:
    import pytrec_eval

    with Path(qrels).open() as judgements, Path(run).open() as lines:
        measures = {"map", "gm_map", "bpref", "Rprec", "P_10", "P_30"}
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(judgements), measures)
        return statistics.fmean(values["map"] for values in evaluator.evaluate(pytrec_eval.parse_run(lines)).values())


def with_ir_measures(qrels: str, run: str) -> float:
    from ir_measures import AP, Bpref, P, Rprec, calc_aggregate, read_trec_qrels, read_trec_run

    return calc_aggregate([AP, Bpref, Rprec, P @ 10, P @ 30], read_trec_qrels(qrels), read_trec_run(run))[AP]


def with_ranx(qrels: str, run: str) -> float:
    from ranx import Qrels, Run, evaluate

    metrics = ["map", "bpref", "r-precision", "precision@10", "precision@30"]
    return evaluate(Qrels.from_file(qrels, kind="trec"), Run.from_file(run, kind="trec"), metrics)["map"]


if __name__ == "__main__":
    print(globals()[f"with_{sys.argv[1]}"](*sys.argv[2:]))
