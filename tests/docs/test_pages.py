"""Every example in the manual runs, and prints what its page shows."""

import re
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, Reader, blocks_of, page, written_pages

WITH_EXAMPLES = [name for name in written_pages() if {"sh", "python"} & {own.language for own in blocks_of(name)}]
TESTED_ELSEWHERE = {
    name: found[1] for name in WITH_EXAMPLES if (found := re.search(r"<!-- followed by (\S+) -->", page(name)))
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in WITH_EXAMPLES if name not in TESTED_ELSEWHERE])
def test_a_page_can_be_followed(name, demo, monkeypatch, request):
    for folder in " ".join(re.findall(r"<!-- data: (.+?) -->", page(name))).split():
        Path(folder).symlink_to(request.getfixturevalue("data") / folder)
    with Reader(monkeypatch, {"fairmark demo": demo}) as reader:
        assert reader.follow(name) > 0


@pytest.mark.parametrize("name", TESTED_ELSEWHERE)
def test_the_test_that_a_page_names_reads_it(name):
    assert f'"{name}"' in (ROOT / TESTED_ELSEWHERE[name]).read_text(encoding="utf-8")


def test_only_these_examples_are_not_run():
    skipped = [(name, own.text.split()[0]) for name in written_pages() for own in blocks_of(name) if not own.runs]
    assert skipped == [
        ("README.md", "make"),
        ("docs/guides/code-entries.md", "echo"),  # an AppArmor profile
        ("docs/guides/large-sites.md", "export"),  # Docker Compose
    ]


def test_no_command_hides_in_a_block_that_is_not_run():
    others = [(name, own.text) for name in written_pages() for own in blocks_of(name) if own.language != "sh"]
    assert [(name, text) for name, text in others if re.match(r"(\$ )?fairmark [a-z]", text)] == []
