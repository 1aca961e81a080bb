"""How often intervals hold the truth, and how often equal algorithms are called different.

A trial is one target of a made-up challenge, so that one ranking runs many.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl

import fairmark
from benchmarks.scores import as_scores

Beta = tuple[float, float]

_TRIALS_A_RANKING = 200


def _rankings(beta: Beta, algorithms: int, cases: int, failures: float, trials: int, **options) -> Iterator:
    random = np.random.default_rng([cases, round(100 * failures), *(round(10 * shape) for shape in beta)])
    for seed in range(trials // _TRIALS_A_RANKING):
        shape = (algorithms, cases, _TRIALS_A_RANKING)
        values = random.beta(*beta, shape) * (random.random(shape) >= failures)
        yield fairmark.rank(as_scores(values), seed=seed, **options)


def _trials(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col("target") != "all")


def coverage(beta: Beta, *, cases: int, trials: int, failures: float = 0) -> dict[str, float]:
    """By kind of interval: the share that hold the true mean; and how much wider the guarded ones are."""
    truth, found, widths = (1 - failures) * beta[0] / sum(beta), {}, {}
    for kind in ("guarded", "percentile"):
        rows = _trials(pl.concat(r.table() for r in _rankings(beta, 1, cases, failures, trials, interval=kind)))
        found[kind] = ((rows["low"] <= truth) & (truth <= rows["high"])).mean()
        widths[kind] = (rows["high"] - rows["low"]).mean()
    return found | {"width": widths["guarded"] / widths["percentile"]}


def difference_coverage(beta: Beta, *, cases: int, trials: int, failures: float = 0) -> float:
    """The share of intervals of the difference between two equal algorithms that hold 0."""
    rows = _trials(pl.concat(ranking.comparisons() for ranking in _rankings(beta, 2, cases, failures, trials)))
    return ((rows["low"] <= 0) & (rows["high"] >= 0)).mean()


def false_alarms(beta: Beta, *, cases: int, trials: int, failures: float = 0) -> float:
    """The share of trials in which some pair of five equal algorithms is called different."""
    rankings = _rankings(beta, 5, cases, failures, trials, resamples=100)
    return sum(_trials(r.comparisons()).drop_nulls("better")["target"].n_unique() for r in rankings) / trials


def main() -> None:
    warnings.simplefilter("ignore", fairmark.InputWarning)
    print("| Scores | Cases | Failures | Percentile | Guarded | Its width | Of a difference | False alarms |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for beta in ((2, 2), (8, 2), (40, 4)):
        for cases, failures in ((100, 0), (100, 0.02), (20, 0), (20, 0.02), (20, 0.05)):
            options = {"cases": cases, "failures": failures, "trials": 10_000}
            means = coverage(beta, **options)
            shares = difference_coverage(beta, **options), false_alarms(beta, **options)
            cells = f"{means['percentile']:.1%} | {means['guarded']:.1%} | {means['width']:.2f}"
            print(
                f"| Beta{beta} | {cases} | {failures:.0%} | {cells} | {shares[0]:.1%} | {shares[1]:.1%} |", flush=True
            )


if __name__ == "__main__":
    main()
