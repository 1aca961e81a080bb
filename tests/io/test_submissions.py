import zipfile
from pathlib import Path

import pytest

from fairmark import InputError
from fairmark.io import sources
from fairmark.io.submissions import name_submissions
from tests.support import TWO, cells, save, score, write


@pytest.mark.parametrize(
    ("paths", "arguments", "names"),
    [
        ("unet/ v1.2/ b.zip run.csv.gz", None, "unet v1.2 b run"),
        ("a/out/ b/out/ c/", None, "a b c"),
        ("a/x/out/ b/x/out/ b/y/out/", None, "a b y"),
        ("a/ a.zip", None, "a a.zip"),
        ("lr=0.01/", None, "lr=0.01"),
        ("lr=0.01/", "mine=lr=0.01", "mine"),
        ("a/ x/b/", "b=a x/b", "b x"),
        ("net/fold_0/val/ net/fold_1/val/", "net/fold_*/val", "net"),
        ("a[1]/", None, "a[1]"),
    ],
)
def test_algorithms_take_their_names_from_their_paths(paths, arguments, names):
    for path in paths.split():
        write(path + "x" * path.endswith("/"), "")
    assert [submission.name for submission in name_submissions((arguments or paths).split())] == names.split()


def test_two_patterns_in_one_folder_need_names():
    with pytest.raises(InputError, match=r"'runs/a_s\*' and 'runs/b_s\*' would both be named after the folder runs"):
        name_submissions(["runs/a_s*", "runs/b_s*"])


def test_the_same_path_twice_is_refused():
    write("a/x", "")
    with pytest.raises(InputError, match="a is given twice"):
        name_submissions(["a", "./a/"])


def test_a_zip_past_the_limit_is_refused_from_its_index():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.nii", b"tiny")
        archive.getinfo("a.nii").file_size = 200 * 10**9
    with pytest.raises(InputError, match=r"unpacks to 200 GB in 1 file.*the limit is 100 GB"):
        sources.list_files(Path("a.zip"))


@pytest.mark.slow
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_zip_is_never_scored_wrong(method):
    with zipfile.ZipFile("good.zip", "w", method) as archive:
        archive.write(save("truth/é.nii.gz", TWO), "é.nii.gz")
    good, outcomes = Path("good.zip").read_bytes(), set()
    for position in range(len(good)):
        write("team.zip", good[:position] + bytes([good[position] ^ 0xA5]) + good[position + 1 :])
        try:
            outcomes |= set(cells(score("truth", "team.zip")).values())
        except InputError:
            outcomes.add("refused")
    assert outcomes == {(1, "ok"), (0, "invalid"), "refused"}


def test_a_link_back_up_does_not_loop():
    write("top/inner/a.nii", "")
    Path("top/inner/up").symlink_to("..")
    assert [file.parts for file in sources.list_files(Path("top"))] == [("inner", "a.nii")]
