"""One model on one fold: what a worker does."""

from __future__ import annotations

import random
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from fairmark.baselines.annotation.adapter import Adapter, chosen_settings
from fairmark.baselines.annotation.catalogue import run_settings, takes_blocks
from fairmark.baselines.annotation.stores import FeatureStore
from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Problem
from fairmark.io.plugins import Plugin, fault_in
from fairmark.study.experiments.folder import ExperimentFolder, Prediction
from fairmark.study.experiments.grid import GridCell, Model
from fairmark.study.experiments.partition import Fold


@dataclass(frozen=True)
class Failure:
    cause: str
    mend: str = "failures.log has the traceback. Running the experiment again repeats only what failed."
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, InputError):
            return cls(fault_in(error), error.mend)
        return cls(fault_in(error), traceback="".join(traceback.format_exception(error)))


@dataclass(frozen=True, eq=False)
class FittingJob:
    """It holds no labels of test images, so no model can see them."""

    folder: ExperimentFolder
    key: str
    model: Model
    stores: Sequence[Path]
    scalings: Sequence[str]
    images: Sequence[str]
    texts: Sequence[str] | None
    fold: Fold
    carried: Flags  # [training image, word]
    groups: Any  # [training image]
    top: int
    seed: int
    threads: int

    @classmethod
    def of(cls, folder: ExperimentFolder, cell: GridCell, fold: Fold, threads: int) -> FittingJob:
        partition, labels = cell.partition, cell.partition.labels
        stores = [folder.features / source.key for source in cell.sources]
        scalings = [source.reduction.scaling for source in cell.sources]
        known = labels.matrix()[fold.train], labels.columns[partition.group][fold.train] if partition.group else None
        return cls(
            folder, cell.key(fold), cell.model, stores, scalings, labels.images, cell.texts, fold, *known,
            partition.top, cell.seed, threads,
        )  # fmt: skip


def fit_and_predict(job: FittingJob) -> float | Failure:
    """Return the seconds taken. The worker saves the prediction itself, so none is lost if the parent dies."""
    started = time.perf_counter()
    try:
        # A user's model may print, and standard output is for the results.
        with (
            _seeded(job.seed),
            redirect_stdout(sys.stderr),
            warnings.catch_warnings(record=True, action="default") as met,
        ):
            job.model.check_unchanged()
            prediction = _predict(job)
            job.model.check_unchanged()
        texts = ((warning.category.__name__, str(warning.message).strip()) for warning in met)
        warning_texts = sorted({f"{category}: {text.splitlines()[0]}" for category, text in texts if text})
        metadata = {**prediction.metadata, "warnings": warning_texts[:3]}
        job.folder.save_prediction(job.key, Prediction(prediction.images, prediction.scores, metadata))
    except (Exception, SystemExit) as error:
        return Failure.of(error)
    return time.perf_counter() - started


def _predict(job: FittingJob) -> Prediction:
    store = FeatureStore.read(job.stores) if job.stores else None
    usable = np.array([store is None or store.has(image) for image in job.images])
    train, test = (np.flatnonzero(part & usable) for part in (job.fold.train, job.fold.test))
    names = np.array(job.images, object)
    x, new = (store.of(names[rows].tolist()) if store else np.array(job.texts)[rows] for rows in (train, test))
    make, learned = job.model.load(), usable[job.fold.train]
    parts = store.lengths if store else ()
    known = run_settings(make, top=job.top, seed=job.seed, jobs=job.threads, scalings=job.scalings, parts=parts)
    settings = known | dict(job.model.settings)
    is_adapted = job.model.tune or isinstance(job.model.use, Plugin)
    model = Adapter(make, settings, job.model.tune, job.top, job.seed) if is_adapted else make(**settings)
    clocks = [_clocks()]
    model.fit(x, job.carried[learned], None if job.groups is None else job.groups[learned])
    clocks.append(_clocks())
    scores = model.decision_function(new) if len(test) else np.zeros((0, job.carried.shape[1]))
    (fit, fit_cpu), (predict, predict_cpu) = np.diff([*clocks, _clocks()], axis=0).tolist()
    regions = chosen_settings(model).get("regions", make(**settings).regions) if takes_blocks(make) else None
    metadata = {
        "settings": chosen_settings(model),
        "fit_seconds": fit,
        "predict_seconds": predict,
        "fit_cpu_seconds": fit_cpu,
        "predict_cpu_seconds": predict_cpu,
        "features": _features(store, names[train].tolist(), x, regions) if store else "none",
        "problems": list(map(Problem.to_json, store.problems if store else ())),
    }
    return Prediction(test, scores, metadata)


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _features(store: FeatureStore, images: Sequence[str], x: Any, most: object) -> str:
    """What the model saw of an image, so that the report shows any thinning."""
    if not store.is_local:
        return "whole"
    used = np.minimum(list(map(len, x)), most) if isinstance(most, int) else np.array(list(map(len, x)))
    seen, found = round(float(used.mean())), round(fmean(store.found[image] for image in images))
    return f"{seen:,} of {found:,} regions" if seen < found else f"{seen:,} regions"


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For a model that draws from the global generators."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
