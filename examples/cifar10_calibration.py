"""Does temperature scaling improve a classifier's probabilities? A worked example on CIFAR-10.

    python examples/cifar10_calibration.py FOLDER

The folder holds two tables, each with a row for each of the 10,000 test images:

- truth.csv has the columns image and class.
- network.csv.gz has the column image, and a column of probabilities for each class, named after it.

The labels are the work of CIFAR-10's annotators (Krizhevsky, 2009). The network's probabilities were published with
the study of label errors by Northcutt, Athalye and Mueller (2021). Both are in
https://github.com/cleanlab/label-errors (commit 6d5d6b3, Apache-2.0). Run this in a clone of it to make the two tables:

    import gzip
    from pathlib import Path
    import numpy as np
    import polars as pl

    names = "airplane automobile bird cat deer dog frog horse ship truck".split()
    labels = np.load("original_test_labels/cifar10_test_set_original_labels.npy")
    scores = np.load("cross_validated_predicted_probabilities/cifar10_test_set_pyx.npy")
    pl.DataFrame({"class": np.take(names, labels)}).with_row_index("image").write_csv("truth.csv")
    network = pl.DataFrame(scores, names).with_row_index("image")
    Path("network.csv.gz").write_bytes(gzip.compress(network.write_csv().encode()))

Any other classifier's tables in this form work too.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

import fairmark


def fit_temperature(logits: NDArray[np.float64], truth: NDArray[np.int64]) -> float:
    """The temperature that gives these cases the lowest log loss (Guo et al., 2017)."""

    def log_loss(temperature: float) -> float:
        return -log_softmax(logits / temperature, axis=1)[np.arange(len(truth)), truth].mean()

    return float(minimize_scalar(log_loss, bounds=(0.1, 10), method="bounded").x)


def print_values(scores: fairmark.Scores) -> None:
    for algorithm in scores.algorithms:
        values = (f"{metric} {scores.value(str(metric), algorithm=algorithm):.6f}" for metric in scores.metrics)
        print(f"  {algorithm}:", ", ".join(values))


def main(folder: Path) -> None:
    print("On all test images:")
    published = fairmark.score_classification(
        folder / "truth.csv", folder / "network.csv.gz", metrics=["accuracy", "mcc", "auroc", "brier"]
    )
    print_values(published)

    labels = pl.read_csv(folder / "truth.csv", infer_schema=False)
    network = pl.read_csv(folder / "network.csv.gz", schema_overrides={"image": pl.String})
    rows = labels.join(network, on="image", validate="1:1", maintain_order="left")
    classes = sorted(labels["class"].unique())
    truth = np.searchsorted(classes, rows["class"].to_list())
    probabilities = rows.select(classes).to_numpy()
    logits = np.log(probabilities.clip(min=1e-30))

    # The temperature is fitted on one half, and only the other half is scored.
    fitted, scored = np.array_split(np.random.default_rng(0).permutation(len(truth)), 2)
    temperature = fit_temperature(logits[fitted], truth[fitted])
    print(f"\nTemperature {temperature:.3f}, fitted on {len(fitted):,} images. On the other {len(scored):,}:")

    scores = fairmark.score_classification(
        truth[scored],
        {"raw": probabilities[scored], "scaled": softmax(logits[scored] / temperature, axis=1)},
        metrics=["log_loss", "brier", "ece", "accuracy"],  # scaling changes no predicted class, so accuracy stays
    )
    print_values(scores)
    print()
    print(fairmark.rank(scores, metrics="log_loss", against="raw"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
