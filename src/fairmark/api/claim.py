"""What `compare_raters` and `power` give."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fairmark.core.columns import Records
from fairmark.core.errors import InputError, Problem
from fairmark.io.arguments import PathLike, as_path, is_path
from fairmark.io.single_file import check_file, write_bytes
from fairmark.report.blocks import Block, Paragraph
from fairmark.report.claims.statement import Statement
from fairmark.report.formats import formatted
from fairmark.report.notebook import Output, Shown, Verdict

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

_ENDINGS = (".html", ".pdf", ".svg")


class Claim(Shown):
    """A statement for a paper, with its table, figure and methods paragraph.

    `print` shows it as the command line does. A notebook also shows the figure.

    Attributes:
        problems: Warnings raised during the calculation.
    """

    def __init__(self, statement: Statement, problems: Sequence[Problem] = ()) -> None:
        self._statement, self.problems = statement, tuple(problems)

    @property
    def verdict(self) -> str:
        """The conclusion, with one sentence on each line. The first sentence can be quoted alone."""
        return Verdict("\n".join(self._statement.sentences))

    @property
    def methods(self) -> str:
        """A paragraph that describes the calculation, for the methods section of a paper."""
        return " ".join(filter(None, self._statement.methods))

    def table(self) -> pl.DataFrame:
        """The rows that `--format csv` prints."""
        return self._records().frame()

    def text(self, format: str = "table", *, width: int = 120, bold: bool = False) -> str:
        """Return it as text, in the format "table", "csv", "json", "markdown" or "latex"."""
        return formatted(format, self._records, self._document, width=width, bold=bold)

    def figure(self) -> Figure:
        """Return its figure, as a new Matplotlib figure."""
        return self._statement.figure().figure()

    def save(self, out: PathLike) -> Path:
        """Write the whole claim to an .html file, or only the figure to a .pdf or .svg file."""
        from fairmark.report.page import page_environment

        (path,) = files_to_write(out, ())
        if (kind := path.name.rpartition(".")[2].casefold()) in ("pdf", "svg"):
            write_bytes(path, self._statement.figure().render(kind))
        else:
            page = page_environment().get_template("claim.html").render(claim=self._statement, problems=self.problems)
            write_bytes(path, page.encode())
        return path

    def _document(self) -> list[Block]:
        return [Paragraph(self._statement.sentences), *self._statement.tables, Paragraph([self.methods])]

    def _output(self) -> Output:
        return Output(self._document(), (draw() for draw in [self._statement.figure]), self.problems)

    def _records(self) -> Records:
        return Records(self._statement.columns, self._statement.records)

    def __repr__(self) -> str:
        return self.text()


def files_to_write(out: PathLike | Iterable[PathLike] | None, inputs: Iterable[object]) -> list[Path]:
    """Refuses, before any work is done, what cannot be written."""
    paths: list[Path] = [] if out is None else [as_path(out)] if is_path(out) else list(map(Path, out))  # type: ignore[arg-type]
    for path in paths:
        if not path.name.casefold().endswith(_ENDINGS):
            raise InputError(f"--out {path} must be one file.", "Name an .html page, or a .pdf or .svg figure.")
        check_file(path, _ENDINGS, inputs)
    return paths
