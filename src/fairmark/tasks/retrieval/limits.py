"""A challenge's limits on runs, and the thorough reading that checks them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Message, Problem, as_safe, count, safe_to_show, some
from fairmark.core.inputs import Submission
from fairmark.core.names import in_order
from fairmark.io.arguments import is_frame
from fairmark.io.sheets import parse_sheet
from fairmark.io.sources import File, is_single, single_file
from fairmark.io.tables import columns_of, without_markup
from fairmark.tasks.base import Job
from fairmark.tasks.retrieval.matching import Found, finder, match_of
from fairmark.tasks.retrieval.reading.batch import Batch
from fairmark.tasks.retrieval.reading.blocks import Text
from fairmark.tasks.retrieval.reading.layouts import HEADINGS
from fairmark.tasks.retrieval.reading.memory import as_ids
from fairmark.tasks.retrieval.reading.runs import read_run
from fairmark.tasks.retrieval.teams import teams_of
from fairmark.tasks.retrieval.topics import Topics

_HEADINGS = {"id": HEADINGS["document"]}


@dataclass(frozen=True)
class _Seen:
    """What one batch shows of the limits."""

    found: Found | None
    too_deep: dict[str, int]
    foreign: pl.DataFrame  # the first few documents that are not in the collection, with their lines
    foreign_count: int


@dataclass(frozen=True, eq=False)
class SubmissionLimits:
    depth: int | None = None  # documents per topic
    runs: int | None = None  # per team
    documents: pl.Series | None = None  # the collection's ids, sorted
    complete: bool = False  # every topic must be answered

    def of_teams(self, job: Job) -> Iterator[Problem]:
        """Without a column of teams, the runs are one team's."""
        teams = Counter(teams_of(job) or [""] * len(job.submissions))
        for team, runs in teams.items():
            if self.runs is not None and runs > self.runs:
                who = f"The team {team} has" if team else "There are"
                yield Problem("error", f"{who} {runs} runs, and the limit is {self.runs}.", "Submit fewer runs.")

    @safe_to_show()
    def check(self, run: Submission, topics: Topics | None, version: int, job: Job) -> list[Problem]:
        """Without `topics`, as when the judgements cannot be read, the run is checked by itself."""
        find = finder(topics.judgements, version) if topics else None
        reading = read_run(run, lambda batch: self._see(batch, find and find(batch)), job.executor, thorough=True)
        problems, lacking = as_safe(reading.problems), list[str]()
        if topics:
            matched = match_of(
                reading, [seen.found for seen in reading.results if seen.found], topics.judgements, version
            )
            problems = topics.problems_of(matched, partial=job.partial)
            lacking = [topic for topic in topics.names if topic not in reading.folds]
        broken = self._broken(reading.name, reading.results, lacking)
        return [*problems, *as_safe(broken)]

    def _see(self, batch: Batch, found: Found | None) -> _Seen:
        deep = np.flatnonzero(batch.sizes > self.depth).tolist() if self.depth else []
        foreign = batch.frame.clear()
        if self.documents is not None:
            places = self.documents.search_sorted(batch.documents).clip(0, len(self.documents) - 1)
            foreign = batch.frame.filter(self.documents.gather(places) != batch.documents)
        first = foreign.sort("line").head(3).select("line", pl.col("document") + "")
        return _Seen(found, {batch.topics[t]: int(batch.sizes[t]) for t in deep}, first, len(foreign))

    def _broken(self, name: str, batches: list[_Seen], lacking: list[str]) -> Iterator[Problem]:
        if deep := {topic: size for seen in batches for topic, size in seen.too_deep.items()}:
            sizes = some(f"{topic} has {deep[topic]:,}" for topic in in_order(list(deep)))
            cause = f"{name} passes the limit of {self.depth:,} documents in {count(len(deep), 'topic')}: {sizes}."
            yield Problem("error", cause, f"Keep the best {self.depth:,} of each topic.")
        if total := sum(seen.foreign_count for seen in batches):
            first = pl.concat(seen.foreign for seen in batches).sort("line").head(3).rows()
            examples = some(f"{document} (line {line})" if line else document for line, document in first)
            lines = f"{name} has {count(total, 'line')} whose document is not in"
            in_challenge = f"{lines} the collection, such as {examples}."
            cause = Message("{} {documents}, such as {}.", lines, examples, for_entrants=in_challenge)
            yield Problem("error", cause, "Use only ids from the collection.")
        if self.complete and lacking:
            yield Problem("error", f"{name} does not answer every topic.", "The challenge asks for all of them.")


def read_documents(given: Path | Iterable[object]) -> pl.Series:
    """In the file of `--documents`, the id is the first field of each line. If the file has a header with one of the
    headings for a document, that column is used instead.
    """
    # The ids are returned sorted.
    if isinstance(given, Path):
        with closing(Text(File(given, (given.name,)) if is_single(given) else single_file(given))) as text:
            parts = _ids_in(text)
    else:
        if is_frame(given):
            raise InputError("documents is a data frame.", "Give its column of ids.")
        parts = [as_ids(list(given), "document", "documents")]
    if not sum(map(len, parts)):
        raise InputError(Message("{documents} {} is empty.", given), "List the collection's ids, one per line.")
    return pl.concat(parts).sort()


def _ids_in(text: Text) -> list[pl.Series]:
    blocks = (block.data.decode() for block in text.blocks())
    first = without_markup(next(blocks, ""))
    start = (re.split(r"[,;\t|]", line) for line in first[:10_000].split("\n")[:5])
    if any(cells[1:] and _is_header(cells) for cells in start):
        sheet = parse_sheet(text.name, "".join([first, *blocks]), _is_header)
        ids = list(sheet.columns.values())[columns_of(list(sheet.columns), _HEADINGS).get("id", 0)]
        return [ids.filter(ids != "")]
    lines = (pl.Series([block]).str.split("\n")[0] for block in chain([first], blocks))
    return [part.str.extract(r'^[\s,;]*"?([^\s,;"]+)').drop_nulls() for part in lines]


def _is_header(cells: list[str]) -> bool:
    return bool(columns_of(cells, _HEADINGS))
