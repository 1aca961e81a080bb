"""The manual builds without a warning, and its generated pages are current."""

import re
import subprocess
import sys

import pytest

from docs.tools import generate
from tests.docs.pages import ROOT, page, written_pages


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}


@pytest.mark.parametrize("name", generate.PAGES)
def test_a_generated_page_is_current(name):
    assert page(f"docs/reference/{name}.md") == generate.generated(name), "run `make docs`"


def test_the_reference_holds_nothing_but_generated_pages():
    assert sorted(path.stem for path in generate.REFERENCE.iterdir()) == generate.PAGES


def test_the_written_pages_stay_short_enough_to_read():
    assert sum(len(page(name).split()) for name in written_pages()) <= 45_000


def test_the_first_page_leads_to_every_other():
    pages = (path.relative_to(ROOT / "docs").as_posix() for path in (ROOT / "docs").rglob("*.md"))
    assert [name for name in pages if f"]({name})" not in page("docs/index.md")] == ["index.md"]


def test_the_built_manual_loads_nothing_from_another_host(site):
    loading = re.compile(r"""(?:\bsrc=|<link[^>]*\bhref=|url\(|@import )["']?(?:https?:)?//[^"' )]*""")
    texts = [path.read_text(encoding="utf-8") for name, path in site.items() if name.endswith((".html", ".css"))]
    assert len(texts) > 40
    assert [found for text in texts for found in loading.findall(text)] == []


def test_the_readmes_links_lead_to_pages_and_headings(site):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page("README.md")):
        assert (ROOT / target).exists(), target
        if anchor:
            built = site[target.removeprefix("docs/").replace(".md", ".html")]
            assert f'id="{anchor}"' in built.read_text(encoding="utf-8"), (target, anchor)


def test_no_table_or_list_is_left_as_text(site):
    """MkDocs needs an empty line before either, where GitHub does not."""
    pages = {name: path.read_text(encoding="utf-8") for name, path in site.items() if name.endswith(".html")}
    paragraphs = [(name, text) for name, own in pages.items() for text in re.findall(r"(?s)<p>.*?</p>", own)]
    assert [(name, text) for name, text in paragraphs if re.search(r"\n(\|-|- |1\. )", text)] == []
