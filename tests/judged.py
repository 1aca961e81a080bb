"""A retrieval challenge that has no qrels, with scans and terms for its judges."""

from pathlib import Path

import numpy as np

from tests.support import affine, at, boxes, save, write

TOPICS, COLLECTION = ("t1", "t2"), ("a", "b", "c", "d", "e", "f")
SHAPE = (40, 30, 20)


def body_scan(lesion=at[26:32, 18:24, 10:16]):
    """Air, an oval of soft tissue, and a bright lesion: by default right, front and high."""
    grid = np.indices(SHAPE) / (np.array(SHAPE) - 1)[:, None, None, None] - 0.5
    values = np.where(grid[0] ** 2 + grid[1] ** 2 < 0.24, 40, -1000).astype(np.int16)
    values[lesion] = 200
    return values


def judged_challenge(judging="", phase="", more=""):
    """`c/challenge.toml`, for the challenge `c` with the phase `test`."""
    heading, matrix = "anatomy,pathology,negated\n", affine((2, 2, 3))
    for topic in TOPICS:
        save(f"c/topics/{topic}.nii.gz", body_scan(), matrix)
        save(f"c/topics/{topic}_mask.nii.gz", boxes(at[20:36, 12:26, 6:18], shape=SHAPE), matrix)
        write(f"c/topics/{topic}.csv", f"{heading}liver,TOPIC-TERM,0\n")
    write(
        "c/topics/boxes.csv",
        "topic,i0,j0,k0,i1,j1,k1,remark\n" + "".join(f"{own},25,17,9,32,24,16,TOPIC-TERM\n" for own in TOPICS),
    )
    for number, case in enumerate(COLLECTION):
        save(f"c/collection/{case}.nii.gz", body_scan(at[8 + 4 * number : 13 + 4 * number, 12:22, 9:16]), matrix)
        write(f"c/collection/{case}.csv", f"{heading}liver,CASE-TERM,0\nkidney,<b>cyst,1\n")
    return write(
        Path("c/challenge.toml"),
        'name = "c"\ntitle = "Like cases"\ntask = "retrieval"\n[scoring]\nmetrics = ["map", "bpref", "P@2"]\n'
        f'[judging]\ntopics = "topics"\ncollection = "collection"\n{judging}\n'
        f'[phases.test]\ninputs = "topics"\n{phase}\n{more}\n',
    )


def run_of(name, *rankings):
    """A string of cases for each topic."""
    rows = [
        f"{topic} Q0 {case} {rank} {-rank} RUN-TAG\n"
        for topic, ranking in zip(TOPICS, rankings, strict=True)
        for rank, case in enumerate(ranking, 1)
    ]
    return write(f"runs/{name}.txt", "".join(rows))
