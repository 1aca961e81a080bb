"""What the site's reference pages are generated from is complete, and agrees with the code."""

from pathlib import Path

from tests import sites  # noqa: F401 (it starts Django)
from tests.support import write

# isort: split
from fairmark.server import site
from fairmark.server.models import Submission


def test_every_state_of_a_submission_has_a_meaning():
    assert sorted(state for state, _ in Submission.MEANINGS) == sorted(Submission.State.values)


def test_the_defaults_of_a_site_are_those_described():
    write("new/site.toml", "")
    read = site.Site.read(Path("new"))
    for key in ("title", "logins", "registrations", "rejections", "attempts"):
        assert f"The default is {getattr(read, key)}." in site.KEYS[key]
    assert (read.lease, read.sandbox) == (60, ("bubblewrap", "podman"))
