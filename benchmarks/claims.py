"""The error rates of what papers claim: no worse, for everyone, with enough cases, and as good as a rater.

python -m benchmarks.claims [margins | subgroups | power | raters]...
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import fairmark
from benchmarks import populations
from benchmarks.false_alarms import as_table, normal_patients, normal_runs
from benchmarks.tables import table
from fairmark.core.bins import with_bins
from fairmark.core.metric_names import MetricNames
from fairmark.core.ranking_rules import RankingRules
from fairmark.core.selection import as_repeats, select
from fairmark.core.status import Status
from fairmark.ranking.claims.panel import Panel
from fairmark.ranking.standings import Standings

COLUMNS = ("age", "gender", "institute", "manufacturer")


def row(*cells):
    return [f"{cell:.1%}" if isinstance(cell, float) else cell for cell in cells]


def compared(algorithms, slices=1, metric="dice", **options):
    """The first against the second, from each one's values[run, case, trial]. A trial is a target."""
    table = as_table(algorithms, slices).rename({"dice": metric.partition(":")[0]})
    rows = fairmark.rank(table, metrics=metric, against="team_1", **options).comparisons()
    return rows.filter(pl.col("target") != "all").sort(pl.col("target").cast(int))


def drawn(random, pairs, cases):
    """A study from each of the pairs[algorithm, case]."""
    studies = np.stack([pair[:, random.integers(pair.shape[1], size=cases)] for pair in pairs], axis=2)
    return [studies[:1], studies[1:]]


def real_pairs(population):
    """The worse algorithm first."""
    return [pair[np.argsort(pair.mean(axis=1))] for pair in populations.columns(population, 2)]


@table("Non-inferiority is claimed", "20 cases", "50 cases", "200 cases")
def margins(data, trials):
    """Each error rate of a claim comes from 1,000 simulated studies. Near 3%, its standard error is about half a
    percentage point.

    In the first four rows, each pair of algorithms is tested at the margin that equals its true difference, so a claim
    is an error, and should be made at most 2.5% of the time. The last row gives the power for a method that is really
    equal. The weight of the unseen case was chosen on Touchstone's scores, and not on the other rows.
    """
    random, sizes = np.random.default_rng(26), (20, 50, 200)
    touchstone = real_pairs(populations.touchstone(data / "touchstone"))
    clef = real_pairs(populations.clef(data / "clef_ehealth2015", "map"))
    for name, pairs in {"Touchstone's Dice": touchstone, "CLEF eHealth's average precision": clef}.items():
        chosen = [pairs[place] for place in random.integers(len(pairs), size=trials)]
        true = np.array([pair[0].mean() - pair[1].mean() for pair in chosen])
        lows = (compared(drawn(random, chosen, size), margin=0.03)["low"].to_numpy() for size in sizes)
        yield row(f"At the margin: {name}", *(np.mean(low > true) for low in lows))
    runs = (compared(normal_runs(random, trials, runs=(3, 3), cases=n, lead=-0.03), margin=0.03) for n in sizes)
    yield row("At the margin: normal scores, 3 runs each", *(rows["non_inferior"].mean() for rows in runs))
    studies = (normal_patients(random, trials, patients=size, slices=3) for size in sizes)
    patients = (compared([first - 0.03, second], 3, margin=0.03) for first, second in studies)
    yield row(
        "At the margin: normal scores, that many patients with 3 cases each",
        *(rows["non_inferior"].mean() for rows in patients),
    )
    shapes = (pair[0] - pair[1] for pair in touchstone)
    equal = [np.array([0.5 + 0.04 * (d - d.mean()) / d.std(), np.full(len(d), 0.5)]).clip(0, 1) for d in shapes]
    chosen = [equal[place] for place in random.integers(len(equal), size=trials)]
    passed = (compared(drawn(random, chosen, size), margin=0.03)["non_inferior"].mean() for size in sizes)
    yield row("An equal method at a margin of 0.03: Touchstone's differences, scaled to an SD of 0.04", *passed)


