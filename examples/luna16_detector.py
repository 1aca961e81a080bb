"""DeepLung's CPM on LUNA16 with a confidence interval, and the cost of showing only five marks in each scan.

    python examples/luna16_detector.py FOLDER

The folder holds four tables:

- annotations.csv has the 1,186 nodules, in the columns seriesuid, coordX, coordY, coordZ and diameter_mm.
- annotations_excluded.csv.gz has the findings on which a mark is not a false positive, in the same columns.
- seriesuids.csv lists the 888 scans, one on each line.
- deeplung.csv.gz has the detector's marks, in the columns seriesuid, coordX, coordY, coordZ and probability.

The nodules and findings were labelled by the radiologists of LIDC-IDRI, and selected for LUNA16 (Setio et al., 2017;
CC BY 4.0). The marks are those of DeepLung (Zhu et al., 2018; Apache-2.0), whose published CPM is 0.842. The tables
come from the folder evaluationScript/annotations of https://github.com/wentaozhu/DeepLung (commit 0fedeae8). The marks
there name each scan by a number, and not by its series id. Run this in that folder to make the two compressed tables:

    import gzip
    from pathlib import Path
    import polars as pl

    numbers, ids = (Path(name).read_text().split() for name in ("newseriesuids.csv", "seriesuids.csv"))
    marks = pl.read_csv("dpn26bs32.csv", separator="\\t")
    marks = marks.with_columns(pl.col("seriesuid").replace_strict(list(map(int, numbers)), ids))
    Path("deeplung.csv.gz").write_bytes(gzip.compress(marks.write_csv().encode()))
    Path("annotations_excluded.csv.gz").write_bytes(gzip.compress(Path("annotations_excluded.csv").read_bytes()))
"""

import argparse
from pathlib import Path

import polars as pl

import fairmark

MARKS_SHOWN = 5
RATES = (0.125, 0.25, 0.5, 1, 2, 4, 8)


def main(folder: Path) -> None:
    marks = pl.read_csv(folder / "deeplung.csv.gz")
    best = marks.filter(pl.col("probability").rank("ordinal", descending=True).over("seriesuid") <= MARKS_SHOWN)

    scores = fairmark.score_detection(
        folder / "annotations.csv",
        {"deeplung": marks, "best_five": best},
        rules="luna16",
        ignore=folder / "annotations_excluded.csv.gz",
        cases=folder / "seriesuids.csv",  # so that false marks in scans without nodules count too
    )
    print("Sensitivity at", ", ".join(map(str, RATES)), "false positives per scan:")
    for name in scores.algorithms:
        print(f"  {name}:", *(f"{scores.value(f'sensitivity@{rate}', algorithm=name):.3f}" for rate in RATES))
    print()
    print(fairmark.rank(scores, metrics="cpm", against="deeplung"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
