"""trec_eval's file for z-scores: the mean and the standard deviation of each measure on each topic."""

from __future__ import annotations

from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.formats.retrieval.faults import quoted
from fairmark.formats.text import read_text

_FORM = "Write each line as: topic measure mean deviation."


def read_baselines(path: Path) -> dict[tuple[str, str], tuple[float, float]]:
    baselines: dict[tuple[str, str], tuple[float, float]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        try:
            mean, deviation = map(float, fields[2:])
        except ValueError:
            raise InputError(f"{path}, line {number}: {quoted(line.strip())} cannot be read.", _FORM) from None
        if (fields[0], fields[1]) in baselines:
            raise InputError(f"{path}, line {number}: topic {fields[0]} has {fields[1]} already.", "Keep one line.")
        baselines[fields[0], fields[1]] = mean, deviation
    if not baselines:
        raise InputError(f"{path} is empty.", _FORM)
    return baselines
