"""The guides that need a site or a sandbox, with Chromium for the steps that they give in words."""

import re
import shutil
from pathlib import Path

import httpx
import polars as pl
import pytest

from tests.docs.pages import Reader, blocks, page
from tests.entries import sandbox
from tests.support import command, needs, until, write

pytestmark = pytest.mark.slow
PASSWORD = "a long way round"


@pytest.fixture
def window():
    """Opens one at an address, with nobody logged in."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=needs("chromium"), args=["--disable-background-networking"])

        def open_at(address):
            tab = browser.new_context().new_page()
            tab.set_default_timeout(90_000)
            tab.goto(address)
            return tab

        yield open_at
        browser.close()


def send(tab, button, fields):
    for label, text in fields.items():
        tab.get_by_label(label).first.fill(text)
    with tab.expect_navigation():
        tab.get_by_role("button", name=button).last.click()


def take_a_token(tab, reader):
    tab.goto(f"{reader.address}/account/")
    send(tab, "Make a token", {"Name": "guide"})
    reader.run(tab.locator("pre").inner_text())


def wait_for_the_board(reader, method):
    board = f"{reader.address}/api/v1/challenges/organs/phases/test/board"
    until(lambda: method in httpx.get(board, trust_env=False).text, 240)


def test_an_organiser_can_follow_the_guide(window, demo, monkeypatch):
    tabs = {}

    def serve(line):
        log = reader.serve(line)
        tabs["organiser"] = window(until(lambda: re.search(r"http\S+/password/\S+", log.read_text()))[0])
        send(tabs["organiser"], "Set the password", {"New password": PASSWORD, "Repeat the password": PASSWORD})

    def submit(line):
        entrant, organiser = window(f"{reader.address}/challenges/organs/"), tabs["organiser"]
        entrant.get_by_role("link", name="Join this challenge").click()
        entrant.get_by_role("link", name="Make an account").last.click()
        person = {"User name": "ada", "Full name": "Ada", "E-mail": "ada@example.org"}
        send(entrant, "Register", {**person, "Password": PASSWORD, "Repeat the password": PASSWORD})
        entrant.get_by_role("checkbox").check()
        send(entrant, "Ask to join", {"Name of a new team": "Analytical"})
        organiser.goto(f"{reader.address}/challenges/organs/")
        organiser.get_by_role("link", name="Manage").click()
        send(organiser, "Approve ada", {})
        take_a_token(entrant, reader)
        printed = reader.run(line)
        wait_for_the_board(reader, "careful")
        organiser.goto(f"{reader.address}/challenges/organs/phases/test/")
        assert "Add a baseline" in organiser.content()
        return printed

    instead = {"fairmark serve site --check": lambda line: reader.run(line), "fairmark serve": serve}
    with Reader(monkeypatch, instead | {"fairmark demo": demo, "fairmark submit": submit}) as reader:
        assert reader.follow("docs/guides/hosting.md") == 12
    assert set(pl.read_csv("organs-result/ranking.csv")["metric"]) >= {"dice", "hd95"}
    assert [path for path in ("skin.toml", "truths/1/truth", "site-copy/site.sqlite3") if not Path(path).exists()] == []

    rules, final, custom, _ = blocks("docs/guides/hosting.md", "toml")
    shutil.copytree("images", "final/images")
    shutil.copytree("truth", "final/truth")
    checked = command("challenge", "check", write("all.toml", "\n".join([rules, final, custom]))).stdout
    assert re.search("final: 16 cases.*excess 0", checked)


def test_an_entrant_can_follow_the_guide(window, monkeypatch):
    def serve(line):
        log = reader.serve(line)
        password = until(lambda: re.search(r"entrant +password (\S+)\n", log.read_text()))[1]
        tab = window(f"{reader.address}/account/")
        send(tab, "Log in", {"User name": "entrant", "Password": password})
        take_a_token(tab, reader)
        verdict = re.search(r"(?m)^> (.*)", page("docs/guides/hosting.md"))[1]
        board = f"{reader.address}/challenges/organs/phases/test/"
        until(lambda: verdict in httpx.get(board, trust_env=False).text, 240)

    needs("curl")
    with Reader(monkeypatch, {"fairmark demo --serve": serve}) as reader:
        assert reader.follow("docs/guides/entering.md") == 4
        wait_for_the_board(reader, "Team Entrant")


def test_the_guide_to_code_entries_can_be_followed(demo, monkeypatch):
    sandbox()
    assert Reader(monkeypatch, {"fairmark demo": demo}).follow("docs/guides/code-entries.md") == 2
    assert Path("predictions/ct_01.nii.gz").exists()
