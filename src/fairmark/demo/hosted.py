"""The demo's site: a challenge for each task, with entrants and submissions. Start Django before importing this."""

from __future__ import annotations

import secrets
import shutil
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from django.db import transaction

import fairmark
from fairmark.challenge.checking.trial import try_challenge
from fairmark.challenge.file import read_challenge
from fairmark.core.errors import InputWarning
from fairmark.demo import judged, programs
from fairmark.demo.folder import NOTICE, writing_to
from fairmark.demo.scenes import make_experiment
from fairmark.demo.tour import TOUR, WITH_OWN_DATA, DemoTask
from fairmark.io.demo_files import save_rows, save_text
from fairmark.server import access, accounts, actions, queue, sandboxes, submitting, teams
from fairmark.server.loading import load
from fairmark.server.models import Challenge, Job, Person
from fairmark.server.opening import open_site
from fairmark.server.site import Site
from fairmark.server.uploads import upload_of
from fairmark.server.work.worker import drain_queue

TEAMS = ("careful", "rival", "hasty", "rough")  # a made-up entrant each, who has the team's name
_ORGANISER, _ENTRANT, _WAITING = "organiser", "entrant", "newcomer"
_JUDGED, _PROGRAMS = "judged", "programs"


@dataclass(frozen=True)
class DemoEntry:
    challenge: str
    phase: str
    team: str  # empty for a baseline
    method: str
    path: Path
    input_used: str = ""
    external_data: str = ""
    is_public: bool = True


_HEAD = """\
name = "{name}"
title = "{title}"
task = "{task}"
description = \"""
{description}

*{notice}*
\"""
case_scores = true
{top}

[agreement]
text = "These data are made up. A real agreement would say what they may be used for, and that they are not passed on."
"""
_WEEKLY = 'opens = {opened}\ncloses = {closes}\nquota = {{ count = 1, per = "week", total = 10 }}\n'
_FILES = {
    "organs": (
        "segmentation",
        "Six organs in CT and MR",
        "Outline six organs. Submit a zip with one label map for each scan, named after it: `ct_01.nii.gz`.",
        'training = "atlases"',
        '[scoring]\nmetrics = ["dice", "hd95", "nsd@2"]\nlabels = "labels.toml"\npartial = true\n\n'
        '[ranking]\nby = ["modality"]\ntie = 0.01\ncutoff = 0.6\n\n'
        '[phases.test]\ninputs = "images"\nimages = "images"\ntruth = "truth"\ncases = "cases.csv"\n' + _WEEKLY + "\n"
        '[phases.final]\nfinal = true\ninputs = "images"\ntruth = "truth"\ncases = "cases.csv"\n'
        "closes = {closes}\nquota = {{ total = 3 }}\n",
    ),
    "lesions": (
        "detection",
        "Lesions in the liver",
        "Mark each lesion's centre. Submit a CSV with the columns `case`, `r`, `a`, `s` and `score`.",
        "",
        '[scoring]\nmetrics = ["f1", "precision", "recall", "cpm"]\n\n'
        '[phases.test]\ninputs = "images"\ntruth = "truth.csv"\ncases = "cases.csv"\n' + _WEEKLY,
    ),
    "cases": (
        "retrieval",
        "Finding similar cases",
        "Rank the collection's cases for each topic. Submit a run in TREC's format.",
        'training = "cases"\ninputs_used = ["image", "text", "mixed"]',
        '[scoring]\nmetrics = ["map", "bpref", "P@10"]\nmax_depth = 300\n\n'
        '[phases.test]\ninputs = "topics"\ntruth = "qrels.txt"\n' + _WEEKLY,
    ),
    "scenes": (
        "annotation",
        "Words for drawn scenes",
        "Give each scene its three words. Submit a CSV with the columns `image` and `word`.",
        "",
        '[scoring]\nmetrics = ["f1", "precision", "recall"]\ntop = 3\n\n'
        '[phases.test]\ninputs = "images"\ntruth = "labels.csv"\n' + _WEEKLY,
    ),
}


