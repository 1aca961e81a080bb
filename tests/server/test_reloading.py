"""Loading a challenge's file again: what needs a confirmation, what is logged, and where it goes."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.challenges import CASES, challenge_file, organs, zipped
from tests.sites import Server, User, entrant, kept_in, load
from tests.support import command, save, write

# isort: split
from fairmark.server.models import Event, Phase

OPEN, HIDDEN = "final = true\ncloses = 2999-01-01", "final = true\ncloses = 2020-01-01\nreveal = 2999-02-01"
REVEALED = "final = true\ncloses = 2020-01-01"


def reload(phase, *options, folder="site"):
    done = command("challenge", "load", challenge_file(phase=phase), folder, *options)
    return done.exit_code, " ".join((done.stdout + done.stderr).split())


def entered(phase):
    """A team has a score, and then the phase becomes this."""
    load(phase=OPEN if "final" in phase else "")
    (ada := entrant()).score(zipped(1))
    load(phase=phase)
    return ada


def logged(start):
    return [text for text in Event.objects.order_by("pk").values_list("text", flat=True) if text.startswith(start)]


@pytest.mark.parametrize(
    ("before", "after", "consequence"),
    [
        (REVEALED, OPEN, "open again until 1 Jan 2999, 23:59 UTC, so they could submit again and choose another"),
        (REVEALED, f"{OPEN}\nopens = 2998-01-01", "would open again"),
        (REVEALED, "", "open again with no deadline"),
        (REVEALED, HIDDEN, "which they have seen, would be hidden until 1 Feb 2999"),
        (REVEALED, "closes = 2020-01-01", "no longer be final"),
        (OPEN, "closes = 2999-01-01", "see its hidden scores at once"),
        ("", OPEN, "choose the entry that counts by its score"),
        ("closes = 2020-01-01", "closes = 2999-01-01", "take back published results"),
    ],
)
def test_a_change_that_lets_teams_act_on_scores_they_saw_needs_a_confirmation(before, after, consequence):
    entered(before)
    stored, events = list(Phase.objects.values()), Event.objects.count()
    status, told = reload(after)
    assert (status, consequence in told, "--confirm" in told) == (2, True, True)
    assert (list(Phase.objects.values()), Event.objects.count()) == (stored, events)
    status, told = reload(after, "--confirm")
    assert (status, consequence in told, consequence in logged("confirmed")[0]) == (0, True, True)
    assert reload(after)[0] == 0  # the same file again


def test_hiding_the_scores_first_does_not_make_reopening_silent():
    ada = entered(REVEALED)
    assert reload(HIDDEN, "--confirm")[0] == 0
    assert "Teams had seen their scores" in ada.read("/challenges/c/")
    assert ("they have seen their scores" in reload(OPEN)[1], ada.send(zipped()).status_code) == (True, 403)
    assert (reload(OPEN, "--confirm")[0], ada.send(zipped()).status_code) == (0, 201)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (HIDDEN, OPEN),
        (HIDDEN, REVEALED),
        (REVEALED, "final = true\ncloses = 2021-01-01"),
        (OPEN, "final = true\ncloses = 2999-06-01"),
        ("closes = 2998-01-01", "closes = 2999-01-01"),
    ],
)
def test_other_changes_of_dates_need_none(before, after):
    entered(before)
    assert reload(after)[0] == 0


def test_a_phase_that_no_team_has_entered_changes_freely():
    load(phase=REVEALED)
    User("boss", organiser=True).score(zipped())
    assert (reload(OPEN)[0], Phase.objects.get().state) == (0, "open")


def test_scores_that_are_revealed_while_the_files_are_copied_stop_the_load(monkeypatch):
    entered(HIDDEN)
    reveal = lambda *_: Phase.objects.update(reveal=datetime.now(UTC)) and ""  # noqa: E731
    monkeypatch.setattr("fairmark.server.challenge_files.keep_json", reveal)
    assert "would open again" in reload(OPEN)[1]


def test_the_log_has_the_old_and_the_new_value_of_each_changed_setting():
    load(phase=f"{OPEN}\nquota = {{ total = 3 }}")
    assert logged("added") == [
        "added the phase c/test (opens: not set; closes: the end of 1 Jan 2999 UTC; final: true; "
        "reveal: 2 Jan 2999, 00:00 UTC; quota: 3 submissions in all)"
    ]
    changed = {
        "top": 'title = "Organs"\npublish = "all"',
        "scoring": '...\nmissing = "reject"',
        "phase": "final = true\nopens = 2998-05-06T09:00:00+02:00\ncloses = 2999-01-02T00:00:30\nreveal = 2999-03-01\n"
        'quota = { count = 2, per = "day" }\npublic_truth = true',
        "more": '[ranking]\ntie = 0.01\n[limits]\nupload = "2 GB"\ntime = "5 min"',
    }
    for _ in range(2):
        load(**changed)
    assert sorted(logged("changed ")) == [
        "changed closes of c/test from the end of 1 Jan 2999 UTC to 2 Jan 2999, 00:00:30 UTC",
        "changed limits.time of c from 1 hour to 5 minutes",
        "changed limits.upload of c from 10 GB to 2 GB",
        "changed missing of c/test from worst to reject",
        "changed opens of c/test from not set to 6 May 2998, 07:00 UTC",
        "changed public_truth of c/test from false to true",
        "changed publish of c from choice to all",
        "changed quota of c/test from 3 submissions in all to 2 submissions in any 1 day",
        "changed ranking.tie of c/test from not set to 0.01",
        "changed reveal of c/test from 2 Jan 2999, 00:00 UTC to 1 Mar 2999, 00:00 UTC",
        'changed title of c from "c" to "Organs"',
    ]
    assert "from 10 GB to 2 GB" in User("boss", organiser=True).read("/organise/log/")


def test_the_log_tells_of_changed_files_long_texts_and_removed_phases():
    second = '[phases.second]\ntruth = "truth"\ncloses = 2999-01-01'
    load(top=f'description = "{"word " * 200}Monday"', more=second)
    save(f"c/truth/{CASES[0]}.nii.gz", organs(1))
    load(top=f'description = "{"word " * 200}Friday"')
    (text,), (truth,) = logged("changed description"), logged("changed truth")
    assert ('Monday" to ...' in text, text.endswith('Friday"'), len(text) < 200) == (True, True, True)
    assert (truth.count("truth (checksum "), Phase.objects.get().given_truth.split("/")[1][:12] in truth) == (2, True)
    assert "c/second (opens: not set; closes: the end of 1 Jan 2999" in logged("removed")[0]


@kept_in("")
def test_loading_into_a_mistyped_folder_says_that_a_new_site_was_made():
    assert "new site" not in reload("")[1]
    status, told = reload("", folder="stie")
    assert (status, f"no site in {Path.cwd() / 'stie'}, so a new site was made" in told) == (0, True)
    assert ("If you meant the site in site," in told, "fairmark serve stie" in told, "http" in told) == (1, 1, 0)
    assert "new site" not in reload("", folder="stie")[1]


@kept_in("")
def test_no_other_command_makes_a_site_in_silence():
    command("challenge", "backup", "site", "kept.zip")
    write("new/storage.toml", "")
    for words in (["organiser"], ["backup", "x.zip"], ["move", "new"], ["truths", "c/test"]):
        assert "is not a site" in command("challenge", words[0], "stie", *words[1:]).stderr
    assert not Path("stie").exists()
    assert "a new site was made" in command("challenge", "restore", "kept.zip", "stie", "--replace").stderr
    assert "a new site" not in command("challenge", "restore", "kept.zip", "site", "--replace").stderr


@pytest.mark.slow
@kept_in("")
def test_serving_a_mistyped_folder_says_so_too():
    with Server("stie", "--workers", "0") as server:
        assert "warning: There was no site in" in server.log.read_text()


@pytest.mark.slow
@kept_in("")
def test_serving_a_first_site_is_no_cause_for_a_warning():
    Path("alone").mkdir()
    with Server("alone/first", "--workers", "0") as server:
        told = server.log.read_text()
    assert (f"Created a new site in {Path.cwd() / 'alone/first'}." in told, "warning" in told) == (True, False)


@pytest.mark.parametrize(
    ("description", "terms", "warned"),
    [
        ("Outline two organs.", "Replace this with your terms.", ["agreement"]),
        (
            "Give each test image its words.\\nSubmit a CSV with the columns `image`, `word` and `score`.",
            "Ours.",
            ["description"],
        ),
        ("Outline two organs.", "Ours.", []),
    ],
)
def test_a_templates_text_is_loaded_with_a_warning(description, terms, warned):
    file = challenge_file(top=f'description = "{description}"', more=f'[agreement]\ntext = "{terms}"')
    done = command("challenge", "load", file, "site")
    assert (done.exit_code, re.findall(r"warning: The (\w+) still has the example's text", done.stderr)) == (0, warned)
