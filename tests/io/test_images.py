import struct
import zipfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from fairmark import InputError
from fairmark.io.images.photos import Photo, find_photos
from tests.support import command, write
from tests.words import photo, save_photo

PIXELS = photo(12, 20)
GREY = PIXELS[..., 0]


def read(path):
    return find_photos([Path(path)])[0].read()[0]


@pytest.mark.parametrize("ending", ["png", "tif", "bmp", "ppm", "webp", "jp2"])
def test_every_lossless_format_gives_its_pixels_whatever_it_is_called(ending):
    assert np.array_equal(read(Path(save_photo(f"a.{ending}", PIXELS, lossless=True)).rename("a.jpg")), PIXELS)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("a.png", GREY),
        ("a.png", GREY * np.uint16(257)),
        ("a.pgm", GREY * np.uint16(257)),
        ("a.tif", (GREY * np.uint16(256)).astype(">u2")),
        ("a.tif", np.float32(GREY / 255)),
        ("a.tif", np.float32(GREY)),
        ("a.tif", np.int32(GREY)),
        ("a.png", np.dstack([GREY, np.full_like(GREY, 255)])),
    ],
)
def test_greys_of_any_depth_become_the_same_rgb(name, stored):
    assert np.array_equal(read(save_photo(name, stored)), np.dstack([GREY] * 3))


def test_16_bit_colour_palettes_inks_and_bits_show_their_colours():
    cv2.imwrite("deep.png", PIXELS[..., ::-1] * np.uint16(257))
    assert np.array_equal(read("deep.png"), PIXELS)
    paletted = Image.fromarray(PIXELS).quantize(16)
    assert np.array_equal(read(save_photo("a.gif", paletted)), np.reshape(paletted.getpalette(), (-1, 3))[paletted])
    for name in ("inks.jpg", "inks.tif"):
        assert read(save_photo(name, Image.new("CMYK", (8, 8), (0, 255, 255, 0))))[0, 0].tolist() == [255, 0, 0]
    assert np.array_equal(read(save_photo("bits.png", GREY > 128))[..., 0], (GREY > 128) * 255)


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (65535 - GREY * np.uint16(257), {"photometric": "miniswhite"}),
        (GREY / 255, {"compression": "zlib"}),
        (np.moveaxis(np.dstack([GREY] * 3), 2, 0) * np.uint16(257), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.rot90(GREY).astype(np.int16), {"compression": "zlib", "extratags": [(274, "H", 1, 6, True)]}),
        (GREY, {"bigtiff": True}),
    ],
)
def test_deep_tiffs_show_their_greys(stored, options, byteorder):
    tifffile.imwrite("a.tif", stored, byteorder=byteorder, **options)
    assert np.array_equal(read("a.tif"), np.dstack([GREY] * 3))


@pytest.mark.parametrize(
    ("tag", "value", "words"), [("StripByteCounts", (0,), "part of the picture"), ("Compression", 5, "big-endian")]
)
def test_a_deep_tiff_that_would_be_misread_is_refused(tag, value, words):
    tifffile.imwrite("a.tif", GREY.astype(np.int16), byteorder=">", compression="zlib")
    with tifffile.TiffFile("a.tif", mode="r+") as tiff:
        tiff.pages.first.tags[tag].overwrite(value)
    with pytest.raises(InputError, match=words):
        read("a.tif")


@pytest.mark.parametrize(
    ("depth", "colour", "row", "clear"), [(4, 0, b"\x12", b"\0\1"), (16, 2, b"\1\2" * 3 + b"\x22\0" * 3, b"\1\2" * 3)]
)
def test_a_clear_colour_is_white_at_any_depth_of_png(depth, colour, row, clear):
    header = struct.pack(">IIBBBBB", 2, 1, depth, colour, 0, 0, 0)
    chunks = [b"IHDR" + header, b"tRNS" + clear, b"IDAT" + zlib.compress(b"\0" + row), b"IEND"]
    packed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    assert read(write("a.png", b"\x89PNG\r\n\x1a\n" + b"".join(packed)))[0, :, 0].tolist() == [255, 0x22]


def test_a_thumbnail_does_not_pass_for_the_picture():
    tifffile.imwrite("a.tif", PIXELS, subfiletype=1)
    with pytest.raises(InputError, match="starts with a thumbnail"):
        read("a.tif")


def test_two_spellings_of_one_name_do_not_hide_an_image():
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in ("\u00e9.png", "e\u0301.png"):
            archive.writestr(name, "")
    with pytest.raises(InputError, match="two images called"):
        read("a.zip")


