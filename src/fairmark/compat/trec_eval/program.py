"""The whole program: its arguments in, its output and its warnings out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from fairmark import __version__
from fairmark.compat.trec_eval.call import read_call
from fairmark.compat.trec_eval.help import help_lines
from fairmark.compat.trec_eval.requests import requests
from fairmark.core.errors import Problem
from fairmark.core.parallel import Workers, default_jobs
from fairmark.core.task import Submission
from fairmark.tasks.retrieval.versions import RELEASES, version_like


def trec_eval(arguments: Sequence[str]) -> tuple[list[str], list[Problem]]:
    call = read_call(arguments)
    version = version_like(call.like)
    if "v" in call.switches:
        return [f"trec_eval version {RELEASES[version]} (fairmark {__version__})\n"], []
    if "h" in call.switches:
        return [f"{line}\n" for line in help_lines(call)], []
    asked = requests(call, version)

    from fairmark.compat.trec_eval.evaluation import Evaluation
    from fairmark.formats.retrieval.judgements import read_judgements
    from fairmark.formats.retrieval.layouts import Kind
    from fairmark.formats.retrieval.source import check_one_pipe
    from fairmark.tasks.retrieval.matching import match

    (qrels, run), workers = call.files, Workers(default_jobs())
    check_one_pipe(call.files)
    judgements = read_judgements(qrels, workers, cast(Kind, call.qrels_format))
    matched = match(Submission(run.name, {"": run}), judgements, version, workers)
    call.problems += [*judgements.problems, *matched.problems]
    return list(Evaluation(call, judgements, matched).lines(asked)), call.problems
