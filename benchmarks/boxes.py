"""Boxes: speed against hotcoco and pycocotools, and the error rates of mAP's intervals and test.

python -m benchmarks.boxes [speed | errors [TRIALS]]
"""

import json
import re
import resource
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.measure import run, use_two_cores
from benchmarks.tables import table

PEER = """
import sys
{imports}
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluation.evaluate(); evaluation.accumulate(); evaluation.summarize()
print("twelve", *evaluation.stats)
"""
HOTCOCO = PEER.format(imports="from hotcoco import COCO, COCOeval")
PYCOCOTOOLS = PEER.format(imports="from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval")
POPULATION = 20_000  # images
# Classes, objects an image, and the images of a study.
STUDIES = [(1, 1.0, 100), (5, 3.0, 100), (20, 3.0, 100), (80, 7.3, 100), (20, 3.0, 500)]


def objects(random, images, classes, each):
    """Class sizes follow Zipf's law, an image's objects tend to share a class, and images differ in difficulty."""
    import numpy as np

    shares = 1 / np.arange(1, classes + 1) / (1 / np.arange(1, classes + 1)).sum()
    image = np.repeat(np.arange(images), random.negative_binomial(3, 3 / (3 + each), images))
    own, other = random.choice(classes, images, p=shares)[image], random.choice(classes, len(image), p=shares)
    size = np.exp(random.uniform(2.3, 5.7, (len(image), 1)) + random.normal(0, 0.3, (len(image), 2)))
    boxes = np.hstack([random.uniform(0, 300, size.shape), size]).round(2)
    difficulty = random.lognormal(0, 0.4, images)[image] * random.lognormal(0, 0.3, classes)[own]
    return image, np.where(random.random(len(image)) < 0.4, own, other), boxes, difficulty, shares


def predictions(random, truth, number, scatter=0.4):
    """Each lies around an object. The farther off it is, the lower its score tends to be."""
    import numpy as np

    image, label, boxes, difficulty, shares = truth
    rows = np.sort(random.integers(len(image), size=number))
    error = random.uniform(0.03, 0.9, number)
    noise = random.normal(size=(number, 4)) * (scatter * error * difficulty[rows])[:, None]
    guess = boxes[rows] + noise * np.tile(boxes[rows, 2:], 2)
    guess[:, 2:] = np.abs(guess[:, 2:]) + 1
    given = np.where(random.random(number) < 0.6, label[rows], random.choice(len(shares), number, p=shares))
    score = random.random(number) * (1 - error) ** 2 * np.where(given == label[rows], 1, 0.3)
    return image[rows], given, guess.round(2), score.round(5)


def write_files(folder):
    import numpy as np

    random = np.random.default_rng(0)
    truth = objects(random, 5_000, 80, 7.3)
    rows = enumerate(zip(*(column.tolist() for column in truth[:3]), strict=True))
    whole = {
        "images": [{"id": n + 1, "file_name": f"{n + 1:012}.jpg", "width": 640, "height": 480} for n in range(5_000)],
        "categories": [{"id": k + 1, "name": f"class {k + 1}"} for k in range(80)],
        "annotations": [
            {"id": n + 1, "image_id": i + 1, "category_id": k + 1, "bbox": box}
            | {"area": box[2] * box[3], "iscrowd": int(n % 100 == 0)}
            for n, (i, k, box) in rows
        ],
    }
    Path(folder, "truth.json").write_text(json.dumps(whole))
    for name in "ab":
        rows = zip(*(column.tolist() for column in predictions(random, truth, 500_000)), strict=True)
        results = [{"image_id": i + 1, "category_id": k + 1, "bbox": box, "score": s} for i, k, box, s in rows]
        Path(folder, f"{name}.json").write_text(json.dumps(results))


