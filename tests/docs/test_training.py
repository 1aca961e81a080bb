"""The guide to training and its notebook run."""

import json
from pathlib import Path

import pytest

from tests.docs.pages import Reader, page

NOTEBOOK = "docs/training.ipynb"


def test_the_notebook_is_stored_without_outputs():
    assert {len(cell.get("outputs", ())) for cell in json.loads(page(NOTEBOOK))["cells"]} == {0}


@pytest.mark.deep
def test_the_guide_can_be_followed(monkeypatch):
    assert Reader(monkeypatch).follow("docs/guides/training.md") == 7
    assert Path("last-epoch/report.html").is_file()


@pytest.mark.deep
def test_the_notebook_runs_and_shows_tables_and_figures(monkeypatch, tmp_path):
    import nbformat
    from nbclient import NotebookClient
    from traitlets.config import Config

    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.reads(page(NOTEBOOK), as_version=4)
    sockets = Config(KernelManager={"transport": "ipc", "ip": "kernel"})  # files, since a free port may be taken
    NotebookClient(notebook, timeout=900, startup_timeout=600, config=sockets).execute()
    nbformat.write(notebook, "executed.ipynb")
    results = {
        cell.source.splitlines()[-1]: output.data
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    }
    for line in ("large", "ranking", "fairmark.power(both, difference=0.02)"):
        assert "<table" in results[line]["text/html"]
        assert "data:image/png" in results[line]["text/html"]
    assert "<p " in results["ranking.verdict"]["text/html"]
    assert "image/png" in results["figure"]
    assert Path("lesions.pdf").read_bytes().startswith(b"%PDF")
    assert Path("comparison/report.html").is_file()
