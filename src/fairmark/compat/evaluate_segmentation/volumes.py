"""Volumes are read and compared as in the original, with these differences:

- The formats are NIfTI, Analyze, NRRD, MetaImage, and pictures without lossy compression. The original reads every ITK
  format.
- A palette picture is read by its indices, a colour picture is refused, and a pixel is 1 mm. The original converts both
  to grey, and uses a TIFF's resolution as its spacing.
- An image filled with one whole number above 0 is a full mask. The original calls it empty.
- NaN and infinite voxels are refused. The original scores them.
- A 2D file has the thickness in its header, if there is one. In the original it is 1 mm thick.
- `MAHLNBS` of flat masks is measured in their plane, or is `inf` with a warning. The original crashes.
- `PROBDST` is -1 for masks without overlap, as in the original.
- Debugging lines, such as "Average distance details", are not printed, and the text of `-help` is different.
"""

from __future__ import annotations

import math
import re
import time
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from fairmark.compat.evaluate_segmentation.call import EvaluateCall
from fairmark.compat.evaluate_segmentation.codes import CODES, LENGTHS, SECTIONS, MetricCode
from fairmark.compat.evaluate_segmentation.memberships import (
    FULL,
    Fuzzy,
    Levels,
    Memberships,
    above,
    read_memberships,
    reoriented,
)
from fairmark.compat.evaluate_segmentation.output import Output
from fairmark.core.errors import InputError, some
from fairmark.io.sources import single_file
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.volume import Volume
from fairmark.parallel.executor import Executor, default_jobs
from fairmark.tasks.segmentation.alignment import voxel_map
from fairmark.tasks.segmentation.metrics import CATALOGUE
from fairmark.tasks.segmentation.pair import Pair, Space, UndefinedError


def compare_volumes(call: EvaluateCall, output: Output) -> None:
    started = time.perf_counter()
    images = [
        output.add(tag, {"filename": path}) for tag, path in (("fixed-image", call.truth), ("moving-image", call.test))
    ]
    if points := next((path for path in (call.truth, call.test) if re.search(r"\.(fcsv|csv|json)$", path)), None):
        raise InputError(f"{points} is not a volume.", "Lists of points are compared with -det or -loc.")
    truth, test = (open_volume(single_file(Path(path))) for path in (call.truth, call.test))
    fuzzy = Fuzzy(*_read(truth, test, call, output))
    measures = _Measures(fuzzy, Space(truth.grid), call, output)
    for image, counts in zip(images, (fuzzy.joint[1:, 0], fuzzy.joint[0, 1:]), strict=True):
        image.attrib |= {"nonzeropoints": str(counts.sum()), "intersection": str(fuzzy.joint[1:, 1:].sum())}
    if call.threshold is not None:
        output.lines += [f"Crisp segmentation at threshold= {call.threshold:g}", ""]
    metrics = output.add("metrics")
    for section in SECTIONS:
        output.lines.append(f"{section}:")
        for code in (CODES[symbol] for symbol in call.codes if CODES[symbol].section == section):
            begun = time.perf_counter()
            value, unit = measures.of(code)
            shown = f"{value:z.6f}" if isinstance(value, float) else str(value)
            output.lines.append(f"{code.symbol}\t= {shown}\t{code.name} " + (f"(in {unit})" if unit else ""))
            attributes: dict[str, object] = {
                "name": code.name,
                "symbol": code.symbol,
                "type": code.kind,
                "value": shown,
            }
            attributes |= {"executiontime": _milliseconds(begun)} if code.symbol in LENGTHS else {}
            output.add(code.symbol, attributes | ({"unit": unit} if unit else {}), metrics)
        output.lines.append("")
    measures.warn_of_original_values()
    output.add("time", {"total-executiontime": (total := _milliseconds(started))})
    output.lines += [f"Total execution time= {total} milliseconds", ""]
    size: dict[str, object] = {f"max_{axis}": n - 1 for axis, n in zip("xyz", truth.grid.shape, strict=True)}
    steps = {f"voxelspacing_{axis}": float(step) for axis, step in zip("xyz", truth.grid.spacing, strict=True)}
    output.add("dimention", size | steps)


def _milliseconds(since: float) -> int:
    return int(1000 * (time.perf_counter() - since))


def _read(truth: Volume, test: Volume, call: EvaluateCall, output: Output) -> tuple[Levels, Levels]:
    try:
        matrix, note = voxel_map(test, truth)
    except InputError as error:
        mend = "Save it with the input image's header, or use `fairmark score segmentation --resample`."
        raise InputError(error.cause, mend) from None
    notes = [(truth, found) for found in truth.notes] + [(test, found) for found in filter(None, [note])]
    for volume, (cause, mend, _) in notes:
        output.warn(f"{volume.name}: {cause}", mend)
    if call.unit == "mm" and truth.grid.known == "shape":
        output.warn(f"{truth.name} states no spacing.", "A pixel counts as 1 mm.")
    sides = Executor(default_jobs()).map(lambda volume: read_memberships(volume, call.threshold), [truth, test])
    for side, name, volume in zip(sides, ("Fixed", "Moving"), (truth, test), strict=True):
        if not side.levels.any():
            why = f"is {side.low:g} everywhere" if side.low == side.high else "has no voxel above -thd"
            mend = "Check the file. `fairmark score segmentation` scores a missed structure."
            raise InputError(f"{name} image is empty! {volume.name} {why}.", mend)
        _warn_of_stretching(volume.name, side, call, output)
    return sides[0].levels, reoriented(sides[1].levels, matrix)


