"""How often 95% intervals hold the truth, with real scores as the population, and how wide they are.

Each draw is a small study, ranked by `fairmark.rank` with no options. Where it can be, a study is one target of a
made-up challenge, so that one ranking runs many.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

import fairmark
from benchmarks import populations
from benchmarks.scores import as_scores
from benchmarks.tables import all_met, marked, table

SIZES = (10, 20, 50, 100)
SCANS = (30, 100, 300, 888)
_DRAWS_A_RANKING = 100


class Coverage(NamedTuple):
    share: float
    width: float = np.nan  # the mean width, over that of Student's intervals
    students: float = np.nan  # the share that those hold

    def __str__(self) -> str:
        return f"{self.share:.1%}" + ("" if np.isnan(self.width) else f", {self.width:.2f} ({self.students:.0%})")


def _ends(values: np.ndarray, metric: str, seed: int) -> pl.DataFrame:
    """By target: of the mean of one algorithm, or of the first less the second."""
    scores = as_scores(values, metric)
    if len(values) == 1:
        return fairmark.rank(scores, seed=seed).table().filter(metric=metric)
    return fairmark.rank(scores, seed=seed, against=scores.algorithms[1]).comparisons()


def _coverage(truths: np.ndarray, ends: np.ndarray, samples: Sequence[np.ndarray]) -> Coverage:
    means = np.array([sample.mean() for sample in samples])
    halves = np.array([stats.t.ppf(0.975, len(row) - 1) * row.std(ddof=1) / np.sqrt(len(row)) for row in samples])
    held = (ends[:, 0] <= truths + 1e-12) & (truths - 1e-12 <= ends[:, 1])
    return Coverage(held.mean(), np.diff(ends).mean() / (2 * halves.mean()), (np.abs(means - truths) <= halves).mean())


def _signed(values: np.ndarray) -> np.ndarray:
    return values[0] if len(values) == 1 else values[0] - values[1]


def of_means(columns: Sequence[np.ndarray], metric: str, *, cases: int, draws: int) -> Coverage:
    """Each column holds the scores of one algorithm, or of two for a difference. They are drawn from in turn."""
    random, ends = np.random.default_rng(cases), []
    chosen = [columns[place % len(columns)] for place in random.permutation(max(draws, len(columns)))[:draws]]
    studies = [column[:, random.integers(column.shape[1], size=cases)] for column in chosen]
    for first in range(0, draws, _DRAWS_A_RANKING):
        rows = _ends(np.stack(studies[first : first + _DRAWS_A_RANKING], axis=2), metric, first)
        ends += rows.filter(pl.col("target") != "all").sort("target")["low", "high"].rows()
    truths = np.array([_signed(column).mean() for column in chosen])
    return _coverage(truths, np.array(ends), list(map(_signed, studies)))


def over_targets(population: np.ndarray, metric: str, algorithms: int, *, cases: int, draws: int) -> Coverage:
    """At `all`, on the cases that have every target."""
    random, ends, truths, samples = np.random.default_rng(cases), [], [], []
    for seed in range(draws):
        chosen = population[random.choice(len(population), algorithms, replace=False)]
        chosen = chosen[:, ~np.isnan(chosen).any(axis=(0, 2))]
        study = chosen[:, random.integers(chosen.shape[1], size=cases)]
        ends += _ends(study, metric, seed).filter(target="all")["low", "high"].rows()
        truths.append(_signed(chosen).mean())
        samples.append(_signed(study).mean(axis=1))
    return _coverage(np.array(truths), np.array(ends), samples)


def of_pooled(scores: fairmark.Scores, *, cases: int, draws: int) -> dict[str, Coverage]:
    random, truths = np.random.default_rng(cases), {str(metric): scores.value(str(metric)) for metric in scores.metrics}
    held = dict.fromkeys(truths, 0)
    for seed in range(draws):
        study = populations.with_cases(scores, random.integers(len(scores.cases), size=cases))
        rows = (
            fairmark.rank(study, metrics=list(truths), seed=seed).table().filter(pl.col("metric").is_in(list(truths)))
        )
        for metric, low, high in rows["metric", "low", "high"].rows():
            held[metric] += low <= truths[metric] <= high
    return {metric: Coverage(times / draws) for metric, times in held.items()}


class Row(NamedTuple):
    title: str
    cells: list[Coverage]
    least: float  # the targets
    widest: float = np.inf
    first: int = 0  # the first cell that they apply to

    @property
    def is_met(self) -> bool:
        return all(cell.share >= self.least and not cell.width > self.widest for cell in self.cells[self.first :])

    def shown(self) -> list[object]:
        return [marked(self.title, self.is_met), *self.cells]


def _bounded(title: str, population: np.ndarray, metric: str, draws: int) -> Iterator[Row]:
    for algorithms, what, targets in ((1, "mean", (0.94, 1.25)), (2, "difference", (0.93, 1.45)))[: len(population)]:
        columns = populations.columns(population, algorithms)
        yield Row(f"{title}, {what}", [of_means(columns, metric, cases=n, draws=draws) for n in SIZES], *targets)
        if population.shape[2] > 1:
            cells = [over_targets(population, metric, algorithms, cases=n, draws=draws // 4) for n in SIZES]
            yield Row(f"{title}, {what} over all organs", cells, *targets)


def _rows(data: Path, draws: int) -> Iterator[Row]:
    yield from _bounded("Touchstone Dice", populations.touchstone(data / "touchstone"), "dice", draws)
    alike = populations.columns(populations.touchstone(data / "touchstone", algorithms="nnU-Net*"), 2)
    cells = [of_means(alike, "dice", cases=n, draws=draws) for n in SIZES]
    yield Row("Touchstone Dice, difference of two nnU-Nets", cells, 0.93, 1.45)
    for metric in ("map", "P@10"):  # they have the bounds of Dice, which is all that the intervals know of a metric
        yield from _bounded(f"CLEF {metric}", populations.clef(data / "clef_ehealth2015", metric), "dice", draws)
    for target, name in ((2, "tumour"), (1, "kidney")):
        yield from _bounded(f"KiTS {name} Dice", populations.kits(data / "kits", "dice", target), "dice", draws)
    for target, name in ((2, "tumour"), (1, "kidney")):
        columns = populations.columns(populations.kits(data / "kits", "hd95", target), 1)
        cells = [of_means(columns, "hd95", cases=n, draws=draws) for n in SIZES]
        yield Row(f"KiTS {name} HD95, mean", cells, 0.93, first=1)


def _pooled_rows(data: Path, draws: int) -> Iterator[Row]:
    scores = populations.luna16(data / "luna16")
    cells = [of_pooled(scores, cases=n, draws=draws // 4) for n in SCANS]
    yield from (Row(f"LUNA16 {metric}", [cell[metric] for cell in cells], 0.93) for metric in cells[0])


@table("Population", *(f"{size} cases" for size in SIZES))
def means(data: Path, draws: int) -> Iterator[list[object]]:
    """Real scores serve as the population. Small studies are drawn from them with replacement, and ranked with the
    default options. A cell comes from 4,000 studies, so it is accurate to 0.4 percentage points. The rows over all
    organs and those of LUNA16 come from 1,000 studies, and are accurate to 0.7 points.

    Each cell has three figures. The first is how often fairmark's 95% confidence interval contains the population's
    value. The second is its mean width, divided by that of Student's interval. The third, in brackets, is how often
    Student's interval contains the value. The weights of the unseen case were chosen on these populations.

    The target for a mean is 94% coverage at no more than 1.25 times Student's width. For a difference it is 93% at 1.45
    times. For HD95 it is 93% from 20 cases up, at any width.

    KiTS kidney Dice misses the target for the width. Its 17 scores all lie near 0.97, and a sample of them looks just
    like a sample from an algorithm that fails now and then. No interval can be narrow for the first and also cover the
    mean of the second.
    """
    return map(Row.shown, _rows(data, draws))


@table("Population", *(f"{size} cases" for size in SIZES))
def held_out(folder: Path, draws: int) -> Iterator[list[object]]:
    """These scores played no part in choosing the weights. They are Touchstone's published NSD for 19 algorithms. The
    method and the targets are the same. `make benchmark` leaves this out, since it needs a copy of those results.
    """
    return map(Row.shown, _bounded("Touchstone NSD", populations.touchstone(folder, "nsd.csv"), "dice", draws))


@table("Population", *(f"{size} scans" for size in SCANS))
def pooled(data: Path, draws: int) -> Iterator[list[object]]:
    """For pooled metrics the table gives the coverage alone. The target is 93%."""
    return map(Row.shown, _pooled_rows(data, draws))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of the real scores")
    parser.add_argument("--draws", type=int, default=4000, help="a cell; a quarter where each needs its own ranking")
    parser.add_argument("--touchstone", type=Path, help="only the NSD in this copy of Touchstone's published results")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fairmark.InputWarning)
    if options.touchstone:
        rows = held_out(options.touchstone, options.draws)
    else:
        rows = means(options.data, options.draws) + pooled(options.data, options.draws)
    print("\nEvery target is met." if all_met(rows) else "\nA target is missed.", file=sys.stderr)


if __name__ == "__main__":
    main()
