"""A false mark costs wherever it is, and entries with and without scores meet on equal terms."""

import numpy as np
import pytest

import fairmark
from fairmark import InputError
from fairmark.core.inputs import Submission
from fairmark.tasks.detection.task import Detection
from fairmark.tasks.driver import make_job
from tests.points import counts, detect, fates, table
from tests.support import at, boxes, column, command, hosted, said, save

SICK = {f"c{n}": [(10, 10, 10, 10)] for n in range(4)}
HEALTHY = {f"h{n}": [] for n in range(4)}
FOUND = {scan: [(10, 10, 10, 0.9)] for scan in SICK}
SPRAYED = {scan: [(90, 0, 0, 0.95)] * 2 for scan in HEALTHY}


def as_table(name, side, fourth):
    rows = [",".join(map(str, (scan, *point))) for scan, points in side.items() for point in points]
    return table(name, f"case,x,y,z,{fourth}", *rows)


def as_folder(name, side, fourth="score"):
    for scan, points in side.items():
        file = table(f"{name}/{scan}.csv", f"x,y,z,{fourth}", *(",".join(map(str, point)) for point in points))
    return file.parent


def deciding(scores):
    """The deciding metric, and each algorithm's value of it."""
    return str(scores.metrics[0]), {
        name: scores.value(str(scores.metrics[0]), algorithm=name) for name in scores.algorithms
    }


@pytest.mark.parametrize("form", [as_table, as_folder, lambda name, side, fourth: side])
def test_marks_in_scans_that_the_truth_lacks_are_refused_until_the_scans_are_listed(form):
    truth, teams = (
        as_table("truth.csv", SICK, "diameter"),
        {"careful": FOUND, "spray": form("spray", FOUND | SPRAYED, "score")},
    )
    with pytest.raises(InputError, match=r"spray names 4 scans that the truth does not list.* 8 marks .*--cases"):
        detect(truth, teams)
    # The spray reaches its first lesion at one false positive a scan.
    scores = detect(truth, teams, cases=table("cases.csv", *SICK, *HEALTHY))
    assert deciding(scores) == ("cpm", {"careful": 1, "spray": pytest.approx(4 / 7)})


def test_the_command_refuses_them_with_exit_2():
    files = as_table("truth.csv", SICK, "diameter"), as_table("spray.csv", FOUND | SPRAYED, "score")
    for verb in ("score", "check"):
        result = command(verb, "detection", *files)
        assert (result.exit_code, "--cases" in result.stdout + result.stderr) == (2, True)


def test_a_truth_may_name_its_healthy_scans_itself():
    scores = detect(as_folder("truth", SICK | HEALTHY, "diameter"), FOUND | SPRAYED)
    assert (counts(scores), said(scores)) == ((4, 8, 0), "")


def test_invented_scans_do_not_lower_the_false_positives_a_scan():
    marks = FOUND | {"c0": [(10, 10, 10, 0.9), (90, 0, 0, 1)]}
    with pytest.raises(InputError, match="--cases"):
        detect(SICK, marks | HEALTHY)
    assert detect(SICK, marks | HEALTHY, cases=table("cases.csv", *SICK)).value("cpm") == pytest.approx(6 / 7)


def test_unlisted_scans_without_marks_change_nothing_where_there_is_no_curve():
    assert counts(detect(SICK, {"c0": [(10, 10, 10)]} | HEALTHY)) == (1, 0, 3)


def test_an_extension_does_not_make_another_scan():
    marks = {"c0.mhd": [(10, 10, 10)], "c0.nii.gz": [(90, 0, 0)], "h0.nrrd": [(90, 0, 0)]}
    assert counts(detect({"c0.nii.gz": SICK["c0"]}, marks, cases=table("cases.csv", "c0", "h0.mha"))) == (1, 2, 0)


@pytest.mark.parametrize("spelling", ["H0", "h_00", "h0.npy", "images/h0"])
def test_misspelling_a_healthy_scan_does_not_shed_its_marks(spelling):
    with pytest.raises(InputError, match=r"spells scans differently from cases\.csv"):
        detect(SICK, FOUND | {spelling: [(90, 0, 0, 1)]}, cases=table("cases.csv", *SICK, "h0"))


