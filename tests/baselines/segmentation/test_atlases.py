from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import pytest

import fairmark
from fairmark.baselines.scans import Scan
from fairmark.baselines.segmentation.patches import Voter, fused
from fairmark.demo.lesions import ball
from fairmark.io.sources import list_files
from fairmark.io.volumes.scans import open_scan
from fairmark.parallel.executor import Executor
from tests.support import affine, command, load, said, save, score, write

SHAPE = (28, 26, 24)
pytestmark = pytest.mark.filterwarnings("ignore::fairmark.InputWarning")


def patient(seed):
    """A body with a bright organ labelled 1 and a dark one labelled 7, moved and stretched."""
    random = np.random.default_rng(seed)
    shift, stretch = random.uniform(-2, 2, 3), random.uniform(0.9, 1.1, 3)
    parts = [((14, 13, 12), 22), ((9, 12, 12), 9), ((18, 14, 11), 7)]
    body, one, other = (ball(SHAPE, stretch, shift + centre, size) for centre, size in parts)
    scan = (50 * body + 50 * one - 35 * other + random.normal(0, 1, SHAPE)) * random.uniform(1, 9)
    return scan.astype(np.float32), ((one > 0.5) + 7 * (other > 0.5)).astype(np.uint8)


@pytest.fixture(autouse=True)
def _three_atlases_and_a_scan():
    for seed, (scans, labels) in enumerate([("new", "truth"), *[("images", "labels")] * 3]):
        for folder, values in zip((scans, labels), patient(seed), strict=True):
            save(f"{folder}/p{seed}.nii.gz", values, affine(origin=(100 * seed, 0, 0)))


def segment(scans="new", out="out", **options):
    return fairmark.segment(scans, **{"images": "images", "labels": "labels", "out": out} | options)


def test_patch_votes_equal_their_slow_definition():
    random, shape = np.random.default_rng(0), (5, 6, 50)  # longer than a tile
    scan, *atlases = random.random((3, *shape), np.float32)
    codes, votes = random.integers(0, 3, (2, *shape)), np.zeros((3, *shape))
    voters = [
        Voter(values, own, np.eye(3, dtype=bool)[:, 1:], np.ones(2, bool), np.ones(shape, bool))
        for values, own in zip(atlases, codes, strict=True)
    ]
    patches = [np.lib.stride_tricks.sliding_window_view(np.pad(v, 2, "edge"), (3, 3, 3)) for v in (scan, *atlases)]
    for atlas, offset in product(range(2), product(range(3), repeat=3)):
        window = tuple(slice(start, start + size) for start, size in zip(offset, shape, strict=True))
        distances = np.square(patches[0][1:-1, 1:-1, 1:-1] - patches[1 + atlas][window]).mean(axis=(3, 4, 5))
        votes += np.equal.outer(range(3), np.pad(codes[atlas], 1, "edge")[window]) / (distances + 1e-4) ** 2
    assert np.array_equal(fused(scan, voters, Executor(), exclusive=True)[0], votes.argmax(axis=0))


def test_the_command_finds_the_organs_whatever_the_origins_and_intensities():
    result = command("baseline", "segmentation", "--images", "images", "--labels", "labels", "new", "--out", "out")
    scores = score("truth", "out")
    assert (result.exit_code, result.stderr[:17], scores.problems) == (0, "Wrote out: 1 case", ())
    assert min(scores.value("dice", "1"), scores.value("dice", "7")) > 0.85


def test_neither_the_stored_order_of_the_axes_nor_the_threads_matter():
    segment(jobs=1)
    turned = nibabel.load("new/p0.nii.gz").as_reoriented([[2, -1], [0, 1], [1, -1]])
    save("turned/p0.nii.gz", turned.get_fdata(dtype=np.float32), turned.affine)
    segment("turned", "again", jobs=2)
    assert (score("out", "again").value("dice"), load("again/p0.nii.gz")[0].shape) == (1, turned.shape)


def test_a_coarse_run_is_written_on_the_scans_own_grid():
    segment(voxels=5_000)
    assert (load("out/p0.nii.gz")[0].shape, score("truth", "out").value("dice") > 0.75) == (SHAPE, True)


