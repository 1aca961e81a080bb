"""The files that the pages of 0.1.0 expect their reader to have. Most are taken from the demo's data."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from tests.challenges import CASES, segmentations
from tests.judged import judged_challenge
from tests.support import CUBE, at, boxes, pack, place, save, until, write

PREPARATIONS = {}
ORGANS = {"truth": "segmentation/truth", "nnunet": "segmentation/submissions/rough"}
RUNS = {"qrels.txt": "retrieval/qrels.txt"} | {
    f"runs/{name}.txt": f"retrieval/submissions/{name}.txt" for name in ("jimenez", "choi", "spanier")
}
SCENES = {"labels.csv": "annotation/labels.csv", "images": "annotation/images"}
MARKS = {"truth.csv": "detection/truth.csv", "marks.csv": "detection/submissions/careful.csv"}
HEAD = 'name = "organs"\ntitle = "Organs"\ntask = "segmentation"\n[scoring]\nabsent = "skip"\n'


def page(name, copies=None):
    """`copies` names files and folders of the demo, by where the page expects them."""

    def register(more=None):
        PREPARATIONS[name] = (copies or {}, more)

    return register


def prepare(reader, demo):
    copies, more = PREPARATIONS.get(reader.page, ({}, None))
    for name, source in copies.items():
        (shutil.copytree if (demo / source).is_dir() else shutil.copy)(demo / source, place(name))
    if more:
        more(reader)


def table(path, headings, rows):
    write(path, "".join(",".join(map(str, row)) + "\n" for row in [[headings], *rows]))


def spread(*numbers):
    """A number from 0 to 1 that looks random, and is the same with every NumPy."""
    return round(sum((37 + 54 * n) * (number + 3) ** 2 for n, number in enumerate(numbers)) % 101 / 100, 2)


def long_scores():
    rows = [
        (name, f"c{case}", round(0.7 + 0.05 * number + 0.1 * spread(case, number), 3))
        for number, name in enumerate(("unet", "swin", "atlas"))
        for case in range(20)
    ]
    table("scores.csv", "algorithm,case,value", rows)


def word_scores(path):
    """Scores for the demo's scenes, which are mostly higher for their true words."""
    truth = dict(line.split(",")[:2] for line in Path("labels.csv").read_text().splitlines()[1:])
    words = sorted({word for own in truth.values() for word in own.split(";")})
    rows = [
        [image, *(round(0.3 * (word in own.split(";")) + 0.7 * spread(n, k), 3) for k, word in enumerate(words))]
        for n, (image, own) in enumerate(truth.items())
    ]
    table(path, ",".join(["image", *words]), rows)
    return words


def small_challenge():
    """The challenge `organs` in `organs.toml`, and an entry in `predictions`."""
    for folder, shift in {"truth": 0, "inputs": 5, "predictions": 1}.items():
        segmentations(shift, folder=folder)
    write("organs.toml", HEAD + 'metrics = ["dice", "hd95"]\n[phases.test]\ninputs = "inputs"\ntruth = "truth"\n')


def running_challenge(reader):
    reader.serve("fairmark serve site")
    assert reader.run("fairmark challenge load organs.toml site")["status"] == 0
    reader.enter("site")


@page("README", ORGANS | RUNS | SCENES | MARKS)
def _(reader):
    word_scores("tags.csv")
    long_scores()
    write("grid.toml", 'models = ["commonest"]\n[collections.photos]\nlabels = "labels.csv"\nfolds = 2\n')
    reader.instead["fairmark demo --serve"] = dict  # guides/entering runs it
    reader.given = "import numpy\ntruth = numpy.pad(numpy.ones((9, 9, 9)), 4)\nprediction = numpy.roll(truth, 1, 0)"


@page("annotation", SCENES)
def _(reader):
    write("words_260.txt", "\n".join(word_scores("knn.csv")[1:]) + "\n")
    rows = Path("labels.csv").read_text().splitlines()[1:]
    table("labels.csv", "image,words,split", [(row, "train" if n % 3 else "test") for n, row in enumerate(rows)])
    reader.replacements = {"TRUTH": "labels.csv", "SUBMISSION...": "knn.csv"}


@page("api")
def _(reader):
    reader.given = "import numpy as np\nfrom fairmark import *"


page(
    "baselines",
    {"train": "segmentation/atlases", "test/images/ct_01.nii.gz": "segmentation/images/ct_01_0000.nii.gz"}
    | {"test/organs/ct_01.nii.gz": "segmentation/truth/ct_01.nii.gz"}
    | {
        f"annotator-{n}/ct_01.nii.gz": f"segmentation/submissions/{name}/ct_01.nii.gz"
        for n, name in enumerate(("careful", "rival", "hasty"), 1)
    },
)()
page(
    "case-retrieval",
    {name: f"retrieval/{name}" for name in ("cases", "topics", "qrels.txt")} | {"radlex.csv": "retrieval/ontology.csv"},
)()