def test_with_a_list_the_scans_of_another_split_are_left_out():
    scores = detect(SICK, FOUND | {"train_0": [(90, 0, 0, 1)]}, cases=table("cases.csv", *SICK, "test_0"))
    assert counts(scores) == (4, 0, 0)


def on_a_site(truth, marks, **flags):
    job = make_job(truth, [Submission("it", {"": marks})], metrics="tp,fp,fn")
    return hosted(Detection(**flags), job)


def test_on_a_site_the_truths_scans_are_the_list_and_no_entrant_learns_of_the_others():
    scores = on_a_site(SICK, FOUND | SPRAYED)
    assert (counts(scores), [problem.safe for problem in scores.problems]) == ((4, 0, 0), [False])
    assert counts(on_a_site({s: [(50, 50, 9, 4)] for s in "ab"}, {s: [(-50, -50, 9)] for s in "ab"})) == (0, 2, 2)


def test_a_phase_under_the_first_rules_scores_as_it_did():
    truth = table("truth.csv", "case,x,y,z,class", "a,0,0,0,1", "a,50,0,0,0", "b,0,0,0,1")
    marks = table("marks.csv", "case,x,y,z", "a,0,0,0", "b,90,0,0", "b,x,0,0")
    assert counts(on_a_site(truth, marks, rules_version=1)) == (1, 0, 2)
    assert counts(on_a_site(truth, marks)) == (1, 1, 1)


def test_a_phase_under_the_first_rules_reads_its_truth_as_it_did():
    table("truth/lesions.csv", "case,x,y,z,diameter,x_mm,y_mm,z_mm,diameter_mm", "a,1,1,1,4,30,30,30,8")
    truth = table("truth/boxes.csv", "x1,y1,z1,x2,y2,z2", "0,0,0,2,2,2").parent
    assert counts(on_a_site(truth, {"a": [(1, 1, 1)]}, rules_version=1)) == (1, 0, 0)


CANDIDATES = {scan: [(10, 10, 10, 0.99), *[(90, 0, 0, 0.01)] * 10] for scan in SICK}


@pytest.mark.parametrize("score", [(0.9,), ()])
def test_a_complete_candidate_list_beats_half_an_answer(score):
    teams = {"half": {scan: [(10, 10, 10, *score)] for scan in ("c0", "c1")}, "candidates": CANDIDATES}
    scores = detect(SICK, teams)
    assert deciding(scores) == ("cpm", {"half": 1 / 2, "candidates": 1})
    assert column(fairmark.rank(scores), "rank") == {"candidates": 1, "half": 2}


@pytest.mark.parametrize("order", [1, -1])
def test_results_that_were_scored_apart_are_ranked_by_the_curve(order):
    detect(SICK, {"half": {scan: [(10, 10, 10)] for scan in ("c0", "c1")}}, out="answers")
    detect(SICK, {"candidates": CANDIDATES}, out="scores")
    ranking = fairmark.rank(["answers", "scores"][::order])
    assert (set(ranking.table()["metric"]), column(ranking, "value")) == ({"cpm"}, {"candidates": 1, "half": 1 / 2})


def test_answers_are_one_operating_point():
    """Every lesion at two false positives a scan: 1/16, 1/8, 1/4, 1/2, 1, 1 and 1."""
    answers = {scan: [(10, 10, 10), (90, 0, 0), (90, 9, 0)] for scan in SICK}
    assert detect(SICK, answers, metrics="cpm").value("cpm") == pytest.approx((15 / 16 + 3) / 7)


def test_one_score_for_all_marks_does_not_change_the_deciding_metric():
    assert deciding(detect(SICK, FOUND))[0] == "f1"
    assert deciding(detect(SICK, CANDIDATES))[0] == "cpm"


def test_an_entry_with_scores_in_only_some_files_is_refused():
    as_folder("team", CANDIDATES)
    table("team/c0.csv", "x,y,z", "10,10,10")
    with pytest.raises(InputError, match=r"team/c0\.csv: the marks have no scores, but team's other marks do"):
        detect(SICK, "team")


