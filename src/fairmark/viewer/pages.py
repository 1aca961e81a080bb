"""What the viewer answers to each of its addresses."""

from __future__ import annotations

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fairmark.core.columns import Cell
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import InputError, Message, count
from fairmark.core.limits import MAX_NOTE_LENGTH
from fairmark.core.status import NO_ROW, Status
from fairmark.io.case_images import CaseImage
from fairmark.io.volumes.display import planes_of
from fairmark.tasks.scenes import TRUTH
from fairmark.tasks.views import Finding
from fairmark.viewer import plot, slices
from fairmark.viewer.query import Query, known
from fairmark.viewer.result import Quantity, Result
from fairmark.viewer.table import FILTERS, NOBODY, SCORE, STRATUM, CaseTable

ROWS, TILES, FINDINGS = 100, 48, 200  # on one page
MOST_SHOWN = 8  # algorithms in one view of a case
_OF_CASE = ("case", "on", "show", "image", "place", "at", "zoom")  # the keys that end with a case


def cell_text(cell: Cell) -> str:
    """About four figures, and whole numbers as they are."""
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    if math.isnan(cell):
        return ""
    if cell.is_integer() or abs(cell) >= 1000:
        return f"{cell:z,.0f}"
    return f"{cell:#.4g}" if abs(cell) >= 1 else f"{cell:.4f}" if abs(cell) >= 0.001 else f"{cell:.2g}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["cell"] = cell_text
_TEMPLATES.globals |= {"count": count, "ALL": ALL, "NOBODY": NOBODY, "SCORE": SCORE, "STRATUM": STRATUM, "TRUTH": TRUTH}


