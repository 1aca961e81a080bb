"""Models that give words to images. They follow scikit-learn's conventions: see docs/reference/models.md.

`annotator.py` has `fit`, `predict` and the tuning. A model supplies what it learns without the words (`_prepare`, once
per fit), what it learns with them (`_learn`), and its scores under several settings at once (`_scores`). Raise
`annotator.REVISION` with any change to a score, or experiments will resume from the old one.

`kernels.py` does the heavy work of MBRM, CRM and SML. It scales the training regions a tile at a time, so they are
never copied and can stay on disk (`stores.py`).
"""

from fairmark.baselines.annotation.controls import CommonestInGroup, CommonestWords, RandomWords
from fairmark.baselines.annotation.neighbours import JEC, TwoPassKNN
from fairmark.baselines.annotation.relevance import CRM, MBRM
from fairmark.baselines.annotation.sml import SML
from fairmark.baselines.annotation.svm import SVM

__all__ = ["CRM", "JEC", "MBRM", "SML", "SVM", "CommonestInGroup", "CommonestWords", "RandomWords", "TwoPassKNN"]
