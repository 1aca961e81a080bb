"""The output of `trec_eval -q` or `ir_measures -q` is read as a long table.

The algorithm takes the name of the file, or of each `runid` if the file holds several runs. Every known measure is
ranked. If there are more than 8, only these are ranked by default: `map`, `ndcg`, `ndcg_cut_10`, `P_10`, `recip_rank`,
`Rprec` and `bpref`.

- The counts and the lines for `all` are not ranked.
- A topic that one run lacks scores 0.
- Output without `-q` is ranked as published means.
- `gm_map` can be ranked only if the file gives it for each topic, as a logarithm. Otherwise, score the runs with
  `fairmark score retrieval`.
"""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric_names import MetricNames
from fairmark.io.numbers import FRACTION, read_numbers
from fairmark.io.sheets import Sheet, parse_sheet

_RUN = "runid"
_NO_SCORES = re.compile(r"runid|relstring\w*|(prefs_)?num_\w+")  # a name, a string of grades, and counts
_OTHER_MEASURES = re.compile(r"Z(num_\w+|map)|prefs_\w+|\w+_avgjg\w*|11pt_avg|utility|(Rprec_mult|relative_P|unj)_.+")
# Version 8's names
_OLD_NAMES = {
    r"^P(\d+)$": "P_$1",
    r"^recall(\d+)$": "recall_$1",
    r"^ircl_prn\.": "iprec_at_recall_",
    "^gm_ap$": "gm_map",
}
_USUAL = ("map", "ndcg", "ndcg_cut_10", "P_10", "recip_rank", "Rprec", "bpref")
_FEW = 8  # up to this many measures were probably chosen by name, so all are ranked
_TITLE_LINES = 20


def is_output(text: str, names: MetricNames) -> bool:
    """Whether a measure's line comes before any header."""
    for line in text[: 2**16].split("\n")[:_TITLE_LINES]:
        if _measure_column(_fields(line), names) is not None:
            return True
        cells = [cell for cell in re.split(r"[,;\t|]", line) if cell.strip()]
        if len(cells) > 2 and not (line.startswith("#") or _is_line(_fields(line))):
            return False
    return False


def _fields(line: str) -> list[str]:
    delimiter = next((mark for mark in ("\t", ";", "|") if mark in line), "," if "," in line else None)
    cells = re.findall(r'"[^"]*"|[^,]+', line) if delimiter == "," else line.split(delimiter)
    return [cell.strip().strip('"') for cell in cells if cell.strip()]


def _is_line(cells: list[str]) -> bool:
    fields = [cell for cell in cells if cell]
    return len(fields) == 3 and bool(re.fullmatch(rf"{FRACTION}|-?\d+", fields[2]) or fields[:2] == [_RUN, ALL])


def _measure_column(cells: list[str], names: MetricNames) -> int | None:
    """0 on a line of trec_eval's, and 1 on one of ir_measures', which starts with the topic."""
    fields = [cell for cell in cells if cell]
    if not _is_line(fields):
        return None
    if _NO_SCORES.fullmatch(fields[0]) or _OTHER_MEASURES.fullmatch(fields[0]):
        return 0
    return next((column for column in (0, 1) if _of_retrieval(names).find(fields[column])), None)


def _starts(cells: list[str], names: MetricNames) -> bool:
    """A line of an unknown measure must have decimals, or it may be a title such as "Results for 2024"."""
    has_decimals = _is_line(cells) and re.fullmatch(FRACTION, [cell for cell in cells if cell][2])
    return bool(has_decimals) or _measure_column(cells, names) is not None


def _of_retrieval(names: MetricNames) -> MetricNames:
    return MetricNames([catalogue for catalogue in names.catalogues if catalogue.case == "topic"])


