import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from fairmark import InputError
from tests.support import TWO, load, write

PIXELS = TWO[:22, :20, 5]


def read(path):
    return load(path)[0][:, :, 0].T


@pytest.mark.parametrize("mode", ["L", "P", "LA", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize(("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.tiff", {"compression": "tiff_lzw"})])
def test_grey_labels_in_any_mode(mode, name, options):
    image = Image.fromarray(PIXELS.astype("u2")) if mode == "I;16" else Image.fromarray(PIXELS).convert(mode)
    image.save(name, **options)
    assert np.array_equal(read(name), PIXELS)


@pytest.mark.parametrize(("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "group4"})])
def test_one_bit_pictures_are_label_1(name, options):
    Image.fromarray(PIXELS > 0).save(name, **options)
    assert np.array_equal(read(name), PIXELS > 0)


def test_a_palette_gives_its_indices():
    image = Image.fromarray(PIXELS)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    image.save("a.png")
    assert np.array_equal(read("a.png"), PIXELS)


@pytest.mark.parametrize("dtype", ["i8", "f8", "f4", "u4"])
def test_tiff_of_any_number_type(dtype):
    tifffile.imwrite("a.tif", PIXELS.astype(dtype), compression="zlib")
    assert np.array_equal(read("a.tif"), PIXELS)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"})])
def test_orientation_is_applied_as_a_viewer_does(orientation, name, options):
    image = Image.fromarray(PIXELS)
    image.getexif()[274] = orientation
    image.save(name, exif=image.getexif(), **options)
    assert np.array_equal(read(name), ImageOps.exif_transpose(image))


def test_pictures_that_are_no_label_map_are_refused():
    Image.fromarray(np.dstack([PIXELS, 0 * PIXELS, PIXELS])).save("colour.png")
    Image.fromarray(np.dstack([0 * PIXELS, PIXELS])).save("alpha.png")
    Image.fromarray(PIXELS).save("lossy.png", "JPEG")
    tifffile.imwrite("stack.tif", np.stack([TWO, TWO]))
    Image.fromarray(PIXELS).save("good.png")
    good = Path("good.png").read_bytes()
    write("cut.png", good[:-30])
    header = b"IHDR" + struct.pack(">II", 90_000, 90_000) + good[24:29]
    write("huge.png", good[:12] + header + struct.pack(">I", zlib.crc32(header)) + good[33:])
    tifffile.imwrite("strip.tif", PIXELS, rowsperstrip=11, compression="zlib")
    with tifffile.TiffFile("strip.tif", mode="r+") as tiff:
        tiff.pages.first.tags["StripByteCounts"].overwrite((0, tiff.pages.first.databytecounts[1]))
    for name, message in {
        "strip.tif": "part of the picture is not there",
        "colour.png": "is in colour",
        "alpha.png": "in the alpha channel",
        "lossy.png": "is a JPEG",
        "stack.tif": "channels or time points",
        "cut.png": "truncated or corrupt",
        "huge.png": "past the limit",
    }.items():
        with pytest.raises(InputError, match=f"{name} .*{message}"):
            read(name)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_tiff_gives_its_stored_numbers_whichever_way_it_is_shown(compression):
    Image.fromarray(PIXELS).save("a.tif", compression=compression)
    with tifffile.TiffFile("a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["PhotometricInterpretation"].overwrite(0)
    assert np.array_equal(read("a.tif"), PIXELS)
