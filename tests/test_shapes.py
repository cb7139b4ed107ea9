"""A column accepted by name may change as ordinary data does, and in no way that could name somebody."""

import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w

from riskcore.attacks.shapes import Shape, departure, shape_of


def drawn(choices, rows=2000, seed=0):
    return pd.Series(np.random.default_rng(seed).choice(choices, rows), dtype=object)


def prices(low, high, rows=2000):
    return pd.Series(np.random.default_rng(0).uniform(low, high, rows)).round(2)


def days(start, form):
    return pd.Series(pd.date_range(start, periods=500, freq="97min").strftime(form))


NOTES = drawn(["ok", "late"])
ORDINARY = {
    "a few new categories": (NOTES, drawn(["ok", "late", "early", "no show", "Cancelled"])),
    "a new category of two words": (drawn(["Cash", "Card"]), drawn(["Cash", "Card", "Mobile Wallet", "30 day pass"])),
    "fewer rows": (NOTES, NOTES[:1]),
    "no rows": (NOTES, NOTES[:0]),
    "more rows": (NOTES[:40], drawn(["ok", "late"], 100_000)),
    "blanks": (NOTES, drawn(["ok", "", None, " ", "N/A", "#REF!"])),
    "another range": (prices(1, 90), prices(-4000, 9_000_000)),
    "decimals after whole numbers": (pd.Series(range(9)), prices(0, 1) / 3e7),
    "numbers as text, with blanks": (prices(1, 90), drawn(["1,204.50", "£3", "(17.20)", "12,5", "NA", ""])),
    "the next code": (drawn([f"C{n}" for n in range(10)]), drawn([f"C{n}" for n in range(14)])),
    "other long codes": (pd.Series(range(10**11, 10**11 + 99)), pd.Series(range(10**11 + 500, 10**11 + 900))),
    "later days": (days("2024-03-01", "%d/%m/%Y"), days("2025-11-01", "%d/%m/%Y")),
    "later times": (days("2024-03-01", "%Y-%m-%d %H:%M:%S"), days("2025-11-01", "%Y-%m-%dT%H:%M:%S.%fZ")),
    "flags": (pd.Series([True] * 50), pd.Series([True, False, None])),
}
GAINS = {
    "Alice Smith": "names",
    "ALICE SMITH": "names",
    "alice smith": "names",
    "Smith, Alice": "names",
    "alice.smith": "names",
    "for mrs okonkwo": "names",
    "Alice": "names",
    "Oluwaseun Adeyemi": "names",
    "王小明": "another script",
    "ann@example.org": "email",
    "+44 7700 900123": "phone",
    "call 07700 900123": "phone",
    "07700900123": "long numbers",
    "4111 1111 1111 1111": "account",
    "4111111111111111": "long numbers",
    "12 Mill Road": "street addresses",
    "48.1371, 11.5754": "position",
    "AB12 CDE": "codes",
    "1984-02-29": "dates",
    "left her bag on the back seat": "free text",
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_changes_keep_the_shape(case):
    signed, later = ORDINARY[case]
    assert departure(shape_of(signed), signed) is None
    assert departure(shape_of(signed), later) is None


@pytest.mark.parametrize("cell", GAINS)
def test_one_personal_cell_among_categories_departs_in_any_slice_that_holds_it(cell):
    signed = shape_of(NOTES)
    later = NOTES.mask(NOTES.index == 700, cell)
    for rows in (later, later[700:701], later[650:900]):
        assert GAINS[cell] in departure(signed, rows)
    assert departure(signed, later[:700]) is None
    assert cell not in departure(signed, later)


@pytest.mark.parametrize("number", [4111111111111111, 4.111111111111111e18, 7700900123.0])
def test_a_card_or_phone_among_numbers_departs(number):
    assert "long numbers" in departure(shape_of(prices(1, 90)), pd.Series([12.5, number]))


def test_categories_with_capitals_can_not_gain_several_unknown_names():
    later = pd.Series(["Cash", "Oluwaseun Adeyemi", "Zbigniew Wójcik", "Thandiwe Dlamini"])
    assert "names" in departure(shape_of(drawn(["Cash", "Card"])), later)


def test_categories_can_not_become_a_value_for_each_row():
    later = pd.Series(["".join(drawn(list("bcdfgh"), 7, seed)) for seed in range(60)])
    assert "many more values" in departure(shape_of(NOTES), later)


def test_one_name_that_was_signed_does_not_let_in_many():
    signed = shape_of(drawn(["Grace Adams", "Harbour", "Old Town"]))
    assert departure(signed, pd.Series(["Grace Adams", "Old Town"])) is None
    assert "names" in departure(signed, pd.Series(["Grace Adams", "Bob Jones", "Tina Patel"]))


def test_a_column_that_was_blank_must_stay_so():
    signed = shape_of(pd.Series(["", None]))
    assert (signed, departure(signed, pd.Series([np.nan]))) == (Shape(), None)
    assert departure(signed, NOTES) == "it now holds words"


def test_shapes_signed_together_allow_what_either_does():
    both = shape_of(NOTES) | shape_of(prices(1, 90)) | Shape()
    assert departure(both, pd.Series(["late", "17"])) is None
    assert both.most_values == shape_of(NOTES).most_values > 0


def test_a_shape_survives_toml_and_holds_no_cell():
    shape = shape_of(drawn(["Grace Adams", "harbour", "31415", "ann@example.org"]))
    stored = tomli_w.dumps(shape.model_dump())
    assert Shape(**tomllib.loads(stored)) == shape
    assert not any(cell in stored for cell in ("Grace", "harbour", "31415", "example"))
