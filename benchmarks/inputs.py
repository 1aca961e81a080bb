"""Seeded files of any size for each task: `python -m benchmarks.inputs KIND FOLDER SIZE`.

Each writes a `truth` and a `model`, with their extensions. They are made in a process of their own, since a child's
peak memory starts from its parent's.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

RANDOM = np.random.default_rng(0)


def pictures(folder: Path, cases: int) -> None:
    """An ellipse in 256 x 256 pixels, submitted a little moved and resized."""
    from PIL import Image

    y, x = np.ogrid[:256, :256]
    for case in range(cases):
        centre, radii = RANDOM.uniform(80, 176, 2), RANDOM.uniform(20, 70, 2)
        for side in ("truth", "model"):
            (folder / side).mkdir(exist_ok=True)
            inside = ((x - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2 < 1
            Image.fromarray(inside.astype(np.uint8) * 255).save(folder / side / f"case_{case:04}.png")
            centre, radii = centre + RANDOM.normal(0, 3, 2), radii * RANDOM.uniform(0.9, 1.1, 2)


def marks(folder: Path, scans: int, detectors: int = 1) -> None:
    """1.4 lesions and 12 false marks a scan. The detectors are a small step apart, and find the same lesions hard."""
    names = np.array([f"scan{scan:05}" for scan in range(scans)])
    scan = names.repeat(RANDOM.poisson(1.4, scans))
    centres, ease = RANDOM.uniform(0, 300, (len(scan), 3)), RANDOM.normal(size=len(scan))

    def write(name: str, scans: np.ndarray, places: np.ndarray, **more: np.ndarray) -> None:
        pl.DataFrame({"scan": scans, **dict(zip("xyz", places.T, strict=True)), **more}).write_csv(folder / name)

    write("truth.csv", scan, centres, diameter=RANDOM.uniform(5, 20, len(scan)))
    pl.DataFrame({"scan": names}).write_csv(folder / "cases.csv")
    for number in range(detectors):
        found, false = RANDOM.random(len(scan)) < 0.95 - 0.003 * number, names.repeat(RANDOM.poisson(12, scans))
        near = centres + RANDOM.normal(0, 0.5, centres.shape)
        logits = 3 - 0.04 * number + ease + RANDOM.normal(0, 0.8, len(scan))
        places = np.vstack([near[found], RANDOM.uniform(0, 300, (len(false), 3))])
        scores = 1 / (1 + np.exp(-np.append(logits[found], RANDOM.normal(size=len(false))) / 2))
        write(f"model{number or ''}.csv", np.append(scan[found], false), places, score=scores)


def detectors(folder: Path, number: int) -> None:
    marks(folder, 200, number)


def lines(folder: Path, topics: int) -> None:
    from benchmarks import runs

    runs.write(folder, 8, shuffled=False, topics=topics)
    (folder / "qrels.txt").rename(folder / "truth.txt")
    (folder / "run.txt").rename(folder / "model.txt")


def rival_runs(folder: Path, number: int) -> None:
    """Beside `lines`: each shares half of its documents with that run, in a somewhat different order."""
    headings = ["topic", "Q0", "document", "rank", "score", "tag"]
    run = pl.read_csv(folder / "model.txt", separator=" ", has_header=False, new_columns=headings)
    for letter in "EFGH"[:number]:
        is_own, own = pl.Series(RANDOM.random(len(run)) < 0.5), pl.col("document").str.replace("D", letter)
        rival = run.with_columns(
            document=pl.when(is_own).then(own).otherwise("document"),
            score=run["score"] + RANDOM.normal(0, 0.5, len(run)),
        )
        rival = rival.sort("topic", "score", descending=[False, True]).with_columns(run["rank"])
        rival.write_csv(folder / f"model{letter}.txt", include_header=False, separator=" ", float_precision=4)


def words(folder: Path, images: int) -> None:
    from benchmarks.annotation import write_tables

    write_tables(str(folder), str(images), "1000")


def classes(folder: Path, cases: int) -> None:
    """Probabilities of ten classes."""
    names, label = [f"case{case}" for case in range(cases)], RANDOM.integers(10, size=cases)
    odds = np.exp(RANDOM.normal(size=(cases, 10)) + 2 * np.eye(10)[label])
    pl.DataFrame({"case": names, "label": np.char.add("class", label.astype(str))}).write_csv(folder / "truth.csv")
    table = pl.DataFrame(odds / odds.sum(axis=1, keepdims=True), [f"class{number}" for number in range(10)])
    table.insert_column(0, pl.Series("case", names)).write_csv(folder / "model.csv", float_precision=6)


def boxes(folder: Path, images: int) -> None:
    """COCO's 80 classes, with 100 predictions an image."""
    from benchmarks.boxes import objects, predictions

    truth = objects(RANDOM, images, 80, 7.3)

    def records(keys: tuple[str, ...], columns: tuple[np.ndarray, ...]) -> list[dict]:
        return [dict(zip(keys, row, strict=True)) for row in zip(*(column.tolist() for column in columns), strict=True)]

    keys, areas = ("image_id", "category_id", "bbox"), truth[2][:, 2:].prod(axis=1)
    data_set = {
        "images": [{"id": image, "file_name": f"{image}.jpg"} for image in range(images)],
        "categories": [{"id": label, "name": f"class{label}"} for label in range(80)],
        "annotations": records((*keys, "area", "id"), (*truth[:3], areas, np.arange(1, len(areas) + 1))),
    }
    (folder / "truth.json").write_text(json.dumps(data_set))
    (folder / "model.json").write_text(json.dumps(records((*keys, "score"), predictions(RANDOM, truth, 100 * images))))


def landmarks(folder: Path, cases: int) -> None:
    """19 to a case, as on a cephalogram."""
    case, landmark = np.indices((cases, 19)).reshape(2, -1).astype(str)
    places = RANDOM.uniform(20, 200, (2, len(case)))
    for side in ("truth", "model"):
        columns = {"case": np.char.add("case", case), "landmark": np.char.add("point", landmark)}
        pl.DataFrame({**columns, "x_mm": places[0], "y_mm": places[1]}).write_csv(folder / f"{side}.csv")
        places = places + RANDOM.normal(0, 1.5, places.shape)


def scores(folder: Path, algorithms: int) -> None:
    """Of 100 algorithms on 100 cases and 10 targets, or of 20 on 500 and 20."""
    from benchmarks.scores import challenge

    challenge(algorithms, *{100: (100, 10), 20: (500, 20)}[algorithms]).table().write_csv(folder / "model.csv")


if __name__ == "__main__":
    kind, destination, size = sys.argv[1:]
    Path(destination).mkdir(parents=True, exist_ok=True)
    globals()[kind](Path(destination), int(size))
