import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.stats import zscore

from fairmark.baselines.annotation.scaling import SCALINGS, Scaler


def correlated(seed=0):
    random = np.random.default_rng(seed)
    return 50 + random.normal(size=(200, 4)) @ (np.eye(4) + random.uniform(0, 0.6, (4, 4))) * [1, 10, 0.1, 3]


def fitted(rows, scaling, parts=None):
    return Scaler.fitted(np.array_split(rows, 7), scaling, parts, rows.shape[1], float)


def test_decorrelating_takes_a_power_of_the_correlations():
    rows = correlated()
    turned = zscore(rows) @ fractional_matrix_power(np.corrcoef(rows.T), -0.25)
    np.testing.assert_allclose(fitted(rows, "decorrelated")(rows), turned / np.sqrt(turned.var(axis=0).sum()))


@pytest.mark.parametrize("scaling", [kind for kind in SCALINGS if kind != "none"])
def test_descriptors_weigh_alike_even_with_constant_and_repeated_values(scaling):
    first, second = correlated(1), correlated(2)
    rows = np.column_stack([first, np.full(200, 0.1), first[:, 0], second])
    scaler = fitted(rows, scaling, [6, 4])
    scaled = scaler(rows)
    assert [scaled[:, :6].var(axis=0).sum(), scaled[:, 6:].var(axis=0).sum()] == pytest.approx([0.5, 0.5])
    assert scaler.variances == pytest.approx(scaled.var(axis=0))
    assert (scaler.variances[4], np.abs(scaled[:, 4]).max()) == (0, 0)
    assert scaled[17].tolist() == scaler(rows[17:18])[0].tolist()


@pytest.mark.parametrize("scaling", SCALINGS)
def test_rows_that_are_all_alike_become_zeros(scaling):
    rows = np.full((9, 3), 0.3)
    assert not fitted(rows, scaling)(rows).any()
