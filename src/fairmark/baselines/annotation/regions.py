"""What the models of an image's regions share."""

from __future__ import annotations

from typing import Any

from fairmark.baselines.annotation.annotator import Annotator
from fairmark.baselines.annotation.bags import Bags
from fairmark.baselines.annotation.features import read_features
from fairmark.core.arrays import Ints


class OfRegions(Annotator):
    regions: int | str | None
    scaling: Any
    parts: Any

    def _read(self, given: Any, *, fitting: bool) -> Any:
        return read_features(self, given, fitting=fitting)

    def _study(self, images: Any) -> Any:
        most = None if self.regions in (None, "all") else int(self.regions or 0)
        bags = Bags.fitted(images, most, self.seed_, self.scaling, self.parts)
        self._pattern = bags.only(())
        return bags

    def _transform(self, images: Any) -> Bags:
        return self._pattern.like(images)

    def _held_out(self, study: Any, rows: Ints) -> Any:
        return study.only(rows)
