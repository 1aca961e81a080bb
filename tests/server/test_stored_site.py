"""An earlier release's sites and backups must go on opening. The two `make_` scripts here wrote them."""

import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.challenges import zipped
from tests.sites import PHASE, User, drain_queue, entrant, fairmark, kept_in, load_file, open_site, standing
from tests.support import command, write

# isort: split
from django.core.management import call_command
from django.db import connection

from fairmark.server import store
from fairmark.server.models import Event, Job, Phase, Result, Truth

SAMPLE = Path(__file__).parents[1] / "stored/site-1"
IN_USE = SAMPLE / "in-use"
LIVER = {"close": 1 - 1.5 / 8, "far": 1 - 2.5 / 8}

pytestmark = kept_in("")


@pytest.mark.parametrize("way", ["folder", "backup", "backup into postgres"])
def test_it_has_its_boards_and_goes_on_with_its_queue(way, request):
    if "postgres" in way:
        write("kept/storage.toml", request.getfixturevalue("postgres").new())
    if way == "folder":
        shutil.unpack_archive(SAMPLE / "folder.zip", "kept")
    else:
        assert fairmark("challenge", "restore", SAMPLE / "backup.zip", "kept").stderr == "Restored kept.\n"
    open_site(Path("kept"))
    visitor = User()
    assert (standing(visitor.board(), "value", "liver"), standing(visitor.board())) == (LIVER, {"close": 1, "far": 2})
    assert "Team bob" in visitor.read(f"{PHASE}/")
    assert "ct_1,liver,dice,0.75,ok" in User("boss", organiser=True).read("/submissions/1/cases.csv")
    drain_queue()
    assert entrant("cy").score(zipped(3), method="new")["id"] == 4
    assert standing(visitor.board(), "value", "liver") == {"waiting": 1, "close": LIVER["close"], "new": 1 - 3.5 / 8}


def test_migrating_drops_the_earlier_queue_and_arrives_at_the_present_models():
    shutil.unpack_archive(SAMPLE / "folder.zip", "kept")
    open_site(Path("kept"))
    assert not [table for table in connection.introspection.table_names() if "tasks" in table]
    call_command("makemigrations", "server", "--check", "--dry-run")


def rows_in(database, columns=None):
    """By table. With `columns`, only those that the other database has."""
    with closing(sqlite3.connect(database)) as own:
        tables = [
            name
            for (name,) in own.execute("SELECT name FROM sqlite_master WHERE name LIKE 'server_%' AND type = 'table'")
        ]
        columns = columns or {name: [row[1] for row in own.execute(f"PRAGMA table_info({name})")] for name in tables}
        asked = {name: ", ".join(f'"{column}"' for column in names) for name, names in columns.items()}
        return columns, {name: own.execute(f"SELECT {asked[name]} FROM {name} ORDER BY 1").fetchall() for name in asked}


def files_in(archive):
    with zipfile.ZipFile(archive) as own:
        names = [name for name in own.namelist() if re.fullmatch(r"files/(?!seals/).*[^/]", name)]
        return {name: own.read(name) for name in names}


@pytest.mark.parametrize("way", ["folder", "backup", "backup over a site", "backup into postgres", "move"])
def test_a_site_in_use_keeps_every_row_and_file_and_nothing_is_scored_again(way, request):
    sample = IN_USE / ("backup.zip" if "backup" in way else "folder.zip")
    shutil.unpack_archive(sample, "old")
    columns, rows = rows_in("old/site.sqlite3")
    folder = {"folder": "old", "backup over a site": "site"}.get(way, "kept")
    if way in ("backup into postgres", "move"):
        write("kept/storage.toml", request.getfixturevalue("postgres").new())
    if way == "move":
        assert command("challenge", "move", "old", folder).exit_code == 0
    elif way != "folder":
        assert command("challenge", "restore", sample, folder, "--replace").exit_code == 0
    open_site(Path(folder))
    drain_queue()

    backed_up = command("challenge", "backup", folder, "again.zip")
    assert (backed_up.stderr, files_in("again.zip")) == ("Wrote again.zip.\n", files_in(sample))
    shutil.unpack_archive("again.zip", "again")
    now = rows_in("again/site.sqlite3", columns)[1]
    assert len(now["server_event"]) - len(rows["server_event"]) == (way != "folder")  # the restore or the move
    del now["server_event"][len(rows["server_event"]) :], now["server_seal"], rows["server_seal"]
    assert now == rows
    assert all(rows[f"server_{name}"] for name in ("result", "board", "grant", "member", "judgement"))


def test_a_site_in_use_gets_a_history_and_takes_its_own_files_as_unchanged():
    shutil.unpack_archive(IN_USE / "folder.zip", "kept")
    shutil.unpack_archive(IN_USE / "sources.zip")
    open_site(Path("kept"))
    results, boss = Result.objects.count(), User("chief", organiser=True)
    assert [store.has(key) for own in Truth.objects.all() for key in own.files.values()] == [True] * 5
    assert re.findall(r">(used|unused)<", boss.read("/challenges/c/entrants/")) == ["used", "unused"]
    assert boss.read("/organise/members/2/agreement") == "%PDF second"
    assert "the judges" in boss.read("/challenges/judged/history/")

    Event.objects.all().delete()
    outcomes = [own for name in ("organs", "judged") for own in load_file(Path(name, "challenge.toml"))]
    assert outcomes == [
        "test: its scores are unchanged.",
        "final: its scores are unchanged.",
        "test: its scores are unchanged.",
    ]
    assert not Job.objects.filter(state="queued", submission__isnull=False).exists()
    drain_queue()
    assert sorted(Event.objects.values_list("text", flat=True)) == ["reloaded c", "reloaded judged"]
    assert (Result.objects.count(), Truth.objects.count()) == (results, 3)

    file = Path("organs/challenge.toml")
    file.write_text(file.read_text().replace("2020-01-01", "2999-01-01"))
    assert "would open again" in command("challenge", "load", file, "kept").stderr
    assert Phase.objects.get(name="final").state == "closed"
