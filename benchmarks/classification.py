"""Classification: `speed` times it against scikit-learn, and `errors [TRIALS]` simulates intervals and tests.

python -m benchmarks.classification speed
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import race, run, use_two_cores
from benchmarks.tables import Row, marked, table

RESAMPLES, LOOPED = 2000, 200  # the loop is timed on a tenth of the resamples, and its time is scaled up
TWO_CLASSES = """
import time, numpy as np
random = np.random.default_rng(0)
truth = random.random(100_000) < 0.3
scores = 1 / (1 + np.exp(0.7 - 1.4 * truth - random.normal(size=len(truth))))
started, cpu = time.perf_counter(), time.process_time()
"""
OURS = """
import fairmark
table = fairmark.rank(fairmark.score("classification", truth, scores, metrics="auroc")).table()
print(time.perf_counter() - started, time.process_time() - cpu, *table["value", "low", "high"].row(0))
"""
LOOP = f"""
from sklearn.metrics import roc_auc_score
started, cpu = time.perf_counter(), time.process_time()
drawn = (random.integers(len(truth), size=len(truth)) for _ in range({LOOPED}))
areas = [roc_auc_score(truth[rows], scores[rows]) for rows in drawn]
times = np.array([time.perf_counter() - started, time.process_time() - cpu]) * {RESAMPLES / LOOPED}
print(*times, roc_auc_score(truth, scores), *np.quantile(areas, [0.025, 0.975]))
"""
MANY_CLASSES = """
import sys, numpy as np, polars as pl
random, truth = np.random.default_rng(0), np.arange(50_000) % 1000
ids, names = [f"val_{n:08}" for n in range(len(truth))], [f"n{n:08}" for n in range(1000)]
pl.DataFrame({"image": ids, "class": np.array(names)[truth]}).write_csv(f"{sys.argv[1]}/truth.csv")
with open(f"{sys.argv[1]}/network.csv", "wb") as file:
    for first in range(0, len(truth), 5000):
        logits = 2 * random.standard_normal((5000, 1000), np.float32)
        logits[range(5000), truth[first : first + 5000]] += 8
        shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        table = pl.DataFrame(shares, names).insert_column(0, pl.Series("image", ids[first : first + 5000]))
        table.write_csv(file, include_header=not first)
"""


@table("Work", "fairmark", "A bootstrap loop over scikit-learn", "Times faster", "In CPU time")
def speed() -> Iterator[Row]:
    """The loop over scikit-learn is timed on a tenth of its resamples, and its time is scaled up. The targets are 20
    times faster than that loop, and at most 2,000 MB for the table with 1,000 classes.
    """
    commands = {"fairmark": OURS, "scikit-learn loop": LOOP}
    runs = race({name: [sys.executable, "-c", TWO_CLASSES + code] for name, code in commands.items()}, 1)
    ours, loop = (list(map(float, found.output.split())) for found in runs.values())
    for name, figures in zip(runs, (ours, loop), strict=True):
        print("{}: {:.6f} ({:.4f} to {:.4f})".format(name, *figures[2:]), file=sys.stderr)
    ratios = marked(f"{loop[0] / ours[0]:.0f}", loop[0] >= 20 * ours[0]), f"{loop[1] / ours[1]:.0f}"
    title = f"AUROC with its confidence interval: 100,000 cases, {RESAMPLES:,} resamples"
    yield title, f"{ours[0]:.1f} s", f"{loop[0]:.0f} s", *ratios
    with tempfile.TemporaryDirectory() as name:
        folder, fairmark = Path(name), [sys.executable, "-m", "fairmark"]
        run([sys.executable, "-c", MANY_CLASSES, folder])
        files = folder / "truth.csv", folder / "network.csv"
        scored = run([*fairmark, "score", "classification", *files, "--out", folder / "result"])
        title = f"50,000 images by 1,000 classes, from a CSV of {files[1].stat().st_size / 1e6:.0f} MB, with `--out`"
        yield title, marked(str(scored), scored.megabytes <= 2000), "", "", ""
        evidence = (folder / "result/evidence/answers.csv").stat().st_size / 1e6
        title = f"`rank` on that result, with {evidence:.0f} MB of evidence"
        yield title, run([*fairmark, "rank", folder / "result"]), "", "", ""


@table("Cases", "Prevalence", "AUROC", "Coverage of the 95% interval", "False alarms", "With `--test delong`")
def errors(trials: int) -> Iterator[Row]:
    """Two simulated algorithms have the same AUROC, correlated errors, and normal scores on different scales. Each row
    comes from 600 trials, so a rate has a standard error of up to one percentage point.
    """
    import numpy as np
    from scipy.special import expit, ndtri

    import fairmark

    warnings.simplefilter("ignore", fairmark.InputWarning)
    settings = [
        (50, 0.5, 0.75, "alike", 1),
        (50, 0.3, 0.95, "alike", 1),
        (200, 0.1, 0.75, "alike", 1),
        (200, 0.1, 0.95, "alike", 1),
        (200, 0.1, 0.85, "labels", 1),
        (200, 0.3, 0.85, "alike", 5),
    ]
    for number, (cases, prevalence, area, rival, together) in enumerate(settings):
        random, covered, alarms = np.random.default_rng(number), [], []
        with tempfile.TemporaryDirectory() as folder:
            listing = Path(folder, "cases.csv")
            listing.write_text("case,patient\n" + "".join(f"{case},p{case // together}\n" for case in range(cases)))
            while len(alarms) < trials:
                truth = (random.random(cases // together) < prevalence).repeat(together)
                if truth.all() or not truth.any():
                    continue
                of_patients = random.normal(size=(3, cases // together)).repeat(together, axis=1)
                shared, *own = np.sqrt(0.5) * (of_patients + random.normal(size=(3, cases)))
                first, second = (np.sqrt(0.5) * (shared + noise) for noise in own)
                shift = np.sqrt(2) * ndtri(area) * truth
                labels = (second + ndtri(area) * (2 * truth - 1) > 0).astype(int)  # of the same AUROC
                entries = {"a": expit(first + shift), "b": labels if rival == "labels" else 50 * (second + shift)}
                scores = fairmark.score("classification", truth, entries, metrics="auroc", cases=listing)
                ranking, delong = fairmark.rank(scores), fairmark.rank(scores, test="delong", resamples=100)
                covered += [low <= area <= high for low, high in ranking.table()["low", "high"].rows()]
                alarms.append([found.comparisons()["better"][0] is not None for found in (ranking, delong)])
        usual, by_delong = np.mean(alarms, axis=0)
        title = f"{cases}" + ", scores against labels" * (rival == "labels")
        title += f", from {cases // together} patients" * (together > 1)
        yield title, f"{prevalence:.0%}", area, f"{np.mean(covered):.1%}", f"{usual:.1%}", f"{by_delong:.1%}"


if __name__ == "__main__":
    use_two_cores()
    parts = sys.argv[1:2] or ["speed", "errors"]
    if "speed" in parts:
        speed()
    if "errors" in parts:
        errors(int(sys.argv[2]) if sys.argv[2:] else 600)
