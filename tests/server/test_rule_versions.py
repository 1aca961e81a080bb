"""A phase that an earlier release has scored keeps its rules, until its truth or its scoring changes."""

from tests.challenges import CASES, organs, segmentations
from tests.sites import drain_queue, entrant, load
from tests.support import pack, save

# isort: split
from fairmark.server.models import Phase

SCORING = 'metrics = ["recall"]\nabsent = "penalise"'


def spleen_recall(user, submission):
    rows = user.read(f"/submissions/{submission['id']}/cases.csv").splitlines()
    return [row.split(",")[3] for row in rows if row.startswith("ct_1,2,")]


def test_recall_on_a_healthy_case_stays_0_until_the_scoring_changes():
    segmentations(folder="c/truth")
    save(f"c/truth/{CASES[0]}.nii.gz", organs(labels=(1,)))
    load(scoring=SCORING, phase="", top="case_scores = true")
    phase = Phase.objects.get()
    del phase.stored_scoring["rules_version"]  # as the first release stored it
    phase.save()
    ada = entrant()
    first = ada.score(pack("a.zip", segmentations()))
    assert load(scoring=SCORING, phase='title = "New"', top="case_scores = true") == ["test: its scores are unchanged."]
    second = ada.score(pack("b.zip", segmentations(1)))
    assert spleen_recall(ada, first) == spleen_recall(ada, second) == ["0.0"]
    load(scoring='metrics = ["recall"]', phase="", top="case_scores = true")
    drain_queue()
    assert spleen_recall(ada, first) == [""]
