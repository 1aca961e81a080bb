"""The closing paper."""

import csv
import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.challenges import CASES, answer, zipped
from tests.judged import run_of
from tests.judges import Organiser, judge_all
from tests.server.test_final_boards import FINAL, close
from tests.sites import PHASE, User, body, drain_queue, entrant, load, open_site
from tests.support import command, needs, write

# isort: split
from fairmark.challenge.paper import results
from fairmark.server import queue
from fairmark.server.models import Challenge, Job, Paper, Phase, Team
from fairmark.server.models import Organiser as OrganiserRow

CLOSING, FREE = "/challenges/c/closing/", "quota = { total = 9 }"


@pytest.fixture
def drawn(monkeypatch):
    """Figures are slow, and most tests need only to know which are drawn."""
    titles = []
    monkeypatch.setattr(results.Drawing, "render", lambda self, _: titles.append(self.title) or b'<svg width="1pt"/>')
    return titles


def two_teams(**more):
    load(**{"phase": FREE, **more})
    ada, bob = entrant("ada"), entrant("bob")
    ada.score(zipped(1), publish=True, method="close")
    bob.score(zipped(3), publish=True, method="far")
    return ada, User("boss", organiser=True)


def fetch(boss):
    return boss.pages.get(re.search(rf"{CLOSING}\d+\.zip", boss.read(CLOSING))[0])


def paper(boss):
    """Its files, by name."""
    assert boss.pages.post(CLOSING).status_code == 302
    drain_queue()
    assert not Job.objects.filter(state="failed").values_list("log")
    with zipfile.ZipFile(io.BytesIO(b"".join(fetch(boss).streaming_content))) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


def test_it_holds_the_ranking_of_the_command_line_and_nothing_of_single_cases(drawn):
    ada, boss = two_teams(more='[ranking]\nby = "modality"')
    ada.score(zipped(0), method="PRIVATE-METHOD")
    ada.score(Path("c/cases.csv"))
    entrant("idle"), User("eager").join(approved=False)
    close()
    files = paper(boss)
    write("labels.json", '{"liver": 1, "spleen": 2}')
    options = ["-m", "dice,hd95", "--labels", "labels.json", "--cases", "c/cases.csv", "--by", "modality"]
    entries = [f"Team ada: close={zipped(1)}", f"Team bob: far={zipped(3)}"]
    assert command("score", "segmentation", "c/truth", *entries, *options, "--out", "local").exit_code == 0
    for name, more in {"ranking.csv": ["csv"], "comparisons.csv": ["csv", "--pairs"]}.items():
        assert files[f"test/{name}"].decode() == command("rank", "local", "--format", *more).stdout
    assert files["test/ranking.tex"].decode() == command("rank", "local", "--format", "latex").stdout
    assert {row["count"]: int(row["phase test"]) for row in rows_of(files["participation.csv"])} == {
        "teams that submitted": 2,
        "teams with a scored submission": 2,
        "teams ranked": 2,
        "baselines ranked": 0,
        "submissions": 4,
        "submissions scored": 3,
        "submissions rejected": 1,
        "submissions granted beyond the quota": 0,
    }
    assert b"Of 4 registered teams, the organisers approved 3, with 3 people." in files["methods.md"]
    assert {"Cases: dice, liver", "Significance: hd95, all targets", "Submissions"} <= set(drawn)
    everything = b"".join([*files.values(), *map(str.encode, files)]).decode()
    assert not re.findall("|".join([*CASES, "PRIVATE-METHOD", "@example", "results/", str(Path.cwd())]), everything)


def test_the_methods_follow_the_guideline_and_mark_what_the_site_cannot_know(drawn):
    _, boss = two_teams(top='title = "Organs"\ndescription = "Outline *two*\\norgans."')
    OrganiserRow.objects.create(challenge=Challenge.objects.get(), person=boss.person)
    close()
    text = paper(boss)["methods.md"].decode()
    order = ["Challenge organisation", "Mission of the challenge", "Challenge data sets", "Assessment methods"]
    assert re.findall(r"^# (.*)", text, re.M) == [*order, "Challenge outcome"]
    items = dict(part.split("\n", 1) for part in text.split("\n## ")[1:])
    assert items["Ethics approval"].strip().startswith("**[TO WRITE: ")
    known = {
        "Organisers": "organised by boss",
        "Submission method": "9 submissions in all",
        "Field of application": "“Outline two organs.”",
        "Target entities": "liver and spleen",
        "Training and test cases": "had 4 cases",
        "Ranking method and statistical analyses": "2,000 bootstrap resamples",
        "Metric values and rankings": "Team ada: close leads Team bob: far by 0.125 Dice",
    }
    assert [title for title, words in known.items() if words not in items[title]] == []


def test_users_text_stays_text_and_the_article_compiles(processes):
    load("retrieval", top=r"title = '50% of \input{x} & $y_1'", phase=f"{FREE}\ntitle = 'A #1 }}'")
    for number, name in enumerate(["=1+1", r"../\end{table} <b>*ü李"]):
        entrant(f"t{number}").score(answer("retrieval", number), publish=True, method=name, citation="=cmd")
        Team.objects.filter(name=f"Team t{number}").update(name=name)
    close()
    files = paper(User("boss", organiser=True))
    assert all(re.fullmatch(r"([a-z]+/)*[\w-]+\.[a-z]+", name, re.ASCII) for name in files)
    cells = [cell for name in files if name.endswith(".csv") for row in rows_of(files[name]) for cell in row.values()]
    assert "'=cmd" in cells and not [cell for cell in cells if cell.startswith("=")]
    assert not [name for name in files if name.endswith(".md") and b"<b>" in files[name]]
    assert b"Each topic" not in files["test/figures.tex"]  # that figure names the topics
    for name, content in files.items():
        write(Path("paper", name), content)
    typeset = [needs("pdflatex"), "-halt-on-error", "-no-shell-escape", "-interaction=batchmode", "paper.tex"]
    status = subprocess.run(typeset, cwd="paper", capture_output=True).returncode
    assert (status, re.findall(rb"(?m)^!.*", Path("paper/paper.log").read_bytes())) == (0, [])


