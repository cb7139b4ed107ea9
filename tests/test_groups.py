"""Groups of like neighbours, and the attacks on them."""

import io

import numpy as np
import pandas as pd
import pytest
from makers import draft, people

from riskcore.attacks.join.outcome import Join
from riskcore.review.assessment import assess
from riskcore.review.publishing import publish


def town(count=1500, seed=0):
    table = people(count, seed=seed).drop(columns="id")
    return table.assign(age=table["age"] // 20 * 20)


def in_groups(table, k=6, cap_m=0):
    return draft({"points": table}, controls__points={"places": "groups", "k": k, "blur": {"radius_m": cap_m}})


def exported(made):
    publication = publish(made.review, made.workspace, "csv")
    assert publication.export, publication.assessment.leading.finding.reason
    (data,) = publication.export.files.values()
    return pd.read_csv(io.BytesIO(data))


def result_of(made):
    (result,) = assess(made.review, made.workspace).results
    return result


@pytest.mark.parametrize(("seed", "k", "cap_m"), [(0, 6, 0), (1, 6, 300), (2, 10, 150), (3, 7, 1000)])
def test_every_row_is_kept_among_k_like_rows_and_within_its_spread(seed, k, cap_m):
    table = town(seed=seed)
    made = in_groups(table, k, cap_m)
    published = exported(made)
    assert len(published) == len(table)
    assert published.groupby(list(published), dropna=False).size().min() >= k
    release = made.outcome(Join).release
    assert (release.source.table.positions.distance_m(release.table.positions) <= release.table.spread_m).all()


def test_groups_of_one_are_rejected_and_groups_of_six_pass():
    assert [result_of(in_groups(town(), k)).finding.verdict for k in (1, 3, 6)] == ["fail", "fail", "pass"]


def test_the_best_guess_is_that_of_an_adversary_who_knows_everyones_group():
    made = in_groups(town())
    table = made.outcome(Join).release.table
    rows = table.attributes.assign(x=table.positions.x, y=table.positions.y, spread=table.spread_m)
    sizes = [(rows == row).all(axis=1).sum() for _, row in rows.iterrows()]
    assert result_of(made).risk.answers["guessed"].value == pytest.approx(np.mean(1 / np.array(sizes)))


def test_a_rare_value_is_blanked_and_its_row_and_column_stay():
    table = town()
    table.loc[:1, "sex"] = "x"
    published = exported(in_groups(table))
    assert len(published) == len(table)
    assert set(published["sex"].dropna()) == {"f", "m"}
    assert 2 <= published["sex"].isna().sum() < 30


def test_the_cap_blanks_values_in_place_of_moving_further():
    costs = [in_groups(town(), cap_m=cap_m).outcome(Join).release.cost.figures for cap_m in (0, 200)]
    assert costs[0]["rows_blanked"] == 0 < costs[1]["rows_blanked"]
    assert costs[1]["tenth_move_over_m"] <= 200 < costs[0]["tenth_move_over_m"]


def test_the_order_of_the_rows_has_no_bearing():
    table = town()
    both = [exported(in_groups(rows)) for rows in (table, table.sample(frac=1, random_state=1))]
    first, second = (rows.sort_values(list(rows), ignore_index=True) for rows in both)
    pd.testing.assert_frame_equal(first, second)


def test_a_place_is_not_the_exact_mean_that_would_tell_who_is_in_the_data():
    release = in_groups(town()).outcome(Join).release
    true = release.source.table.positions
    place = release.table.positions
    means = pd.DataFrame({"x": true.x, "y": true.y}).groupby([place.x, place.y]).mean()
    off_m = np.hypot(*(means.to_numpy() - np.array(means.index.tolist())).T)
    assert np.median(off_m) > 0.1 * np.median(release.table.spread_m)


def test_groups_are_mixed_in_a_sensitive_value():
    table = town()
    table["result"] = np.where(np.random.default_rng(1).random(len(table)) < 0.3, "positive", "negative")
    made = in_groups(table)
    (entry,) = made.review.inputs
    made.set({"inputs": [entry.put("layout.columns", entry.layout.columns | {"result": "sensitive"})]})
    published = exported(made)
    shares = (published["result"] == "positive").groupby([published[name] for name in ("x", "y", "age", "sex")]).mean()
    assert shares.max() < 0.9


def test_groups_drawn_again_on_later_data_are_attacked_together():
    table = people(1500).drop(columns="age")
    first = in_groups(table.head(1000))
    assert publish(first.review, first.workspace, "csv").export
    later = in_groups(table.tail(1300))
    alone = assess(later.review, later.workspace, exporting=True).verdict
    later.workspace.log = first.workspace.log
    later.workspace.archive.files |= {file.sha256: file for file in first.workspace.files.values()}
    assert alone == "pass" != assess(later.review, later.workspace, exporting=True).verdict


def test_the_command_forms_groups(cli):
    figures = cli("join", town(), "--apply", "--groups", "--min-subjects", 6, "--json").json
    assert (figures["verdict"], figures["kept"]) == ("pass", 1)
    assert 0.1 < figures["risk"]["guessed"] <= 1 / 6