def gaps(values, columns, runs=1):
    """Of values[algorithm or run, case]: the subgroups that are tested, and the corrected p of each gap."""
    names = [f"team_{number}" for number in range(len(values))]
    scores = fairmark.Scores(
        task="",
        targets=("all",),
        metrics=(MetricNames((), ["score:higher"]).find("score"),),
        algorithms=tuple(names),
        cases=tuple(map(str, range(values.shape[1]))),
        values=values[..., None, None],
        statuses=np.full((*values.shape, 1, 1), Status.OK, np.uint8),
        strata={name: np.broadcast_to(np.array(cells, object), values.shape) for name, cells in columns.items()},
    )
    if runs > 1:
        scores = as_repeats(scores, "seed", [(names[a // runs], str(a % runs)) for a in range(len(values))])
    examined = tuple(name for name in columns if name != "patient")
    (found,) = Standings([with_bins(scores, examined, {})], RankingRules(subgroups=examined)).subgroups
    return found.tested, found.gaps.p


@table("Study", "A gap is flagged")
def subgroups(data, trials):
    """Three of Touchstone's algorithms are compared on one organ. Age, gender, institute and manufacturer are shuffled
    among the cases, so any gap that is flagged is a false alarm. The last row gives the power to find a real gap.
    """
    random = np.random.default_rng(26)
    triples = populations.columns(populations.touchstone(data / "touchstone"), 3)
    table = pl.read_csv(data / "touchstone/metadata.csv", separator=";", infer_schema=False).fill_null("")

    def study(cases):
        scores, people = triples[random.integers(len(triples))], table[random.integers(len(table), size=cases)]
        return scores[:, random.integers(scores.shape[1], size=cases)], {c: people[c].to_list() for c in COLUMNS}

    def shuffled(cases):
        return (gaps(*study(cases))[1] <= 0.05).any()

    def planted():
        values, columns = study(200)
        values[0, :40] -= values[0].std()
        tested, p = gaps(values, columns | {"scanner": [str(case // 40) for case in range(200)]})
        return (
            next(p[place, 0] for place, own in enumerate(tested) if (own.column, own.name) == ("scanner", "0")) <= 0.05
        )

    def patients():
        values, columns = study(60)
        patient = np.repeat(range(60), random.integers(1, 6, 60))
        columns = {name: np.take(cells, patient).tolist() for name, cells in columns.items()}
        noisy = values[:, patient] + random.normal(0, 0.02, (3, len(patient)))
        return (gaps(noisy, columns | {"patient": list(map(str, patient))})[1] <= 0.05).any()

    def runs():
        """Each run does better or worse for one sex, by 0.02; the method does not."""
        sex = random.integers(2, size=200)
        values = random.normal(0.8, 0.05, 200) + random.normal(0, 0.02, (3, 200)) + random.normal(0, 0.02, (3, 1)) * sex
        return (gaps(values, study(200)[1] | {"gender": list(map(str, sex))}, runs=3)[1] <= 0.05).any()

    for name, trial in {
        "50 cases": lambda: shuffled(50),
        "200 cases": lambda: shuffled(200),
        "60 patients with 1 to 5 cases each": patients,
        "Normal scores of 3 runs, each with a gap of its own": runs,
        "200 cases, with a gap of one SD planted in a fifth of them": planted,
    }.items():
        yield row(name, float(np.mean([trial() for _ in range(trials)])))


@table("Planned for 80% power", "Cases", "Power", "Range over the pairs")
def power(data, trials):
    """Ten real pairs of Touchstone's algorithms are each shifted to the planned difference. Studies of the size that
    `fairmark power` recommends are drawn from each pair, and get the default test. SD is the standard deviation of the
    pair's differences.
    """
    random, everything = np.random.default_rng(26), real_pairs(populations.touchstone(data / "touchstone"))
    pairs = [everything[place] for place in random.choice(len(everything), 10, replace=False)]

    def needed(pair=None, **options):
        pilot = None if pair is None else as_table([pair[:1, :, None], pair[1:, :, None]]).drop("seed", "patient")
        plan = fairmark.power(pilot, **options, **({} if pair is None else {"against": "team_1"}))
        return plan.table().filter("recommended")["n", "runs"].row(0)

    def found(studies):
        return (compared(studies, metric="score:higher", resamples=100)["better"] == "team_0").fill_null(False).mean()

    def lead(pair, size, pilot_cases=None, *, has_pilot=True, trials=trials):
        spread = np.std(pair[0] - pair[1], ddof=1)
        shifted = np.array([pair[0] + size * spread + pair[1].mean() - pair[0].mean(), pair[1]])
        pilot = pair if pilot_cases is None else pair[:, random.integers(pair.shape[1], size=pilot_cases)]
        cases, _ = needed(pilot, difference=size * spread) if has_pilot else needed(sd=spread, difference=size * spread)
        return cases, found(drawn(random, [shifted] * trials, cases))

    def small_pilots(pair):
        cases, shares = zip(*(lead(pair, 0.25, 50, trials=trials // 10) for _ in range(10)), strict=True)
        return int(np.median(cases)), np.mean(shares)

    def margin(pair):
        equal = np.hstack([pair, pair[::-1]])
        cases, _ = needed(equal, margin=0.05)
        return cases, compared(drawn(random, [equal] * trials, cases), margin=0.05)["non_inferior"].mean()

    for name, plan in {
        "A lead of 0.25 SD, with all scores as the pilot": lambda pair: lead(pair, 0.25),
        "A lead of 0.5 SD, with all scores as the pilot": lambda pair: lead(pair, 0.5),
        "A lead of 0.25 SD, from pilots of 50 cases": small_pilots,
        "A lead of 0.25 SD, from the SD alone": lambda pair: lead(pair, 0.25, has_pilot=False),
        "A margin of 0.05, with all scores as the pilot": margin,
    }.items():
        cases, shares = zip(*map(plan, pairs), strict=True)
        spread = f"{min(shares):.0%} to {max(shares):.0%}"
        yield row(name, f"{min(cases)} to {max(cases)}", float(np.mean(shares)), spread)
    pilot = as_table(normal_runs(random, 1, runs=(100, 100), cases=500)).drop("patient")
    cases, runs = fairmark.power(pilot, difference=0.025).table().filter("recommended")["n", "runs"].row(0)
    share = found(normal_runs(random, trials, runs=(runs, runs), cases=cases, lead=0.025))
    yield row(f"Normal scores, with {runs} runs each", cases, share, "")


def outlines(data, random, skills):
    """Each rater bends the true outline smoothly, and misplaces it in one case in 30."""
    import nibabel
    from scipy import ndimage

    files = sorted((data / "hippocampus").glob("*/labels/*"))
    truths = {str(case): np.asarray(nibabel.load(file).dataobj).astype(np.uint8) for case, file in enumerate(files)}

    def outline(truth, skill):
        bend = [ndimage.zoom(random.normal(0, skill, (4, 4, 4)), np.divide(truth.shape, 4), order=1) for _ in range(3)]
        places = np.indices(truth.shape) + bend + random.normal(0, 4, (3, 1, 1, 1)) * (random.random() < 1 / 30)
        return ndimage.map_coordinates(truth, places, order=0)

    return [{case: outline(truth, skill) for case, truth in truths.items()} for skill in skills]


def labels(data, random, skills):
    truth = pl.read_csv(data / "cifar10/truth.csv", infer_schema=False)[:500, 1].to_numpy()
    given = (np.where(random.random(500) < skill / 8, random.permutation(truth), truth) for skill in skills)
    return [{f"image_{case}": label for case, label in enumerate(own)} for own in given]


@table("Called better or worse", "2 raters", "3 raters", "5 raters")
def raters(data, trials):
    """The raters and the algorithm are drawn from one pool of 12 simulated raters, so any finding is a false alarm.
    They distort the hippocampus outlines of the Medical Segmentation Decathlon, or the labels of CIFAR-10. With unequal
    skill, their errors differ up to threefold. The level of 97% for the prediction interval was chosen on another such
    pool, where a level of 95% gave up to 6.5% false alarms.
    """
    random, alike, unlike = np.random.default_rng(27), np.ones(12), np.geomspace(0.6, 1.7, 12)
    for name, task, metric, make, skills, size in [
        ("Outlines, equal skill, 20 cases", "segmentation", "dice", outlines, alike, 20),
        ("Outlines, unequal skill, 50 cases", "segmentation", "dice", outlines, unlike, 50),
        ("Labels, equal skill, 100 cases", "classification", "accuracy", labels, alike, 100),
        ("Labels, unequal skill, 300 cases", "classification", "accuracy", labels, unlike, 300),
    ]:
        pool = {f"r{number}": own for number, own in enumerate(make(data, random, skills))}
        scores = [fairmark.score(task, truth, pool, metrics=metric) for truth in pool.values()]

        def is_called(number, scores=scores, size=size):
            algorithm, *panel = random.choice(12, number + 1, replace=False).tolist()
            cases = np.sort(random.choice(len(scores[0].cases), size, replace=False))
            others = {f"r{r}": select(scores[r], algorithms=[o for o in panel if o != r], cases=cases) for r in panel}
            own = {f"r{r}": select(scores[r], algorithms=[algorithm], cases=cases) for r in panel}
            return bool(Panel(others, own, RankingRules(resamples=200), None).algorithms[0].finding)

        yield row(name, *(float(np.mean([is_called(number) for _ in range(trials)])) for number in (2, 3, 5)))


def main():
    parts = {part.__name__: part for part in (margins, subgroups, power, raters)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of the real scores")
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fairmark.InputWarning)
    for name in arguments.parts:
        parts[name](arguments.data, arguments.trials)


if __name__ == "__main__":
    main()
