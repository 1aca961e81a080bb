import gzip
import json
import stat
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fairmark import InputError
from fairmark.challenge.checking.trial import try_challenge
from fairmark.challenge.file import read_challenge
from fairmark.challenge.grading import grade
from tests.challenges import CASES, answer, challenge_file, organs, zip_of, zipped
from tests.support import at, boxes, pack, save, write


def graded(upload, *given, unpacked=10**6, **named):
    scoring = read_challenge(challenge_file(*given, **named).absolute()).phases[0].scoring
    return grade(scoring, "it", Path(upload).absolute(), Path("out"), unpacked=unpacked)


def told(verdict):
    return " ".join(f"{own['cause']} {own['mend']}" for own in verdict["feedback"])


def overall(verdict, metric):
    return next(own["values"][metric]["value"] for own in verdict["figures"] if own["target"] == "all")


def test_every_bad_file_is_named_without_the_servers_paths_or_options():
    save("mine/ct_1.nii.gz", organs(), np.diag([2.0, 1, 1, 1]))
    write("mine/ct_2.nii.gz", "")
    verdict = graded(pack("mine.zip", "mine"))
    assert (verdict["accepted"], Path("out").exists()) == (False, False)
    assert told(verdict) == (
        "mine.zip/ct_1.nii.gz does not lie on the truth's grid: its spacing is 2 x 1 x 1 mm and the truth's 1 x 1 x 1 "
        "mm. Save it with the input image's header. mine.zip/ct_2.nii.gz is empty. Save or copy it again."
    )


@pytest.mark.parametrize("task", ["segmentation", "detection", "retrieval", "annotation"])
def test_a_missing_case_scores_worst_or_is_rejected(task):
    upload = {
        "segmentation": lambda: zipped(cases=CASES[:2]),
        "detection": lambda: zip_of({"a.csv": "r,a,s,score\n10,20,30,1\n"}),
        "retrieval": lambda: write("run.txt", "3 Q0 secret-e 1 1 x\n"),
        "annotation": lambda: write("a.csv", "image,word,score\ni1,sky,1\n"),
    }[task]()
    assert graded(upload, task)["accepted"]
    assert "requires all of them" in told(graded(upload, task, scoring='...\nmissing = "reject"'))


def link():
    member = zipfile.ZipInfo("ct_1.nii.gz")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zip_of({member: "c/truth/ct_1.nii.gz"})


def header(kind, name):
    if kind == "nhdr":
        return f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 24 24 24\nencoding: raw\ndata file: {name}\n\n"
    return f"ObjectType = Image\nNDims = 3\nDimSize = 24 24 24\nElementType = MET_UCHAR\nElementDataFile = {name}\n"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zip_of({"../ct_1.nii.gz": ""}), "outside the zip"),
        (lambda: zip_of({"/tmp/ct_1.nii.gz": "", "C:\\ct_2.nii.gz": ""}), "outside the zip"),
        (link, "a link"),
        (lambda: zip_of({"ct_1.nii": b"0" * 1_000_001}), "the limit is 1 MB"),
        (lambda: zip_of({"ct_1.nii": ""}, method=zipfile.ZIP_BZIP2), "unsupported compression"),
        (lambda: write("all.tar.gz", ""), "not a zip"),
    ],
)
def test_an_archive_cannot_reach_out_or_unpack_past_the_limit(make, cause):
    verdict = graded(make())
    assert (verdict["accepted"], cause in told(verdict)) == (False, True)


@pytest.mark.parametrize("kind", ["nhdr", "mhd"])
def test_a_header_cannot_name_a_file_outside_the_upload(kind):
    voxels = write("raw", organs().tobytes(order="F"))
    assert overall(graded(zip_of({f"ct_1.{kind}": header(kind, "raw"), "raw": voxels.read_bytes()})), "dice") == 0.25
    for name in (voxels.absolute(), "../raw", "raw"):
        for upload in (zip_of({f"ct_1.{kind}": header(kind, name)}), write(f"alone/ct_1.{kind}", header(kind, name))):
            verdict = graded(upload)
            assert (verdict["accepted"], "keeps its voxels in" in told(verdict)) == (False, True)


