"""The command line is that of the original, with these differences:

- An unknown code, flag, unit or parameter is refused, and so is one code with two parameters. The original ignores
  them.
- Codes and units can be in any letter case, and the files can come after the flags.
- `-use fast` and `-use visceral` give the codes listed for them. In the original, `fast` gives nothing, and `visceral`
  leaves out its four codes.
- Every line of `default.txt` is read. The original reads only the first.
- URLs are refused. The original downloads them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairmark.compat.evaluate_segmentation.codes import CODES, GROUPS
from fairmark.core.errors import InputError, some, with_nearest
from fairmark.io.text import read_text

_DEFAULTS = Path("default.txt")
FLAG_HELP = {
    "-use CODES": "The metrics, separated by commas. Default: all. HDRFDST@0.95@ gives a quantile of the distances, "
    "and FMEASR@0.5@ sets beta.",
    "-thd T": "Binarise fuzzy images at this fraction of their range.",
    "-unit UNIT": "voxel (the default) or millimeter, for HDRFDST, AVGDIST, bAVD, REFVOL and SEGVOL.",
    "-xml FILE": "Also write the result to this file. After a failure, it holds the error message.",
    "-mask FILE": "With -det: the region that was annotated.",
    "-det": "Compare detected points with true lesions, under the detection rules called visceral-tool.",
    "-loc": "Measure the distance from each landmark to the true landmark with the same label.",
    "-nostreaming": "Turn off the warning about fuzzy images. It changes no value here, but the original needs it to "
    "give the same values.",
    "-def, -default": "Read more options from default.txt in the working folder.",
    "-help, -h": "Show the flags and the codes.",
}
FLAGS = tuple(flag for usage in FLAG_HELP for flag in re.findall(r"-\w+", usage))
_VALUED = tuple(usage.split()[0] for usage in FLAG_HELP if usage[-1].isupper())
_SWITCHES = tuple(flag for flag in FLAGS if flag not in _VALUED)
_TAKES = {"": ("-use", "-thd", "-unit", "-xml"), "-det": ("-mask", "-xml"), "-loc": ("-xml",)}
_UNITS = {"voxel": "voxel", "millimeter": "mm", "millimetre": "mm", "mm": "mm"}
_PARAMETERS = {"HDRFDST": ("a quantile from 0 to 1", 1.0), "FMEASR": ("a beta of 0 or more", 1e9)}
_HELP = "`fairmark evaluate-segmentation -help` shows the command line."


@dataclass(frozen=True)
class EvaluateCall:
    mode: str  # "", "-det" or "-loc"
    truth: str
    test: str
    codes: dict[str, float | None]  # each with its parameter
    threshold: float | None
    unit: str
    streaming: bool
    xml: str | None
    mask: str | None
    defaults: str | None  # the options in force, where default.txt was read


def read_call(arguments: Sequence[str]) -> EvaluateCall | None:
    """None where help is asked for."""
    options, paths = _split(arguments)
    if not arguments or options.keys() & {"-help", "-h"}:
        return None
    if options.keys() >= {"-det", "-loc"}:
        raise InputError("-det and -loc are both given.", "Keep one.")
    mode, defaults = next((flag for flag in ("-det", "-loc") if flag in options), ""), None
    for flag in (flag for flag in _VALUED if flag in options and flag not in _TAKES[mode]):
        raise InputError(f"{flag} does not apply to {mode or 'volumes'}.", f"That takes {some(_TAKES[mode])}.")
    if options.keys() & {"-def", "-default"}:
        options = _defaults(mode) | options
        defaults = " ".join(f"{flag} {value}" for flag, value in options.items() if flag in _VALUED)
    if len(paths) != 2:
        given = f"the call has {some(paths) or 'none'}"
        raise InputError(f"Two files are needed, the truth and the one to test; {given}.", _HELP)
    for path in filter(None, [*paths, options.get("-mask"), options.get("-xml")]):
        if re.match(r"[a-z][a-z0-9+.-]+://", path, re.IGNORECASE):
            raise InputError(f"{path} is a URL, and nothing is fetched.", "Download it, and give its path.")
    unit = options.get("-unit", "voxel")
    if unit.casefold() not in _UNITS:
        raise InputError(f"-unit cannot be '{unit}'.", "Choose voxel or millimeter.")
    threshold = _number(options["-thd"], "-thd", "a number from 0 to 1", 1) if "-thd" in options else None
    codes, (truth, test) = _codes(options.get("-use", "all")), paths
    xml, mask = options.get("-xml"), options.get("-mask")
    return EvaluateCall(
        mode, truth, test, codes, threshold, _UNITS[unit.casefold()], "-nostreaming" not in options, xml, mask, defaults
    )


def _split(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    options, paths, waiting = {}, [], list(reversed(arguments))
    while waiting:
        word = waiting.pop()
        flag = re.sub("^(--|\u2013)", "-", word)  # the original's README has dashes that people copy
        if flag in _SWITCHES:
            options[flag] = ""
        elif flag in _VALUED:
            if not waiting or not waiting[-1] or waiting[-1] in FLAGS:
                raise InputError(f"{flag} has no value.", _HELP)
            if flag in options:
                raise InputError(f"{flag} is given twice.", "Keep one; -use takes several codes separated by commas.")
            options[flag] = waiting.pop()
            # A space after a comma, as in its README.
            while options[flag].endswith(",") and waiting and re.match("[A-Za-z]+($|[,@])", waiting[-1]):
                options[flag] += waiting.pop()
        elif flag.startswith("-"):
            raise InputError(f"There is no option {with_nearest([word], FLAGS)}.", _HELP)
        else:
            paths.append(word)
    return options, paths


def _defaults(mode: str) -> dict[str, str]:
    text = re.sub(r"(?m)^\s*#.*", "", read_text(_DEFAULTS))
    try:
        options, paths = _split(text.split())
    except InputError as error:
        raise InputError(f"{_DEFAULTS}: {error.cause}", error.mend) from None
    if paths:
        raise InputError(f"{_DEFAULTS} holds {some(paths)}, which is not an option.", "Give files on the command line.")
    return {flag: value for flag, value in options.items() if flag in (*_TAKES[mode], "-nostreaming")}


def _codes(text: str) -> dict[str, float | None]:
    known = {symbol.casefold(): symbol for symbol in (*CODES, *GROUPS)}
    asked: dict[str, float | None] = {}
    for item in filter(None, map(str.strip, text.split(","))):
        name, at, parameter = item.partition("@")
        if (symbol := known.get(name.casefold())) is None:
            raise InputError(f"-use: there is no metric {with_nearest([name], CODES)}.", _HELP)
        if at and symbol not in _PARAMETERS:
            raise InputError(f"-use {item}: {name} takes no parameter.", f"Only {some(_PARAMETERS)} do.")
        value = _number(parameter.removesuffix("@"), f"The parameter of {symbol}", *_PARAMETERS[symbol]) if at else None
        if asked.setdefault(symbol, value) != value:
            raise InputError(
                f"-use names {symbol} twice.", "The output has only one entry per code, so run the command twice."
            )
    if not asked:
        raise InputError("-use names no metric.", _HELP)
    chosen = {symbol for name in asked for symbol in GROUPS.get(name, [name])}
    return {symbol: asked.get(symbol) for symbol in CODES if symbol in chosen}


def _number(text: str, name: str, what: str, most: float) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= most:
        raise InputError(f"{name} cannot be '{text}'.", f"Give {what}.")
    return value
