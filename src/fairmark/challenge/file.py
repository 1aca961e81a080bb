"""Reading a challenge's TOML file."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from fairmark.challenge.quota import Quota
from fairmark.challenge.scoring_file import PHASE_KEYS, read_scoring
from fairmark.challenge.spec import Agreement, Challenge, Limits, Phase
from fairmark.core.limits import MAX_ZIP_BYTES
from fairmark.formats.amounts import spell_size
from fairmark.formats.text import read_text
from fairmark.formats.toml import Table, read_toml
from fairmark.tasks import TASKS

FORMAT_VERSION = 1
KEYS = {
    "challenge": (
        *("format_version", "name", "title", "task", "description", "training", "publish", "case_scores"),
        *("inputs_used", "agreement", "scoring", "own_metrics", "ranking", "limits", "phases"),
    ),
    "agreement": ("text", "form", "by"),
    "limits": ("upload", "unpacked", "time", "memory"),
    "phase": ("title", "kind", "opens", "closes", "final", "reveal", "inputs", "quota", "public_truth"),
    "quota": ("count", "per", "total"),
}
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")
_MOST_INPUTS = 8  # each has boards of its own


def read_challenge(path: Path) -> Challenge:
    hints = dict.fromkeys(("metrics", "absent", "labels", "partial"), "It belongs under [scoring].")
    hints |= dict.fromkeys(("truth", "quota", "inputs", "phase"), "It belongs to a phase, such as [phases.test].")
    top = read_toml(path).only(KEYS["challenge"], hints)
    if (top.whole("format_version") or 1) > FORMAT_VERSION:
        raise top.error(f"this release reads format version {FORMAT_VERSION}.", "Upgrade fairmark.")
    name = _name(top, top.text("name") or top.lacks("name", 'Add name = "my-challenge". It ends the address.'))
    task = top.choice("task", TASKS) or top.lacks("task", f"Choose among {', '.join(TASKS)}.")
    phases = top.table("phases")
    if not phases.values:
        top.lacks("phase", 'Add [phases.test], with truth = "PATH".')
    inputs_used = [text.strip() for text in top.texts("inputs_used") or ()]
    if len(inputs_used) > _MOST_INPUTS or any(len(text) > 60 for text in inputs_used):
        raise top.error("inputs_used is too long.", f"Give up to {_MOST_INPUTS} names of up to 60 characters.")
    return Challenge(
        path.absolute(),
        name,
        top.text("title") or name,
        task,
        _markdown(top, "description"),
        top.place("training"),
        _agreement(top.table("agreement").only(KEYS["agreement"])),
        top.choice("publish", ("choice", "all")) == "all",
        bool(top.flag("case_scores")),
        inputs_used,
        _limits(top.table("limits").only(KEYS["limits"])),
        [_phase(top, task, _name(phases, key), phases.table(key)) for key in phases.values],
    )


def _name(table: Table, name: str) -> str:
    if not _NAME.fullmatch(name):
        mend = "Use up to 50 small letters, digits, - and _. A title can hold any text."
        raise table.error(f"the name '{name}' cannot be part of an address.", mend)
    return name


def _markdown(table: Table, key: str) -> str:
    """The text itself, or the name of its file."""
    text = table.text(key) or ""
    path = table.place(key) if re.fullmatch(r"[^\n]*\.(md|markdown|txt)", text, re.IGNORECASE) else None
    return read_text(path, 2**20) if path else text


def _agreement(table: Table) -> Agreement:
    text, form, by = _markdown(table, "text"), table.place("form"), table.choice("by", ("upload", "accept", "either"))
    if form and form.is_dir():
        raise table.error("form is a folder.", "Give one file, such as a PDF.")
    if table.values and not text and (by in ("accept", "either") or not form):
        table.lacks("text", 'Add text = "agreement.md", which entrants read before they agree.')
    return Agreement(text, form, by or ("either" if text else "upload" if form else ""))


def _limits(table: Table) -> Limits:
    given: dict[str, Any] = {key: table.size(key) for key in ("upload", "unpacked", "memory")}
    given["time"] = table.duration("time")
    limits = replace(Limits(), **{key: value for key, value in given.items() if value})
    if max(limits.upload, limits.unpacked) > MAX_ZIP_BYTES:
        raise table.error(f"no submission may pass {spell_size(MAX_ZIP_BYTES)}.", "Lower upload and unpacked.")
    return limits


def _phase(top: Table, task: str, name: str, table: Table) -> Phase:
    table = table.only((*KEYS["phase"], *PHASE_KEYS[task]))
    opens, closes, reveal = table.moment("opens"), table.moment("closes", end_of_day=True), table.moment("reveal")
    if opens and closes and closes <= opens:
        raise table.error("it closes before it opens.", "Correct the dates.")
    if table.flag("final"):
        closes = closes or table.lacks("closes", "A final phase needs an end, after which no choice can change.")
        if (reveal := reveal or closes) < closes:
            raise table.error("reveal comes before it has closed.", "Teams could then choose by score. Put it later.")
    elif reveal:
        raise table.error("only a final phase hides its scores until reveal.", "Add final = true.")
    return Phase(
        name,
        table.text("title") or f"{name.replace('_', ' ').capitalize()} phase",
        read_scoring(top, task, table),
        table.choice("kind", ("results", "code")) or "results",
        opens,
        closes,
        reveal,
        table.place("inputs"),
        _quota(table.table("quota").only(KEYS["quota"])),
        bool(table.flag("public_truth")),
    )


def _quota(table: Table) -> Quota:
    count, window = table.whole("count"), table.duration("per")
    if count and not window:
        table.lacks("per", 'Add per = "week". For a cap without a window, write total.')
    if window and window > timedelta(days=3660).total_seconds():
        raise table.error("per is over ten years.", "For a cap without a window, write total.")
    return Quota(count or (1 if window else None), window or 0, table.whole("total"))
