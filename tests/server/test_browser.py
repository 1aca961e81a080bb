"""Organisers, entrants and judges in Chromium."""

import re
import zipfile

import polars as pl
import pytest

from tests.challenges import challenge_file, zipped
from tests.entries import script
from tests.judged import judged_challenge, run_of
from tests.sites import COPY, PASSWORD, PHASE, User, code_challenge, entrant, fairmark, load, load_file, standing
from tests.support import until, write
from tests.visits import expect, visiting

# isort: split
from django.contrib.auth.hashers import PBKDF2PasswordHasher


@pytest.mark.slow
def test_from_registering_to_the_public_board():
    file = challenge_file(
        top='title = "Two organs"\ncase_scores = true',
        more='[agreement]\ntext = "Do not pass the data on."\nby = "upload"',
    )
    with visiting({User(): 1100, User(): 360, User(): 1100}, "first") as (server, (boss, ada, visitor)):
        boss.go(server.link(), "Set a password for organiser")
        boss.fill({"New password": PASSWORD, "Repeat the password": PASSWORD})
        boss.press("Set the password", "There is no challenge yet", "button")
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
                "Repeat the password": PASSWORD,
            }
        )
        ada.press("Register", "Do not pass the data on.", "button")
        ada.fill({"Name of a new team": "Analytical"})
        ada.press("Ask to join", "Upload the signed agreement.", "button")
        ada.fill({"The signed agreement": write("signed.pdf", "%PDF signed")})
        ada.press("Ask to join", "is waiting for an organiser", "button")
        ada.go("/challenges/c/training", "An organiser has not approved you yet")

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
        ada.press("Leaderboard", "0.9062")

        ada.press("Submit", "The next submission is allowed on")
        ada.page = second  # whose form was opened while there was still quota
        ada.fill({"File": write("large.zip", b"0" * 30_000_000), "Method": "Again"})
        ada.press("Submit", "The next submission is allowed on", "button")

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


@pytest.mark.slow
def test_a_program_from_its_upload_to_the_board():
    code_challenge()
    with visiting({entrant(): 360, User("boss", organiser=True): 1100}) as (server, (ada, boss)):
        ada.go("/challenges/c/", "program")
        for text, then in (("echo No weights. >&2; exit 1", "No weights."), (f"ls $INPUT/[ct]*; {COPY}", "is private")):
            ada.go(f"{PHASE}/submit/", "/output")
            ada.fill({"File": script(f"set -e; {text}"), "Method": "Engine"})
            ada.press("Submit", then, "button")
        ada.look("2 runs of 4 ended with an error.")
        ada.press("Publish", "This result is public", "button")
        boss.go("/submissions/2/", "Run again")
        boss.go("/submissions/2/runs/", "/input/ct_2.nii.gz")
        boss.go("/organise/", "bubblewrap")
        until(lambda: "Engine" in server.client().get(f"{PHASE}/").text)
        boss.go(f"{PHASE}/", "Run time, memory")


@pytest.mark.slow
def test_two_judges_and_an_organiser_change_the_board():
    load_file(judged_challenge('depth = 3\ngrades = ["Not relevant", "Relevant", "Highly relevant"]'))
    runs = [run_of("one", "abc", "def"), run_of("two", "bda", "eaf"), run_of("three", "cdb", "fab")]
    for run in runs:
        entrant(run.stem).score(run, method=run.stem, publish=True)
    grades = {"t1a": 2, "t1b": 1, "t2e": 1}
    with visiting({User("boss", organiser=True): 1100, User("jo"): 1400, User("kim"): 360}) as (
        server,
        (boss, jo, kim),
    ):
        boss.go("/challenges/c/judging/", "Pool the runs")
        boss.press("Pool the runs", "9 cases", "button")
        for name in ("jo", "kim"):
            boss.fill({"User name of a new judge": name})
            boss.press("Appoint", f"{name} is a judge", "button")
        boss.fill({"Per cent judged twice": "100"})
        boss.press("Distribute all topics evenly", "The topics are assigned", "button")

        jo.go("/challenges/c/", "Judges grade the top 3")
        jo.press("Judge", "0 of 9 judged")
        first = case_of(jo)
        jo.page.keyboard.type("wnHard 2 see")
        jo.page.keyboard.press("Escape")
        expect(jo.page.locator("#case img").first).to_have_attribute("src", re.compile("window=soft"))
        jo.look("in liver")
        jo.page.keyboard.press("2")
        jo.look("1 of 9 judged")
        jo.page.keyboard.press("u")
        jo.look("0 of 9 judged")
        assert (case_of(jo), jo.page.get_by_label("Note").input_value()) == (first, "Hard 2 see")
        judge(jo, grades)
        kim.go("/challenges/c/judge/", "0 of 9 judged")
        judge(kim, grades | {"t1c": 1})

        boss.go("/challenges/c/judging/", "1 to settle")
        expect(boss.page.locator("#agreement")).to_contain_text(f"{(8 / 9 - 37 / 81) / (1 - 37 / 81):.3f}")
        boss.press("Settle", "kim: Relevant")
        boards = []
        for key in "10":
            boss.page.keyboard.press(key)
            boss.look("c is settled")
            qrels = boss.download("Export the qrels")
            assert f"t1 0 c {key}" in qrels.read_text()
            boss.press("Score with the judgements", "Agreement", "button")
            assert fairmark("score", "retrieval", qrels, *runs, "-m", "map", "--out", key).returncode == 0
            boards.append(
                wanted := {row["algorithm"]: row["value"] for row in pl.read_csv(f"{key}/ranking.csv").to_dicts()}
            )
            until(
                lambda wanted=wanted: (
                    standing(server.client().get(f"/api/v1{PHASE}/board").json(), "value", metric="map") == wanted
                )
            )
            boss.go(f"{PHASE}/", f"{wanted['two']:.4f}")
            boss.go("/challenges/c/judging/", "Disagreements")
            boss.press(re.compile("^c$"), "Settled as")
        assert [own["three"] for own in boards] == pytest.approx([5 / 18, 1 / 12])


