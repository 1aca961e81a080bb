"""How every benchmark prints its tables, and records them for the manual.

With FAIRMARK_FIGURES=DIR, a finished table replaces its earlier record in DIR/BENCHMARK.toml. `make benchmark` sets
DIR to benchmarks/figures. `make docs` then writes docs/reference/benchmarks.md from the records and the docstrings.
"""

import json
import os
import platform
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

Row = Sequence[object]


class Missed(str):
    """A cell whose figure misses its target."""


def marked(cell: str, is_met: bool) -> str:
    return cell if is_met else Missed(f"**{cell}: missed**")


def all_met(rows: Iterable[Row]) -> bool:
    return not any(isinstance(cell, Missed) for row in rows for cell in row)


def table(*headings: str) -> Callable[[Callable[..., Iterable[Row]]], Callable[..., list[Row]]]:
    """Declare a function that yields a table's rows. Its docstring gives the method, the target and the caveats."""

    def declare(function: Callable[..., Iterable[Row]]) -> Callable[..., list[Row]]:
        @wraps(function)
        def show(*arguments: Any, **options: Any) -> list[Row]:
            rows = []
            print(f"\n{_line(headings)}\n{'|---' * len(headings)}|", flush=True)
            for row in function(*arguments, **options):
                if len(row) != len(headings):
                    raise ValueError(f"{row} does not fit the headings {headings}.")
                print(_line(row), flush=True)
                rows.append(row)
            if rows and (folder := os.environ.get("FAIRMARK_FIGURES")):
                benchmark = Path(function.__code__.co_filename).stem
                command = shlex.join(["python", "-m", f"benchmarks.{benchmark}", *sys.argv[1:]])
                record = {"command": command, "machine": machine(), "headings": headings, "rows": rows}
                save(Path(folder, f"{benchmark}.toml"), function.__name__, record)
            return rows

        return show

    return declare


def machine() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    version = ".".join(platform.python_version_tuple()[:2])
    return f"a machine with Python {version} and {cores} cores ({model[1] if model else platform.machine()})"


def save(path: Path, name: str, record: dict[str, Any]) -> None:
    """Replace one table of a file, and keep its others."""
    import tomllib  # not at the top, since some peers import this module under Python 3.10

    records = (tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}) | {name: record}
    lines = []
    for title, own in records.items():
        lines += [f"[{title}]", *(f"{key} = {_toml(value)}" for key, value in own.items() if key != "rows")]
        lines += ["rows = [", *(f"  {_toml(list(map(str, row)))}," for row in own["rows"]), "]", ""]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines), encoding="utf-8", newline="\n")


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _line(cells: Row) -> str:
    return f"| {' | '.join(map(str, cells))} |"
