"""Organ segmentation: label maps or binary masks, against the truth's.

1. `plan.py` settles cases, files and structures from names and headers. `legend.py` matches named labels.
2. `case.py` scores one case for all algorithms. `values.py` turns a file's runs of equal labels into masks, and notes
   what `value_checks.py` needs to refuse a side whose values can be read in two ways.
3. `alignment.py` compares the grids. Only a submission that is stored differently is painted (`regrid.py`).
4. `masks.py` finds overlaps and surfaces by merging sorted runs, so a scattered mask costs no more than its runs.
5. Only the surface points that two masks do not share are measured. `nearby.py` settles those a few steps from the
   other surface, and `nearest.py` the rest, if a metric needs them. A truth's surface is found once for all algorithms.
6. `matching.py` pairs lesions for the metrics in `lesions.py`, and `lesion_table.py` keeps each one's outcome.
7. `evaluation.py` joins the cases, which only together show the targets, and applies the table in `statuses.py`.

`batches.py` serves the accumulator. `channels.py` turns its tensors into runs, which then take steps 2 to 7.
`protocols/` holds what `--like` loads. No code names a protocol: each only sets options and parameters.
`resuming.py` stores each case's outcome in a journal, so every field of a `CaseReading` must go into JSON.
A change to what a score means raises `RULES_VERSION`. The earlier rule goes into `version_1.py`, for old challenges.
"""
