import io
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import fairmark
from fairmark import InputError
from fairmark.tasks.segmentation.pictures import SUBMISSION, TRUTH
from tests.support import CUBE, EMPTY, TWO, affine, at, boxes, command, place, said, save, save_all, score, write

# The submission adds a part in slice 9, on the patient's right and in front.
ANSWER = CUBE | boxes(at[14:18, 12:14, 9])


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.png)))


def reoriented(path, array, codes):
    turn = nibabel.orientations.ornt_transform(*map(nibabel.orientations.axcodes2ornt, ("RAS", codes)))
    nibabel.Nifti1Image(array, affine(), dtype=array.dtype).as_reoriented(turn).to_filename(place(path))


def test_the_worst_cases_come_first_and_a_missing_one_has_no_picture():
    save_all("truth", a=TWO, b=TWO, c=TWO, d=TWO, e=TWO)
    save_all("team", a=TWO, b=np.roll(TWO, 1, 0), c=TWO * (TWO == 1), d=np.roll(TWO, 2, 1))
    pictures = score(out="out").pictures
    assert [(picture.case, picture.target) for picture in pictures] == [("c", "2"), ("d", "2"), ("b", "1")]
    assert pictures[0].caption.startswith("dice 0.000, missed")
    assert [SUBMISSION in pixels(picture) for picture in pictures] == [False, True, True]


@pytest.mark.parametrize("codes", ["RAS", "LPS", "SAR", "PIL"])
def test_the_slice_is_axial_and_radiological_however_the_file_is_stored(codes):
    reoriented("truth/a.nii.gz", CUBE, codes)
    save_all("team", a=ANSWER)
    (picture,) = score(out="out").pictures
    assert picture.caption.endswith(f"slice {15 if 'I' in codes else 10} of 24")
    truth, submission = (np.argwhere(pixels(picture) == colour) for colour in (TRUTH, SUBMISSION))
    assert submission[submission[:, 1] < truth[:, 1].min() - 5, 0].max() < truth[:, 0].mean()  # left, and above


@pytest.mark.parametrize(("name", "codes"), [("a_0000.nii.gz", "RAS"), ("a.nii", "PIL"), ("a/imaging.nii.gz", "LPS")])
def test_the_scan_lies_under_its_outline(name, codes):
    save_all("truth", a=CUBE)
    save_all("team", a=ANSWER)
    reoriented(f"scans/{name}", ANSWER.astype(np.int16) * 900 - 800, codes)
    save("scans/a_0001.nii.gz", EMPTY)
    shown = pixels(score(out="out", images="scans").pictures[0])
    bright, outline = np.argwhere((shown > 100) & (shown < TRUTH)), np.argwhere(shown == SUBMISSION)
    assert np.abs([bright.min(0) - outline.min(0), bright.max(0) - outline.max(0)]).max() <= 3


def test_report_adds_the_scans_later():
    save_all("truth", a=CUBE)
    save_all("team", a=ANSWER)
    save_all("scans", a=TWO)
    score(out="with", images="scans")
    score(out="without")
    assert Path("without/report.html").read_bytes() != Path("with/report.html").read_bytes()
    assert fairmark.write_report("without", images="scans").read_bytes() == Path("with/report.html").read_bytes()
    Path("nothing").mkdir()
    assert "holds no scan for a" in command("report", "without", "--images", "nothing").stderr


def test_a_photograph_may_be_a_colour_jpeg():
    mask = boxes(at[5:20, 30:50], shape=(40, 60))
    for path, image in (("truth/a.png", mask), ("team/a.png", mask), ("scans/a.jpg", np.dstack([mask * 255] * 3))):
        Image.fromarray(image).save(place(path))
    shown = pixels(score(out="out", images="scans").pictures[0])
    assert shown[144, 144] > 180 > 30 > shown[144, 20]


def test_a_broken_scan_costs_a_warning_and_no_score():
    save_all("truth", a=CUBE)
    save_all("team", a=CUBE)
    write("scans/a.nii.gz", "broken")
    scores = score(out="out", images="scans")
    assert "shown without the scan" in said(scores)
    assert scores.value("dice") == 1
    for options in ({"images": "scans"}, {"images": "nowhere", "out": "new"}):
        with pytest.raises(InputError, match="--images"):
            score(**options)
