"""DICOM SEG files, written attribute by attribute so that a test can get any of them wrong."""

import numpy as np
import pytest

from tests.support import affine, place

pytest.importorskip("highdicom", reason="needs the dicom extra")

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

LPS = np.array([-1, -1, 1])


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def decimals(values, digits=6):
    return [f"{value:.{digits}f}" for value in values]


def segment(number, label, meaning="Tissue", code=("85756007", "SCT")):
    coded = [item(CodeValue=code[0], CodingSchemeDesignator=code[1], CodeMeaning=meaning)]
    return item(
        SegmentNumber=number,
        SegmentLabel=label,
        SegmentAlgorithmType="MANUAL",
        SegmentedPropertyCategoryCodeSequence=coded,
        SegmentedPropertyTypeCodeSequence=coded,
    )


def seg(masks, matrix=None, *, kind="BINARY", omit=True, digits=6):
    """Masks [i, j, k] by label, on a NIfTI affine. i counts columns, and the frames are shuffled."""
    matrix = affine() if matrix is None else matrix
    axes, origin = matrix[:3, :3] * LPS[:, None], matrix[:3, 3] * LPS
    spacing, masks = np.linalg.norm(axes, axis=0), list(masks.items() if isinstance(masks, dict) else masks)
    layers = {n: np.rint(mask * (255 if kind == "FRACTIONAL" else 1)) for n, (_, mask) in enumerate(masks, 1)}
    segments = [segment(number, label) for number, (label, _) in enumerate(masks, 1)]
    if kind == "LABELMAP":
        layers = {None: sum(number * layer for number, layer in layers.items())}
        segments.insert(0, segment(0, "Background", "Background", ("125040", "DCM")))
    columns, rows, slices = masks[0][1].shape
    frames = [(n, k) for n, layer in layers.items() for k in range(slices) if not omit or layer[..., k].any()]
    frames = [frames[index] for index in np.random.default_rng(0).permutation(len(frames))]
    pixels = np.array([layers[number][..., k].T for number, k in frames], np.uint8)
    groups = []
    for number, k in frames:
        position = item(ImagePositionPatient=decimals(origin + k * axes[:, 2], digits))
        groups.append(item(PlanePositionSequence=[position]))
        if number:
            groups[-1].SegmentIdentificationSequence = [item(ReferencedSegmentNumber=number)]
    directions, bits = axes[:, :2] / spacing[:2], 1 if kind == "BINARY" else 8
    (step,) = decimals([abs(np.cross(*directions.T) @ axes[:, 2])])
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=decimals(directions.T.ravel()))],
        PixelMeasuresSequence=[
            item(PixelSpacing=decimals(spacing[1::-1]), SpacingBetweenSlices=step, SliceThickness=step)
        ],
    )
    dataset = item(
        SOPClassUID="1.2.840.10008.5.1.4.1.1.66." + ("7" if kind == "LABELMAP" else "4"),
        SOPInstanceUID="1.2.3.4",
        FrameOfReferenceUID="1.2.3",
        Modality="SEG",
        SegmentationType=kind,
        SegmentSequence=segments,
        Rows=rows,
        Columns=columns,
        NumberOfFrames=len(frames),
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        PixelRepresentation=0,
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
        PixelData=(np.packbits(pixels, bitorder="little") if bits == 1 else pixels).tobytes(),
    )
    if kind == "FRACTIONAL":
        dataset.update({"MaximumFractionalValue": 255, "SegmentationFractionalType": "PROBABILITY"})
    dataset.file_meta = FileMetaDataset(item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    return dataset


def measures(dataset):
    return dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]


def store(path, dataset):
    dataset.save_as(place(path), enforce_file_format=True)
    return place(path)


def save_seg(path, masks, matrix=None, **options):
    return store(path, seg(masks, matrix, **options))
