"""Each fold of each cell is saved as soon as it is finished. A run that is stopped or killed therefore loses only the
folds in progress, and the next run continues from there.

The next run also repeats any work whose input has changed: the labels, an image, a setting, the seed, fairmark's
version, or your code. Your code means the module that `use` names, and everything that it imports from the same folder.
A model that is edited during a run fails its cell. Other files that your code reads, such as weights, are not tracked,
so pass --fresh after changing them.

If a cell fails or its process dies, it is reported and the other cells continue. The exit status is then 3, as it is
when an image cannot be read.
"""

from __future__ import annotations

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from fairmark.baselines.annotation.stores import DescriptorError, write_store
from fairmark.core.errors import ClusterError, InputError, WorkerDiedError
from fairmark.io.features import holds_features
from fairmark.io.plugins import fault_in
from fairmark.parallel.processes import Processes, WorkerDied
from fairmark.study.experiments.fitting import Failure, FittingJob, fit_and_predict
from fairmark.study.experiments.folder import ExperimentFolder
from fairmark.study.experiments.grid import GridCell
from fairmark.study.experiments.partition import Fold
from fairmark.study.experiments.sources import FeatureSource

StageProgress = Callable[[str, int, int, float | None], None]  # stage, done, total and seconds left
FITTING = "Fitting"
DIED = Failure("its process died", "It may have run out of memory: pass fewer --jobs, or keep fewer regions.")


@dataclass(frozen=True)
class Schedule:
    folder: ExperimentFolder
    processes: Processes
    cache: Path | None
    progress: StageProgress

    def run(self, cells: Sequence[GridCell]) -> dict[GridCell, Failure]:
        """A cell that fails on one fold is not tried on the others."""
        todo, seconds = list[tuple[int, GridCell, Fold]](), defaultdict[GridCell, list[float]](list)
        for cell in cells:
            for place, fold in enumerate(cell.partition.folds):
                if prediction := self.folder.prediction(cell.key(fold)):
                    seconds[cell].append(prediction.metadata["fit_seconds"] + prediction.metadata["predict_seconds"])
                else:
                    todo.append((place, cell, fold))
        # Every cell's first fold comes first: faults show early, and the time that is left is soon known.
        todo.sort(key=lambda item: item[0])
        sources = {source.key: source for _, cell, _ in todo for source in cell.sources}
        faults = {key: fault for key, source in sources.items() if (fault := self._describe(source))}
        failures = {cell: faults[used.key] for _, cell, _ in todo for used in cell.sources if used.key in faults}
        total = sum(len(cell.partition.folds) for cell in cells)
        self._fit([(cell, fold) for _, cell, fold in todo if cell not in failures], total, seconds, failures)
        return failures

    def _describe(self, source: FeatureSource) -> Failure | None:
        path, started = self.folder.features / source.key, time.monotonic()
        if holds_features(path):
            return None

        def show(done: int, total: int) -> None:
            left = (time.monotonic() - started) / done * (total - done) if done > 10 else None
            self.progress(f"Describing {source.partition.name} by {source.name}", done, total, left)

        try:
            with redirect_stdout(sys.stderr):
                executor = replace(self.processes.executor, progress=show)
                write_store(path, source.reduction, source.fill(self.cache, self.folder.features / "own", executor))
        except DescriptorError as error:
            fault = f"{error}: {fault_in(error.__cause__)}" if error.__cause__ else str(error)
            return Failure(f"the descriptor {source.name} {fault}", traceback=Failure.of(error).traceback)
        except InputError as error:
            if isinstance(error, ClusterError) and not isinstance(error, WorkerDiedError):
                raise
            return Failure.of(error)
        return None

    def _fit(
        self,
        todo: Sequence[tuple[GridCell, Fold]],
        total: int,
        seconds: dict[GridCell, list[float]],
        failures: dict[GridCell, Failure],
    ) -> None:
        left, executor = Counter(cell for cell, _ in todo), self.processes.executor
        threads = 1 if executor.scheduler else max(1, executor.jobs // max(1, len(todo)))
        owners: dict[FittingJob, tuple[GridCell, Fold]] = {}

        def fittings() -> Iterator[FittingJob]:
            for cell, fold in todo:
                if cell not in failures:
                    job = FittingJob.of(self.folder, cell, fold, threads)
                    owners[job] = cell, fold
                    yield job

        def show() -> None:
            stage = FITTING + f" ({len(failures)} failed)" * bool(failures)
            self.progress(stage, total - left.total(), total, _seconds_left(left, seconds, self.processes.width))

        if todo:
            show()
        for job, outcome in self.processes.each(fit_and_predict, fittings()):
            cell, fold = owners.pop(job)
            if isinstance(outcome, float):
                seconds[cell].append(outcome)
                left[cell] = max(0, left[cell] - 1)
            else:
                fault = DIED if isinstance(outcome, WorkerDied) else outcome
                where = f"on fold {fold.name}, " * (len(cell.partition.folds) > 1)
                failures.setdefault(cell, replace(fault, cause=where + fault.cause))
                left[cell] = 0
            show()


def _seconds_left(left: Counter[GridCell], seconds: dict[GridCell, list[float]], width: int) -> float | None:
    """A cell that has not run is taken to be like the others of its model, or else like all but the controls."""
    known = {cell: fmean(times) for cell, times in seconds.items() if times}
    by_model: dict[object, list[float]] = defaultdict(list)
    for cell, mean in known.items():
        by_model[cell.model.fingerprint].append(mean)
    usual = [mean for cell, mean in known.items() if cell.sources]
    if not (usual and left.total()):
        return None
    costs = (folds * known.get(cell, fmean(by_model[cell.model.fingerprint] or usual)) for cell, folds in left.items())
    return sum(costs) / min(width, left.total())
