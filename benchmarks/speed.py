"""Each speed target as a ratio to other work in the same run, and how time grows with the size of the input."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import Run, race, run, use_two_cores
from benchmarks.segmentation import check_dice, linked
from benchmarks.tables import Row, all_met, marked, table

HERE, PYTHON = Path(__file__).parent, sys.executable
FAIRMARK = Path(PYTHON).with_name("fairmark")
DECODE = """import sys, pathlib, numpy, PIL.Image
for file in pathlib.Path(sys.argv[1]).glob("*/*.png"): numpy.asarray(PIL.Image.open(file))"""
READ = "import sys, polars\nfor file in sys.argv[2:]: polars.read_csv(file, separator=sys.argv[1])"
GROWTH = {  # by task: what `inputs.py` calls its files, the smaller size, and of what
    "segmentation": ("pictures", 200, "cases"),
    "detection": ("marks", 8_000, "scans"),
    "retrieval": ("lines", 700, "topics"),
    "annotation": ("words", 5_000, "images"),
    "classification": ("classes", 50_000, "cases"),
    "boxes": ("boxes", 500, "images"),
    "landmarks": ("landmarks", 5_000, "cases"),
}

Command = Sequence[object]


def row(title: str, ours: Run, other: Run, limit: Run | None, *, most: float = 0, least: float = 0, mb: int = 0) -> Row:
    """fairmark takes at `most` so many times the other's time, or is at `least` so many times faster, within `mb`."""
    ratio = ours.seconds / other.seconds if most else other.seconds / ours.seconds
    is_met = (ratio <= most if most else ratio >= least) and ours.megabytes <= (mb or ours.megabytes)
    found = f"{ratio:.1f} times {'as long' if most else 'faster'}"
    target, reading = f"{most or least:g}" + f", in {mb:,} MB" * bool(mb), f"{limit.seconds:.2g} s" if limit else ""
    return title, ours, f"{other.seconds:.3g} s", found, marked(target, is_met), reading


