import gzip
import struct
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from fairmark import InputError
from tests.support import TWO, affine, load, pack, save, score, write

LABELS = TWO[:22, :20, :9]


def matrix_of(volume):
    return nibabel.affines.from_matvec(volume.grid.axes, volume.grid.origin)


def patched(*changes, array=LABELS):
    """A file whose header has (offset, struct format, values...) written over it."""
    data = bytearray(save("plain.nii", array, affine((0.5, 0.5, 2))).read_bytes())
    for offset, code, *values in changes:
        struct.pack_into(f"<{code}", data, offset, *values)
    return write("patched.nii", bytes(data))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_every_type_version_and_byte_order(dtype, kind, order):
    header = kind.header_class(endianness=order)
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"moves the voxels back" * 9))
    kind(LABELS.astype(dtype), affine(), header, dtype=dtype).to_filename("a.nii.gz")
    assert nibabel.load("a.nii.gz").header.endianness == order
    assert np.array_equal(load("a.nii.gz")[0], LABELS)


@given(st.integers(0, 2**32), st.sampled_from([nibabel.Nifti1Image, nibabel.Nifti2Image]), st.booleans())
def test_geometry_equals_nibabels(seed, kind, sform):
    random = np.random.default_rng(seed)
    axes = Rotation.random(rng=random).as_matrix() * random.uniform(0.3, 5, 3) * random.choice([1, -1], 3)
    image = kind(LABELS, None)
    image.set_qform(nibabel.affines.from_matvec(axes, random.normal(0, 300, 3)), code=1)
    image.set_sform(nibabel.affines.from_matvec(axes, random.normal(0, 300, 3)), code=int(sform))
    image.to_filename("a.nii")
    expected, volume = nibabel.load("a.nii"), load("a.nii")[1]
    assert matrix_of(volume) == pytest.approx(expected.affine, abs=1e-9)
    assert volume.grid.spacing.tolist() == list(expected.header.get_zooms())


@pytest.mark.parametrize("name", ["a.hdr", "a.nii.bz2"])
def test_pairs_and_bzip2(name):
    save(name, LABELS, kind=nibabel.Nifti1Pair if name.endswith("hdr") else nibabel.Nifti1Image)
    assert np.array_equal(load(name)[0], LABELS)


def zipped(path):
    write(f"{path}.gz", gzip.compress(Path(path).read_bytes()))
    Path(path).unlink()


@pytest.mark.parametrize(
    "kind", [nibabel.AnalyzeImage, nibabel.Spm2AnalyzeImage, nibabel.Nifti1Pair, nibabel.Nifti2Pair]
)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("packed", [(), ("hdr",), ("img",), ("hdr", "img")], ids=str)
def test_either_file_of_a_pair_may_be_gzipped(kind, order, packed):
    kind(LABELS, affine((0.5, 0.75, 2)), kind.header_class(endianness=order), dtype="i2").to_filename("a.hdr")
    for ending in packed:
        zipped(f"a.{ending}")
    labels, volume = load("a.hdr.gz" if "hdr" in packed else "a.hdr")
    assert np.array_equal(labels, LABELS)
    assert volume.grid.spacing.tolist() == [0.5, 0.75, 2]


def analyze(name, array, *changes):
    data = bytearray(save(name, array, affine((0.5, 0.5, 2)), nibabel.AnalyzeImage).read_bytes())
    for offset, code, *values in changes:
        struct.pack_into(f"<{code}", data, offset, *values)
    return write(name, bytes(data))


def test_analyze_pairs_are_scored_in_their_spacing_against_other_formats():
    analyze("truth/a.hdr", LABELS)
    analyze("team/a.hdr", np.roll(LABELS, 1, axis=0))
    SimpleITK.WriteImage(SimpleITK.ReadImage("team/a.hdr"), "itk.nrrd")
    nibabel.save(nibabel.load("team/a.hdr"), "nibabel.nii")
    for submission in (pack("team.zip", "team"), "itk.nrrd", "nibabel.nii"):
        assert score("truth" if submission == "team.zip" else "truth/a.hdr", submission, "hd").value("hd") == 0.5


