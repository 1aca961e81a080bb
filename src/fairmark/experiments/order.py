"""Whether the models come in the same order on every collection and descriptor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from fairmark.core.errors import count
from fairmark.experiments.grid import Cell
from fairmark.experiments.outcomes import Outcome
from fairmark.report.blocks import Block, Entry, Grid, Paragraph


@dataclass(frozen=True, eq=False)
class _Match:
    """Two models or more, with one cell each, the best first."""

    outcome: Outcome
    descriptor: str | None  # None where each model has its best
    cells: Sequence[Cell]

    def __str__(self) -> str:
        return f"{self.outcome.name} with {self.descriptor or 'the best descriptor of each'}"

    @property
    def chain(self) -> str:
        steps = (f" {'>' if self.outcome.beats(a, b) else '~'} {self._shown(b)}" for a, b in pairwise(self.cells))
        return self._shown(self.cells[0]) + "".join(steps)

    def _shown(self, cell: Cell) -> str:
        return cell.model.name if self.descriptor else cell.name


def _matches(outcome: Outcome) -> Iterator[_Match]:
    """Controls have no descriptor, and take no part."""
    by_descriptor, best = defaultdict[str, list[Cell]](list), dict[str, Cell]()
    for cell in (cell for cell in outcome.cells if cell.sources):
        by_descriptor[cell.descriptor].append(cell)
        best.setdefault(cell.model.name, cell)
    yield from (_Match(outcome, name, cells) for name, cells in sorted(by_descriptor.items()) if cells[1:])
    if len(best) > 1 and list(best.values()) not in by_descriptor.values():
        yield _Match(outcome, None, list(best.values()))


def order_of_models(outcomes: Sequence[Outcome]) -> tuple[list[str], list[Block]]:
    """The answer in a few sentences, and the tables behind it."""
    matches = [match for outcome in outcomes for match in _matches(outcome)]
    # By the model that is ahead and the one behind: each two cells that met, where, and whether the test parts them.
    met: dict[tuple[str, str], dict[tuple[Cell, Cell], tuple[_Match, bool]]] = defaultdict(dict)
    level: dict[frozenset[str], set[tuple[Cell, Cell]]] = defaultdict(set)
    for match in matches:
        for a, b in combinations(match.cells, 2):
            if match.outcome.f1(a) > match.outcome.f1(b):
                met[a.model.name, b.model.name].setdefault((a, b), (match, match.outcome.beats(a, b)))
            else:
                level[frozenset((a.model.name, b.model.name))].add((a, b))
    if not matches:
        return [], []
    rows, reversed_, swapped = [], [], []
    for names in sorted({*map(frozenset, met), *level}, key=sorted):
        first, second = sorted(names)
        if len(met[second, first]) > len(met[first, second]):
            first, second = second, first
        ahead, behind = ([*met[key].values()] for key in ((first, second), (second, first)))
        wins, losses = ([match for match, is_clear in own if is_clear] for own in (ahead, behind))
        total = len(ahead) + len(behind) + len(level[names])
        rows.append([first, second, total, len(wins), total - len(wins) - len(losses), len(losses)])
        if wins and losses:
            reversed_.append(f"{first} beats {second} on {wins[0]}, and loses to it on {losses[0]}.")
        elif behind:
            swapped.append(f"{first} and {second}")
    head = ["model", "rival", "meetings", "wins", "not told apart", "losses"]
    chains = [[match.outcome.name, match.descriptor or "each model's best", match.chain] for match in matches]
    note = [
        "By F1. A > B where the paired test tells the two apart after Holm's correction within the collection, and "
        "A ~ B where it does not.",
        *["A model's best descriptor is chosen on the test images, which favours a model that has more."]
        * any(match.descriptor is None for match in matches),
    ]
    blocks: list[Block] = [
        Grid("The order in each", ["collection", "descriptor", "order"], _entries(chains), frozenset({0, 1, 2}), 2),
        Grid("Each two models, over all collections and descriptors", head, _entries(rows), frozenset({0, 1}), 2),
        Paragraph(note),
    ]
    return _answer(rows, reversed_, swapped, len(matches)), blocks


def _answer(rows: Sequence[Sequence[object]], reversed_: list[str], swapped: list[str], matches: int) -> list[str]:
    if reversed_:
        more = [f"So do {count(len(reversed_) - 3, 'more pair')} change places."] * (len(reversed_) > 3)
        return ["The order of the models does not hold across collections and descriptors.", *reversed_[:3], *more]
    if all(row[2] == 1 for row in rows):
        return ["No two models meet twice, so it is not known whether their order holds elsewhere."]
    if all(row[2] == row[3] for row in rows):
        return [f"The order of the models holds in all {matches} comparisons, and every difference passes the test."]
    unclear = sum(int(str(row[4])) for row in rows), sum(int(str(row[2])) for row in rows)
    untold = (
        f"The test cannot tell the two apart in {unclear[0]:,} of the {count(unclear[1], 'meeting')} of two models."
    )
    if swapped:
        return [
            "The order of the models is not the same everywhere, but no two beat each other by more than chance.",
            f"These change places: {'; '.join(swapped[:5])}.",
            untold,
        ]
    return [f"The order of the models is never reversed in {matches} comparisons, but not all of it is firm.", untold]


def _entries(rows: Sequence[Sequence[object]]) -> list[list[Entry]]:
    return [[Entry(str(cell)) for cell in row] for row in rows]
