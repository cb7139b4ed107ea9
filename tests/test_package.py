"""The public names, the samples and the direction of imports."""

import ast
import importlib.metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from makers import Village, people

import riskcore
from riskcore.attacks.colocation.habits import _tally
from riskcore.core.errors import unexpected
from riskcore.review.workspace import SAMPLE_REVIEW
from sample_data import build

ATTACKS = ("join", "colocation", "suppliers")


def test_gates_take_dataframes():
    events = Village(100).live().meet(0, 1).frame()
    assert not riskcore.coloc_gate(events, radius_m=100, window_min=15).passed
    parts = [events[events["subject"] != name] for name in ("p0", "p1")]
    assert riskcore.cross_release_gate(parts, radius_m=100, window_min=15).figures["emergent_risk"]


def test_functions_with_no_place_for_a_warning_refuse_bad_rows():
    with pytest.raises(riskcore.InputError, match=r"1 row set aside.*row 1"):
        riskcore.simulate_join(people(9).assign(x=[None, *range(8)]), people(9), riskcore.JoinSpec(10))
    with pytest.raises(riskcore.InputError, match="radius_m"):
        riskcore.JoinSpec(-1)


def test_an_unexpected_failure_quotes_no_data():
    with pytest.raises(ValueError, match="Alice") as failure:
        int("Alice")
    assert "Alice" not in unexpected(failure.value)


def test_the_samples_are_what_their_script_builds(tmp_path):
    build.build(tmp_path)
    for path in tmp_path.glob("synthetic_*"):
        load = {".parquet": pd.read_parquet, ".geojson": pd.read_json}.get(path.suffix, pd.read_csv)
        pd.testing.assert_frame_equal(load(path), load(SAMPLE_REVIEW.parent / path.name))


def test_the_sample_review_finds_what_was_planted():
    result = riskcore.check_review(SAMPLE_REVIEW)
    join, colocation, suppliers = (result.figures[attack] for attack in ATTACKS)
    assert not any("changed" in warning for warning in result.warnings)
    assert (join["records"], join["targets"], suppliers["suppliers"], suppliers["buyers"]) == (62_000, 8_400, 400, 12)
    assert join["curve"][-1]["pi_unique"] > join["curve"][-1]["pi_correct"] > 0.09
    exposed = [(pair["subject_a"], pair["subject_b"]) for pair in colocation["worst_pairs"] if pair["exposed"]]
    assert sorted(exposed) == [("1", "2"), ("3", "4"), ("5", "6"), ("7", "8")]
    assert (colocation["coresident_pairs"], len(colocation["crowd_sizes"])) == (30, 1)


def test_imports_point_one_way_attacks_stay_apart_and_none_imports_streamlit():
    package = Path(riskcore.__file__).parent
    layers = ["core", "io", "protect", "usefulness", "kinds", "attacks", "review", "cli"]
    folders = {path.parent.name for path in package.glob("attacks/*/outcome.py")}
    assert folders >= set(ATTACKS)
    for path in package.glob("*/**/*.py"):
        layer, folder, *_ = path.relative_to(package).parts
        statements = ast.parse(path.read_text(encoding="utf-8")).body
        imported = " ".join(ast.unparse(node) for node in statements if isinstance(node, ast.Import | ast.ImportFrom))
        assert "streamlit" not in imported and "pages" not in imported, path
        assert not any(f"riskcore.{later}" in imported for later in layers[layers.index(layer) + 1 :]), path
        assert layer != "attacks" or not any(f"attacks.{other}" in imported for other in folders - {folder}), path


def test_the_tests_run_on_loops_that_check_their_bounds():
    found, scratch, visitor = np.array([4], np.uint32), np.zeros(8, np.int32), np.zeros(1, np.uint32)
    with pytest.raises(IndexError):
        _tally(found, scratch[:4], visitor, np.zeros(1, np.int32))


def test_the_version(cli):
    assert cli("--version").out.split() == ["riskcore", importlib.metadata.version("riskcore")]
