"""An organiser and an entrant in Chromium, from the first start on."""

import os
import re
import zipfile
from pathlib import Path

import pytest

from tests.challenges import challenge_file, zipped
from tests.sites import PASSWORD, PHASE, Server, fairmark
from tests.support import needs, write

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = playwright.expect
expect.set_options(timeout=60_000)

_UNNAMED = """[...document.querySelectorAll('input:not([type=hidden]), select, button, a, img')]
    .filter(own => !(own.labels?.length || own.ariaLabel || own.alt || own.textContent.trim())).length"""


class Visit:
    def __init__(self, browser, address, width, faults):
        self.page, self._address = browser.new_context(viewport={"width": width, "height": 700}).new_page(), address
        self.page.on("request", lambda own: own.url.startswith(address) or faults.append(own.url))
        self.page.on("pageerror", faults.append)
        self.page.on("console", lambda own: "Content Security" in own.text and faults.append(own.text))

    def look(self, text):
        """The page says this, fits its window, and has a name for each control."""
        expect(self.page.locator("main")).to_contain_text(text)
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert (self.page.evaluate(_UNNAMED), self.page.locator("h1").count()) == (0, 1)
        if folder := os.environ.get("FAIRMARK_SCREENSHOTS"):
            self.page.screenshot(path=f"{folder}/{len(list(Path(folder).iterdir())):02}.png", full_page=True)

    def go(self, path, text):
        self.page.goto(path if path.startswith("http") else self._address + path)
        self.look(text)

    def press(self, name, text, role="link"):
        """By the keyboard."""
        self.page.get_by_role(role, name=name).last.press("Enter")
        self.look(text)

    def fill(self, fields):
        for label, given in fields.items():
            field = self.page.get_by_label(label).first
            field.set_input_files(given) if isinstance(given, Path) else field.fill(given)

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=name).press("Enter")
        return Path(started.value.path())


def test_from_registering_to_the_public_board():
    chromium, faults = needs("chromium"), []
    file = challenge_file(
        top='title = "Two organs"\ncase_scores = true',
        more='[agreement]\ntext = "Do not pass the data on."\nby = "upload"',
    )
    with Server("first") as server, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        boss, ada, visitor = (Visit(browser, server.address, width, faults) for width in (1100, 360, 1100))
        boss.go(server.link(), "Set a password for organiser")
        boss.fill({"New password": PASSWORD, "The same again": PASSWORD})
        boss.press("Set it", "There is no challenge yet", "button")
        assert fairmark("challenge", "load", file, "first").returncode == 0

        ada.go("/", "Two organs")
        ada.page.keyboard.press("Tab")
        expect(ada.page.locator(":focus")).to_have_text("Skip to the content")
        ada.press("Two organs", "1 submission in any 7 days")
        ada.press("Join this challenge", "Forgotten your password?")
        ada.press("Make an account", "Full name")
        ada.fill(
            {
                "User name": "ada",
                "Full name": "Ada",
                "E-mail": "ada@example.org",
                "Password": PASSWORD,
                "The same again": PASSWORD,
            }
        )
        ada.press("Register", "Do not pass the data on.", "button")
        ada.fill({"Name of a new team": "Analytical"})
        ada.press("Ask to join", "Upload the signed agreement.", "button")
        ada.fill({"The signed agreement": write("signed.pdf", "%PDF signed")})
        ada.press("Ask to join", "waits for an organiser", "button")
        ada.go("/challenges/c/training", "An organiser has yet to approve you")

        boss.press(re.compile("Organise"), "1 to approve")
        boss.press("Two organs", "Waiting for approval")
        assert boss.download("Signed agreement").read_text() == "%PDF signed"
        boss.press("Approve ada", "ada is approved", "button")

        ada.go("/challenges/c/", "may make 1 submission now")
        for link, content in (("training data", b"TRAINING-DATA"), ("the inputs", b"INPUT-DATA")):
            with zipfile.ZipFile(ada.download(link)) as archive:
                assert [archive.read(name) for name in archive.namelist()] == [content]
        ada.press("Submit", "A rejected upload")
        ada.fill({"File": zipped(1, cases=["ct1"]), "Method": "Misnamed"})
        ada.press("Submit", "ct1 (nearest: ct_1)", "button")
        ada.press("Submit", "A rejected upload")
        second = ada.page.context.new_page()
        second.goto(ada.page.url)
        ada.fill({"File": zipped(1), "Method": "Engine", "Citation": "Note G"})
        ada.press("Submit", "This result is private", "button")
        ada.look("0.8125")
        ada.press("Scores by case", "mr_2")
        ada.press("Your results", "0.9062")
        visitor.go(f"{PHASE}/", "There is no public result here yet")
        ada.press("2: Engine", "This result is private")
        ada.press("Publish", "This result is public", "button")
        while "Engine" not in visitor.page.content():
            visitor.page.reload()
        visitor.look("Analytical Engine")
        visitor.press("liver", "0.8125")
        assert "Engine,,,Note G,false,false,liver,dice,0.8125,1,true" in visitor.download("CSV").read_text()
        ada.press("Public board", "0.9062")

        ada.press("Submit", "The next submission is due on")
        ada.page = second  # whose form was opened while there was still quota
        ada.fill({"File": write("large.zip", b"0" * 30_000_000), "Method": "Again"})
        ada.press("Submit", "The next submission is due on", "button")

        for path, text in {
            "/account/": "Tokens",
            "/account/password/": "Old password",
            "/challenges/c/team/": "Members",
        }.items():
            ada.go(path, text)
        ada.go("/password/", "sends no mail")
        for path, text in {
            "/submissions/2/": "The worst cases",
            "/organise/log/": "published submission 2",
            "/organise/people/": "ada",
        }.items():
            boss.go(path, text)
        boss.press("Make a reset link", "/password/", "button")
        browser.close()
    assert faults == []
