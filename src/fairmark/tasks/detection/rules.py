"""`--rules` says which marks detect which lesions, and which marks are false positives.

**`visceral`** follows the description of the VISCERAL benchmark, deliverable D4.4.

- A mark can detect a lesion if it lies strictly inside its radius. A mark within 1e-9 mm of the boundary is on it.
- The radius is half the diameter, or the larger distance from the point C to D1 or D2. A lesion with only a centre gets
  `--radius`, or 5 mm, and a warning counts such lesions. A lesion with only one end of its diameter is refused.
- Marks and lesions are paired one to one, in as many pairs as possible. Higher scores are preferred, and then the
  smallest total distance. The order of the rows never matters. Every unpaired mark is false.
- A mark outside the mask is left out.

**`visceral-tool`** follows VISCERAL's program, EvaluateSegmentation. It differs from `visceral` in these ways:

- A mark on the boundary is a hit, and one mark can detect several lesions.
- The radius is half the distance from D1 to D2. A lesion with only a centre gets `--radius`, or 0. A missing end of a
  diameter is placed at the origin, with a warning.
- A mark outside the mask is never false, but it can detect a lesion.
- Lymph nodes are left out of `all`, where a mark on one is false. The recall at the site `lymph node` is that program's
  detection rate.
- `fp` is the number of marks inside the mask minus the number of detected lesions. So it can be negative, and precision
  can be above 1. On the FROC curve, the false positives are the marks inside the mask that detect nothing.

**`luna16`** follows LUNA16's script. It differs from `visceral` in these ways:

- One mark can detect several lesions, and a second mark in a lesion is ignored.
- A negative diameter always means a diameter of 10 mm.
- In a scan with over 100 marks, only those that score above the 101st count. Marks that tie with it are dropped too,
  which can raise precision and `cpm`. Marks without scores have no limit.
"""

from __future__ import annotations

from dataclasses import dataclass

DEFAULT_RADIUS = 5.0  # mm: LUNA16 gives a finding without a size a diameter of 10 mm
SLACK = 1e-9  # mm: keeps the rounding of decimals from moving a mark off a lesion's boundary


@dataclass(frozen=True)
class MatchingRules:
    name: str
    sentence: str
    one_to_one: bool = False  # otherwise one mark may detect several lesions
    further_marks_are_false: bool = True
    most_marks: int | None = None  # in a scan
    # The organisers' program: half the span as radius, its boundary inside, lymph nodes apart,
    # marks outside the mask that still detect, and false positives found by subtraction.
    as_the_program: bool = False
    # With this, both sides are volumes, and a blob can detect a lesion from this intersection over union on.
    least_overlap: float | None = None
    follows: str = ""  # the program that is reproduced, with its version
    ranked_by: tuple[str, ...] = ()  # for volumes; with points that depends on whether they have scores
    also_scored: tuple[str, ...] = ()

    @property
    def reads_maps(self) -> bool:
        return self.least_overlap is not None


VISCERAL = MatchingRules(
    "visceral",
    "As in VISCERAL's deliverable D4.4, a mark strictly inside a lesion's radius could detect it. Marks and lesions "
    "were matched one to one, and every further mark was a false positive.",
    one_to_one=True,
)
VISCERAL_TOOL = MatchingRules(
    "visceral-tool",
    "As in VISCERAL's EvaluateSegmentation, a mark within half a lesion's diameter of its centre detected it, and "
    "could detect several. The false positives were the marks inside the mask minus the detected lesions. Lymph nodes "
    "were kept out of the overall counts, so a mark on one was a false positive.",
    as_the_program=True,
)
LUNA16 = MatchingRules(
    "luna16",
    "As in LUNA16, a scan with over 100 marks kept those that scored above its 101st best. A mark strictly inside a "
    "lesion's radius detected it, and could detect several. A lesion took its best mark's score, and its further "
    "marks were ignored.",
    further_marks_are_false=False,
    most_marks=100,
)
PICAI = MatchingRules(
    "picai",
    "As in PI-CAI (picai_eval 81d6067), each 26-connected blob of a detection map was a mark with its confidence. "
    "Blobs and lesions were matched one to one at an intersection over union of 0.1 or more, and a further blob that "
    "overlapped a lesion that much was ignored.",
    one_to_one=True,
    further_marks_are_false=False,
    least_overlap=0.1,
    follows="picai_eval 81d6067",
    ranked_by=("picai_score",),
    also_scored=("ap", "auroc", "tp", "fp", "fn", "precision", "recall", "cpm"),
)
RULES = {rules.name: rules for rules in (VISCERAL, VISCERAL_TOOL, LUNA16, PICAI)}
