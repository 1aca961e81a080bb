import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

from fairmark.tasks.segmentation import nearest
from fairmark.tasks.segmentation.masks import pack


def keys(mask):
    return pack(*mask.nonzero()[::-1])


def exact(points, sites, spacing):
    return ndimage.distance_transform_edt(~sites, spacing[::-1])[points]


def random_masks(random, site_share, point_share):
    shape = random.integers(1, 24, 3)
    sites, points = (random.random(shape) < share for share in (site_share, point_share))
    sites.flat[random.integers(sites.size)] = points.flat[random.integers(sites.size)] = True
    return points, sites


@pytest.mark.parametrize("pairs", [2_000, 250_000])
@given(st.integers(0, 2**32), st.sampled_from([0.002, 0.05, 0.9]), st.sampled_from([0.01, 0.3]), st.booleans())
def test_the_distances_equal_scipys_transform(monkeypatch, pairs, seed, site_share, point_share, even):
    monkeypatch.setattr(nearest, "_PAIRS", pairs)
    random = np.random.default_rng(seed)
    points, sites = random_masks(random, site_share, point_share)
    spacing = np.ones(3) if even else random.uniform(0.2, 6, 3)  # even spacing is rich in ties
    found = nearest.distances_to(keys(points), keys(sites), np.diag(spacing))
    np.testing.assert_allclose(found, exact(points, sites, spacing), rtol=1e-12)


@given(st.integers(0, 2**32), st.sampled_from([0.01, 0.6]))
def test_on_a_sheared_grid_the_distances_equal_a_k_d_trees(monkeypatch, seed, site_share):
    monkeypatch.setattr(nearest, "_PAIRS", 2_000)
    random = np.random.default_rng(seed)
    points, sites = random_masks(random, site_share, 0.3)
    steps = np.diag(random.uniform(0.5, 3, 3)) + random.normal(0, 0.6, (3, 3))
    here, there = (np.argwhere(mask)[:, ::-1] @ steps.T for mask in (points, sites))
    found = nearest.distances_to(keys(points), keys(sites), steps)
    np.testing.assert_allclose(found, KDTree(there).query(here)[0], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("share", [0.0005, 0.05])
@pytest.mark.parametrize("corner", [0, 990_000])
def test_points_inside_and_around_a_shell_find_it_anywhere_in_the_largest_image(share, corner):
    z, y, x = np.ogrid[:60, :120, :120]
    sites = np.abs(np.sqrt((z - 20) ** 2 + (y - 40) ** 2 + (x - 35) ** 2) - 18) < 0.6
    points, spacing = np.random.default_rng(0).random(sites.shape) < share, np.array([0.7, 0.8, 2.0])
    shift = pack(corner, corner, corner)
    found = nearest.distances_to(keys(points) + shift, keys(sites) + shift, np.diag(spacing))
    np.testing.assert_allclose(found, exact(points, sites, spacing), rtol=1e-12)


def test_far_masks_are_not_compared_point_by_point(monkeypatch):
    z, y, x = np.ogrid[:70, :70, :70]
    shell = keys(np.abs(np.sqrt((z - 35) ** 2 + (y - 35) ** 2 + (x - 35) ** 2) - 32) < 0.5)
    tried, try_all = [], nearest._try_all
    monkeypatch.setattr(nearest, "_try_all", lambda p, s: tried.append(p.shape[1] * s.shape[1]) or try_all(p, s))
    assert nearest.distances_to(shell + pack(300, 0, 0), shell, np.eye(3)).min() == 300 - 64
    assert sum(tried) < len(shell) ** 2 / 20
