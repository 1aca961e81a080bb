"""What a result keeps of each run and topic beside the scores, so that a report needs no run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats, Ints
from fairmark.core.scores import Scores
from fairmark.tasks.retrieval import binary
from fairmark.tasks.retrieval.ranking import JudgedRanking

TOPICS = "topics"
JUDGED = {f"judged@{cutoff}": cutoff for cutoff in (10, 30, 100)}
RECALLS = {f"IPrec@{tenth / 10:g}": tenth / 10 for tenth in range(11)}


def topic_rows(algorithm: str, ranking: JudgedRanking, names: Sequence[str], places: Ints) -> pl.DataFrame:
    columns = {
        "retrieved": ranking.retrieved,
        "relevant": ranking.relevant,
        "relevant_retrieved": ranking.hits.count,
        **{name: binary.judged_share(ranking, cutoff) for name, cutoff in JUDGED.items()},
        **{name: binary.interpolated_precision(ranking, recall) for name, recall in RECALLS.items()},
    }
    keys = {"algorithm": [algorithm] * len(names), "case": names}
    return pl.DataFrame(keys | {name: values[places] for name, values in columns.items()})


def by_topic(scores: Scores, columns: Sequence[str]) -> Floats:
    """[column, algorithm, topic], with 0 where no row is kept."""
    values = np.zeros((len(columns), len(scores.algorithms), len(scores.cases)))
    if (table := scores.evidence.get(TOPICS)) is not None:
        a, c = (
            table[key].cast(pl.Enum(names)).to_physical().to_numpy()
            for key, names in (("algorithm", scores.algorithms), ("case", scores.cases))
        )
        values[:, a, c] = table.select(columns).to_numpy().T
    return values
