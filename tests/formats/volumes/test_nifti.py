import gzip
import struct
import zlib

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from fairmark import InputError
from tests.support import TWO, affine, load, save, write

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
        ([(108, "f", 1e30)], "misstates where the voxels start"),
        ([(108, "f", np.nan)], "misstates where the voxels start"),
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
