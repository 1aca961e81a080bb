from pathlib import Path

import numpy as np
import pytest

import fairmark
from fairmark import InputError
from fairmark.study.experiments.file import read_experiment
from fairmark.study.experiments.imported_features import read_imported_features
from tests.grids import on_ready, ready, run
from tests.support import write
from tests.words import photo


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1\n" + on_ready(), "e.toml: there is no key sead (nearest: seed)"),
        (on_ready(collection="fold = 2"), "[collections.c]: there is no key fold (nearest: folds)"),
        (on_ready(collection="sample = { word = 2 }"), "[collections.c.sample]: there is no key word"),
        (on_ready(collection="sample = { words = 9 }"), "words asks for 9"),
        (on_ready(collection='top = "5"'), "top cannot be '5'"),
        (on_ready(collection='train = "a"'), "only one of train and test"),
        (on_ready(collection='images = "gone"'), "images: gone does not exist"),
        (on_ready(collection='group = "cd"'), "[collections.c]: group cd: labels.csv has no such column"),
        (on_ready(collection="only_folds = [4]"), "there is no fold 4"),
        (on_ready("svm = { C = 1 }"), "settings = { C = ... }"),
        (on_ready("svm = { settings.c = 1 }"), "[models.svm]: svm has no setting c (nearest: C)"),
        (on_ready("svm = { tune.C = [1, -1] }"), "C cannot be -1"),
        (on_ready("svm = { tune.C = 1 }"), "C is not a list"),
        (on_ready("svm = { settings.top = 1 }"), "Give top in the collection"),
        (on_ready("svn = {}"), "no model svn (nearest: svm)"),
        (on_ready('svm = { descriptors = ["f+g"] }'), "there is no descriptor g"),
        (on_ready('svm = { collections = ["d"] }'), "there is no collection d"),
        (on_ready('svm = { descriptors = ["eh"] }'), "names 36 images not found next to it"),
        (on_ready('commonest-in-group.group = "kind"'), "each image's kind is its word"),
        (on_ready(collection='group = "rank"'), "the results have a column of that name"),
        (on_ready('random = { descriptors = ["f"] }'), "takes no descriptors"),
        (on_ready('own = "nowhere:Model"'), "No module named 'nowhere'"),
        (on_ready('own = { use = "sklearn.svm.SVC", settings.gama = 1 }'), "no setting gama (nearest: gamma)"),
        (on_ready('"a/b" = "svm"'), "'a/b' cannot be a name"),
        (on_ready("svm = {}\nSVM = {}"), "differ only in letter case"),
        (on_ready("seed = 1"), "Move it above the first [table]"),
        (on_ready(""), "there is no model"),
        (on_ready().replace("file =", "step = 2, file ="), "step changes nothing"),
        (on_ready().replace("[models]", "[[models]]"), "Write [models.NAME]"),
        (on_ready().replace('"labels.csv"', r'"C:\data\labels.csv"'), "between single quotes"),
        ('metrics = ["dice"]\n' + on_ready(), "dice"),
    ],
)
def test_a_wrong_file_is_refused_before_any_work(text, message):
    ready(kind=lambda n: n % 3, rank=lambda n: n // 3)
    with pytest.raises(InputError) as refusal:
        run(text)
    assert message in str(refusal.value)
    assert not Path("e-results").exists()


@pytest.mark.parametrize("name", ["corel-standard", "samples", "thinning"])
def test_the_studys_files_read(name):
    for path in ("corel5k/labels.csv", "corel5k/words_260.txt", "caltech101/101_ObjectCategories/a"):
        write(path, "")
    assert read_experiment(Path(__file__).parents[3] / "study" / f"{name}.toml", Path()).models


def test_ready_features_read_alike_in_every_layout():
    values = np.array([[1.5, 2], [3, 4]])
    write("comma.csv", ",image,a,b\n0,x/1.jpg,1.5,2\n1,x/2.jpg,3,4\n")
    write("excel.csv", "a;b;File name\r\n1,5;2;x\\1.jpg\r\n3;4;x\\2.jpg\r\n".encode("utf-16"))
    np.savez("pair.npz", images=["x/1.jpg", "x/2.jpg"], features=values, labels=np.eye(2))
    np.savez("each.npz", **{"x/1.jpg": values[0], "x/2.jpg": values[1]})
    for name in ("comma.csv", "excel.csv", "pair.npz", "each.npz"):
        found = read_imported_features(Path(name), "f")
        assert (found.images, np.concatenate(found.rows).tolist(), found.is_local) == (
            ["x/1.jpg", "x/2.jpg"],
            values.tolist(),
            False,
        )
    write("regions.csv", "image,a\nx,1\ny,2\nx,3\ny,4\ny,5\n")
    assert [own.ravel().tolist() for own in read_imported_features(Path("regions.csv"), "f").rows] == [
        [1, 3],
        [2, 4, 5],
    ]
    saved = fairmark.describe({"p": photo()}, ["eh", "grid"], native_size=True, out="saved")
    assert np.array_equal(read_imported_features(Path("saved"), "grid").rows[0], saved.values("grid")[0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,a,label\nx,1,3\n", "has the column label, which would count as a feature"),
        ("image,a,class_id\nx,1,3\n", "has the column class_id"),
        ("image,a,y_true\nx,1,3\n", "has the column y_true"),
        ("image,a\nx,1\ny,\n", "line 3: a is ''"),
        ("image,a\nx,1\ny,1\nz,1\nx,2\n", "line 5: x has a second row"),
        ("image,a\n", "holds no image's features"),
        ({"images": np.array(["x"], object), "features": [[1]]}, "Save names as text"),
        ({"images": ["x", "x"], "features": [[1], [2]]}, "gives x twice"),
        ({"images": ["x"], "features": [[np.nan]]}, "features of x hold NaN"),
        ({"images": ["x"], "a": [[1]], "b": [[1]]}, "Say which are the features"),
        ({"x": [1], "y": [1, 2]}, "same number of numeric values"),
    ],
)
def test_wrong_ready_features_are_named(content, message):
    path = write("f.csv", content) if isinstance(content, str) else np.savez("f.npz", **content) or Path("f.npz")
    with pytest.raises(InputError, match=message):
        read_imported_features(path, "f")
