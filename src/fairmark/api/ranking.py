"""Ranking scores, and writing a result's report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairmark.api.outcome import Ranking
from fairmark.core.bins import Edges, read_by, with_bins
from fairmark.core.errors import InputError, Message, Problem
from fairmark.core.metric_names import MetricNames
from fairmark.core.ranking_rules import RankingRules, over_protocol
from fairmark.core.scores import Scores, protocol_ranking
from fairmark.core.strata import choose_strata
from fairmark.io import results
from fairmark.io.arguments import PathLike, listing, texts, warn
from fairmark.io.locking import locked
from fairmark.io.scores.cells import AS_FRACTIONS
from fairmark.io.scores.foreign import Hints
from fairmark.io.scores.inputs import Inputs, read_inputs
from fairmark.io.scores.stored import read_record, read_result
from fairmark.ranking.checks import check_test, ranking_warnings
from fairmark.ranking.claims.subgroups import choose_columns, columns_of_cases
from fairmark.ranking.gathering import Gatherer
from fairmark.ranking.standings import Standings
from fairmark.tasks import built_in_catalogues, catalogue_of, task_of


def rank(
    scores: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    by: str | Iterable[str] | None = None,
    tie: float | None = None,
    cutoff: float | None = None,
    scheme: str | None = None,
    mean_rank: str | Iterable[str] | None = None,
    tie_break: str | Iterable[str] | None = None,
    shared_rank: str | None = None,
    like: PathLike | None = None,
    test: str = "randomisation",
    against: str | None = None,
    margin: float | None = None,
    subgroups: bool = False,
    group: str | None = None,
    repeats: str | None = None,
    worst: float | Mapping[Any, float] | None = None,
    partial: bool = False,
    empty: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    seed: int = 0,
    resamples: int = 2000,
    interval: str = "guarded",
    out: PathLike | None = None,
) -> Ranking:
    """Rank algorithms, with confidence intervals and significance tests.

    Args:
        scores: A `Scores`, a Polars or pandas data frame, or a path: a result folder, a table, nnU-Net's summary.json
            or the output of trec_eval -q. You can also give a list of these, or a dict of them by name. For several
            training runs of an algorithm, give a list under its name.
        metrics: The metrics to rank by, or the metric that a table holds. The first decides the ranking, and the
            default is all. If fairmark does not know a metric, add its direction: "runtime:lower".
        by: Metadata columns (strata) to rank within, in addition to all cases. The default is those used for scoring.
            Numbers are put into bins: "age=40,60" sets the edges, and "age=each" keeps every value.
        tie: Count every algorithm within this distance of the best as a winner.
        cutoff: Mark a value worse than this as not successful.
        scheme: "mean", "median", "rank-then-mean" or "test-then-rank". The default is the protocol's, or else "mean".
        mean_rank: Order the algorithms by their mean rank over these metrics. "dice:2" gives a metric twice the weight.
        tie_break: Break ties in the mean rank with a metric, or with a metric on one target, such as "dice:tumour".
        shared_rank: The rank that equal values get in the mean rank: the "mean" of their ranks, or the "best".
        like: Rank as this protocol does. Give its name or its file. The default is the protocol that the scores
            followed, unless `metrics` is given.
        test: "randomisation", "wilcoxon" or "t"; or "delong", for the AUROC of a classifier.
        against: Test each algorithm against this baseline only.
        margin: Also test each algorithm for non-inferiority and equivalence to that baseline, with this margin in the
            first metric's unit.
        subgroups: Look for gaps between subgroups. It uses the columns of `by`, or else all that describe the cases.
        group: Treat cases with the same value in this column as one unit in confidence intervals and tests. The default
            is a column that names the patient or subject. With "case", each case is its own unit.
        repeats: The column that identifies an algorithm's training runs, or "none". The default is a column called seed
            or repeat.
        worst: The value that a missing value or a failed distance counts as, if the metric has no worst value. Give a
            number, or a dict by metric.
        partial: Leave missing values out instead of counting them as the worst value.
        empty: What an empty Dice or IoU in a table means where the other algorithms have 0: "absent" if there was
            nothing to find, or "missing" if there was no prediction. Without it, the table must show which.
        cases: A table of the cases to rank on, with metadata in other columns. It can list more cases than were scored.
        algorithms: A table of the algorithms to rank, with metadata in other columns.
        seed: The random seed for the bootstrap and the randomisation test.
        resamples: The number of bootstrap resamples.
        interval: The kind of confidence interval: "guarded", which accounts for small samples and rare failures, or
            "percentile", the plain bootstrap interval.
        out: A folder to write the result and its report to.

    Raises:
        InputError: The input cannot be used. A less serious problem issues an `InputWarning`, and is kept in
            `problems`.
    """
    strata, edges = read_by(texts(by))
    lists_given = {"mean_rank": tuple(texts(mean_rank)) or None, "tie_break": tuple(texts(tie_break)) or None}
    given: dict[str, Any] = {"tie": tie, "cutoff": cutoff, "scheme": scheme, "shared_rank": shared_rank, **lists_given}
    given = over_protocol(_ranking_of(like), {key: value for key, value in given.items() if value is not None})
    # The tie-break may belong to a mean rank that only the scores will tell.
    early = {key: value for key, value in given.items() if key != "tie_break" or "mean_rank" in given}
    rules = RankingRules(
        by=tuple(strata),
        test=test,
        against=against,
        margin=margin,
        group=group,
        seed=seed,
        resamples=resamples,
        interval=interval,
        **early,
    )
    if out is not None:
        results.check_destination(Path(out))
    asked = texts(metrics)
    names = MetricNames(built_in_catalogues(), [*asked, *rules.deciding_metrics] if asked else [], catalogue_of)
    worsts: dict[str | None, float] = (
        {None: worst} if worst is not None and not isinstance(worst, Mapping) else dict(worst or {})
    )
    lists = listing(cases, "case"), listing(algorithms, "algorithm")
    with locked(out):
        inputs = read_inputs(scores, Hints(names, has_worst=bool(worsts), by=rules.by, group=group, repeats=repeats))
        names.complete([metric for part in inputs.parts if part.by_fairmark for metric in part.scores.metrics])
        gatherer = Gatherer(names, worsts, partial, *lists, empty=empty, repeats=repeats)
        collections, problems = gatherer.gather(inputs.parts)
        collections = [with_bins(collection, rules.by, edges) for collection in collections]
        stored_by = dict.fromkeys(name for collection in collections for name in collection.by)
        given = given if asked or like else over_protocol(protocol_ranking(collections), given)
        rules = replace(rules, metrics=gatherer.ranked_metrics(collections), by=rules.by or tuple(stored_by), **given)
        refuse_points("margin", margin, problems)
        if subgroups:
            collections, rules, passed_over = _with_subgroups(collections, rules, strata, edges)
            problems += passed_over
        standings = Standings(collections, rules)
        check_test(standings)
        listed = [Path(found.source) for found in lists if found]
        # A lone result that is ranked whole can be written over itself, as nothing of it is lost.
        kept = [] if inputs.lone_record and not listed else inputs.files
        ranking = Ranking(
            standings, (*problems, *ranking_warnings(standings)), lambda: _origin(inputs, gatherer, listed), kept
        )
        if out is not None:
            ranking.save(out)
    warn(ranking.problems)
    return ranking


def refuse_points(option: str, size: float | None, problems: Iterable[Problem]) -> None:
    """Beside a table in per cent, 0.5 is likelier half a point than 50."""
    if size is not None and size >= 0.2 and any(problem.mend == AS_FRACTIONS for problem in problems):
        cause = Message(f"{{{option}}} {{:g}} would be {{:g}} points of the scores in per cent.", size, 100 * size)
        raise InputError(cause, f"Give it as a fraction: {size / 100:g} for {size:g} points.")


def _with_subgroups(
    collections: list[Scores], rules: RankingRules, named: Sequence[str], edges: Edges
) -> tuple[list[Scores], RankingRules, list[Problem]]:
    named = choose_strata(named, dict.fromkeys(name for scores in collections for name in scores.strata))
    binned = [with_bins(scores, named or set(columns_of_cases(scores)) - {*rules.by}, edges) for scores in collections]
    columns, passed_over = choose_columns(binned, named, rules.group)
    problems = [
        Problem("warning", Message("{subgroups} passes over {}: {}.", name, reason), "The other columns are used.")
        for name, reason in passed_over.items()
    ]
    return binned, replace(rules, subgroups=columns), problems


def _ranking_of(like: PathLike | None) -> Mapping[str, Any]:
    if not like:
        return {}
    from fairmark.tasks.protocols import load_protocol

    if not (protocol := load_protocol(like)).ranking:
        raise InputError(f"The protocol {protocol.name} states no ranking.", Message("Leave out {like}."))
    return protocol.ranking


def _origin(inputs: Inputs, gatherer: Gatherer, lists: list[Path]) -> dict[str, object]:
    """Results hand on where their own scores came from, so that their cases can still be viewed."""
    scored = inputs.scored_files(gatherer.members)
    return scored | {
        "inputs": [*scored["inputs"], *results.hashes([*([] if inputs.lone_record else inputs.files), *lists])]
    }


def write_report(folder: PathLike, *, images: PathLike | None = None, figures: str | None = None) -> Path:
    """Rebuild a result folder's report.html with the same ranking rules, and return its path.

    Args:
        folder: A result folder, written with `out`.
        images: The scans or pictures. The report draws the worst cases over them.
        figures: "svg" or "pdf", to also save every figure in the subfolder report-figures.
    """
    if figures not in (None, "svg", "pdf"):
        raise InputError(f"--figures cannot be '{figures}'.", "Choose svg or pdf.")
    home = Path(folder)
    record = read_record(home)
    names = MetricNames(built_in_catalogues(), (), catalogue_of)
    collections = [part.scores for part in read_result(home, record, names)]
    problems: list[Problem] = []
    if images is not None:
        if not any(scores.pictures for scores in collections):
            raise InputError(f"{home} holds no picture of a case to show over --images.", "Leave the option out.")
        for place, scores in enumerate(collections):
            if task := task_of(scores.task):
                pictures, found = task.over_images(scores.pictures, Path(images))
                collections[place], problems = replace(scores, pictures=tuple(pictures)), problems + found
    from fairmark.report.page import Report

    report = Report(Standings(collections, _stored_rules(home, record, collections[0].by)))
    results.write_report(home, report.html(), report.files(figures) if figures else ())
    warn(problems)
    return home / "report.html"


def _stored_rules(folder: Path, record: Mapping[str, Any], by: tuple[str, ...]) -> RankingRules:
    try:
        rules = RankingRules.from_json({"by": by, **record.get("ranking", {})})
        return replace(rules, metrics=tuple(rules.metrics), by=tuple(rules.by), subgroups=tuple(rules.subgroups))
    except (TypeError, InputError) as error:
        cause = f"{folder / 'run.json'} holds a ranking's options that cannot be used ({error})."
        raise InputError(cause, "Rank again: fairmark rank DIR --out DIR.") from None