@pytest.mark.parametrize("rules", ["visceral", "visceral-tool", "luna16"])
def test_a_row_that_cannot_be_read_does_not_shed_the_scans_false_marks(rules):
    marks = table("marks.csv", "case,x,y,z", "c0,10,10,10", "c1,10,10,10", "c1,90,0,0", "c1,nan,0,0")
    scores = detect(SICK, marks, rules=rules)
    assert (counts(scores), fates(scores), scores.value("unmarked")) == ((1, 1, 3), ["hit", "invalid", "false"], 3)


def test_an_empty_mask_does_not_make_a_scans_false_marks_free():
    save("masks/c0.nii.gz", boxes(at[:]))
    save("masks/h0.nii.gz", boxes(at[:]) * 0)
    with pytest.raises(InputError, match=r"masks/h0\.nii\.gz: no voxel is 1 or more.*--cases"):
        detect({"c0": SICK["c0"], "h0": []}, {"h0": [(5, 5, 5)]}, masks="masks")


def test_lesions_that_lie_in_their_masks_only_when_mirrored_are_refused():
    save("masks/a.nii.gz", boxes(at[:]))
    sides = {"a": [(-5, -5, 5, 4)]}, {"a": [(-5, -5, 5), (-9, -9, 9)]}
    with pytest.raises(InputError, match=r"With x and y negated.*--truth-coordinates"):
        detect(*sides, masks="masks")
    assert counts(detect(*sides, masks="masks", truth_coordinates="lps")) == (1, 1, 0)


def test_marks_that_hit_only_when_mirrored_are_refused_until_their_system_is_given():
    sides = {scan: [(40, 50, 60, 6)] for scan in "ab"}, {scan: [(-40, -50, 60)] for scan in "ab"}
    with pytest.raises(InputError, match=r"x and y negated.*--mark-coordinates"):
        detect(*sides)
    assert [detect(*sides, mark_coordinates=system).value("recall") for system in ("lps", "ras")] == [1, 0]


def scene(seed, scored):
    """Eight scans, some healthy; marks that hit, repeat a hit or miss; and scores with ties."""
    random = np.random.default_rng(seed)
    truth = {f"s{n}": [(30 * k, 0, 0, 10) for k in range(random.integers(3) + (n == 0))] for n in range(8)}
    places = {
        scan: [(x, 1, 0) for x, *_ in lesions for _ in range(random.integers(3))] + [(0, 90, 0)] * random.integers(3)
        for scan, lesions in truth.items()
    }
    marks = {s: [(*p, random.integers(1, 6))[: 3 + scored] for p in own] for s, own in places.items()}
    return random, truth, marks


SCENES = pytest.mark.parametrize("seed", range(6))
RULES = pytest.mark.parametrize("rules", ["visceral", "luna16"])
KINDS = pytest.mark.parametrize("scored", [False, True])


@SCENES
@RULES
@KINDS
def test_a_false_mark_never_improves_the_deciding_metric(seed, rules, scored):
    random, truth, marks = scene(seed, scored)
    teams = {s: marks | {s: [*marks[s], (0, -90, 0, random.integers(7))[: 3 + scored]]} for s in truth}
    metric, values = deciding(detect(truth, {"before": marks, **teams}, rules=rules))
    assert metric == ("cpm" if scored else "f1")
    assert max(values.values()) <= values["before"] + 1e-12


@pytest.mark.slow
@SCENES
@KINDS
def test_dropping_or_spoiling_a_scan_never_improves_the_deciding_metric(seed, scored):
    """To give no mark is an answer that any entry may give, so a scan that is left out counts as exactly that."""
    _, truth, marks = scene(seed, scored)
    heading, teams = "score" if scored else "note", {"whole": marks}
    for scan in truth:
        teams[f"silent {scan}"] = marks | {scan: []}
        teams[f"dropped {scan}"] = as_folder(f"dropped {scan}", {s: marks[s] for s in marks if s != scan}, heading)
        teams[f"spoilt {scan}"] = as_table(f"{scan}.csv", marks | {scan: [*marks[scan], ("nan", 0, 0)]}, heading)
    scores = detect(truth, teams)
    values, false = deciding(scores)[1], scores.table().filter(algorithm="whole", metric="fp")
    for scan, fp in false["case", "value"].rows():
        assert values[f"dropped {scan}"] == values[f"silent {scan}"]
        assert fp or values[f"dropped {scan}"] <= values["whole"] + 1e-12
        assert values[f"spoilt {scan}"] <= values["whole"] + 1e-12


