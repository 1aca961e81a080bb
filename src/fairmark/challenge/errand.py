"""The work that a site does in a process of its own: all that reads an entrant's files, or takes long.

It reads one line of JSON, and writes its answer to the file that this names. It ends as soon as its standard input
closes, so it cannot outlive its worker.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairmark.challenge.spec import Phase, Scoring
from fairmark.core.errors import ClusterError, InputError, InputWarning, WorkerDiedError


def answer(order: Mapping[str, Any]) -> dict[str, Any]:
    scoring = Scoring.stored(order["scoring"])
    try:
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            return _ERRANDS[order["errand"]](scoring, order)
    except InputError as error:
        is_outage = isinstance(error, ClusterError) and not isinstance(error, WorkerDiedError)
        return {"outage": error.cause} if is_outage else {"fault": str(error)}


def _grade(scoring: Scoring, order: Mapping[str, Any]) -> dict[str, Any]:
    from fairmark.challenge.grading import grade

    paths = Path(order["upload"]), Path(order["out"])
    return grade(scoring, order["name"], *paths, unpacked=order["unpacked"], scheduler=order.get("scheduler"))


def _unpack(scoring: Scoring, order: Mapping[str, Any]) -> dict[str, Any]:
    from fairmark.challenge.code.unpacking import unpacked

    return unpacked(scoring, Path(order["upload"]), order["base"], Path(order["out"]), order["unpacked"])


def _grade_output(scoring: Scoring, order: Mapping[str, Any]) -> dict[str, Any]:
    from fairmark.challenge.code.output import grade_output

    output, out = Path(order["output"]), Path(order["out"])
    return grade_output(scoring, order["name"], output, order["cases"], order["failed"], out, order["scheduler"])


def _pool(scoring: Scoring, order: Mapping[str, Any]) -> dict[str, Any]:
    from fairmark.challenge.judging.pool import pooled

    return {"pairs": pooled(scoring, order["runs"], order["cases"], order["depth"], Path(order["out"]))}


def _try_truth(scoring: Scoring, order: Mapping[str, Any]) -> dict[str, Any]:
    from fairmark.challenge.trial import try_phase

    return {"facts": try_phase(Phase("", "", scoring)).facts}


def _rank(scoring: Scoring, order: Mapping[str, Any]) -> dict[str, Any]:
    from fairmark.challenge.ranking import ranking_of, read_scores

    scores = {folder: read_scores(Path(folder)) for folder in set().union(*order["boards"].values())}
    tables = {
        key: ranking_of(scoring, [scores[own] for own in folders]).table() for key, folders in order["boards"].items()
    }
    return {"boards": {key: {"columns": table.columns, "rows": table.rows()} for key, table in tables.items()}}


_ERRANDS = {own.__name__[1:]: own for own in (_grade, _unpack, _grade_output, _pool, _try_truth, _rank)}


def _end_with_the_worker() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    given = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    Path(given["answer"]).write_text(json.dumps(answer(given), allow_nan=False))
    sys.stderr.flush()
    os._exit(0)  # an organiser's metric may have left threads behind