def write_challenges(home: Path, say: Callable[[str], object]) -> tuple[dict[str, Path], list[DemoEntry]]:
    """The challenges' files, by name, and their entries."""
    for part in TOUR:
        say(f"Making the data for {part.task}.")
        part.prepare(home / part.task, None)
    make_experiment(home)
    dates, files = {"opened": date.today() - timedelta(days=30), "closes": date.today() + timedelta(days=60)}, {}
    with writing_to(home):
        scans = sorted(path.name.partition(".")[0] for path in (home / "detection/images").iterdir())
        save_rows(home / "detection/cases.csv", [["case"], *([scan] for scan in scans)])
        plain = {part.task: _plain_file(home, part) for part in WITH_OWN_DATA}
        further = {_JUDGED: judged.CHALLENGE, _PROGRAMS: programs.CHALLENGE}
        further = {name: (*parts[:-1], parts[-1] + _WEEKLY) for name, parts in further.items()}
        for name, (task, title, description, top, rest) in (_FILES | plain | further).items():
            head = _HEAD.format(name=name, title=title, task=task, description=description, notice=NOTICE, top=top)
            files[name] = home / task / f"{name if name in further else 'challenge'}.toml"
            save_text(files[name], f"{head}\n{rest.format(**dates)}")
        entries = [*_organs(home), *_lesions(home), *_cases(home), *_scenes(home), *_programs(home)]
        entries += [entry for part in WITH_OWN_DATA for entry in _plain_entries(home, part)]
        (home / "to-submit").mkdir(exist_ok=True)
        for entry in (entry for entry in entries if entry.team == "careful"):
            shutil.copyfile(entry.path, home / "to-submit" / f"{entry.challenge}{entry.path.suffix}")
    return files, entries


def _plain_file(home: Path, part: DemoTask) -> tuple[str, str, str, str, str]:
    """A challenge with the task's defaults, ranked by the metric that decides in `score`."""
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        metric = part.score(home / part.task, saves=False).metrics[0]
    files = "".join(f'{option} = "{name}"\n' for option, name in part.files.items())
    rest = f'[scoring]\nmetrics = ["{metric}"]\n\n[phases.test]\n{files}{_WEEKLY}'
    return part.task, part.task.capitalize(), part.story[0].upper() + part.story[1:], "", rest


def _plain_entries(home: Path, part: DemoTask) -> list[DemoEntry]:
    paths = sorted((home / part.task / "submissions").iterdir())
    return [DemoEntry(part.task, "test", team, path.stem, path) for team, path in zip(TEAMS, paths, strict=False)]


def _organs(home: Path) -> list[DemoEntry]:
    folder = home / "segmentation/submissions"
    shutil.copytree(folder / "rival", folder / "ct-only", ignore=shutil.ignore_patterns("mr_*"), dirs_exist_ok=True)
    zips = {
        path.name: Path(shutil.make_archive(str(path), "zip", path)) for path in list(folder.iterdir()) if path.is_dir()
    }
    return [
        DemoEntry("organs", "test", "careful", "Ensemble", zips["careful"], external_data="A pretrained encoder"),
        DemoEntry("organs", "test", "rival", "Cascade", zips["rival"]),
        DemoEntry("organs", "test", "hasty", "One pass, CT alone", zips["ct-only"], "CT"),
        DemoEntry("organs", "test", "rough", "Thresholds", zips["rough"]),
        DemoEntry("organs", "test", "", "Multi-atlas", zips["multi-atlas"]),
        DemoEntry("organs", "final", "rival", "Cascade", zips["rival"], is_public=False),
    ]


def _lesions(home: Path) -> list[DemoEntry]:
    folder = home / "detection/submissions"
    return [
        DemoEntry("lesions", "test", "careful", "Two stages", folder / "careful.csv"),
        DemoEntry("lesions", "test", "hasty", "Low threshold", folder / "eager.csv"),
        DemoEntry("lesions", "test", "", "Blob detector", folder / "blobs.csv"),
    ]


def _cases(home: Path) -> list[DemoEntry]:
    folder, further = home / "retrieval/submissions", home / "retrieval/further"
    fairmark.search(home / "retrieval/index", home / "retrieval/topics", methods="bm25,zhang-bovw", out=further)
    return [
        DemoEntry("cases", "test", "careful", "Terms and texture", folder / "jimenez.txt", "mixed"),
        DemoEntry("cases", "test", "rival", "Visual words", further / "zhang-bovw.txt", "image"),
        DemoEntry("cases", "test", "", "BM25", further / "bm25.txt", "text"),
        DemoEntry(_JUDGED, "test", "careful", "Terms and texture", folder / "jimenez.txt"),
        DemoEntry(_JUDGED, "test", "rival", "Visual words", further / "zhang-bovw.txt"),
    ]