class Benchmarks:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch = options, scratch

    def _race(self, commands: Mapping[str, Command], once: Sequence[str] = (), rounds: int = 0) -> list[Run]:
        return list(race(commands, rounds or self._options.rounds, once).values())

    def _files(self, kind: str, size: int, folder: Path | None = None) -> tuple[Path, list[Path]]:
        """The folder, and in it the truth and then the models."""
        if folder or not (folder := self._scratch / f"{kind}-{size}").exists():
            run([PYTHON, "-m", "benchmarks.inputs", kind, folder, size])
        return folder, [*folder.glob("truth*"), *sorted(folder.glob("model*"))]

    def _against(self, tool: str, sides: Sequence[Path], labels: int, **more: Command) -> list[Run]:
        """fairmark, the peer, inflating alone, and any more. The run fails unless the two give the same Dice."""
        score = [FAIRMARK, "score", "segmentation", *sides]
        peer = [self._options.peers, HERE / "peers.py", tool, *sides, labels]
        runs = self._race({"ours": score, tool: peer, "limit": [PYTHON, HERE / "inflate.py", *sides], **more}, [tool])
        check_dice(score, tool, runs[1])
        return runs

    def kits(self) -> Iterator[Row]:
        truth, model = sides = self._options.kits / "truth", self._options.kits / "nnunet"
        score = [FAIRMARK, "score", "segmentation", truth]
        one, peer, limit, saved, five, five_limit = self._against(
            "surface-distance",
            sides,
            2,
            saved=[*score, model, "--out", self._scratch / "kits", "--fresh"],
            five=[*score, *(f"model{number}={model}" for number in range(5))],
            five_limit=[PYTHON, HERE / "inflate.py", truth, *[model] * 5],
        )
        yield row("17 KiTS cases, against surface-distance", one, peer, limit, least=20, mb=300)
        yield row("The same with `--out`, against no `--out`", saved, one, limit, most=1.5)
        yield row("5 algorithms on those cases, against one", five, one, five_limit, most=2.3)

    def hard(self) -> Iterator[Row]:
        for name, title, tool, labels in (
            ("structures", "100 structures", "surface-distance", 100),
            ("speckled", "2% of voxels speckled", "mikan-rs", 2),
            ("apart", "Masks in opposite corners", "mikan-rs", 2),
        ):
            run([PYTHON, HERE / "workloads.py", name, folder := self._scratch / name])
            runs = self._against(tool, [folder / "truth", folder / "submission"], labels)
            yield row(f"{title}, against {tool}", *runs, least=10)

    def pictures(self) -> Iterator[Row]:
        folder, sides = self._files("pictures", 2_000)
        ours, limit = self._race(
            {"ours": [FAIRMARK, "score", "segmentation", *sides], "": [PYTHON, "-c", DECODE, folder]}
        )
        yield row("2,000 pairs of PNGs, against decoding them", ours, limit, limit, most=2)

    def ranking(self) -> Iterator[Row]:
        _, (scores,) = self._files("scores", 100)
        rank, read = [FAIRMARK, "rank", scores], [PYTHON, "-c", READ, ",", scores]
        runs = self._race({"verdict": rank, "ranks": [*rank, "--format", "csv"], "limit": read}, rounds=3)
        yield row("The verdict on 100 algorithms, against the ranks", *runs, most=3)
        _, (scores,) = self._files("scores", 20)
        schemes = ("mean", "median", "test-then-rank")
        commands = {name: [FAIRMARK, "rank", scores, "--resamples", 1000, "--scheme", name] for name in schemes}
        mean, *others, limit = self._race({**commands, "limit": [*read[:-1], scores]}, ["median"], rounds=3)
        for name, ours in zip(schemes[1:], others, strict=True):
            yield row(f"`--scheme {name}`, against the mean", ours, mean, limit, most=3)

    def detectors(self) -> Iterator[Row]:
        folder, files = self._files("detectors", 30)
        score = [FAIRMARK, "score", "detection", *files, "--cases", folder / "cases.csv"]
        commands = {
            "saved": [*score, "--out", folder / "out"],
            "scores": [*score, "--format", "csv"],
            "": [PYTHON, "-c", READ, ",", *files],
        }
        yield row(
            "30 detectors with `--out`, against the scores alone", *self._race(commands, ["saved"], rounds=3), most=10
        )

    def annotation(self) -> Iterator[Row]:
        from benchmarks.annotation import check_agreement

        folder, files = self._files("words", 50_000)
        commands = {"ours": [FAIRMARK, "score", "annotation", *files]}
        commands |= {"peer": [PYTHON, "-m", "benchmarks.annotation", "peer", folder]}
        runs = self._race({**commands, "limit": [PYTHON, "-c", READ, ",", *files]}, ["peer", "limit"], rounds=2)
        check_agreement(*runs[:2])
        yield row("50,000 images by 1,000 words, against scikit-learn", *runs, least=3, mb=2_000)

    def retrieval(self) -> Iterator[Row]:
        from benchmarks.retrieval import mean_average_precision

        folder, files = self._files("lines", 7_000)
        score, read = [FAIRMARK, "score", "retrieval"], [PYTHON, "-c", READ, " "]
        peer = [self._options.peers, HERE / "retrieval_peers.py", "pytrec_eval", *files]
        runs = self._race({"ours": [*score, *files], "peer": peer, "limit": [*read, *files]}, ["peer"])
        if abs(mean_average_precision(runs[0].output) - mean_average_precision(runs[1].output)) > 1e-4:
            sys.exit("pytrec_eval gives another MAP.")
        yield row("A run of 7 million lines, against pytrec_eval", *runs, least=8)
        _, (qrels, *three) = self._files("rival_runs", 2, folder)
        commands = {"fuse": [FAIRMARK, "fuse", *three, "--out", folder / "fused.txt"], "score": [*score, qrels, *three]}
        runs = self._race({**commands, "limit": [*read, *three]}, rounds=1)
        yield row("`fuse` on three such runs, against scoring them", *runs, most=3, mb=1_000)

    def cluster(self) -> Iterator[Row]:
        from distributed import LocalCluster

        sides = linked(self._options.kits, self._scratch / "170", "*", 10)
        score = [FAIRMARK, "score", "segmentation", *sides, "--format", "csv"]
        with patch.dict(os.environ):  # Dask leaves its workers' variables here, where they would slow the other runs
            cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        with cluster:
            commands = {"cluster": [*score, "--scheduler", cluster.scheduler_address], "alone": score}
            runs = self._race({**commands, "limit": [PYTHON, HERE / "inflate.py", *sides]}, ["limit"], rounds=3)
        if runs[0].output != runs[1].output:
            sys.exit("The cluster gives other scores.")
        yield row("170 KiTS cases on Dask with its defaults, against no cluster", *runs, most=1.2)

    def growth(self) -> Iterator[Row]:
        for task, (kind, size, unit) in GROWTH.items():
            commands = {}
            for times in (10, 1):
                folder, (truth, model, *_) = self._files(kind, times * size)
                listed = ["--cases", folder / "cases.csv"] * (folder / "cases.csv").exists()
                commands[str(times)] = [FAIRMARK, "score", task, truth, model, *listed]
            runs = self._race(commands, ["10"], rounds=3)
            yield row(f"{task}: {10 * size:,} {unit}, against {size:,}", *runs, None, most=11)


