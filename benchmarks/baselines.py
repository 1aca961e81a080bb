"""How good the medical baselines are: python -m benchmarks.baselines [segmentation] [terms] [textures] [lesions]."""

import csv
import gzip
import json
import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import nibabel
import numpy as np

import fairmark
from benchmarks.measure import use_two_cores
from fairmark.demo.lesions import TEXTURES, with_spots, with_texture

DATA = Path(__file__).parents[2] / "shared" / "data"


def segmentation(work: Path) -> None:
    train, test = DATA / "hippocampus/train", DATA / "hippocampus/test"
    started = time.perf_counter()
    done = fairmark.segment(test / "images", images=train / "images", labels=train / "labels", out=work / "multi-atlas")
    seconds = (time.perf_counter() - started) / len(done.table())
    scores = fairmark.score_segmentation(test / "labels", work / "multi-atlas", metrics=["dice", "hd95"])
    print(
        fairmark.rank(scores).table()["target", "metric", "value", "low", "high"],
        f"{seconds:.1f} s a case",
        *done.problems,
    )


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


def terms(work: Path) -> None:
    qrels, findings = lesanet(work), work / "findings.csv"
    built = fairmark.build_index(findings, ontology=DATA / "lesanet/lesion_ontology_181022.csv", out=work / "index")
    print(f"{len(built.table())} lesions, of which {len(qrels)} have a relevant one", *built.problems, sep="\n")
    found = fairmark.search(work / "index", findings, methods="all", out=work / "runs")
    _ranked(qrels, work / "runs", "jaccard")
    print("With the cases that do not match listed last, where a run leaves them out:")
    for method in ("expected-jaccard", "jaccard"):
        run = {topic: dict.fromkeys(set(built.table()["case"]) - {topic}, 0.0) for topic in built.table()["case"]}
        for topic, case, score in found.table().filter(method=method)["topic", "document", "score"].rows():
            run[topic][case] = score
        print(method, f"{fairmark.score_retrieval(qrels, run, metrics='map').value('map'):.3f}")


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


def textures(work: Path, seed: int = 2) -> None:
    qrels = textured(work, sorted(DATA.glob("hippocampus/*/images/*")), seed)
    print(*fairmark.build_index(work / "cases", out=work / "index").problems)
    fairmark.search(work / "index", work / "cases", methods="all", out=work / "runs")
    _ranked(qrels, work / "runs", "random")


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


def lesions(work: Path, seed: int = 2) -> None:
    spotted(work, 50, seed)
    started = time.perf_counter()
    fairmark.detect(work / "scans", masks=work / "masks", labels=5, out=work / "blobs.csv")
    seconds = (time.perf_counter() - started) / 50
    rates = [f"sensitivity@{rate}" for rate in (0.125, 0.25, 0.5, 1, 2, 4, 8)]
    scores = fairmark.score_detection(work / "truth.csv", work / "blobs.csv", rules="luna16", metrics=[*rates, "cpm"])
    print(fairmark.rank(scores).table()["metric", "value", "low", "high"], f"{seconds:.2f} s a scan")
    print(len((work / "truth.csv").read_text().splitlines()) - 1, "lesions")


def _ranked(qrels: dict[str, dict[str, int]], runs: Path, against: str) -> None:
    scores = fairmark.score_retrieval(qrels, sorted(runs.iterdir()), metrics=["map", "P@10"])
    ranking = fairmark.rank(scores, against=against)
    print(
        ranking.table().filter(~ranking.table()["metric"].eq("consensus"))[
            "metric", "algorithm", "value", "low", "high"
        ]
    )
    print(ranking.comparisons().filter(metric="map").drop("target", "metric"))


if __name__ == "__main__":
    import polars as pl

    use_two_cores()
    warnings.simplefilter("ignore", fairmark.InputWarning)
    pl.Config(tbl_rows=40, tbl_cols=12, tbl_width_chars=140, float_precision=3, tbl_formatting="ASCII_MARKDOWN")
    for trial in (segmentation, terms, textures, lesions):
        if trial.__name__ in (sys.argv[1:] or [trial.__name__]):
            print(f"\n{trial.__name__}")
            with tempfile.TemporaryDirectory() as folder:
                trial(Path(folder))
