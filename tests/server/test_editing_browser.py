"""A whole challenge in Chromium, and every page under axe."""

import itertools
import re
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

from tests.challenges import zipped
from tests.editing import EDIT, Editor
from tests.judged import TOPICS, judged_challenge, run_of
from tests.server.test_routes import PARTS, ROUTES, SECOND, A, populate
from tests.sites import PASSWORD, PHASE, User, drain_queue, entrant, load_file
from tests.support import command, pack, write
from tests.visits import expect, visiting

# isort: split
from fairmark.server.judging import assigning
from fairmark.server.models import Challenge, Phase

pytestmark = pytest.mark.slow


def register(visit, name):
    visit.go("/register/", "Full name")
    visit.fill({"User name": name, "Full name": name.title(), "E-mail": f"{name}@example.org"})
    visit.fill({"Password": PASSWORD, "Repeat the password": PASSWORD})
    visit.press("Register", "Challenges", "button")


def upload(visit, button, path):
    with visit.page.expect_file_chooser() as chooser:
        visit.page.get_by_role("button", name=button, exact=True).click()
    chooser.value.set_files(path)
    row = visit.page.get_by_role("button", name=button, exact=True).locator("..")
    expect(row.get_by_role("status")).to_have_text("Uploaded")


def shifted(folder):
    Path("shifted").mkdir()
    for file in folder.iterdir():
        image = nibabel.load(file)
        nibabel.save(
            nibabel.Nifti1Image(np.roll(image.dataobj, 2, 1), image.affine, image.header), f"shifted/{file.name}"
        )
    return Path("shifted")


def test_a_challenge_from_its_creation_to_its_closing_paper_needs_no_command(data):
    entries = {"Kidneys: nnU-Net": data / "kits/nnunet", "Stones: shifted": shifted(data / "kits/nnunet")}
    Image.radial_gradient("L").resize((800, 300)).save("cover.png")
    with visiting({User(): 1100, User(): 1280, User(): 375, User(): 1100}, "first") as (server, (root, boss, *teams)):
        root.go(server.link(), "Set a password")
        root.fill({"New password": PASSWORD, "Repeat the password": PASSWORD})
        root.press("Set the password", "There is no challenge yet", "button")
        register(boss, "boss")
        root.go("/organise/people/", "boss")
        root.press("Allow creating challenges: boss", "boss may now create", "button")

        boss.go("/", "Create a challenge")
        boss.press("Create a challenge", "Start from")
        boss.fill({"Title": "Kidneys and tumours", "Name in the address": "c"})
        boss.page.get_by_label("Time zone").select_option("Europe/Vienna")
        boss.press("Create", "Only its organisers see this challenge", "button")
        boss.fill({"Description": "# Outline *both*\n<script>", "Metrics": "dice\nhd95", "Opens": "2020-01-01T00:00"})
        expect(boss.page.get_by_label("Preview: Description").locator("em")).to_have_text("both")
        upload(boss, "Upload a file: Picture", "cover.png")
        tries = itertools.count()
        boss.page.route("**/edit/files/*/*", lambda route: route.continue_() if next(tries) else route.abort())
        upload(boss, "Upload a folder: Truth", data / "kits/truth")
        assert next(tries) == 2
        boss.press("Save and check", "17 cases. The truth, as a submission, scores dice 1, hd95 0.", "button")
        assert boss.audit() == []
        boss.press("Publish", "These settings are published", "button")

        for visit, (entry, folder) in zip(teams, entries.items(), strict=True):
            team, method = entry.split(": ")
            register(visit, team.lower())
            visit.press("Kidneys and tumours", "Outline both")
            visit.press("Join this challenge", "Name of a new team")
            visit.fill({"Name of a new team": team})
            visit.page.get_by_label("I have read the agreement").check()
            visit.press("Ask to join", "is waiting for an organiser", "button")
            boss.go("/challenges/c/entrants/", team)
            boss.press(f"Approve {team.lower()}", "is approved", "button")
            visit.go(f"{PHASE}/submit/", "A rejected upload")
            visit.fill({"File": Path(pack(f"{team}.zip", folder)), "Method": method})
            visit.press("Submit", "This result is private", "button")
            visit.press("Publish", "This result is public", "button")

        boss.press("Edit", "As a file")
        boss.page.get_by_label("Closes").press("Backspace")
        boss.press("Save and check", "A date is not complete", "button")
        boss.fill({"Closes": "2020-06-01T12:00"})
        boss.press("Save and check", "No submission is scored again", "button")
        boss.look("1 Jun 2020, 10:00 UTC")
        boss.press("Publish", "These settings are published", "button")
        teams[0].reload_until(f"{PHASE}/", "is first")
        assert teams[0].audit() == []
        teams[0].press("Compare", "nnU-Net (Kidneys) leads shifted (Stones)", "button")
        teams[0].go("/", "Kidneys (Test phase)")
        boss.press("Closing paper", "2 entries are in the ranking")
        boss.press("Write the paper", "Download the paper", "button")
        with zipfile.ZipFile(boss.download("Download the paper")) as paper:
            ranking = paper.read("test/ranking.csv").decode()
    named = [f"{name}={folder}" for name, folder in entries.items()]
    assert (
        command("score", "segmentation", data / "kits/truth", *named, "-m", "dice,hd95", "--out", "local").exit_code
        == 0
    )
    assert ranking == command("rank", "local", "--format", "csv").stdout
    assert re.search(r"all,dice,Kidneys: nnU-Net,0\.9\d+,1,", ranking)


