"""Writes a sample of each format whose version has none yet: `python -m tests.stored.make`.

A sample is what a release wrote, so it is never made again. The values in `tests/test_stored.py` follow from the
inputs here.
"""

import contextlib
import itertools
import re
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

import fairmark
from tests.cases import ONTOLOGY, findings
from tests.support import at, boxes, command, place, save, write

STORED = Path(__file__).parent
# The module that holds each format's version.
HOMES = {
    "challenge.code.local": "try",
    "challenge.file": "challenge",
    "baselines.retrieval.reading.index": "index",
    "study.experiments.folder": "experiment",
    "io.features": "features",
    "io.journal": "journal",
    "io.results": "result",
    "io.samples": "sample",
    "io.volumes.writing": "label-maps",
    "pooling.pool": "pool",
    "tasks.protocols": "protocol",
    "server.transfer.backup": "site",
    "server.site": "site",
}
QRELS = {"q1": {"a": 1, "b": 0, "c": 1}, "q2": {"d": 1, "e": 0}}
RUNS = {"first": {"q1": ["a", "b", "c"], "q2": ["d", "e"]}, "second": {"q1": ["b", "a"], "q2": ["e", "d"]}}
CACHED = [
    ("ch,eh,ht", {"native_size": True}),
    ("ch,eh", {"native_size": True, "blocks": True}),
    ("grid,sift,dense-sift", {"native_size": True}),
    ("eh", {"quantised": True}),
]


def slab(length):
    """So many of the 8 layers of a box of 4 x 4 x 8 voxels."""
    return boxes(at[2:6, 2:6, 2 : 2 + length], shape=(8, 8, 12))


def stripes(axis):
    """A scan with a wave along one axis. It is alike in every cell, so any box of it shows the same texture."""
    return (100 + 50 * np.cos(np.pi / 2 * (np.indices((16, 16, 16))[axis] + 0.5))).astype(np.float32)


def segmentation(submissions=("close", "far"), **options):
    for name, lengths in {"truth": (8, 8), "close": (8, 4), "far": (2,)}.items():
        for case, length in zip(("007", "é"), lengths, strict=False):
            save(f"{name}/{case}.nii.gz", slab(length))
    cases, labels = write("cases.csv", "case,site\n007,north\né,=south\n"), write("labels.csv", "label,name\n1,liver\n")
    options |= {"metrics": "dice,hd", "cases": cases, "labels": labels, "by": "site"}
    return fairmark.score_segmentation("truth", submissions, **options)


def detection(submissions=("keen.csv", "shy.csv"), **options):
    write("lesions.csv", "case,x,y,z,diameter\ns1,0,0,0,10\ns1,50,0,0,10\ns2,0,0,0,10\n")
    write("keen.csv", "case,x,y,z,score\ns1,1,0,0,0.9\ns1,50,2,0,0.8\ns2,90,0,0,0.7\ns2,0,0,3,0.6\n")
    write("shy.csv", "case,x,y,z,score\ns1,0,0,0,0.9\ns2,90,0,0,0.7\n")
    return fairmark.score_detection("lesions.csv", submissions, metrics="recall,precision,cpm", **options)


def retrieval(submissions=RUNS, **options):
    return fairmark.score_retrieval(QRELS, submissions, metrics="map,gm_map,P@2", **options)


def annotation(submissions=("exact.csv", "skies.csv"), **options):
    write("words.csv", "image,word\ni1,sky\ni2,sky\ni2,sea\ni3,sea\n")
    write("exact.csv", "image,word\ni1,sky\ni2,sky\ni2,sea\ni3,sea\n")
    write("skies.csv", "image,word\ni1,sky\ni2,sky\ni3,sky\n")
    return fairmark.score_annotation("words.csv", submissions, **options)


def result():
    for score in (segmentation, detection, retrieval, annotation):
        score(out=f"out/{score.__name__}")
    rows = "CT,A,1,2\nCT,A,2,4\nCT,B,1,5\nCT,B,2,7\nMR,A,1,9\nMR,A,2,7\nMR,B,1,1\nMR,B,2,2\n"
    table = write("times.csv", "collection,algorithm,case,seconds\n" + rows)
    fairmark.rank(table, metrics="seconds:lower", tie=0.5, seed=7, resamples=200, out="out/table")


def sample():
    rows = [f"{word}{number},{word},cd{number}\n" for word in ("sea", "sky") for number in range(4)]
    collection = write("labels.csv", "image,word,disc\n" + "".join(rows))
    fairmark.sample(collection, min_images=4, words=2, among=2, folds=2, group="disc", out="out")


