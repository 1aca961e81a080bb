"""Segmentation and consensus write a folder of label maps. Each case gets `CASE.nii.gz` on its original grid, or
`CASE.png` if the raters' files are 2D images.

If any atlas or rater has a separate file for each structure, every structure is fused separately and written as
`CASE/STRUCTURE.nii.gz`. The structures can then overlap.

`baseline.json` lists the options and the files. --out replaces an earlier output. It never writes into an input, or
into a folder that holds other files.
"""

# `scans.Pieces` cuts label maps into pieces on which all masks are constant. Consensus votes on those pieces, and an
# atlas warps one map of their combinations, however many structures overlap.
