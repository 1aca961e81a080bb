"""NRRD and MetaImage, against SimpleITK and pynrrd."""

import nrrd
import numpy as np
import pytest
import SimpleITK
from scipy.spatial.transform import Rotation

from fairmark import InputError
from tests.support import TWO, cells, load, pack, place, save, score, write

LABELS = TWO[:22, :20, :9]
RAW = LABELS.tobytes("F")
NRRD = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 22 20 9\nencoding: raw\n"
META = "NDims = 3\nDimSize = 22 20 9\nElementType = MET_UCHAR\n"


@pytest.mark.parametrize("ending", ["nrrd", "nhdr", "mha", "mhd"])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_what_itk_writes(ending, compress, dtype):
    image = SimpleITK.GetImageFromArray(LABELS.T.astype(dtype))
    direction = Rotation.from_euler("xyz", (10, 20, 30), degrees=True).as_matrix()
    image.SetSpacing((0.5, 0.7, 3))
    image.SetOrigin((10, -20, 30))
    image.SetDirection(direction.ravel())
    SimpleITK.WriteImage(image, f"a.{ending}", compress)
    labels, volume = load(f"a.{ending}")
    assert np.array_equal(labels, LABELS)
    assert volume.grid.axes == pytest.approx(np.diag([-1, -1, 1]) @ direction * (0.5, 0.7, 3))
    assert volume.grid.origin.tolist() == [-10, 20, 30]


@pytest.mark.parametrize("ending", ["nrrd", "mha"])
def test_2d_files_lie_where_itks_nifti_does(ending):
    image = SimpleITK.GetImageFromArray(LABELS[:, :, 5].T)
    image.SetSpacing((0.5, 0.75))
    image.SetOrigin((10, -20))
    for name in ("a.nii", f"a.{ending}"):
        SimpleITK.WriteImage(image, name)
    assert set(cells(score("a.nii", f"a.{ending}", "hd")).values()) == {(0, "ok")}


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
@pytest.mark.parametrize(("space", "signs"), [("RAS", (1, 1, 1)), ("left-anterior-superior", (-1, 1, 1))])
def test_what_pynrrd_writes(encoding, space, signs):
    header = {"encoding": encoding, "space": space, "space directions": np.diag([1, 2, 3]), "space origin": [4, 5, 6]}
    nrrd.write("a.seg.nrrd", LABELS.astype(">i2"), header)
    labels, volume = load("a.seg.nrrd")
    assert np.array_equal(labels, LABELS)
    assert (volume.grid.axes @ [1, 1, 1] + volume.grid.origin).tolist() == np.multiply(signs, [5, 7, 9]).tolist()


@pytest.mark.parametrize(
    "content",
    [
        f"{NRRD}spacings: 1 2 3\n\n".replace("\n", "\r\n").encode() + RAW,
        f'{NRRD}spacings: .1 .2 .3\nunits: "cm" "cm" "cm"\nbyte skip: -1\n\njunk'.encode() + RAW,
        f"{NRRD}spacings: 1 2 3\nline skip: 2\nbyteskip: 1\n\na\nb\nc".encode() + RAW,
        f"{META}ElementSize = 1 2 3\nHeaderSize = -1\nElementDataFile = LOCAL\njunk".encode() + RAW,
        f"{META}ElementSpacing = 1 2 3\nBinaryData = False\nElementDataFile = Local\n{' '.join(map(str, RAW))}",
    ],
)
def test_headers_written_by_hand(content):
    labels, volume = load(write("a.nrrd", content))
    assert np.array_equal(labels, LABELS)
    assert volume.grid.spacing == pytest.approx([1, 2, 3])


def test_detached_data_is_found_inside_a_zip():
    image = SimpleITK.ReadImage(save("truth/a.nii", LABELS))
    SimpleITK.WriteImage(image, place("team/a.mhd"), True)
    assert score("truth", pack("team.zip", "team", "inner/")).value("dice") == 1


@pytest.mark.parametrize("header", [NRRD + "data file: {}\n", META + "ElementDataFile = {}\n"])
def test_a_header_cannot_name_a_file_outside_its_folder(header, tmp_path):
    write("voxels.raw", RAW)
    for name, message in (
        ("../voxels.raw", "outside its own folder"),
        (tmp_path / "voxels.raw", "outside its own folder"),
        ("voxels.raw", "which is not there"),
        ("../slice%03d.raw 1 9 1", "outside its own folder"),
    ):
        with pytest.raises(InputError, match=message):
            load(write("team/a.nhdr", header.format(name)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{NRRD}\n".encode() + RAW[:-1], "truncated: it holds 3,959 of its 3,960 voxels"),
        (NRRD.replace("uchar", "block") + "\n", "NRRD field 'type'"),
        (NRRD.replace("22 20 9", "many") + "\n", "broken NRRD header"),
        (NRRD.replace("22 20 9", "9999 9999 9999") + "\n", "past the limit"),
        (NRRD.replace("22 20 9", "2 22 20 9") + "\n", "holds channels"),
        (NRRD.replace("raw", "ascii") + "\n1 2 x", "not a number"),
        (f"{META}ElementDataFile = LOCAL\n".encode() + RAW[:99], "truncated"),
        (f"{META}CompressedData = True\nElementDataFile = LOCAL\nnot zlib at all", "corrupt"),
        (f"{META}ElementNumberOfChannels = 3\nElementDataFile = LOCAL\n", "several channels"),
        (f"{META}ElementSpacing = 1e999 1 2\nOffset = 0 0 0\nElementDataFile = LOCAL\n", "no usable geometry"),
        (NRRD.replace("\n", "\r"), "carriage return alone"),
        (META, "MetaImage field 'ElementDataFile'"),
    ],
)
def test_broken_files_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        load(write("a.nrrd", content))