def timed(command):
    """The run, and its processor time, which depends less on what else the machine does."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return run(command), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@table("Command", "Seconds", "CPU seconds", "MB", "Times hotcoco's time", "Times faster than pycocotools")
def speed():
    """Whole processes score 500,000 boxes in 5,000 images. The other tools are hotcoco 1.3.0 and pycocotools 2.0.11.
    The ratios are by the clock. hotcoco makes more use of the second core, and about 0.3 s of fairmark's time is its
    start-up.
    """
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, "-m", "benchmarks.boxes", "write", folder])
        truth, first, second = (Path(folder, f"{name}.json") for name in ("truth", "a", "b"))
        ours = [sys.executable, "-m", "fairmark", "score", "boxes", truth, first]
        quick = {"fairmark": ours, "hotcoco": [sys.executable, "-c", HOTCOCO, truth, first]}
        slow = {
            "fairmark, two detectors with a verdict": [*ours, second],
            "fairmark, two detectors with `--out`": [*ours, second, "--out", Path(folder, "result")],
            "pycocotools": [sys.executable, "-c", PYCOCOTOOLS, truth, first],
        }
        runs = {}
        for name, command in [*quick.items()] * 5 + [*slow.items()]:
            runs.setdefault(name, []).append(timed(command))
    printed, official = (runs[name][0][0].output for name in ("fairmark", "pycocotools"))
    assert re.findall(r"(?m)^ma[pr]\S* +(\S+)$", printed) == [f"{float(v):.4f}" for v in official.split()[-12:]]
    wall = {name: statistics.median(one.seconds for one, _ in own) for name, own in runs.items()}
    busy = {name: statistics.median(seconds for _, seconds in own) for name, own in runs.items()}
    for name, own in runs.items():
        ratios = f"{wall[name] / wall['hotcoco']:.3g}", f"{wall['pycocotools'] / wall[name]:.2g}"
        yield name, f"{wall[name]:.3g}", f"{busy[name]:.3g}", f"{own[0][0].megabytes:,.0f}", *ratios


@table("Classes", "Images", "Covers the whole set's mAP", "Covers the studies' mean", "Width / ideal", "False alarms")
def errors(trials):
    """For each row, small studies are drawn from 20,000 simulated images. The command's last argument is their number.
    The two detectors are equally good, and their scores are on different scales. The ideal width of a 95% confidence
    interval is 3.92 standard deviations of the studies' values.

    With many rare classes, the intervals are wider and the test is stricter than they need to be. The size of the
    bias correction was chosen on this simulation.
    """
    import numpy as np
    import polars as pl

    import fairmark
    from fairmark.core.selection import select

    def frame(image, label, boxes, score=None):
        columns = dict(zip(("xmin", "ymin", "width", "height"), boxes.T, strict=True))
        table = pl.DataFrame({"image": image, "class": label, **columns})
        return table if score is None else table.with_columns(score=score)

    warnings.simplefilter("ignore", fairmark.InputWarning)
    for classes, each, size in STUDIES:
        random = np.random.default_rng([classes, size])
        truth = objects(random, POPULATION, classes, each)
        first, second = (predictions(random, truth, 4 * len(truth[0])) for _ in range(2))
        entries = {"a": frame(*first), "b": frame(*second[:3], second[3] ** 0.3)}
        everything = pl.concat([frame(*truth[:3]), pl.DataFrame({"image": range(POPULATION)})], how="diagonal")
        scores = fairmark.score("boxes", everything, entries, metrics="map", max_boxes=100)
        rows = []
        for _ in range(trials):
            ranking = fairmark.rank(select(scores, cases=np.sort(random.choice(POPULATION, size, replace=False))))
            own = ranking.table().filter(target="all", algorithm="a")["value", "low", "high"].row(0)
            rows.append([*own, ranking.comparisons().filter(target="all")["p"][0] < 0.05])
        value, low, high, alarm = np.transpose(rows)
        held = [((low <= aim) & (aim <= high)).mean() for aim in (scores.value("map", algorithm="a"), value.mean())]
        width = (high - low).mean() / (3.92 * value.std())
        yield classes, size, f"{held[0]:.1%}", f"{held[1]:.1%}", f"{width:.2f}", f"{alarm.mean():.1%}"


if __name__ == "__main__":
    use_two_cores()
    part, *arguments = sys.argv[1:] or [""]
    if part == "write":
        write_files(*arguments)
    if part in ("", "speed"):
        speed()
    if part in ("", "errors"):
        errors(int(arguments[0]) if arguments else 400)
