"""The columns of detection's evidence, as the manual lists them. Names that share a description have spaces between."""

LESIONS = {
    "algorithm case lesion site": "A lesion is identified by its label, or else by its line in the file.",
    "x y z frame": "The centre as the file gives it, and whether those coordinates are `RAS` or `LPS`.",
    "diameter radius": "The diameter, if the file gives one, and the radius that was used.",
    "counted": "`false` for a lymph node under `visceral-tool`, which `all` leaves out.",
    "fate": "`detected` or `missed`.",
    "distance": "The distance to the nearest mark in the scan, or empty.",
    "mark score mark_site": "The mark that detects the lesion, with its score and site.",
}
MARKS = {
    "algorithm case mark": "A mark is identified by its line in the file.",
    "site x y z frame score": "As submitted.",
    "fate": "The first of these that applies: `invalid` (a hit in a scan that has an unreadable row), `hit`, `outside` "
    "(outside the mask), `capped` (past the limit on marks), `duplicate` (in a lesion that another mark detects), "
    "`ignored` (in a finding listed in `--ignore`), or `false`.",
    "lesion": "The nearest lesion that the mark detects, or else the nearest that it lies in.",
    "fp": "What the mark adds to the false positives: 1 or 0. Under `visceral-tool` it can also be less.",
}
OF_MAPS = {
    "voxels volume": "The size of the lesion or blob, in voxels and in ml.",
    "diameter": "The diameter of a ball with that volume, in mm.",
    "overlap": "The IoU with its partner, or else its highest IoU with anything on the other side.",
    "grade": "A lesion's highest label.",
}
