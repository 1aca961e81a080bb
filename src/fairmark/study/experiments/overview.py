"""An experiment as a whole, for its page and for the terminal, and whether the models keep their order throughout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from fairmark.core.errors import Problem, count, some
from fairmark.report.blocks import Block, Paragraph, TableCell, TextTable
from fairmark.report.overview import Overview, Section
from fairmark.study.experiments import tables
from fairmark.study.experiments.grid import ExperimentGrid, GridCell
from fairmark.study.experiments.tables import CollectionResult

_METHODS = [
    "Each model's settings, scalers and codebooks were fitted on the training images of each fold alone, and its "
    "settings were chosen by F1 on held-out training images.",
    "The predictions of all folds were pooled and scored once. Precision and recall are means over the words, sd is "
    "their standard deviation over the words, and F1 is the harmonic mean of the two means.",
    "Confidence intervals and the paired randomisation test treat the test images as the sample, or their groups if "
    "the collection has them. They do not show how a model would vary with other training images.",
    "Times do not include describing the images.",
]


def page(grid: ExperimentGrid, outcomes: Sequence[CollectionResult], problems: Sequence[Problem]) -> str:
    answer, order = order_of_models(outcomes)
    sections = [Section("The order of the models", order)] * bool(order)
    if leaks := [table for outcome in outcomes for table in tables.leakage(outcome, outcomes)]:
        sections.append(Section("Leakage", leaks))
    for outcome in outcomes:
        blocks: list[Block] = [Paragraph([f"{tables.extent(outcome)}."]), tables.leaderboard(outcome)]
        blocks += [*tables.of_the_paper(outcome), *tables.popularity(outcome), tables.times(outcome)]
        sections.append(Section(outcome.name, blocks, f"{outcome.name}/report.html"))
    verdicts = {"": answer} | {outcome.name: outcome.findings["verdict"] for outcome in outcomes}
    cells = [cell for outcome in outcomes for cell in outcome.cells]
    subject = some([count(len({cell.name for cell in cells}), "algorithm"), count(len(outcomes), "collection")])
    methods = Section("Methods", [Paragraph(_METHODS), Paragraph([f"The seed was {grid.file.seed}."])])
    return Overview(grid.file.path.name, subject, verdicts, problems, [*sections, methods]).html()


def in_brief(outcomes: Sequence[CollectionResult]) -> list[Block]:
    found: list[Block] = []
    for outcome in outcomes:
        found += [tables.brief(outcome), Paragraph(outcome.findings["verdict"][:1])]
    answer, _ = order_of_models(outcomes)
    found += [table for outcome in outcomes for table in tables.leakage(outcome, outcomes)]
    return found + [Paragraph(answer)] * bool(answer)


def plan(finished: Mapping[GridCell, int]) -> list[Block]:
    """What `--dry-run` shows."""
    rows = [[c.partition.name, c.name, f"{done} of {len(c.partition.folds)}"] for c, done in finished.items()]
    left = sum(len(cell.partition.folds) - done for cell, done in finished.items())
    title = f"{count(len(rows), 'cell')}, with {count(left, 'fold')} left to do"
    return [TextTable(title, ["collection", "algorithm", "folds done"], _entries(rows), frozenset({0, 1}), 2)]


@dataclass(frozen=True, eq=False)
class _Match:
    """Two models or more, with one cell each, the best first."""

    outcome: CollectionResult
    descriptor: str | None  # None where each model has its best
    cells: Sequence[GridCell]

    def __str__(self) -> str:
        return f"{self.outcome.name} with {self.descriptor or 'the best descriptor of each'}"

    @property
    def chain(self) -> str:
        steps = (f" {'>' if self.outcome.beats(a, b) else '~'} {self._shown(b)}" for a, b in pairwise(self.cells))
        return self._shown(self.cells[0]) + "".join(steps)

    def _shown(self, cell: GridCell) -> str:
        return cell.model.name if self.descriptor else cell.name


def _matches(outcome: CollectionResult) -> Iterator[_Match]:
    """Controls have no descriptor, and take no part."""
    by_descriptor, best = defaultdict[str, list[GridCell]](list), dict[str, GridCell]()
    for cell in (cell for cell in outcome.cells if cell.sources):
        by_descriptor[cell.descriptor].append(cell)
        best.setdefault(cell.model.name, cell)
    yield from (_Match(outcome, name, cells) for name, cells in sorted(by_descriptor.items()) if cells[1:])
    if len(best) > 1 and list(best.values()) not in by_descriptor.values():
        yield _Match(outcome, None, list(best.values()))


def order_of_models(outcomes: Sequence[CollectionResult]) -> tuple[list[str], list[Block]]:
    """The order of two models is compared wherever they share a collection and a descriptor. It is also compared with
    each model's best descriptor. The order "does not hold" if each of two models beats the other somewhere, by the
    paired test on `f1`.
    """
    # Returns the answer in a few sentences, and the tables behind it.
    matches = [match for outcome in outcomes for match in _matches(outcome)]
    # By the model that is ahead and the one behind: each pair of cells, where they met, and if the test is clear.
    met: dict[tuple[str, str], dict[tuple[GridCell, GridCell], tuple[_Match, bool]]] = defaultdict(dict)
    level: dict[frozenset[str], set[tuple[GridCell, GridCell]]] = defaultdict(set)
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
        wins, losses = ([match for match, is_clear in meetings if is_clear] for meetings in (ahead, behind))
        total = len(ahead) + len(behind) + len(level[names])
        rows.append([first, second, total, len(wins), total - len(wins) - len(losses), len(losses)])
        if wins and losses:
            reversed_.append(f"{first} beats {second} on {wins[0]}, and loses to it on {losses[0]}.")
        elif behind:
            swapped.append(f"{first} and {second}")
    head = ["model", "rival", "comparisons", "wins", "not significant", "losses"]
    chains = [[match.outcome.name, match.descriptor or "each model's best", match.chain] for match in matches]
    note = [
        "Ordered by F1. A > B means that the paired test is significant after Holm's correction within the collection. "
        "A ~ B means that it is not.",
        *["A model's best descriptor is chosen on the test images, which favours a model with more descriptors."]
        * any(match.descriptor is None for match in matches),
    ]
    blocks: list[Block] = [
        TextTable(
            "The order for each collection and descriptor",
            ["collection", "descriptor", "order"],
            _entries(chains),
            frozenset({0, 1, 2}),
            2,
        ),
        TextTable(
            "Each pair of models, over all collections and descriptors", head, _entries(rows), frozenset({0, 1}), 2
        ),
        Paragraph(note),
    ]
    return _answer(rows, reversed_, swapped, len(matches)), blocks


def _answer(rows: Sequence[Sequence[object]], reversed_: list[str], swapped: list[str], matches: int) -> list[str]:
    if reversed_:
        more = [f"The same is true of {count(len(reversed_) - 3, 'more pair')}."] * (len(reversed_) > 3)
        return ["The order of the models does not hold across collections and descriptors.", *reversed_[:3], *more]
    if all(row[2] == 1 for row in rows):
        return ["No pair of models is compared more than once, so it is not known whether their order holds elsewhere."]
    settings = f"{matches} combinations of collection and descriptor"
    if all(row[2] == row[3] for row in rows):
        return [f"The order of the models holds in all {settings}, and every difference is significant."]
    unclear = sum(int(str(row[4])) for row in rows), sum(int(str(row[2])) for row in rows)
    untold = (
        f"The difference is not significant in {unclear[0]:,} of the {count(unclear[1], 'comparison')} of two models."
    )
    if swapped:
        return [
            "The order of the models is not the same everywhere, but the changes may be due to chance.",
            f"These change places: {'; '.join(swapped[:5])}.",
            untold,
        ]
    return [
        f"The order of the models is never reversed in {settings}, but some differences may be chance.",
        untold,
    ]


def _entries(rows: Sequence[Sequence[object]]) -> list[list[TableCell]]:
    return [[TableCell(str(cell)) for cell in row] for row in rows]
