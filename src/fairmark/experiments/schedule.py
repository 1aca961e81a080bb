"""Doing what is not yet done: first the features, and then the folds."""

from __future__ import annotations

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from fairmark.baselines.annotation.stores import DescriptorError, write_store
from fairmark.core.errors import ClusterError, InputError, WorkerDiedError
from fairmark.core.parallel import Workers
from fairmark.core.processes import Died, Processes
from fairmark.experiments.division import Fold
from fairmark.experiments.fitting import Failure, Fitting, fit_and_predict
from fairmark.experiments.grid import Cell
from fairmark.experiments.sources import Source
from fairmark.formats.experiments import Home
from fairmark.formats.features import holds_features
from fairmark.formats.plugins import fault_in

Watch = Callable[[str, int, int, float | None], None]  # the stage, what is done of how much, and the seconds left
FITTING = "Fitting"
DIED = Failure("its process died", "It may have run out of memory: pass fewer --jobs, or keep fewer regions.")


@dataclass(frozen=True)
class Schedule:
    home: Home
    processes: Processes
    cache: Path | None
    watch: Watch

    def run(self, cells: Sequence[Cell]) -> dict[Cell, Failure]:
        """A cell that fails on one fold is not tried on the others."""
        todo, seconds = list[tuple[int, Cell, Fold]](), defaultdict[Cell, list[float]](list)
        for cell in cells:
            for place, fold in enumerate(cell.division.folds):
                if answer := self.home.answer(cell.key(fold)):
                    seconds[cell].append(answer.facts["fit_seconds"] + answer.facts["predict_seconds"])
                else:
                    todo.append((place, cell, fold))
        # Every cell's first fold comes first: faults show early, and the time that is left is soon known.
        todo.sort(key=lambda item: item[0])
        sources = {source.key: source for _, cell, _ in todo for source in cell.sources}
        faults = {key: fault for key, source in sources.items() if (fault := self._describe(source))}
        failures = {cell: faults[own.key] for _, cell, _ in todo for own in cell.sources if own.key in faults}
        total = sum(len(cell.division.folds) for cell in cells)
        self._fit([(cell, fold) for _, cell, fold in todo if cell not in failures], total, seconds, failures)
        return failures

    def _describe(self, source: Source) -> Failure | None:
        path, started = self.home.features / source.key, time.monotonic()
        if holds_features(path):
            return None

        def show(done: int, total: int) -> None:
            left = (time.monotonic() - started) / done * (total - done) if done > 10 else None
            self.watch(f"Describing {source.division.name} by {source.name}", done, total, left)

        try:
            with redirect_stdout(sys.stderr):
                workers = Workers(self.processes.jobs, show, self.processes.scheduler)
                write_store(path, source.trim, source.fill(self.cache, self.home.features / "own", workers))
        except DescriptorError as error:
            fault = f"{error}: {fault_in(error.__cause__)}" if error.__cause__ else str(error)
            return Failure(f"the descriptor {source.name} {fault}", traceback=Failure.of(error).traceback)
        except WorkerDiedError as error:
            return Failure.of(error)
        except ClusterError:
            raise
        except InputError as error:
            return Failure.of(error)
        return None

    def _fit(
        self,
        todo: Sequence[tuple[Cell, Fold]],
        total: int,
        seconds: dict[Cell, list[float]],
        failures: dict[Cell, Failure],
    ) -> None:
        left = Counter(cell for cell, _ in todo)
        threads = 1 if self.processes.scheduler else max(1, self.processes.jobs // max(1, len(todo)))
        owners: dict[Fitting, tuple[Cell, Fold]] = {}

        def fittings() -> Iterator[Fitting]:
            for cell, fold in todo:
                if cell not in failures:
                    job = Fitting.of(self.home, cell, fold, threads)
                    owners[job] = cell, fold
                    yield job

        def show() -> None:
            stage = FITTING + f" ({len(failures)} failed)" * bool(failures)
            self.watch(stage, total - left.total(), total, _seconds_left(left, seconds, self.processes.width))

        if todo:
            show()
        for job, outcome in self.processes.each(fit_and_predict, fittings()):
            cell, fold = owners.pop(job)
            if isinstance(outcome, float):
                seconds[cell].append(outcome)
                left[cell] = max(0, left[cell] - 1)
            else:
                fault = DIED if isinstance(outcome, Died) else outcome
                where = f"on fold {fold.name}, " * (len(cell.division.folds) > 1)
                failures.setdefault(cell, Failure(where + fault.cause, fault.mend, fault.traceback))
                left[cell] = 0
            show()


def _seconds_left(left: Counter[Cell], seconds: dict[Cell, list[float]], jobs: int) -> float | None:
    """A cell that has not run is taken to be like the others of its model, or else like all but the controls."""
    known = {cell: fmean(own) for cell, own in seconds.items() if own}
    by_model: dict[object, list[float]] = defaultdict(list)
    for cell, own in known.items():
        by_model[cell.model.fingerprint].append(own)
    usual = [own for cell, own in known.items() if cell.sources]
    if not (usual and left.total()):
        return None
    costs = (folds * known.get(cell, fmean(by_model[cell.model.fingerprint] or usual)) for cell, folds in left.items())
    return sum(costs) / min(jobs, left.total())
