"""Against the rules written the slow way, on crowded random scenes."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from fairmark import InputError
from fairmark.core import assignment
from fairmark.tasks.detection import geometry
from fairmark.tasks.detection.exchanged_froc import ExchangedFrocs
from fairmark.tasks.detection.froc import CPM_RATES, Froc
from tests.points import counts, detect, table

RULES = st.sampled_from(["visceral", "visceral-tool", "luna16"])
TELLING = "tp,fp,distance,site_accuracy,cpm"  # the others follow from these
SEEDS = st.integers(0, 2**32)


def crowd(seed, grid=False):
    """Lesions overlap, and scores tie. On a grid, distances tie too."""
    random = np.random.default_rng(seed)

    def points(most, fourth):
        places = random.uniform(0, 9, (random.integers(most), 3))
        return np.column_stack([places.round() // 2 if grid else places, random.choice(fourth, len(places))])

    return ({scan: points(*kind) for scan in "abc"} for kind in ((7, [4, 6, 9]), (12, [0.1, 0.2, 0.3, 0.4, 0.5])))


def slow_counts(truth, marks, rules, threshold=-1):
    tp = fp = 0
    for scan, lesions in truth.items():
        own = marks[scan][marks[scan][:, 3] >= threshold]
        inside = cdist(lesions[:, :3], own[:, :3]) < lesions[:, 3:] / 2
        found = inside.any(axis=1).sum()
        if rules == "visceral":
            found = (maximum_bipartite_matching(csr_array(inside)) >= 0).sum() if inside.any() else 0
        tp, fp = tp + found, fp + ((~inside.any(axis=0)).sum() if rules == "luna16" else len(own) - found)
    return tp, fp, sum(map(len, truth.values())) - tp


@given(SEEDS, RULES)
def test_counts_and_distances_equal_their_definitions(seed, rules):
    truth, marks = crowd(seed)
    scores = detect(truth, marks, rules=rules, metrics="tp,fp,fn,distance")
    assert counts(scores) == slow_counts(truth, marks, rules)
    gaps = [gap for s in truth if len(marks[s]) for gap in cdist(truth[s][:, :3], marks[s][:, :3]).min(axis=1)]
    assert scores.value("distance") == pytest.approx(np.mean(gaps) if gaps else np.nan, nan_ok=True)


@given(SEEDS, st.sampled_from(["visceral", "luna16"]))
def test_the_curve_is_what_scoring_at_each_threshold_gives(seed, rules):
    truth, marks = crowd(seed)
    tp, fp, fn = np.array([slow_counts(truth, marks, rules, level) for level in (1, 0.5, 0.4, 0.3, 0.2, 0.1)]).T
    expected = np.interp(3 * np.array(CPM_RATES) + 1e-12, fp, tp).mean() / (fn[0] or np.nan)
    assert detect(truth, marks, rules=rules, metrics="cpm").value("cpm") == pytest.approx(expected, nan_ok=True)


def as_tables(truth, marks, random):
    """With sites, which a tie between matchings would show in."""
    for name, fourth, side in (("truth", "diameter", truth), ("marks", "score", marks)):
        rows = [f"{s},{','.join(map(str, p))},{'ab'[i % 2]}" for s in side for i, p in enumerate(side[s].tolist())]
        table(f"{name}.csv", f"case,x,y,z,{fourth},site", *random.permutation([*rows, "a", "b", "c"]))


@given(SEEDS, RULES, st.booleans())
@settings(max_examples=30)
def test_shuffling_the_rows_changes_nothing(seed, rules, grid):
    scene, random, tables = tuple(crowd(seed, grid)), np.random.default_rng(seed), []
    for _ in range(2):
        as_tables(*scene, random)
        scores = detect(rules=rules, metrics=TELLING)
        tables.append((list(scores.rows()), str(scores.value("cpm")), scores.fingerprints))
    assert tables[0] == tables[1]


@given(SEEDS, RULES)
@settings(max_examples=30)
def test_moving_everything_rigidly_changes_nothing(seed, rules):
    scene, random = tuple(crowd(seed)), np.random.default_rng(seed)
    turn, shift = Rotation.from_rotvec(random.normal(size=3)).as_matrix(), random.uniform(-900, 900, 3)
    moved = [{s: np.column_stack([p[:, :3] @ turn + shift, p[:, 3]]) for s, p in side.items()} for side in scene]
    values = []
    for sides in (scene, moved):
        as_tables(*sides, random)
        values.append(detect(rules=rules, metrics=TELLING).summary()["value"].to_numpy())
    assert values[1] == pytest.approx(values[0], nan_ok=True, abs=1e-9)


@given(SEEDS, RULES, st.sampled_from("abc"), st.floats(0, 1))
@settings(max_examples=30)
def test_a_stray_mark_never_raises_precision(seed, rules, scan, score):
    truth, marks = crowd(seed)
    more = marks | {scan: np.vstack([marks[scan], [99, 0, 0, score]])}
    before, after = (detect(truth, own, rules=rules, metrics="precision,f1,cpm,fp") for own in (marks, more))
    assert after.value("fp") == before.value("fp") + 1
    for name in ("precision", "f1", "cpm"):
        assert not after.value(name) > before.value(name) + 1e-12


@given(SEEDS)
def test_a_weight_is_so_many_copies_of_a_scan(seed):
    random = np.random.default_rng(seed)
    sizes, crowding = random.integers([200, 900]), random.dirichlet(np.ones(9) / 4)
    found, false = ((random.choice(9, n, p=crowding), random.integers(40, size=n) / 7) for n in sizes)
    lesions, weights = np.bincount(found[0], minlength=9) + 1.0, random.integers(3, size=(5, 9)) + np.eye(5, 9)
    got = Froc(found, false, lesions, np.ones(9, bool)).sensitivities(weights, CPM_RATES)
    for row, weight in enumerate(weights):
        levels = np.arange(40, -1, -1)[:, None] / 7
        tp, fp = ((scores >= levels) @ weight[scans] for scans, scores in (found, false))
        expected = np.interp(weight.sum() * np.array(CPM_RATES) + 1e-12, fp, tp) / (weight @ lesions)
        assert got[:, row] == pytest.approx(expected)


@given(SEEDS)
def test_pairing_is_the_best_of_all_ways(seed):
    random = np.random.default_rng(seed)
    lesions, answers = np.nonzero(random.random((4, 5)) < 0.5)
    costs, priorities = random.random(len(lesions)), random.integers(3, size=5)[answers] * 1.0

    def merit(pairs):
        return len(pairs), sorted(priorities[pairs], reverse=True), -round(costs[pairs].sum(), 9)

    ways = product(*([None, *np.flatnonzero(lesions == lesion)] for lesion in range(4)))
    ways = [[pair for pair in way if pair is not None] for way in ways]
    kept = assignment.one_to_one(lesions, answers, costs, priorities)
    assert len(set(lesions[kept])) == len(set(answers[kept])) == len(kept)
    assert merit(kept) == max(merit(way) for way in ways if len(set(answers[way])) == len(way))


def test_the_tree_for_dense_scenes_finds_what_the_sweep_does(monkeypatch):
    random = np.random.default_rng(0)
    truth, marks = ({s: random.uniform(0, 30, (n, 4)) / [1, 1, 1, 2] for s in "ab"} for n in (300, 900))
    expected = slow_counts(truth, marks, "visceral")
    assert counts(detect(truth, marks)) == expected
    monkeypatch.setattr(geometry, "_BATCH", 999)
    assert counts(detect(truth, marks)) == expected


@pytest.mark.parametrize(("module", "limit"), [(geometry, "MAX_HITS"), (assignment, "MAX_RIVALRY")])
def test_too_much_overlap_is_refused(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 24)
    with pytest.raises(InputError, match=r"limit.*Check the sizes of the lesions"):
        detect({"a": [(0, 0, 0, 99)] * 5}, {"a": [(x, 0, 0) for x in range(5)]})


@pytest.mark.parametrize("levels", [1, 6, 10**9])
@pytest.mark.parametrize("seed", range(12))
def test_exchanged_curves_are_those_of_the_exchanged_marks(seed, levels):
    random = np.random.default_rng(seed)
    lesions, scans, units = np.full(8, 3.0), np.ones(8, bool), np.arange(8) // (1 + seed % 2)

    def events(most):
        size = random.integers(most) * (seed > 0)
        return random.integers(8, size=size), random.integers(levels, size=size) / levels

    first, second = ((events(12), events(90)) for _ in range(2))
    exchanges = random.random((5, units.max() + 1)) < 0.5
    frocs = (Froc(*side, lesions, scans) for side in (first, second))
    found = ExchangedFrocs(*frocs, units, CPM_RATES).sensitivities(exchanges)
    for draw, side in np.ndindex(5, 2):
        moved = exchanges[draw][units] != side
        mixed = [
            [np.append(a[~moved[ours[0]]], b[moved[theirs[0]]]) for a, b in zip(ours, theirs, strict=True)]
            for ours, theirs in zip(first, second, strict=True)
        ]
        expected = Froc(*mixed, lesions, scans).sensitivities(np.ones((1, 8)), CPM_RATES)[:, 0]
        assert found[side, :, draw] == pytest.approx(expected, abs=1e-12)