def case_of(visit):
    return "".join(visit.page.locator(f"#{side} h2").text_content().split()[1] for side in ("query", "case"))


def judge(visit, grades):
    """Each case is there with its pictures as soon as the key is pressed."""
    for done in range(9):
        expect(visit.page.locator("#progress")).to_contain_text(f"{done} of 9")
        assert not done or visit.page.evaluate(
            "[...document.querySelectorAll('#case img')].every(own => own.naturalWidth)"
        )
        visit.page.keyboard.press(str(grades.get(case_of(visit), 0)))
    visit.look("You have judged all your cases")
    visit.page.wait_for_function("() => unsaved === 0")  # a bare expression needs eval, which the site forbids


@pytest.mark.slow
def test_an_upload_outlasts_an_expired_login_and_a_double_click_acts_once():
    load(more='[limits]\nupload = "1 MB"')
    user = entrant()
    user.person.password = PBKDF2PasswordHasher().encode(PASSWORD, "salt", 1)  # the server lacks the tests' quick one
    user.person.save()
    user.pages.force_login(user.person)
    with visiting({user: 360}) as (server, (ada,)):
        ada.go(f"{PHASE}/submit/", "A rejected upload")
        ada.fill({"File": write("large.zip", b"0" * 2_500_000), "Method": "Engine"})
        ada.press("Submit", "This file has 2.5 MB, and the limit is 1 MB.", "button")
        ada.fill({"File": zipped(1)})
        ada.page.context.clear_cookies(name="sessionid")
        ada.press("Submit", "You were logged out, so nothing was sent", "button")
        form = ada.page
        with form.context.expect_page() as opened:
            form.get_by_role("link", name="Log in").last.click()
        ada.page = opened.value
        ada.fill({"User name": "ada", "Password": PASSWORD})
        ada.press("Log in", "Challenges", "button")
        ada.page = form
        ada.page.get_by_role("button", name="Submit").dblclick()
        ada.look("Submission 1: Engine")
        assert len(server.client(user).get(f"/api/v1{PHASE}/submissions").json()) == 1

        ada.go("/account/", "Tokens")
        ada.fill({"Name of a new token": "laptop"})
        ada.page.evaluate("const form = document.querySelector('.form'); form.requestSubmit(); form.requestSubmit()")
        ada.look("export FAIRMARK_TOKEN=fm_")
        ada.page.reload()
        ada.look("no second one was made")
        expect(ada.page.get_by_role("button", name="Revoke laptop")).to_have_count(1)

        ada.go("/submissions/1/", "This result is private")
        ada.page.context.clear_cookies(name="sessionid")
        ada.press("Publish", "You were logged out, so nothing was sent or changed", "button")
        ada.fill({"User name": "ada", "Password": PASSWORD})
        ada.press("Log in", "Send it again", "button")
        ada.page.context.clear_cookies(name="csrftoken")
        ada.press("Publish", "Nothing was changed", "button")
        ada.press("Go back", "This result is private")
        ada.press("Publish", "This result is public", "button")


@pytest.mark.slow
def test_an_annotation_entry_has_scores_by_image():
    load("annotation", top="case_scores = true")
    user = entrant()
    user.score(write("a.csv", "image,word,score\ni1,sky,1\ni2,sand,1\n"))
    with visiting({user: 1100}) as (_, (ada,)):
        ada.go("/submissions/1/", "This result is private")
        ada.press("Scores by image", "no individual value for f1, recall and map")
        # It carries sky and sea, and is given sky.
        expect(ada.page.get_by_role("row", name="i1").get_by_role("cell")).to_have_text(
            ["all", "0.6667", "1.0000", "0.5000", "ok"]
        )
