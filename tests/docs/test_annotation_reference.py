"""What the reference pages on annotation and the baselines are generated from is complete."""

import inspect

import pytest

from fairmark.baselines.annotation.annotator import Annotator
from fairmark.baselines.annotation.catalogue import MODELS
from fairmark.baselines.retrieval.methods import METHODS
from tests.docs.pages import page
from tests.words import TRUTH, annotate


@pytest.mark.parametrize("name", MODELS)
def test_every_setting_of_a_model_is_described(name):
    described = inspect.getdoc(MODELS[name]) + inspect.getdoc(Annotator)
    assert [setting for setting in MODELS[name]().get_params() if f"\n    {setting}: " not in described] == []


def test_every_method_of_case_retrieval_is_documented():
    assert [name for name in METHODS if f"`{name}`" not in page("docs/reference/baselines.md")] == []


def test_the_columns_of_the_evidence_are_documented():
    columns = annotate(TRUTH).evidence["words"].columns
    assert [name for name in columns if f"`{name}`" not in page("docs/reference/results.md")] == []