@page("challenges")
def _(reader):
    for folder, shift in {"truth": 0, "inputs": 5}.items():
        segmentations(shift, folder=folder)
    segmentations(2, ["train_1"], folder="training")
    table("cases.csv", "case,modality", [(case, case[:2].upper()) for case in CASES])
    write("mine.py", *reader.blocks("python"))
    reader.before["fairmark challenge check"] = lambda: write("organs.toml", "\n".join(reader.blocks("toml")))


@page("cluster", ORGANS | {f"runs/{name}": f"segmentation/submissions/{name}" for name in ("careful", "rival")})
def _(reader):
    """One worker stands for SLURM's, and every port is a free one on loopback."""
    reader.variables["SLURM_JOB_ID"] = "1"
    reader.replacements = {
        "source .venv/bin/activate": "",
        "srun ": "",
        "--host 127.0.0.1 ": "",
        "--port 0 ": "",
        "dask scheduler": "dask scheduler --port 0",
        "--no-dashboard": "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0",
        "fairmark score segmentation truth/ nnunet/": "until [ -s cluster.json ]; do sleep 1; done\n"
        "fairmark score segmentation truth/ nnunet/",
    }


@page(
    "code",
    {
        "training/images/atlas_1_0000.nii.gz": "segmentation/atlases/images/atlas_1_0000.nii.gz",
        "training/labels/atlas_1.nii.gz": "segmentation/atlases/labels/atlas_1.nii.gz",
        "training/example/ct_02.nii.gz": "segmentation/images/ct_02_0000.nii.gz",
        "training/example-truth/ct_02.nii.gz": "segmentation/truth/ct_02.nii.gz",
        "test/images/ct_01.nii.gz": "segmentation/images/ct_01_0000.nii.gz",
        "inputs/ct_01.nii.gz": "segmentation/images/ct_01_0000.nii.gz",
        "truth/ct_01.nii.gz": "segmentation/truth/ct_01.nii.gz",
    },
)
def _(reader):
    write("organs.toml", HEAD + 'metrics = ["dice"]\n' + "".join(reader.blocks("toml")))
    reader.before["fairmark submit"] = lambda: running_challenge(reader)


@page("descriptors", {f"photos/00{n}.png": f"annotation/images/00{n}.png" for n in (1, 2)})
def _(reader):
    Image.open("photos/001.png").save("a.jpg")


@page("detection", MARKS)
def _(reader):
    headings = "seriesuid,coordX,coordY,coordZ"
    lesions, marks = (Path(name).read_text().splitlines()[1:] for name in ("truth.csv", "marks.csv"))
    table("annotations.csv", f"{headings},diameter_mm", zip(lesions[5:]))
    table("annotations_excluded.csv", f"{headings},diameter_mm", zip(lesions[:5]))
    table("marks.csv", f"{headings},probability", zip(marks))
    write("seriesuids.csv", "".join(f"ct_{n:02}\n" for n in range(1, 25)))
    table("truth.csv", f"{headings},diameter_mm", zip(lesions))
    reader.replacements = {"TRUTH": "truth.csv", "SUBMISSION...": "marks.csv"}


@page("entering")
def _(reader):
    small_challenge()
    segmentations(2, folder="others")
    pack("predictions.zip", "others")
    running_challenge(reader)
    reader.replacements["-F method=U-Net"] = "-F method=U-Net -fsS -o answer.json"


@page("evaluate-segmentation")
def _(reader):
    save("truth.nii", CUBE)
    save("test.nii", np.roll(CUBE, 2, axis=0))
    save("region.nii", boxes(at[:, :, :20]))
    write("truth.fcsv", "a,5,5,5,1,1\nb,15,10,8,1,1\n")
    write("marks.fcsv", "a,6,5,5,1,1\nc,2,20,18,1,1\n")
    write("landmarks.fcsv", "a,6,5,5,1,1\nb,15,13,12,1,1\n")


@page("experiments", SCENES)
def _(reader):
    rows = Path("labels.csv").read_text().splitlines()[1:31]
    table("labels.csv", "image,words", zip(rows))
    for name, text in zip(("first.toml", "custom.toml"), reader.blocks("toml"), strict=True):
        write(name, text)
    write("mine.py", *reader.blocks("python"))
    reader.afterwards = ["fairmark experiment first.toml --dry-run", "fairmark experiment custom.toml"]


@page("guides/entering")
def _(reader):
    reader.before["export API"] = lambda: reader.enter("fairmark-demo/hosted/site")


@page("guides/hosting")
def _(reader):
    reader.before["fairmark submit"] = lambda: reader.enter("site")
    board = "challenges/organs/phases/test/board"
    reader.before["fairmark challenge results"] = lambda: until(lambda: reader.get(board), 600)


