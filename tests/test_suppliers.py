import numpy as np
import oracle_suppliers
import pandas as pd
import pytest
from makers import draft, payments

import riskcore
from riskcore.attacks.gate import finding
from riskcore.attacks.suppliers import follow_up, partial
from riskcore.attacks.suppliers.extend import Extension
from riskcore.attacks.suppliers.fingerprints import structural_sets
from riskcore.attacks.suppliers.k_check import check_k
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.zipf import fit_zipf


def attacked(ledger, public=None, **controls):
    tables = {"ledger": ledger} | ({} if public is None else {"public_graph": public})
    return draft(tables, controls__ledger=controls).outcome(Suppliers)


def ledger_of(**suppliers):
    return pd.DataFrame(
        [(name, buyer, 100) for name, buyers in suppliers.items() for buyer in buyers],
        columns=["supplier", "buyer", "amount"],
    )


def test_the_zipf_table():
    model = riskcore.zipf_model(400, 12, 2.8)
    by_degree = model.table.set_index("degree")
    assert (round(model.normaliser, 3), round(model.mean_degree, 2), round(model.edges)) == (1.241, 1.38, 553)
    assert round(model.critical_degree, 1) == 7.9
    assert (round(by_degree["twins_same_buyers"][2], 2), round(1 / by_degree["twins_same_buyers"][3])) == (0.70, 15)
    assert round(by_degree["twins_with_rhythm"][2], 2) == 0.17
    assert by_degree["twins_same_buyers"][12] == pytest.approx(by_degree["twins"][12])
    assert [tuple(map(round, model.in_range(least))) for least in (3, 2)] == [(31, 138), (78, 231)]


def test_the_fit_recovers_the_exponent_and_says_when_it_is_poor():
    fit = fit_zipf(attacked(payments(3000, alpha=2.4)).whole)
    assert (fit.alpha, fit.poor) == (pytest.approx(2.4, abs=0.1), False)
    assert fit_zipf(attacked(ledger_of(**{f"s{n}": "abc" if n % 2 else "defghi" for n in range(200)})).whole).poor


def test_rejection_an_undefended_ledger_fails(cli):
    run = cli("graph", payments(), "--json")
    assert (run.status, run.json["what_if"], run.json["suppliers"], run.json["buyers"]) == (1, False, 300, 12)
    assert run.json["total_amount"] == pytest.approx(payments()["amount"].sum())


def test_control_suppliers_with_twins_pass(cli):
    run = cli("graph", ledger_of(**dict.fromkeys("abcdef", "xy"), **dict.fromkeys("ghijkl", "z")), "--json")
    assert (run.status, [step["unique_suppliers"] for step in run.json["rounds"]]) == (0, [0] * 5)


@pytest.mark.parametrize(("seed", "buyers"), [(0, 3), (1, 12), (2, 12), (3, 400)])
def test_the_fast_rounds_equal_the_oracle(seed, buyers):
    ledger = payments(200, buyers, 1.5, seed).assign(category=lambda t: t.index % (1 + seed))
    rounds = [dict(step) for step in attacked(ledger).figures()["rounds"]]
    assert [step.pop("knowledge") for step in rounds] == ["degree", "buyers", "rhythm", "amount", "contract"]
    assert np.array([list(step.values()) for step in rounds]) == pytest.approx(
        np.array(oracle_suppliers.supplier_rounds(ledger))
    )


def test_fifty_payments_are_one_edge_and_a_shared_name_is_two_nodes(cli):
    figures = cli("graph", ledger_of(a="a" * 50), "--json").json
    assert [figures[name] for name in ("payments", "suppliers", "buyers", "edges")] == [50, 1, 1, 1]


def test_finished_releases_are_audited_on_what_they_have(cli):
    banded = cli("graph", ledger_of(a="xy", b="x", c="x").assign(amount="10k-50k", date="2024-03"), "--json")
    assert (banded.json["spend_estimated"], banded.json["rounds"][1]["spend_share"]) == (True, 0.5)
    bare = cli("graph", ledger_of(a="xy", b="x", c="x").drop(columns="amount"), "--json")
    assert (bare.status, bare.json["total_amount"], bare.json["rounds"][1]["spend_share"]) == (1, None, None)


def test_a_ledger_with_no_buyer_column_passes_only_once_that_is_confirmed(cli):
    grants = ledger_of(**dict.fromkeys("abcdef", "x")).drop(columns="buyer")
    assert [cli("graph", grants, *flags).status for flags in ([], ["--supplier", "supplier"], ["--one-buyer"])] == [
        2,
        3,
        0,
    ]


def test_overlap_and_core_need_no_buyer_names():
    sets = structural_sets(attacked(ledger_of(a="x", b="x", c="y", d="pq", e="pq", f="rs", g="r")).whole)
    assert list(sets["overlap"]) == [3, 3, 1, 3, 3, 3, 3]
    assert list(sets["core"]) == [3, 3, 1, 2, 2, 1, 3]


def test_partial_knowledge_equals_the_oracle():
    ledger = payments(40, 8, 2.2, seed=4)
    shares = follow_up.pinned(attacked(ledger))["supplier_share"]
    assert list(shares) == pytest.approx([oracle_suppliers.pinned(ledger, named) for named in range(1, 6)])
    assert shares.max() > 0


