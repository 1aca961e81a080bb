"""A part of some scores, the same under other names, and two algorithms' scores as one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.packed_evidence import PackedEvidence, rows_of
from fairmark.core.repeats import repeat_name, repeats_by_algorithm
from fairmark.core.scores import Scores

if TYPE_CHECKING:
    import polars as pl


def select(
    scores: Scores,
    *,
    algorithms: Iterable[int] | None = None,
    cases: Iterable[int] | None = None,
    targets: Iterable[int] | None = None,
    metrics: Iterable[int] | None = None,
) -> Scores:
    """The scores at these positions along each axis, with their evidence and pictures."""
    a, c, t, m = (
        list(range(size) if chosen is None else chosen)
        for chosen, size in zip((algorithms, cases, targets, metrics), scores.values.shape, strict=True)
    )
    values, statuses = scores.values, scores.statuses
    for axis, chosen in ((3, m), (0, a), (1, c), (2, t)):
        if chosen != list(range(values.shape[axis])):
            values, statuses = values.take(chosen, axis), statuses.take(chosen, axis)
    part = replace(
        scores,
        algorithms=tuple(scores.algorithms[i] for i in a),
        cases=tuple(scores.cases[i] for i in c),
        targets=tuple(scores.targets[i] for i in t),
        metrics=tuple(scores.metrics[i] for i in m),
        values=values,
        statuses=statuses,
        strata={name: column[a][:, c] for name, column in scores.strata.items()},
    )
    return part if values.shape[:2] == scores.values.shape[:2] else without_strays(part)


def without_strays(scores: Scores) -> Scores:
    """Without the evidence and pictures of other algorithms and cases."""
    names = {"algorithm": scores.algorithms, "case": scores.cases}
    return replace(
        scores,
        evidence=scores.evidence.only(scores.algorithms, scores.cases)
        if isinstance(scores.evidence, PackedEvidence)
        else {name: rows_of(table, names) for name, table in scores.evidence.items()},
        pictures=tuple(p for p in scores.pictures if p.algorithm in scores.algorithms and p.case in scores.cases),
    )


def renamed(scores: Scores, names: Mapping[str, str]) -> Scores:
    """With new names for these algorithms or repeats, wherever they stand. `repeats` is left to the caller."""

    def table(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(rows["algorithm"].replace(dict(names))) if "algorithm" in rows.columns else rows

    return replace(
        scores,
        algorithms=tuple(names.get(name, name) for name in scores.algorithms),
        evidence={title: table(rows) for title, rows in scores.evidence.items()},
        problems=tuple(
            replace(p, algorithm=p.algorithm and names.get(p.algorithm, p.algorithm)) for p in scores.problems
        ),
        pictures=tuple(replace(p, algorithm=names.get(p.algorithm, p.algorithm)) for p in scores.pictures),
    )


def as_repeats(scores: Scores, column: str, owners: Sequence[tuple[str, str]]) -> Scores:
    """With each of `scores.algorithms` as a repeat, whose algorithm and label `owners` gives."""
    names = {name: repeat_name(*owner) for name, owner in zip(scores.algorithms, owners, strict=True)}
    labels = np.array([[label] for _, label in owners], object)
    strata = {name: values for name, values in scores.strata.items() if name not in (column, scores.repeat_column)}
    return replace(
        renamed(scores, names),
        strata={column: np.broadcast_to(labels, scores.values.shape[:2]), **strata},
        repeats={repeat_name(algorithm, label): algorithm for algorithm, label in owners if label},
        repeat_column=column,
    )


def owners_of(scores: Scores) -> list[tuple[str, str]]:
    """For each of `scores.algorithms`: its algorithm, and its label as a repeat or ""."""
    column = scores.strata.get(scores.repeat_column, np.full((len(scores.algorithms), 1), "", object))
    return [(scores.repeats.get(name, name), max(row)) for name, row in zip(scores.algorithms, column, strict=True)]


def without_lone_repeats(scores: Scores) -> Scores:
    """An algorithm's only repeat goes by the algorithm's name."""
    if not scores.repeats:
        return scores
    lone = {scores.algorithms[a]: name for name, (a, *others) in repeats_by_algorithm(scores).items() if not others}
    repeats = {name: scores.repeats[name] for name in scores.algorithms if name in scores.repeats and name not in lone}
    return replace(renamed(scores, lone), repeats=repeats, repeat_column=scores.repeat_column if repeats else "")


def end_to_end(pair: Scores) -> Scores:
    """Two algorithms as one that has every case twice: first as the one answered it, then as the other did.

    Weighting those cases exchanges answers between the two, whatever the rule by which a metric combines them.
    """
    name = pair.algorithms[0]

    def twice(table: pl.DataFrame) -> pl.DataFrame:
        import polars as pl

        if "case" not in table.columns:
            return table
        halves = [
            rows_of(table, {"algorithm": [algorithm]}).with_columns(case=pl.lit(f"{side}:") + pl.col("case"))
            for side, algorithm in enumerate(pair.algorithms)
        ]
        both = pl.concat(halves)
        return both.with_columns(algorithm=pl.lit(name)) if "algorithm" in table.columns else both

    shape = (1, -1, *pair.values.shape[2:])
    return replace(
        pair,
        algorithms=(name,),
        cases=tuple(f"{side}:{case}" for side in (0, 1) for case in pair.cases),
        values=np.reshape(pair.values, shape),
        statuses=np.reshape(pair.statuses, shape),
        strata={stratum: column.reshape(1, -1) for stratum, column in pair.strata.items()},
        evidence={title: twice(table) for title, table in pair.evidence.items()},
    )
