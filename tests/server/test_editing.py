"""Creating and editing a challenge in the browser."""

import io
import re
import shutil
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

from tests.challenges import challenge_file, segmentations, zipped
from tests.editing import EDIT, Editor, Form, text_of
from tests.judged import judged_challenge
from tests.sites import (
    PHASE,
    User,
    body,
    code_challenge,
    drain_queue,
    entrant,
    filled,
    load,
    load_file,
    open_site,
    value,
)
from tests.support import command, write

# isort: split
from fairmark.challenge import keys
from fairmark.server.editing.layout import starts
from fairmark.server.models import Challenge, Draft, Event, Job, Phase, Result, Truth
from fairmark.tasks import task_names

IN_USE = Path(__file__).parents[1] / "stored/site-1/in-use"
TRUTH, METRICS, CLOSES = "phases.test.truth", "scoring.metrics", "phases.test.closes"


def organiser(name="boss"):
    return Editor(User(name).organise())


def created(**more):
    return Editor(User("boss").create(**more))


def test_a_challenge_is_made_without_a_file_and_scores_as_any_other():
    boss = created(time_zone="Europe/Vienna")
    assert "there is no “Truth”. Set “Truth”." in boss.press("check")
    assert "There is no challenge yet" in User().read("/")
    changes = {TRUTH: segmentations(), "scoring.labels": "{ liver = 1, spleen = 2 }", CLOSES: "2999-07-01T18:00"}
    review = boss.publish(changes | {"description": "# Two *organs*", "phases.test.opens": ""})
    assert "4 cases. The truth, as a submission, scores dice 1, hd95 0" in review
    assert Phase.objects.get().closes == datetime(2999, 7, 1, 16, tzinfo=UTC)  # summer time
    assert "<h2>Two <em>organs</em></h2>" in User().read("/challenges/c/")
    assert value(entrant().score(zipped(2)), target="liver") == 1 - 2.5 / 8
    assert (Draft.objects.count(), boss.open()[CLOSES]) == (0, "2999-07-01T18:00")


@pytest.mark.parametrize("start", [name for group in starts().values() for name in group])
def test_each_start_has_a_form_that_changes_nothing_by_itself(start):
    boss = created(start=start)
    before = Draft.objects.get().settings
    assert not boss.save({})
    assert (Draft.objects.get().settings, Draft.objects.get().version) == (before, 1)
    assert "same as the saved ones" in boss.load(boss.download())
    assert "fault" not in (review := boss.press("check"))
    assert "there is no" in review


def test_the_form_has_every_key_of_the_file():
    load()
    shown = {name.removesuffix(" file").rpartition(".")[2] for name in body(organiser().pages.get(EDIT)).split('"')}
    declared = {key.name for table in ("scoring", "phase") for key in keys.of_task("segmentation", table)}
    assert declared | set(keys.names("challenge", "ranking", "code", "limits", "quota")) <= shown


def test_the_truth_among_the_downloads_is_refused():
    boss, truth = created(), segmentations()
    boss.save({TRUTH: truth, "training": Path(shutil.make_archive("training", "zip", truth))})
    assert "the truth of the phase test is also in training, as training.zip" in boss.press("check")
    assert "have not passed the check" in boss.press("publish")
    assert Challenge.objects.get().is_draft


def test_a_change_that_scores_again_says_so_first():
    filled()
    boss, before = organiser(), Result.objects.count()
    assert "No submission is scored again" in boss.publish({"title": "Renamed"})
    boss.save({TRUTH: segmentations(1)})
    assert "so 2 submissions will be scored again" in boss.press("check")
    assert (Result.objects.count(), Truth.objects.count()) == (before, 1)
    boss.press("publish")
    assert (Result.objects.count(), Truth.objects.count()) == (before + 2, 2)
    assert User().board()[0]["method"] == "b"
    assert 'changed title of c from "c" to "Renamed"' in Event.objects.filter(actor="boss").values_list(
        "text", flat=True
    )


