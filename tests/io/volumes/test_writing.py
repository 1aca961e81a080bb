import sys
from pathlib import Path

import pytest

from fairmark import InputError
from fairmark.io.volumes.volume import unplaced_grid
from fairmark.io.volumes.writing import LabelFolder
from tests.support import CUBE, load

GRID = unplaced_grid("cube", CUBE.shape, (1, 1, 1))


@pytest.mark.parametrize("case", ["C:evil", "aux", "what?"])
def test_name_that_windows_forbids_is_refused_there(case, monkeypatch):
    folder = LabelFolder(Path("out"), [], {})
    with monkeypatch.context() as patch, pytest.raises(InputError, match="this system forbids the name"):
        patch.setattr(sys, "platform", "win32")
        folder.write(case, [(None, CUBE)], GRID)


def test_case_never_replaces_one_that_the_disk_takes_for_the_same():
    folder = LabelFolder(Path("out"), [], {})
    path = folder.write("a", [(None, CUBE)], GRID)
    with pytest.raises(InputError, match="same as another"):
        folder.write("a", [(None, 2 * CUBE)], GRID)
    assert load(path)[0].max() == 1