def test_an_atlas_does_not_segment_itself():
    assert [sorted(own) for own in segment("images/p1.nii.gz").table()["atlases"]] == [["p2", "p3"]]
    save("copy.nii.gz", patient(1)[0] * 1.37 + 3)
    assert "p1" not in segment("copy.nii.gz").table()["atlases"][0]
    assert "itself the only atlas" in said(segment("copy.nii.gz", images="images/p1.nii.gz", labels="labels/p1.nii.gz"))


def test_blank_slices_around_a_scan_do_not_mislead():
    scan, labels = patient(0)
    save("new/p0.nii.gz", np.pad(scan, 8, constant_values=-2 * scan.max()))
    save("truth/p0.nii.gz", np.pad(labels, 8))
    segment()
    assert score("truth", "out").value("dice") > 0.85


def test_a_cts_circle_counts_as_air():
    ct, inside = patient(0)[0].astype(np.int16) - 1_000, ball(SHAPE, (1, 1, 1e-9), (14, 13, 0), 26) > 0.5
    paths = [save(f"{-pad}.nii", np.where(inside, ct, np.int16(pad))) for pad in (-1_024, -3_024)]
    air, padded = (Scan.whole(open_scan(list_files(path)[0]), 10**6).values for path in paths)
    assert np.array_equal(air, padded)


def test_an_atlas_or_scan_in_other_units_or_of_four_axes_and_an_empty_atlas_are_named():
    scan, labels = patient(5)
    for folder, values in (("images", scan), ("labels", labels), ("new", scan)):
        save(f"{folder}/huge.nii.gz", values, affine((1_000,) * 3))
    save("new/series.nii.gz", np.stack([scan, scan], axis=-1))
    save("labels/p3.nii.gz", 0 * labels, affine(origin=(300, 0, 0)))
    done = segment()
    causes = ["images/huge.nii.gz is 4.512e+04 mm", "new/huge.nii.gz is", "labels of p3 are empty", "as a 3D scan"]
    assert (done.table()["case"].to_list(), [cause for cause in causes if cause not in said(done)]) == (["p0"], [])


def test_structures_in_their_own_files_may_overlap():
    for seed in range(4):
        labels, home = patient(seed)[1], "whole" if seed == 0 else "drawn"
        for name, mask in {"organs": labels > 0, "Bright": labels == 1}.items():
            save(f"{home}/p{seed}/{name}.nii.gz", mask.astype(np.uint8), affine(origin=(100 * seed, 0, 0)))
    segment(labels="drawn")
    assert sorted(path.name for path in Path("out/p0").iterdir()) == ["Bright.nii.gz", "organs.nii.gz"]
    assert score("whole", "out").value("dice") > 0.88


def test_a_failed_registration_and_a_broken_file_are_reported_and_the_rest_goes_on():
    noise = np.random.default_rng(0).random(SHAPE)
    save("images/noise.nii.gz", noise)
    save("labels/noise.nii.gz", patient(9)[1])
    save("new/static.nii.gz", np.random.default_rng(1).random((50, 50, 50)))
    write("new/cut.nii.gz", Path("new/p0.nii.gz").read_bytes()[:2_000])
    done = segment()
    assert done.table()["case"].to_list() == ["p0"]
    assert [problem.case for problem in done.problems if problem.level == "invalid"] == ["cut", "static"]
    assert "1 registration to new/p0.nii.gz failed, and the others were used: noise" in said(done)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"labels": "truth"}, "has labels in"), ({"labels": "images"}, "among both"), ({"atlases": 0}, "--atlases")],
)
def test_wrong_atlases_are_refused(options, cause):
    with pytest.raises(fairmark.InputError, match=cause):
        segment(**options)


@pytest.mark.slow
def test_a_real_hippocampus_is_segmented_from_the_other_training_cases(data):
    home = data / "hippocampus/train"
    scan = min((home / "images").iterdir())
    segment(scan, images=home / "images", labels=home / "labels", atlases=5)
    assert score(home / "labels" / scan.name, f"out/{scan.name}").value("dice") > 0.8
