"""The recorded figures of the benchmarks and the study, and how a benchmark records new ones."""

import ast
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks import false_alarms
from benchmarks.tables import all_met, marked, table
from docs.tools import figures
from docs.tools.generate import generated
from docs.tools.pages import benchmarks, study
from tests.docs.pages import ROOT


def declared_tables():
    """The call of `table` above each function. Importing some benchmarks would change this process's threads."""
    return {
        f"{path.stem}.{node.name}": node.decorator_list[0]
        for path in ROOT.glob("benchmarks/*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and node.decorator_list
        if ast.unparse(node.decorator_list[0]).startswith("table(")
    }


def records():
    files = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in ROOT.glob("benchmarks/figures/*.toml")}
    return {f"{file}.{name}": record for file, own in files.items() for name, record in own.items()}


def test_the_page_has_every_table_and_every_record_once():
    others = [name for name in records() if name.startswith("other.")]
    assert sorted(benchmarks.TABLES) == sorted([*declared_tables(), *others])
    assert set(records()) <= set(benchmarks.TABLES)


def test_a_record_has_the_columns_that_its_benchmark_prints():
    declared = declared_tables()
    for name, record in records().items():
        assert {len(row) for row in record["rows"]} == {len(record["headings"])}, name
        if name in declared:
            is_literal = all(isinstance(heading, ast.Constant) for heading in declared[name].args)
            names = {} if is_literal else vars(import_module(f"benchmarks.{name.partition('.')[0]}"))
            assert eval(ast.unparse(declared[name]), names | {"table": lambda *own: list(own)}) == record["headings"]


def test_running_a_benchmark_changes_the_page(monkeypatch):
    Path("benchmarks/figures").mkdir(parents=True)
    for path in ROOT.glob("benchmarks/figures/*.toml"):
        Path("benchmarks/figures", path.name).write_bytes(path.read_bytes())
    monkeypatch.setattr(figures, "ROOT", Path.cwd())
    monkeypatch.setattr(false_alarms, "findings", lambda study, trials: 0.5)
    monkeypatch.setattr(sys, "argv", ["false_alarms.py", "--trials", "2"])
    before = generated("benchmarks")
    false_alarms.power(2)
    assert generated("benchmarks") == before, "only FAIRMARK_FIGURES records"
    monkeypatch.setenv("FAIRMARK_FIGURES", "benchmarks/figures")
    false_alarms.power(2)
    row, source = (line for line in generated("benchmarks").splitlines() if line not in before.splitlines())
    assert row == "| A true lead of 0.025, with 5 runs and 50 cases | **50%: missed** |"
    assert source.startswith("Measured by `python -m benchmarks.false_alarms --trials 2`")


def test_a_benchmark_that_fails_records_nothing(monkeypatch):
    @table("Tool", "Time")
    def speed():
        yield "fairmark", "1 s"
        sys.exit("The two tools disagree.")

    monkeypatch.setenv("FAIRMARK_FIGURES", "figures")
    with pytest.raises(SystemExit):
        speed()
    assert not Path("figures").exists()


def test_one_missed_target_fails_the_table():
    assert all_met([("a", marked("21", True))])
    assert not all_met([("a", marked("21", True)), ("b", marked("13", False))])


def test_the_studys_f1_follows_from_its_precision_and_recall():
    recorded = figures.read_toml(study.FIGURES)
    rows = [row for name in ("corel-standard", "corel-sample", "caltech") for row in recorded[name]["rows"]]
    assert len(rows) == 45
    for cell, precision, recall, _, f1, _ in rows:
        harmonic = 2 * float(precision) * float(recall) / (float(precision) + float(recall))
        assert float(f1.split()[0]) == pytest.approx(harmonic, abs=0.0015), cell
