"""Case retrieval: answering topics from an index."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.api.baselines.output import BaselineOutput, check_seed, check_whole, nothing_done, output
from fairmark.baselines.retrieval.index import Index, Query
from fairmark.baselines.retrieval.methods import BOTH, IMAGE, METHODS, PARTS, TERMS, Method, chosen, inputs_of
from fairmark.baselines.retrieval.numbering import numbered
from fairmark.baselines.retrieval.reading.layout import Case, read_cases
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.arguments import PathLike, texts
from fairmark.io.locking import locked
from fairmark.io.single_file import check_file, write_file
from fairmark.parallel.executor import Progress, make_executor
from fairmark.parallel.serialization import PerProcess
from fairmark.tasks.retrieval.reading.writing import by_topic, write_run

_ONE_RUN = (".txt", ".run", ".trec", ".gz")


def search(
    index: PathLike,
    topics: PathLike,
    *,
    methods: str | Iterable[str] = "jimenez",
    input: str = BOTH,
    depth: int = 300,
    skip_own: bool | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Search an index for the cases that match each topic.

    The result's table holds the runs, with `method`, `topic`, `document`, `rank` and `score`.

    Args:
        index: The folder that `build_index` has written.
        topics: A folder or zip with the topics' scans, boxes, masks and findings; or one table of findings.
        methods: "choi", "jimenez", "spanier", "zhang", "bm25", "jaccard", "expected-jaccard" or "random"; a part of a
            method, such as "choi-terms"; or "all".
        input: What to use of each topic: "terms", "image" or "both".
        depth: The most cases to return for a topic.
        skip_own: Whether to leave out the case that has the same name as the topic. By default it is left out, with a
            warning if the topics are not the cases themselves.
        out: A file that ends in .txt, for one method; or a folder, which gets a file for each method.
        seed: The random seed of the method "random".
        jobs: The number of threads.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of topics answered so far, and the total.

    Raises:
        InputError: No topic can be answered. If only some topics fail, each is issued as InputWarning and kept in the
            result's `problems`.
    """
    inputs, executor = inputs_of(input), make_executor(jobs, progress, scheduler)
    check_whole("--depth", depth)
    check_seed(seed)
    asked, problems = read_cases(Path(topics), of_topics=True)
    opened = PerProcess(partial(Index, Path(index)))  # its arrays stay on disk
    known = opened.value
    lacking = _lacking(known, asked, index, topics)
    if input != BOTH and input in lacking:
        raise InputError(
            f"--input cannot be {input}, as {lacking[input]}.", "Leave out --input, or add the missing files."
        )
    why = some(lacking.values()) if input == BOTH else f"--input is {input}"
    ways = chosen(texts(methods) or ["jimenez"], inputs - lacking.keys(), why)
    files = _files(out, ways, [Path(index), Path(topics)])
    used = {PARTS.get(part) for way in ways.values() for part in way.weights}
    halved = [name for name, way in ways.items() if way != METHODS[name]]
    if input == BOTH and halved and any(c.scan for c in asked.values()) and any(c.findings for c in asked.values()):
        problems.append(
            Problem("warning", f"{some(halved)} can use only one input, as {why}.", "Add the missing input.")
        )
    if skip_own is None and Path(topics).resolve().name != known.record["source"]:
        problems += _namesakes(asked, known)
    listed = {name: case.findings if TERMS in used else [] for name, case in asked.items()}
    findings, strays = numbered(listed, known.ontology, f"The index {index}")
    starts = findings[:, 0].searchsorted(range(1, len(asked)))
    findings_of = dict(zip(asked, np.split(findings[:, 1:], starts), strict=True))

    def answer(name: str) -> tuple[list[pl.DataFrame], list[Problem]]:
        query, met = _query(name, asked[name], findings_of[name], used, opened.value)
        runs = opened.value.answer(replace(query, skips_own=skip_own is not False), ways, depth, seed).items()
        topic = pl.lit(name).alias("topic")
        return [run.select(pl.lit(way).alias("method"), topic, pl.all()) for way, run in runs], met

    answers = executor.map(answer, list(asked), portable=True, within=_registering if IMAGE in used else nullcontext)
    problems += strays + [problem for _, met in answers for problem in met] + _unusable(asked, used)
    table = by_topic(pl.concat(run for runs, _ in answers for run in runs)).sort("method", maintain_order=True)
    if table.is_empty():
        if any(problem.level == "invalid" for problem in problems):
            raise nothing_done("No topic could be answered.", problems)
        raise InputError(
            f"No case of {index} matches any topic.", "Check that the cases and topics use the same terms."
        )
    with locked(out):
        problems += _write(table, files)
    answered = set(table["method", "topic"].unique().rows())
    for way in ways:
        if blank := [name for name in asked if (way, name) not in answered]:
            cause = f"{way} finds no case for {count(len(blank), 'topic')}: {some(blank, 3)}."
            problems.append(Problem("warning", cause, "Those topics will be scored as missing."))
    return output(table, problems)


