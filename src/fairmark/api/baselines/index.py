"""Case retrieval: building an index."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.api.baselines.output import BaselineOutput, check_seed, nothing_done, output
from fairmark.baselines.retrieval.index import store_findings
from fairmark.baselines.retrieval.methods import BOTH, IMAGE, TERMS, inputs_of
from fairmark.baselines.retrieval.numbering import numbered
from fairmark.baselines.retrieval.reading.index import check_destination, write_index
from fairmark.baselines.retrieval.reading.layout import read_cases
from fairmark.baselines.retrieval.reading.ontology import Ontology
from fairmark.baselines.retrieval.reading.ontology_files import read_ontology
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.arguments import PathLike
from fairmark.io.features import Append
from fairmark.io.sources import single_file
from fairmark.io.volumes.scans import open_scan
from fairmark.io.volumes.volume import Volume
from fairmark.parallel.executor import Progress, make_executor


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
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Build an index of cases for `search`.

    The result's table has each `case`, its number of `findings`, and whether it has a `scan`.

    Args:
        cases: A folder or zip of scans and tables of findings, or one table of findings.
        out: The folder for the index.
        ontology: RadLex or another ontology, as CSV or OWL. Without one, terms are related only by occurring in the
            same reports.
        input: What to index: "terms", "image" or "both".
        spacing: The voxel size in mm at which scans are described. Default: their own, or a coarser one that gives the
            median scan 2 million voxels.
        reference: The scan to which all others are registered. Default: a case of the median size.
        seed: The random seed. The same seed gives the same index.
        jobs: The number of threads.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of scans described so far, and the total.

    Raises:
        InputError: No case can be used. If only some cases fail, each is issued as InputWarning and kept in the
            result's `problems`.
    """
    inputs, executor = inputs_of(input), make_executor(jobs, progress, scheduler)
    check_seed(seed)
    if spacing is not None and not 0 < spacing < math.inf:
        raise InputError(f"--spacing cannot be {spacing}.", "Give a number of mm above 0.")
    check_destination(Path(out))
    common = None if reference is None else open_scan(single_file(Path(reference)))
    terms, problems = (Ontology(), []) if ontology is None else read_ontology(Path(ontology))
    found, read_problems = read_cases(Path(cases), None if ontology is None else Path(ontology))
    listed = {name: case.findings if TERMS in inputs else [] for name, case in found.items()}
    findings, strays = numbered(listed, terms, None if ontology is None else str(ontology))
    problems += read_problems + strays
    names, volumes, described = list(found), dict[int, Volume](), list[int]()
    for number, (name, case) in enumerate(found.items()):
        try:
            volumes |= {number: open_scan(case.scan)} if case.scan and IMAGE in inputs else {}
        except InputError as error:
            problems.append(Problem.lost(name, error))

    def fill(append: Append) -> Mapping[str, object]:
        def noted(arrays: Mapping[str, Any]) -> None:
            described.extend(arrays.get("cases", ()))
            append(arrays)

        scans: dict[str, Any] = {}
        if volumes:
            from fairmark.baselines.retrieval.gallery import describe_all

            scans, met = describe_all(
                volumes, names, noted, spacing=spacing, reference=common, seed=seed, executor=executor
            )
            problems.extend(met)
        if not (described or len(findings)):
            if any(problem.level == "invalid" for problem in problems):
                raise nothing_done("No case can be indexed.", problems)
            raise InputError(f"{cases} holds nothing for --input {input}.", "Leave out --input.")
        store_findings(findings, len(names), terms, append, seed)
        sources = {"source": Path(cases).resolve().name, "ontology": ontology and Path(ontology).name}
        return {**sources, "seed": int(seed), "scans": scans, "cases": names}

    write_index(Path(out), terms, fill)
    counts, has_scan = np.bincount(findings[:, 0], minlength=len(names)), np.isin(np.arange(len(names)), described)
    table = pl.DataFrame({"case": names, "findings": counts, "scan": has_scan})
    for what, has, way in (("terms", counts > 0, TERMS), ("scan", has_scan, IMAGE)):
        if has.any() and not has.all():
            cause = (
                f"{cases} has no {what} for {count(int((~has).sum()), 'case')}: {some(table['case'].filter(~has), 3)}."
            )
            problems.append(
                Problem(
                    "warning",
                    cause,
                    f"A search by {way} cannot find those cases. Give all files of a case the same name.",
                )
            )
    return output(table, problems)
