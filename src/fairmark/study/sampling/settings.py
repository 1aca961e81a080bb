"""The settings of a sample, and the paper's three."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, Message, bad_option, count, some
from fairmark.core.limits import MAX_FOLDS
from fairmark.core.names import bare
from fairmark.core.stored import Stored

# --min-images, --from and --words, as in Table 1 of the annotation paper
PRESETS = {"corel5k": (40, 60, 50), "trecvid2007": (40, 30, 30), "caltech101": (40, 70, 50)}


@dataclass(frozen=True)
class SampleSettings(Stored):
    stored_keys = ("min_images", "among", "words", "folds", "seed")

    min_images: int
    among: int | None  # None for a fifth more than the words, or as many as remain
    words: int
    folds: int
    seed: int

    @classmethod
    def from_options(
        cls, preset: str | None, min_images: int | None, among: int | None, words: int | None, folds: int, seed: int
    ) -> SampleSettings:
        usual: tuple[int, int | None, int] = 40, None, min(50, among) if isinstance(among, int) else 50
        if preset is not None:
            names = [name for name in PRESETS if len(bare(preset)) > 4 and name.startswith(bare(preset))]
            if not names:
                raise bad_option("preset", preset, f"Choose among {some(PRESETS)}.")
            usual = PRESETS[names[0]]
        given = {"min_images": min_images, "from": among, "words": words, "folds": folds, "seed": seed}
        for option, value in given.items():
            least = 0 if option == "seed" else 1
            is_default = value is None and option not in ("folds", "seed")
            if not (is_default or (isinstance(value, Integral) and value >= least)):
                raise bad_option(option, value, f"Give a whole number, {least} or more.")
        if folds > MAX_FOLDS:
            raise InputError(Message("{folds} {:,} is past the limit of {:,}.", folds, MAX_FOLDS), "Give fewer folds.")
        among = among or usual[1]
        return cls(int(min_images or usual[0]), among and int(among), int(words or usual[2]), int(folds), int(seed))

    @property
    def quota(self) -> int:
        """The images of each word that each fold is due."""
        return self.min_images // self.folds

    def drawn_from(self, source: str, counts: Ints) -> int:
        """How many of the rarest remaining words are drawn from. Settings that cannot be met are refused."""
        descending = np.sort(counts[counts > 0])[::-1].tolist()
        remaining = sum(images >= self.min_images for images in descending)
        if self.among and self.words > self.among:
            cause = Message("{words} {} cannot be drawn {from} {}.", self.words, self.among)
        elif (self.among or self.words) > remaining:
            enough = f"{source} has {count(remaining, 'word')} with {self.min_images:,} images or more"
            option = Message("{from}" if self.among else "{words}")
            cause = Message("{}, and {} asks for {:,}.", enough, option, self.among or self.words)
        elif not self.quota:
            cause = Message(
                "{min_images} {} leaves some of the {} folds without an image of a word.", self.min_images, self.folds
            )
        else:
            return self.among or min(remaining, -(-6 * self.words // 5))
        # Keep the images or the words, and let the rest give way.
        wanted = min(max(self.among or 0, self.words), len(descending))
        ways = [self._changes(self.min_images, min(self.among or remaining, remaining))] * bool(remaining)
        ways.append(self._changes(min(max(self.min_images, self.folds), descending[wanted - 1]), wanted))
        raise InputError(cause, Message(f"Give {', or '.join(dict.fromkeys(ways))}."))

    def _changes(self, min_images: int, among: int) -> str:
        """For a message's template: the options that differ in settings which can be met with `among` such words."""
        old = {"min_images": self.min_images, "from": self.among, "words": self.words, "folds": self.folds}
        new = min_images, self.among and among, min(self.words, among), min(self.folds, min_images)
        return " ".join(f"{{{name}}} {value}" for name, value in zip(old, new, strict=True) if value != old[name])
