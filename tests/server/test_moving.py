"""Moving a site from its folder to PostgreSQL and an S3 store."""

import gc
import shutil
from pathlib import Path

import pytest

from tests.challenges import zipped
from tests.sites import BOARDS, Server, User, drain_queue, entrant, filled, kept_in, load, open_site, stored, value
from tests.support import command, write

# isort: split
from django.db import connection

from fairmark.server import store
from fairmark.server.models import Event, Submission
from fairmark.server.transfer import new_site, rows

pytestmark = kept_in("")


@pytest.fixture
def new(postgres):
    write("new/storage.toml", postgres.new(f"TEMPLATE {postgres.tables}"))
    return Path("new")


def move():
    done = command("challenge", "move", "site", "new")
    return done.exit_code, " ".join(done.stderr.split())


def boards():
    return [User().read(path) for path in BOARDS]


@pytest.mark.parametrize("to_s3", [False, True])
def test_a_moved_site_has_its_boards_logins_queue_and_files(to_s3, postgres, request):
    write("new/storage.toml", postgres.new() + (request.getfixturevalue("s3").new() if to_s3 else ""))
    ada = filled()
    waiting, before = ada.send(zipped(3)).json(), boards()
    Event.record("someone", "said\0this")
    with store.kept(write("site/unfinished/a", "signed"), "agreements", "named by no row.pdf") as unnamed:
        assert move()[0] == 0
    assert (connection.vendor, boards(), store.path(unnamed).read_text()) == ("postgresql", before, "signed")
    assert "has been moved" in command("worker", "site").stderr
    shutil.rmtree("site")
    drain_queue()
    assert (value(ada.look(waiting), "mine"), "Log out" in ada.read("/")) == (1, True)
    assert (ada.send(zipped()).json()["id"], len(stored("uploads"))) == (waiting["id"] + 1, 4)


@pytest.mark.parametrize(
    ("module", "step", "calls"),
    [(new_site, "_take_in", 3), (rows, "_raise_counter", 12), (new_site.shutil, "copyfile", 0)],
)
def test_a_move_that_is_broken_off_loses_nothing_and_can_be_done_again(module, step, calls, site, new, monkeypatch):
    filled()
    before, original, made = boards(), getattr(module, step), []

    def failing(*given, **named):
        if made.append(1) or (len(made) > calls and (calls or Path(given[0]).name == "site.toml")):
            raise KeyboardInterrupt
        return original(*given, **named)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, step, failing)
        new_site.move(site, new)
    assert "no site.toml" in command("serve", "new").stderr
    open_site(Path("site"))
    assert (Submission.objects.count(), move()[0], boards()) == (2, 0, before)


def test_a_copy_that_differs_stops_the_move(new, monkeypatch):
    filled()
    keep = store.keep
    monkeypatch.setattr(store, "keep", lambda own, key: keep(write(own, "cut") if "uploads" in key else own, key))
    assert "differs from the original" in move()[1]
    assert [Path(name).exists() for name in ("new/site.toml", "site/moved.txt")] == [False, False]


def test_a_row_that_differs_stops_the_move(new, postgres):
    filled()
    postgres.ask("ALTER TABLE server_result ALTER value TYPE numeric(3, 1)", postgres.last)
    assert '"server_result" differs from the original' in move()[1]
    assert postgres.ask("SELECT count(*) FROM server_person", postgres.last) == [(0,)]


def test_a_target_that_holds_anything_is_refused(new, postgres, s3):
    database, taken = (new / "storage.toml").read_text(), s3.new()
    s3.client.put_object(Bucket=s3.last, Key="a/b/thesis.pdf", Body=b"mine")
    write(new / "storage.toml", database + taken)
    assert ("holds other files already" in move()[1], s3.names()) == (True, ["a/b/thesis.pdf"])
    write("other/storage.toml", database)
    open_site(Path("other"), create=True)
    write(new / "storage.toml", database)
    assert "There is a site in the database" in move()[1]
    assert "is a site already" in command("challenge", "move", "site", "other").stderr
    assert "has no storage.toml" in command("challenge", "move", "site", "nowhere").stderr


def test_a_site_that_runs_is_not_moved(new, request):
    gc.disable()  # a refused move must give up its lock by itself
    request.addfinalizer(gc.enable)
    with Server("site", "--workers", "0"):
        assert "Stop the site and its workers" in move()[1]
    assert move() == (0, "Moved to new. site keeps its data, and no longer opens.")


def test_a_backup_is_restored_onto_another_set_up(new, s3):
    filled()
    before = boards()
    command("challenge", "backup", "site", "kept.zip")
    write(new / "storage.toml", (new / "storage.toml").read_text() + s3.new())
    assert (command("challenge", "restore", "kept.zip", new).exit_code, boards()) == (0, before)
    assert value(entrant("cy").score(zipped(1)), "mine") == 1


def test_a_sites_store_is_taken_over_only_on_demand_and_then_is_its_no_longer(s3):
    load()
    write("new/storage.toml", place := s3.new())
    assert (move()[0], command("challenge", "backup", "new", "kept.zip").exit_code) == (0, 0)
    for loser, heir in (("new", "second"), ("second", "third")):
        write(f"{heir}/storage.toml", place)
        assert "belongs to a site already" in command("challenge", "restore", "kept.zip", heir).stderr
        open_site(Path(loser))
        assert command("challenge", "restore", "kept.zip", heir, "--replace").exit_code == 0
        assert "does not hold the files" in command("challenge", "organiser", loser).stderr
    assert command("challenge", "restore", "kept.zip", "third", "--replace").exit_code == 0
    assert (len(stored("seals")), value(entrant().score(zipped()))) == (1, 1)
