"""Each protocol against its challenge's own script: the values on random cases, KiTS23's ranking, time and memory.

    python -m benchmarks.protocols SCRIPTS PYTHON BRATS_PYTHON [--only NAME...] [--skip agreement|speed]

SCRIPTS holds a checkout of each challenge's repository, at the commit that `fairmark protocol` names, in the folders
brats2023, kits23, flare22, isles22, autopet3 and topcow24. The two interpreters have the packages of
`official.txt` and of `official-brats.txt`.
"""

import argparse
import csv
import json
import math
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import race, run, use_two_cores
from benchmarks.tables import Row, marked, table

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "shared" / "data"
FAIRMARK = Path(sys.executable).with_name("fairmark")
TOLERANCE = 1e-5
LABELS = {
    **{f"brats2023-{track}": (1, 2, 3) for track in ("gli", "men", "met", "ssa", "ped")},
    **{f"brats-{track}": (1, 2, 3, 4) for track in ("gli", "mets", "ped")},
    **{f"brats-{track}": (1, 2, 3) for track in ("menpre", "goat")},
    "brats-menrt": (1,),
    "kits23": (1, 2, 3),
    "flare22": tuple(range(1, 14)),
    "isles22": (1,),
    "autopet3": (1,),
    "topcow24": (*range(1, 13), 15),
}
_THEIR_TARGETS = {"kidney_and_masses": "kidney_and_mass", "masses": "mass", "tumour": "tumor", "all": "average"}

Key = tuple[str, str, str]  # case, target and metric, as the official script calls them


def their_key(protocol: str, case: str, target: str, metric: str) -> Key:
    name = metric.partition("(")[0].partition("@")[0]
    if (protocol, name) == ("brats-mets", "lesion_f1"):
        name = "small_instance_f1" if "under_volume" in metric else "large_instance_f1"
    return case, "merged" if name == "cldice" else _THEIR_TARGETS.get(target, target), name


def commands(protocol: str, folder: Path, options: argparse.Namespace) -> dict[str, list[object]]:
    sides, is_package = [folder / "truth", folder / "predictions"], protocol.startswith("brats-")
    python, scripts = options.brats_python if is_package else options.python, protocol.partition("-")[0]
    return {
        "fairmark": [FAIRMARK, "score", "segmentation", *sides, "--like", protocol, "--format", "csv"],
        "official": [python, HERE / "official.py", protocol, options.scripts / scripts, *sides],
    }


def compare(protocol: str, ours: str, theirs: str) -> tuple[int, float, dict[str, int]]:
    """How many values were compared, the largest difference, and how often each known exception arose."""
    official, compared, largest, exceptions = json.loads(theirs), 0, 0.0, dict[str, int]()
    for row in csv.DictReader(ours.splitlines()):
        case, target, metric = their_key(protocol, row["case"], row["target"], row["metric"])
        given, value = official[case].get(target, {}).get(metric), float(row["value"]) if row["value"] else None
        if not official[case] or given == math.inf:
            reason = "is infinite" if official[case] else "fails"
            exceptions[reason] = exceptions.get(reason, 0) + 1
        elif protocol == "topcow24" and row["status"] == "absent" and row["target"] != "all":
            continue  # it lists no class that both sides lack
        elif (given is None) != (value is None):
            sys.exit(f"{protocol}: {case}, {target}, {metric} is {value}, and officially {given}.")
        else:
            compared, difference = compared + 1, abs((value or 0) - (given or 0))
            if difference > TOLERANCE:
                print(f"{protocol}: {case}, {target}, {metric} is {value}, and officially {given}.", file=sys.stderr)
            largest = max(largest, difference)
    return compared, largest, exceptions


def write_cases(kind: str, protocol: str, folder: Path, cases: int) -> None:
    """It runs in a process of its own, so that this one stays small."""
    import nibabel
    import numpy as np

    from benchmarks.lesion_cases import random_case, save_case, vessels

    def load(*paths: Path) -> tuple[object, ...]:
        images = [nibabel.load(path) for path in paths]
        arrays = [np.asarray(image.dataobj).astype(np.uint8) for image in images]
        return *((array > 0).astype(np.uint8) if LABELS[protocol] == (1,) else array for array in arrays), images[
            0
        ].header.get_zooms()

    if kind == "random":
        made = (random_case(seed, LABELS[protocol]) for seed in range(cases))
    elif protocol == "kits23":
        made = (load(path, DATA / "kits/nnunet" / path.name) for path in sorted((DATA / "kits/truth").iterdir()))
    elif protocol == "flare22":  # at the resolution of its scans
        *small, spacing = load(DATA / "flare/truth.nii.gz", DATA / "flare/prediction.nii.gz")
        made = [(*(np.kron(side, np.ones((4, 4, 2), np.uint8)) for side in small), np.divide(spacing, (4, 4, 2)))] * 20
    elif protocol == "topcow24":
        made = (vessels(seed, LABELS[protocol]) for seed in range(20))
    else:
        pairs = zip(*(sorted((DATA / "brats" / side).iterdir()) for side in ("truth", "predictions")), strict=True)
        made = [load(*pair) for pair in pairs] * (1 if protocol.startswith("brats") else 5)
    for number, case in enumerate(made):
        save_case(folder, number, *case)


