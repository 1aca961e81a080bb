import colorsys
import json
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

import fairmark
from fairmark.baselines.descriptors import blocks, colour, edges
from tests.words import photo, values


def test_the_reference_softwares_values_are_matched(data):
    for known in json.loads((data / "mpeg7" / "mpeg7_oracle.json").read_text())["images"]:
        path = data / "mpeg7" / known["file"]
        corner = np.asarray(Image.open(path).convert("RGB"))[:128, :128]
        assert values(path, "eh") == pytest.approx(known["eh_raw"], abs=1e-8)
        assert values(path, "eh", quantised=True).tolist() == known["eh_codes"]
        assert values(path, "ch", quantised=True).tolist() == known["ch_4bit"]
        assert values(corner, "ht") == pytest.approx(known["ht_raw"], rel=1e-7)
        assert values(corner, "ht", quantised=True).tolist() == known["ht_codes"]


@pytest.mark.parametrize(
    ("width", "height", "count"), [(512, 341, 569), (341, 512, 569), (512, 512, 934), (192, 128, 569), (2000, 100, 0)]
)
def test_a_fitted_image_has_the_papers_blocks(width, height, count):
    assert values(photo(height, width), "eh", blocks=True, native_size=False).shape == (count, 80)


def test_blocks_come_by_size_and_then_row_by_row():
    (boxes,) = fairmark.describe(photo(64, 90), "ch", blocks=True, native_size=True).boxes()
    small = [[0, 0, 32, 32], [32, 0, 32, 32], [0, 32, 32, 32], [32, 32, 32, 32]]
    assert boxes.tolist() == [*small, [0, 0, 64, 64], [21, 0, 64, 64]]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "tolerance"), [("ch", 0), ("eh", 0), ("ht", 1e-12)])
def test_each_block_equals_that_block_alone(name, tolerance, monkeypatch):
    monkeypatch.setattr(blocks, "_TILE", 130)  # so that the seams between tiles are met
    pixels = photo(321, 290)
    pixels[:70, :70], pixels[200:, 250:] = 0, 255
    features = fairmark.describe(pixels, name, blocks=True, native_size=True)
    boxes = features.boxes()[0].astype(int)
    alone = fairmark.describe(
        [pixels[y : y + h, x : x + w] for x, y, w, h in boxes], name, native_size=True, cache=False
    )
    assert set(boxes[:, 2]) == {32, 64, 128, 256}
    np.testing.assert_allclose(features.values()[0], alone.values(), rtol=tolerance, atol=tolerance)


def test_colours_fall_in_the_bins_of_their_hue_saturation_and_value():
    colours = np.random.default_rng(0).integers(0, 256, (3000, 3), np.uint8)
    colours[:600] = colours[:600] // 51 * 51  # rich in ties, and in hues on a bin's border
    for rgb, found in zip(colours.tolist(), colour.bins_of(colours[None])[0], strict=True):
        hue, saturation, _ = (Fraction(x).limit_denominator(2000) for x in colorsys.rgb_to_hsv(*rgb))
        hue = 1 if rgb[0] > rgb[1] == rgb[2] else hue
        assert found == 64 * (max(rgb) // 64) + 16 * (255 * saturation // 64) + 255 * hue // 16, rgb


@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        ([[0, 50], [0, 50]], 0),
        ([[0, 0], [50, 50]], 1),
        ([[0, 25], [25, 50]], 2),
        ([[25, 0], [50, 25]], 3),
        ([[0, 50], [50, 0]], 4),
        ([[0, 5], [0, 6]], 0),  # a strength of just 11
        ([[0, 5], [0, 5]], None),
    ],
)
def test_an_edge_is_counted_in_its_own_region_under_its_kind(cell, kind):
    grey = np.zeros((32, 32), np.uint8)
    grey[8:16, 24:28] = np.tile(cell, (4, 2))
    expected = np.zeros((16, 5))
    if kind is not None:
        expected[7, kind] = 0.5
    assert values(grey, "eh").tolist() == expected.ravel().tolist()


def test_an_edge_share_halfway_between_two_levels_takes_the_lower():
    halfway = np.full(80, (0.010867 + 0.057915) / 2)
    assert (edges.quantised(halfway)[0], edges.quantised(halfway + 1e-9)[0], edges.quantised(halfway + 1)[0]) == (
        0,
        1,
        7,
    )


def texture_by_definition(grey):
    side = len(grey)
    padded = np.roll(np.pad(grey * (128 / side) ** 2, (0, 2 * side)), -(side // 2), (0, 1))
    radius, angle = np.meshgrid(np.arange(64), np.arange(180))
    places = 3 * radius * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    power = abs(map_coordinates(np.fft.fft2(padded), places, order=1, mode="grid-wrap")) ** 2 * radius**2 / 16
    power, half = power * (radius < side / 2), np.sqrt(2 * np.log(2))
    channels = [
        power
        * np.exp(-(((radius - centre) * half / width) ** 2))
        * np.exp(-((np.minimum(turn := (angle - 30 * k + 0.5) % 180, 180 - turn) * half / 15) ** 2))
        for centre, width in zip((1.5, 4.5, 10.5, 22.5, 46.5), (1, 2, 4, 8, 16), strict=True)
        for k in range(6)
    ]
    return [grey.mean(), grey.std(), *np.log1p(np.mean(channels, (1, 2))), *np.log1p(np.std(channels, (1, 2)))]


@pytest.mark.parametrize("side", [2, 32, 128, 150])
def test_texture_follows_its_definition_at_any_size(side):
    grey = photo(side, side)[..., 0]
    assert values(grey, "ht") == pytest.approx(texture_by_definition(grey), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("shape", [(128, 128), (300, 300), (200, 400), (400, 200)])
@pytest.mark.parametrize(("cycles", "band"), [(10, 2), (22, 3), (46, 4)])
def test_stripes_fall_in_the_band_of_their_cycles_across_the_short_side(shape, cycles, band):
    y, x = np.indices(shape)
    wave = 0.5 + 0.5 * np.sin(2 * np.pi * cycles / min(shape) * (x * np.sin(np.pi / 3) + y * np.cos(np.pi / 3)))
    assert values(wave, "ht")[2:32].argmax() == 6 * band + 2


@pytest.mark.parametrize("shape", [(200, 330), (330, 200), (20, 900)])
def test_texture_sees_the_far_corner(shape):
    pixels = photo(*shape)
    changed = pixels.copy()
    changed[-8:, -8:] = changed[-8:, -8:][::-1, ::-1]  # the same greys, in other places
    assert not np.allclose(values(pixels, "ht")[2:], values(changed, "ht")[2:], rtol=1e-7)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (1, 700), (700, 1), (17, 3000)])
@pytest.mark.parametrize("native_size", [False, True])
def test_tiny_and_thin_images_have_finite_values(shape, native_size):
    features = fairmark.describe(photo(*shape), "ch,eh,ht,sift,dense-sift,grid,dct", native_size=native_size, step=8)
    assert all(np.isfinite(features.values(name)[0]).all() for name in features.descriptors)
    assert (features.values("ch").sum(), len(features.values("grid")[0])) == (pytest.approx(1), 24)


def test_every_region_of_a_thin_strip_has_cells():
    assert (values(np.random.default_rng(0).random((21, 4000)), "eh").reshape(16, 5).sum(axis=1) > 0).all()
