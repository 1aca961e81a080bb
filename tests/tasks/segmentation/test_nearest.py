import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fairmark.tasks.segmentation import nearest, sweep
from fairmark.tasks.segmentation.masks import pack


def keys(mask):
    return pack(*mask.nonzero()[::-1])


def exact(points, sites, spacing):
    return ndimage.distance_transform_edt(~sites, spacing[::-1])[points]


@pytest.mark.parametrize("block", [50, 2**20])
@given(st.integers(0, 2**32), st.sampled_from([0.002, 0.05, 0.9]), st.sampled_from([0.01, 1]), st.booleans())
def test_the_sweep_equals_scipys_transform(monkeypatch, block, seed, site_share, point_share, even):
    monkeypatch.setattr(sweep, "_BLOCK", block)
    random = np.random.default_rng(seed)
    shape = random.integers(1, 30, 3)
    spacing = np.ones(3) if even else random.uniform(0.2, 6, 3)  # even spacing is rich in ties
    sites, points = (random.random(shape) < share for share in (site_share, point_share))
    sites.flat[random.integers(sites.size)] = points.flat[random.integers(sites.size)] = True
    found = np.sqrt(sweep.squared_distances(keys(points), keys(sites), spacing))
    assert found == pytest.approx(exact(points, sites, spacing), rel=1e-12)


@pytest.mark.parametrize(("share", "swept"), [(0.0005, "none"), (0.05, "the far"), (1, "all")])
def test_each_search_gives_the_same_distances(monkeypatch, share, swept):
    z, y, x = np.ogrid[:60, :120, :120]
    sites = np.abs(np.sqrt((z - 20) ** 2 + (y - 40) ** 2 + (x - 35) ** 2) - 18) < 0.6
    points, spacing = np.random.default_rng(0).random(sites.shape) < share, np.array([0.7, 0.8, 2.0])
    sizes = [0]
    monkeypatch.setattr(nearest, "_BATCH", 5000)
    monkeypatch.setattr(
        nearest, "squared_distances", lambda p, *rest: sizes.append(len(p)) or sweep.squared_distances(p, *rest)
    )
    found = nearest.distances_to(keys(points), keys(sites), np.diag(spacing))
    np.testing.assert_allclose(found, exact(points, sites, spacing), rtol=1e-12)
    assert {0: "none", points.sum(): "all"}.get(sizes[-1], "the far") == swept
