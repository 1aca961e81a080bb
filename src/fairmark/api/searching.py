"""Case retrieval: building an index once, and answering topics from it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.api.arguments import PathLike, texts, workers
from fairmark.api.baselines import BaselineOutput, check_whole, lost, nothing_done, output
from fairmark.baselines.retrieval.index import Index, Query, store_findings
from fairmark.baselines.retrieval.methods import BOTH, IMAGE, INPUTS, METHODS, PARTS, TERMS, Method, chosen
from fairmark.baselines.retrieval.reports import numbered
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.parallel import Progress
from fairmark.formats.cases.index import check_destination, write_index
from fairmark.formats.cases.layout import Case, read_cases
from fairmark.formats.cases.ontology import Ontology
from fairmark.formats.cases.ontology_files import read_ontology
from fairmark.formats.features import Append
from fairmark.formats.retrieval.writing import by_topic, check_file, write_run
from fairmark.formats.sources import single_file
from fairmark.formats.volumes import open_volume
from fairmark.formats.volumes.volume import Volume
from fairmark.formats.writing import write_file

_ONE_RUN = (".txt", ".run", ".trec", ".gz")


def build_index(
    cases: PathLike,
    *,
    out: PathLike,
    ontology: PathLike | None = None,
    input: str = BOTH,
    spacing: float | None = None,
    reference: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Index cases for `search`. The table has each `case`, its number of `findings`, and whether it has a `scan`.

    Args:
        cases: A folder or zip of scans and lists of findings, or one table of findings.
        out: The index's folder.
        ontology: RadLex or another, as CSV or OWL. Without one, terms are related only through the reports.
        input: "terms" or "image" to index those alone.
        spacing: The mm at which scans are described. By default their own, or what gives 2 million voxels.
        reference: The scan whose space is the common one. By default a case of the median size.
        seed: The same one gives the same index.
        jobs: How many threads to work with.
        progress: Called with the number of scans described, and of all.

    Raises:
        InputError: No case can be used. One among others is issued as InputWarning, and kept in `problems`.
    """
    inputs, pool = _inputs(input), workers(jobs, progress)
    _check_seed(seed)
    if spacing is not None and not 0 < spacing < math.inf:
        raise InputError(f"--spacing cannot be {spacing}.", "Give a number of mm above 0.")
    check_destination(Path(out))
    common = None if reference is None else open_volume(single_file(Path(reference)))
    terms, problems = (Ontology(), []) if ontology is None else read_ontology(Path(ontology))
    found, doubts = read_cases(Path(cases), None if ontology is None else Path(ontology))
    listed = {name: case.findings if TERMS in inputs else [] for name, case in found.items()}
    findings, strays = numbered(listed, terms, None if ontology is None else str(ontology))
    problems += doubts + strays
    names, volumes, described = list(found), dict[int, Volume](), list[int]()
    for number, (name, case) in enumerate(found.items()):
        try:
            volumes |= {number: open_volume(case.scan)} if case.scan and IMAGE in inputs else {}
        except InputError as error:
            problems.append(lost(name, error))

    def fill(append: Append) -> Mapping[str, object]:
        def noted(arrays: Mapping[str, Any]) -> None:
            described.extend(arrays.get("cases", ()))
            append(arrays)

        scans: dict[str, Any] = {}
        if volumes:
            from fairmark.baselines.retrieval.gallery import describe_all

            scans, met = describe_all(volumes, names, noted, spacing=spacing, reference=common, seed=seed, workers=pool)
            problems.extend(met)
        if not (described or len(findings)):
            if any(problem.level == "invalid" for problem in problems):
                raise nothing_done("No case can be indexed.", problems)
            raise InputError(f"{cases} holds nothing for --input {input}.", "Leave that out.")
        store_findings(findings, len(names), terms, append, seed)
        return {"ontology": ontology and Path(ontology).name, "seed": int(seed), "scans": scans, "cases": names}

    write_index(Path(out), terms, fill)
    counts, has_scan = np.bincount(findings[:, 0], minlength=len(names)), np.isin(np.arange(len(names)), described)
    table = pl.DataFrame({"case": names, "findings": counts, "scan": has_scan})
    for what, has, way in (("terms", counts > 0, TERMS), ("scan", has_scan, IMAGE)):
        if has.any() and not has.all():
            cause = (
                f"{cases} has no {what} for {count(int((~has).sum()), 'case')}: {some(table['case'].filter(~has), 3)}."
            )
            problems.append(Problem("warning", cause, f"No search by {way} finds those. Name a case's files alike."))
    return output(table, problems)


