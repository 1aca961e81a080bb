"""The guide to large sites, with a PostgreSQL server and a stand-in for S3 on this machine."""

from pathlib import Path

import pytest

from tests.challenges import zipped
from tests.docs.pages import Reader
from tests.sites import User, Worker, filled, kept_in, open_site, value
from tests.stores import PASSWORD
from tests.support import needs, until, write

# isort: split
from django.db import connections

from fairmark.server.models import Submission
from fairmark.server.storage import Storage

pytestmark = kept_in("")


@pytest.mark.slow
def test_an_administrator_can_follow_the_guide(postgres, s3, monkeypatch):
    ada = filled()
    waiting = ada.send(zipped(3)).json()
    connections.close_all()

    def createdb(line):
        needs("createdb")
        reader.run(f"PGHOST=127.0.0.1 PGPORT={postgres.port} PGUSER=fairmark PGPASSWORD={PASSWORD} {line}")
        reader.callback(postgres.ask, "DROP DATABASE fairmark WITH (FORCE)")

    def move(line):
        """The page's file is read, and then replaced before any command can look for its hosts."""
        example = Storage.read(Path("large"))
        assert (example.postgres.sslmode, example.s3.bucket) == ("verify-full", "challenges")
        write("large/storage.toml", f'[postgres]\nhost = "127.0.0.1"\nport = {postgres.port}\n{s3.new()}')
        reader.callback(connections.close_all)
        return reader.run(line)

    def work(line):
        with Worker(*line.split()[2:]):
            until(lambda: Submission.objects.get(pk=waiting["id"]).state == "scored", 240)

    def serve(line):
        reader.serve(line)

    instead = {"createdb": createdb, "export": lambda _: "", "fairmark challenge move": move}
    with Reader(monkeypatch, instead | {"fairmark serve": serve, "fairmark worker": work}) as reader:
        assert reader.follow("docs/guides/large-sites.md") == 5
    open_site(Path("plain"))
    assert (value(ada.look(waiting), "mine"), "Team ada" in User().read("/challenges/c/phases/test/")) == (1, True)