def read_output(path: Path, text: str, names: MetricNames) -> tuple[Sheet, list[Problem]]:
    """Without -q there are no topics, and the table is one of means."""
    text = text if "\t" in text else re.sub(r"(?m)^ *([^\s,;|#]+) +([^\s,;|]+) +([^\s;|]+) *$", r"\1\t\2\t\3", text)
    columns = (_measure_column(_fields(line), names) for line in text[: 2**16].split("\n"))
    headings = ["topic", "metric"] if next(column for column in columns if column is not None) else ["metric", "topic"]
    sheet = parse_sheet(path, text, lambda row: _starts(row, names), headings=[*headings, "value"])
    measures = sheet.columns["metric"]
    for old, new in _OLD_NAMES.items():
        measures = measures.str.replace(old, new)
    sheet = _with_runs(replace(sheet, columns=sheet.columns | {"metric": measures}))
    overall = sheet.filter(sheet.columns["topic"] == ALL)
    if len(overall) == len(sheet):
        sheet = replace(sheet, columns={name: column for name, column in sheet.columns.items() if name != "topic"})
    else:
        sheet = _without_logarithms(sheet.filter(sheet.columns["topic"] != ALL))
        _refuse_overall_only(sheet, overall, names)
    return (sheet, []) if names.asked else _usual_measures(sheet, _of_retrieval(names))


def _with_runs(sheet: Sheet) -> Sheet:
    """Several runs in one file are told apart by `runid`, which follows a run's topics and leads its overall lines."""
    is_name = sheet.columns["metric"] == _RUN
    if is_name.sum() > 1:
        runs = pl.select(pl.when(is_name).then(sheet.columns["value"])).to_series()
        earlier, later = (runs.fill_null(strategy=way) for way in ("forward", "backward"))
        runs = earlier if is_name[0] else earlier.zip_with(sheet.columns["topic"] == ALL, later)
        sheet = replace(sheet, columns=sheet.columns | {"run": runs.fill_null("")})
    return sheet.filter(~is_name)


def _without_logarithms(sheet: Sheet) -> Sheet:
    """Some versions print each topic's gm_map as the logarithm that they average."""
    is_geometric = sheet.columns["metric"].str.starts_with("gm_")
    gm_rows = sheet.filter(is_geometric)
    logs = pl.Series(read_numbers(gm_rows.columns["value"], gm_rows.delimiter, gm_rows.place))
    if not len(gm_rows) or (logs > 0).any():
        return sheet
    texts = logs.exp().cast(pl.String)
    texts = texts.str.replace(".", ",", literal=True) if gm_rows.columns["value"].str.contains(",").any() else texts
    values = sheet.columns["value"].clone().scatter(is_geometric.arg_true(), texts)
    return replace(sheet, columns=sheet.columns | {"value": values})


def _refuse_overall_only(sheet: Sheet, overall: Sheet, names: MetricNames) -> None:
    """A topic's AP has four decimals there, too few for a geometric mean that counts down to 0.00001."""
    lacking = set(overall.columns["metric"]) - set(sheet.columns["metric"].unique())
    if asked := sorted(filter(names.is_asked, lacking)):
        raise InputError(
            f"{sheet.source} gives {some(asked)} only over all topics, and not for each.",
            f"Score the runs themselves: fairmark score retrieval QRELS RUNS -m {asked[0]}.",
        )


def _usual_measures(sheet: Sheet, names: MetricNames) -> tuple[Sheet, list[Problem]]:
    given = [name for name in sheet.columns["metric"].unique(maintain_order=True) if not _NO_SCORES.fullmatch(name)]
    known = [name for name in given if names.find(name)]
    usual = [name for key in map(names.key, _USUAL) for name in known if names.key(name) == key]
    kept = (usual if len(known) > _FEW and usual else known) or given
    if not kept:
        raise InputError(f"{sheet.source} holds only counts.", "Run trec_eval -q with a measure, such as -m map.")
    order = sheet.columns["metric"].replace_strict({name: n for n, name in enumerate(kept)}, default=None)
    rows = order.arg_sort(nulls_last=True)[: order.count()]
    columns = {name: column.gather(rows) for name, column in sheet.columns.items()}
    others = [name for name in given if name not in kept]
    cause = f"Of trec_eval's measures, {some(others, 3)} {'are' if others[1:] else 'is'} not ranked."
    warnings = [Problem("warning", cause, "Name those to rank with -m.")] if others else []
    return replace(sheet, columns=columns, lines=sheet.lines.gather(rows)), warnings