def test_nothing_is_published_that_does_more_than_the_check_said():
    load()
    (boss := organiser()).save({METRICS: "jaccard"})
    assert "No submission is scored again" in boss.press("check")
    entrant().score(zipped(1))
    page = boss.press("publish")
    assert "Nothing was published" in page
    assert "1 submission will be scored again" in page
    assert "These settings are published" in boss.press("publish")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("phases.test.quota.count", "many", "Give a whole number"),
        ("limits.upload", "12", "Give a size with its unit"),
        ("ranking.tie", "0,5", "decimal point"),
        (CLOSES, "2027-03-28T02:30", "occurs twice or never"),
        (CLOSES, "next week", "Give a date and a time"),
        ("scoring.labels", "{ liver = ", "Write a list as"),
        ("new phases", "Round 2", "lowercase letters"),
    ],
)
def test_a_faulty_form_keeps_what_was_typed(name, text, cause):
    page = created(time_zone="Europe/Vienna").save({name: text, "description": "A long <text>"})
    assert cause in page
    assert {name: text, "description": "A long <text>"}.items() <= Form(page).values.items()
    assert Draft.objects.get().version == 1


def test_two_organisers_at_once_lose_nothing():
    load()
    first, second = organiser(), organiser("second")
    late = second.open()
    first.save({"title": "First", "description": "Theirs"})
    page = second.save({"title": "Second", METRICS: "dice"}, late)
    assert "Someone else has changed this. Save again to replace what they wrote. First" in text_of(page)
    assert first.open()["title"] == "First"
    assert not second.save({}, Form(page).values)
    assert {"title": "Second", "description": "Theirs", METRICS: "dice"}.items() <= first.open().items()

    first.press("check")
    seen = first.review()
    second.save({"title": "Unseen"})
    assert "have changed since you saw them" in first.press("publish", seen)
    assert "Someone has changed the settings" in first.press("discard", seen)


def test_a_phase_is_not_removed_or_lost_unseen():
    first, second = created(), organiser("second")
    first.save({"new phases": "final"})
    late = second.open()
    first.save({"phases.final.title": "The end"})
    assert "Someone else has changed this" in second.save({"remove": "phases.final"}, late)
    late = first.open()
    assert not second.save({"remove": "phases.final"})
    page = first.save({"phases.final.quota.total": "2"}, late)
    assert "Someone else has removed this" in page
    assert not first.save({}, Form(page).values)
    assert Draft.objects.get().settings["phases"]["final"] == {"title": "The end", "quota": {"total": 2}}


def test_a_file_that_is_loaded_meanwhile_is_taken_into_the_draft():
    load()
    (boss := organiser()).save({"title": "Edited"})
    load(top="case_scores = true")
    boss.publish()
    assert Challenge.objects.values_list("title", "case_scores").get() == ("Edited", True)


def with_everything():
    Image.new("RGB", (30, 20), "red").save(write("c/picture.png", ""))
    write("c/form.pdf", "%PDF")
    write("c/labels.csv", "label,name\n1,liver\n2,spleen")
    write("c/about.md", "Send results.txt")
    top = 'picture = "picture.png"\ntime_zone = "Asia/Tokyo"\ninputs_used = ["CT", "MR"]\ndescription = "about.md"'
    phase = 'final = true\nopens = 2020-01-01\ncloses = 2999-01-01\nquota = { count = 2, per = "36 hours" }'
    more = '[agreement]\nform = "form.pdf"\n[limits]\nupload = "1 GiB"\n[ranking]\nby = ["modality"]\nseed = 0\ntie = 0'
    load(top=top, phase=phase, more=more, scoring='metrics = ["dice", "nsd@2"]\nlabels = "labels.csv"')


def from_the_first_release(name):
    shutil.unpack_archive(IN_USE / "folder.zip", "kept")
    open_site(Path("kept"))
    drain_queue()
    if name != "c":
        Challenge.objects.filter(name="c").update(name="first")
        Challenge.objects.filter(name=name).update(name="c")


