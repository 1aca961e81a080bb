"""Reading a run a few topics at a time, so that one whose topics stand together is never held whole."""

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
from fairmark.core.parallel import Workers
from fairmark.core.task import Submission
from fairmark.formats.retrieval.batch import Batch, run_starts
from fairmark.formats.retrieval.doubts import several_tags
from fairmark.formats.retrieval.faults import Fault, FaultLog
from fairmark.formats.retrieval.source import Piece, Source, sources_of

Result = TypeVar("Result")

_SHELVES = 64  # topics that do not stand together are sorted onto these, and each is then a batch
_FEW = 100_000  # rows, below which shelves share a batch


@dataclass
class Reading(Generic[Result]):
    results: list[Result] = field(default_factory=list)  # one for each batch
    folds: dict[str, str] = field(default_factory=dict)  # by topic, for every topic of the run
    tag: str = ""  # of the last line
    problems: list[Problem] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    name: str = ""  # of its file, for messages


@dataclass(frozen=True)
class _Done(Generic[Result]):
    faults: Sequence[Fault]
    topics: Sequence[str] = ()
    results: Sequence[Result] = ()
    refusals: Sequence[InputError] = ()  # by the work; they hold only once its topics have proved whole
    held: Mapping[int, pl.DataFrame] = field(default_factory=dict)  # by shelf: topics that may go on elsewhere
    tags: Sequence[str] = ()


class _ScatteredError(Exception):
    """A topic that was taken to be whole has turned up again."""


def read_run(
    run: Submission, work: Callable[[Batch], Result], workers: Workers, *, thorough: bool = False
) -> Reading[Result]:
    """`work` done on batches that hold each topic once and whole. A thorough reading lists faulty lines as problems."""
    reading, homes = Reading[Result](), dict[str, str]()
    name = "The run" if run.name == "run" else f"The run {run.name}"
    for fold, part in run.parts.items():
        with sources_of(part, "run", name) as sources:
            for source in sources:
                own = _Reader(source, work, workers, thorough).read()
                if shared := min((topic for topic in own.folds if topic in homes), default=None):
                    raise InputError(
                        f"{homes[shared]} and {source.name} are parts of the run {run.name}, and both have the "
                        f"topic {shared}.",
                        "Give each topic in one part. If they are different runs, give each file by itself: runs/*.",
                    )
                homes |= dict.fromkeys(own.folds, source.name)
                reading.folds |= dict.fromkeys(own.folds, fold)
                reading.results += own.results
                reading.problems += own.problems
                reading.paths += filter(None, [source.path])
                reading.tag, reading.name = own.tag, name if reading.name else source.name
    if not reading.folds and not any(problem.level == "error" for problem in reading.problems):
        raise InputError(f"{reading.name} is empty.", "Give a row for each document: topic Q0 document rank score tag.")
    return reading


@dataclass(frozen=True)
class _Reader(Generic[Result]):
    source: Source
    work: Callable[[Batch], Result]
    workers: Workers
    thorough: bool

    def read(self) -> Reading[Result]:
        with suppress(_ScatteredError):
            return self._read(hold=False)
        return self._read(hold=True)

    def _read(self, *, hold: bool) -> Reading[Result]:
        reading, log = Reading[Result](), FaultLog(self.source, thorough=self.thorough)
        shelves: dict[int, list[pl.DataFrame]] = {}
        tags, refusals = list[str](), list[InputError]()

        def take(done: _Done[Result]) -> None:
            if not reading.folds.keys().isdisjoint(done.topics):
                raise _ScatteredError
            log.add(done.faults)
            reading.folds |= dict.fromkeys(done.topics, "")
            reading.results += done.results
            tags.extend(done.tags)
            refusals.extend(done.refusals)
            for shelf, frame in done.held.items():
                shelves.setdefault(shelf, []).append(frame)

        self.workers.stream(partial(self._piece, hold=hold), self.source.pieces(), take)
        self.workers.stream(self._batch, _emptied(shelves), take)
        if refusals:
            raise refusals[0]
        log.add(several_tags(tags))
        reading.problems, reading.tag = log.problems(), tags[-1] if tags else ""
        return reading

    def _piece(self, piece: Piece, *, hold: bool) -> _Done[Result]:
        """Work on the topics that lie inside the piece. Its first and last may go on in the neighbours."""
        rows = piece()
        frame = rows.frame.rechunk()
        starts = run_starts(frame["topic"])
        if hold or len(starts) < 3 or frame["topic"].gather(starts[:1000]).is_duplicated().any():
            return _Done(rows.faults, held=_shelved(frame), tags=rows.tags)
        first, last = int(starts[1]), int(starts[-1])
        # Adding nothing copies the ids, which would otherwise keep the whole block in memory.
        edges = pl.concat([frame[:first], frame[last:]]).with_columns(pl.col("topic", "document") + "")
        done = self._batch(frame[first:last], starts[1:-1] - first)
        return replace(done, faults=[*rows.faults, *done.faults], held=_shelved(edges), tags=rows.tags)

    def _batch(self, frame: pl.DataFrame, starts: Ints | None = None) -> _Done[Result]:
        batch = Batch.of(frame, starts)
        done = _Done[Result](batch.repeats(self.source.unit), batch.topics)
        try:
            return replace(done, results=[self.work(batch)])
        except InputError as error:
            return replace(done, refusals=[InputError(error.cause, error.mend)])  # without the frames that it holds


def _shelved(frame: pl.DataFrame) -> dict[int, pl.DataFrame]:
    shelves = frame.with_columns(shelf=(pl.col("topic").hash() % _SHELVES).cast(pl.UInt8))
    return {
        int(str(key[0])): own for key, own in shelves.partition_by("shelf", as_dict=True, include_key=False).items()
    }


def _emptied(shelves: dict[int, list[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    frames: list[pl.DataFrame] = []
    for shelf in sorted(shelves):
        frames += shelves.pop(shelf)
        if not shelves or sum(map(len, frames)) >= _FEW:
            yield pl.concat(frames)
            frames = []
