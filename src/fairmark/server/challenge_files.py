"""The site's copies of an organiser's files, and the hash of all that a phase's scores depend on."""

from __future__ import annotations

import json
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fairmark.challenge.judging.qrels import merged, read_grades, write_grades
from fairmark.challenge.picture import as_jpeg
from fairmark.challenge.spec import STORED, Scoring
from fairmark.core.errors import InputError
from fairmark.io.checksums import checksum, key_of
from fairmark.io.sources import list_files
from fairmark.server import disk, store
from fairmark.server.models import Challenge
from fairmark.server.wording import moment

NOT_SCORED_BY = ("tie", "cutoff", "images")
_PICTURES = "covers"
_MOST_SHOWN, _LONGEST_SHOWN = 50, 200_000  # files of code, and bytes of one


def reference(key: str) -> str:
    """What settings call a stored file: its checksum and its name."""
    return key and STORED + key.partition("/")[2]


def references(challenge: Challenge) -> dict[str, str]:
    """The key of each file that this challenge's settings may name. No other challenge's is among them."""
    judging = challenge.judging or {}
    keys = [*challenge.uploaded_files.values_list("key", flat=True), challenge.training, challenge.agreement_form]
    keys += [challenge.picture, *(judging.get(name, "") for name in ("topics", "collection", "ontology"))]
    keys += [key for files in challenge.truths.values_list("files", flat=True) for key in files.values()]
    for phase in challenge.phases.all():
        keys += [phase.inputs, phase.given_inputs, phase.given_truth, *phase.scoring.files.values()]
        keys += [metric.home for metric in phase.scoring.custom]
        keys += [phase.code.base, phase.code.example, phase.code.example_truth] if phase.code else []
    return {reference(key): key for key in keys if "/" in key}


def labels(challenge: Challenge) -> dict[str, str]:
    """For a list from which to choose: each reference's name, and what tells it from others of that name."""
    uploaded = {reference(file.key): f", of {moment(file.created)}" for file in challenge.uploaded_files.all()}
    return {
        own: f"{key.rpartition('/')[2]} (checksum {key.split('/')[1][:6]}{uploaded.get(own, '')})"
        for own, key in references(challenge).items()
    }


def texts(key: str) -> dict[str, str]:
    """By name: the files of some code, for an administrator to read. One that is too long has no text."""
    found = _contents(store.path(key)) if key else {}
    return {
        name: file.read_text("utf-8", "replace") if file.stat().st_size <= _LONGEST_SHOWN else ""
        for name, file in islice(found.items(), _MOST_SHOWN)
    } | ({f"{len(found) - _MOST_SHOWN} more files": ""} if len(found) > _MOST_SHOWN else {})


def path_of(name: str, wanted: str) -> Path:
    challenge = Challenge.objects.filter(name=name).first()
    if not (key := challenge and references(challenge).get(wanted)):
        raise InputError(f"This site has no file {wanted} for {name}.", "Give the path of a local copy instead.")
    return store.path(key)


def key_at(path: Path | None) -> str:
    """The key, if this is the site's own copy of a file."""
    root = store.root().absolute()
    parts = path.absolute().relative_to(root).parts if path and path.absolute().is_relative_to(root) else ()
    return "/".join(parts) if len(parts) == 3 and ".." not in parts else ""


def changed(origins: Mapping[str, str]) -> list[str]:
    """The paths that exist on this machine, and whose `signature` is no longer the one recorded."""
    return [path for path, mark in origins.items() if Path(path).exists() and signature(Path(path)) != mark]


def _contents(path: Path) -> dict[str, Path]:
    """The files by their relative names. A zip counts as one file."""
    return {"/".join(file.parts): file.path for file in list_files(path)} if path.is_dir() else {path.name: path}


def signature(path: Path) -> str:
    stats = {name: file.stat() for name, file in _contents(path).items() if file.exists()}
    return key_of([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])


def _key(kind: str, path: Path, name: str) -> str:
    """The same for the same content, so that loading again copies only what has changed."""
    digests = {below: checksum(file) for below, file in _contents(path).items()}
    return f"{kind}/{key_of(digests)}/{name}"


def copy(path: Path, kind: str = "hidden", *, may_move: bool = False) -> str:
    if key := key_at(path):
        return key
    if path.suffix.casefold() in (".mhd", ".nhdr", ".hdr"):
        raise InputError(f"{path} keeps its voxels in another file.", "Give the folder that holds both.")
    key = _key(kind, path, path.resolve().name if path.is_dir() else path.name)
    if store.has(key):
        return key
    if may_move:
        store.keep(path, key)
    else:
        with disk.scratch() as folder:
            goal = folder / "copy"
            if path.is_dir():
                goal.mkdir()
            for name, file in _contents(path).items():
                place = goal / name if path.is_dir() else goal
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, place)
            store.keep(goal, key)
    return key


def keep_json(value: object) -> str:
    with disk.scratch() as folder:
        (file := folder / "content.json").write_text(json.dumps(value))
        return copy(file)


def picture(path: Path | None) -> str:
    if not path or key_at(path).startswith(_PICTURES):
        return key_at(path)
    with disk.scratch() as folder:
        (file := folder / "picture.jpg").write_bytes(as_jpeg(path))
        return copy(file, _PICTURES)


def download(path: Path | None, name: str) -> str:
    """Store the path as one file to download. A folder becomes an uncompressed zip, as scans are compressed already."""
    if path is None or not path.is_dir():
        return copy(path, "downloads") if path else ""
    if not (contents := _contents(path)):
        raise InputError(f"{path} is empty.", "Put the files to download there, or leave it out.")
    key = _key("downloads", path, f"{name}.zip")
    if not store.has(key):
        with disk.scratch() as folder:
            with zipfile.ZipFile(folder / "packed", "w", strict_timestamps=False) as archive:
                for below, file in contents.items():
                    archive.write(file, f"{name}/{below}")
            store.keep(folder / "packed", key)
    return key


def scoring_hash_of(scoring: Scoring, run_hash: str) -> str:
    """A hash of all that the scores depend on. The files must be keys of the store, which stand for their content.

    The version of the rules is left out: a phase keeps its version for as long as this hash stays the same.
    """
    deciding = replace(
        scoring,
        files={role: key for role, key in scoring.files.items() if role not in NOT_SCORED_BY},
        ranking={name: rule for name, rule in scoring.ranking.items() if name not in NOT_SCORED_BY},
        rejects_missing=False,
    )
    return key_of({name: value for name, value in deciding.to_json().items() if name != "rules_version"}, run_hash)


def judged_truth(judged: str, given: str, listed: Sequence[str]) -> str:
    """Store the judgements merged with the organiser's qrels, if there are any, and return the key."""
    with disk.scratch() as folder:
        grades = merged(read_grades(store.path(judged)), store.path(given) if given else None, listed)
        return copy(write_grades(folder / "qrels.txt", grades))
