"""Reduces what an example prints, returns and writes to named facts: numbers, names and statuses, but no sentences.

A later release may add files, columns and keys, as the manual of 0.1.0 says. So only the earlier facts are looked for.
"""

import csv
import hashlib
import json
import math
import re
from collections import defaultdict

import nibabel
import numpy as np

_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_RULE = re.compile(r"─+")
_MANY = 10  # a folder with more new files than this gives one fact


def summary(cells):
    """Stands for a long list: a hash of its words, and two sums of its numbers, which can be compared loosely."""
    cells = list(map(str, cells))
    numbers = [float(cell) for cell in cells if re.fullmatch(_NUMBER, cell)]
    words = "\n".join("#" if re.fullmatch(_NUMBER, cell) else cell for cell in cells)
    return [hashlib.sha256(words.encode()).hexdigest()[:6], *(_sums(numbers) if numbers else ())]


def _sums(numbers):
    numbers = np.asarray(numbers, float).ravel()
    weights = np.arange(1, numbers.size + 1) * 0.6180339887 % 1  # so that the order counts
    return [float(f"{total:.8g}") for total in (np.nansum(numbers), np.nansum(numbers * weights))]


def of_text(text):
    """For output that programs read, in which every word counts."""
    return {"text": summary(re.findall(rf"{_NUMBER}|[A-Za-z_]\w*|\S|\n", text))}


def of_table(text):
    headings, *rows = csv.reader(text.splitlines())
    return {heading: summary(row[place] for row in rows) for place, heading in enumerate(headings)}


def of_prose(text):
    """The columns of its tables, and the numbers in its sentences."""
    lines, facts, tables = text.splitlines(), {}, 0
    while (rule := next((n for n, line in enumerate(lines) if _RULE.fullmatch(line)), None)) is not None:
        start = rule - 1 - lines[rule - 1].startswith("     ")  # a second line of headings has the units
        end = next((n for n in range(rule, len(lines)) if not lines[n].strip()), len(lines))
        tables += 1
        rows = [line for line in lines[rule:end] if not _RULE.fullmatch(line)]
        for heading, cells in _columns(lines[start], rows):
            name = f"table {tables} {heading}"
            facts[name + "'" * sum(key.rstrip("'") == name for key in facts)] = "|".join(cells)
        del lines[start:end]
    sentences = re.sub(r"\S*[/\\]\w\S*\.[a-z]+|\d+% (?:CI|confidence|interval)|95%", "", "\n".join(lines))
    return facts | {"numbers": " ".join(sorted(set(re.findall(rf"(?<![\w.@]){_NUMBER}(?![a-z])", sentences))))}


def _columns(headings, rows):
    """Two blanks that run through all lines separate two columns."""
    width = max(map(len, [headings, *rows]))
    filled = "".join("x" if any(line[n : n + 1].strip() for line in (headings, *rows)) else " " for n in range(width))
    for found in re.finditer(r"x+(?: x+)*", filled):
        place = slice(*found.span())
        yield headings[place].strip(" ↑↓"), [row[place].strip() for row in rows]


def of_json(text):
    leaves = defaultdict(list)

    def walk(path, value):
        if isinstance(value, dict):
            for key, part in value.items():
                walk(f"{path}.{key}" if path else key, part)
        elif isinstance(value, list):
            for part in value:
                walk(path, part)
        elif not (isinstance(value, str) and " " in value):
            leaves[path].append(value)

    walk("", json.loads(text))
    return {path: summary(values) for path, values in leaves.items()}


def of_file(path, home):
    """Of pages, figures, archives and programs, only that they are there."""
    readers = {".csv": of_table, ".json": of_json, ".tex": of_prose} | dict.fromkeys((".txt", ".run", ".xml"), of_text)
    if read := readers.get(path.suffix):
        text = path.read_text("utf-8").replace(str(home), "")
        text = re.sub(r'("fairmark_version": )"[^"]*"', r'\1"0.1.0"', text)
        return read(re.sub(r'executiontime="\d+"', "", text))
    if path.name.endswith(".nii.gz"):
        return {"voxels": _sums(nibabel.load(path).dataobj)}
    if path.suffix in (".npy", ".npz"):
        arrays = np.load(path) if path.suffix == ".npz" else {"array": np.load(path)}
        return {
            name: [*array.shape, *(_sums(array) if array.dtype.kind in "fiub" else summary(array.ravel()))]
            for name, array in arrays.items()
            if not name.endswith(".json")
        }
    return {"exists": True}


def of_files(paths, home):
    folders, facts = defaultdict(list), {}
    for path in sorted(paths):
        folders[path.parent].append(path)
    for folder, files in folders.items():
        found = {
            f"{path.relative_to(home).as_posix()} {name}": fact
            for path in files
            for name, fact in of_file(path, home).items()
        }
        if len(files) > _MANY and len({path.name.rpartition(".")[2] for path in files}) <= 2:
            parts = [part for name, fact in found.items() for part in (name, *np.atleast_1d(np.array(fact, object)))]
            found = {f"{folder.relative_to(home).as_posix()} files": summary(parts)}
        facts |= found
    return facts


def differences(then, now):
    """The names of the facts that differ."""
    found = [name for name, fact in then.items() if not _holds(name, fact, now)]
    if moved := [name for name in found if _is_in_another_table(name, then[name], now)]:
        found = [*(name for name in found if name not in moved), "order of tables"]
    # Sentences may gain a count by being reworded, but a new fraction is a new finding.
    added = set(now.get("numbers", "").split()) - set(then.get("numbers", "").split())
    if "numbers" not in found and any("." in number for number in added):
        found.append("more numbers")
    return found


def _holds(name, fact, now):
    if name.endswith("numbers"):
        return set(fact.split()) <= set(now.get(name, "").split())
    if name not in now:
        # A heading of several words is wording, so that column is found by its cells.
        return bool(re.match(r"table \d+ \S+ ", name)) and fact in now.values()
    if isinstance(fact, list) and len(fact) == len(now[name]):
        return all(map(_is_close, fact, now[name]))
    return fact == now[name]


def _is_in_another_table(name, fact, now):
    column = re.fullmatch(r"table \d+ (.*)", name)
    return column and any(now.get(f"table {number} {column[1]}") == fact for number in range(1, 30))


def _is_close(then, now):
    are_numbers = isinstance(then, float) and isinstance(now, float)
    return math.isclose(then, now, rel_tol=1e-5, abs_tol=1e-9) if are_numbers else then == now
