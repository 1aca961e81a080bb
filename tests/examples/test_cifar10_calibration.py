"""The worked example of a classifier gives the known values."""

import re

import numpy as np
import pytest
from scipy.special import softmax

from examples import cifar10_calibration


def test_the_known_values_and_the_gain_from_scaling_are_printed(data, capsys):
    cifar10_calibration.main(data / "cifar10")
    printed = capsys.readouterr().out
    assert "accuracy 0.929400, mcc 0.921577, auroc 0.996449, brier 0.109952" in printed
    assert "fitted on 5,000 images. On the other 5,000" in printed
    raw, scaled = (
        np.array(re.findall(r"\d\.\d+", re.search(f"  {name}: .*", printed)[0]), float) for name in ("raw", "scaled")
    )
    assert np.sign(scaled - raw).tolist() == [-1, -1, -1, 0]  # log loss, Brier score, ECE and accuracy


def test_a_known_temperature_is_found():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (20_000, 4))
    truth = random.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert cifar10_calibration.fit_temperature(2.5 * logits, truth) == pytest.approx(2.5, abs=0.08)
