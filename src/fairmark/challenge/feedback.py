"""What an entrant is told of a submission: nothing of the truth's content, and nothing of the server."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fairmark.challenge.spec import Scoring
from fairmark.core.errors import Problem, count, plain

MOST_TOLD = 100
_LONGEST = 2000  # characters of a cause
_ROLES = {
    "truth": "the truth",
    "cases": "the list of cases",
    "documents": "the collection",
    "vocabulary": "the vocabulary",
    "labels": "the list of labels",
}
_OPTION = re.compile(r"(?<![\w-])--([a-z-]+)")


@dataclass(frozen=True)
class Feedback:
    scoring: Scoring
    upload: Path
    has_options: bool = False  # those in a mend are another program's, and stay

    def of(self, problems: Iterable[Problem]) -> list[dict[str, str]]:
        """The gravest first."""
        told = sorted(filter(may_tell, problems), key=lambda problem: problem.level == "warning")
        items = [
            {"level": problem.level, "cause": self._cause(problem.cause), "mend": self._mend(problem.mend)}
            for problem in told[:MOST_TOLD]
        ]
        if more := told[MOST_TOLD:]:
            items.append({"level": more[0].level, "cause": f"And {count(len(more), 'more problem')}.", "mend": ""})
        return items

    def _cause(self, text: str) -> str:
        text = self._without_paths(text)
        for role in ("cases", "documents"):
            text = text.replace(f"--{role}", _ROLES[role])
        text = re.sub(r"--(top|threshold)", "the challenge's cut", text)
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."

    def _mend(self, text: str) -> str:
        """An entrant has no options to pass, so advice on those goes."""
        if self.has_options:
            return self._without_paths(text)
        sentences = re.split(r"(?<=\.) ", self._without_paths(text))
        heads = (re.sub(r"(, or|;| or) [^,;]*--.*", ".", sentence) for sentence in sentences)
        return " ".join(head for head in heads if not _OPTION.search(head))[:_LONGEST]

    def _without_paths(self, text: str) -> str:
        text = text.replace(f"{self.upload.parent}{os.sep}", "")
        for role, path in self.scoring.files.items():
            text = re.sub(rf"{re.escape(path)}([/\\]\S*[^\s.,:;])?", _ROLES.get(role, "a hidden file"), text)
        return plain(text)


def may_tell(problem: Problem) -> bool:
    """One without an algorithm is about the truth itself."""
    return problem.algorithm is not None and not problem.revealing


def rejects(problem: Problem) -> bool:
    """A rejection is free, so it must not depend on anything that is hidden."""
    return may_tell(problem) and problem.level != "warning"