def _warn_of_stretching(name: str, side: Memberships, call: EvaluateCall, output: Output) -> None:
    if not side.is_as_meant:
        output.warn(
            f"{name} runs from {side.low:.4g} to {side.high:.4g}. As in the original, that is stretched to memberships "
            f"from 0 to 1{'' if call.threshold is None else ', before -thd is applied'}.",
            "For a map of several labels, or a fixed threshold, use `fairmark score segmentation`.",
        )
    if not side.is_crisp and call.streaming:
        output.warn(
            f"{name} is fuzzy, and the original stretches each piece that it streams by that piece's own range.",
            "These values are those that it gives with -nostreaming. Pass that flag to both.",
        )


class _Measures:
    def __init__(self, fuzzy: Fuzzy, space: Space, call: EvaluateCall, output: Output) -> None:
        self._fuzzy, self._space, self._call, self._output = fuzzy, space, call, output

    def _above(self, level: int) -> Pair:
        return Pair(above(self._fuzzy.truth, level), above(self._fuzzy.submission, level), self._space)

    @cached_property
    def _cores(self) -> Pair:
        """Distances are between the voxels of more than half membership."""
        return self._above(FULL // 2)

    def of(self, code: MetricCode) -> tuple[float | int, str]:
        """The value, and its unit where the original states one."""
        (tp, fp, fn, tn), in_mm = self._fuzzy.table, self._call.unit == "mm"
        counts = {"TP": tp, "FP": fp, "TN": tn, "FN": fn, "REFVOL": tp + fn, "SEGVOL": tp + fp}
        if code.symbol in ("REFVOL", "SEGVOL") and in_mm:
            return float(counts[code.symbol] * self._space.voxel_ml), "milliliter"
        if code.symbol in counts:
            return math.floor(counts[code.symbol] + Fraction(1, 2)), "voxel"
        if code.metric:
            return self._metric(code), ("millimeter" if in_mm else "voxel") if code.symbol in LENGTHS else ""
        if code.symbol == "FMEASR":
            weight = (1 if (beta := self._call.codes[code.symbol]) is None else Fraction(beta)) ** 2
            return float((1 + weight) * tp / ((1 + weight) * tp + weight * fn + fp)), ""
        return float((tp + tn) / self._space.voxels if code.symbol == "ACURCY" else fp and fp / (fp + tn)), ""

    def _metric(self, code: MetricCode) -> float:
        metric, quantile = CATALOGUE.read(code.metric), self._call.codes[code.symbol]
        settings, formula = dict(metric.settings), metric.definition.formula
        assert formula
        if code.symbol in LENGTHS:
            settings |= {"unit": self._call.unit} | (
                {} if quantile is None else {"percentile": round(100 * quantile, 9)}
            )
            return float(formula(self._cores, **settings))
        try:
            if code.symbol == "MAHLNBS":
                return float(formula(self._above(0) if self._fuzzy.is_fuzzy else self._cores))
            return float(formula(self._fuzzy))
        except UndefinedError:
            if code.symbol == "PROBDST":
                self._output.warn("PROBDST is infinite without overlap.", "As in the original, it is given as -1.")
                return -1.0
            self._output.warn("MAHLNBS is infinite: both masks are flat, and lie side by side.", "It is given as inf.")
            return math.inf

    def warn_of_original_values(self) -> None:
        """The original mixes the scales 0-255 and 0-1 in two formulas, and people have published those values."""
        (tp, fp, fn, _), (product, squares), voxels = self._fuzzy.table, self._fuzzy.products, self._space.voxels
        values = {}
        if "ICCORR" in self._call.codes and (fp or fn):
            total, mean = (2 * tp + fp + fn) / 2, (2 * tp + fp + fn) / (2 * voxels * FULL)
            between = 2 * ((squares + 2 * product) / 4 - 2 * mean * total + voxels * mean**2) / max(voxels - 1, 1)
            within = (squares - 2 * product) / (2 * voxels)
            values["ICCORR"] = (between - within) / (between + within)
        if "PROBDST" in self._call.codes and product and (fp or fn):
            values["PROBDST"] = (fp + fn) / (2 * product * FULL)
        if values:
            printed = some(f"{symbol} = {float(value):f}" for symbol, value in values.items())
            self._output.warn(
                f"Because of a scaling error, the original prints {printed}.",
                "fairmark follows the definition by Taha and Hanbury (2015). Do not compare the two.",
            )
