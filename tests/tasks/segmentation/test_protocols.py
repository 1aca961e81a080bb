"""The challenges' protocols, against the values of their own scripts."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import fairmark
from benchmarks.lesion_cases import random_case, save_case
from benchmarks.protocols import LABELS, compare
from fairmark import InputError
from fairmark.tasks.protocols import shipped
from tests.support import CUBE, EMPTY, TWO, at, boxes, command, save, save_all, score, write

# What benchmarks/official.py printed for these seeds of the random cases.
OFFICIAL = json.loads(Path(__file__).with_name("official_values.json").read_text("utf-8"))
TUMOUR = boxes(at[2:12, 2:12, 2:12], at[4:9, 4:9, 4:9], at[5:7, 5:7, 5:7], labels=[2, 3, 1])


@pytest.mark.parametrize("protocol", LABELS)
def test_random_cases_get_the_official_scripts_values(protocol):
    for case in OFFICIAL[protocol]:
        save_case(Path(), seed := int(case[2:]), *random_case(seed, LABELS[protocol]))
    printed = command("score", "segmentation", "truth", "predictions", "--like", protocol, "--format", "csv")
    compared, largest, _ = compare(protocol, printed.stdout, json.dumps(OFFICIAL[protocol]))
    assert compared >= 15 and largest < 1e-5
    assert f"The scores follow the protocol {protocol} (" in printed.stderr


@pytest.mark.parametrize("protocol", ["brats2023-gli", "brats2023-met", "isles22", "autopet3"])
def test_real_brats_cases_get_the_official_values(protocol, data):
    table = score(data / "brats/truth", data / "brats/predictions", None, like=protocol).table()
    ours = {
        (case.removesuffix("-seg"), target, name.partition("(")[0]): value
        for _, case, target, name, value, *_ in table.rows()
    }
    rows = [row for row in csv.DictReader((data / "brats/expected.csv").open()) if row["like"] == protocol]
    expected = {(row["case"], row["target"], row["metric"]): float(row["value"]) for row in rows}
    assert len(expected) >= 12 and {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-7)


def test_a_real_ct_gets_flares_values(data):
    scores = score(data / "flare/truth.nii.gz", data / "flare/prediction.nii.gz", None, like="flare22")
    (row,) = csv.DictReader((data / "flare/expected.csv").open())
    names = {"DSC": "dice", "NSD": "nsd"}
    ours = {key: scores.value(names[key[-3:]], key[:-4]) for key in row if key != "Name"}
    assert len(ours) == 26 and ours == {key: float(row[key]) for key in ours}


def test_an_exact_tie_in_the_area_falls_as_in_surface_distance():
    """Five lone voxels have 40 equal elements, of which 38 are exactly 95%."""
    import surface_distance as peer

    differ = 0
    for seed in range(40):
        masks = np.zeros((2, 14, 14, 14), bool)
        for mask, places in zip(masks, np.random.default_rng(seed).integers(0, 7, (2, 3, 5)), strict=True):
            mask[tuple(2 * places)] = True
        expected = peer.compute_robust_hausdorff(peer.compute_surface_distances(*masks, (1, 1, 1)), 95)
        metrics = ["hd95(surface=area,rounding=strict)", "hd95(surface=area)"]
        strict, forgiven = score(*masks, metrics, spacing=(1, 1, 1)).values.ravel()
        assert strict == pytest.approx(expected)
        differ += forgiven != strict
    assert differ


@pytest.mark.parametrize("side", ["truth", "team"])
def test_bratss_old_label_4_is_refused(side):
    for folder in ("truth", "team"):
        save_all(folder, a=np.where((TUMOUR == 3) & (folder == side), 4, TUMOUR).astype("u1"), b=TUMOUR)
    who = "The truth" if side == "truth" else "team"
    with pytest.raises(
        InputError, match=rf"{who} has label 4 in a, which the protocol brats2023-gli does not use.*ET is 3"
    ):
        score(metrics=None, like="brats2023-gli")
    assert "label 4" in str(fairmark.check_segmentation("truth", "team", like="brats2023-gli")[0])
    own = score(metrics=None, like="brats2023-gli", labels={"WT": [1, 2, 3, 4], "TC": [1, 3, 4], "ET": [3, 4]})
    assert own.value("lesion_dice", "ET") == 1 and own.options["protocol"]["changed"] == ["the labels option"]


def test_the_old_label_4_is_refused_where_it_is_now_the_cavity():
    save_all("truth", a=TUMOUR, b=TUMOUR, c=TUMOUR)
    save_all("team", **dict.fromkeys("abc", np.where(TUMOUR == 3, 4, TUMOUR).astype("u1")))
    with pytest.raises(InputError, match="team never gives ET, and has RC in its place in 3 of 3 cases"):
        score(like="brats-gli")
    assert score(like="brats-gli", other_labels="score").value("dice", "ET") == 0


def test_a_probability_map_is_no_lesion_mask():
    save_all("truth", a=CUBE)
    save_all("team", a=np.random.default_rng(0).integers(0, 256, CUBE.shape, np.uint8))
    assert [problem.level for problem in score(like="isles22").problems] == ["invalid"]


@pytest.mark.parametrize(
    ("protocol", "truth", "scan", "prediction", "case"),
    [
        ("brats2023-gli", "{c}/{c}-seg", "{c}/{c}-t1c", "{c}", "BraTS-GLI-0000{n}-000"),
        ("brats2023-met", "{c}-seg", "{c}-t2f", "ours_0000{n}-000", "BraTS-MET-0000{n}-000"),
        ("brats-mets", "{c}-seg", "{c}-t1n", "0000{n}-100", "BraTS-MET-0000{n}-100"),
        ("brats-menrt", "{c}/{c}_gtv", "{c}/{c}_t1c", "{c}", "BraTS-MEN-RT-000{n}-1"),
        ("kits23", "{c}/segmentation", "{c}/instances/kidney_instance-1_annotation-1", "{c}", "case_0000{n}"),
        ("flare22", "{c}", None, "{c}_0000", "FLARETs_000{n}"),
        (
            "isles22",
            "derivatives/sub-strokecase000{n}/ses-0001/{c}_msk",
            "rawdata/sub-strokecase000{n}/ses-0001/{c}_dwi",
            "strokecase000{n}",
            "sub-strokecase000{n}_ses-0001",
        ),
        ("autopet3", "{c}", None, "{c}", "psma_95b833d46f153cd{n}_2018-04-16"),
        ("topcow24", "{c}", None, "{c}", "topcow_ct_00{n}"),
    ],
)
def test_files_named_as_the_challenge_names_them_are_matched(protocol, truth, scan, prediction, case):
    for n in (1, 2):
        names, mask = {"n": n, "c": case.format(n=n)}, np.roll(CUBE, 4 * n, axis=0)
        save(f"truth/{truth.format(**names)}.nii.gz", mask)
        save(f"team/{prediction.format(**names)}.nii.gz", mask)
        if scan:
            save(f"truth/{scan.format(**names)}.nii.gz", np.random.default_rng(0).random(CUBE.shape, np.float32))
    scores = score(like=protocol)
    assert (scores.cases, scores.value("dice"), scores.problems) == ((case.format(n=1), case.format(n=2)), 1, ())


def test_a_truth_without_the_suffix_and_two_answers_to_one_id_are_named():
    save_all("truth", **{"x-00001-000-seg": CUBE, "x-00002-000": CUBE})
    save_all("team", **{"a-00001-000": CUBE})
    assert "x-00002-000.nii.gz: ignored" in str(score(like="brats2023-gli").problems[0])
    save_all("team", **{"b-00001-000": CUBE})
    with pytest.raises(InputError, match="may be the prediction for x-00001-000"):
        score(like="brats2023-gli")


def test_a_missing_case_never_beats_an_empty_answer():
    save_all("truth", a=CUBE, b=CUBE, healthy=EMPTY)
    save_all("empty", a=CUBE, b=EMPTY, healthy=EMPTY)
    save_all("lacking", a=CUBE)
    for protocol in LABELS:
        scores = score("truth", ["empty", "lacking"], None, like=protocol)
        for metric in scores.metrics:
            empty, lacking = (metric.sign * scores.value(str(metric), algorithm=name) for name in scores.algorithms)
            is_quirk = protocol == "topcow24" and metric.sign > 0  # a healthy case scores 0 either way
            assert not lacking > empty or is_quirk, (protocol, metric)


def test_a_flat_organ_keeps_its_one_slice():
    truth, answer = boxes(at[0:4, 0:4, 3], labels=[5]), boxes(at[0:4, 0:2, 2:9], labels=[5])
    assert score(truth, answer, like="flare22", spacing=(1, 1, 1)).value("dice", "Aorta") == 0.6667


@pytest.mark.parametrize("order", "CF")
def test_slices_are_those_of_an_arrays_third_axis(order):
    truth, answer = (np.asarray(boxes(place), order=order) for place in (at[0:2, 0:2, 2:6], at[0:2, 0:2, 4:20]))
    values = [
        score(truth, answer, labels={"x": {"labels": 1, "slices": rule}}).value("dice")
        for rule in ("truth", "truth-but-last")
    ]
    assert values == pytest.approx([2 * 2 / (4 + 2), 2 * 1 / (3 + 1)])


def test_the_mean_within_cases_weighs_each_case_alike():
    truth = {"a": TWO, "b": (TWO == 1) * 1, "c": EMPTY}
    answer = {"a": (TWO == 1) * 1, "b": (TWO == 1) * 1, "c": EMPTY}
    values = [score(truth, answer, average=rule).value("dice") for rule in ("targets", "cases", "cases-or-zero")]
    assert values == [(1 + 0) / 2, (0.5 + 1) / 2, (0.5 + 1 + 0) / 3]


@pytest.mark.parametrize("protocol", [name for name, file in shipped().items() if "segmentation" in file.parts[-3:]])
def test_a_printed_protocol_scores_alike_and_is_not_taken_for_the_official_one(protocol):
    save_all("truth", a=CUBE, b=EMPTY)
    save_all("team", a=np.roll(CUBE, 1, axis=0), b=CUBE)
    write("mine.toml", command("protocol", protocol.upper()).stdout)
    official, own = (score(metrics=None, like=like) for like in (protocol, "mine.toml"))
    assert list(own.rows()) == list(official.rows())
    assert own.options["protocol"]["name"] == "mine.toml" and "checksum" in own.options["protocol"]["version"]
    assert protocol in command("protocol").stdout


@pytest.mark.parametrize("protocol", ["brats-mets", "topcow24", "autopet3", "flare22"])
def test_a_stored_result_ranks_as_the_scores_do(protocol):
    for seed in range(7):
        truth, prediction, spacing = random_case(seed, LABELS[protocol])
        save_case(Path("a"), seed, truth, prediction, spacing)
        save_case(Path("b"), seed, truth, np.roll(truth, 1, axis=1), spacing)
    Path("b/predictions/c-00003.nii.gz").unlink()
    scores = score("a/truth", {"a": "a/predictions", "b": "b/predictions"}, None, like=protocol, out="result")
    stored = fairmark.rank("result")
    assert stored.table().equals(fairmark.rank(scores).table())
    assert stored.verdict.endswith("so this is not the challenge's own order.")
    assert f"follow the protocol {protocol} (" in Path("result/report.html").read_text("utf-8")


HEAD = 'task = "segmentation"\n[scoring]\nmetrics = ["dice", "hd95"]\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[scoring]\nmetrics = "dice"', "there is no task"),
        ('task = "segmentation"', r"\[scoring\]: there is no metrics"),
        ('task = "segmentation"\nmetrics = "dice"', r"It belongs under \[scoring\]"),
        (f"format_version = 2\n{HEAD}", "Upgrade fairmark"),
        (f"{HEAD}absent = 'maybe'", r"\[scoring\]: absent cannot be 'maybe'"),
        (f"{HEAD}threshold = 0.5", "there is no key threshold"),
        (f"{HEAD}labels = 'mine.toml'", "a protocol cannot depend on other files"),
        (f"{HEAD}labels = {{ a = {{ labels = 1, metrics = 'dise' }} }}", "a lists the metric dise"),
        (f"{HEAD}other_labels = 'refuse'", "needs a list of the labels"),
        (f"{HEAD}case_id = '('", "Give a regular expression"),
        (f"{HEAD}decimals = 99", "from 0 to 15"),
        (f"{HEAD}[parameters]\ndilaton = 1", r"\[parameters\]: there is no key dilaton"),
        (f"{HEAD}[parameters]\nsurface = 'round'", "surface cannot be 'round'"),
        (f"{HEAD}[parameters]\nhd = {{ penalty = -1 }}", "no usable penalty"),
        (f"{HEAD}[ranking]\nscheme = 'best'", r"\[ranking\]: scheme cannot be 'best'"),
        (f"{HEAD}[ranking]\nmean_rank = 'nsd'", "nsd is not one of the metrics"),
        (f"{HEAD}[ranking]\ntie_break = 'dice'", "settles equal mean ranks"),
        (f"{HEAD}[ranking]\nmean_rank = 'dice'\ntie_break = 'dice:tumor'", "broken on the target tumor"),
        ('task = "retrieval"\n[scoring]\nmetrics = "map"', "a protocol for retrieval"),
    ],
)
def test_a_fault_in_a_protocol_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        fairmark.rank(score(CUBE, CUBE, None, like=write("mine.toml", text), spacing=(1, 1, 1)))


def test_an_unknown_name_gets_the_nearest_and_a_folder_does_not_hide_a_protocol():
    with pytest.raises(InputError, match=r"kits32.*kits23"):
        score(CUBE, CUBE, like="kits32")
    Path("kits23").mkdir()
    assert score(CUBE, CUBE, like="KiTS23").targets == ("kidney_and_masses", "masses", "tumour")


def test_another_tracks_files_are_not_paired_by_their_numbers():
    save_all("truth", **{"BraTS-GLI-00001-000-seg": CUBE})
    save_all("team", **{"BraTS-MEN-00001-000": CUBE})
    with pytest.raises(InputError, match="No case in team has the name of one in the truth"):
        score(like="brats2023-gli")


def test_a_further_target_or_another_parameter_is_stated_as_a_change():
    truth, spacing = boxes(at[:4], at[9:], labels=[3, 4]), (1, 1, 1)
    calls = [("dice", "skip"), ("dice", "score"), ("lesion_dice(dilation=0),lesion_f1", "skip")]
    results = [
        score(truth, truth, text, like="brats2023-gli", other_labels=rule, spacing=spacing) for text, rule in calls
    ]
    changes = [[], ["the other_labels option"], ["the parameters of lesion_dice"]]
    assert [scores.options["protocol"]["changed"] for scores in results] == changes


def test_a_mask_with_noise_is_cut_though_every_label_is_lesion():
    noise = np.random.default_rng(0).integers(0, 4, CUBE.shape)
    save_all("truth", a=CUBE)
    save_all("team", a=np.where(CUBE, 255 - noise, noise).astype("u1"))
    assert score(like="autopet3").value("dice") == score().value("dice") == 1


def test_a_missing_case_wins_nothing_where_there_is_nothing_to_find():
    save_all("truth", a=TUMOUR, b=TUMOUR)
    save_all("perfect", a=TUMOUR, b=TUMOUR)
    save_all("lacking", a=TUMOUR)
    scores = score("truth", ["perfect", "lacking"], None, like="brats-mets")
    assert fairmark.rank(scores).table().filter("winner")["algorithm"].unique().to_list() == ["perfect"]
    verdict = fairmark.rank(scores, mean_rank="dice,lesion_f1(min_volume=0,under_volume=20)").verdict
    assert "so the mean rank leaves that out" in verdict and "corrected" not in verdict
