"""Scoring a batch at a time, in one process or in several."""

from __future__ import annotations

import copy
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Self, TypeVar, cast

from fairmark.api.scoring import make_task
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.scores import Scores
from fairmark.io.arguments import is_path, texts, warn
from fairmark.parallel.executor import make_executor
from fairmark.tasks import driver
from fairmark.tasks.base import AnyTask
from fairmark.tasks.batches import Batch, BatchScorer, Forms
from fairmark.tasks.custom_metrics import MetricsArgument, read_metrics

Method = TypeVar("Method", bound=Callable[..., None])


@dataclass
class _State:
    """All that goes from one process to another."""

    settings: Mapping[str, object]
    cases: dict[str, Any] = field(default_factory=dict)  # what the task keeps of each, in the order of arrival
    is_named: bool = True
    repeated: set[str] = field(default_factory=set)
    last: set[str] = field(default_factory=set)  # the case with which each process ended


def _by_name_only(method: Method) -> Method:
    @wraps(method)
    def checked(self: object, *unnamed: object, **named: object) -> None:
        if unnamed or not {"truth", "prediction"} <= named.keys():
            raise InputError(
                "update() takes both sides by name, as libraries differ in which comes first.",
                "Write update(truth=..., prediction=...). MONAI's y is the truth, and its y_pred the prediction.",
            )
        method(self, **named)

    return cast(Method, checked)


