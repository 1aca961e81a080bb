"""The two guides that need a site, with Chromium for the steps that they give in words."""

import re
import zipfile
from pathlib import Path

import httpx
import polars as pl
import pytest

from fairmark.demo.organs import make_organs
from tests.docs.pages import Reader
from tests.support import needs, until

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


def test_an_organiser_can_follow_the_guide(window, monkeypatch):
    tabs = {}

    def demo(_):
        Path("fairmark-demo/segmentation").mkdir(parents=True)
        make_organs(Path("fairmark-demo/segmentation"))

    def serve(line):
        log = reader.serve(line)
        tabs["organiser"] = window(until(lambda: re.search(r"http\S+/password/\S+", log.read_text()))[0])
        send(tabs["organiser"], "Set it", {"New password": PASSWORD, "The same again": PASSWORD})

    def submit(line):
        entrant, organiser = window(f"{reader.address}/challenges/organs/"), tabs["organiser"]
        entrant.get_by_role("link", name="Join this challenge").click()
        entrant.get_by_role("link", name="Make an account").last.click()
        person = {"User name": "ada", "Full name": "Ada", "E-mail": "ada@example.org"}
        send(entrant, "Register", {**person, "Password": PASSWORD, "The same again": PASSWORD})
        entrant.get_by_role("checkbox").check()
        send(entrant, "Ask to join", {"Name of a new team": "Analytical"})
        organiser.goto(f"{reader.address}/challenges/organs/")
        organiser.get_by_role("link", name="Manage").click()
        send(organiser, "Approve ada", {})
        take_a_token(entrant, reader)
        assert "0.9314" in reader.run(line)
        wait_for_the_board(reader, "careful")
        organiser.goto(f"{reader.address}/challenges/organs/phases/test/")
        assert "Add a baseline" in organiser.content()

    with Reader(monkeypatch, {"fairmark demo": demo, "fairmark serve": serve, "fairmark submit": submit}) as reader:
        assert reader.follow("docs/guides/hosting.md") == 6
    assert set(pl.read_csv("organs-result/ranking.csv")["metric"]) >= {"dice", "hd95"}
    assert zipfile.is_zipfile("backup.zip")


def test_an_entrant_can_follow_the_guide(window, monkeypatch):
    def serve(line):
        log = reader.serve(line)
        password = until(lambda: re.search(r"entrant +password (\S+)\n", log.read_text()))[1]
        tab = window(f"{reader.address}/account/")
        send(tab, "Log in", {"User name": "entrant", "Password": password})
        take_a_token(tab, reader)

    needs("curl")
    with Reader(monkeypatch, {"fairmark demo --serve": serve}) as reader:
        assert reader.follow("docs/guides/entering.md") == 4
        assert "dice" in reader.printed
        wait_for_the_board(reader, "Team Entrant")
