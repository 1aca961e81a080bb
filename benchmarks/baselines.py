"""How good the medical baselines are: python -m benchmarks.baselines [segmentation] [terms] [textures] [lesions]."""

import csv
import gzip
import json
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import nibabel
import numpy as np
import polars as pl

import fairmark
from benchmarks.measure import use_two_cores
from benchmarks.tables import Row, table
from fairmark.demo.lesions import TEXTURES, with_spots, with_texture

DATA = Path(__file__).parents[2] / "shared" / "data"


@table("Figure", "Value (95% confidence interval)")
def segmentation(work: Path) -> Iterator[Row]:
    """The atlases are 40 training cases of the Medical Segmentation Decathlon's hippocampus task, which Vanderbilt
    labelled. The baseline segments 20 other cases with its default settings, which were chosen on the training cases.
    """
    train, test = DATA / "hippocampus/train", DATA / "hippocampus/test"
    started = time.perf_counter()
    done = fairmark.segment(test / "images", images=train / "images", labels=train / "labels", out=work / "multi-atlas")
    seconds = (time.perf_counter() - started) / len(done.table())
    scores = fairmark.score_segmentation(test / "labels", work / "multi-atlas", metrics=["dice", "hd95"])
    print(*done.problems, file=sys.stderr)
    values = _with_intervals(fairmark.rank(scores).table().filter(target="all"), "metric")
    yield "Mean Dice", values["dice"]
    yield "Mean `hd95`, in mm", values["hd95"]
    yield "Time for each case", f"{seconds:.1f} s"


def lesanet(work: Path, data: Path = DATA) -> dict[str, dict[str, int]]:
    """Writes findings.csv from the mined labels, and gives judgements derived from the radiologists' terms."""
    home = data / "lesanet"
    with (home / "lesion_ontology_181022.csv").open(encoding="utf-8", errors="replace") as stream:
        kinds = {row["term"]: row["class"] for row in csv.DictReader(stream)}
    mined = json.loads(gzip.decompress((home / "text_mined_labels_171_and_split.json.gz").read_bytes()))
    labels = {
        lesion: sorted({mined["term_list"][label] for label in own})
        for split in ("train", "val", "test")
        for lesion, own in zip(mined[f"{split}_lesion_idxs"], mined[f"{split}_relevant_labels"], strict=True)
    }
    truth = {
        row["lesion_idx"]: set(row["expanded_terms"])
        for row in json.loads((home / "hand_labeled_test_set.json").read_bytes())
        if row["lesion_idx"] in labels
    }
    with (work / "findings.csv").open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["case", "anatomy", "pathology", "negated"])
        for lesion in truth:
            sides = ([term for term in labels[lesion] if kinds[term] == kind] or [""] for kind in ("bodypart", "type"))
            writer.writerows([lesion, *pair, 0] for pair in product(*sides))
    alike = {
        str(one): {
            str(other): 1 for other, its in truth.items() if other != one and 2 * len(own & its) >= len(own | its)
        }
        for one, own in truth.items()
    }
    return {topic: relevant for topic, relevant in alike.items() if relevant}


@table("Method", "MAP", "Difference from `jaccard`", "MAP with non-matching cases listed last")
def terms(work: Path) -> Iterator[Row]:
    """Each of 237 CT lesions of LesaNet is a query for the others. The methods see that data set's ontology, and all
    pairs of the body parts and types that were mined from the reports. The judgements are derived: two lesions count as
    relevant to each other if the terms that LesaNet's radiologists gave them have a Jaccard index of 0.5 or more. 213
    lesions have a relevant one, and 15 have no mined body part or type. Brackets hold 95% confidence intervals.

    Such judgements favour the plain Jaccard index, and no VISCERAL team's method beats it here. `expected-jaccard` was
    designed on the data set's 263 other lesions that have radiologists' terms.
    """
    qrels, findings = lesanet(work), work / "findings.csv"
    built = fairmark.build_index(findings, ontology=DATA / "lesanet/lesion_ontology_181022.csv", out=work / "index")
    print(f"{len(built.table())} lesions, of which {len(qrels)} have a relevant one", *built.problems, file=sys.stderr)
    found, completed = fairmark.search(work / "index", findings, methods="all", out=work / "runs"), {}
    for method in ("expected-jaccard", "jaccard"):
        run = {topic: dict.fromkeys(set(built.table()["case"]) - {topic}, 0.0) for topic in built.table()["case"]}
        for topic, case, score in found.table().filter(method=method)["topic", "document", "score"].rows():
            run[topic][case] = score
        completed[method] = f"{fairmark.score_retrieval(qrels, run, metrics='map').value('map'):.3f}"
    ranking = _ranked(qrels, work / "runs", "jaccard")
    differences = _with_intervals(ranking.comparisons(), "algorithm", "difference", "+")
    for method, value in _with_intervals(ranking.table(), "algorithm").items():
        yield f"`{method}`", value, differences.get(method, ""), completed.get(method, "")


