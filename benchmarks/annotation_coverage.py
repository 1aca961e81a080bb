"""The coverage of confidence intervals for means over words."""

import csv
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fairmark
from benchmarks.tables import Row, table

LABELS = Path(__file__).parents[2] / "shared" / "data" / "corel5k" / "labels.csv"
METRICS = ("f1", "precision", "recall", "map", "n_plus", "precision_plus", "recall_plus")
TRIALS = 400


def population(random: np.random.Generator, words: list[str], labels: list[list[str]]) -> list[dict[str, float]]:
    """Each image's ten highest scores."""
    truth = np.array([[word in own for word in words] for own in labels])
    skill = random.uniform(0, 5, len(words))
    scores = 0.7 * np.log(truth.sum(axis=0)) + skill * truth + random.gumbel(size=truth.shape)
    return [{words[word]: row[word] for word in row.argsort()[-10:]} for row in scores]


def plain_bootstrap(scores: fairmark.Scores, random: np.random.Generator) -> np.ndarray:
    """[metric, low or high], for the first three."""
    weights = random.multinomial(len(scores.cases), np.full(len(scores.cases), 1 / len(scores.cases)), 300) * 1.0
    draws = [metric.definition.combine(scores, "submission", metric, weights)["all"] for metric in scores.metrics[:3]]
    return np.quantile(draws, [0.025, 0.975], axis=1).T


@table("Test set", "Interval", *(f"`{name}`" for name in METRICS))
def coverage() -> Iterator[Row]:
    """400 test sets are drawn from Corel's labels, with a simulated model that finds popular words more often than rare
    ones. The table gives the share of 95% confidence intervals that contain the mean of those 400 scores. Each figure
    is uncertain by about one percentage point.

    fairmark's intervals are somewhat too wide where many words are rare, and a little too narrow where none is.
    """
    warnings.simplefilter("ignore", fairmark.InputWarning)
    with LABELS.open(newline="") as stream:
        labels = [row["tags"].split() for row in csv.DictReader(stream)]
    counts, random = Counter(word for own in labels for word in own), np.random.default_rng(0)
    for images, least in ((500, 1), (1_400, 40)):
        words = sorted(word for word in counts if counts[word] >= least)
        answers, rows, plain = population(random, words, labels), [], []
        for _ in range(TRIALS):
            drawn = list(enumerate(random.integers(len(labels), size=images)))
            truth, given = ({case: side[image] for case, image in drawn} for side in (labels, answers))
            scores = fairmark.score_annotation(truth, given, vocabulary=words, metrics=METRICS)
            summary = fairmark.rank(scores, metrics="n_plus", resamples=500).summary().filter(target="all")
            rows.append([summary.filter(metric=name)["value", "low", "high"].row(0) for name in METRICS])
            plain.append(plain_bootstrap(scores, random))
        (values, low, high), (plain_low, plain_high) = np.transpose(rows), np.transpose(plain)
        mean = values.mean(axis=1, keepdims=True)
        held, plainly = (low <= mean) & (mean <= high), (plain_low <= mean[:3]) & (mean[:3] <= plain_high)
        title = f"{images:,} images, {'all ' * (least == 1)}{len(words)} {'commonest ' * (least > 1)}words"
        yield title, "fairmark", *(f"{share:.1%}" for share in held.mean(axis=1))
        yield title, "plain bootstrap", *(f"{share:.1%}" for share in plainly.mean(axis=1)), *[""] * len(METRICS[3:])


if __name__ == "__main__":
    coverage()
