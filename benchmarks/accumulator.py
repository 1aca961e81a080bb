"""The accumulator against MONAI's metrics: speed and memory. Run it in .venv-deep, which has both."""

import argparse
import gc
import statistics
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fairmark
from benchmarks.batches import WORKLOADS, Batch
from benchmarks.measure import use_two_cores
from benchmarks.tables import Row, all_met, marked, table

METRICS = ("dice", "hd95", "nsd@2")
TARGET = 20
FORMS = {"one-hot": "one-hot", "logits": "labels"}  # the truth's, by the prediction's

Tensors = Sequence[tuple[Any, Any, list[list[float]]]]  # by batch: the truth, the prediction and the spacing


def tensors_of(batches: Sequence[Batch], form: str, classes: int) -> Tensors:
    """In float32, as MONAI's transforms and a network give them."""
    import torch

    def channels(labels: Any) -> Any:
        return torch.from_numpy(np.stack([labels == label for label in range(classes)], axis=1)).float()

    def logits(labels: Any) -> Any:
        return (found := channels(labels)).mul_(5).add_(torch.rand(found.shape, generator=torch.manual_seed(0)))

    if form == "one-hot":
        return [(channels(batch.truth), channels(batch.prediction), batch.spacing) for batch in batches]
    return [(torch.from_numpy(b.truth[:, None]).float(), logits(b.prediction), b.spacing) for b in batches]


def accumulator(form: str, classes: int) -> fairmark.Accumulator:
    return fairmark.Accumulator(
        "segmentation", truth=FORMS[form], prediction=form, labels=range(classes), metrics=METRICS
    )


def ours(tensors: Tensors, form: str, classes: int) -> Any:
    """[case, class, metric]"""
    metric = accumulator(form, classes)
    for truth, prediction, spacing in tensors:
        metric.update(truth=truth, prediction=prediction, spacing=spacing)
    return metric.compute().values[0]


def monai(tensors: Tensors, form: str, classes: int) -> Any:
    """Its distances take only one-hot channels, so logits and labels first go through its AsDiscrete."""
    import torch
    from monai import metrics, transforms

    dice = metrics.DiceMetric(include_background=False)
    distances = metrics.HausdorffDistanceMetric(percentile=95), metrics.SurfaceDiceMetric([2] * (classes - 1))
    of_labels, of_logits = (transforms.AsDiscrete(argmax=argmax, to_onehot=classes) for argmax in (False, True))
    for truth, prediction, spacing in tensors:
        if form == "logits":
            truth, prediction = list(map(of_labels, truth)), list(map(of_logits, prediction))
        dice(prediction, truth)
        for metric in distances:
            if form == "logits":
                for case, steps in enumerate(spacing):
                    metric(prediction[case][None], truth[case][None], spacing=steps)
            else:
                metric(prediction, truth, spacing=spacing)
    return torch.stack([metric.get_buffer() for metric in (dice, *distances)], dim=2).numpy()


def race(calls: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, tuple[float, float]]:
    """Each call's median seconds, by the clock and of CPU time. They take turns."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.1)  # the other's threads spin for a while
            clock, cpu = time.perf_counter(), time.process_time()
            call()
            times[name].append((time.perf_counter() - clock, time.process_time() - cpu))
    return {name: tuple(map(statistics.median, zip(*found, strict=True))) for name, found in times.items()}


def compare(title: str, batches: Sequence[Batch], form: str, rounds: int) -> Row:
    classes = 1 + max(int(side.max()) for batch in batches for side in (batch.truth, batch.prediction))
    tensors = tensors_of(batches, form, classes)
    calls = {tool.__name__: partial(tool, tensors, form, classes) for tool in (ours, monai)}
    found, expected = (call() for call in calls.values())
    in_both = np.isfinite(expected).all(axis=2)
    if not in_both.any() or not np.allclose(found[in_both], expected[in_both], rtol=1e-4):
        sys.exit(f"MONAI and fairmark differ on {title}.")
    (clock, cpu), (their_clock, their_cpu) = race(calls, rounds).values()
    times, ratio = (f"{1000 * seconds:,.0f} ms" for seconds in (clock, their_clock)), their_clock / clock
    return title, form, *times, marked(f"{ratio:.1f}", ratio >= TARGET), f"{their_cpu / cpu:.1f}"


@table("Batches", "Given as", "fairmark", "MONAI", "Times faster", "In CPU time")
def speed(names: Sequence[str], data: Path, rounds: int) -> Iterator[Row]:
    """The accumulator and MONAI 1.6.2 get the same float32 tensors, and compute Dice, HD95 and NSD at 2 mm. Each time
    runs from the first batch to the result, and is the median of 5 rounds in one process. The benchmark fails unless
    the values agree within a relative 1e-4, wherever both sides have the structure. The target is 20 times faster by
    the clock. No GPU has been tried.

    MONAI's distances need one-hot tensors on both sides, so the one-hot rows time only its metrics. A training loop
    has logits and labels. In those rows MONAI's time includes its `AsDiscrete`, and fairmark's includes the argmax.

    The predictions come from nnU-Net for KiTS, from the fast model for TotalSegmentator, and from a majority vote for
    the hippocampus. The logits are made from them, with noise that changes no label.
    """
    for title, make in (WORKLOADS[name] for name in names):
        batches = make(data)
        yield from (compare(title, batches, form, rounds) for form in FORMS)


@table("Cases", "Voxels seen", "Held afterwards", "Peak")
def memory(batches: Sequence[Batch]) -> Iterator[Row]:
    """Memory should grow with the number of cases, by under 10 kB for each, and not with their voxels. The same KiTS
    crops are added many times. The batches themselves are not counted.
    """
    tensors, peaks = tensors_of(batches, "logits", 4), []
    for copies in (1, 10, 100):
        metric = accumulator("logits", 4)
        tracemalloc.start()
        for truth, prediction, spacing in list(tensors) * copies:
            metric.update(truth=truth, prediction=prediction, spacing=spacing)
        gc.collect()
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        peaks.append(peak - held)
        cases, voxels = (copies * sum(size(batch.truth) for batch in batches) for size in (len, np.size))
        is_met = copies < 100 or (peaks[-1] < 1.5 * peaks[0] and held < 10_000 * cases)
        yield cases, f"{voxels / 1e6:,.0f} million", marked(f"{held / 1e6:.2g} MB", is_met), f"{peak / 1e6:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*WORKLOADS, "memory"], default=[*WORKLOADS, "memory"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    use_two_cores()
    warnings.simplefilter("ignore")
    rows = speed([name for name in options.only if name in WORKLOADS], options.data, options.rounds)
    if "memory" in options.only:
        rows += memory(WORKLOADS["crops"][1](options.data))
    sys.exit(not all_met(rows))


if __name__ == "__main__":
    main()
