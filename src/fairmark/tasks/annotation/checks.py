"""Checks on a submission as a whole, and on names of images that give their words away."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Message, MissingCases, Problem, count, some
from fairmark.core.scores import Scores
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.entry import GivenWords
from fairmark.tasks.annotation.evidence import main_rows
from fairmark.tasks.annotation.truth import TrueWords


class IdleWords(Problem):
    """The warning that a submission gives words that no scored image carries."""


def submission_problems(entry: GivenWords, truth: TrueWords, cut: Cut, due: Flags) -> Iterator[Problem]:
    """`cut` is what the user asked for."""
    scored = truth.scored
    if missing := [scored.images[image] for image in np.flatnonzero(due & ~entry.named).tolist()]:
        cause = (
            f"{entry.name} has no row for {len(missing):,} of the {count(int(due.sum()), 'image')}: {some(missing, 3)}."
        )
        split = _only_split(truth, entry.named)
        if split and any(other.startswith("train") for other in set(truth.scored.splits()) - {split}):
            yield Problem(
                "error", f"{cause} It answers only the split {split}.", Message("Add {split} {}.", split), safe=True
            )
        else:
            mend = "They are missing, and count as given no word."
            hint = Message("{} If it is for one split, add {split} {}.", mend, split, for_entrants=mend)
            yield MissingCases("warning", cause, hint if split else mend, safe=True)
    given = np.concatenate([part.keys[part.given] for part in entry.answers])
    idle = (np.bincount(given % len(scored.words), minlength=len(scored.words)) > 0) & (scored.counts() == 0)
    if words := [scored.words[word] for word in np.flatnonzero(idle).tolist()]:
        cause = f"{entry.name} gives {count(len(words), 'word')} that no scored image carries: {some(words)}."
        mend = "They are wrong for the image, and left out of the means over words."
        yield IdleWords("warning", cause, mend)
    if entry.scored:
        return
    places = truth.true_counts if cut.top == "true" else cut.top or (1 if truth.most_words == 1 else np.inf)
    if over := int((np.bincount(given // len(scored.words), minlength=len(due)) > places).sum()):
        cause = f"{entry.name} has no scores to cut, and gives {count(over, 'image')} more words than"
        limited = Message("{} {top} allows.", cause, for_entrants=f"{cause} the challenge allows.")
        mend = "All of them count. Add a column called score, or list fewer words."
        yield Problem(
            "warning", limited if cut.top else f"{cause} any image carries.", mend, safe=isinstance(cut.top, int)
        )
    if cut.threshold is not None and len(given):
        in_challenge = f"{entry.name} has no scores for the challenge to cut."
        cause = Message("{} has no scores for {threshold} to cut.", entry.name, for_entrants=in_challenge)
        yield Problem("warning", cause, "Every word that it gives counts.", safe=True)


def _only_split(truth: TrueWords, named: Flags) -> str | None:
    """The split that holds all the named images, if there is one and several splits are scored."""
    splits = truth.scored.split_column() if "split" in map(str.casefold, truth.scored.columns) else None
    found = set() if splits is None else set(splits[named])
    return found.pop() if splits is not None and len(found) == 1 < len(set(splits)) else None


def check_names(scores: Scores) -> None:
    """Entrants learn the images' names, so `cat/001.jpg` would tell them its word."""
    pairs: Iterator[tuple[str, str]] = main_rows(scores).filter("truth")["case", "word"].iter_rows()
    revealing = {case: word for case, word in pairs if _names(case, word)}
    if len(revealing) > len(scores.cases) / 2 and len(set(revealing.values())) > 1:
        raise InputError(
            f"the images' names tell their words, as {next(iter(revealing))} does, and entrants must know the names.",
            "Give the images neutral names, and the truth as a table. Or set public_truth = true.",
        )


def _names(case: str, word: str) -> bool:
    *folders, name = case.split("/")
    return word in folders or (len(word) > 2 and not word.isdigit() and word.casefold() in name.casefold())
