"""A query by terms against loading the index, at VISCERAL's size and at ten times that, over all of RadLex."""

import gzip
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import fairmark
from benchmarks.measure import use_two_cores
from benchmarks.tables import Row, table
from fairmark.baselines.retrieval.index import Index, Query
from fairmark.baselines.retrieval.methods import TERMS, chosen
from fairmark.baselines.retrieval.numbering import numbered
from fairmark.baselines.retrieval.reading.layout import read_cases

RADLEX = Path(__file__).parents[2] / "shared/data/radlex/radlex.csv.gz"
SIZES = (2_311, 23_110)
TERMS_A_SIDE = 1_000
ROUNDS = 5


def write_findings(path: Path, cases: int, seed: int) -> Path:
    """About 20 made-up findings a case, half of them negated. A term's frequency falls with its rank."""
    ids = [line.rsplit(",", 2)[1] for line in gzip.decompress(RADLEX.read_bytes()).decode().splitlines()]
    sides = np.random.default_rng(0).choice(ids, (2, TERMS_A_SIDE), replace=False)
    random, shares = np.random.default_rng(seed), 1 / np.arange(1, TERMS_A_SIDE + 1)
    owners = np.repeat(np.arange(cases), random.integers(1, 40, cases))
    anatomy, pathology = (random.choice(side, len(owners), p=shares / shares.sum()) for side in sides)
    rows = zip(owners, anatomy, pathology, random.integers(0, 2, len(owners)), strict=True)
    path.write_text(
        "case,anatomy_id,pathology_id,negated\n" + "".join(f"{seed}_{c},{a},{p},{n}\n" for c, a, p, n in rows)
    )
    return path


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def measured(work: Path, cases: int) -> dict[str, float]:
    findings, folder = write_findings(work / "cases.csv", cases, 1), work / "index"
    times = {"Building the index": seconds(fairmark.build_index, findings, ontology=RADLEX, out=folder)}
    times["Loading it"] = statistics.median(seconds(Index, folder) for _ in range(ROUNDS))
    index, topics = Index(folder), read_cases(write_findings(work / "topics.csv", 30, 2))[0]
    asked = numbered({name: topic.findings for name, topic in topics.items()}, index.ontology, None)[0]
    queries = [Query(name, asked[asked[:, 0] == number, 1:]) for number, name in enumerate(topics)]
    for name, method in chosen(["all"], {TERMS}, "").items():
        each = [seconds(index.answer, query, {name: method}, 300, 0) for query in queries]
        times[f"A query by `{name}`"] = statistics.mean(each)
    return times


@table("Work", *(f"{size:,} cases" for size in SIZES), "Growth")
def speed() -> Iterator[Row]:
    """The index holds made-up reports of about 20 findings each, over all of RadLex. The smaller size is that of
    VISCERAL's collection. The time of a query is the mean of 30.
    """
    with tempfile.TemporaryDirectory() as folder:
        measured(Path(folder), 100)  # so that no import is timed
        small, large = (measured(Path(folder), size) for size in SIZES)
    for name, own in small.items():
        yield name, f"{1e3 * own:,.1f} ms", f"{1e3 * large[name]:,.1f} ms", f"{large[name] / own:.1f}"


if __name__ == "__main__":
    use_two_cores()
    warnings.simplefilter("error", fairmark.InputWarning)
    warnings.filterwarnings("ignore", ".*parents that it does not list")
    speed()
