"""Running an experiment's file."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.baselines.descriptors.cache import cache_folder
from fairmark.core.columns import Records
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io import results
from fairmark.io.arguments import PathLike, warn
from fairmark.io.locking import locked
from fairmark.io.text import read_text
from fairmark.parallel.executor import all_cores, make_executor
from fairmark.parallel.processes import Processes, WorkerDied
from fairmark.report.blocks import Block
from fairmark.report.terminal import as_text
from fairmark.study.experiments import overview, tables
from fairmark.study.experiments.file import read_experiment
from fairmark.study.experiments.fitting import Failure
from fairmark.study.experiments.folder import ExperimentFolder
from fairmark.study.experiments.grid import ExperimentGrid, GridCell, make_grid
from fairmark.study.experiments.schedule import DIED, Schedule, StageProgress
from fairmark.study.experiments.scoring import ScoringJob, score_collection
from fairmark.study.experiments.tables import CollectionResult


class Experiment:
    """The result of `run_experiment`. Printing it shows the tables.

    Attributes:
        results: The result folder of each collection, by name.
        report: The path of the experiment's report, or None after a dry run.
        problems: Warnings and failures raised during the run.
    """

    def __init__(
        self,
        blocks: Sequence[Block],
        cells: Records,
        results: Mapping[str, Path],
        report: Path | None,
        problems: Sequence[Problem],
    ) -> None:
        self._blocks, self._cells = blocks, cells.frame()
        self.results, self.report, self.problems = dict(results), report, tuple(problems)

    def table(self) -> pl.DataFrame:
        """The rows of `cells.csv`."""
        return self._cells

    def text(self, *, width: int = 120) -> str:
        """What the command prints, cut into parts of at most `width` characters."""
        return as_text(self._blocks, width=width, bold=str)

    def __repr__(self) -> str:
        return self.text()


def run_experiment(
    file: PathLike,
    *,
    out: PathLike | None = None,
    data: PathLike | None = None,
    dry_run: bool = False,
    fresh: bool = False,
    cache: PathLike | bool = True,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: StageProgress | None = None,
) -> Experiment:
    """Run annotation models on collections and descriptors, and compare them. Finished work is not repeated.

    Args:
        file: The experiment's TOML file.
        out: The folder for the results. Default: FILE-results, next to the file.
        data: The folder from which the file's paths start. Default: the file's own folder.
        dry_run: Only check the file, and list the work that is left to do.
        fresh: Repeat all the work, including what is finished.
        cache: A folder in which features are cached, or False for no cache.
        jobs: The number of processes. Default: one for each core. With 1, no other process is started, so a debugger
            can follow the work.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the name of the stage, the amount done, the total, and the seconds left
            or None.

    Raises:
        InputError: The file cannot be used, or every cell has failed. If only some cells fail, each is issued as
            InputWarning and kept in the result's `problems`.
    """
    path = Path(file)
    executor = make_executor(all_cores() if jobs is None else jobs, None, None if dry_run else scheduler)
    folder = ExperimentFolder(path.with_name(f"{path.stem}-results") if out is None else Path(out))
    read = read_experiment(path, None if data is None else Path(data))
    folder.check()
    for name in read.collections:
        results.check_destination(folder.path / name)
    grid = make_grid(read)
    if dry_run:
        finished = {cell: 0 if fresh else sum(map(bool, _metadata(folder, cell))) for cell in grid.cells}
        experiment = Experiment(overview.plan(finished), tables.cell_records([], {}), {}, None, grid.problems)
    else:
        with locked(folder.path):
            folder.open(fresh=fresh)
            with Processes(executor) as processes:
                schedule = Schedule(folder, processes, cache_folder(cache), progress or (lambda *_: None))
                failures = schedule.run(grid.cells)
                outcomes = _score(schedule, grid, failures)
            experiment = _finish(folder, grid, outcomes, failures)
    warn(experiment.problems)
    return experiment


def _metadata(folder: ExperimentFolder, cell: GridCell) -> list[Any]:
    predictions = (folder.prediction(cell.key(fold)) for fold in cell.partition.folds)
    return [prediction and prediction.metadata for prediction in predictions]


def _score(schedule: Schedule, grid: ExperimentGrid, failures: dict[GridCell, Failure]) -> list[CollectionResult]:
    """The cells of a collection that cannot be scored join the failures."""
    folder, jobs, found = schedule.folder, {}, {}
    for partition in grid.partitions:
        cells = [cell for cell in grid.cells if cell.partition is partition]
        if metadata := {cell: _metadata(folder, cell) for cell in cells if cell not in failures}:
            failed = {cell: failures[cell] for cell in cells if cell in failures}
            problems = [*partition.problems, *_failed(failed), *_stored_problems(metadata)]
            jobs[ScoringJob.of(folder, grid, partition, list(metadata), problems)] = partition, metadata
    schedule.progress("Scoring and ranking", 0, len(jobs), None)
    for done, (job, findings) in enumerate(schedule.processes.each(score_collection, jobs), 1):
        if isinstance(findings, dict):
            found[job] = CollectionResult(*jobs[job], findings)
        else:
            failures |= dict.fromkeys(jobs[job][1], DIED if isinstance(findings, WorkerDied) else Failure.of(findings))
        schedule.progress("Scoring and ranking", done, len(jobs), None)
    return [found[job] for job in jobs if job in found]


def _failed(failures: Mapping[GridCell, Failure]) -> Iterator[Problem]:
    """Cells that fail alike share a message."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for cell, failure in failures.items():
        alike.setdefault((cell.partition.name, failure.cause, failure.mend), []).append(cell.name)
    for (collection, cause, mend), names in alike.items():
        yield Problem("invalid", f"{some(names)} failed on {collection}: {cause}.", mend, algorithm=names[0])


