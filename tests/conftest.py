import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=60)  # for .ci/run
settings.load_profile("quick")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the validation data in ../shared/data")
    return DATA


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRMARK_CACHE", str(tmp_path / ".cache"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The site's tests are slow, and so is one that starts another service, which a fixture or parameter names."""
    for item in items:
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        names = {item.path.stem.removeprefix("test_"), *item.fixturenames, *chosen.get("storage", "").split()}
        starts_a_service = names & {"postgres", "s3", "cluster", "browser"} or "podman" in item.name
        if starts_a_service or item.path.parent.name == "server":
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or each full collection of garbage walks through all the imported modules and collected tests


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIRMARK_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"no test may skip here: {report.longrepr}"
    return report


@pytest.fixture
def counting(monkeypatch, tmp_path):
    """The example task is installed, for this process and those that it starts."""
    from fairmark import tasks
    from tests.tasks.outside import install

    folder = install(tmp_path / ".packages")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
    tasks._entry_points.cache_clear()
    yield folder
    tasks._entry_points.cache_clear()
    tasks.task_class.cache_clear()


@pytest.fixture(scope="module")
def browser():
    from tests.support import needs

    path = needs("chromium")
    quiet = [f"--disable-{part}" for part in ("gpu", "quic", "background-networking", "component-update", "sync")]
    with pytest.importorskip("playwright.sync_api", reason="needs playwright").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