@page("hosting")
def _(reader):
    small_challenge()
    reader.instead["fairmark demo --serve"] = dict  # guides/entering runs it


@page("judging")
def _(reader):
    head = 'name = "c"\ntitle = "Like cases"\ntask = "retrieval"\n[scoring]\nmetrics = ["map"]\n'
    judged_challenge().write_text(head + "".join(reader.blocks("toml")))
    reader.afterwards = ["fairmark challenge check c/challenge.toml"]


@page("large-sites")
def _(reader):
    """`site/storage.toml` and `storage.toml` name the tests' own servers. The site that is moved is a small one."""
    small_challenge()
    reader.replacements = {
        "docker compose exec site ": "",
        'docker compose run --rm --volume "$PWD/organs:/organs:ro" site': "fairmark",
        "/organs/": "",
        " /site": " large",
    }

    def start_small():
        reader.stop_servers()
        shutil.rmtree("site")
        assert reader.run("fairmark challenge load organs.toml site")["status"] == 0

    reader.before["mkdir large"] = start_small


@page("models", SCENES)
def _(reader):
    rows = Path("labels.csv").read_text().splitlines()[1:]
    table("labels.csv", "image,words", zip(rows[:30]))
    table("truth.csv", "image,words", [[row.removeprefix("images/")] for row in rows[30:40]])
    for row in rows[30:40]:
        shutil.copy(row.partition(",")[0], place("new-photos/x").parent)


@page("pooling", RUNS | {"text.run": RUNS["runs/jimenez.txt"], "image.run": RUNS["runs/choi.txt"]})
def _(reader):
    table("teams.csv", "run,team", [("jimenez", "A"), ("choi", "B"), ("spanier", "B")])
    write("qrels.txt", "".join(Path("qrels.txt").read_text().splitlines(keepends=True)[::2]))


page("python", {"truth": ORGANS["truth"], "predictions": ORGANS["nnunet"]})()


def scored(reader):
    command = "fairmark score segmentation truth nnunet careful -m dice --out result"
    assert reader.run(command)["status"] == 0


@page("ranking", ORGANS | {"careful": "segmentation/submissions/careful"})
def _(reader):
    scored(reader)
    long_scores()
    for number, folder in enumerate("ab"):
        rows = [
            (f"c{n}", *(round(0.6 + 0.1 * number + 0.2 * spread(n, k, number), 3) for k in (0, 1))) for n in range(12)
        ]
        table(f"{folder}/dice.csv", "case,liver,spleen", rows)
    rows = [
        (name, modality, target, metric, round(scale * (0.5 + 0.45 * spread(a, m, t)), 3))
        for a, name in enumerate(("one", "two", "three"))
        for m, modality in enumerate(("CT", "MR"))
        for t, target in enumerate(("liver", "spleen"))
        for metric, scale in (("dice", 1), ("hd95", 10))
    ]
    table("means.csv", "algorithm,modality,target,metric,value", rows)


@page("report", ORGANS | {"careful": "segmentation/submissions/careful", "imagesTs": "segmentation/images"})
def _(reader):
    scored(reader)
    reader.replacements = {" DIR": " result"}


@page("retrieval", RUNS | {"bm25.run": RUNS["runs/jimenez.txt"], "dense.run": RUNS["runs/choi.txt"]})
def _(reader):
    write("dense.run.gz", gzip.compress(Path("dense.run").read_bytes(), mtime=0))


@page("sampling")
def _(reader):
    rows = [(f"i{n}", f"w{n % 64};w{(n // 64 + 7 * n + 1) % 64}") for n in range(1500)]
    table("labels.csv", "image,words", rows)
    table("predictions.csv", "image,words", [(image, f"w{n % 64};w{n % 5}") for n, (image, _) in enumerate(rows)])


@page("segmentation", ORGANS | {"labelsTr": ORGANS["truth"]})
def _(reader):
    for number, path in enumerate(sorted(Path("nnunet").iterdir())):
        shutil.copy(path, place(f"results/fold_{number % 2}/validation/{path.name}"))
    write("dataset.json", json.dumps({"labels": {"background": 0, "liver": 1, "spleen": 2}}))
    write("kidneys.toml", *reader.blocks("toml"))
    reader.replacements = {"TRUTH": "truth", "SUBMISSION...": "nnunet"}
    reader.afterwards = ["fairmark score segmentation truth nnunet --labels kidneys.toml"]


@page("study", {f"DATA/scenes/{name}": source for name, source in SCENES.items()})
def _(reader):
    """The study's own files take hours, so a small one stands for them."""
    write("study/small.toml", 'models = ["commonest"]\n[collections.scenes]\nlabels = "scenes/labels.csv"\nfolds = 2\n')


page("trec-eval", {"qrels.txt": RUNS["qrels.txt"], "run.txt": RUNS["runs/jimenez.txt"]})()