def compile_templates() -> None:
    """That takes longer than reading a small case, so it is done before the first click."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def error_page(message: str, home: str | None) -> str:
    return _TEMPLATES.get_template("error.html").render(message=message, home=home)


class Pages:
    """One request. An InputError means that the address asks for something that is not there."""

    def __init__(self, result: Result, query: Query) -> None:
        name = query.choice("collection", result.collections, next(iter(result.collections)))
        self._result, self._query, self._flags = result, query, result.flags[name]
        self._collection = result.collections[name]

    def table(self) -> str:
        table, query = self._table(), self._query
        pages = max(1, math.ceil(len(table.rows) / ROWS))
        page = min(query.page(), pages)
        rows = table.rows[(page - 1) * ROWS : page * ROWS]
        filters = [*FILTERS, *(STRATUM + name for name in self._collection.subgroups)]
        return self._render(
            "table.html",
            table=table,
            rows=rows.tolist(),
            page=page,
            pages=pages,
            plot=plot.plot_of(table, rows),
            side=plot.SIDE,
            case_link=lambda place: self._case_link(table, place),
            unfiltered=query.without("page", *filters),
        )

    def case(self, *, typed: str | None = None, failure: str = "") -> str:
        """With the note that was typed, where saving it has failed."""
        table, (case, target, shown, image), collection = self._table(), self._chosen(), self._collection
        view, place = collection.view(case, target, shown, image, anew=True), collection.cases[case]
        position = np.flatnonzero(table.rows == place)[:1].tolist()
        neighbours = {
            way: self._case_link(table, int(table.rows[at + step]), keeps_shown=True)
            for at in position
            for way, step in (("previous", -1), ("next", 1))
            if 0 <= at + step < len(table.rows)
        }
        columns = [collection.scores.algorithms.index(name) for name in shown]
        runs = collection.scores.algorithms if collection.scores.repeats else ()
        problems = [str(p) for p in collection.scores.problems if p.case == case and p.algorithm in (None, *shown)]
        return self._render(
            "case.html",
            table=table,
            case=case,
            target=target,
            shown=shown,
            view=view,
            scene=view.scene and slices.described(view.scene, [TRUTH, *shown]),
            notes=[*problems, *view.notes],
            position=position and position[0] + 1,
            neighbours=neighbours,
            back=self._query.without(*_OF_CASE).changed(page=position[0] // ROWS + 1 if position else None),
            images=collection.image_names(case),
            strata={name: cells[place] for name, cells in collection.strata.items() if cells[place]},
            by_metric={name: _cells(own, columns, place, target) for name, own in collection.quantities.items()},
            by_run=dict(zip(runs, _cells(table.quantity, range(len(runs)), place, target), strict=True)),
            by_target={
                name: _cells(table.quantity, columns, place, name) for name in _worst_first(table, columns, place)
            },
            typed=typed,
            most_shown=MOST_SHOWN,
            most_characters=MAX_NOTE_LENGTH,
            failure=failure,
        )

    def flag(self, form: Query) -> str | None:
        """The page again if the note cannot be saved."""
        try:
            self._flags.set(self._chosen()[0], None if form.text("remove") else form.text("note"))
        except InputError as error:
            return self.case(
                typed=form.text("note"),
                failure=Message("{} {} To save elsewhere, add {flags} FILE.", error.cause, error.mend),
            )
        return None

    def slices(self) -> str:
        case, target, shown, image = self._chosen()
        scene, query, sides = self._collection.view(case, target, shown, image).scene, self._query, [TRUTH, *shown]
        if scene is None:
            raise InputError(f"{case} can no longer be drawn.", "Load the page again.")
        voxel = [
            int(np.clip(query.number(key) or 0, 0, size - 1)) for key, size in zip("ijk", scene.grid.shape, strict=True)
        ]
        planes = {
            plane.name: slices.slice_of(
                scene, sides, plane, voxel[plane.through], query.text("window"), query.text("style")
            )
            for plane in planes_of(scene.grid)
            if plane.name in query.all("plane")
        }
        return json.dumps({"planes": planes, **slices.at_voxel(scene, sides, voxel)})

    def thumbnail(self) -> bytes:
        collection = self._collection
        case = known("case", self._query.text("case"), collection.cases)
        if not collection.images:
            raise InputError("There are no images.", Message("Start the viewer with {images}."))
        with collection.lock:
            return slices.thumbnail(CaseImage(collection.images.of(case)[0]))

    def gallery(self) -> str:
        collection, page = self._collection, self._query.page()
        if not collection.views.has_gallery:
            raise InputError("This task has no gallery.", "Start again from the table.")
        runs = collection.choices[self._query.choice("a", collection.choices, next(iter(collection.choices)))]
        algorithm = collection.scores.algorithms[runs[0]]
        found = collection.views.confident_errors(algorithm, min(page * TILES + 1, len(collection.cases)))
        tiles, has_more = found[(page - 1) * TILES : page * TILES], len(found) > page * TILES
        return self._render("gallery.html", algorithm=algorithm, findings=tiles, page=page, has_more=has_more)

    def truth(self) -> str:
        """Where cases must be read, a page is the next few of them. Otherwise it is the next findings."""
        collection, page = self._collection, self._query.page()
        views, quantity = collection.views, next(iter(collection.quantities.values()))
        best = np.fmax.reduce(quantity.sign * quantity.values, axis=0)
        order = np.argsort(np.fmin.reduce(best, axis=1), kind="stable").tolist()
        cases = [case for place in order if (case := collection.scores.cases[place]) in views.answering]
        size = views.cases_at_once()
        batches = [[case] for case in cases[(page - 1) * size : page * size]] if size else [cases] * bool(cases)
        findings, failures = list[Finding](), dict[str, None]()
        for batch in batches:
            try:
                with collection.lock:
                    findings += views.shared_errors(batch)
            except InputError as error:
                failures[str(error)] = None
        # A case lists the positions of its findings first among its places, in the same order.
        numbers: dict[str, Iterator[int]] = defaultdict(itertools.count)
        places = [None if found.position is None else next(numbers[found.case]) for found in findings]
        shown = slice(None) if size else slice((page - 1) * FINDINGS, page * FINDINGS)
        return self._render(
            "truth.html",
            findings=findings[shown],
            places=places[shown],
            total=len(findings),
            cases=len(cases),
            span=((page - 1) * size + 1, min(page * size, len(cases))) if size and size < len(cases) else None,
            page=page,
            has_more=page * size < len(cases) if size else page * FINDINGS < len(findings),
            failures=failures,
            everyone=collection.algorithms[:MOST_SHOWN],
        )

    @cached_property
    def _notes(self) -> tuple[dict[str, str], list[str]]:
        """The flags; or why they cannot be read, which need not stop the looking."""
        try:
            return self._flags.notes(), []
        except InputError as error:
            return {}, [str(error)]

    def _table(self) -> CaseTable:
        return CaseTable(self._collection, self._query, self._notes[0])

    def _chosen(self) -> tuple[str, str, list[str], str]:
        """The case, the target, the algorithms and the image."""
        query, collection = self._query, self._collection
        case, target = (
            known("case", query.text("case"), collection.cases),
            query.choice("on", [ALL, *collection.scores.targets], ALL),
        )
        table = CaseTable(collection, query.only("a", "b", "metric"), {})
        asked = [known("show", name, collection.choices) for name in query.all("show")]
        runs = [_runs_worst_first(table, name, case, target) for name in asked or filter(None, [table.a, table.b])]
        # A mean cannot be drawn, so its worst run is. With nothing else to compare that with, so is its best run.
        shown = list(dict.fromkeys([own[0] for own in runs] if runs[1:] else [runs[0][0], runs[0][-1]]))
        if len(shown) > MOST_SHOWN:
            raise InputError(f"At most {MOST_SHOWN} algorithms can be shown at once.", "Go back, and choose fewer.")
        return case, target, shown, query.text("image")

    def _case_link(self, table: CaseTable, place: int, *, keeps_shown: bool = False) -> str:
        """It shows the algorithm by which the table is sorted, too."""
        query, target = self._query, table.worst_targets[place]
        sorted_by = [table.sort.removeprefix(SCORE)] * table.sort.startswith(SCORE)
        shown = query.all("show") if keeps_shown else [*sorted_by, table.a] * (not {*sorted_by} <= {table.a, table.b})
        case, on = self._collection.scores.cases[place], None if target == ALL else target
        return f"case?{query.without(*_OF_CASE, 'page').changed(case=case, on=on, show=shown)}"

    def _render(self, template: str, **values: Any) -> str:
        result, query = self._result, self._query
        shared = {"result": result, "collection": self._collection, "query": query, "flag_file": self._flags.path}
        shared |= {"flags": self._notes[0], "flag_faults": self._notes[1], "home": query.only("collection")}
        return _TEMPLATES.get_template(template).render(shared | values)


def _cells(quantity: Quantity, columns: Sequence[int], case: int, target: str) -> list[tuple[float, str]]:
    """Each algorithm's value and any status to speak of. For a target that the quantity lacks, that over all."""
    values, statuses = quantity.values[columns, case], quantity.statuses[columns, case]
    if (name := target if target in quantity.targets else ALL) not in quantity.targets:
        lost = [next((str(s) for s in (Status.INVALID, Status.MISSING) if s in own), "") for own in statuses]
        return list(zip(mean_of_known(values, axis=1).tolist(), lost, strict=True))
    place = quantity.targets.index(name)
    words = ["" if status in (NO_ROW, Status.OK) else str(Status(status)) for status in statuses[:, place].tolist()]
    return list(zip(values[:, place].tolist(), words, strict=True))


def _runs_worst_first(table: CaseTable, name: str, case: str, target: str) -> list[str]:
    """The training runs that a column stands for. One without a value comes last."""
    collection, quantity = table.collection, table.quantity
    places = collection.choices[name]
    merits = [quantity.sign * value for value, _ in _cells(quantity, places, collection.cases[case], target)]
    return [collection.scores.algorithms[places[run]] for run in np.argsort(merits, kind="stable").tolist()]


def _worst_first(table: CaseTable, columns: Sequence[int], case: int) -> list[str]:
    """The targets that the case has, if there are several."""
    quantity = table.quantity
    merits = np.fmin.reduce(quantity.sign * quantity.values[columns, case], axis=0)
    there = np.isin(quantity.statuses[columns, case], (NO_ROW, Status.ABSENT, Status.SKIPPED), invert=True).sum(axis=0)
    order = (t for t in np.argsort(merits, kind="stable").tolist() if there[t] and quantity.targets[t] != ALL)
    return [quantity.targets[t] for t in order] if len(table.targets) > 1 else []
