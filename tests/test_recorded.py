"""A change of design changes no figure and no exported byte. `recorded.py` printed `fixtures/recorded.json`."""

import json
from pathlib import Path

import pytest
import recorded

RECORDED = json.loads((Path(__file__).parent / "fixtures" / "recorded.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def reviews():
    return recorded.reviews()


@pytest.mark.parametrize("name", RECORDED)
def test_a_seeded_review_gives_what_was_recorded(reviews, name):
    now = recorded.outputs(*reviews[name])
    assert {key: now.get(key) for key in RECORDED[name]} == RECORDED[name]
