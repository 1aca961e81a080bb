"""Comparing raters with one another, and algorithms with them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from fairmark.api.claim import Claim, files_to_write
from fairmark.api.scoring import make_task
from fairmark.core.errors import InputError, Message
from fairmark.core.ranking_rules import MARGIN_MEANS, RankingRules, check_positive
from fairmark.io.arguments import PathLike, as_path, is_path, warn
from fairmark.io.submissions import name_submissions
from fairmark.parallel.executor import Progress, make_executor
from fairmark.ranking.claims.panel import Panel
from fairmark.report.claims.raters import RaterReport
from fairmark.tasks import driver
from fairmark.tasks.base import AnyTask
from fairmark.tasks.custom_metrics import MetricsArgument, read_metrics
from fairmark.tasks.raters import score_in_turn


def compare_raters(
    task: str | type[AnyTask],
    raters: Any,
    submissions: Any = None,
    *,
    metrics: MetricsArgument | None = None,
    margin: float | None = None,
    cases: PathLike | None = None,
    group: str | None = None,
    seed: int = 0,
    out: PathLike | Iterable[PathLike] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Claim:
    """Measure how well raters agree, and test whether algorithms agree with the raters just as well.

    Args:
        task: As for `score`.
        raters: Each rater's annotations of the same cases, in the same format as a ground truth. Give a list of paths,
            or a dict by name.
        submissions: The algorithms' predictions, as for `score`.
        metrics: The metric to compare by. If you give several, the first is compared.
        margin: Also test each algorithm for non-inferiority and equivalence to the average rater, with this margin.
        cases: A table of the cases to use. Another column can name each case's patient.
        group: As for `score`.
        seed: The random seed for the bootstrap.
        out: Files to write: an .html page, or a .pdf or .svg figure.
        options: The task's options.

    Raises:
        InputError: The input cannot be used. A less serious problem issues an `InputWarning`, and is kept in
            `problems`.
    """
    chosen, named, rules = make_task(task, "score", options), _named(raters), RankingRules(group=group, seed=seed)
    if margin is not None:
        check_positive("margin", margin, MARGIN_MEANS)
        if submissions is None:
            raise InputError(
                Message("{margin} is for algorithms, and none is given."), Message("Add {submission} PATH.")
            )
    paths = files_to_write(out, named.values())
    first = next(iter(named.values()), None)
    job = driver.make_job(
        first,
        () if submissions is None else chosen.name_inputs(first, submissions)[1],
        metrics=read_metrics(metrics, chosen),
        cases=cases,
        group=group,
        executor=make_executor(jobs, progress),
    )
    rated = score_in_turn(chosen, named, job)
    counts_all = job.submissions and chosen.silence_is_an_answer and chosen.rater_metrics()
    note = "Raters give no scores, so give only the answers that an algorithm would report." if counts_all else ""
    panel = Panel(rated.raters, rated.algorithms, rules, margin)
    claim = Claim(RaterReport(panel).statement(chosen.from_raters(list(rated.raters.values())), note), rated.problems)
    for path in paths:
        claim.save(path)
    warn(claim.problems)
    return claim


def _named(raters: Any) -> dict[str, Any]:
    if isinstance(raters, Mapping):
        return {str(name): as_path(given) for name, given in raters.items()}
    listed = [raters] if is_path(raters) or not isinstance(raters, Iterable) else list(raters)
    if not all(map(is_path, listed)):
        return {f"rater {number}": as_path(given) for number, given in enumerate(listed, 1)}
    named = {}
    for rater in name_submissions(listed):
        if len(rater.parts) > 1:
            raise InputError(f"The rater {rater.name} is several paths.", "Give one file or folder for each rater.")
        named[rater.name] = rater.parts[""]
    return named
