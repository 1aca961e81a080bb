"""Reading a run a few topics at a time, so that a run that is grouped by topic is never held whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, Problem
from fairmark.core.inputs import Submission
from fairmark.parallel.executor import Executor
from fairmark.tasks.retrieval.reading.batch import Batch, run_starts
from fairmark.tasks.retrieval.reading.checks import ScorePattern, confirmed, several_tags
from fairmark.tasks.retrieval.reading.faults import FaultLog, LineFault
from fairmark.tasks.retrieval.reading.source import Piece, RowSource, sources_of

Result = TypeVar("Result")

_BUCKETS = 64  # topics that do not stand together are sorted into these, and each is then a batch
_FEW = 100_000  # rows, below which buckets share a batch


@dataclass
class RunReading(Generic[Result]):
    results: list[Result] = field(default_factory=list)  # one for each batch
    folds: dict[str, str] = field(default_factory=dict)  # by topic, for every topic of the run
    tag: str = ""  # of the last line
    problems: list[Problem] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    name: str = ""  # of its file, for messages


@dataclass(frozen=True)
class _Outcome(Generic[Result]):
    faults: Sequence[LineFault]
    topics: Sequence[str] = ()
    results: Sequence[Result] = ()
    refusals: Sequence[InputError] = ()  # raised by `work`; they count only if its topics prove whole
    held: Mapping[int, pl.DataFrame] = field(default_factory=dict)  # by bucket: topics that may go on elsewhere
    tags: Sequence[str] = ()
    patterns: Sequence[ScorePattern] = ()


class _ScatteredError(Exception):
    """A topic that was taken to be whole has turned up again."""


def read_run(
    run: Submission, work: Callable[[Batch], Result], executor: Executor, *, thorough: bool = False
) -> RunReading[Result]:
    """A run whose lines are grouped by topic is read 8 MB at a time, so a longer run needs no more memory. `--jobs`
    sets how many of those blocks are processed at once. Polars also uses its own threads, which the variable
    `POLARS_MAX_THREADS` limits.

    The qrels are held in memory completely. So is a run in any other order, and one in CSV, JSON, a workbook or a wide
    table with tabs. A pipe is first copied to a temporary file.
    """
    # `work` is applied to batches of whole topics. If `thorough`, faulty lines are listed as problems and not raised.
    reading, homes = RunReading[Result](), dict[str, str]()
    name = "The run" if run.name == "run" else f"The run {run.name}"
    for fold, part in run.parts.items():
        with sources_of(part, "run", name) as sources:
            for source in sources:
                in_file = _Reader(source, work, executor, thorough).read()
                if shared := min((topic for topic in in_file.folds if topic in homes), default=None):
                    raise InputError(
                        f"{homes[shared]} and {source.name} are parts of the run {run.name}, and both have the "
                        f"topic {shared}.",
                        "Give each topic in one part. If they are different runs, give each file separately: runs/*.",
                    )
                homes |= dict.fromkeys(in_file.folds, source.name)
                reading.folds |= dict.fromkeys(in_file.folds, fold)
                reading.results += in_file.results
                reading.problems += in_file.problems
                reading.paths += filter(None, [source.path])
                reading.tag, reading.name = in_file.tag, name if reading.name else source.name
    if not reading.folds and not any(problem.level == "error" for problem in reading.problems):
        raise InputError(f"{reading.name} is empty.", "Give a row for each document: topic Q0 document rank score tag.")
    return reading


@dataclass(frozen=True)
class _Reader(Generic[Result]):
    source: RowSource
    work: Callable[[Batch], Result]
    executor: Executor
    thorough: bool

    def read(self) -> RunReading[Result]:
        with suppress(_ScatteredError):
            return self._read(hold=False)
        return self._read(hold=True)

    def _read(self, *, hold: bool) -> RunReading[Result]:
        reading, log = RunReading[Result](), FaultLog(self.source, thorough=self.thorough)
        buckets: dict[int, list[pl.DataFrame]] = {}
        tags, refusals, patterns = list[str](), list[InputError](), list[ScorePattern]()

        def take(outcome: _Outcome[Result]) -> None:
            if not reading.folds.keys().isdisjoint(outcome.topics):
                raise _ScatteredError
            log.add(outcome.faults)
            reading.folds |= dict.fromkeys(outcome.topics, "")
            reading.results += outcome.results
            tags.extend(outcome.tags)
            patterns.extend(outcome.patterns)
            refusals.extend(outcome.refusals)
            for bucket, frame in outcome.held.items():
                buckets.setdefault(bucket, []).append(frame)

        self.executor.stream(partial(self._piece, hold=hold), self.source.pieces(), take)
        self.executor.stream(self._batch, _bucket_batches(buckets), take)
        if refusals:
            raise refusals[0]
        log.add(several_tags(tags))
        reading.problems, reading.tag = log.problems(confirmed(patterns)), tags[-1] if tags else ""
        return reading

    def _piece(self, piece: Piece, *, hold: bool) -> _Outcome[Result]:
        """Work on the topics that lie inside the piece. Its first and last may go on in the neighbours."""
        rows = piece()
        frame = rows.frame.rechunk()
        starts = run_starts(frame["topic"])
        if hold or len(starts) < 3 or frame["topic"].gather(starts[:1000]).is_duplicated().any():
            return _Outcome(rows.faults, held=_in_buckets(frame), tags=rows.tags)
        first, last = int(starts[1]), int(starts[-1])
        # Adding nothing copies the ids, which would otherwise keep the whole block in memory.
        edges = pl.concat([frame[:first], frame[last:]]).with_columns(pl.col("topic", "document") + "")
        outcome = self._batch(frame[first:last], starts[1:-1] - first)
        return replace(outcome, faults=[*rows.faults, *outcome.faults], held=_in_buckets(edges), tags=rows.tags)

    def _batch(self, frame: pl.DataFrame, starts: Ints | None = None) -> _Outcome[Result]:
        batch = Batch.of(frame, starts)
        outcome = _Outcome[Result](batch.repeats(self.source.unit), batch.topics, patterns=[ScorePattern.of(batch)])
        try:
            return replace(outcome, results=[self.work(batch)])
        except InputError as error:
            return replace(outcome, refusals=[InputError(error.cause, error.mend)])  # without the frames that it holds


def _in_buckets(frame: pl.DataFrame) -> dict[int, pl.DataFrame]:
    buckets = frame.with_columns(bucket=(pl.col("topic").hash() % _BUCKETS).cast(pl.UInt8))
    return {
        int(str(key[0])): rows for key, rows in buckets.partition_by("bucket", as_dict=True, include_key=False).items()
    }


def _bucket_batches(buckets: dict[int, list[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    frames: list[pl.DataFrame] = []
    for bucket in sorted(buckets):
        frames += buckets.pop(bucket)
        if not buckets or sum(map(len, frames)) >= _FEW:
            yield pl.concat(frames)
            frames = []
