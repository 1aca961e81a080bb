"""Small collections of pictures or ready features, and short ways to run experiments on them."""

import numpy as np

import fairmark
from tests.support import write
from tests.words import save_photo

COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}
READY = """
[collections.c]
labels = "labels.csv"
folds = 3
{collection}
[descriptors]
f = {{ file = "features.csv" }}
[models]
{models}
"""


def coloured(each=6, folder="images", labels="labels.csv", seed=0):
    """Pictures of one noisy colour, which is their word."""
    random, rows = np.random.default_rng(seed), ["image,word"]
    for number, (word, colour) in enumerate([*COLOURS.items()] * each):
        save_photo(f"{folder}/{number}.png", (colour + random.integers(-30, 30, (40, 64, 3))).astype(np.uint8))
        rows.append(f"{folder}/{number}.png,{word}")
    write(labels, "\n".join(rows))


def ready(images=36, **columns):
    """labels.csv with further columns, each a function of the image's number; and features.csv, which tells words."""
    random = np.random.default_rng(0)
    rows = [["image", "word", *columns]]
    rows += [[f"i{n}", [*COLOURS][n % 3], *(own(n) for own in columns.values())] for n in range(images)]
    values = [
        ["image", "a", "b", "c"],
        *([f"i{n}", *np.eye(3)[n % 3] + random.normal(0, 0.05, 3)] for n in range(images)),
    ]
    for name, table in (("labels.csv", rows), ("features.csv", values)):
        write(name, "".join(",".join(map(str, row)) + "\n" for row in table))


def on_ready(models="jec = {}", collection=""):
    return READY.format(models=models, collection=collection)


def run(text, **options):
    return fairmark.run_experiment(write("e.toml", text), **{"jobs": 1, **options})


def f1_of(experiment):
    return dict(experiment.table()["algorithm", "f1"].rows())