def audit_all(users, routes, more=()):
    """Each page in the role that sees most of it, and in that which sees least."""
    least_first, found = ["visitor", "judge", "entrant", "organiser", "administrator"], []
    with visiting({users[role]: 375 for role in least_first}) as (_, visits):
        for route, (readers, _) in routes.items():
            if readers and not route.startswith(A) and (not route or route.endswith("/")):
                path = "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda part: PARTS.get(part[1], "1"), route)
                allowed = [visit for role, visit in zip(least_first, visits, strict=True) if role in readers]
                for visit in {allowed[0], allowed[-1]}:
                    visit.go(path, "")
                    visit.page.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
                    visit.look("")
                    found += visit.audit()
        for step in more:
            step(visits[-1])
            found += visits[-1].audit()
    assert found == []


def test_every_page_fits_a_phone_and_axe_finds_nothing_serious():
    users = populate()
    boss = Editor(users["organiser"])
    users["entrant"].score(zipped(1), method="second", publish=True)
    boss.pages.post("/challenges/c/announce", {"title": "News", "text": "# More\n| a |\n|---|\n| b |"})
    boss.save({"new own_metrics": "mine", "scoring.metrics": "dice"})
    boss.save({"own_metrics.mine.code": write("mine.py", "def mine(): ...")})

    def faulty_form(visit):
        visit.go(EDIT, "As a file")
        visit.fill({"Submissions per time window": "many"})
        visit.press("Save and check", "Give a whole number", "button")
        visit.page.on("dialog", lambda dialog: dialog.accept())

    def loading(visit):
        visit.fill({"Load a TOML file": Path("c/challenge.toml")})
        visit.press("Show what it would change", "would replace these settings", "button")

    def comparison(visit):
        visit.go(f"{PHASE}/compare/?first=2&second=3", "95% interval")

    def reset_link(visit):
        visit.go("/organise/people/", "People")
        visit.press("Make a reset link", "/password/", "button")

    audit_all(
        users, ROUTES, [comparison, reset_link, lambda visit: visit.go("/nowhere", "Not found"), faulty_form, loading]
    )


def test_so_do_those_of_judging():
    load_file(judged_challenge())
    users = {"visitor": User(), "judge": User("jo"), "entrant": entrant(), "organiser": User("boss").organise()}
    users["administrator"] = User("root", organiser=True)
    assigning.appoint("boss", Challenge.objects.get(), "jo")
    users["entrant"].score(run_of("ada", *["ab"] * len(TOPICS)))
    for path, given in ((f"{PHASE}/pool", {}), ("/challenges/c/judging/do/assign", {"twice": 0, "evenly": 1})):
        users["organiser"].pages.post(path, given)
        drain_queue()
    assert Phase.objects.get().challenge.judges.get().items()
    audit_all(users, {route: roles for route, roles in SECOND.items() if "runs" not in route})