CHALLENGES = {
    **{task: lambda task=task: load(task) for task in ("detection", "retrieval", "annotation")},
    "everything": with_everything,
    "custom metric": filled,
    "protocol": lambda: (segmentations(labels=(1,), folder="c/truth"), load(scoring='like = "kits23"')),
    "code": code_challenge,
    "judged": lambda: load_file(judged_challenge()),
    "image only": lambda: load_file(judged_challenge(phase="image_only = true")),
    "first release": lambda: from_the_first_release("c"),
    "first release, judged": lambda: from_the_first_release("judged"),
}


@pytest.mark.parametrize("kind", CHALLENGES)
def test_the_file_loads_again_with_nothing_lost(kind, storage):
    if storage and "release" in kind:
        Path("site/storage.toml").rename("unused.toml")
    CHALLENGES[kind]()
    boss, folder = Editor(User("chief", organiser=True)), "kept" if "release" in kind else "site"
    hashes, results = list(Phase.objects.values_list("scoring_hash", "inputs", "example")), Result.objects.count()
    file, events = boss.download(), Event.objects.count()
    shutil.rmtree("c", ignore_errors=True)
    assert command("challenge", "check", file, "--site", folder).exit_code == 0
    assert "its scores are unchanged" in (loaded := command("challenge", "load", file, folder)).stdout, loaded.stderr
    assert [
        event.text for event in Event.objects.all()[: Event.objects.count() - events] if "descr" not in event.text
    ] == ["reloaded c"]
    again = tomllib.loads(boss.download("again.toml").read_text())
    assert again | {"as_of": 0} == tomllib.loads(file.read_text()) | {"as_of": 0}
    assert "same as the saved ones" in boss.load(file)

    review = boss.publish({"title": "Only this"})
    assert (review.count("Changed "), "No submission is scored again" in review) == (1, True)
    assert list(Phase.objects.values_list("scoring_hash", "inputs", "example")) == hashes
    assert (Result.objects.count(), Job.objects.filter(is_rescore=True, state="queued").count()) == (results, 0)


def test_an_older_file_undoes_no_browser_edit_in_silence():
    load()
    older, boss = (boss := organiser()).download("older.toml"), boss
    boss.publish({CLOSES: "2999-01-01T12:00"})
    for file in (challenge_file(), older):
        refused = command("challenge", "load", file, "site")
        assert refused.exit_code == 2
        assert "closes of c/test was set to 1 Jan 2999, 12:00 UTC in the browser" in " ".join(refused.stderr.split())
    assert "phases.test.closes 2999-01-01T12:00 not set" in text_of(boss.load(older))
    assert (Phase.objects.get().closes.year, Draft.objects.count()) == (2999, 0)

    newer = write("newer.toml", boss.download().read_text().replace("2999", "2998"))
    assert command("challenge", "load", newer, "site").exit_code == 0
    boss.publish({"title": "Edited"})
    assert "Confirmed: title of c" in command("challenge", "load", older, "site", "--confirm").stdout
    assert Challenge.objects.get().title == "c"


def test_a_file_does_not_take_over_a_challenge_that_is_being_written():
    created()
    assert "with boss as organisers" in " ".join(command("challenge", "load", challenge_file(), "site").stderr.split())
    assert Challenge.objects.get().is_draft