class Accumulator:
    """Scores segmentations or classifications one batch at a time, as in a validation loop.

    It gives the same `Scores` as the same cases would give as files.

    >>> metric = Accumulator("segmentation", truth="labels", prediction="logits", metrics="dice")
    >>> metric.update(truth=[[[0, 1, 1, 1]]], prediction=[[[[2, 2, 2, 0]], [[1, 1, 1, 3]]]])
    >>> metric.compute().value("dice")
    0.5

    Args:
        task: "segmentation" or "classification".
        truth: The form of the ground truth: "labels" or "one-hot".
        prediction: The form of the prediction: "labels", "one-hot", "logits" or "probabilities". Channel k is label k,
            and channel 0 is the background. The highest channel wins, or the first if several are equal. A single
            channel is a mask of label 1, with a threshold at a probability of 0.5 (a logit of 0), or at the probability
            `threshold`.
        regions: The names of the channels, if each channel is a separate mask and the masks can overlap. Each channel
            is then thresholded separately, and none is the background. A side in the form "labels" needs `labels` or
            `like` to say which labels make up each region.
        name: The algorithm's name.
        metrics: As for `score`.
        jobs: How many cases to work on at once.
        options: The task's options, such as `labels`, `spacing`, `absent` and `like`.

    For the same values, statuses and ground-truth fingerprints as from files, to the last bit, keep the axes in the
    order in which nibabel and MONAI load a volume, or Pillow a picture. You can then rank the scores against a result
    folder. In another order, such as SimpleITK's, the fingerprints differ, so `rank` keeps the two apart. Values may
    then differ by rounding, and a protocol that scores only certain slices takes them along the last axis.
    """

    def __init__(
        self,
        task: str | type[AnyTask],
        *,
        truth: str,
        prediction: str,
        regions: str | Iterable[str] | None = None,
        name: str = "submission",
        metrics: MetricsArgument | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> None:
        self._task, self._forms = make_task(task, "score", options), Forms(truth, prediction, tuple(texts(regions)))
        self._metrics = list(metrics) if isinstance(metrics, Iterable) and not isinstance(metrics, str) else metrics
        self._name, self._jobs = str(name), jobs
        listed = [m if isinstance(m, str) else m.describe() for m in read_metrics(self._metrics, self._task)]
        settings = {"task": self._task.catalogue.task, "name": self._name, "metrics": listed, **vars(self._forms)}
        self._state = _State(settings | self._task.stored_options())
        self._scorer  # noqa: B018 (a wrong option is refused now, and not after the first epoch)

    @cached_property
    def _scorer(self) -> BatchScorer[Any]:
        metrics, executor = read_metrics(self._metrics, self._task), make_executor(self._jobs, None)
        job = driver.make_job(None, (), metrics=metrics, executor=executor)
        self._task.catalogue.read_all(job.metrics)
        return self._task.batch_scorer(job, self._forms)

    @_by_name_only
    def update(self, *, truth: Any, prediction: Any, cases: Any = None, spacing: Any = None) -> None:
        """Score one batch. If this raises `InputError`, none of the batch is added, and earlier batches are kept.

        Args:
            truth, prediction: A tensor or an array whose first axis is the batch; or a list with one item for each
                case, in which case the items can differ in size. Put a single case in a list. A tensor can be on any
                device, be in half precision or bfloat16, require a gradient, or be a MONAI `MetaTensor`. Both arguments
                must be passed by name, because libraries differ in which comes first.
            cases: A name or a whole number for each case. Named cases are sorted, so the order of the batches does not
                matter. Without names, cases are counted from 0, and accumulators cannot be merged.
            spacing: The voxel size in millimetres, in the order of the image's axes. Give one tuple for the whole
                batch; or a row for each case, as a tensor, an array, a list or a dict by case; or "affine", to read it
                from a ground truth that is a MONAI `MetaTensor`.

        A `DataLoader` turns a tuple into a list with one tensor for each axis. That is accepted as `spacing` too,
        unless the batch has as many cases as axes, which makes it ambiguous. So let your data set return the spacing as
        a tensor. With "affine", a sheared grid is refused. So is the identity matrix, which MONAI gives to an image
        that has no spacing.

        Raises:
            InputError: The batch contradicts its stated form. It has NaN, labels that are not whole numbers, channels
                that are not one-hot, probabilities outside 0 to 1, logits that are already a mask, or a true structure
                for which the prediction has no channel. In classification, a case whose scores hold NaN is `invalid`
                instead, and counts as wrong.
        """
        size, answers = _size("truth", truth), _size("prediction", prediction)
        if size != answers:
            cause = f"The truth has {count(size, 'case')}, and the prediction {answers}."
            raise InputError(cause, "The first axis must be the batch. Put a single case in a list.")
        state, is_named = self._state, cases is not None
        if state.cases and is_named != state.is_named:
            raise InputError("Some batches name their cases, and others do not.", "Pass cases= with every batch.")
        names = _names(cases, size) if is_named else [str(len(state.cases) + place) for place in range(size)]
        if names:
            kept = self._scorer.keep(Batch(names, truth, prediction, spacing))
            self._add(zip(names, kept, strict=True), may_differ=set())
            state.is_named, state.last = is_named, {names[-1]}

    def compute(self, *, distributed: Any = None) -> Scores:
        """Return the scores of all cases since the last `reset`. You can add more batches afterwards.

        Args:
            distributed: Required if torch.distributed runs several processes. With True or a process group, every
                process must make this call, and each gets the scores of all processes. With False, each gets only its
                own.
        """
        whole = self._gathered(distributed)
        if not (state := whole._state).cases:
            raise InputError("There are no cases to compute the scores of.", "Call update() first, and reset() after.")
        cases = dict(sorted(state.cases.items())) if state.is_named else state.cases
        scores = self._scorer.scores(self._name, cases)
        if state.repeated:
            cause = f"{count(len(state.repeated), 'case')} came more than once: {some(sorted(state.repeated))}."
            mend = "Each counts once, the first time. A DistributedSampler repeats cases to fill its last batches."
            scores = replace(scores, problems=(*scores.problems, Problem("warning", cause, mend, self._name)))
        warn(scores.problems)
        return scores

    def reset(self) -> None:
        """Forget all cases."""
        self._state = _State(self._state.settings)

    def merge(self, *others: Accumulator) -> Self:
        """Add the cases of other accumulators, such as those of other processes, and return this one.

        All must have been created with the same arguments. If this raises `InputError`, nothing is added.

        A case that occurs again with the same ground truth and the same scores counts once, with a warning. The last
        case of a process may also have different scores, because a `DistributedSampler` pads with it and two devices
        may round differently. The first accumulator's scores then count, or those of the lowest rank. Any other
        repeated case is refused.
        """
        if strays := [type(other).__name__ for other in others if not isinstance(other, Accumulator)]:
            raise InputError(f"merge() takes accumulators, and not a {strays[0]}.", "For a list, write merge(*list).")
        self._state = self._merged([self._state, *(other._state for other in others)])._state
        return self

    def _gathered(self, distributed: Any) -> Self:
        library = sys.modules.get("torch.distributed")
        if distributed is False or not (library and library.is_available() and library.is_initialized()):
            return self
        group = None if distributed is True else distributed
        if (size := library.get_world_size(group)) == 1:
            return self
        if distributed is None:
            raise InputError(
                f"torch.distributed runs {size} processes, and this one may have only a part of the cases.",
                "Call compute(distributed=True) in all of them, or compute(distributed=False) for this one's cases.",
            )
        states: list[Any] = [None] * size
        library.all_gather_object(states, self._state, group)
        return self._merged(states)

    def _merged(self, states: list[_State]) -> Self:
        whole, ours = copy.copy(self), self._state.settings
        whole.reset()
        for state in states:
            if differing := [key for key in {**ours, **state.settings} if ours.get(key) != state.settings.get(key)]:
                raise InputError(
                    f"The accumulators differ in {some(differing)}.",
                    "Make them with the same arguments. To compare algorithms, give their scores to fairmark.rank.",
                )
        held = [state for state in states if state.cases]
        if held[1:] and not all(state.is_named for state in held):
            raise InputError(
                "Cases without names cannot be merged: a case that a sampler gives to two processes would count twice.",
                "Pass cases= to update(), with each case's name or its index in the data set.",
            )
        last = {case for state in held for case in state.last}
        for state in held:
            # A sampler pads a process with its last case, on which two devices need not agree to the last voxel.
            whole._add(state.cases.items(), may_differ=last)
            whole._state.repeated |= state.repeated
            whole._state.is_named, whole._state.last = state.is_named, last
        return whole

    def _add(self, cases: Iterable[tuple[str, Any]], *, may_differ: set[str]) -> None:
        state, scorer, new, repeated = self._state, self._scorer, dict[str, Any](), set()
        known = ChainMap(new, state.cases)
        for case, kept in cases:
            scorer.check_alike(case, kept, next(iter((state.cases or new).values()), kept))
            if case not in known:
                new[case] = kept
                continue
            (truth, answer), (first_truth, first_answer) = map(scorer.marks, (kept, known[case]))
            if truth != first_truth or (answer != first_answer and case not in may_differ):
                raise InputError(
                    f"Case {case} came twice, with another {'truth' if truth != first_truth else 'prediction'}.",
                    "Call reset() between epochs and models, and give each scan or patch a name of its own.",
                )
            repeated.add(case)
        state.cases |= new
        state.repeated |= repeated

    def __getstate__(self) -> dict[str, Any]:
        """The metrics' formulas do not pickle, so the scorer is made again."""
        return {key: value for key, value in vars(self).items() if key != "_scorer"}

    def __repr__(self) -> str:
        return f"Accumulator of {self._task.catalogue.task}: {self._name} on {count(len(self._state.cases), 'case')}"


def _size(side: str, given: Any) -> int:
    if not isinstance(given, Sized) or isinstance(given, Mapping) or is_path(given) or getattr(given, "ndim", 1) == 0:
        cause = f"The {side} is a single {type(given).__name__}, and not a batch."
        raise InputError(cause, "Give a tensor or an array with a first axis of cases, or a list of cases.")
    return len(given)


def _names(cases: Any, size: int) -> list[str]:
    def plain(given: Any) -> Any:
        return given.tolist() if hasattr(given, "tolist") else given

    cases = plain(cases)
    names = [plain(case) for case in cases] if isinstance(cases, Iterable) and not is_path(cases) else [cases]
    if len(names) != size:
        cause = f"cases= has {count(len(names), 'name')}, and the batch has {count(size, 'case')}."
        raise InputError(cause, "Give one name for each case.")
    if strays := [name for name in names if not (is_path(name) or isinstance(name, int)) or name == ""]:
        raise InputError(f"cases= cannot hold {strays[0]!r}.", "Name each case with a string or a whole number.")
    return list(map(str, names))