@table("Work", "fairmark", "The other", "Ratio", "Target", "Reading alone")
def targets(benchmarks: Benchmarks, parts: Sequence[str]) -> Iterator[Row]:
    """Each row times two whole processes. A short command's time is the median of 5 rounds, and a long command's is the
    median of 1 to 3. Another tool runs once, and the benchmark fails unless its values equal fairmark's. "Reading
    alone" starts Python and only decompresses, decodes or parses the files. A ratio moves by a fifth or more between
    runs, so one that is near its target can fall on either side.

    The segmentation metrics are Dice, HD95, ASSD and NSD at 2 mm. Each of those rows uses the faster of two other
    tools, run in two processes. mikan-rs has no NSD. Only the KiTS cases are real. The other masks are two made-up
    cases of 512 x 512 x 150 voxels, and the PNGs have 256 x 256 pixels.

    The verdict is on 100 cases and 10 targets. The schemes rank 20 algorithms on 500 cases and 20 targets. The
    detectors have 200 scans. The cluster is two workers on the same two cores, so its row shows what a cluster costs,
    and not what more machines gain.
    """
    for part in parts:
        yield from getattr(benchmarks, part)()


@table("Task", "Ten times the size", "The smaller size", "Ratio", "Target")
def growth(benchmarks: Benchmarks) -> Iterator[Row]:
    """Ten times the input may take 11 times as long. These times include the start-up, which makes the ratios look
    better than they would on larger inputs. Classification comes closest to the limit, since it packs each row's scores
    once a table is large.
    """
    yield from (cells[:-1] for cells in benchmarks.growth())


def main() -> None:
    parts = [name for name in vars(Benchmarks) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--kits", type=Path, default=Path("../shared/data/kits"), help="holds truth/ and nnunet/")
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers/bin/python"), help="a Python with peers.txt")
    parser.add_argument("--rounds", type=int, default=5, help="of the commands that take about a second")
    options = parser.parse_args()
    if {"kits", "cluster"} & set(options.only) and not options.kits.is_dir():
        sys.exit(f"{options.kits} is not there. Name the KiTS cases with --kits, or choose others with --only.")
    use_two_cores()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(options, Path(scratch))
        rows = targets(benchmarks, [part for part in options.only if part != "growth"])
        rows += growth(benchmarks) if "growth" in options.only else []
    sys.exit(not all_met(rows))


if __name__ == "__main__":
    main()
