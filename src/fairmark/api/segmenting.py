"""Making label maps: from atlases, or from several raters' own."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairmark.api.arguments import PathLike, is_path, workers
from fairmark.api.baselines import BaselineOutput, check_whole, nothing_done, output
from fairmark.baselines.segmentation.consensus import Consensus, reconciled
from fairmark.baselines.segmentation.outlines import Outlines
from fairmark.baselines.segmentation.votes import METHODS
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import in_order, look_alikes, paired
from fairmark.core.parallel import Progress, Workers
from fairmark.formats.sources import File, is_single
from fairmark.formats.volumes.scans import open_scan, scans_in
from fairmark.formats.volumes.volume import Grid
from fairmark.formats.volumes.writing import LabelFolder
from fairmark.tasks.segmentation.layout import CaseFiles, truth_cases


def segment(
    scans: PathLike,
    *,
    images: PathLike,
    labels: PathLike,
    out: PathLike,
    atlases: int = 15,
    voxels: int = 2_000_000,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Segment scans by multi-atlas registration. The table has each `case`, its `file`, `atlases` and `seconds`.

    Args:
        scans: A file, folder or zip of those to segment.
        images: The atlases' scans.
        labels: Their labels, in any layout that a truth may have.
        out: The folder for the submission.
        atlases: How many of the closest are registered to each scan.
        voxels: A larger scan is worked on at about so many. Its labels are still written on its own grid.
        jobs: How many threads to work with.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the number of scans segmented, and of all.

    Raises:
        InputError: No atlas or no scan can be used. One among others is issued as InputWarning, and kept in `problems`.
    """
    from fairmark.baselines import registration
    from fairmark.baselines.segmentation.atlases import Atlas, MultiAtlas, Segmented, unlike_in_size

    check_whole("--atlases", atlases)
    check_whole("--voxels", voxels, 1_000)
    pool, inputs = workers(jobs, progress, scheduler), [Path(scans), Path(images), Path(labels)]
    options = {"method": "multi-atlas", "atlases": int(atlases), "voxels": int(voxels)}
    folder, quiet = LabelFolder(Path(out), inputs, options), Workers(pool.jobs)
    new, problems = scans_in(Path(scans))
    pairs = _atlas_files(Path(images), Path(labels), problems)

    def read(case: str) -> Atlas | Problem:
        try:
            return Atlas.read(case, open_scan(pairs[case][0]), pairs[case][1], voxels)
        except InputError as error:
            return Problem.lost(case, error)

    found = quiet.map(read, list(pairs))
    usable, unread = [own for own in found if isinstance(own, Atlas)], [o for o in found if isinstance(o, Problem)]
    if not usable:
        raise nothing_done("No atlas can be used.", unread)
    odd = {atlas: error for atlas in usable if (error := unlike_in_size(atlas.scan, usable))}
    unread += [Problem.lost(atlas.case, error) for atlas, error in odd.items()]
    usable = [atlas for atlas in usable if atlas not in odd]
    empty = [atlas.case for atlas in usable if not any(map(len, atlas.held.values()))]
    if len(empty) == len(usable):
        raise InputError(f"--labels {labels} holds nothing but background.", "Check that it is the right folder.")
    if empty:
        cause = f"The labels of {some(empty, 3)} are empty, and vote against every structure."
        problems.append(Problem("warning", cause, "Take out an atlas that nobody has outlined."))
    method, rows = MultiAtlas(usable, atlases, voxels), []

    def one(scan: tuple[str, File], threads: Workers) -> tuple[Segmented, float] | Problem:
        started = time.perf_counter()
        try:
            return method.segment(open_scan(scan[1]), threads), time.perf_counter() - started
        except InputError as error:
            return Problem.lost(scan[0], error)

    def write(scan: tuple[str, File], outcome: tuple[Segmented, float] | Problem) -> None:
        if isinstance(outcome, Problem):
            problems.append(outcome)
            return
        case, (segmented, seconds), started = scan[0], outcome, time.perf_counter()
        problems.extend(replace(problem, case=case) for problem in segmented.problems)
        path = folder.write(case, segmented.layers(), segmented.grid)
        rows.append((case, str(path), segmented.atlases, seconds + time.perf_counter() - started))

    pool.in_turn(one, list(new.items()), write, within=registration.one_thread)
    if not rows:
        raise nothing_done("No scan could be segmented.", problems)
    unread = [replace(problem, cause=f"The atlas {problem.case} is left out: {problem.cause}") for problem in unread]
    return output(pl.DataFrame(rows, ["case", "file", "atlases", "seconds"], orient="row"), unread + problems)