def test_a_packed_volume_that_claims_a_huge_grid_is_not_unpacked():
    head = bytearray(gzip.decompress(save("small.nii.gz", organs()).read_bytes())[:352])
    head[42:48] = np.array([1500] * 3, "<i2").tobytes()
    assert "its size is 1500 x 1500 x 1500" in told(graded(zip_of({"ct_1.nii.gz": gzip.compress(head)})))


def probes(task):
    """Uploads whose warnings would tell of the truth, and two truths with the same cases, grids and targets."""
    if task == "segmentation":
        shades = np.resize(np.arange(240, 255, dtype=np.uint8), (24, 24, 24))
        uploads = {"flipped": organs()[::-1], "shades": shades, "one": organs(labels=[1])}
        uploads["marked"] = np.where(shades == 240, 11, shades)
        other = [organs()[::-1], boxes(at[:3], labels=[2]), boxes(), organs()]
        truths = [
            {f"truth/{case}.nii.gz": own for case, own in zip(CASES, side, strict=True)}
            for side in ([organs()] * 4, other)
        ]
        for name, array in uploads.items():
            for case in CASES:
                save(f"{name}/{case}.nii.gz", array)
        return [pack(f"{name}.zip", name) for name in uploads], truths
    uploads, truths = {
        "detection": (
            [
                "case,r,a,s,score\na,-10,-20,30,1\nb,40,-15,5,1\n",
                "case,r,a,s,score\nc,0,0,0,1\n",
                "case,r,a,s\nz,0,0,0\n",
            ],
            ["case,r,a,s,diameter\na,10,20,30,10\nb,-40,15,5,8\n", "case,r,a,s,diameter\nc,1,2,3,4\n"],
        ),
        "retrieval": (
            ["1 Q0 d1 1 1 x\n", "1 Q0 d9 1 1 x\n", "7 Q0 d1 1 1 x\n"],
            ["1 0 d1 1\n2 0 d2 0\n", "1 0 d3 1\n2 0 d1 1\n"],
        ),
        "annotation": (
            [
                "image,word,answer\ni1,sky,x\ni2,sea,y\n",
                "image,words\ni1,sky;sea\ni2,sky;sea\n",
                "image,word,score\ni1,sky,1\ni1,sea,1\n",
            ],
            ["image,words\ni1,sky\ni2,sea\n", "image,words\ni1,sky;sea\ni2,sky;sea\n"],
        ),
    }[task]
    name = "qrels.txt" if task == "retrieval" else "truth.csv"
    return [write(f"{n}{Path(name).suffix}", text) for n, text in enumerate(uploads)], [{name: text} for text in truths]


@pytest.mark.parametrize("task", ["segmentation", "detection", "retrieval", "annotation"])
def test_what_an_entrant_is_told_does_not_depend_on_what_the_truth_holds(task):
    (uploads, truths), verdicts = probes(task), []
    for truth in truths:
        for name, content in truth.items():
            (write if isinstance(content, str) else save)(f"c/{name}", content)
        scoring = 'metrics = "f1"\ntop = "true"' if task == "annotation" else None
        verdicts.append([graded(upload, task, scoring=scoring) for upload in uploads])
    seen, withheld = (
        [[(own["accepted"], own.get(key)) for own in side] for side in verdicts] for key in ("feedback", "withheld")
    )
    assert seen[0] == seen[1] and withheld[0] != withheld[1]
    assert str(Path.cwd()) not in json.dumps(seen)


def test_an_entry_that_is_flipped_throughout_is_scored_and_not_told():
    for number, case in enumerate(CASES):
        truth = boxes(at[2 : 6 + number, 3:10, 4:12])
        save(f"c/truth/{case}.nii.gz", truth)
        save(f"mine/{case}.nii.gz", truth[::-1])
    verdict = graded(pack("mine.zip", "mine"))
    assert (overall(verdict, "dice"), "flipped" in told(verdict), "flipped" in str(verdict["withheld"])) == (
        0,
        False,
        True,
    )


def test_a_warning_of_unknown_labels_does_not_trace_the_region_that_the_truth_ignores():
    save("c/truth/a.nii.gz", boxes(at[:4], at[10:], labels=[1, 255]))
    write("c/labels.toml", "ignore = 255\n")
    file = challenge_file(scoring='metrics = "dice"\nabsent = "skip"\nlabels = "labels.toml"')
    write("c/cases.csv", "case\na\n")
    upload = save("a.nii.gz", boxes(at[:4], at[5], at[12], labels=[1, 11, 12]))
    verdict = grade(read_challenge(file).phases[0].scoring, "it", upload, Path("out"), unpacked=10**6)
    assert "left unscored: 11 and 12." in told(verdict)