@SCENES
@RULES
def test_scores_that_put_the_same_answers_first_neither_gain_nor_lose(seed, rules):
    random, truth, answers = scene(seed, scored=False)
    level = {scan: [(*mark, 0.9) for mark in own] for scan, own in answers.items()}
    padded = {s: [*own, *((0, -90, 0, low) for low in random.random(9) / 2)] for s, own in level.items()}
    for teams in ({"level": level}, {"padded": padded}):
        values = deciding(detect(truth, {"answers": answers, **teams}, rules=rules))[1]
        assert list(values.values()) == pytest.approx([values["answers"]] * 2)


def candidates_under(heading):
    rows = [f"{scan},{x},10,10,{score}" for scan in SICK for x, score in ((10, 0.9), (50, 0.1), (90, 0.2))]
    return {"candidates": table("candidates.csv", f"case,x,y,z,{heading}", *rows)}


@pytest.mark.parametrize("heading", ["objectness", "nodule_probability", "y_score", "\uff53\uff43\uff4f\uff52\uff45"])
def test_scores_are_read_under_any_heading_that_says_so(heading):
    assert deciding(detect(SICK, candidates_under(heading))) == ("cpm", {"candidates": 1})


@pytest.mark.parametrize("heading", ["output", "sigmoid", "class"])
def test_fractions_that_may_be_scores_are_refused(heading):
    with pytest.raises(InputError, match=f"the column {heading} is not used"):
        detect(SICK, candidates_under(heading))


@pytest.mark.parametrize("heading", ["volume_ml", "time", "slice_thickness"])
def test_fractions_that_are_measurements_are_passed_over(heading):
    assert deciding(detect(SICK, candidates_under(heading))) == ("f1", {"candidates": 1 / 2})


@pytest.mark.parametrize("heading", ["type", "category", "class_id"])
def test_lesions_of_the_kind_0_count_if_they_have_sizes(heading):
    truth = table("truth.csv", f"case,x,y,z,diameter,{heading}", "a,0,0,0,8,0", "a,50,0,0,8,1")
    assert counts(detect(truth, {"a": [(0, 0, 0)]})) == (1, 0, 1)


def test_scans_under_a_data_sets_own_heading_are_not_pooled():
    truth = table("truth.csv", "ProxID,x,y,z", "a,0,0,0", "b,50,0,0")
    with pytest.raises(InputError, match="more than one ProxID"):
        detect(truth, truth)


def test_a_slip_makes_no_second_site_or_scan():
    truth = table("truth.csv", "case,x,y,z,site", "a,0,0,0,kidney", "a,50,0,0,kidney.")
    marks = table("marks.csv", "case,x,y,z,site", "a,0,0,0,\uff4bidney", "a,50,0,0,Kidney")
    scores = detect(truth, marks)
    assert (scores.targets, scores.value("site_accuracy")) == (("kidney", "all"), 1)
    assert on_a_site(truth, marks, rules_version=1).targets == ("kidney", "kidney.", "all")
    with pytest.raises(InputError, match="there is also a scan 'a'"):
        detect(table("twins.csv", "case,x,y,z", "a,0,0,0", "a.,50,0,0"), marks)


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("slip", ["C0", "c0.", "\uff430"])
def test_one_row_with_a_misspelt_scan_is_refused_as_that(slip, listed):
    cases = table("cases.csv", "case", *SICK) if listed else None
    with pytest.raises(InputError, match="spells scans differently"):
        detect(SICK, FOUND | {slip: [(90, 0, 0, 0.95)]}, cases=cases)
