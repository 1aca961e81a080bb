"""Fusing several raters' label maps into one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from fairmark.api.baselines.output import BaselineOutput, nothing_done, output
from fairmark.baselines.segmentation.consensus import METHODS, Consensus, reconciled
from fairmark.baselines.segmentation.outlines import Outlines
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import in_order
from fairmark.io.arguments import PathLike, is_path
from fairmark.io.locking import locked
from fairmark.io.sources import is_single
from fairmark.io.volumes.writing import LabelFolder
from fairmark.parallel.executor import Executor, Progress, make_executor
from fairmark.tasks.segmentation.layout import CaseFiles, truth_cases


def fuse_labels(
    raters: Iterable[PathLike],
    *,
    out: PathLike,
    method: str = "majority",
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Fuse the label maps of several annotators or algorithms into one label map for each case.

    The result's table has each `case`, its `file`, its number of `raters`, the number of voxels that any rater has
    `labelled`, and the number in which the vote was `tied`.

    Args:
        raters: A file, folder or zip for each rater, in any layout that a ground truth can have.
        out: The folder for the label maps.
        method: "majority" or "staple".
        jobs: The number of threads.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of cases fused so far, and the total.

    Raises:
        InputError: No case can be fused. If only some cases fail, each is issued as InputWarning and kept in the
            result's `problems`.
    """
    paths = list(map(Path, [raters] if is_path(raters) else raters))  # type: ignore[arg-type]
    if (method := str(method).casefold()) not in METHODS:
        raise InputError(f"--method cannot be '{method}'.", f"Choose among {some(METHODS)}.")
    if len(paths) < 2 or len({path.resolve() for path in paths}) < len(paths):
        cause = "A rater is given twice." if paths[1:] else "A consensus needs two raters or more."
        raise InputError(cause, "Give each rater's folder once.")
    executor, problems = make_executor(jobs, progress, scheduler), list[Problem]()
    with locked(out):
        folder = LabelFolder(Path(out), paths, {"method": method, "raters": len(paths)})
        cases, rows, partial = _raters_by_case(paths, problems), [], list[str]()

        def one(given: tuple[str, list[CaseFiles]], threads: Executor) -> tuple[Consensus, list[Problem]] | Problem:
            case, files = given
            try:
                first = Outlines.read(files[0])
                others = threads.map(lambda rater: Outlines.read(rater, first.on), files[1:])
            except InputError as error:
                return Problem.lost(case, error)
            outlines, warnings = reconciled(case, [first, *others])
            return Consensus(outlines, method), warnings

        def write(given: tuple[str, list[CaseFiles]], outcome: tuple[Consensus, list[Problem]] | Problem) -> None:
            if isinstance(outcome, Problem):
                problems.append(outcome)
                return
            (case, files), (consensus, warnings) = given, outcome
            problems.extend(warnings)
            path = folder.write(case, consensus.layers(), consensus.grid)
            rows.append((case, str(path), len(files), consensus.drawn, consensus.tied))
            partial.extend(f"{structure} of {case} ({raters})" for structure, raters in consensus.fewest.items())

        executor.in_turn(one, list(cases.items()), write)
    if not rows:
        raise nothing_done("No case could be fused.", problems)
    table = pl.DataFrame(rows, ["case", "file", "raters", "labelled", "tied"], orient="row")
    if partial:
        cause = f"Not every rater has a file for {some(partial, 3)}."
        problems.append(
            Problem("warning", cause, "Only raters with a file vote. To vote against a structure, add an empty mask.")
        )
    if tied := table["tied"].sum():
        cause = f"The vote is tied in {tied:,} of the {table['labelled'].sum():,} voxels that were labelled."
        problems.append(Problem("warning", cause, "The lowest of the tied labels wins there, often the background."))
    return output(table, problems)


def _raters_by_case(paths: list[Path], problems: list[Problem]) -> Mapping[str, list[CaseFiles]]:
    found = {path: truth_cases(path) for path in paths}
    problems += [problem for _, warnings in found.values() for problem in warnings]
    if all(map(is_single, paths)):  # their names are the raters'
        files = [rater for cases, _ in found.values() for rater in cases.values()]
        return {next(iter(found[paths[0]][0])): files}
    names = in_order({case for cases, _ in found.values() for case in cases})
    by_case = {name: [cases[name] for cases, _ in found.values() if name in cases] for name in names}
    if all(len(files) == 1 for files in by_case.values()):
        raise InputError(
            f"No two raters share a case: {some(names, 4)}.", "Give each case the same name in every folder."
        )
    for path, (cases, _) in found.items():
        if lacking := [name for name in names if name not in cases]:
            cause = f"{path} lacks {count(len(lacking), 'case')}: {some(lacking, 3)}."
            problems.append(Problem("warning", cause, "The other raters decide those cases, even if only one is left."))
    return by_case