def _atlas_files(images: Path, labels: Path, problems: list[Problem]) -> dict[str, tuple[File, CaseFiles]]:
    (scans, doubts), (drawn, others) = scans_in(images), truth_cases(labels)
    if is_single(images) and is_single(labels):
        drawn = dict(zip(scans, drawn.values(), strict=True))
    own = {str(file) for file in scans.values()}
    if twice := [file for case in drawn.values() for file in case.all() if str(file) in own]:
        raise InputError(f"{twice[0]} is among both --images and --labels.", "Keep the two in separate folders.")
    pairs = {case: (file, drawn[case]) for case, file in scans.items() if case in drawn}
    bare, stray = [case for case in scans if case not in drawn], [case for case in drawn if case not in scans]
    twins = look_alikes(stray, bare)
    mend = "Name a scan and its labels alike" + (f": there is {paired(twins)}." if twins else ".")
    if not pairs:
        raise InputError(f"No scan in {images} ({some(bare, 2)}) has labels in {labels} ({some(stray, 2)}).", mend)
    problems += doubts + others
    for cases, cause in ((bare, f"{labels} has no labels"), (stray, f"{images} has no scan")):
        if cases:
            problems.append(Problem("warning", f"{cause} for {some(cases, 3)}, so those are no atlases.", mend))
    return pairs


def fuse_labels(
    raters: Iterable[PathLike],
    *,
    out: PathLike,
    method: str = "majority",
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Make one label map a case from several annotators' or algorithms'.

    The table has each `case`, its `file`, its `raters`, the voxels that any has `labelled`, and those that were `tied`.

    Args:
        raters: For each a file, folder or zip, in any layout that a truth may have.
        out: The folder for the label maps.
        method: "majority" or "staple".
        jobs: How many threads to work with.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the number of cases done, and of all.

    Raises:
        InputError: No case can be fused. One among others is issued as InputWarning, and kept in `problems`.
    """
    paths = list(map(Path, [raters] if is_path(raters) else raters))  # type: ignore[arg-type]
    if (method := str(method).casefold()) not in METHODS:
        raise InputError(f"--method cannot be '{method}'.", f"Choose among {some(METHODS)}.")
    if len(paths) < 2 or len({path.resolve() for path in paths}) < len(paths):
        cause = "A rater is given twice." if paths[1:] else "Fusion takes two raters or more."
        raise InputError(cause, "Give each one's folder once.")
    pool, problems = workers(jobs, progress, scheduler), list[Problem]()
    folder = LabelFolder(Path(out), paths, {"method": method, "raters": len(paths)})
    cases, rows, partial = _raters_by_case(paths, problems), [], list[str]()

    def one(given: tuple[str, list[CaseFiles]], threads: Workers) -> tuple[Consensus, Grid, list[Problem]] | Problem:
        case, files = given
        try:
            first = Outlines.read(files[0])
            others = threads.map(lambda own: Outlines.read(own, first.on), files[1:])
        except InputError as error:
            return Problem.lost(case, error)
        outlines, doubts = reconciled(case, [first, *others])
        return Consensus(outlines, method), first.on.grid, doubts

    def write(given: tuple[str, list[CaseFiles]], outcome: tuple[Consensus, Grid, list[Problem]] | Problem) -> None:
        if isinstance(outcome, Problem):
            problems.append(outcome)
            return
        (case, files), (consensus, grid, doubts) = given, outcome
        problems.extend(doubts)
        path = folder.write(case, consensus.layers(), grid)
        rows.append((case, str(path), len(files), consensus.drawn, consensus.tied))
        partial.extend(f"{structure} of {case} ({raters})" for structure, raters in consensus.fewest.items())

    pool.in_turn(one, list(cases.items()), write)
    if not rows:
        raise nothing_done("No case could be fused.", problems)
    table = pl.DataFrame(rows, ["case", "file", "raters", "labelled", "tied"], orient="row")
    if partial:
        cause = f"Not every rater has a file for {some(partial, 3)}."
        problems.append(Problem("warning", cause, "Those who have one decide. An empty mask would vote against it."))
    if tied := table["tied"].sum():
        cause = f"The vote is tied in {tied:,} of the {table['labelled'].sum():,} voxels that were labelled."
        problems.append(Problem("warning", cause, "The lowest label wins there, and so the background if it can."))
    return output(table, problems)


def _raters_by_case(paths: list[Path], problems: list[Problem]) -> Mapping[str, list[CaseFiles]]:
    found = {path: truth_cases(path) for path in paths}
    problems += [problem for _, doubts in found.values() for problem in doubts]
    if all(map(is_single, paths)):  # their names are the raters'
        files = [own for cases, _ in found.values() for own in cases.values()]
        return {next(iter(found[paths[0]][0])): files}
    names = in_order({case for cases, _ in found.values() for case in cases})
    by_case = {name: [cases[name] for cases, _ in found.values() if name in cases] for name in names}
    if all(len(files) == 1 for files in by_case.values()):
        raise InputError(f"No two raters share a case: {some(names, 4)}.", "Name each case alike in every folder.")
    for path, (cases, _) in found.items():
        if lacking := [name for name in names if name not in cases]:
            cause = f"{path} lacks {count(len(lacking), 'case')}: {some(lacking, 3)}."
            problems.append(Problem("warning", cause, "The other raters decide those, even if it is only one."))
    return by_case
