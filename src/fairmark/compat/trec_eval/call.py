"""trec_eval's command line."""

from __future__ import annotations

import getopt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairmark.core.errors import InputError, Problem, some

# By letter: the long name, the argument if it takes one, and the help.
FLAGS = {
    "q": ("query_eval_wanted", "", "Print each topic's values before the summary."),
    "m": ("measure", "NAME[.P1,P2]", "A measure or a group, with any parameters. Can be repeated. Default: official."),
    "c": ("complete_rel_info_wanted", "", "Average over all topics of the qrels. A missing topic scores 0."),
    "l": ("level_for_rel", "N", "The lowest grade that is relevant. Default: 1."),
    "n": ("nosummary", "", "Print no summary."),
    "J": ("Judged_docs_only", "", "Remove unjudged documents (after -M), which makes the run look better."),
    "M": ("Max_retrieved_per_topic", "N", "Use the first N documents of each topic."),
    "N": ("Number_docs_in_coll", "N", "The size of the collection, for utility. Default: 0."),
    "R": (
        "Rel_info_format",
        "FORMAT",
        "qrels (the default); qrels_jg or qrels_prefs, whose second column names a group of assessors; "
        "or prefs, with the lines: topic group subgroup document level.",
    ),
    "T": ("Results_format", "FORMAT", "The only format is trec_results."),
    "Z": ("Zscore", "FILE", "Print z-scores, using a file with the lines: topic measure mean deviation."),
    "D": ("Debug_level", "N[.TOPIC]", "Score only that topic. No debugging output is printed."),
    "o": ("Output_old_results_format", "", "Has no effect. As in trec_eval, its long form takes an argument."),
    "v": ("version", "", "Show the version."),
    "h": ("help", "", "Show this help. With -m, also describe those measures."),
}
FORMATS = ("qrels", "qrels_jg", "qrels_prefs", "prefs")
_HELP = "`fairmark trec-eval -h` lists the flags."


@dataclass
class CommandLine:
    files: list[Path] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    switches: set[str] = field(default_factory=set)  # the letters of the flags without an argument
    level: int = 1
    depth: int | None = None
    collection: int = 0
    qrels_format: str = "qrels"
    z_file: Path | None = None
    topic: str | None = None
    like: str | None = None
    problems: list[Problem] = field(default_factory=list)


def read_call(arguments: Sequence[str]) -> CommandLine:
    """As in GNU getopt, flags may appear anywhere and may be joined, as in `-qc` or `-M100`. Long names may be
    shortened, as in `--meas=map`.
    """
    short = "".join(letter + ":" * bool(takes) for letter, (_, takes, _) in FLAGS.items())
    letters = {f"--{name}": f"-{letter}" for letter, (name, _, _) in FLAGS.items()}
    long = [name + "=" * bool(takes or letter == "o") for letter, (name, takes, _) in FLAGS.items()]
    # trec_eval has no --like, so --l is its --level_for_rel.
    arguments = [re.sub(r"^--l(?==|$)", "--le", argument) for argument in arguments]
    try:
        flags, files = getopt.gnu_getopt(arguments, short, [*long, "like="])
    except getopt.GetoptError as error:
        raise InputError(f"The {error.msg}.", _HELP) from None
    call = CommandLine(list(map(Path, files)))
    for flag, text in flags:
        _apply(call, letters.get(flag, flag), text)
    if len(files) != 2 and not call.switches & {"h", "v"}:
        raise InputError(
            f"trec-eval takes two files, the qrels and then the run, and is given {some(files) or 'none'}.", _HELP
        )
    return call


def _apply(call: CommandLine, flag: str, text: str) -> None:
    match flag:
        case "-m":
            call.measures.append(text)
        case "-l":
            call.level = whole(text, flag, call.problems)
        case "-M":
            call.depth = whole(text, flag, call.problems)
        case "-N":
            call.collection = whole(text, flag, call.problems)
        case "-R" | "-T":
            if text not in (known := FORMATS if flag == "-R" else ("trec_results",)):
                raise InputError(f"{flag} cannot be '{text}'.", f"It takes {' or '.join(known)}.")
            call.qrels_format = text if flag == "-R" else call.qrels_format
        case "-Z":
            call.z_file = Path(text)
        case "-D":
            level, dot, topic = text.partition(".")
            call.topic = topic if dot else None
            if whole(level or "0", flag, call.problems):
                call.problems.append(Problem("warning", "-D prints no debugging output.", "The scores are unchanged."))
        case "--like":
            call.like = text
        case _:
            call.switches.add(flag[1])


def whole(text: str, what: str, problems: list[Problem]) -> int:
    """trec_eval reads a number as far as its digits go, and takes anything else for 0."""
    found = re.fullmatch(r"\s*\+?(\d{1,19})(\.\d*)?\s*", text, re.ASCII)
    if not found:
        raise InputError(f"{what} cannot be '{text}'.", "Give a whole number, 0 or more.")
    if (found[2] or "").strip(".0"):
        problems.append(Problem("warning", f"{what} {text} is read as {found[1]}.", "Give a whole number."))
    return min(int(found[1]), 2**62)