def test_the_press_release_question(cli):
    ledger = ledger_of(a="xyz", b="xy", c="x")
    assert cli("graph", ledger, "--ask", "X", "--ask", "y", "--json").json["asked"]["suppliers"] == 2
    per_row = cli("graph", pd.concat([ledger] * 2), "--pseudonyms", "row", "--ask", "x", "--json")
    assert per_row.json["asked"]["suppliers"] == 3
    assert cli("graph", ledger, "--pseudonyms", "totals", "--ask", "x", "--json").json["asked"]["suppliers"] == 0
    assert "not a buyer here" in cli("graph", ledger, "--ask", "w").err


def test_a_planted_supplier_finds_itself():
    ledger = payments(300, 6)
    result = partial.plant(attacked(ledger).whole)
    planted = attacked(pd.concat([ledger, ledger_of(zz=result.buyers)]))
    assert planted.reading.sets["buyers"].iloc[-1] == 1
    assert len(result.buyers) == result.invoices > 1
    assert partial.plant(attacked(ledger_of(a="x", b="y", c="xy")).whole).invoices is None


def test_hundreds_of_buyers(cli):
    figures = cli("graph", payments(500, 600, 1.3), "--details", "--json").json
    assert figures["buyers"] > 550
    assert figures["partial_knowledge"][-1]["spend_share"] > figures["partial_knowledge"][0]["spend_share"]
    assert 0 < figures["zipf"]["model_unique"] <= 500
    assert all(row["k_holds"] for row in figures["defences"] if "k =" in row["defence"])


def test_seed_and_extend_recovers_an_exact_copy():
    ledger = payments(600, 25)
    result = attacked(ledger, public=ledger)
    last = follow_up.extended(result, Extension(margin=0)).iloc[-1]
    assert last["claimed"] == last["correct"] == result.rounds[1].unique_suppliers > 100
    assert last["buyers_correct"] == 25


@pytest.mark.parametrize("seed", range(1, 5))
def test_seed_and_extend_is_quiet_on_an_unrelated_graph(seed):
    rounds = follow_up.extended(attacked(payments(600, 25), public=payments(600, 25, seed=seed)), Extension())
    assert rounds["claimed"].max() <= 3


def test_a_wider_margin_trades_claims_for_precision():
    result = attacked(payments(1500, 30))
    narrow, wide = (follow_up.extended(result, Extension(seeds=30, margin=margin)).iloc[-1] for margin in (0, 0.8))
    assert narrow["claimed"] > wide["claimed"] > 0
    assert narrow["precision"] < wide["precision"]


@pytest.mark.parametrize("treatment", ["pool", "drop-edges"])
@pytest.mark.parametrize(("seed", "k"), [(0, 2), (1, 5), (2, 12)])
def test_defences_reach_their_k(seed, k, treatment):
    result = attacked(payments(seed=seed), k=k, treatment=treatment)
    assert result.reading.sets["buyers"][result.graph.real].min() >= k
    assert (result.k_check.holds, result.rounds[1].unique_suppliers, result.what_if) == (True, 0, True)
    assert 0 < result.release.cost.figures["spend_kept_exact"] < 1


@pytest.mark.parametrize(("twins", "members"), [(3, 4), (6, 3)])
def test_a_pool_of_one_is_filled_up(twins, members):
    ledger = ledger_of(odd="xy", **{f"x{n}": "x" for n in range(twins)}, **{f"y{n}": "y" for n in range(3)})
    check = attacked(ledger, k=3).k_check
    assert (check.holds, check.pool_members, check.thin_pool_buyers) == (True, members, 1)


@pytest.mark.parametrize("pseudonyms", ["buyer", "row"])
def test_k_is_confirmed_under_split_pseudonyms(pseudonyms):
    assert attacked(payments(), k=3, pseudonyms=pseudonyms).k_check.holds


def test_the_check_catches_a_k_that_is_not_reached():
    result = attacked(ledger_of(a="x", b="y"))
    assert not check_k(result.release, result.release.controls.replace(k=2)).holds
    assert finding(attacked(ledger_of(a="x", b="y"), k=3)).verdict == "inconclusive"


def test_dropping_edges_drops_the_least_valuable():
    ledger = ledger_of(a="xy", b="x", c="y", d="y").assign(amount=[5, 900, 10, 10, 10])
    assert attacked(ledger, k=2, treatment="drop-edges").release.cost.figures["spend_kept"] == pytest.approx(920 / 935)


def test_every_defence_is_attacked_again():
    table = follow_up.compare_defences(attacked(payments()), 30).set_index("defence")
    exposed = table["exposed"]
    plain = table["exposed"]["No defence"]
    assert exposed["Column k-anonymity, k = 5"] == exposed["Yearly dates, 100× bands"] == plain > 0.3
    assert exposed["Randomised response, ε = 30"] == pytest.approx(plain)
    assert exposed["Merge all but 4 buyers"] < plain
    assert (
        exposed["A pseudonym per buyer"]
        == exposed["A pseudonym per row"]
        == exposed["Totals by buyer and category"]
        == 0
    )
    assert table["exposed_fully"]["Pool to k = 5"] > exposed["Pool to k = 5"] == 0
    assert follow_up.compare_defences(attacked(payments()), 0)["exposed"].iloc[-1] < 0.02


def test_a_total_with_one_supplier_behind_it_exposes_that_supplier():
    result = attacked(ledger_of(a="xy", b="x", c="x"), pseudonyms="totals")
    assert (result.rounds[1].unique_suppliers, result.rounds[1].spend_share) == (1, 0.25)