def _registering() -> Any:
    from fairmark.baselines.registration import one_thread

    return one_thread()


def _lacking(index: Index, asked: Mapping[str, Case], index_name: object, topics: object) -> dict[str, str]:
    """The inputs that cannot be used at all, and why."""
    causes = [
        (TERMS, any(case.findings for case in asked.values()), f"{topics} holds no findings"),
        (TERMS, index.has_terms, f"{index_name} holds no findings"),
        (IMAGE, any(case.scan and case.box for case in asked.values()), f"{topics} holds no scan with a box"),
        (IMAGE, index.has_scans, f"{index_name} holds no scans"),
    ]
    return {way: cause for way, is_there, cause in causes if not is_there}


def _files(out: PathLike | None, methods: Mapping[str, Method], inputs: list[Path]) -> dict[str, Path]:
    if out is None:
        return {}
    if (path := Path(out)).suffix.casefold() in _ONE_RUN and not path.is_dir():
        if len(methods) > 1:
            raise InputError(f"--out {out} is one run, and there are {len(methods)} methods.", "Name a folder.")
        check_file(path, (), inputs)
        return dict.fromkeys(methods, path)
    if not (home := next(place for place in (path, *path.absolute().parents) if place.exists())).is_dir():
        raise InputError(f"--out {out}: {home} is a file.", "Name a folder, or a file that ends in .txt.")
    return {name: path / f"{name}.txt" for name in methods}


def _write(table: pl.DataFrame, files: Mapping[str, Path]) -> list[Problem]:
    """An empty file is no run, and would stop the scoring of the others."""
    problems = []
    for way, path in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if len(run := table.filter(method=way)):
            write_file(path, partial(write_run, run=run, tag=way))
        else:
            path.unlink(missing_ok=True)
            problems.append(Problem("warning", f"{way} finds nothing, so there is no {path}.", "Check the terms."))
    homes = {path.parent for way, path in files.items() if path.name == f"{way}.txt"}
    others = (home / f"{way}.txt" for home in homes for way in METHODS if way not in files)
    if old := [path for path in others if path.exists()]:
        cause = f"An earlier search has left {some(old, 3)}."
        problems.append(Problem("warning", cause, "Delete those if the index or the topics have changed."))
    return problems


def _namesakes(asked: Mapping[str, Case], index: Index) -> list[Problem]:
    shared = index.cases.filter(index.cases.is_in(list(asked))).to_list()
    cause = f"The case with the topic's own name is left out for {count(len(shared), 'topic')}: {some(shared, 3)}."
    mend = "Pass --keep-own if they only share a name, or --skip-own if the topic is that case."
    return [Problem("warning", cause, mend)] * bool(shared)


def _query(name: str, topic: Case, findings: Any, used: set[Any], index: Index) -> tuple[Query, list[Problem]]:
    if not (IMAGE in used and topic.scan and topic.box):
        return Query(name, findings), []
    from fairmark.baselines.retrieval.images import Region

    try:
        region, problems = Region.of(name, topic, index.gallery)
    except InputError as error:
        return Query(name, findings), [Problem.lost(name, error)]
    return Query(name, findings, region), problems


def _unusable(asked: Mapping[str, Case], used: set[Any]) -> list[Problem]:
    problems = []
    for way, what, role in ((TERMS, "terms", "findings"), (IMAGE, "scan", "scan"), (IMAGE, "box", "box")):
        if way in used and (bare := [name for name, case in asked.items() if not getattr(case, role)]):
            cause = f"No {what} can be found for {count(len(bare), 'topic')}: {some(bare, 3)}."
            problems.append(
                Problem(
                    "warning",
                    cause,
                    f"Those topics are not searched by {way}. Give all files of a topic the same name.",
                )
            )
    return problems