def test_a_file_in_the_browser_finds_the_uploads_by_name():
    boss, file = created(), challenge_file()
    for name in ("truth", "training", "inputs", "cases.csv"):
        boss.upload(Path("c", name))
    page = boss.load(file)
    boss.save({"title": "Meanwhile"})
    assert boss.replace(page).status_code == 409
    assert boss.replace(boss.load(file)).status_code == 302
    boss.publish()
    assert value(entrant().score(zipped(2)), target="liver") == 1 - 2.5 / 8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "mine.toml"),
        ('name = "other"', "name is other, and this challenge's is c"),
        ("[phases.test]\ntruht = 'a'", "truht"),
        ("[phases.test]\ntruth = [1]", "text between quotes"),
        ("time_zone = 'Asia/Tokyo'\nphases.test.closes = 9999-12-31T23:00:00Z", "in the year 9999"),
        ("time_zone = 'Mars'", "a time zone by its place"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, cause):
    assert cause in text_of(page := created().load(write("mine.toml", text)))
    assert str(Path.cwd()) not in page


@pytest.mark.parametrize("task", task_names())
def test_no_setting_reads_a_file_of_the_server_or_of_another_challenge(task, monkeypatch):
    load()
    other = Editor(User("first", organiser=True)).open()[TRUTH]
    Challenge.objects.update(name="first")
    boss, secret = created(start=task), write("secret.txt", "SECRET").absolute()
    own, opened = boss.upload(write("own.csv", "a,b")), []
    monkeypatch.setattr(
        Path, "open", lambda path, *a, _open=Path.open, **k: opened.append(path) or _open(path, *a, **k)
    )
    usual = Draft.objects.get().settings
    for table in ("scoring", "phase"):
        for key, given in ((key, given) for key in keys.of_task(task, table) for given in (str(secret), other)):
            phase = {"truth": own} | ({key.name: given} if table == "phase" else {})
            scoring = usual["scoring"] | ({key.name: given} if table == "scoring" else {})
            Draft.objects.update(settings=usual | {"scoring": scoring, "phases": {"test": phase}})
            assert "pass the check" not in (page := boss.press("check"))
            assert not (key.kind == "file" and "has not been uploaded" not in page and "no such protocol" not in page)
    assert not [path for path in opened if path.name == "secret.txt" or "truth" in path.parts]


def test_custom_code_waits_for_an_administrator():
    load()
    boss, root = organiser(), Editor(User("root", organiser=True))
    code = "import pathlib\npathlib.Path({!r}).touch()\ndef mine(*case):\n    return 1"
    mine = {"code": write("mine.py", code.format(str(Path("ran").absolute()))), "function": "mine.py:mine"}
    boss.save({"new own_metrics": "mine"})
    boss.save({f"own_metrics.mine.{key}": own for key, own in (mine | {"direction": "higher", "worst": "0"}).items()})
    assert "an administrator must allow them first" in boss.press("check", boss.review() | {"allow": "on"})
    assert "def mine(*case)" in body(root.pages.get(f"{EDIT}review/"))
    assert not Path("ran").exists()
    assert "mine 1" in root.press("check")
    boss.press("publish")
    boss.publish({"title": "The code stays allowed"})
    boss.save({"own_metrics.mine.code": write("mine.py", code.format("other"))})
    assert "an administrator must allow them first" in boss.press("check")


def test_markdown_and_pictures_carry_no_script():
    load()
    boss, text = organiser(), "<script>alert(1)</script> [a](javascript:alert(1)) ![b](http://example.org/b.png)"
    assert "<script" not in (shown := body(boss.pages.post(f"{EDIT}preview", {"text": text})))
    assert 'href="javascript' not in shown
    boss.save({"picture": write("logo.svg", '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>')})
    assert "logo.svg" in (refusal := boss.press("check"))
    assert "pass the check" not in refusal
    (notes := PngImagePlugin.PngInfo()).add_text("note", "<script>")
    Image.new("RGB", (2400, 60), "red").save("logo.png", pnginfo=notes)
    boss.publish({"picture": Path("logo.png"), "description": text})
    served = User().pages.get(Challenge.objects.get().picture_url)
    assert (served["Content-Type"], Image.open(io.BytesIO(served.content)).size) == ("image/jpeg", (1200, 30))
    assert b"script" not in served.content
    assert "<script>alert" not in User().read("/challenges/c/") + body(boss.pages.get(EDIT))


