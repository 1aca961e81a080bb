import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fairmark import InputError
from fairmark.challenge.creating import templates
from fairmark.challenge.file import read_challenge
from tests.challenges import TRUTHS, challenge_file, organs, segmentations
from tests.support import command, pack, save, write


def check(*given, **named):
    return command("challenge", "check", challenge_file(*given, **named))


@pytest.mark.parametrize("template", templates())
def test_each_template_passes_once_its_files_are_there(template):
    assert command("challenge", "create", "My Test/challenge.toml", "--template", template).exit_code == 0
    assert "does not exist" in command("challenge", "check", "My Test/challenge.toml").stderr
    volumes = ("10000001_1_CT_wb", "10000002_4_MRT1cefs_ab")
    for name in ("training/example/a.txt", *(f"test/inputs/{volume}.txt" for volume in volumes)):
        write(f"My Test/{name}", name)
    for name in ("training/a.csv", "test/topics/1.csv"):
        write(f"My Test/{name}", "anatomy,pathology,negated\nliver,cyst,0\n")
    write("My Test/test/qrels.txt", TRUTHS["retrieval"])
    tables = TRUTHS | {
        "classification": "case,class\na,yes\nb,no\nc,no",
        "landmarks": "case,landmark,x,y\na,sella,80,90\nb,sella,85,95",
    }
    write("My Test/test/truth.csv", tables[template if template in tables else "detection"])
    objects = [{"image_id": 1, "category_id": 1, "bbox": [2, 3, 40, 50]}]
    names = {"images": [{"id": 1}, {"id": 2}], "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]}
    write("My Test/test/truth.json", json.dumps({"annotations": objects, **names}))
    write("My Test/test/cases.csv", "\n".join(["case", *(volumes if "visceral" in template else "abc")]))
    for volume in volumes:
        if "detection" in template:
            write(f"My Test/test/truth/{volume}.csv", "r,a,s,diameter,site\n3,3,3,9,liver\n")
            save(f"My Test/test/masks/{volume}.nii.gz", organs())
        else:
            save(f"My Test/test/truth/{volume}{'_58_8' * ('visceral' in template)}.nii.gz", organs(labels=[1]))
    done = command("challenge", "check", "My Test/challenge.toml")
    warned = [line.partition(" still has")[0] for line in done.stderr.splitlines() if not line.startswith(" ")]
    assert (done.exit_code, warned) == (0, ["warning: The agreement", "warning: The description"])
    perfect = ["scores cpm 1.", "scores mre 0,", *(f"scores {metric} 1," for metric in ("dice", "f1", "map", "auroc"))]
    told = ["has yet to be judged"] if template == "visceral-retrieval" else perfect
    assert any(own in done.stdout for own in told), done.stdout
    assert read_challenge(Path("My Test/challenge.toml")).name == "my-test"
    assert "exists already" in command("challenge", "create", "My Test/challenge.toml").stderr


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"scoring": 'metrics = ["dice"]\nabsent = "maybe"'}, "absent cannot be 'maybe'"),
        ({"scoring": 'metrics = ["dyce"]\nabsent = "skip"'}, "the nearest is dice"),
        ({"scoring": 'metrics = ["nsd"]\nabsent = "skip"'}, "tolerance from labels"),
        ({"top": 'absent = "skip"'}, "belongs under [scoring]"),
        ({"top": "format_version = 2"}, "Upgrade"),
        ({"top": 'description = "about.md"'}, "about.md, which does not exist"),
        ({"phase": "quota = { count = 1 }"}, "there is no per"),
        ({"phase": 'quota = { count = 1, per = "month" }'}, "per cannot be 'month'"),
        ({"phase": "opens = 2027-02-01\ncloses = 2027-01-01"}, "closes before it opens"),
        ({"phase": 'opens = "1.2.2027"'}, "such as 2027-03-31"),
        ({"phase": "final = true"}, "needs a deadline"),
        ({"phase": "final = true\ncloses = 2027-02-01\nreveal = 2027-02-01"}, "before the phase closes"),
        ({"phase": "reveal = 2027-02-01"}, "final = true"),
        ({"more": "[limits]\nupload = 10"}, "with its unit"),
        ({"more": '[ranking]\nby = "site"'}, "by site: there is no such stratum"),
        ({"more": "[ranking]\ncutoff = 60"}, "cutoff 60 applies to the first metric"),
        ({"more": '[agreement]\nby = "accept"'}, "there is no text"),
        ({"more": '[phases."A b"]\ntruth = "truth"'}, "cannot be part of a URL"),
        ({"more": '[own_metrics.hd90]\nfunction = "a:b"'}, "cannot be a metric's name"),
    ],
)
def test_a_broken_set_up_fails_at_once(change, told):
    done = check(**change)
    assert (done.exit_code, "challenge.toml" in done.stderr, told in done.stderr) == (2, True, True), done.stderr


def test_a_damaged_truth_fails_at_once():
    write(segmentations(folder="c/truth") / "mr_1.nii.gz", b"\x1f\x8b")
    assert "mr_1.nii.gz is truncated" in check().stderr


def test_dates_are_in_utc_and_a_phase_closes_at_the_end_of_its_last_day():
    (phase,) = read_challenge(challenge_file(phase='opens = 2027-01-01T09:00:00+01:00\ncloses = "2027-01-31"')).phases
    assert (phase.opens, phase.closes) == (datetime(2027, 1, 1, 8, tzinfo=UTC), datetime(2027, 2, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("text", "quota"),
    [
        ('per = "Week"', "1 submission in any 7 days"),
        ("total = 3", "3 submissions in all"),
        ('count = 2, per = "36h", total = 9', "2 submissions in any 36 hours, and 9 in all"),
    ],
)
def test_a_quota_reads_as_it_is_meant(text, quota):
    assert str(read_challenge(challenge_file(phase=f"quota = {{ {text} }}")).phases[0].quota) == quota


@pytest.mark.parametrize("how", ["copy", "zip", "link"])
def test_a_truth_that_entrants_would_download_is_refused(how):
    assert check().exit_code == 0
    leaks = {
        "copy": lambda: shutil.copytree("c/truth", "c/training/labels"),
        "zip": lambda: pack("c/inputs/all.zip", "c/truth"),
        "link": lambda: Path("c/inputs/one.nii.gz").symlink_to("../truth/ct_1.nii.gz"),
    }
    leaks[how]()
    assert "Entrants or their programs would get it" in check().stderr
    assert check(phase="public_truth = true").exit_code == 0


def test_images_whose_names_tell_their_words_are_refused():
    write("c/truth.csv", "image,word\ncat/1.jpg,cat\ncat/2.jpg,cat\ndog_1.jpg,dog\n")
    assert "names tell their words" in check("annotation").stderr


def test_a_phase_without_a_quota_is_warned_of():
    done = check(phase="")
    assert (done.exit_code, "no quota" in done.stderr) == (0, True)


def test_an_unknown_template_names_the_nearest():
    with pytest.raises(InputError, match="nearest: visceral-anatomy3"):
        from fairmark.challenge.creating import create

        create(Path("a.toml"), "visceral-anatomy")