def textured(work: Path, scans: list[Path], seed: int) -> dict[str, dict[str, int]]:
    """Each scan gets one lesion, so a topic, which never finds itself, shares its source with no candidate."""
    random, kinds, rows = np.random.default_rng(seed), {}, ["topic,i0,j0,k0,i1,j1,k1"]
    (work / "cases").mkdir()
    for path, kind in zip(scans, random.permutation(len(scans)) % len(TEXTURES), strict=True):
        image, name = nibabel.load(path), path.name.removesuffix(".nii.gz")
        values, box = with_texture(image.get_fdata(), TEXTURES[kind], random)
        nibabel.Nifti1Image(values.astype(np.float32), image.affine).to_filename(work / "cases" / f"{name}.nii")
        rows.append(",".join(map(str, [name, *box.ravel()])))
        kinds[name] = kind
    (work / "cases/boxes.csv").write_text("\n".join(rows))
    return {one: {other: int(kinds[other] == kinds[one]) for other in kinds if other != one} for one in kinds}


@table("Method", "MAP (95% confidence interval)")
def textures(work: Path, seed: int = 2) -> Iterator[Row]:
    """The lesions are synthetic. Each of the 60 hippocampus volumes gets one ball, in one of three textures that have
    the same mean and spread. Each volume is a query for the other 59, and those with the same texture are relevant.
    """
    qrels = textured(work, sorted(DATA.glob("hippocampus/*/images/*")), seed)
    print(*fairmark.build_index(work / "cases", out=work / "index").problems, file=sys.stderr)
    fairmark.search(work / "index", work / "cases", methods="all", out=work / "runs")
    values = _with_intervals(_ranked(qrels, work / "runs", "random").table(), "algorithm")
    yield from ((f"`{method}`", value) for method, value in values.items())


def spotted(work: Path, scans: int, seed: int, data: Path = DATA) -> None:
    """Copies of one CT, each with up to four lesions that are 15 to 60 HU darker than its liver."""
    image, mask = (nibabel.load(data / f"totalseg/example_{name}.nii.gz") for name in ("ct_sm", "seg"))
    random, rows = np.random.default_rng(seed), ["case,r,a,s,diameter"]
    for folder in ("scans", "masks"):
        (work / folder).mkdir()
    for name in (f"ct_{number:02}" for number in range(scans)):
        values, spots = with_spots(image.get_fdata(), mask.get_fdata() == 5, (3, 3, 3), 4, (15, 60), random)
        nibabel.Nifti1Image(values.astype(np.float32), image.affine).to_filename(work / f"scans/{name}.nii")
        mask.to_filename(work / f"masks/{name}.nii.gz")
        rows += [",".join(map(str, [name, *(image.affine @ [*spot[:3], 1])[:3], spot[3]])) for spot in spots]
    (work / "truth.csv").write_text("\n".join(rows))


@table("Figure", "Value (95% confidence interval)")
def lesions(work: Path, seed: int = 2) -> Iterator[Row]:
    """The lesions are synthetic: 200 balls of 9 to 30 mm, 15 to 60 HU darker than the liver, in 50 copies of
    TotalSegmentator's example CT. The copies share their false positives, so the confidence intervals say nothing about
    other patients. Scoring follows LUNA16's rules. `sensitivity@X` is the sensitivity at X false positives per scan.
    """
    spotted(work, 50, seed)
    started = time.perf_counter()
    fairmark.detect(work / "scans", masks=work / "masks", labels=5, out=work / "blobs.csv")
    seconds = (time.perf_counter() - started) / 50
    rates = [f"sensitivity@{rate}" for rate in (0.125, 0.25, 0.5, 1, 2, 4, 8)]
    scores = fairmark.score_detection(work / "truth.csv", work / "blobs.csv", rules="luna16", metrics=[*rates, "cpm"])
    values = _with_intervals(fairmark.rank(scores).table().filter(target="all"), "metric")
    yield from ((f"`{metric}`", values[metric]) for metric in ("cpm", *rates))
    yield "Time for each scan", f"{seconds:.2f} s"


def _ranked(qrels: dict[str, dict[str, int]], runs: Path, against: str) -> fairmark.Ranking:
    return fairmark.rank(fairmark.score_retrieval(qrels, sorted(runs.iterdir()), metrics="map"), against=against)


def _with_intervals(rows: pl.DataFrame, key: str, column: str = "value", sign: str = "") -> dict[str, str]:
    found = rows[key, column, "low", "high"].drop_nulls().rows()
    return {name: f"{value:{sign}.3f} ({low:.3f} to {high:.3f})" for name, value, low, high in found}


if __name__ == "__main__":
    use_two_cores()
    warnings.simplefilter("ignore", fairmark.InputWarning)
    for trial in (segmentation, terms, textures, lesions):
        if trial.__name__ in (sys.argv[1:] or [trial.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                trial(Path(folder))
