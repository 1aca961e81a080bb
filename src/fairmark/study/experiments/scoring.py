"""From a collection's pooled answers to its result folder, and to what the experiment's report says of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.api.outcome import Ranking
from fairmark.baselines.annotation.words import highest
from fairmark.core.arrays import Floats
from fairmark.core.columns import Records
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.inputs import Listing, Submission
from fairmark.core.ranking_rules import RankingRules
from fairmark.core.scores import RANKED, Scores
from fairmark.core.strata import find_stratum
from fairmark.core.summary import summarise
from fairmark.io.checksums import key_of
from fairmark.io.folders import publish, write_tables
from fairmark.io.results import hashes
from fairmark.ranking.standings import Standings
from fairmark.report.wording import p_value
from fairmark.study.experiments.folder import ExperimentFolder
from fairmark.study.experiments.grid import ExperimentGrid, GridCell
from fairmark.study.experiments.partition import FOLD, SPLIT, Partition
from fairmark.tasks.annotation.answers import Ties
from fairmark.tasks.annotation.checks import IdleWords
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.writing import labels_table, scored_words, submission_frame, write_submission
from fairmark.tasks.annotation.metrics import RANKED_METRICS
from fairmark.tasks.annotation.task import Annotation
from fairmark.tasks.base import Job
from fairmark.tasks.driver import prepare

POPULAR = 10  # one word in so many counts as popular
_STRATA = ("model", "descriptor")


@dataclass(frozen=True, eq=False)
class ScoringJob:
    folder: ExperimentFolder
    file: Path
    name: str
    truth: Collection  # its column split says which images are tested
    words: Sequence[str]
    top: int
    group: str | None
    cells: Mapping[str, tuple[str, str, list[str]]]  # by name: the model, the descriptor, and each fold's key
    fewer_words: Mapping[str, Sequence[str]]  # for each grouped copy of this collection: the words scored there
    metrics: Sequence[str]
    seed: int
    problems: Sequence[Problem]

    @classmethod
    def of(
        cls,
        folder: ExperimentFolder,
        grid: ExperimentGrid,
        partition: Partition,
        cells: Sequence[GridCell],
        problems: Sequence[Problem],
    ) -> ScoringJob:
        labels, dropped = partition.labels, (SPLIT, *[FOLD] * (not partition.folds[1:]))
        columns = {name: values for name, values in labels.columns.items() if name.casefold() not in dropped}
        truth = replace(
            labels, problems=(), columns={SPLIT: np.where(partition.tested, "test", "train").astype(object), **columns}
        )
        named = {cell.name: (cell.model.name, cell.descriptor, list(map(cell.key, partition.folds))) for cell in cells}
        twins = {other.name: other.scored_words for other in grid.partitions if _is_grouped_copy(other, partition)}
        return cls(
            folder, grid.file.path, partition.name, truth, partition.scored_words, partition.top, partition.group,
            named, twins, grid.metrics, grid.file.seed, problems,
        )  # fmt: skip

    @property
    def key(self) -> str:
        truth, columns = self.truth, {name: values.tolist() for name, values in self.truth.columns.items()}
        given = self.name, self.words, self.cells, self.fewer_words, self.metrics, self.problems
        return key_of(*given, columns, truth.keys, truth.values)


def _is_grouped_copy(other: Partition, partition: Partition) -> bool:
    """The same images and words, in folds that keep groups together where these do not."""
    same = other.labels.images == partition.labels.images and other.labels.words == partition.labels.words
    same = same and other.top == partition.top and np.array_equal(other.tested, partition.tested)
    return same and other.parts_groups and partition.group is None


def score_collection(job: ScoringJob) -> dict[str, Any] | InputError:
    try:
        return job.folder.findings(job.key, job.name) or _findings(job)
    except InputError as error:
        return error


def _findings(job: ScoringJob) -> dict[str, Any]:
    predictions = {name: _pooled(job, name) for name in job.cells}
    scores = _scores(job, predictions, job.words, job.metrics)
    standings = Standings([scores], RankingRules(seed=job.seed, group=job.group))
    origin = {"truth": job.truth.source, "submissions": {name: [f"submissions/{name}.csv"] for name in predictions}}
    ranking = Ranking(standings, (), lambda: origin | {"inputs": hashes([job.file, *job.truth.paths])})
    earlier = job.folder.submissions(job.name)
    ranking.save(job.folder.path / job.name)

    def fill(staging: Path) -> None:
        write_tables(staging, {"truth": _truth(job)})
        (staging / "submissions").mkdir()
        for name, scored in predictions.items():
            write_submission(staging / "submissions" / f"{name}.csv", submission_frame(scored))

    publish(job.folder.path / job.name, fill, earlier)
    pairs = [pair for contest in standings.divisions[0].contests[:1] for pair in contest.comparisons[ALL]]
    new_problems = [problem for problem in scores.problems if problem not in job.problems]
    findings = {
        "words": int(_only(job.truth, job.words).matrix()[job.truth.columns[SPLIT] == "test"].any(axis=0).sum()),
        "summary": _by_algorithm(standings.summary().frame().iter_rows(named=True)),
        "pairs": [pair.to_json() | {"shown": p_value(pair)} for pair in pairs],
        "verdict": ranking.verdict.split("\n"),
        "popularity": _popularity(job, predictions),
        "fewer_words": {
            name: _by_algorithm(summarise(_scores(job, predictions, words, RANKED_METRICS)))
            for name, words in job.fewer_words.items()
        },
        "problems": list(map(Problem.to_json, _in_brief(job.name, new_problems))),
    }
    job.folder.save_findings(job.key, job.name, findings)
    return findings


def _in_brief(name: str, problems: Sequence[Problem]) -> list[Problem]:
    """Most models have some ties, and a warning for each would bury the others."""
    tied = [problem for problem in problems if isinstance(problem, Ties)]
    cells = some(dict.fromkeys(problem.algorithm for problem in tied), 3)
    cause = f"{name}: in some images, words of equal score lie on both sides of the cut for {cells}."
    brief = Problem(
        "warning", cause, f"The words that come first by name are given. {name}/report.html has the counts."
    )
    return [problem for problem in problems if problem not in tied] + [brief] * bool(tied)


def _pooled(job: ScoringJob, name: str) -> Collection:
    folds = [job.folder.prediction(key) for key in job.cells[name][2]]
    if not all(folds):
        raise InputError(f"{job.folder.work} is missing some finished folds.", "Run the experiment again.")
    images, scores = (np.concatenate([getattr(fold, part) for fold in folds]) for part in ("images", "scores"))
    order = images.argsort()
    return scored_words(name, [job.truth.images[image] for image in images[order]], job.truth.words, scores[order])


def _only(collection: Collection, words: Sequence[str]) -> Collection:
    kept = set(words)
    return collection.with_only(None, [place for place, word in enumerate(collection.words) if word in kept])


def _scores(
    job: ScoringJob, predictions: Mapping[str, Collection], words: Sequence[str], metrics: Sequence[str]
) -> Scores:
    strata = tuple(f"algorithm {name}" if find_stratum(name, job.truth.columns) else name for name in _STRATA)
    listing = Listing(str(job.file), strata, {name: cell[:2] for name, cell in job.cells.items()})
    submissions = [Submission(name, {"": _only(scored, words)}) for name, scored in predictions.items()]
    task = Annotation(top=job.top, split="test", hides_truth=True)
    scores = task.evaluate(prepare(task, Job(_only(job.truth, words), submissions, metrics, algorithms=listing)))
    # One model is as likely as the next to name a word that no test image carries, and nobody can fix that.
    problems = [*job.problems, *(problem for problem in scores.problems if not isinstance(problem, IdleWords))]
    return replace(scores, problems=tuple(problems), options={**scores.options, RANKED: list(RANKED_METRICS)})


def _truth(job: ScoringJob) -> Records:
    tested = _only(job.truth, job.words).with_only(np.flatnonzero(job.truth.columns[SPLIT] == "test"))
    return labels_table(
        tested, {name: values.tolist() for name, values in tested.columns.items() if name in (FOLD, job.group)}
    )


def _by_algorithm(rows: Iterator[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for row in rows:
        if row["target"] == ALL:
            found.setdefault(row["algorithm"], {})[row["metric"]] = {
                k: row.get(k) for k in ("value", "low", "high", "sd")
            }
    return found


def _popularity(job: ScoringJob, predictions: Mapping[str, Collection]) -> dict[str, Any] | None:
    """For each algorithm: the share of its words that are popular ones, and its recall on those and on the others."""
    truth = _only(job.truth, job.words)
    counts, carried = truth.counts(), truth.matrix() & (truth.columns[SPLIT] == "test")[:, None]
    popular = counts > np.sort(counts)[::-1][min(len(counts) - 1, -(-len(counts) // POPULAR))]
    if not (carried[:, popular].any() and carried[:, ~popular].any()):
        return None
    places, rows = {image: place for place, image in enumerate(truth.images)}, {}
    for name, prediction in ((name, _only(prediction, job.words)) for name, prediction in predictions.items()):
        scores: Floats = np.full(carried.shape, -np.inf)
        images = np.array([places[image] for image in prediction.images])
        scores[images[prediction.image_of], prediction.word_of] = prediction.values
        given = highest(scores, job.top)
        recalls = (given & carried).sum(axis=0) / np.maximum(carried.sum(axis=0), 1)
        means = (float(recalls[part & carried.any(axis=0)].mean()) for part in (popular, ~popular))
        rows[name] = [float(given[:, popular].sum() / max(1, given.sum())), *means]
    return {"words": int(popular.sum()), "true_share": float(carried[:, popular].sum() / carried.sum()), "rows": rows}
