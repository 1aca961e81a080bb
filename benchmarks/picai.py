"""`--rules picai` against picai_eval: agreement on seeded random cases, then time and memory on maps of PI-CAI's size.

picai_eval runs in an environment of its own, whose Python is `--peer`.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import Run, race, run, use_two_cores
from benchmarks.tables import Row, all_met, marked, table

TIMES, MEGABYTES, TOLERANCE = 15, 300, 1e-9
METRICS = ("ap", "auroc", "picai_score")
PEER = """
import json, sys
from picai_eval import evaluate_folder
found = evaluate_folder(y_det_dir=sys.argv[2], y_true_dir=sys.argv[1], verbose=0)
rows = {case: [[int(row[0]), float(row[1])] for row in rows] for case, rows in found.lesion_results.items()}
print(json.dumps({"values": [float(found.AP), float(found.auroc), float(found.score)], "rows": rows}))
"""
WRITE = "import sys; from benchmarks import picai; picai.write(*sys.argv[1:])"


def crowded_case(seed: int) -> tuple[Any, Any]:
    """A small truth and map [z, y, x], with empty sides, islands, split and merged lesions, and many ties."""
    import numpy as np
    from scipy import ndimage

    random = np.random.default_rng(seed)
    shape = (5, 14, 16) if seed % 4 else (3, 3, 90)  # in a row, lesions and blobs form chains
    truth, marked = np.zeros(shape, np.uint8), np.zeros(shape, bool)
    if seed % 20 == 12:  # three weak pairs compete with two strong ones
        truth, marked = np.zeros((3, 3, 240), np.uint8), np.zeros((3, 3, 240), bool)
        first, second, third = random.integers([9, 118, 212], [22, 132, 232])
        truth[1, 1, :third] = marked[1, 1, :third] = True
        truth[1, 1, [100, 201]], marked[1, 1, [first, second]] = 0, False
    elif seed % 4:
        for _ in range(random.choice([0, 0, 1, 2, 4, 7])):
            first, size = random.integers(shape), random.integers(1, [4, 7, 7])
            truth[tuple(map(slice, first, first + size))] = random.integers(2, 6)
            if random.random() < 0.8:
                first = (first + random.integers(-1, 2, 3)).clip(0)
                marked[tuple(map(slice, first, first + size + random.integers(0, 2, 3)))] = True
        for side in (truth, marked):
            side[:, random.random(shape[1]) < 0.12] = 0
        marked |= random.random(shape) < random.choice([0, 0.002, 0.01])
    else:
        truth[1, 1], marked[1, 1] = random.random((2, shape[2])) > random.choice([0.08, 0.2, 0.35], (2, 1))
    blobs, found = ndimage.label(marked & (random.random() > 0.1), np.ones((3, 3, 3)))
    confidences = random.integers(1, 11, found) / 10 if seed % 3 else random.uniform(0.01, 1, found)
    values = np.append(0, confidences).astype(np.float32)[blobs]
    if seed % 5 == 0 and found:  # a blob of several values, without more values than blobs
        values[..., ::2][blobs[..., ::2] == 1] = confidences[-1]
    return truth, values


def prostate_case(seed: int) -> tuple[Any, Any]:
    """Of PI-CAI's size. Three scans in ten have lesions, and a map has up to five blobs."""
    import numpy as np
    from scipy import ndimage

    random = np.random.default_rng(seed)
    shape = (19, 640, 640) if seed % 2 else (21, 384, 384)
    truth, confidences = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    middle = (slice(None), *(slice(side // 2 - 96, side // 2 + 96) for side in shape[1:]))
    z, y, x = np.ogrid[: shape[0], :192, :192]

    def ball(centre: Any) -> Any:
        radius = random.uniform(3, 10) * shape[1] / 192  # in voxels, of a field of view of 192 mm
        depth = 3 * shape[1] / 192
        return ((z - centre[0]) * depth) ** 2 + (y - centre[1]) ** 2 + (x - centre[2]) ** 2 < radius**2

    lesions = random.choice([0, 1, 2], p=[0.7, 0.24, 0.06])
    centres, marked = random.uniform([4, 35, 35], [15, 157, 157], (lesions + random.integers(4), 3)), False
    for number, centre in enumerate(centres):
        if number < lesions:
            truth[middle][ball(centre)] = random.integers(2, 6)
        marked = marked | ball(centre + random.normal(0, [0.5, 4, 4]))
    if len(centres):
        blobs, found = ndimage.label(marked, np.ones((3, 3, 3)))
        confidences[middle] = np.append(0, random.uniform(0.05, 0.7, found) + 0.3 * (lesions > 0))[blobs]
    return truth, confidences


def write(kind: str, folder: str, cases: str, extension: str) -> None:
    """Runs in a process of its own, which keeps the measuring one small."""
    import SimpleITK

    for seed in range(int(cases)):
        sides = (crowded_case if kind == "crowded" else prostate_case)(seed)
        names = f"truth/{10000 + seed}_{1000000 + seed}.nii.gz", f"maps/{10000 + seed}_{1000000 + seed}"
        for array, name in zip(sides, (names[0], f"{names[1]}_detection_map{extension}"), strict=True):
            image = SimpleITK.GetImageFromArray(array)
            image.SetSpacing((192 / array.shape[2], 192 / array.shape[1], 3))
            image.SetOrigin((-96 - seed, -80, -30))
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            SimpleITK.WriteImage(image, str(Path(folder, name)), useCompression=True)


def commands(peer: Path, folder: Path) -> dict[str, list[object]]:
    sides = folder / "truth", folder / "maps"
    ours = [sys.executable, "-m", "fairmark", "score", "detection", *sides, "--rules", "picai"]
    return {"fairmark": ours, "picai_eval": [peer, "-c", PEER, *sides]}


def compare(ours: list[object], output: str, out: Path) -> Row:
    """In the three values, and in the outcome and confidence of every lesion and every false blob."""
    theirs = json.loads(output.splitlines()[-1])
    run([*ours, "--out", out])

    def table(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((out / name).read_text().splitlines()))

    values = {row["metric"]: float(row["value"] or "nan") for row in table("summary.csv")}
    gaps = [abs(values[name] - value) for name, value in zip(METRICS, theirs["values"], strict=True)]
    rows: dict[str, list[list[float]]] = {case: [] for case in theirs["rows"]}
    for row in table("evidence/lesions.csv"):
        rows[row["case"]].append([1, float(row["score"] or 0)])
    for row in table("evidence/marks.csv"):
        rows[row["case"]] += [[0, float(row["score"])]] * int(row["fp"])
    differing = [case for case in rows if sorted(rows[case]) != sorted(theirs["rows"][case])]
    if differing:
        print("These cases differ:", *differing[:5], file=sys.stderr)
    is_close = all(gap <= TOLERANCE for gap in gaps)
    return f"{len(rows):,}", marked(str(len(differing)), not differing), marked(f"{max(gaps):.1g}", is_close)


@table("Kind of case", "Cases", "Cases with another outcome", "Largest difference in AP or AUROC")
def agreement(compared: dict[str, Row]) -> Iterator[Row]:
    """`--rules picai` is compared with picai_eval. Every lesion and every blob must have the same outcome, and the
    values must agree within 1e-9. The random cases have empty sides, islands, ties, and split and merged lesions. `make
    benchmark` leaves this out, since picai_eval needs an environment of its own.
    """
    yield from ((kind, *cells) for kind, cells in compared.items())


@table("Cases", "fairmark", "picai_eval", "Times faster")
def speed(cases: int, ours: Run, theirs: Run) -> Iterator[Row]:
    """Whole processes score made-up detection maps of PI-CAI's size. The target is 15 times faster, within 300 MB.
    `make benchmark` leaves this table out.
    """
    times = theirs.seconds / ours.seconds
    yield cases, marked(str(ours), ours.megabytes <= MEGABYTES), theirs, marked(f"{times:.1f}", times >= TIMES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has picai_eval")
    parser.add_argument("--random-cases", type=int, default=2000)
    parser.add_argument("--cases", type=int, default=200, help="of full size; 0 leaves the timing out")
    parser.add_argument("--extension", default=".nii.gz", choices=(".nii.gz", ".mha"), help="of the full-size maps")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:

        def made(kind: str, cases: int, extension: str) -> dict[str, list[object]]:
            subprocess.run([sys.executable, "-c", WRITE, kind, Path(scratch, kind), str(cases), extension], check=True)
            return commands(options.peer, Path(scratch, kind))

        small = made("crowded", options.random_cases, ".mha")
        compared = {"Random": compare(small["fairmark"], run(small["picai_eval"]).output, Path(scratch, "a"))}
        rows = []
        if options.cases:
            large = made("prostate", options.cases, options.extension)
            ours, theirs = race(large, options.rounds).values()
            compared["Of PI-CAI's size"] = compare(large["fairmark"], theirs.output, Path(scratch, "b"))
            rows = speed(options.cases, ours, theirs)
    sys.exit(not all_met(rows + agreement(compared)))


if __name__ == "__main__":
    main()
