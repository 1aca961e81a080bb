import pytest

from fairmark import InputError
from fairmark.tasks.segmentation.labels import Labels, Structure, read_labels
from tests.support import write

FULL = Labels((Structure("kidney", (1, 2), 1.5), Structure("tumour", (2,))), ignore=9)
PLAIN = Labels((Structure("kidney", (1,)), Structure("tumour", (2,))))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.toml", "ignore = 9\n[structures]\nkidney = { labels = [1, 2], tolerance = 1.5 }\ntumour = 2", FULL),
        ("a.toml", 'kidney = { labels = "1 + 2", tolerance = 1.5 }\ntumour = 2\nignore = 9', FULL),
        ("a.csv", "name,label,tolerance\nkidney,1 + 2,1.5\ntumour,2,\nignore,9,\n", FULL),
        ("a.csv", "My organs\n\nLabel;Name;Tolerance\n0;Background\n1+2;kidney;1,5\n2.0;tumour\n9;Ignore\n", FULL),
        ("a.json", '{"labels": {"background": 0, "kidney": 1, "tumour": "2"}, "file_ending": ".nii.gz"}', PLAIN),
        ("a.json", '{"name": "KiTS", "labels": {"0": "background", "1": "kidney", "2": "tumour"}}', PLAIN),
        ("a.json", '\ufeff{"1": "kidney", "2": "tumour"}', PLAIN),
        ("a.json", '{"1": "kidney", "2": "tumour", "ignore_label": 9}', Labels(PLAIN.structures, 9)),
    ],
)
def test_each_form_gives_the_same_labels(name, text, expected):
    assert read_labels(write(name, text)) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.toml", "kidney = 1 + 2", "not valid TOML.*line 1"),
        ("a.toml", "All = 1", "is reserved for the mean over all structures"),
        ("a.toml", "a = { labels = 1, tolerence = 2 }", "the nearest is tolerance"),
        ("a.toml", "a = { labels = 1, tolerance = -2 }", "not a distance"),
        ("a.toml", "a = 1.5", "1.5 is not a label"),
        ("a.toml", "a = true", "True is not a label"),
        ("a.toml", "background = 0\na = [0, 1]", "both the background and part of a"),
        ("a.toml", "background = [0, 255]\na = 1", "one background label"),
        ("a.toml", "a = -1", "only the ignore label can be negative"),
        ("a.toml", "a = []", "needs a name and a label"),
        ("a.toml", "a = 1\nignore = 1", "both ignored and part of a"),
        ("a.toml", "ignor = 1\n[structures]\na = 2", "unknown key 'ignor'"),
        ("a.toml", "2 = 1", "would be taken for label 2"),
        ("a.toml", "tolerance = 2\na = 1", "a tolerance belongs to a structure"),
        ("a.toml", "", "names no structure"),
        ("a.json", '{"a": 1, "a": 2}', "'a' is a key twice"),
        ("a.json", "[1, 2]", "not a mapping"),
        ("a.csv", "name,label\nLeft Lung,1\nleft_lung,2", "line 3: left_lung is named twice"),
        ("a.csv", "liver,1\nspleen,2", "no header"),
    ],
)
def test_a_wrong_file_is_refused_with_its_place(name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_labels(write(name, text))
