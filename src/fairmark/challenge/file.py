"""Reading a challenge's TOML file."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from fairmark.challenge import keys
from fairmark.challenge.scoring_file import read_scoring, task_keys
from fairmark.challenge.spec import STORED, Agreement, Challenge, Code, Judging, Phase, Quota, UploadLimits
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_ZIP_BYTES
from fairmark.io.amounts import spell_size
from fairmark.io.text import read_text
from fairmark.io.toml import Table, read_toml
from fairmark.sandbox.base import RunLimits
from fairmark.sandbox.programs import BASES
from fairmark.tasks import task_class, task_names

FORMAT_VERSION = 1
KEYS = {
    "challenge": (
        *keys.names("identity", "challenge"),
        *("agreement", "scoring", "own_metrics", "ranking", "limits", "phases", "code", "judging"),
    ),
    "phase": (*keys.names("phase"), "quota"),
    "code": keys.names("code", "code limits"),
    **{table: keys.names(table) for table in ("agreement", "limits", "quota", "judging")},
}
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")
_TEXT_FILE = re.compile(r"[^\n]*\.(md|markdown|txt)", re.IGNORECASE)
_LARGEST_LOG = 20 * 10**6  # bytes; a page shows it whole
_MOST_INPUTS = 8  # each has boards of its own


def read_challenge(path: Path, stored: Callable[[str, str], Path] | None = None) -> Challenge:
    """`stored` gives the path of a file that a site keeps, from the challenge's name and the file's reference."""
    top = read_toml(path)

    def find(key: str, text: str) -> Path | None:
        if not text.startswith(STORED):
            return None
        if not stored:
            raise InputError(f"{key} is a file stored on a site.", "Give that site with --site, or give a path.")
        return stored(str(top.values.get("name")), text)

    return challenge_in(replace(top, find=find))


def challenge_in(top: Table) -> Challenge:
    hints = dict.fromkeys(("metrics", "absent", "labels", "partial"), "It belongs under [scoring].")
    hints |= dict.fromkeys(("truth", "quota", "inputs", "phase"), "It belongs to a phase, such as [phases.test].")
    check_format(top := top.only(KEYS["challenge"], hints))
    name = check_name(top, top.text("name") or top.lacks("name", 'Add name = "my-challenge". It is part of the URL.'))
    task = top.choice("task", tasks := task_names()) or top.lacks("task", f"Choose among {', '.join(tasks)}.")
    phases = top.table("phases")
    if not phases.values:
        top.lacks("phase", 'Add [phases.test], with truth = "PATH".')
    inputs_used = [text.strip() for text in top.texts("inputs_used") or ()]
    if len(inputs_used) > _MOST_INPUTS or any(len(text) > 60 for text in inputs_used):
        raise top.error("inputs_used is too long.", f"Give up to {_MOST_INPUTS} names of up to 60 characters.")
    read = [_phase(top, task, check_name(phases, key), phases.table(key)) for key in phases.values]
    takes_code = any(phase.kind == "code" for phase in read)
    return Challenge(
        Path(top.source).absolute(),
        name,
        top.text("title") or name,
        task,
        _markdown(top, "description"),
        top.place("training"),
        _agreement(top.table("agreement").only(KEYS["agreement"])),
        keys.choice(top, "challenge", "publish") == "all",
        bool(top.flag("case_scores")),
        inputs_used,
        _limits(top.table("limits").only(KEYS["limits"])),
        read,
        _code(top.table("code").only(KEYS["code"])) if takes_code or "code" in top else None,
        _judging(top.table("judging").only(KEYS["judging"]), task) if "judging" in top else None,
        top.place("picture"),
        top.zone("time_zone").key,
        top.timestamp("as_of"),
    )


def check_format(top: Table) -> None:
    if (top.whole("format_version") or 1) > FORMAT_VERSION:
        raise top.error(f"this release reads format version {FORMAT_VERSION}.", "Upgrade fairmark.")


def check_name(table: Table, name: str) -> str:
    if not NAME.fullmatch(name):
        mend = "Use up to 50 lowercase letters, digits, - and _. The title can be any text."
        raise table.error(f"the name '{name}' cannot be part of a URL.", mend)
    return name


def _markdown(table: Table, key: str) -> str:
    """The text itself, or the name of its file."""
    text = table.text(key) or ""
    path = table.place(key) if _TEXT_FILE.fullmatch(text) else None
    return read_text(path, 2**20) if path else text


def as_markdown(text: str) -> str:
    """A line such as "Send results.txt" would be taken for the name of a file, unless it is ended."""
    return f"{text}\n" if _TEXT_FILE.fullmatch(text) else text


def _agreement(table: Table) -> Agreement:
    text, form, by = _markdown(table, "text"), table.place("form"), keys.choice(table, "agreement", "by")
    if form and form.is_dir():
        raise table.error("form is a folder.", "Give one file, such as a PDF.")
    if table.values and not text and (by in ("accept", "either") or not form):
        table.lacks("text", 'Add text = "agreement.md", which entrants read before they agree.')
    return Agreement(text, form, by or ("either" if text else "upload" if form else ""))


def _limits(table: Table) -> UploadLimits:
    limits = UploadLimits(**table.read(keys.readers("limits")))
    if max(limits.upload, limits.unpacked) > MAX_ZIP_BYTES:
        raise table.error(
            f"no submission may be larger than {spell_size(MAX_ZIP_BYTES)}.", "Lower upload and unpacked."
        )
    return limits


def _code(table: Table) -> Code:
    mend = 'A phase takes code. Add example = "PATH", with the inputs of a training case to test each entry on.'
    example = table.place("example") or table.lacks("example", mend)
    base = (table.text("base") or "system").strip()
    if base.casefold() not in BASES and not re.search(r"[./\\:]", base):
        raise table.error(f"there is no base {base}.", f"Give {' or '.join(BASES)}, or the path of an image archive.")
    limits = RunLimits(**table.read(keys.readers("code limits")))
    if limits.log > _LARGEST_LOG:
        raise table.error(f"log is over {spell_size(_LARGEST_LOG)}.", "Lower it.")
    return Code(
        base.casefold() if base.casefold() in BASES else str(table.place("base")),
        str(example),
        str(table.place("example_truth") or ""),
        bool(table.flag("per_case")),
        bool(table.flag("gpus")),
        limits,
    )


def _judging(table: Table, task: str) -> Judging:
    if not task_class(task).is_judged:
        raise table.error(f"only retrieval is judged, and the task is {task}.", "Remove this table.")
    grades = table.texts("grades") or Judging.grades
    if not 2 <= len(grades) <= 10:
        raise table.error("grades needs 2 to 10 different names.", "The first is grade 0, which is not relevant.")
    return Judging(
        table.place("topics") or table.lacks("topics", "Give the folder of the topics' scans, boxes and terms."),
        table.place("collection") or table.lacks("collection", "Give the folder of the cases that runs retrieve."),
        table.place("ontology"),
        grades,
        table.whole("depth") or Judging.depth,
        table.whole("runs") or Judging.runs,
    )


def _phase(top: Table, task: str, name: str, table: Table) -> Phase:
    table = table.only((*KEYS["phase"], *task_keys(task, "phase")))
    zone = top.zone("time_zone")
    opens, reveal = table.timestamp("opens", zone=zone), table.timestamp("reveal", zone=zone)
    closes = table.timestamp("closes", zone=zone, end_of_day=True)
    if opens and closes and closes <= opens:
        raise table.error("it closes before it opens.", "Correct the dates.")
    if table.flag("final"):
        closes = closes or table.lacks("closes", "A final phase needs a deadline for choosing a submission.")
        if (reveal := reveal or closes) < closes:
            raise table.error("reveal is before the phase closes.", "Teams could then choose by score. Make it later.")
    elif reveal:
        raise table.error("only a final phase hides its scores until reveal.", "Add final = true.")
    kind, image_only = keys.choice(table, "phase", "kind") or "results", bool(table.flag("image_only"))
    if image_only and not task_class(task).is_judged:
        raise table.error("image_only applies only to retrieval, where topics have terms.", "Remove it.")
    if (kind == "code" or image_only) and "inputs" not in table:
        table.lacks("inputs", 'Add inputs = "PATH", with the files that an entry is given.')
    return Phase(
        name,
        table.text("title") or f"{name.replace('_', ' ').capitalize()} phase",
        read_scoring(top, task, table),
        kind,
        opens,
        closes,
        reveal,
        table.place("inputs"),
        _quota(table.table("quota").only(KEYS["quota"])),
        bool(table.flag("public_truth")),
        image_only,
        bool(table.flag("public_inputs")),
    )


def _quota(table: Table) -> Quota:
    count, window = table.whole("count"), table.duration("per")
    if count and not window:
        table.lacks("per", 'Add per = "week". For a limit on the whole phase, use total.')
    if window and window > timedelta(days=3660).total_seconds():
        raise table.error("per is over ten years.", "For a limit on the whole phase, use total.")
    return Quota(count or (1 if window else None), window or 0, table.whole("total"))