@pytest.mark.parametrize(
    ("change", "spacing"),
    [
        ((40, "8h", 4, 22, 20, 9, 0, 0, 0, 0), [0.5, 0.5, 2]),
        ((80, "f", -0.5), [0.5, 0.5, 2]),
        ((56, "4s", b"cm"), [5, 5, 20]),
        ((56, "4s", b"mm."), [0.5, 0.5, 2]),
        ((252, "B5h", 1, 11, 10, 4, 0, 0), [0.5, 0.5, 2]),
        ((120, "f", 0.01), [0.5, 0.5, 2]),
        ((70, "h", 130), [0.5, 0.5, 2]),
    ],
    ids=["no time points", "mirrored", "cm", "mm", "SPM's origin", "funused3", "SPM's int8"],
)
def test_analyze_fields_are_not_taken_for_niftis(change, spacing):
    labels, volume = load(analyze("a.hdr", LABELS, change))
    assert np.array_equal(labels, LABELS)
    assert (volume.grid.known, volume.grid.spacing.tolist()) == ("spacing", spacing)


def test_an_analyze_header_may_state_no_spacing():
    assert load(analyze("a.hdr", LABELS, (80, "3f", 0, 0, 0)))[1].grid.known == "shape"


def test_a_pair_in_capitals_is_found():
    analyze("a.hdr", LABELS).rename("B.HDR")
    Path("a.img").rename("B.IMG")
    assert np.array_equal(load("B.HDR")[0], LABELS)


def test_half_a_pair_names_the_other_half():
    analyze("a.hdr", LABELS)
    with pytest.raises(InputError, match=r"Give the \.hdr file"):
        load("a.img")
    Path("a.img").unlink()
    with pytest.raises(InputError, match=r"'a\.img', which is not there"):
        load("a.hdr")


def label_table(*labels, prolog=""):
    rows = "".join(f'<Label Key="{value}" Red="1">{name}</Label>\n' for value, name in labels)
    return f'<?xml version="1.0"?>{prolog}<CaretExtension><LabelTable>{rows}</LabelTable></CaretExtension>'.encode()


def names_in(*extensions, name="a.nii.gz", kind=nibabel.Nifti1Image, order="<"):
    image = kind(LABELS, affine(), kind.header_class(endianness=order), dtype="u1")
    image.header.extensions.extend(nibabel.nifti1.Nifti1Extension(*extension) for extension in extensions)
    image.to_filename(name)
    labels, volume = load(name)
    assert np.array_equal(labels, LABELS)
    return volume.names


@pytest.mark.parametrize(
    ("name", "kind"), [("a.nii.gz", nibabel.Nifti1Image), ("a.nii", nibabel.Nifti2Image), ("a.hdr", nibabel.Nifti1Pair)]
)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", [0, 30], ids=["TotalSegmentator", "Workbench"])
def test_a_label_table_names_the_labels(name, kind, order, code):
    table = label_table((0, "???"), (1, "<![CDATA[kidney_left]]>"), (2, " Läsion &amp; Ödem "), (3, ""))
    names = names_in((6, b"a comment"), (code, table), name=name, kind=kind, order=order)
    assert names == {1: "kidney_left", 2: "Läsion & Ödem"}


@pytest.mark.parametrize(
    "content",
    [
        b'{"labels": {"1": "liver"}}',
        label_table((1, "liver"))[:-40],
        label_table((1, "a < b")),
        label_table(("one", "liver")),
        label_table((1, "liver"), (1, "spleen")),
        label_table((1, "&a;"), prolog='<!DOCTYPE x [<!ENTITY a "liver">]>'),
        label_table((1, "liver" + " " * 2**22)),
    ],
    ids=["foreign", "cut short", "not XML", "no number", "two names", "entity", "too large"],
)
def test_a_foreign_or_broken_extension_names_nothing(content):
    assert names_in((0, content)) == {}


