"""From the arguments to the console's lines and the XML file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from textwrap import fill
from typing import NoReturn

from fairmark.compat.evaluate_segmentation.call import FLAG_HELP, EvaluateCall, read_call
from fairmark.compat.evaluate_segmentation.codes import CODES, GROUPS
from fairmark.compat.evaluate_segmentation.output import Output
from fairmark.core.errors import InputError, Problem, plain, some
from fairmark.io.single_file import write_file

_FOOT = ["", "  ---** VISCERAL 2013, www.visceral.eu **---", ""]  # scripts count lines from the end
_USAGE = """\
A replacement for VISCERAL's EvaluateSegmentation. docs/guides/evaluate-segmentation.md lists the differences.

  fairmark evaluate-segmentation TRUTH TEST [-use CODES] [-thd T] [-unit voxel|millimeter] [-xml FILE]
  fairmark evaluate-segmentation -det TRUTH TEST [-mask FILE] [-xml FILE]
  fairmark evaluate-segmentation -loc TRUTH TEST [-xml FILE]
"""


def evaluate_segmentation(arguments: Sequence[str]) -> tuple[list[str], list[Problem]]:
    """The lines to print, and the warnings. A failure is written to -xml too, so that no older result stays there."""
    output = Output()
    try:
        call = read_call(arguments)
    except InputError as error:
        _fail(
            next((path for flag, path in pairwise(arguments) if flag == "-xml" and _is_result(path)), None),
            output,
            error,
        )
    if call is None:
        return list(_help()), []
    if call.xml and any(_is_same(call.xml, path) for path in (call.truth, call.test, call.mask) if path):
        raise InputError(f"-xml {call.xml} would replace an input.", "Name another file.")
    if call.defaults is not None:
        output.lines += ["", f"Using defalut.txt options: {plain(call.defaults)}", ""]  # the original's spelling
    try:
        _compare(call, output)
    except InputError as error:
        _fail(call.xml, output, error)
    _save(call.xml, output)
    return output.lines + _FOOT, output.problems


def _fail(xml: str | None, output: Output, error: InputError) -> NoReturn:
    output.add("message").text = f"\n    {plain(str(error))}\n  "
    with suppress(InputError):  # report the first error, not this one
        _save(xml, output)
    raise error


def _is_result(path: str) -> bool:
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as stream:
                return stream.read(13) == b"<measurement>"
    return False


def _compare(call: EvaluateCall, output: Output) -> None:
    if call.mode:
        from fairmark.compat.evaluate_segmentation.points import detect, locate

        (detect if call.mode == "-det" else locate)(call, output)
    else:
        from fairmark.compat.evaluate_segmentation.volumes import compare_volumes

        compare_volumes(call, output)


def _is_same(first: str, second: str) -> bool:
    try:
        return Path(first).samefile(second)
    except OSError:
        return False


def _save(xml: str | None, output: Output) -> None:
    if xml:
        write_file(Path(xml), lambda stream: stream.write(output.xml()))


def _help() -> Iterator[str]:
    yield _USAGE
    for usage, text in FLAG_HELP.items():
        yield fill(text, 100, initial_indent=f"  {usage:<16}", subsequent_indent=" " * 18)
    yield from ("", "Exits with 0 if the two files were compared, and with 2 if they could not be.", "")
    yield from (f"  {code.symbol:<9} {code.name.partition(' (new')[0]}" for code in CODES.values())
    yield from ("", "  all       All of the above.", "  fast      All but HDRFDST, AVGDIST and bAVD.")
    yield f"  visceral  {some(GROUPS['visceral'])}."
