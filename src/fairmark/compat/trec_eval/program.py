"""The whole program: its arguments in, its output and its warnings out."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import cast

from fairmark import __version__
from fairmark.compat.trec_eval.call import FLAGS, CommandLine, read_call
from fairmark.compat.trec_eval.measures import GROUPS, MEASURES
from fairmark.compat.trec_eval.requests import chosen, requests
from fairmark.core.errors import Problem
from fairmark.core.inputs import Submission
from fairmark.parallel.executor import Executor, default_jobs
from fairmark.tasks.retrieval.versions import RELEASES, version_like


def trec_eval(arguments: Sequence[str]) -> tuple[list[str], list[Problem]]:
    call = read_call(arguments)
    version = version_like(call.like)
    if "v" in call.switches:
        return [f"trec_eval version {RELEASES[version]} (fairmark {__version__})\n"], []
    if "h" in call.switches:
        return [f"{line}\n" for line in help_lines(call)], []
    asked = requests(call, version)

    from fairmark.compat.trec_eval.evaluation import TrecEvaluation
    from fairmark.tasks.retrieval.matching import match
    from fairmark.tasks.retrieval.reading.judgements import read_judgements
    from fairmark.tasks.retrieval.reading.layouts import Kind
    from fairmark.tasks.retrieval.reading.source import check_one_pipe

    (qrels, run), workers = call.files, Executor(default_jobs())
    check_one_pipe(call.files)
    judgements = read_judgements(qrels, workers, cast(Kind, call.qrels_format))
    matched = match(Submission(run.name, {"": run}), judgements, version, workers)
    call.problems += [*judgements.problems, *matched.problems]
    return list(TrecEvaluation(call, judgements, matched).lines(asked)), call.problems


def help_lines(call: CommandLine) -> Iterator[str]:
    yield "Usage: fairmark trec-eval [FLAGS] QRELS RUN\n"
    yield "  Print what trec_eval 9.0.8 prints. Either file may be gzipped, or - for standard input.\n\nFlags:"
    for letter, (name, takes, sentence) in FLAGS.items():
        yield f"  -{letter}, --{name} {takes}".rstrip() + f"\n        {sentence}"
    yield "  --like trec_eval-10\n        Follow trec_eval 10.0, which has the measures marked *.\n\nMeasures:"
    if not call.measures:
        names = ", ".join(measure.name + "*" * (measure.since > 9) for measure in MEASURES.values())
        yield textwrap.fill(names, 100, initial_indent="  ", subsequent_indent="  ")
        yield f"\nGroups:\n  {', '.join(GROUPS)}"
    for measure in chosen(call, max(RELEASES)) if call.measures else ():
        yield f"  {measure.usage}{'*' * (measure.since > 9)}\n        {measure.help}"