def cases_for(kind: str, protocol: str, scratch: Path, cases: int = 0) -> Path:
    folder = scratch / f"{kind}-{protocol}"
    call = f"write_cases({kind!r}, {protocol!r}, Path({str(folder)!r}), {cases})"
    run([sys.executable, "-c", f"from benchmarks.protocols import *; {call}"])
    return folder


def timed_on(protocol: str) -> str:
    """What `write_cases` makes."""
    merged = ", labels merged" * (LABELS[protocol] == (1,))
    return {
        "kits23": "17 KiTS cases",
        "flare22": "20 copies of one CT, enlarged",
        "topcow24": "20 made-up sets of vessels",
    }.get(protocol, f"{'' if protocol.startswith('brats') else '5 copies of '}4 BraTS cases{merged}")


@table("Protocol", "Timed on", "fairmark", "The official script", "Times faster", "Largest difference")
def speed(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    """The times are of whole processes: the median of 5 runs of fairmark, and one run of the official script. Only
    KiTS23's script uses both cores. About 0.3 s of each fairmark run is its start-up, so the ratio is lower on fewer or
    smaller cases. `brats2023-ssa` and `brats2023-ped` follow the same rules as `brats2023-gli`. `make benchmark` leaves
    this table out.
    """
    for protocol in options.only:
        both = commands(protocol, cases_for("timed", protocol, scratch), options)
        ours, theirs = (race({tool: both[tool]}, n)[tool] for tool, n in zip(both, (5, options.rounds), strict=True))
        ratio, largest = theirs.seconds / ours.seconds, compare(protocol, ours.output, theirs.output)[1]
        yield f"`{protocol}`", timed_on(protocol), ours, theirs, f"{ratio:.1f}", f"{largest:.0e}"


@table("Protocol", "Values", "Largest difference", "The official script")
def agreement(scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    """Each protocol is compared with its challenge's official script on 200 random cases. They have empty sides,
    islands, uneven spacing, and split and merged lesions. The values must agree within 1e-5. Values that a script
    cannot give are left out: an infinite `lesion_hd95` under `brats-*` (3 to 5% of all values), and 14 cases on which
    FLARE's script stops.

    The benchmark takes about half an hour. It needs checkouts of the scripts and two more environments, as its `--help`
    explains, so `make benchmark` leaves it out. `make test` checks a few of the random cases, and the real ones.
    """
    for protocol in options.only:
        both = commands(protocol, cases_for("random", protocol, scratch, options.cases), options)
        compared, largest, exceptions = compare(protocol, *(run(command).output for command in both.values()))
        said = ", ".join(f"{reason} for {times:,}" for reason, times in exceptions.items())
        yield f"`{protocol}`", f"{compared:,}", marked(f"{largest:.0e}", largest <= TOLERANCE), said


@table("Contests that agree", "With shared ranks", "With a broken tie")
def kits_ranking(scratch: Path, options: argparse.Namespace, rounds: int = 12) -> Iterator[Row]:
    """KiTS23's ranking is compared in contests of six made-up teams, and the benchmark fails if one differs. Each team
    is a mix of a few predictions for three cases, so that ranks and mean ranks often tie.
    """
    import numpy as np
    from scipy import ndimage

    import fairmark
    from benchmarks.lesion_cases import random_case, save_case

    warnings.simplefilter("ignore", fairmark.InputWarning)
    tied = broken = 0
    for seed in range(rounds):
        random, folder = np.random.default_rng(seed), scratch / f"teams-{seed}"
        for case in range(3):
            truth, prediction, spacing = random_case(100 * seed + case, LABELS["kits23"])
            choices = [prediction, ndimage.grey_dilation(truth, 2), np.roll(truth, 1, 0), np.roll(truth, 2, 1)]
            for team in "abcdef":
                save_case(folder / team, case, truth, choices[random.integers(2 if seed % 2 else 4)], spacing)
        teams = {team: folder / team / "predictions" for team in "abcdef"}
        named = [f"{team}={folder / 'a/truth'},{path}" for team, path in teams.items()]
        command = [options.python, HERE / "official.py", "kits23-ranking", options.scripts / "kits23", *named]
        official = json.loads(run(command).output)
        table = fairmark.rank(fairmark.score_segmentation(folder / "a/truth", teams, like="kits23")).table()
        ours = {
            row["algorithm"]: (row["rank"], row["value"]) for row in table.filter(metric="consensus").rows(named=True)
        }
        if ours != {team: (row["final_rank"], row["mean_rank"]) for team, row in official.items()}:
            sys.exit(f"KiTS23 ranks {official}, and fairmark {ours}.")
        tied += len({rank for rank, _ in ours.values()}) < len(ours)
        broken += len({mean for _, mean in ours.values()}) < len({rank for rank, _ in ours.values()})
    yield rounds, tied, broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("scripts", "python", "brats_python"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=LABELS, default=list(LABELS))
    parser.add_argument("--skip", choices=("agreement", "speed"))
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=1, help="of the official script; fairmark runs five times")
    options = parser.parse_args()
    use_two_cores()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.skip != "speed":
            speed(scratch, options)
        if options.skip != "agreement":
            agreement(scratch, options)
            if "kits23" in options.only:
                kits_ranking(scratch, options)


if __name__ == "__main__":
    main()
