"""Running an experiment's file."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fairmark.api.arguments import PathLike, make_workers, warn
from fairmark.core.columns import Records
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.parallel import all_cores
from fairmark.core.processes import Died, Processes
from fairmark.descriptors.cache import cache_folder
from fairmark.experiments import overview, tables
from fairmark.experiments.fitting import Failure
from fairmark.experiments.grid import Cell, Grid, make_grid
from fairmark.experiments.outcomes import Outcome
from fairmark.experiments.schedule import DIED, Schedule, Watch
from fairmark.experiments.scoring import Scoring, score_collection
from fairmark.formats import results
from fairmark.formats.experiment_file import read_experiment
from fairmark.formats.experiments import Home
from fairmark.formats.text import read_text
from fairmark.report.blocks import Block
from fairmark.report.terminal import as_text


class Experiment:
    """What `run_experiment` gives. `print` shows the tables.

    Attributes:
        results: Each collection's result folder, by name.
        report: The path of the page on them all; None after a dry run.
        problems: What was met on the way.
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
    progress: Watch | None = None,
) -> Experiment:
    """Run annotation models on collections and descriptors, and compare them. Finished work is not done again.

    Args:
        file: The experiment's TOML file.
        out: The folder of the results. By default the file's name with -results, beside it.
        data: Where the file's paths start. By default its own folder.
        dry_run: Only check the file, and list what is left to do.
        fresh: Do all again.
        cache: A folder in which to keep features for the next time, or False for none.
        jobs: How many processes work at once; by default one a core. With 1, all is done in this one.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the stage, how much of it is done and of how much, and the seconds left or None.

    Raises:
        InputError: The file cannot be used, or every cell has failed. A cell that fails among others is issued as
            InputWarning and kept in the result's `problems`.
    """
    path, workers = (
        Path(file),
        make_workers(all_cores() if jobs is None else jobs, None, None if dry_run else scheduler),
    )
    home = Home(path.with_name(f"{path.stem}-results") if out is None else Path(out))
    read = read_experiment(path, None if data is None else Path(data))
    home.check()
    for name in read.collections:
        results.check_destination(home.folder / name)
    grid, watch = make_grid(read), progress or (lambda *_: None)
    if dry_run:
        finished = {cell: 0 if fresh else sum(map(bool, _facts(home, cell))) for cell in grid.cells}
        experiment = Experiment(overview.plan(finished), tables.cell_records([], {}), {}, None, grid.problems)
    else:
        home.open(fresh=fresh)
        with Processes(workers.jobs, in_place=workers.jobs == 1, scheduler=workers.scheduler) as processes:
            failures = Schedule(home, processes, cache_folder(cache), watch).run(grid.cells)
            outcomes = _score(home, grid, failures, processes, watch)
        experiment = _finish(home, grid, outcomes, failures)
    warn(experiment.problems)
    return experiment


def _facts(home: Home, cell: Cell) -> list[Any]:
    return [answer and answer.facts for answer in (home.answer(cell.key(fold)) for fold in cell.division.folds)]


def _score(home: Home, grid: Grid, failures: dict[Cell, Failure], processes: Processes, watch: Watch) -> list[Outcome]:
    """The cells of a collection that cannot be scored join the failures."""
    jobs, found = {}, {}
    for division in grid.divisions:
        cells = [cell for cell in grid.cells if cell.division is division]
        if facts := {cell: _facts(home, cell) for cell in cells if cell not in failures}:
            problems = [*division.problems, *_failed({c: failures[c] for c in cells if c in failures}), *_met(facts)]
            jobs[Scoring.of(home, grid, division, list(facts), problems)] = division, facts
    watch("Scoring and ranking", 0, len(jobs), None)
    for done, (job, findings) in enumerate(processes.each(score_collection, jobs), 1):
        if isinstance(findings, dict):
            found[job] = Outcome(*jobs[job], findings)
        else:
            failures |= dict.fromkeys(jobs[job][1], DIED if isinstance(findings, Died) else Failure.of(findings))
        watch("Scoring and ranking", done, len(jobs), None)
    return [found[job] for job in jobs if job in found]


def _failed(failures: Mapping[Cell, Failure]) -> Iterator[Problem]:
    """Cells that fail alike share a message."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for cell, failure in failures.items():
        alike.setdefault((cell.division.name, failure.cause, failure.mend), []).append(cell.name)
    for (collection, cause, mend), names in alike.items():
        yield Problem("invalid", f"{some(names)} failed on {collection}: {cause}.", mend, algorithm=names[0])


def _met(facts: Mapping[Cell, Sequence[Any]]) -> list[Problem]:
    """What describing and fitting have found, however long ago."""
    folds = [(cell, fold) for cell, own in facts.items() for fold in filter(None, own)]
    found = [Problem(**problem) for _, fold in folds for problem in fold["problems"]]
    mend = "Its scores count all the same."
    found += [
        Problem("warning", f"{cell.name} gave a {said}", mend) for cell, fold in folds for said in fold["warnings"]
    ]
    return list(dict.fromkeys(found))


def _finish(home: Home, grid: Grid, outcomes: Sequence[Outcome], failures: Mapping[Cell, Failure]) -> Experiment:
    problems = [*grid.problems, *_failed(failures)]
    for outcome in outcomes:
        problems += [*_met(outcome.facts), *(Problem(**problem) for problem in outcome.findings["problems"])]
    problems = list(dict.fromkeys(problems))
    log = "".join(f"{c.name} on {c.division.name}: {own.cause}\n{own.traceback}\n" for c, own in failures.items())
    record = {
        "finished": not failures,
        "inputs": results.hashes([grid.file.path]),
        "experiment": read_text(grid.file.path),
        "collections": [outcome.name for outcome in outcomes],
    }
    written = {"cells": tables.cell_records(outcomes, failures), "folds": tables.fold_records(outcomes)}
    home.write(written, overview.page(grid, outcomes, problems) if outcomes else None, log, record)
    if not outcomes:
        first = next(_failed(failures))
        others = f" So did the other {count(len(failures) - 1, 'cell')}." * (len(failures) > 1)
        raise InputError(f"Nothing could be scored. {first.cause}{others}", first.mend)
    if not failures:
        shutil.rmtree(home.features, ignore_errors=True)
    folders = {outcome.name: home.folder / outcome.name for outcome in outcomes}
    cells = tables.cell_records(outcomes, failures)
    return Experiment(overview.in_brief(outcomes), cells, folders, home.folder / "report.html", problems)
