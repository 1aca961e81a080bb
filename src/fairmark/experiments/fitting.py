"""One model on one fold: what a worker does."""

from __future__ import annotations

import random
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from fairmark.baselines.annotation.adapter import Adapted, chosen_settings
from fairmark.baselines.annotation.catalogue import offered, takes_blocks
from fairmark.baselines.annotation.stores import Store
from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError
from fairmark.experiments.division import Fold
from fairmark.experiments.grid import Cell, Model
from fairmark.formats.experiments import Answer, Home
from fairmark.formats.plugins import Plugin, fault_in


@dataclass(frozen=True)
class Failure:
    cause: str
    mend: str = "failures.log has the traceback. Run the experiment again, and only what failed is done."
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, InputError):
            return cls(fault_in(error), error.mend)
        return cls(fault_in(error), traceback="".join(traceback.format_exception(error)))


@dataclass(frozen=True, eq=False)
class Fitting:
    """It holds no word of a test image, so that no model can come by one."""

    home: Home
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
    def of(cls, home: Home, cell: Cell, fold: Fold, threads: int) -> Fitting:
        division, labels = cell.division, cell.division.labels
        features = [home.features / own.key for own in cell.sources], [own.trim.scaling for own in cell.sources]
        known = labels.matrix()[fold.train], labels.columns[division.group][fold.train] if division.group else None
        return cls(
            home, cell.key(fold), cell.model, *features, labels.images, cell.texts, fold, *known, division.top,
            cell.seed, threads,
        )  # fmt: skip


def fit_and_predict(job: Fitting) -> float | Failure:
    """The seconds that it took. The worker saves the answer itself, so that none is lost with the parent."""
    started = time.perf_counter()
    try:
        # A user's model may print, and standard output is for the results.
        with (
            _seeded(job.seed),
            redirect_stdout(sys.stderr),
            warnings.catch_warnings(record=True, action="default") as met,
        ):
            job.model.check_unchanged()
            answer = _answer(job)
            job.model.check_unchanged()
        said = sorted(
            {
                f"{own.category.__name__}: {str(own.message).strip().splitlines()[0]}"
                for own in met
                if str(own.message).strip()
            }
        )
        job.home.save_answer(job.key, Answer(answer.images, answer.scores, {**answer.facts, "warnings": said[:3]}))
    except (Exception, SystemExit) as error:
        return Failure.of(error)
    return time.perf_counter() - started


def _answer(job: Fitting) -> Answer:
    store = Store.read(job.stores) if job.stores else None
    usable = np.array([store is None or store.has(image) for image in job.images])
    train, test = (np.flatnonzero(part & usable) for part in (job.fold.train, job.fold.test))
    names = np.array(job.images, object)
    x, new = (store.of(names[rows].tolist()) if store else np.array(job.texts)[rows] for rows in (train, test))
    make, learned = job.model.load(), usable[job.fold.train]
    parts = store.lengths if store else ()
    known = offered(make, top=job.top, seed=job.seed, jobs=job.threads, scalings=job.scalings, parts=parts)
    settings = known | dict(job.model.settings)
    is_adapted = job.model.tune or isinstance(job.model.use, Plugin)
    model = Adapted(make, settings, job.model.tune, job.top, job.seed) if is_adapted else make(**settings)
    clocks = [_clocks()]
    model.fit(x, job.carried[learned], None if job.groups is None else job.groups[learned])
    clocks.append(_clocks())
    scores = model.decision_function(new) if len(test) else np.zeros((0, job.carried.shape[1]))
    (fit, fit_cpu), (predict, predict_cpu) = np.diff([*clocks, _clocks()], axis=0).tolist()
    regions = chosen_settings(model).get("regions", make(**settings).regions) if takes_blocks(make) else None
    facts = {
        "settings": chosen_settings(model),
        "fit_seconds": fit,
        "predict_seconds": predict,
        "fit_cpu_seconds": fit_cpu,
        "predict_cpu_seconds": predict_cpu,
        "features": _features(store, names[train].tolist(), x, regions) if store else "none",
        "problems": list(map(asdict, store.problems if store else ())),
    }
    return Answer(test, scores, facts)


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _features(store: Store, images: Sequence[str], x: Any, most: object) -> str:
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
