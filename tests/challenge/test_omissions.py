"""A case that is left out by mistake has a new upload rejected, under either version of the rules."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fairmark.challenge.file import read_challenge
from fairmark.challenge.grading import grade
from tests.challenges import CASES, challenge_file, organs, zip_of
from tests.support import save, write

MARK = "r,a,s,score\n10,20,30,1\n"
WORDS = "image,word,score\ni1,sky,1\ni2,sky,1\ni3,sea,1\n"
RUN = "1 Q0 secret-a 1 1 x\n2 Q0 secret-d 1 1 x\n"

either_version = pytest.mark.parametrize("version", [1, 2])


def npz():
    np.savez(stream := io.BytesIO(), labels=organs())
    return stream.getvalue()


def volume(**more):
    return save("volume.nii.gz", organs(**more)).read_bytes()


def three_cases_and(*names):
    others = {name: volume() if name.endswith(".nii.gz") else npz() for name in names}
    return zip_of({f"{case}.nii.gz": volume() for case in CASES[:3]} | others)


def graded(upload, task="segmentation", version=2, *, is_new=True, has_list=True, **named):
    scoring = read_challenge(challenge_file(task, **named).absolute()).phases[0].scoring
    files = {role: path for role, path in scoring.files.items() if has_list or role != "cases"}
    scoring = replace(scoring, rules_version=version, files=files)
    verdict = grade(scoring, "it", upload.absolute(), Path("out"), unpacked=10**6 if is_new else None)
    return verdict | {"told": " ".join(own["cause"] for own in verdict["feedback"])}


@either_version
@pytest.mark.parametrize(
    ("task", "make", "names"),
    [
        ("segmentation", lambda: three_cases_and("mr_02.nii.gz"), ("mr_02", "mr_2")),
        ("segmentation", lambda: three_cases_and("mt_2.nii.gz"), ("mt_2 (nearest: mr_2)",)),
        ("segmentation", lambda: three_cases_and("more/mr_2.nii.gz"), ("more/mr_2.nii.gz is not read",)),
        ("detection", lambda: zip_of({"a.csv": MARK, "b_final.csv": MARK}), ("b_final (nearest: b)",)),
        ("detection", lambda: write("a.csv", "case,r,a,s\na,1,2,3\nB,1,2,3\n"), ("'B' for 'b'",)),
        ("retrieval", lambda: write("run.txt", f"{RUN}03 Q0 secret-e 1 1 x\n"), ("'03' for '3'",)),
        ("annotation", lambda: write("a.csv", f"{WORDS}i04,sky,1\n"), ("i04 (nearest: i4)",)),
    ],
)
def test_a_misnamed_case_is_rejected_with_both_names(task, make, names, version):
    verdict = graded(make(), task, version)
    assert (verdict["accepted"], len(verdict["feedback"])) == (False, 1)
    assert all(name in verdict["told"] for name in names)


@either_version
@pytest.mark.parametrize(
    ("task", "make", "name"),
    [
        ("segmentation", lambda: three_cases_and("mr_2.npz"), "mr_2.npz"),
        ("segmentation", lambda: three_cases_and("mr_2.nii.gzz"), "mr_2.nii.gzz"),
        ("segmentation", lambda: three_cases_and("mr_02/labels.npy"), "mr_02/labels.npy"),
        ("segmentation", lambda: zip_of({"ct_1.npz": npz()}), "ct_1.npz"),
        ("detection", lambda: zip_of({"a.csv": MARK, "b.npz": npz()}), "b.npz"),
        ("retrieval", lambda: zip_of({"run.txt": RUN, "3.npz": npz()}), "3.npz"),
        ("annotation", lambda: zip_of({"a.csv": WORDS, "rest.npz": npz()}), "rest.npz"),
    ],
)
def test_a_case_in_a_format_that_is_not_read_is_rejected_by_name(task, make, name, version):
    verdict = graded(make(), task, version)
    assert not verdict["accepted"]
    assert any(
        f"upload.zip/{name} is" in own["cause"] and "cannot be read" in own["cause"] for own in verdict["feedback"]
    )


@either_version
def test_so_is_one_structure_of_a_case(version):
    files = {f"{case}/{organ}.nii.gz": volume(labels=[1]) for case in CASES for organ in ("liver", "spleen")}
    del files["mr_2/spleen.nii.gz"]
    assert (
        "mr_2/spleen.npz is in a format" in graded(zip_of(files | {"mr_2/spleen.npz": npz()}), version=version)["told"]
    )


def test_a_partial_entry_does_not_skip_a_modality_by_its_format():
    files = {f"{case}.nii.gz": volume() for case in CASES[:2]} | {f"{case}.npz": npz() for case in CASES[2:]}
    assert "the case mr_1 has no prediction" in graded(zip_of(files), scoring="...\npartial = true")["told"]


@pytest.mark.parametrize(
    ("task", "make"),
    [
        ("segmentation", lambda: three_cases_and("ct_1.npz", "ct_1.pkl", "plans.json", "log.txt")),
        ("segmentation", lambda: three_cases_and("mr_2.nii.gz", "mr_9.nii.gz", "weights.npz")),
        ("detection", lambda: zip_of({"all.csv": "case,r,a,s\na,1,2,3\nz,1,2,3\n", "b.png": "", "net.pt": ""})),
        ("retrieval", lambda: write("run.txt", f"{RUN}40 Q0 secret-e 1 1 x\n")),
        ("annotation", lambda: zip_of({"a.csv": WORDS, "a.npz": npz(), "train.py": ""})),
    ],
)
def test_side_files_and_further_cases_are_no_mistake(task, make):
    assert graded(make(), task)["accepted"]


@pytest.mark.parametrize(("name", "version"), [("mr_02.nii.gz", 1), ("mr_2.npz", 1), ("mr_2.npz", 2)])
def test_an_upload_that_was_accepted_earlier_keeps_its_score(name, version):
    figures = graded(three_cases_and(name), version=version, is_new=False)["figures"]
    assert next(own["values"]["dice"]["value"] for own in figures if own["target"] == "all") == 3 / 4


@either_version
def test_without_a_list_of_cases_a_rejection_does_not_tell_which_scans_have_lesions(version):
    def verdicts(other):
        write("c/truth.csv", f"case,r,a,s,diameter\na,10,20,30,10\n{other},1,2,3,4\n")
        uploads = [zip_of({"a.csv": MARK, name: MARK}, f"{name}.zip") for name in ("ct_4.csv", "ct_04.npz")]
        found = [graded(upload, "detection", version, has_list=False) for upload in uploads]
        return [own["accepted"] or own["told"] for own in found]

    expected = [True, "ct_04.npz.zip/ct_04.npz is in a format that cannot be read."]
    assert verdicts("ct_04") == verdicts("ct_05") == expected