def test_a_header_that_announces_an_extension_and_has_none_is_read():
    labels, volume = load(patched((348, "B", 1)))
    assert (np.array_equal(labels, LABELS), volume.names) == (True, {})


def test_the_content_decides_the_compression():
    plain = save("a.nii", LABELS).read_bytes()
    in_members = gzip.compress(plain[:100]) + gzip.compress(plain[100:]) + bytes(20)
    for name, content in (("b.nii.gz", plain), ("b.nii", gzip.compress(plain)), ("c.nii.gz", in_members)):
        assert np.array_equal(load(write(name, content))[0], LABELS)


@pytest.mark.parametrize(
    "change",
    [(108, "f", 0), (112, "2f", 0, 5), (112, "2f", np.nan, np.nan), (40, "8h", 5, 22, 20, 9, 1, 1, 0, 0)],
    ids=["no offset", "slope 0", "slope NaN", "five axes"],
)
def test_headers_that_writers_leave_half_filled(change):
    assert np.array_equal(load(patched(change))[0], LABELS)


@pytest.mark.parametrize(("unit", "factor"), [(0, 1), (1, 1000), (2 | 8, 1), (3, 0.001)])
def test_units_become_millimetres(unit, factor):
    assert load(patched((123, "B", unit)))[1].grid.spacing == pytest.approx(np.multiply((0.5, 0.5, 2), factor))


@pytest.mark.parametrize(
    ("pixdim", "spacing"), [((1, 1, 1), [0.5, 0.5, 2]), ((0, 0, 0), [0.5, 0.5, 2]), ((3, 3, 4), [3, 3, 4])]
)
def test_a_header_that_states_two_spacings_is_noted(pixdim, spacing):
    volume = load(patched((80, "3f", *pixdim)))[1]
    assert (volume.grid.spacing.tolist(), len(volume.notes)) == (spacing, 1)


def test_a_2d_image_needs_no_third_step():
    assert load(patched((88, "f", 0), (320, "f", 0), array=LABELS[:, :, 5]))[1].grid.spacing.tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([(42, "3h", 30000, 30000, 30000)], "past the limit of 4,000,000,000 voxels"),
        ([(42, "3h", 1500, 1500, 1500)], "truncated: it holds 3,960 of its 3,375,000,000 voxels"),
        ([(42, "h", -22)], "impossible size"),
        ([(40, "h", 0)], "impossible size"),
        ([(40, "h", 4), (48, "h", 3)], "holds channels or time points"),
        ([(46, "h", 4)], "holds more data than"),
        ([(70, "h", 128)], "holds colours"),
        ([(108, "f", 1e30)], "wrong offset for the voxels"),
        ([(108, "f", -1)], "wrong offset for the voxels"),
        ([(108, "f", np.nan)], "wrong offset for the voxels"),
        ([(280, "f", np.nan)], "no usable geometry"),
        ([(280, "f", 0)], "no usable geometry"),
        ([(344, "4s", b"oops")], "is not a NIfTI"),
    ],
)
def test_a_wrong_header_is_refused(changes, message):
    with pytest.raises(InputError, match=f"patched.nii .*{message}"):
        load(patched(*changes))


def test_damage_to_the_compressed_stream_is_found():
    plain = save("a.nii", LABELS).read_bytes()
    packed = gzip.compress(plain)
    checksum = struct.pack("<I", zlib.crc32(plain) ^ 1)
    for content, message in (
        (packed[: len(packed) // 2], "truncated"),
        (packed[:-4], "truncated"),
        (packed[:-8] + checksum + packed[-4:], "corrupt"),
        (plain[:200], "truncated inside its header"),
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ):
        with pytest.raises(InputError, match=f"bad.nii.gz .*{message}"):
            load(write("bad.nii.gz", content))
