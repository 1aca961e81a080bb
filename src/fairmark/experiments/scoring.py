"""From a collection's pooled answers to its result folder, and to what the experiment's report says of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.api.outcome import Ranking
from fairmark.baselines.annotation.words import highest
from fairmark.core.arrays import Floats
from fairmark.core.columns import Records
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.scores import Scores
from fairmark.core.strata import find_stratum
from fairmark.core.summary import summarise
from fairmark.core.task import RANKED, Job, Listing, Submission
from fairmark.experiments.division import FOLD, SPLIT, Division
from fairmark.experiments.grid import Cell, Grid
from fairmark.formats.collections.collection import Collection
from fairmark.formats.collections.writing import labels_table, scored_words, submission_frame, write_submission
from fairmark.formats.experiments import Home, key_of
from fairmark.formats.folders import publish, write_tables
from fairmark.formats.results import hashes
from fairmark.ranking.rules import Rules
from fairmark.ranking.standings import Standings
from fairmark.report.wording import p_value
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.doubts import IdleWords
from fairmark.tasks.annotation.entry import Ties
from fairmark.tasks.annotation.metrics import RANKED_METRICS
from fairmark.tasks.annotation.task import Annotation

POPULAR = 10  # one word in so many counts as popular
_STRATA = ("model", "descriptor")


@dataclass(frozen=True, eq=False)
class Scoring:
    home: Home
    file: Path
    name: str
    truth: Collection  # its column split says which images are tested
    words: Sequence[str]
    top: int
    group: str | None
    cells: Mapping[str, tuple[str, str, list[str]]]  # by name: the model, the descriptor, and each fold's key
    fewer_words: Mapping[str, Sequence[str]]  # by collection: those on which the same images are scored there
    metrics: Sequence[str]
    seed: int
    problems: Sequence[Problem]

    @classmethod
    def of(
        cls, home: Home, grid: Grid, division: Division, cells: Sequence[Cell], problems: Sequence[Problem]
    ) -> Scoring:
        labels, dropped = division.labels, (SPLIT, *[FOLD] * (not division.folds[1:]))
        columns = {name: own for name, own in labels.columns.items() if name.casefold() not in dropped}
        truth = replace(
            labels, problems=(), columns={SPLIT: np.where(division.tested, "test", "train").astype(object), **columns}
        )
        named = {cell.name: (cell.model.name, cell.descriptor, list(map(cell.key, division.folds))) for cell in cells}
        twins = {other.name: other.scored_words for other in grid.divisions if _is_grouped_twin(other, division)}
        return cls(
            home, grid.file.path, division.name, truth, division.scored_words, division.top, division.group, named,
            twins, grid.metrics, grid.file.seed, problems,
        )  # fmt: skip

    @property
    def key(self) -> str:
        truth, columns = self.truth, {name: own.tolist() for name, own in self.truth.columns.items()}
        given = self.name, self.words, self.cells, self.fewer_words, self.metrics, self.problems
        return key_of(*given, columns, truth.keys, truth.values)


def _is_grouped_twin(other: Division, division: Division) -> bool:
    """The same images and words, in folds that keep groups together where these do not."""
    same = (other.labels.images, other.labels.words, other.top) == (
        division.labels.images,
        division.labels.words,
        division.top,
    )
    return same and other.parts_groups and division.group is None and np.array_equal(other.tested, division.tested)


def score_collection(job: Scoring) -> dict[str, Any] | InputError:
    try:
        return job.home.findings(job.key, job.name) or _findings(job)
    except InputError as error:
        return error


def _findings(job: Scoring) -> dict[str, Any]:
    answers = {name: _pooled(job, name) for name in job.cells}
    scores = _scores(job, answers, job.words, job.metrics)
    standings = Standings([scores], Rules(seed=job.seed, group=job.group))
    origin = {"truth": job.truth.source, "submissions": {name: [f"submissions/{name}.csv"] for name in answers}}
    ranking = Ranking(standings, (), lambda: origin | {"inputs": hashes([job.file, *job.truth.paths])})
    earlier = job.home.submissions(job.name)
    ranking.save(job.home.folder / job.name)

    def fill(staging: Path) -> None:
        write_tables(staging, {"truth": _truth(job)})
        (staging / "submissions").mkdir()
        for name, own in answers.items():
            write_submission(staging / "submissions" / f"{name}.csv", submission_frame(own))

    publish(job.home.folder / job.name, fill, earlier)
    pairs = [pair for contest in standings.divisions[0].contests[:1] for pair in contest.comparisons[ALL]]
    findings = {
        "words": int(_only(job.truth, job.words).matrix()[job.truth.columns[SPLIT] == "test"].any(axis=0).sum()),
        "summary": _by_algorithm(standings.summary().frame().iter_rows(named=True)),
        "pairs": [{**vars(pair), "shown": p_value(pair)} for pair in pairs],
        "verdict": ranking.verdict.split("\n"),
        "popularity": _popularity(job, answers),
        "fewer_words": {
            name: _by_algorithm(summarise(_scores(job, answers, words, RANKED_METRICS)))
            for name, words in job.fewer_words.items()
        },
        "problems": list(map(asdict, _in_brief(job.name, [own for own in scores.problems if own not in job.problems]))),
    }
    job.home.save_findings(job.key, job.name, findings)
    return findings


def _in_brief(name: str, problems: Sequence[Problem]) -> list[Problem]:
    """Most models have some ties, and a warning for each would bury the others."""
    tied = [problem for problem in problems if isinstance(problem, Ties)]
    cells = some((problem.cause.partition(":")[0] for problem in tied), 3)
    cause = f"{name}: in some images, words of equal score lie on both sides of the cut for {cells}."
    brief = Problem("warning", cause, f"The first by name are given. {name}/report.html has the counts.")
    return [problem for problem in problems if problem not in tied] + [brief] * bool(tied)


def _pooled(job: Scoring, name: str) -> Collection:
    folds = [job.home.answer(key) for key in job.cells[name][2]]
    if not all(folds):
        raise InputError(f"{job.home.work} has lost some of the work.", "Run the experiment again.")
    images, scores = (np.concatenate([getattr(fold, part) for fold in folds]) for part in ("images", "scores"))
    order = images.argsort()
    return scored_words(name, [job.truth.images[image] for image in images[order]], job.truth.words, scores[order])


def _only(collection: Collection, words: Sequence[str]) -> Collection:
    kept = set(words)
    return collection.with_only(None, [place for place, word in enumerate(collection.words) if word in kept])


def _scores(job: Scoring, answers: Mapping[str, Collection], words: Sequence[str], metrics: Sequence[str]) -> Scores:
    strata = tuple(f"algorithm {name}" if find_stratum(name, job.truth.columns) else name for name in _STRATA)
    listing = Listing(str(job.file), strata, {name: cell[:2] for name, cell in job.cells.items()})
    submissions = [Submission(name, {"": _only(own, words)}) for name, own in answers.items()]
    task = Annotation(Cut(job.top), split="test")
    scores = task.score(Job(_only(job.truth, words), submissions, metrics, algorithms=listing))
    # One model is as likely as the next to name a word that no test image carries, and nobody can mend it.
    problems = [*job.problems, *(problem for problem in scores.problems if not isinstance(problem, IdleWords))]
    return replace(scores, problems=tuple(problems), options={**scores.options, RANKED: list(RANKED_METRICS)})


def _truth(job: Scoring) -> Records:
    tested = _only(job.truth, job.words).with_only(np.flatnonzero(job.truth.columns[SPLIT] == "test"))
    return labels_table(
        tested, {name: own.tolist() for name, own in tested.columns.items() if name in (FOLD, job.group)}
    )


def _by_algorithm(rows: Iterator[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for row in rows:
        if row["target"] == ALL:
            found.setdefault(row["algorithm"], {})[row["metric"]] = {
                k: row.get(k) for k in ("value", "low", "high", "sd")
            }
    return found


def _popularity(job: Scoring, answers: Mapping[str, Collection]) -> dict[str, Any] | None:
    """For each algorithm: the share of its words that are popular ones, and its recall on those and on the others."""
    truth = _only(job.truth, job.words)
    counts, carried = truth.counts(), truth.matrix() & (truth.columns[SPLIT] == "test")[:, None]
    popular = counts > np.sort(counts)[::-1][min(len(counts) - 1, -(-len(counts) // POPULAR))]
    if not (carried[:, popular].any() and carried[:, ~popular].any()):
        return None
    places, rows = {image: place for place, image in enumerate(truth.images)}, {}
    for name, answer in ((name, _only(answer, job.words)) for name, answer in answers.items()):
        scores: Floats = np.full(carried.shape, -np.inf)
        scores[np.array([places[image] for image in answer.images])[answer.image_of], answer.word_of] = answer.values
        given = highest(scores, job.top)
        recalls = (given & carried).sum(axis=0) / np.maximum(carried.sum(axis=0), 1)
        means = (float(recalls[part & carried.any(axis=0)].mean()) for part in (popular, ~popular))
        rows[name] = [float(given[:, popular].sum() / max(1, given.sum())), *means]
    return {"words": int(popular.sum()), "true_share": float(carried[:, popular].sum() / carried.sum()), "rows": rows}
