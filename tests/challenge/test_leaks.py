"""Hidden scans and truths that would reach the entrants."""

import gzip
import shutil
import tarfile
from pathlib import Path

import nrrd
import numpy as np
import pytest
from PIL import Image

from fairmark.challenge.checking.leaks import GivenFiles
from fairmark.io.sources import list_files
from tests.challenges import CASES, challenge_file, organs
from tests.support import EMPTY, command, pack, place, save, write

SCAN = Path("c/inputs/ct_2.nii.gz")


def scan(seed, shape=(24, 24, 24)):
    return np.random.default_rng(seed).integers(-1000, 1000, shape).astype(np.int16)


def check(phase="", more=""):
    file = challenge_file(phase=f'kind = "code"\n{phase}', more=f'{more}\n[code]\nexample = "example"')
    return command("challenge", "check", file)


@pytest.fixture(autouse=True)
def _scans():
    for number, case in enumerate(CASES):
        save(f"c/inputs/{case}.nii.gz", scan(number))
    for folder in ("example", "training"):
        save(f"c/{folder}/train_1.nii.gz", scan(99))


def in_a_tar(folder):
    with tarfile.open(place(f"{folder}/more.tar.gz"), "w:gz") as archive:
        archive.add(SCAN, "deep/x.nii.gz")


def in_a_zip(folder):
    save("loose/y.nii", scan(1))
    pack(place(f"{folder}/more.zip"), "loose")


COPIES = {
    "renamed": lambda folder: shutil.copyfile(SCAN, place(f"{folder}/a/b/train_7.nii.gz")),
    "under another ending": lambda folder: shutil.copyfile(SCAN, place(f"{folder}/old.bak")),
    "unpacked": lambda folder: write(f"{folder}/x.nii", gzip.decompress(SCAN.read_bytes())),
    "as floats": lambda folder: save(f"{folder}/x.nii.gz", scan(1).astype(np.float64)),
    "as NRRD": lambda folder: nrrd.write(str(place(f"{folder}/x.nrrd")), scan(1)),
    "linked": lambda folder: place(f"{folder}/x.nii.gz").symlink_to(SCAN.absolute()),
    "in a zip": in_a_zip,
    "in a tar": in_a_tar,
}


@pytest.mark.parametrize("how", COPIES)
def test_one_hidden_scan_in_the_training_data_is_refused(how):
    assert check().exit_code == 0
    COPIES[how]("c/training")
    result = check()
    assert result.exit_code == 2
    assert "[phases.test]: a hidden input is also in training, as " in result.stderr
    assert check("public_inputs = true").exit_code == 0


def test_hidden_scans_in_another_phases_inputs_or_in_the_example_are_refused():
    shutil.copytree("c/inputs", "c/open")
    other = '[phases.practice]\ninputs = "open"\ntruth = "truth"\nquota = { total = 1 }'
    assert "a hidden input is also in the inputs of practice" in check(more=other).stderr
    COPIES["as floats"]("c/example")
    assert "a hidden input is also in the example" in check().stderr


def test_a_hidden_scan_in_a_format_that_fairmark_cannot_read_is_known_by_its_bytes():
    np.save("c/inputs/ct_1.npy", scan(7))
    shutil.copyfile("c/inputs/ct_1.npy", "c/training/x.npy")
    assert "x.npy" in check().stderr


def test_what_all_cases_have_alike_is_no_leak():
    for folder in ("inputs", "training"):
        save(f"c/{folder}/shared/atlas.nii.gz", scan(50))
        save(f"c/{folder}/ct_1_mask.nii.gz", EMPTY)
        write(f"c/{folder}/ct_1.json", '{"modality": "CT"}')
        write(f"c/{folder}/README.md", "Scans.")
    assert check().exit_code == 0


def test_one_truth_that_was_saved_anew_is_refused_and_an_empty_one_is_not():
    for shift, case in enumerate(CASES):
        save(f"c/truth/{case}.nii.gz", organs(shift) * (shift > 0))
    save("c/training/healthy.nii.gz", EMPTY)
    assert check().exit_code == 0
    nrrd.write("c/training/labels.nrrd", organs(2).astype(np.int32))
    assert "the truth of the phase test is also in training, as " in check().stderr


def test_a_picture_is_known_in_another_format():
    pixels = np.random.default_rng(0).integers(256, size=(2, 20, 30, 3), dtype=np.uint8)
    for path, own in (("hidden/a.png", pixels[0]), ("hidden/b.png", pixels[1]), ("offer/x.bmp", pixels[1])):
        Image.fromarray(own).save(place(path))
    found = GivenFiles(Path("offer")).copies_of(list_files(Path("hidden")))
    assert {file.name: place for file, place in found.items()} == {"b.png": "offer/x.bmp"}


@pytest.mark.parametrize("voxel", [0, 2**19, 2**20 - 1, None])
def test_large_scans_that_differ_in_one_voxel_are_different(voxel):
    values = scan(0, (128, 128, 64))
    save("hidden/a.nii", values)
    if voxel is not None:
        values[np.unravel_index(voxel, values.shape, order="F")] += 1
    save("offer/x.nii", values.astype(np.int32))
    assert len(GivenFiles(Path("offer")).copies_of(list_files(Path("hidden")))) == (voxel is None)
