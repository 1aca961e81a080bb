"""How often equal algorithms are called different, and how often a real lead is found, with no options.

A trial is one target of a made-up table, so that one ranking runs many.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import fairmark
from benchmarks import populations
from benchmarks.tables import Row, all_met, marked, table

SIZES = (10, 20, 50, 100)
_TRIALS_A_RANKING = 250

# (random numbers, trials) -> each algorithm's values[repeat, case, trial]
Study = Callable[[np.random.Generator, int], Sequence[np.ndarray]]


def as_table(algorithms: Sequence[np.ndarray], slices: int = 1) -> pl.DataFrame:
    tables = []
    for number, values in enumerate(algorithms):
        seed, case, trial = np.indices(values.shape).reshape(3, -1)
        columns = {"seed": seed, "case": case, "patient": case // slices, "target": trial, "dice": values.ravel()}
        tables.append(pl.DataFrame(columns).with_columns(algorithm=pl.lit(f"team_{number}")))
    return pl.concat(tables)


def findings(study: Study, trials: int, slices: int = 1, **options: object) -> float:
    """The share of trials in which some pair is called different."""
    random, found = np.random.default_rng(0), 0
    for first in range(0, trials, _TRIALS_A_RANKING):
        table = as_table(study(random, min(_TRIALS_A_RANKING, trials - first)), slices)
        rows = fairmark.rank(table, seed=first, **options).comparisons().filter(pl.col("target") != "all")
        found += rows.drop_nulls("better")["target"].n_unique()
    return found / trials


def normal_runs(
    random: np.random.Generator, trials: int, *, runs: Sequence[int], cases: int, seed: float = 0.01, lead: float = 0
) -> list[np.ndarray]:
    """The deviations are `seed` between runs, 0.02 between algorithms on a case, and 0.015 for the rest."""
    ease = random.normal(0.7, 0.03, (cases, trials))
    return [
        ease
        + lead * (number == 0)
        + random.normal(0, seed * (k > 1), (k, 1, trials))
        + random.normal(0, 0.02, (cases, trials))
        + random.normal(0, 0.015, (k, cases, trials))
        for number, k in enumerate(runs)
    ]


def real_runs(random: np.random.Generator, trials: int, *, scores: list[np.ndarray], runs: int, cases: int) -> list:
    """Each run is one of the real algorithms, drawn at random for either side."""
    studies = []
    for _ in range(trials):
        column = scores[random.integers(len(scores))]
        studies.append(
            column[random.integers(len(column), size=2 * runs)][:, random.integers(column.shape[1], size=cases)]
        )
    return np.split(np.stack(studies, axis=2), 2)


def normal_patients(random: np.random.Generator, trials: int, *, patients: int, slices: int) -> list[np.ndarray]:
    """An algorithm does 0.03 better or worse on a patient, and another 0.02 on a slice."""
    ease = random.normal(0.7, 0.03, (patients, trials))
    by_patient = (ease + random.normal(0, 0.03, (2, 1, patients, trials))).repeat(slices, axis=2)
    return list(by_patient + random.normal(0, 0.02, by_patient.shape))


def real_patients(
    random: np.random.Generator, trials: int, *, scores: list[np.ndarray], patients: int, slices: int
) -> list:
    """A patient is a real case, whose two scores go to either side at random. Its slices scatter about them."""
    pairs = [scores[random.integers(len(scores))] for _ in range(trials)]
    drawn = np.stack([pair[:, random.integers(pair.shape[1], size=patients)] for pair in pairs], axis=2)
    by_patient = np.where(random.random(drawn.shape[1:]) < 0.5, drawn, drawn[::-1])[:, None].repeat(slices, axis=2)
    return list((by_patient + random.normal(0, 0.02, by_patient.shape)).clip(0, 1))


def _alarms(share: float) -> str:
    return marked(f"{share:.1%}", share <= 0.06)


@table("Training runs", *(f"{size} cases" for size in SIZES))
def with_runs(touchstone: np.ndarray, trials: int) -> Iterator[Row]:
    """The table gives how often equal algorithms are called different, in 4,000 trials for each cell. The target is at
    most 6%. The scores are normal. Their standard deviations are 0.01 between training runs, 0.02 between algorithms on
    a case, and 0.015 for the rest. In the Touchstone rows, each run is a real algorithm, drawn at random for either
    side.
    """
    every = populations.columns(touchstone, len(touchstone))
    studies = {f"{k} each, for 2 algorithms": partial(normal_runs, runs=(k, k)) for k in (2, 3, 5)}
    studies["2, against an algorithm that never varies"] = partial(normal_runs, runs=(2, 1))
    studies["3 each, for 5 algorithms"] = partial(normal_runs, runs=(3,) * 5)
    studies |= {f"{k} each, Touchstone": partial(real_runs, scores=every, runs=k) for k in (3, 5)}
    for title, study in studies.items():
        yield title, *(_alarms(findings(partial(study, cases=n), trials)) for n in SIZES)


@table("Scores", "By default", "With `--group case`")
def with_patients(touchstone: np.ndarray, trials: int) -> Iterator[Row]:
    """Here each study has 10 patients with 12 slices each. By default the patient is the unit. The last column shows
    the false alarms if the slices are treated as independent.
    """
    pairs = populations.columns(touchstone, 2)
    for title, study in (("Normal", normal_patients), ("Touchstone", partial(real_patients, scores=pairs))):
        share = partial(findings, partial(study, patients=10, slices=12), trials, slices=12)
        yield title, _alarms(share()), f"{share(group='case'):.1%}"


@table("Study", "The lead is found")
def power(trials: int) -> Iterator[Row]:
    """The test must also find a real lead. The target is 70% of the trials."""
    share = findings(partial(normal_runs, runs=(5, 5), cases=50, lead=0.025), trials)
    yield "A true lead of 0.025, with 5 runs and 50 cases", marked(f"{share:.0%}", share >= 0.7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of the real scores")
    parser.add_argument("--trials", type=int, default=4000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", fairmark.InputWarning)
    touchstone, trials = populations.touchstone(options.data / "touchstone"), options.trials
    sys.exit(not all_met(with_runs(touchstone, trials) + with_patients(touchstone, trials) + power(trials)))


if __name__ == "__main__":
    main()
