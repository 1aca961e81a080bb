import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from fairmark.pooling.agreement import cohens_kappa, fleiss_kappa


@pytest.mark.parametrize("seed", range(5))
def test_cohens_kappa_is_scikit_learns(seed):
    random = np.random.default_rng(seed)
    first = random.integers(0, 2 + seed, 40)
    second = np.where(random.random(40) < 0.5, first, random.integers(0, 3, 40))
    assert cohens_kappa(list(zip(first, second, strict=True))) == pytest.approx(cohen_kappa_score(first, second))


def test_fleisss_kappa_by_hand():
    # Of each case's pairs, 1, 1/3, 1/3 and 1 agree. Chance would give (7/12)^2 + (5/12)^2 = 37/72.
    assert fleiss_kappa([[0, 0, 0], [0, 0, 1], [0, 0, 1], [1, 1, 1]]) == pytest.approx((48 - 37) / (72 - 37))


@pytest.mark.parametrize("kappa", [cohens_kappa, fleiss_kappa])
def test_kappa_has_no_value_without_two_grades_to_tell_apart(kappa):
    assert [kappa(own) for own in ([], [(1, 1), (1, 1)], [(0, 0), (1, 1)], [(0, 1), (1, 0)])] == [None, None, 1, -1]
