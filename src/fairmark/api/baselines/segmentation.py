"""Making label maps from atlases."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairmark.api.baselines.output import BaselineOutput, check_whole, nothing_done, output
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.names import look_alikes, paired
from fairmark.io.arguments import PathLike
from fairmark.io.locking import locked
from fairmark.io.sources import File, is_single
from fairmark.io.volumes.scans import open_scan, scans_in
from fairmark.io.volumes.writing import LabelFolder
from fairmark.parallel.executor import Executor, Progress, make_executor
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
    """Segment scans by multi-atlas registration.

    The result's table has each `case`, its `file`, the `atlases` that were used, and the `seconds` taken.

    Args:
        scans: A file, folder or zip of the scans to segment.
        images: The scans of the atlases.
        labels: The labels of the atlases, in any layout that a ground truth can have.
        out: The folder for the submission.
        atlases: How many of the most similar atlases are registered to each scan.
        voxels: A larger scan is shrunk to about this many voxels. Its labels are still written on its original grid.
        jobs: The number of threads.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of scans segmented so far, and the total.

    Raises:
        InputError: No atlas or no scan can be used. If only some atlases or scans fail, each is issued as InputWarning
            and kept in the result's `problems`.
    """
    from fairmark.baselines import registration
    from fairmark.baselines.segmentation.atlases import Atlas, MultiAtlas, Segmented, unlike_in_size

    check_whole("--atlases", atlases)
    check_whole("--voxels", voxels, 1_000)
    executor, inputs = make_executor(jobs, progress, scheduler), [Path(scans), Path(images), Path(labels)]
    options = {"method": "multi-atlas", "atlases": int(atlases), "voxels": int(voxels)}
    with locked(out):
        folder, quiet = LabelFolder(Path(out), inputs, options), Executor(executor.jobs)
        new, problems = scans_in(Path(scans))
        pairs = _atlas_files(Path(images), Path(labels), problems)

        def read(case: str) -> Atlas | Problem:
            try:
                return Atlas.read(case, open_scan(pairs[case][0]), pairs[case][1], voxels)
            except InputError as error:
                return Problem.lost(case, error)

        found = quiet.map(read, list(pairs))
        usable = [atlas for atlas in found if isinstance(atlas, Atlas)]
        unread = [problem for problem in found if isinstance(problem, Problem)]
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
            problems.append(Problem("warning", cause, "Remove any atlas that has not been labelled."))
        method, rows = MultiAtlas(usable, atlases, voxels), []

        def one(scan: tuple[str, File], threads: Executor) -> tuple[Segmented, float] | Problem:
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

        executor.in_turn(one, list(new.items()), write, within=registration.one_thread)
    if not rows:
        raise nothing_done("No scan could be segmented.", problems)
    unread = [replace(problem, cause=f"The atlas {problem.case} is left out: {problem.cause}") for problem in unread]
    return output(pl.DataFrame(rows, ["case", "file", "atlases", "seconds"], orient="row"), unread + problems)


def _atlas_files(images: Path, labels: Path, problems: list[Problem]) -> dict[str, tuple[File, CaseFiles]]:
    (scans, warnings), (drawn, others) = scans_in(images), truth_cases(labels)
    if is_single(images) and is_single(labels):
        drawn = dict(zip(scans, drawn.values(), strict=True))
    scan_files = {str(file) for file in scans.values()}
    if twice := [file for case in drawn.values() for file in case.all() if str(file) in scan_files]:
        raise InputError(f"{twice[0]} is among both --images and --labels.", "Keep the two in separate folders.")
    pairs = {case: (file, drawn[case]) for case, file in scans.items() if case in drawn}
    bare, stray = [case for case in scans if case not in drawn], [case for case in drawn if case not in scans]
    twins = look_alikes(stray, bare)
    mend = "Give a scan and its labels the same name" + (f": there is {paired(twins)}." if twins else ".")
    if not pairs:
        raise InputError(f"No scan in {images} ({some(bare, 2)}) has labels in {labels} ({some(stray, 2)}).", mend)
    problems += warnings + others
    for cases, cause in ((bare, f"{labels} has no labels"), (stray, f"{images} has no scan")):
        if cases:
            problems.append(
                Problem("warning", f"{cause} for {some(cases, 3)}, so those are not used as atlases.", mend)
            )
    return pairs
