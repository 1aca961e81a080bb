"""Models that give words to images. They follow scikit-learn's conventions: see docs/models.md."""

from fairmark.baselines.annotation.controls import CommonestInGroup, CommonestWords, RandomWords
from fairmark.baselines.annotation.neighbours import JEC, TwoPassKNN
from fairmark.baselines.annotation.relevance import CRM, MBRM
from fairmark.baselines.annotation.sml import SML
from fairmark.baselines.annotation.svm import SVM

__all__ = ["CRM", "JEC", "MBRM", "SML", "SVM", "CommonestInGroup", "CommonestWords", "RandomWords", "TwoPassKNN"]
