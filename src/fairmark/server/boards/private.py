"""A team can compare any two of its entries, and organisers any two entries, including private ones.

A worker computes these comparisons on request, one at a time. Their p-values are not corrected for multiple
comparisons. If the phase ranks by `rank-then-mean` or `test-then-rank`, they compare means instead.

Like any score, a comparison reveals a little about the hidden cases. So a team can compare 3 pairs for each of its
scored submissions in the phase. One request covers every target, stratum and metric, and reading it again is free. If
the results are scored again, ask again: the same pair does not count twice.

A comparison has rounded values over the same cases as the leaderboard, and names no case. In a final phase, only
organisers see comparisons before `reveal`.
"""

from __future__ import annotations

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from fairmark.core.errors import count
from fairmark.io.checksums import key_of
from fairmark.server import queue
from fairmark.server.models import Comparison, Job, Phase, Submission, Team
from fairmark.server.refusals import RefusedError

# Each comparison tells a little more about the hidden cases. So their number grows with the quota that a team has
# spent, and not with its square.
PAIRS_A_SUBMISSION = 3


def _asked_by(team: Team | None, phase: Phase) -> QuerySet[Comparison]:
    """Organisers have no team, and share theirs."""
    return phase.comparisons.filter(team=team)


def _key(phase: Phase, pair: Sequence[Submission]) -> str:
    return key_of(phase.metadata, phase.scoring.ranking, sorted(entry.result_id or 0 for entry in pair))


def find(team: Team | None, phase: Phase, pair: Sequence[Submission]) -> Comparison | None:
    """Of the pair's present results, under the phase's present rules."""
    return _asked_by(team, phase).filter(key=_key(phase, pair)).select_related("job").first()


@transaction.atomic
def ask(team: Team | None, phase: Phase, pair: Sequence[Submission]) -> None:
    """Asking again changes nothing, unless the job has failed."""
    earlier = find(team, phase, pair)
    if earlier and not earlier.has_failed:
        return
    if _asked_by(team, phase).filter(job__state__in=Job.OPEN).exists():
        raise RefusedError(429, "Another comparison of yours is still being computed. Try again when it is done.")
    first, second = sorted(pair, key=lambda entry: entry.pk)
    if team:
        _check_allowance(team, phase, (first.pk, second.pk), earlier)
    assert first.result and second.result
    results = {"first": first.result, "second": second.result}
    comparison = earlier or Comparison(phase=phase, team=team, key=_key(phase, pair), **results)
    comparison.job, comparison.requests = queue.add_job(phase, Job.Kind.COMPARE), comparison.requests + 1
    comparison.save()


def _check_allowance(team: Team, phase: Phase, pair: tuple[int, int], failed: Comparison | None) -> None:
    """A pair counts once, however often the organisers have it scored again."""
    if failed and failed.requests > 1:
        raise RefusedError(409, "The server has twice failed to compare these two. The organisers can see why.")
    compared = {*_asked_by(team, phase).values_list("first__submission", "second__submission"), pair}
    most = PAIRS_A_SUBMISSION * team.submissions.filter(phase=phase, result__isnull=False).count()
    if len(compared) > most:
        raise RefusedError(
            429,
            f"Your team has compared {count(most, 'pair')} in this phase, which is {PAIRS_A_SUBMISSION} for each "
            "scored submission. That is the limit. You can still read those comparisons.",
        )
