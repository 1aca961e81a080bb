"""A site and a backup of an earlier release must go on opening. `make_stored_site.py` wrote them."""

import shutil
from pathlib import Path

import pytest

from tests.challenges import zipped
from tests.sites import PHASE, User, entrant, fairmark, kept_in, open_site, standing, work_off
from tests.support import write

SAMPLE = Path(__file__).parents[1] / "stored/site-1"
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
    work_off()
    assert entrant("cy").score(zipped(3), method="new")["id"] == 4
    assert standing(visitor.board(), "value", "liver") == {"waiting": 1, "close": LIVER["close"], "new": 1 - 3.5 / 8}
