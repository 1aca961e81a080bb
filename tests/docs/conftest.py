import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock


@pytest.fixture
def demo(tmp_path_factory):
    """Stands in for `fairmark demo`, which runs once for all pages. FAIRMARK_TEST_DEMO names a folder that it made."""

    def copy(_):
        base = tmp_path_factory.getbasetemp()
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        made = Path(os.environ.get("FAIRMARK_TEST_DEMO", shared / "fairmark-demo"))
        with FileLock(shared / "demo.lock"):
            if not made.exists():
                subprocess.run([sys.executable, "-m", "fairmark", "demo"], cwd=shared, check=True, capture_output=True)
        shutil.copytree(made, "fairmark-demo")

    return copy
