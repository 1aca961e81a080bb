"""The worked example of a detector gives DeepLung's published values."""

import re

from examples import luna16_detector


def test_the_published_sensitivities_and_cpm_are_printed(data, capsys):
    luna16_detector.main(data / "luna16")
    printed = capsys.readouterr().out
    assert "deeplung: 0.692 0.769 0.824 0.865 0.893 0.917 0.933" in printed
    cpm, low, high = map(float, re.search(r"1 +deeplung +([\d.]+)\* +([\d.]+) to ([\d.]+)", printed).groups())
    assert 0.8 < low < round(cpm, 3) == 0.842 < high < 0.88
