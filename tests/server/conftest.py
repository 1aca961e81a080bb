import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def _new_site(tmp_path_factory):
    from tests import sites

    sites.fast_passwords()
    folder = tmp_path_factory.mktemp("new")
    sites.open_site(folder, create=True)
    sites.django.db.connections.close_all()
    return folder


@pytest.fixture(autouse=True)
def site(_new_site, _work_in_a_scratch_folder, monkeypatch, request):
    """In the folder `site`. Errands run in this process, unless the test asks for `processes`."""
    from fairmark.challenge.errand import answer
    from tests import sites

    shutil.copytree(_new_site, "site")
    if "processes" not in request.fixturenames:
        in_place = lambda order, *_: json.loads(json.dumps(answer(json.loads(json.dumps(order))), allow_nan=False))  # noqa: E731
        monkeypatch.setattr("fairmark.server.work.errands.run_errand", in_place)
    yield sites.open_site(Path("site"))
    sites.django.db.connections.close_all()


@pytest.fixture
def processes():
    pass
