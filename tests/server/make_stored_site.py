"""Writes a sample of a site's present format, for later releases to open. One that is there stays as it is.

python -m tests.server.make_stored_site
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

from tests.challenges import zipped
from tests.sites import entrant, load, open_site
from tests.support import write

# isort: split
from django.contrib.sessions.models import Session
from django.db import connection

from fairmark.server.models import Phase, Token
from fairmark.server.site import FORMAT_VERSION
from fairmark.server.transfer.backup import back_up

sample = Path(__file__).parents[1] / "stored" / f"site-{FORMAT_VERSION}"
sample.mkdir()
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    write("site/secret.key", "made up for this sample, and no site's own")
    site = open_site(Path("site"), create=True)
    load(top='publish = "all"', phase="quota = { total = 3 }")
    ada = entrant()
    ada.score(zipped(2), method="far")
    entrant("bob").score(zipped(1), method="close")
    ada.send(zipped(), method="waiting")
    Phase.objects.update(origins={})
    for model in (Session, Token):
        model.objects.all().delete()
    connection.cursor().execute("VACUUM")
    back_up(site, sample / "backup.zip")
    connection.close()
    shutil.make_archive(str(sample / "folder"), "zip", "site")
