"""Marking round lesions in scans."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.api.baselines.output import BaselineOutput, check_whole, nothing_done, output
from fairmark.baselines.detection import SIGNS, BlobRules, find_blobs
from fairmark.core.errors import InputError, Problem, some
from fairmark.io.arguments import PathLike
from fairmark.io.locking import locked
from fairmark.io.records import write_csv
from fairmark.io.single_file import check_file, write_file
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.scans import open_scan, scans_in
from fairmark.parallel.executor import Progress, make_executor
from fairmark.tasks.detection.masks import masks_by_scan

_NUMBERS = ("r", "a", "s", "diameter", "score")  # these headings state the coordinate system
_WIDEST = 32  # times the smallest diameter; the time grows with it


def detect(
    scans: PathLike,
    *,
    masks: PathLike | None = None,
    labels: int | Iterable[int] = (),
    diameters: Sequence[float] = (8, 32),
    contrast: str = "both",
    min_score: float = 4,
    top: int = 50,
    site: str | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> BaselineOutput:
    """Mark the round lesions in each scan.

    The result's table is the submission, with `case`, `r`, `a`, `s`, `diameter` and `score`.

    Args:
        scans: A file, folder or zip.
        masks: A mask of the organ for each scan, named after the scan. Without masks, the whole scan is searched.
        labels: The labels in the masks that belong to the organ. Default: all.
        diameters: The diameters of the smallest and the largest lesion, in mm.
        contrast: Whether lesions are "dark" or "bright" compared with the organ, or "both".
        min_score: The lowest score that gets a mark, in units of the organ's noise.
        top: The most marks in one scan.
        site: A name, such as "liver", to write in the column `site` of every mark.
        out: A CSV file to write the submission to.
        jobs: The number of threads.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of scans searched so far, and the total.

    Raises:
        InputError: No scan can be searched. If only some scans fail, each is issued as InputWarning and kept in the
            result's `problems`.
    """
    rules, executor = _rules(labels, diameters, contrast, top, min_score), make_executor(jobs, progress, scheduler)
    if rules.labels and masks is None:
        raise InputError("--label chooses a label of the masks, but no masks are given.", "Add --masks DIR.")
    if out is not None:
        check_file(Path(out), (".csv", ".csv.gz"), [scans, masks])
    files, problems = scans_in(Path(scans))
    cases = list(files)
    found_masks = {} if masks is None else masks_by_scan(Path(masks), cases, set(map(str, files.values())))
    organs = {cases[number]: file for number, file in found_masks.items()}
    if same := [file for case, file in organs.items() if str(file) == str(files[case])]:
        raise InputError(f"{same[0]} is both a scan and its mask.", "Keep the two in separate folders.")

    def search(case: str) -> pl.DataFrame | Problem:
        try:
            if masks is not None and case not in organs:
                raise InputError(f"{masks} has no mask for {case}.", f"Add one called {case}.nii.gz.")
            marks = find_blobs(open_scan(files[case]), open_volume(organs[case]) if organs else None, rules)
        except InputError as error:
            return Problem.lost(case, error)
        # A row without numbers says that the scan was searched.
        numbers = pl.DataFrame(marks.round(4) if len(marks) else np.full((1, 5), np.nan), _NUMBERS, orient="row")
        return numbers.fill_nan(None).select(pl.lit(case).alias("case"), pl.all())

    with locked(out):
        found = executor.map(search, cases, portable=True)
        problems += [outcome for outcome in found if isinstance(outcome, Problem)]
        if not (tables := [outcome for outcome in found if isinstance(outcome, pl.DataFrame)]):
            raise nothing_done("No scan could be searched.", problems)
        table = pl.concat(tables)
        if site:
            table = table.with_columns(site=pl.when(pl.col("score").is_not_null()).then(pl.lit(site)))
        if out is not None:
            write_file(Path(out), lambda stream: write_csv(stream, table.columns, table.iter_rows()))
    return output(table, problems)


def _rules(
    labels: int | Iterable[int], diameters: Sequence[float], contrast: str, top: int, min_score: float
) -> BlobRules:
    chosen = list(labels) if isinstance(labels, Iterable) else [labels]
    for label in chosen:
        check_whole("--label", label)
    check_whole("--top", top)
    if not 0 <= min_score < np.inf:
        raise InputError(f"--min-score cannot be {min_score}.", "Give a number of 0 or more.")
    if contrast not in SIGNS:
        raise InputError(f"--contrast cannot be '{contrast}'.", f"Choose among {some(SIGNS)}.")
    sizes = np.ravel(diameters).astype(float)
    if not (len(sizes) in (1, 2) and 0 < sizes[0] <= sizes[-1] <= min(_WIDEST * sizes[0], 1_000)):
        raise InputError(
            f"--diameters cannot be {','.join(f'{size:g}' for size in sizes)}.",
            f"Give the smallest and the largest diameter in mm, such as 8,32. "
            f"The largest can be at most {_WIDEST} times the smallest, and at most 1,000.",
        )
    return BlobRules((sizes[0], sizes[-1]), contrast, chosen, top, min_score)