def test_16_bit_white_stays_white_in_jpeg_2000():
    cv2.imwrite("a.jp2", np.full((64, 64, 3), 65535, np.uint16))
    assert read("a.jp2").min() == 255


def test_fractions_that_overshoot_a_little_are_still_fractions():
    assert Photo("a", np.array([[-0.01, 0.2, 1.05]])).read()[0][0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize("dim", [np.int16([[2040]]), np.array([[256]]), np.uint16([[[4000] * 3]]), np.array([[3.5]])])
def test_whatever_is_read_as_nearly_black_is_warned_of(dim):
    assert "nearly black" in Photo("a", dim).read()[1][0].cause


def test_what_is_transparent_is_white():
    rgba = np.uint8([[[10, 20, 30, 0], [10, 20, 30, 255], [0, 0, 255, 51]]])
    assert read(save_photo("a.png", rgba)).tolist() == [[[255, 255, 255], [10, 20, 30], [204, 204, 255]]]
    for stored, clear in (
        (np.uint8([[7, 9]]), 7),
        (np.uint16([[7, 9 * 257]]), 7),
        (np.uint8([[[7] * 3, [9] * 3]]), (7,) * 3),
    ):
        assert read(save_photo("a.png", stored, transparency=clear))[0, :, 0].tolist() == [255, 9]
    assert read(save_photo("a.gif", np.uint8([[0, 9]]), transparency=0))[0, :, 0].tolist() == [255, 9]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_image_is_read_upright(name, orientation):
    upright, exif = Image.fromarray(read(save_photo(name, PIXELS))), Image.Exif()
    exif[274] = upright.getexif()[274] = orientation
    assert np.array_equal(read(save_photo(name, PIXELS, exif=exif)), ImageOps.exif_transpose(upright))


@pytest.mark.parametrize(("name", "spoil"), [("a.jpg", slice(700)), ("a.png", slice(-40)), ("a.png", slice(0))])
def test_a_truncated_image_is_refused(name, spoil):
    with pytest.raises(InputError, match=f"{name} is (truncated|empty)"):
        read(write(name, Path(save_photo(name)).read_bytes()[spoil]))


@pytest.mark.parametrize(
    ("mode", "options"), [("RGB", {}), ("L", {}), ("CMYK", {}), ("RGB", {"progressive": True, "quality": 95})]
)
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(5000)], ids=["end marker", "zeros"])
def test_a_jpeg_that_is_cut_short_is_refused_whatever_follows(mode, options, ending):
    whole = Path(save_photo("a.jpg", Image.fromarray(photo(96, 128)).convert(mode), **options)).read_bytes()
    assert read(write("a.jpg", whole + ending)).shape == (96, 128, 3)
    with pytest.raises(InputError, match=r"a\.jpg is truncated"):
        read(write("a.jpg", whole[: len(whole) * 3 // 4] + ending))


def test_padding_between_a_jpegs_segments_is_no_damage():
    whole = Path(save_photo("a.jpg")).read_bytes()
    assert np.array_equal(read(write("b.jpg", whole.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1))), read("a.jpg"))


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1", "RGBA"])
def test_a_png_with_too_few_rows_is_refused_and_one_that_ends_in_black_is_not(mode):
    pixels = PIXELS.copy()
    pixels[-2:] = 0
    whole = Path(save_photo("a.png", Image.fromarray(pixels).convert(mode))).read_bytes()
    assert not read("a.png")[-1].any()
    header = whole[12:20] + struct.pack(">I", len(pixels) + 1) + whole[24:29]
    with pytest.raises(InputError, match=r"a\.png is truncated"):
        read(write("a.png", whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]))


@pytest.mark.parametrize("side", [13_100, 100_000])
def test_an_image_past_the_limit_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    whole = Path(save_photo("a.png", GREY)).read_bytes()
    write("a.png", whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    done = command("describe", "a.png")
    assert (done.exit_code, "limit of 170,000,000" in done.stderr) == (2, True)


def test_a_dim_16_bit_image_is_warned_of_each_time():
    save_photo("a.png", GREY * np.uint16(16))
    assert all("nearly black" in command("describe", "a.png", "-d", "ch").stderr for _ in range(2))


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((3, 9, 9)), np.zeros((0, 3)), "x", [[1.0, np.nan]], [[-1, 2]]])
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(InputError, match="The image mine"):
        Photo("mine", array).read()
