"""RTSTRUCT masks against rt-utils and shapely: `python -m benchmarks.rtstruct PYTHON [FOLDER...]`.

PYTHON is that of another environment, with `pip install rt-utils shapely SimpleITK`. Each FOLDER holds one RTSTRUCT
and its series, and nothing else. Made-up cases are always compared.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tables import Row, table

NEAR = 0.001  # pixels from a line: only there may our masks differ from shapely's
CASES = 6  # of each kind


def peers(series: Path, structures: Path, out: Path) -> None:
    """Runs in the other environment. Masks are saved as the flat positions of their voxels."""
    import pydicom
    import shapely
    import SimpleITK
    from rt_utils import RTStructBuilder

    SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)  # about positions that are rounded to microns
    image = SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(series)))
    dataset, masks = pydicom.dcmread(structures, force=True), {}
    names = {roi.ROINumber: roi.ROIName for roi in dataset.StructureSetROISequence}
    theirs, written = RTStructBuilder.create_from(str(series), str(structures)), RTStructBuilder.create_new(str(series))
    for roi in dataset.ROIContourSequence:
        name, shape = names[roi.ReferencedROINumber], image.GetSize()[::-1]
        inside, on_line, near = np.zeros((3, *shape), bool)
        for contour in roi.get("ContourSequence", []):
            if contour.ContourGeometricType.startswith("CLOSED") and len(contour.ContourData) > 6:
                places = np.reshape(contour.ContourData, (-1, 3)).astype(float).tolist()
                points = np.array([image.TransformPhysicalPointToContinuousIndex(place) for place in places])
                polygon, k = shapely.Polygon(points[:, :2]), round(points[0, 2])
                low, high = points[:, :2].min(0).clip(0).astype(int), points[:, :2].max(0).astype(int) + 1
                y, x = np.mgrid[low[1] : min(high[1], shape[1]), low[0] : min(high[0], shape[2])]
                within = shapely.contains_xy(polygon, x, y)
                inside[k, y, x] ^= within
                on_line[k, y, x] |= shapely.intersects_xy(polygon, x, y) & ~within
                near[k, y, x] |= shapely.contains_xy(polygon.exterior.buffer(NEAR), x, y)
        if inside.any():
            masks[f"near/{name}"] = np.flatnonzero(near)
            masks[f"shapely/{name}"] = np.flatnonzero(inside | on_line)
            mask = theirs.get_roi_mask_by_name(name)
            masks[f"rt-utils/{name}"] = np.flatnonzero(mask.transpose(2, 0, 1))
            written.add_roi(mask, name=name)
    written.save(str(out / "written.dcm"))
    np.savez(out / "masks.npz", **masks)


def make_case(folder: Path, seed: int, *, is_square: bool) -> None:
    """Wavy structures, one with a hole, on a randomly turned grid."""
    from scipy.spatial.transform import Rotation

    from tests.rtstructs import rtstruct, save_series
    from tests.segs import item, store

    rng, matrix = np.random.default_rng(seed), np.eye(4)
    turn = Rotation.random(random_state=seed).as_matrix() if seed % 3 else np.diag([1, -1, -1])
    pixel = rng.uniform(0.6, 1.4, 2)[[0, 0 if is_square else 1]]
    matrix[:3] = np.column_stack([turn * [*pixel, 2.5], rng.uniform(-200, 200, 3)])
    study = {
        "StudyInstanceUID": "1.9",
        "StudyDate": "",
        "StudyTime": "",
        "StudyID": "",
        "Modality": "CT",
        "HighBit": 15,
    }
    save_series(folder, matrix, (128, 128, 12), **study)
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)

    def outline(radius: float) -> Any:
        waves = 1 + 0.15 * np.sin(rng.integers(2, 7) * angles + rng.uniform(0, 6))
        return 64 + rng.uniform(-1, 1, 2) + (radius * waves * [np.cos(angles), np.sin(angles)]).T

    radii = {"large": [45], "small": [5], "hollow": [30, 15]}
    dataset = rtstruct({name: [(k, outline(r)) for k in range(2, 9) for r in radii[name]] for name in radii}, matrix)
    dataset.RTROIObservationsSequence = []
    (series,) = dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0].RTReferencedSeriesSequence
    series.ContourImageSequence = [item(ReferencedSOPInstanceUID=f"1.2.1.1.{k}") for k in range(12)]
    for roi in dataset.ROIContourSequence:
        per_slice = len(roi.ContourSequence) // 7
        for number, contour in enumerate(roi.ContourSequence):
            contour.ContourImageSequence = [item(ReferencedSOPInstanceUID=f"1.2.1.1.{2 + number // per_slice}")]
    store(folder / "RS.dcm", dataset)


def compare(python: str, folder: Path, work: Path) -> list[tuple[int, int, int, int, int]]:
    """For each structure: our voxels, those that differ from each peer's, rt-utils' voxels, and those not read back."""
    from fairmark.core.arrays import ranges
    from fairmark.io.sources import File, list_files
    from fairmark.io.volumes.contours import open_rtstruct
    from fairmark.io.volumes.dicom import is_rtstruct, start_of
    from fairmark.io.volumes.series import read_images, stack_series

    def voxels(file: File) -> dict[str, Any]:
        seg = open_rtstruct(file, scan, lambda _: True)
        layers = zip(seg.segments.values(), seg.layers(None), strict=True)
        return {segment.label: ranges(runs.starts, runs.stops - runs.starts) for segment, runs in layers}

    started, files = time.perf_counter(), list_files(folder)
    (structures,) = (file for file in files if is_rtstruct(start_of(file)))
    scan = stack_series(read_images(files))
    ours, seconds = voxels(structures), time.perf_counter() - started
    (work / "series").mkdir(parents=True)
    for number, file in enumerate(scan.files):
        (work / "series" / f"{number}.dcm").symlink_to(file.path.absolute())
    # As a module, since this folder's site.py would hide Python's own.
    call = [python, "-m", "benchmarks.rtstruct", "--peers", work / "series", structures.path.absolute(), work]
    subprocess.run(call, check=True, stdout=subprocess.DEVNULL, cwd=Path(__file__).parents[1])
    masks, read_back = np.load(work / "masks.npz"), voxels(File(work / "written.dcm", ("written.dcm",)))
    for name in (name for name in ours if f"shapely/{name}" in masks):
        if not np.isin(np.setxor1d(ours[name], masks[f"shapely/{name}"]), masks[f"near/{name}"]).all():
            sys.exit(f"{name} of {folder} differs from shapely's mask away from its lines.")
    print(f"{folder.name}: {len(ours)} structures on {scan.grid.shape}, read in {seconds:.2f} s", file=sys.stderr)
    return [
        (
            len(ours[name]),
            len(np.setxor1d(ours[name], masks[f"shapely/{name}"])),
            len(np.setxor1d(ours[name], theirs := masks[f"rt-utils/{name}"])),
            len(theirs),
            len(np.setxor1d(read_back[name], theirs)),
        )
        for name in ours
        if f"shapely/{name}" in masks
    ]


@table("Data", "Structures", "Voxels", "Differ from shapely", "Dice with rt-utils", "rt-utils' volume", "Not read back")
def agreement(python: str, folders: list[Path]) -> Iterator[Row]:
    """fairmark's masks are compared with two others. The first follows fairmark's convention: ITK places the contours,
    and shapely says which voxel centres they cover. The benchmark fails if a voxel differs that is more than 0.001
    pixel from a contour.

    The second is rt-utils. It rounds each point to a pixel and includes the whole outline, so its masks are larger,
    especially the small ones. On oblong pixels it puts structures elsewhere than ITK and fairmark do, as if the two
    spacings were swapped. Finally rt-utils saves its masks as an RTSTRUCT, and fairmark reads them back. The last
    column counts the voxels that then differ.

    The clinical RTSTRUCT is dicompyler-core's example, on a series made from the one slice that comes with it. `make
    benchmark` leaves this out, since the other tools need an environment of their own.
    """
    with tempfile.TemporaryDirectory() as scratch:
        groups: dict[str, list[Path]] = {}
        for kind, seed in product(("square", "oblong"), range(CASES)):
            make_case(folder := Path(scratch, f"{kind}_{seed}"), seed, is_square=kind == "square")
            groups.setdefault(f"made up, {kind} pixels", []).append(folder)
        for group, (name, cases) in enumerate([*groups.items(), *((path.name, [path]) for path in folders)]):
            rows = [row for case in cases for row in compare(python, case, Path(scratch, f"{group}_{case.name}"))]
            ours, exact, rounded, theirs, lost = np.array(rows).T
            dice, excess = 1 - rounded / (ours + theirs), theirs / ours - 1
            spans = f"{dice.min():.3f} to {dice.max():.3f}", f"{excess.min():+.1%} to {excess.max():+.1%}"
            yield name, len(rows), f"{ours.sum():,}", f"{exact.sum():,}", *spans, f"{lost.sum():,}"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--peers":
        peers(*map(Path, sys.argv[2:]))
    else:
        agreement(sys.argv[1], list(map(Path, sys.argv[2:])))