def features():
    """A black image of two blocks, and one of a single block that is half white."""
    images = {"black": np.zeros((32, 64, 3), np.uint8), "half": np.zeros((32, 32, 3), np.uint8)}
    images["half"][:16] = 255
    fairmark.describe(images, "ch", native_size=True, cache=False, out="out/wholes")
    fairmark.describe(images, "ch", native_size=True, blocks=True, cache=False, out="out/blocks.npz")


def cache():
    """With the picture whose features it holds, which is half white."""
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[:32] = 255
    Image.fromarray(picture).save(place("out/half.png"))
    describe_all("out/half.png", "out")


def describe_all(picture, cache):
    return [fairmark.describe(picture, names, cache=cache, jobs=1, **options) for names, options in CACHED]


def journal():
    """A run keeps one only after two seconds."""
    ticks = itertools.count(step=10)
    with mock.patch("time.monotonic", lambda: next(ticks)):
        segmentation(out="result", jobs=1)
    shutil.copy("result/.fairmark-journal", place("out/.fairmark-journal"))


def index():
    findings("cases/findings.csv", x="liver cyst", y="liver tumour, no lung cyst", z="lung tumour")
    for axis, name in enumerate("xyz"):
        save(f"cases/{name}.nii", stripes(axis))
    fairmark.build_index("cases", ontology=write("terms.csv", ONTOLOGY), out="out")


def experiment():
    """The one value of an image tells its word, but for t3."""
    words = {"a1": "sea", "a2": "sea", "a3": "sea", "b1": "sky", "b2": "sky", "t1": "sea", "t2": "sky", "t3": "sky"}
    rows = "".join(f"{image},{word},{'test' if image[0] == 't' else 'train'}\n" for image, word in words.items())
    write("out/labels.csv", "image,word,split\n" + rows)
    write("out/height.csv", "image,height\na1,0\na2,1\na3,2\nb1,10\nb2,11\nt1,0.4\nt2,10.4\nt3,1.4\n")
    write(
        "out/study.toml",
        '[collections.coast]\nlabels = "labels.csv"\ntrain = "train"\ntest = "test"\ntop = 1\n\n'
        '[descriptors.height]\nfile = "height.csv"\n\n'
        '[models.commonest]\n\n[models.jec]\nsettings = { neighbours = 1, distance = "l1" }\n',
    )
    with contextlib.chdir("out"):
        fairmark.run_experiment("study.toml", cache=False, jobs=1)


def label_maps():
    for length in (2, 4, 8):
        save(f"rater{length}/007.nii.gz", slab(length))
    fairmark.fuse_labels(["rater2", "rater4", "rater8"], out="out")


def pool():
    Path("out").mkdir()
    fairmark.pool(RUNS, depth=3, qrels={"q1": {"a": 1, "b": 0}, "q2": {"d": 1}}, out="out/pool.json")


def challenge():
    write("out/qrels.txt", "q1 0 a 1\nq1 0 b 0\nq1 0 c 1\n")
    write(
        "out/challenge.toml",
        'format_version = 1\nname = "kept"\ntitle = "A kept challenge"\ntask = "retrieval"\npublish = "all"\n\n'
        '[agreement]\nby = "accept"\ntext = "For research alone."\n\n'
        '[scoring]\nmetrics = ["map", "P@2"]\nmax_depth = 10\n\n'
        '[phases.test]\nopens = 2020-01-01\ncloses = 2020-01-31\ntruth = "qrels.txt"\n'
        'quota = { count = 2, per = "week", total = 10 }\n',
    )


def try_():
    save("input/007.nii.gz", slab(8))
    write("entry/run", "#!/bin/sh\ncp /input/* /output/\n").chmod(0o755)
    assert command("challenge", "try", "entry", "--input", "input", "--out", "out").exit_code == 0


def versions():
    """Each format's name and present version. The source is read, as the server's modules need a site to load."""
    source = Path(fairmark.__file__).parent
    for path in sorted(source.rglob("*.py")):
        if found := re.search(r"(?m)^[\w, ]*FORMAT_VERSION\b[^=\n]*= .*?(\d+) *(#.*)?$", path.read_text("utf-8")):
            module = ".".join(path.relative_to(source).with_suffix("").parts)
            yield HOMES.get(module, module), int(found[1])
    yield (
        "cache",
        int(re.search(r'"features-(\d+)"', (source / "baselines/descriptors/cache.py").read_text("utf-8"))[1]),
    )


def main():
    makers = (result, sample, features, cache, journal, index, experiment, label_maps, pool, challenge, try_)
    for make in makers:
        name = make.__name__.strip("_").replace("_", "-")
        if not (folder := STORED / f"{name}-{dict(versions())[name]}").exists():
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                make()
                shutil.copytree("out", folder, ignore=shutil.ignore_patterns("report.html", "figure1.*"))
            print(f"wrote {folder.name}")


if __name__ == "__main__":
    main()