def test_none_is_written_of_an_open_phase_or_a_provisional_board(drawn):
    load(phase=FINAL)
    entrant("ada").score(zipped(3), method="early")
    entrant("bob").send(zipped(0), method="late")
    boss = User("boss", organiser=True)
    assert "The paper cannot be written yet. No phase has closed yet" in body(boss.pages.post(CLOSING, follow=True))
    close()
    assert "1 submission that will count is not yet scored" in body(boss.pages.post(CLOSING, follow=True))
    assert not Job.objects.filter(kind="paper").exists()
    drain_queue()
    boss.pages.post(CLOSING)
    boss.pages.post(f"{PHASE}/rescore")
    drain_queue(["report"])
    assert ("The last attempt to write it failed" in boss.read(CLOSING), Paper.objects.count()) == (True, 0)
    drain_queue()
    assert rows_of(paper(boss)["test/ranking.csv"])[0]["algorithm"] == "Team bob: late"


def test_each_closed_phase_has_its_own_ranking(drawn):
    more = "".join(f'[phases.{name}]\ntruth = "truth"\n{FREE}\n' for name in ("second", "empty", "later"))
    ada, boss = two_teams(more=more)
    for name in ("second", "later"):
        with zipped(2).open("rb") as file:
            made = ada.api.post(f"/api/v1/challenges/c/phases/{name}/submissions", {"file": file, "method": name})
        drain_queue()
        ada.act(made.json(), "publish")
    close()
    Phase.objects.filter(name="later").update(closes=None)
    files = paper(boss)
    ranked = {name: {row["algorithm"] for row in rows_of(files[name])} for name in files if "ranking.csv" in name}
    assert ranked == {
        "test/ranking.csv": {"Team ada: close", "Team bob: far"},
        "second/ranking.csv": {"Team ada: second"},
    }
    assert b"It has not closed" in files["README.md"] and b"It has no public result" in files["README.md"]


def test_a_later_change_makes_it_outdated_and_the_earlier_one_is_kept(drawn):
    _, boss = two_teams()
    close()
    boss.pages.post(CLOSING)
    paper(boss), paper(boss)
    assert (Paper.objects.count(), "Write the paper" in boss.read(CLOSING)) == (1, False)
    Challenge.objects.update(title="Renamed")
    assert "ranking still holds" in boss.read(CLOSING)
    assert 'filename="c-closing.zip"' in fetch(boss)["Content-Disposition"]
    boss.do({"id": 1}, "withdraw")
    assert ("Outdated." in boss.read(CLOSING), "OUTDATED" in fetch(boss)["Content-Disposition"]) == (True, True)
    assert {row["algorithm"] for row in rows_of(paper(boss)["test/ranking.csv"])} == {"Team bob: far"}
    assert "OUTDATED" in boss.pages.get(f"{CLOSING}1.zip")["Content-Disposition"]


def test_it_is_for_the_challenges_own_organisers_and_is_in_a_backup(drawn):
    ada, boss = two_teams()
    close()
    files, other = paper(boss), User("other")
    elsewhere = Challenge.objects.get()
    elsewhere.pk, elsewhere.name = None, "d"
    elsewhere.save()
    OrganiserRow.objects.create(challenge=elsewhere, person=other.person)
    other.person.has_organised = True
    other.person.save()
    for user, status in ((User(), 302), (ada, 403), (other, 403)):
        answers = user.pages.get(CLOSING), user.pages.post(CLOSING), user.pages.get(f"{CLOSING}1.zip")
        assert {answer.status_code for answer in answers} == {status}
    assert other.pages.get("/challenges/d/closing/1.zip").status_code == 404
    assert command("challenge", "backup", "site", "all.zip").exit_code == 0
    shutil.rmtree("site/files/papers", ignore_errors=True)
    assert command("challenge", "restore", "all.zip", "again").exit_code == 0
    open_site(Path("again"))
    assert (paper(boss), queue.next_in("report"), Paper.objects.count()) == (files, None, 1)


def test_a_judged_challenge_reports_its_judging_without_the_judges_names(drawn):
    boss = Organiser("jocelyn", "kimberly")
    for name, rankings in {"ada": ("ab", "cd"), "bob": ("ba", "dc")}.items():
        entrant(name).score(run_of(name, *rankings), publish=True)
    close()
    assert "have not been scored with the judgements" in boss.read(CLOSING)
    boss.pool(twice=100)
    for judge in boss.judges:
        judge_all(judge, "t1a", "t2c")
    boss.start("apply")
    text = paper(boss)["methods.md"].decode()
    assert "Of the 4 pooled cases, 4 got a grade from 2 judges" in text
    assert "Of the 4 cases judged twice, the judges agreed on 4 (Cohen's kappa 1.00)" in text
    assert not re.search("jocelyn|kimberly", text)