def test_discarding_leaves_what_is_published_and_frees_a_name_that_never_was():
    boss = created()
    assert "is deleted" in boss.press("discard")
    load()
    (boss := organiser("second")).save({"title": "Other"})
    assert "discarded" in boss.press("discard")
    assert (boss.open()["title"], User().pages.get(f"{PHASE}/").status_code) == ("c", 200)
    again = (
        User("third")
        .create("d")
        .pages.post("/organise/new/", {"name": "c", "title": "T", "start": "boxes", "time_zone": "UTC"})
    )
    assert "The name c is taken" in body(again)


def test_a_truth_is_found_in_a_zip_among_downloads_that_the_site_has_packed():
    boss, later = created(), segmentations(3)
    shutil.make_archive(str(write("training/notes.txt", "").with_name("extra")), "zip", later)
    boss.publish({TRUTH: segmentations(), "training": Path("training")})
    boss.save({TRUTH: later})
    assert re.search(r"is also in training, as c-training.zip/\S*extra.zip/\w+.nii.gz", boss.press("check"))


def test_two_paths_of_one_name_do_not_share_an_upload():
    boss = created()
    boss.upload(segmentations(folder="validation/truth"))
    text = 'scoring.metrics = ["dice"]\nphases.one.truth = "validation/truth"\nphases.two.truth = "final/truth"'
    boss.replace(boss.load(write("two.toml", text)))
    assert "has not been uploaded" in boss.press("check")


def test_a_new_version_of_an_uploaded_protocol_brings_its_metrics_and_ranking():
    text = 'task = "segmentation"\nscoring.metrics = ["{}"]\nranking.scheme = "{}"'
    (boss := created()).publish(
        {TRUTH: segmentations(), METRICS: "", "scoring.like": write("p.toml", text.format("dice", "median"))}
    )
    boss.publish({"scoring.like": write("p.toml", text.format("hd95", "mean"))})
    assert (list((scoring := Phase.objects.get().scoring).metrics), scoring.ranking) == (["hd95"], {"scheme": "mean"})


@pytest.mark.parametrize("first", ["{ liver = 1, spleen = 2 }", '"labels.json"'])
def test_an_options_table_is_merged_whole(first):
    write("c/labels.json", '{"liver": 1, "spleen": 2}')
    load(scoring=f'metrics = ["dice"]\nlabels = {first}')
    (boss := organiser()).save({"scoring.labels": "{ liver = 1, milt = 2 }", "scoring.labels file": ""})
    load(scoring='metrics = ["dice"]\nlabels = { liver = 1, Spleen = 2 }')
    assert boss.open()["scoring.labels"] == "{ liver = 1, milt = 2 }"


def test_the_review_shows_each_phase_in_its_order_and_what_would_surprise():
    boss = created(time_zone="Asia/Tokyo")
    boss.save({TRUTH: (truth := segmentations(folder="truth")), "new phases": "practice", "code.gpus": "on"})
    boss.save({"up": "phases.practice", "phases.practice.truth": truth, "code.example": write("a.txt", "a")})
    review = boss.publish({CLOSES: "2999-01-01T09:00"})
    assert "Phase practice Truth truth (checksum" in review
    assert "Opens not set Closes not set" in review
    assert "Closes 2999-01-01 09:00, Asia/Tokyo" in review
    assert ("The agreement still has" in review, "The description still has" in review) == (True, True)
    assert "Programs are not kept" in review
    assert [phase.name for phase in Phase.objects.all()] == ["practice", "test"]


def test_the_review_shows_a_deadline_at_midnight_on_its_last_day():
    boss = created(time_zone="Asia/Tokyo")
    boss.save({TRUTH: segmentations(folder="truth")})
    assert "Closes 2999-03-31 23:59, Asia/Tokyo" in boss.publish({CLOSES: "2999-04-01T00:00"})
    assert Phase.objects.get().closes == datetime(2999, 3, 31, 15, tzinfo=UTC)