def search(
    index: PathLike,
    topics: PathLike,
    *,
    methods: str | Iterable[str] = "jimenez",
    input: str = BOTH,
    depth: int = 300,
    out: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Answer topics from an index. The table has the runs: `method`, `topic`, `document`, `rank` and `score`.

    Args:
        index: What `build_index` has written.
        topics: A folder or zip of scans with their boxes and masks, and of findings; or one table of findings.
        methods: choi, jimenez, spanier, zhang, bm25, jaccard or random; one of their parts; or "all".
        input: "terms" or "image" to use only that of each topic.
        depth: The most cases for a topic.
        out: A file that ends in .txt, for one method; or a folder, which gets one for each.
        seed: Of the method random.
        jobs: How many threads to work with.
        progress: Called with the number of topics answered, and of all.

    Raises:
        InputError: No topic can be answered. One among others is issued as InputWarning, and kept in `problems`.
    """
    inputs, pool = _inputs(input), workers(jobs, progress)
    check_whole("--depth", depth)
    _check_seed(seed)
    asked, problems = read_cases(Path(topics))
    known = Index(Path(index))
    lacking = _lacking(known, asked, index, topics)
    if input != BOTH and input in lacking:
        raise InputError(f"--input cannot be {input}, as {lacking[input]}.", "Leave it out, or add them.")
    why = some(lacking.values()) if input == BOTH else f"--input is {input}"
    ways = chosen(texts(methods) or ["jimenez"], inputs - lacking.keys(), why)
    files = _files(out, ways, [Path(index), Path(topics)])
    used = {PARTS.get(part) for way in ways.values() for part in way.weights}
    halved = [name for name, way in ways.items() if way != METHODS[name]]
    if input == BOTH and halved and any(c.scan for c in asked.values()) and any(c.findings for c in asked.values()):
        problems.append(Problem("warning", f"{some(halved)} can use only one input, as {why}.", "Add the other."))
    listed = {name: case.findings if TERMS in used else [] for name, case in asked.items()}
    findings, strays = numbered(listed, known.ontology, f"The index {index}")
    own = dict(zip(asked, np.split(findings[:, 1:], findings[:, 0].searchsorted(range(1, len(asked)))), strict=True))

    def answer(name: str) -> tuple[list[pl.DataFrame], list[Problem]]:
        query, met = _query(name, asked[name], own[name], used, known)
        runs = known.answer(query, ways, depth, seed).items()
        return [
            run.select(pl.lit(way).alias("method"), pl.lit(name).alias("topic"), pl.all()) for way, run in runs
        ], met

    with _registering() if IMAGE in used else nullcontext():
        answers = pool.map(answer, list(asked))
    problems += strays + [problem for _, met in answers for problem in met] + _unusable(asked, used)
    table = by_topic(pl.concat(run for runs, _ in answers for run in runs)).sort("method", maintain_order=True)
    if table.is_empty():
        if any(problem.level == "invalid" for problem in problems):
            raise nothing_done("No topic could be answered.", problems)
        raise InputError(f"No case of {index} matches any topic.", "Check that both name their terms alike.")
    for way, path in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, partial(write_run, run=table.filter(method=way), tag=way))
    answered = set(table["method", "topic"].unique().rows())
    for way in ways:
        if blank := [name for name in asked if (way, name) not in answered]:
            cause = f"{way} finds no case for {count(len(blank), 'topic')}: {some(blank, 3)}."
            problems.append(Problem("warning", cause, "Scoring counts each as missing."))
    return output(table, problems)


def _inputs(given: str) -> set[str]:
    if given not in INPUTS:
        raise InputError(f"--input cannot be '{given}'.", f"Choose among {some(INPUTS)}.")
    return {TERMS, IMAGE} if given == BOTH else {given}


def _check_seed(seed: int) -> None:
    check_whole("--seed", seed, 0)
    if seed >= 2**32:
        raise InputError(f"--seed cannot be {seed}.", f"Give one below {2**32:,}.")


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
        check_file(path, inputs)
        return dict.fromkeys(methods, path)
    if not (home := next(place for place in (path, *path.absolute().parents) if place.exists())).is_dir():
        raise InputError(f"--out {out}: {home} is a file.", "Name a folder, or a file that ends in .txt.")
    return {name: path / f"{name}.txt" for name in methods}


def _query(name: str, topic: Case, findings: Any, used: set[Any], index: Index) -> tuple[Query, list[Problem]]:
    if not (IMAGE in used and topic.scan and topic.box):
        return Query(name, findings), []
    from fairmark.baselines.retrieval.regions import Region

    try:
        region, problems = Region.of(name, topic, index.gallery)
    except InputError as error:
        return Query(name, findings), [lost(name, error)]
    return Query(name, findings, region), problems


def _unusable(asked: Mapping[str, Case], used: set[Any]) -> list[Problem]:
    problems = []
    for way, what, role in ((TERMS, "terms", "findings"), (IMAGE, "scan", "scan"), (IMAGE, "box", "box")):
        if way in used and (bare := [name for name, case in asked.items() if not getattr(case, role)]):
            cause = f"No {what} can be found for {count(len(bare), 'topic')}: {some(bare, 3)}."
            problems.append(Problem("warning", cause, f"Those are not searched by {way}. Name a topic's files alike."))
    return problems
