"""Small challenges of each task, with submissions to them."""

import itertools
import zipfile
from pathlib import Path

import numpy as np

from tests.support import at, boxes, pack, save, write

CASES = ("ct_1", "ct_2", "mr_1", "mr_2")
_numbers = itertools.count()


def organs(shift=0, labels=(1, 2)):
    """The liver is 8 voxels long, so a shift of s leaves a Dice of 1 - s / 8. The spleen has no shift."""
    places = {1: at[2 + shift : 10 + shift, 2:8, 2:6], 2: at[14:20, 10:14, 8:12]}
    return boxes(*(places[label] for label in labels), labels=list(labels))


def segmentations(shift=0, cases=CASES, labels=(1, 2), folder=None):
    folder = Path(folder or f"made/{next(_numbers)}")
    for case in cases:
        save(folder / f"{case}.nii.gz", organs(shift + (shift and case.endswith("2")), labels))
    return folder


def zipped(shift=0, **more):
    """Its mean Dice on the liver is 1 - (shift + 0.5) / 8, and 1 without a shift."""
    folder = segmentations(shift, **more)
    return Path(pack(folder.with_suffix(".zip"), folder))


def zip_of(members, name="upload.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return Path(name)


def challenge_file(task="segmentation", top="", scoring=None, phase='quota = { count = 1, per = "week" }', more=""):
    """`c/challenge.toml`, for the challenge `c` with the phase `test`. A truth that is there already stays."""
    truth, usual = {
        "segmentation": ("truth", 'metrics = ["dice", "hd95"]\nabsent = "skip"\nlabels = { liver = 1, spleen = 2 }'),
        "detection": ("truth.csv", 'metrics = ["f1", "recall", "cpm"]'),
        "retrieval": ("qrels.txt", 'metrics = ["map", "gm_map", "P@2"]'),
        "annotation": ("truth.csv", 'metrics = ["f1", "recall", "map"]\ntop = 2'),
    }[task]
    if not Path("c", truth).exists():
        segmentations(folder="c/truth") if task == "segmentation" else write(Path("c", truth), TRUTHS[task])
    cases = {"segmentation": [f"{case},{case[:2].upper()}" for case in CASES], "detection": ["a,CT", "b,CT", "c,MR"]}
    write("c/cases.csv", "\n".join(["case,modality", *cases.get(task, ())]))
    write("c/training/notes.txt", "TRAINING-DATA")
    write("c/inputs/notes.txt", "INPUT-DATA")
    return write(
        "c/challenge.toml",
        f'name = "c"\ntask = "{task}"\ntraining = "training"\n{top}\n'
        f"[scoring]\n{usual if scoring is None else scoring.replace('...', usual)}\n"
        f'[phases.test]\ninputs = "inputs"\ntruth = "{truth}"\n' + 'cases = "cases.csv"\n' * (task in cases)
        + f"{phase}\n{more}\n",
    )  # fmt: skip


TRUTHS = {
    "detection": "case,r,a,s,diameter\na,10,20,30,10\na,50,20,30,10\nb,-40,15,5,8\n",
    "retrieval": "1 0 secret-a 1\n1 0 secret-b 0\n1 0 secret-c 2\n2 0 secret-a 0\n2 0 secret-d 1\n3 0 secret-e 1\n",
    "annotation": "image,words\ni1,sky;sea\ni2,sky\ni3,sea;sand\ni4,sand;sky\n",
}


def answer(task, seed=0):
    """A middling submission."""
    if task == "segmentation":
        return zipped(1 + seed)
    random = np.random.default_rng(seed)
    if task == "detection":
        marks = ["a,11,20,30", "a,90,0,0", "b,-40,14,5", "c,1,2,3"][seed % 2 :]
        rows = ["case,r,a,s,score", *(f"{mark},{random.random():.3f}" for mark in marks)]
    elif task == "retrieval":
        rows = [f"{topic} Q0 secret-{own} 0 {random.random():.3f} run" for topic in "123" for own in "abcdef"]
    else:
        pairs = itertools.product(range(1, 5), ("sky", "sea", "sand"))
        rows = ["image,word,score", *(f"i{image},{word},{random.random():.3f}" for image, word in pairs)]
    return write(f"made/{next(_numbers)}.{'txt' if task == 'retrieval' else 'csv'}", "\n".join(rows) + "\n")
