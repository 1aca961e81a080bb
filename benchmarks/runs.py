"""Writes the retrieval benchmark's files: `python -m benchmarks.runs FOLDER ID_LENGTH sorted|shuffled`."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

DEPTH, JUDGED = 1000, 100


def write(folder: Path, id_length: int, shuffled: bool, topics: int = 7000) -> None:
    """Half of a topic's judged documents are retrieved. Scores have four decimals, so one in 20 ties with another."""
    random, width = np.random.default_rng(0), DEPTH + JUDGED // 2
    numbers = random.permuted(random.integers(1, 9000, (topics, width)).cumsum(axis=1), axis=1)
    scores = np.sort(random.gamma(2, 1.5, (topics, DEPTH)).round(4))[:, ::-1]
    retrieved = np.argsort(random.random((topics, DEPTH)) * np.arange(20, DEPTH + 20))[:, : JUDGED // 2]
    judged = np.hstack([np.take_along_axis(numbers, retrieved, axis=1), numbers[:, DEPTH:]])

    def table(documents: np.ndarray, second: str, **columns: np.ndarray) -> pl.DataFrame:
        topic = np.repeat(np.arange(1, topics + 1), documents.shape[1])
        frame = pl.DataFrame({"topic": topic, "document": documents.ravel(), **columns})
        name = "D" + pl.col("document").cast(pl.String).str.zfill(id_length - 1)
        return frame.select("topic", pl.lit(second), name.alias("document"), *columns)

    qrels = table(judged, "0", grade=random.choice(3, judged.size, p=[0.7, 0.2, 0.1]))
    run = table(numbers[:, :DEPTH], "Q0", rank=np.tile(np.arange(1, DEPTH + 1), topics), score=scores.ravel())
    run = run.with_columns(tag=pl.lit("bench"))
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in (("qrels.txt", qrels), ("run.txt", run[random.permutation(len(run))] if shuffled else run)):
        frame.write_csv(folder / name, include_header=False, separator=" ", float_precision=4)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "shuffled")