def _stored_problems(metadata: Mapping[GridCell, Sequence[Any]]) -> list[Problem]:
    """The problems that describing and fitting stored, in this run or an earlier one."""
    folds = [(cell, fold) for cell, by_fold in metadata.items() for fold in filter(None, by_fold)]
    found = [Problem.from_json(problem) for _, fold in folds for problem in fold["problems"]]
    mend = "Its scores are still used."
    found += [
        Problem("warning", f"{cell.name} gave a {text}", mend) for cell, fold in folds for text in fold["warnings"]
    ]
    return list(dict.fromkeys(found))


def _finish(
    folder: ExperimentFolder,
    grid: ExperimentGrid,
    outcomes: Sequence[CollectionResult],
    failures: Mapping[GridCell, Failure],
) -> Experiment:
    problems = [*grid.problems, *_failed(failures)]
    for outcome in outcomes:
        problems += [*_stored_problems(outcome.metadata), *map(Problem.from_json, outcome.findings["problems"])]
    problems = list(dict.fromkeys(problems))
    log = "".join(f"{c.name} on {c.partition.name}: {why.cause}\n{why.traceback}\n" for c, why in failures.items())
    record = {
        "finished": not failures,
        "inputs": results.hashes([grid.file.path]),
        "experiment": read_text(grid.file.path),
        "collections": [outcome.name for outcome in outcomes],
    }
    written = {"cells": tables.cell_records(outcomes, failures), "folds": tables.fold_records(outcomes)}
    folder.write(written, overview.page(grid, outcomes, problems) if outcomes else None, log, record)
    if not outcomes:
        first = next(_failed(failures))
        others = f" So did the other {count(len(failures) - 1, 'cell')}." * (len(failures) > 1)
        raise InputError(f"Nothing could be scored. {first.cause}{others}", first.mend)
    if not failures:
        shutil.rmtree(folder.features, ignore_errors=True)
    folders = {outcome.name: folder.path / outcome.name for outcome in outcomes}
    return Experiment(overview.in_brief(outcomes), written["cells"], folders, folder.path / "report.html", problems)
