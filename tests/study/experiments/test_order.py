from itertools import combinations
from types import SimpleNamespace

import pytest

from fairmark.study.experiments.grid import GridCell
from fairmark.study.experiments.overview import order_of_models
from fairmark.study.experiments.tables import CollectionResult


def outcome(name, f1):
    """The test tells two cells apart if their values differ by more than 0.1."""
    cells = [
        GridCell(None, SimpleNamespace(name=model), [SimpleNamespace(name=own) for own in rest], None, 0)
        for model, *rest in (cell.split("+") for cell in f1)
    ]
    pairs = [
        {"algorithm": a, "rival": b, "better": a if f1[a] - f1[b] > 0.1 else None}
        for a, b in combinations(sorted(f1, key=f1.get, reverse=True), 2)
    ]
    summary = {cell: {"f1": {"value": value}} for cell, value in f1.items()}
    return CollectionResult(SimpleNamespace(name=name), dict.fromkeys(cells, ()), {"summary": summary, "pairs": pairs})


@pytest.mark.parametrize(
    ("second", "answer", "row"),
    [
        ({"a+x": 0.5, "b+x": 0.2}, "holds in all 2 combinations", "a b 2 2 0 0"),
        ({"a+x": 0.5, "b+x": 0.45}, "never reversed", "a b 2 1 1 0"),
        ({"a+x": 0.5, "b+x": 0.5}, "never reversed", "a b 2 1 1 0"),
        ({"a+x": 0.5, "b+x": 0.55}, "the changes may be due to chance", "a b 2 1 1 0"),
        ({"a+x": 0.5, "b+x": 0.9}, "a beats b on one with x, and loses to it on two with x", "a b 2 1 0 1"),
        ({"a+x": 0.5, "b+x": 0.2, "b+y": 0.9}, "loses to it on two with the best descriptor of each", "a b 3 2 0 1"),
        ({"a+x": 0.5, "random": 0.9}, "No pair of models is compared more than once", "a b 1 1 0 0"),
    ],
)
def test_the_order_holds_unless_two_models_each_beat_the_other(second, answer, row):
    sentences, blocks = order_of_models([outcome("one", {"a+x": 0.6, "b+x": 0.3}), outcome("two", second)])
    assert answer in " ".join(sentences)
    assert [" ".join(entry.text for entry in own) for own in blocks[1].rows] == [row]
    assert blocks[0].rows[0][2].text == "a > b"