def test_the_names_of_unlisted_scans_do_not_tell_which_have_lesions():
    write("c/truth.csv", "case,r,a,s\na,1,2,3\nf1,1,2,3\n")
    upload = zip_of({f"{scan}_marks.csv": "r,a,s,score\n0,0,0,1\n" for scan in ("f1", "f2")})
    assert "f1_marks and f2_marks" in told(graded(upload, "detection"))


def test_a_partial_entry_that_attempts_nothing_is_rejected():
    upload = save("ct_1.nii.gz", boxes(at[:4], labels=[9]))
    assert "attempts none of the targets" in told(graded(upload, scoring="...\npartial = true"))


def test_a_run_keeps_to_the_challenges_limits():
    write("c/ids.txt", "secret-a\nsecret-b\n")
    said = told(graded(answer("retrieval"), "retrieval", scoring='...\nmax_depth = 3\ndocuments = "ids.txt"'))
    assert "passes the limit of 3 documents" in said and "is not in the collection" in said


OWN = '[own_metrics.mine]\nfunction = "code/mine.py:mine"\ndirection = "lower"\nworst = 1000\nbest = 0'


@pytest.mark.parametrize(
    ("task", "formula", "upload", "values"),
    [
        # Two slabs of 6 x 4 voxels differ on the liver, whose first voxel is the one at index 2.
        (
            "segmentation",
            "(a ^ b).sum() * more[0][0] * a[2:, 2:, 2:].any()",
            lambda: zipped(1, cases=["ct_1"]),
            [48, 0] + [1000] * 6,
        ),
        ("detection", "abs(len(a) - len(b))", lambda: write("a.csv", "case,r,a,s\nc,0,0,0\n"), [2, 1, 1]),
        (
            "retrieval",
            "len(a) + 10 * (b != b).sum() + 100 * b[-1]",
            lambda: write("a.txt", "1 Q0 x 1 2 r\n1 Q0 secret-c 2 1 r\n"),
            [213, 1000, 1000],
        ),
        (
            "annotation",
            "len(a - b) + 10 * len(b - a)",
            lambda: write("a.csv", "image,word\ni1,sky\ni2,sand\n"),
            [1, 11, 1000, 1000],
        ),
    ],
)
def test_an_organisers_own_metric_may_decide(task, formula, upload, values):
    write("c/code/mine.py", "from helper import formula\ndef mine(*case):\n    'Mine.'\n    return formula(*case)")
    write("c/code/helper.py", f"def formula(a, b, *more):\n    return {formula}")
    other = {"segmentation": "dice", "retrieval": "map"}.get(task, "recall")
    scoring = f'metrics = ["mine", "{other}"]\n' + 'absent = "skip"' * (task == "segmentation")
    verdict = graded(upload(), task, scoring=scoring, more=OWN)
    assert pl.read_csv("out/scores.csv").filter(metric="mine")["value"].to_list() == values
    assert (overall(verdict, "mine"), next(iter(verdict["figures"][0]["values"]))) == (
        pytest.approx(np.mean(values)),
        "mine",
    )
    (trial,) = try_challenge(read_challenge(Path("c/challenge.toml")))
    assert trial.metadata["metrics"][0] == {
        "name": "mine",
        "label": "mine",
        "sign": -1,
        "unit": "",
        "sentence": "Mine.",
        "heading": "mine ↓",
        "ranked_heading": "mine ↓",
    }


@pytest.mark.parametrize(
    ("formula", "cause"),
    [("float('nan')", "gave nan"), ("-1", "gave -1"), ("1 / 0", "in mine.py, line 2"), ("1000", "the worst")],
)
def test_a_broken_metric_fails_when_the_challenge_is_loaded(formula, cause):
    write("c/code/mine.py", f"def mine(*case):\n    return {formula}")
    with pytest.raises(InputError, match=cause):
        try_challenge(read_challenge(challenge_file(more=OWN)))
