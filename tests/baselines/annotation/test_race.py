import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from fairmark import InputError
from fairmark.baselines.annotation import MBRM
from fairmark.baselines.annotation.features import RegionBags
from fairmark.baselines.annotation.race import raced_likelihoods
from fairmark.parallel.executor import Executor


def scenes(random, images, regions=(70, 150)):
    """Each image's regions scatter about a centre of its own, and all lack the last value or two."""
    made = [random.normal(random.normal(size=6), 0.7, (random.integers(*regions), 6)) for _ in range(images)]
    for image in made:
        image[:, -random.integers(1, 3) :] = 0
    return made


def raced(new, training, betas, jobs=1):
    bags = RegionBags.fitted(training, None, 0, "none", None)
    return raced_likelihoods(bags.like(new), bags, betas, Executor(jobs))


def direct(image, own, beta):
    return (logsumexp(-cdist(image, own, "sqeuclidean") / beta, axis=1) - np.log(len(own))).sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_best_stay_in_with_their_exact_likelihoods_and_the_rest_have_no_weight(seed):
    random = np.random.default_rng(seed)
    training, new, betas = scenes(random, 70), scenes(random, 3), [0.02, 1]
    found = raced(new, training, betas)
    expected = np.array([[[direct(image, own, beta) for own in training] for image in new] for beta in betas])
    is_in = np.isfinite(found)
    np.testing.assert_allclose(found[is_in], expected[is_in], rtol=1e-10)
    assert is_in.sum(axis=2).max() == 16
    assert (np.where(is_in, -np.inf, expected).max(axis=2) < expected.max(axis=2) - 40).all()


def test_none_drops_out_where_all_have_weight():
    random = np.random.default_rng(0)
    found = raced(scenes(random, 2), [*scenes(random, 40), np.zeros((0, 6))], [1e4])
    assert np.isfinite(found[..., :-1]).all() and np.isneginf(found[..., -1]).all()


def test_no_likelihood_depends_on_the_other_images_the_other_betas_or_the_threads():
    random = np.random.default_rng(0)
    training, new = ([image.astype(np.float32) for image in scenes(random, count)] for count in (40, 6))
    assert np.array_equal(raced(new, training, [0.1, 0.5], jobs=2)[1, 4], raced(new[4:5], training, [0.5])[0, 0])


def test_by_default_all_regions_count_and_give_the_exhaustive_scores():
    random = np.random.default_rng(0)
    training, new = scenes(random, 50), [*scenes(random, 4), *scenes(random, 2, (5, 30))]
    words = random.integers(5, size=50)
    default, exhaustive, thinned = (
        MBRM(beta=0.05, mu=1e6, **settings).fit(training, words).decision_function(new)
        for settings in ({}, {"exhaustive": True}, {"regions": 16})
    )
    np.testing.assert_allclose(default, exhaustive, rtol=1e-9)
    assert not np.allclose(default, thinned)
    with pytest.raises(InputError, match="true or false"):
        MBRM(exhaustive="no").fit(training, words)
