"""What a program is given, and `fairmark challenge try`."""

import json
from pathlib import Path

import pytest

from fairmark.challenge.code.image_only import without_terms
from fairmark.challenge.code.inputs import by_case, evident_cases, input_files, owner
from fairmark.core.errors import InputError
from tests.entries import busybox, image, sandbox, script
from tests.judged import judged_challenge
from tests.support import command, pack, write


def files(*names):
    for name in names:
        write(f"input/{name}", name)
    return input_files(Path("input"))


def listed(folder):
    return sorted(own.relative_to(folder).as_posix() for own in Path(folder).rglob("[!.]*") if own.is_file())


def attempt(entry, *options, out="out"):
    sandbox()
    return command("challenge", "try", entry, "--input", "input", "--out", out, *options)


def test_a_case_gets_its_own_files_and_the_common_ones():
    names = ["1.nii", "1_0001.nii", "1_2.nii", "10.mhd", "10.raw", "scans/10/t2.nii", "9.nii", "a.json", "shared/1.nii"]
    given = {
        case: {"/".join(own.parts) for own in all_}
        for case, all_ in by_case(files(*names), ["1", "1_2", "10"], "").items()
    }
    common = {"a.json", "shared/1.nii"}
    assert given == {
        "1": {"1.nii", "1_0001.nii", *common},
        "1_2": {"1_2.nii", *common},
        "10": {"10.mhd", "10.raw", "scans/10/t2.nii", *common},
    }
    assert owner(["1", "10.dcm"], {"1", "10"}) == "1"
    with pytest.raises(InputError, match="input has no file for 1 case: 2"):
        by_case(files(), ["1", "2"], "input")


@pytest.mark.parametrize(
    "names",
    [
        ["a.nii.gz", "b.nii.gz", "notes.txt", "shared/c.nii.gz"],
        ["a_0000.nii.gz", "a_0001.nii.gz", "b_0000.nii.gz"],
        ["a/imaging.nii.gz", "b/imaging.nii.gz"],
        ["a.jpg", "b.png", "words.txt"],
        ["a.csv", "b.csv"],
    ],
)
def test_without_a_list_the_files_show_the_cases(names):
    assert evident_cases(files(*names), "") == ["a", "b"]


def test_a_zip_of_inputs_gives_what_its_folder_gives():
    files("a.nii", "b/c.nii")
    for archive in (pack("plain.zip", "input"), pack("test.zip", "input", "test/")):
        assert sorted(own.parts for own in input_files(Path(archive))) == [("a.nii",), ("b", "c.nii")]


def test_an_image_only_track_keeps_scans_masks_and_the_numbers_of_boxes():
    judged_challenge()
    write("c/topics/collection/a.csv", "CASE-TERM")
    write("c/topics/report.pdf", "TOPIC-TERM")
    withheld = without_terms(Path("c/topics"), Path("track"))
    assert [own.name for own in withheld] == ["report.pdf", "t1.csv", "t2.csv"]
    scans = [f"t{number}{role}.nii.gz" for number in "12" for role in ("", "_mask")]
    assert listed("track") == ["boxes.csv", "collection/a.csv", *scans]
    assert Path("track/boxes.csv").read_text().split()[:2] == ["topic,i0,j0,k0,i1,j1,k1", "t1,25,17,9,32,24,16"]


def test_a_zip_a_folder_and_an_image_run_and_each_replaces_the_last_tries_output():
    files("a.txt")
    write("folder/run", '#!/bin/sh\r\ncp "$INPUT/a.txt" "$OUTPUT/folder"\r\n')  # as Windows saves it
    entries = {
        "deep/zip": script("mkdir /output/deep; cp /input/a.txt /output/deep/zip"),
        "folder": "folder",
        "image": image([busybox()], Cmd=["cp", "/input/a.txt", "/output/image"]),
    }
    for name, entry in entries.items():
        assert (attempt(entry).exit_code, listed("out"), Path("out", name).read_text()) == (0, [name], "a.txt")


def test_each_case_is_reported_and_one_that_fails_leaves_nothing():
    files("a.txt", "b.txt", "c.txt")
    entry = script("cp /input/* /output; echo x > /output/log; [ ! -e /input/b.txt ] || { echo Slow; sleep 30; }")
    done = attempt(entry, "--per-case", "--max-time", "1s")
    assert (done.exit_code, listed("out")) == (3, ["a.txt", "a/log", "c.txt", "c/log"])
    assert "Slow\nb was stopped at the time limit of 1 second" in done.output
    assert [own["status"] for own in json.loads(Path("out/.try.json").read_text())["runs"]] == ["ok", "time", "ok"]
    assert attempt(script("exit 1")).exit_code == 2


def test_the_limit_on_output_holds_for_all_cases_together():
    files("a.txt", "b.txt", "c.txt")
    done = attempt(script("head -c 400000 /dev/zero > /output/x"), "--per-case", "--max-output", "1MB")
    assert (listed("out"), "c was stopped at the output limit of 1 MB" in done.stderr) == (["a/x", "b/x"], True)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--max-memory", "8"], "Give its unit"),
        (["--base", "sistem"], "nearest: system"),
        (["--sandbox", "none"], "Choose among bubblewrap"),
        (["--out", "input/out"], "overlaps with"),
        (["--out", "mine"], "mine"),
        (["--gpus", "--sandbox", "bubblewrap"], "No sandbox works here"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_lost(options, told):
    files("a.txt")
    write("mine/thesis.txt", "kept")
    done = attempt(script("cp /input/* /output"), *options)
    assert (done.exit_code, told in done.stderr, listed("mine"), listed("input")) == (
        2,
        True,
        ["thesis.txt"],
        ["a.txt"],
    )
