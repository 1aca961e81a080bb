"""Scoring a wide table of scores, against pandas with scikit-learn. Both are whole processes, and must agree."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Run, race, run, use_two_cores
from benchmarks.tables import Row, table

SIZES = ((499, 260), (5_000, 80), (50_000, 80))  # images and words: Corel's test split, COCO's, and ten times that


def write_tables(folder: str, images: str, words: str) -> None:
    import numpy as np
    import polars as pl

    random, names = np.random.default_rng(0), [f"word{number}" for number in range(int(words))]
    truth = random.random((int(images), len(names))) < 3 / len(names)
    truth[range(len(truth)), np.arange(len(truth)) % len(names)] = True
    image = pl.Series("image", [f"images/{number}.jpg" for number in range(len(truth))])
    lists = [" ".join(names[word] for word in np.flatnonzero(row)) for row in truth]
    pl.DataFrame({"image": image, "words": lists}).write_csv(f"{folder}/truth.csv")
    scores = pl.DataFrame((random.normal(size=truth.shape) + 2 * truth).astype(np.float32), names)
    scores.insert_column(0, image).write_csv(f"{folder}/model.csv")


def peer(folder: str) -> None:
    import numpy as np
    import pandas as pd
    from sklearn import metrics, preprocessing

    lists, scores = (pd.read_csv(f"{folder}/{name}.csv", index_col="image") for name in ("truth", "model"))
    truth = preprocessing.MultiLabelBinarizer(classes=scores.columns).fit_transform(lists["words"].str.split())
    scores = scores.loc[lists.index].to_numpy()
    given = scores >= np.partition(scores, -5, axis=1)[:, -5, None]
    values = [metrics.average_precision_score(truth, scores)]
    for average in ("macro", "samples"):
        values += metrics.precision_recall_fscore_support(truth, given, average=average, zero_division=0)[:2]
    print(*(f"{value:.4f}" for value in values))


def check_agreement(ours: Run, theirs: Run) -> None:
    if not set(theirs.output.split()) <= set(re.findall(r"\d\.\d{4}", ours.output)):
        sys.exit(f"The two disagree:\n{ours.output}\n{theirs.output}")


@table("Images x words", "fairmark", "scikit-learn", "Times faster")
def speed() -> Iterator[Row]:
    """The other tool is pandas with scikit-learn 1.9. Both compute `map`, and the mean precision and recall by word
    and by image, and they must agree. The main table of speeds has the largest size.

    A table with a column for each word takes 8 bytes for each score, and about twice that while it is being read.
    `--out` and `scores.evidence` make a row for each score, which takes several times as much.
    """
    use_two_cores()
    own = [sys.executable, "-m", "benchmarks.annotation"]
    for images, words in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            run([*own, "write_tables", folder, images, words])
            tables = [Path(folder, name) for name in ("truth.csv", "model.csv")]
            commands = {
                "fairmark": [sys.executable, "-m", "fairmark", "score", "annotation", *tables],
                "scikit-learn": [*own, "peer", folder],
            }
            ours, theirs = race(commands, rounds=5).values()
        check_agreement(ours, theirs)
        yield f"{images:,} x {words}", ours, theirs, f"{theirs.seconds / ours.seconds:.1f}"


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else speed()