def _programs(home: Path) -> list[DemoEntry]:
    made = programs.write_programs(home / "detection")
    return [DemoEntry(_PROGRAMS, "test", team, method, path) for team, (method, path) in made.items()]


def _scenes(home: Path) -> list[DemoEntry]:
    """The entrants get a share of the true words right, and the baseline gives every scene the commonest."""
    folder, random = home / "annotation", np.random.default_rng(2011)
    truth = {
        image: words.split(";")
        for image, words in (row.split(",") for row in (folder / "labels.csv").read_text("utf-8").split()[1:])
    }
    words, uses = np.unique([word for labels in truth.values() for word in labels], return_counts=True)
    for team, share in {"careful": 0.85, "rough": 0.55}.items():
        given = {
            (image, word if random.random() < share else random.choice(words))
            for image in truth
            for word in truth[image]
        }
        save_rows(folder / f"submissions/{team}.csv", [("image", "word"), *sorted(given)])
    commonest = [(image, word) for image in truth for word in words[uses.argsort(kind="stable")[-3:]]]
    save_rows(folder / "submissions/commonest.csv", [("image", "word"), *commonest])
    methods = {"careful": "Linear probe", "rough": "Colours", "": "Commonest words"}
    return [
        DemoEntry("scenes", "test", team, name, folder / f"submissions/{team or 'commonest'}.csv")
        for team, name in methods.items()
    ]


def filled_site(out: Path, say: Callable[[str], object]) -> Site:
    """Make the demo's site, or open the one from an earlier start unchanged.

    So that it opens soon, its own worker is left to run the programs, score with the judgements and test the boards.
    """
    home = out / "hosted"
    if (done := home / "site/.filled").exists():
        return open_site(home / "site")
    shutil.rmtree(home, ignore_errors=True)
    files, entries = write_challenges(home, say)
    site = open_site(home / "site", create=True)
    sandboxes.test()
    if not sandboxes.works(gpus=False):
        say("No sandbox works here, so the challenge that runs programs is left out. It needs bubblewrap or Podman.")
        del files[_PROGRAMS]
    for challenge in map(read_challenge, files.values()):
        load(challenge, try_challenge(challenge))
    entries = [entry for entry in entries if entry.challenge in files]
    say(f"Scoring {len(entries)} submissions.")
    organiser = _enter()
    _submit(entries)
    phase = access.phase_named(_JUDGED, "test")
    with transaction.atomic():
        judged.judge_most(organiser, phase.challenge, home / "retrieval/qrels.txt")
        queue.add_once(phase, Job.Kind.APPLY)
    done.touch()
    return site


def new_passwords() -> dict[str, str]:
    """Set and return random passwords. Not even the demo has a default password."""
    passwords = {}
    for person in Person.objects.filter(username__in=(_ORGANISER, _ENTRANT, judged.JUDGE)).order_by("pk"):
        passwords[person.username] = secrets.token_hex(6)
        person.set_password(passwords[person.username])
        person.save()
    return passwords


def _enter() -> Person:
    """Returns the organiser."""
    organiser = accounts.make_organiser(_ORGANISER)
    for name in (*TEAMS, _ENTRANT, _WAITING):
        person = Person.objects.create_user(name, f"{name}@example.org", first_name=name.capitalize())
        for challenge in Challenge.objects.all():
            teams.apply(person, challenge, team=f"Team {name.capitalize()}", accepts=True)
            if name != _WAITING:
                teams.decide(organiser, person.memberships.get(challenge=challenge), approve=True)
    return organiser


def _submit(entries: Sequence[DemoEntry]) -> None:
    made = []
    for entry in entries:
        person = Person.objects.get(username=entry.team or _ORGANISER)
        phase = access.phase_named(entry.challenge, entry.phase)
        details = {name: getattr(entry, name) for name in ("method", "input_used", "external_data")}
        with upload_of(entry.path) as upload:
            made.append((person, submitting.submit(person, phase, upload, details), entry.is_public))
    _drain_queue("score")
    queue.add_once(access.phase_named(_JUDGED, "test"), Job.Kind.POOL)
    for person, submission, is_public in made:
        if is_public and not submission.published:
            actions.act(person, submission, "publish")
    _drain_queue("rank")


def _drain_queue(name: str) -> None:
    with ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(drain_queue, [name]) for _ in range(2)]:
            future.result()
