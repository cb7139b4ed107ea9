"""The adversary who knows more than the buyers, spellings of one firm, and the defences against both."""

import numpy as np
import oracle_suppliers
import pandas as pd
import pytest
from makers import draft, payments

from riskcore.attacks.gate import finding, risk
from riskcore.attacks.suppliers.across import named_across
from riskcore.attacks.suppliers.k_check import check_k
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.kinds.ledger.firms import firm_numbers
from riskcore.kinds.ledger.variants import defence_ladders
from riskcore.protect.cost import Analysis
from riskcore.usefulness import answers

COLUMNS = ["supplier", "buyer", "date", "amount", "category"]
# Twins are guessed half the time. These tests are of picking out, so they allow that.
TWINS_ALLOWED = ["--guess-budget", 0.5]
APPLY = ["--apply", "--json", *TWINS_ALLOWED]


def attacked(ledger, knows="contract", **controls):
    made = draft({"ledger": ledger}, controls__ledger=controls, facts__of_suppliers=knows, budget__pi_guess=0.5)
    return made.outcome(Suppliers)


def twins(**second):
    """Two suppliers of one buyer, alike but for these columns."""
    first = dict(zip(COLUMNS, ["a", "x", "2024-01-15", 200, "roads"], strict=True))
    return pd.DataFrame([first, first | {"supplier": "b"} | second])


def categorised(suppliers=300, buyers=4, seed=0, categories=3):
    ledger = payments(suppliers, buyers, seed=seed).assign(amount=lambda t: t["amount"].abs() + 1)
    return ledger.assign(category=np.random.default_rng(seed).integers(categories, size=len(ledger)))


@pytest.mark.parametrize(
    ("differs", "remedy"),
    [
        ({"date": "2024-02-15"}, ["--period", "quarter"]),
        ({"amount": 2000}, ["--band-ratio", 100]),
        ({"category": "food"}, ["--withhold-categories"]),
    ],
)
def test_one_contract_tells_twins_apart_until_its_column_is_coarsened(cli, differs, remedy):
    assert [cli("graph", twins(**differs), *APPLY, *flags).status for flags in ([], remedy)] == [1, 0]
    assert "one contract picks out 100 % of spend (2 suppliers)" in cli("graph", twins(**differs), "--apply").out


def test_control_twins_with_the_same_contract_pass(cli):
    assert cli("graph", twins(amount=900, date="2024-01-30"), *APPLY).status == 0


def test_every_round_within_the_adversary_s_knowledge_is_gated():
    ledger = pd.concat([twins(), twins().head(1).assign(date="2024-02-15")])
    lines = {knows: finding(attacked(ledger, knows)) for knows in ("buyers", "rhythm", "amount")}
    assert [judgement.verdict for judgement in lines.values()] == ["inconclusive", "fail", "fail"]
    assert [finding(attacked(twins(amount=2000), knows)).verdict for knows in ("rhythm", "amount")] == [
        "inconclusive",
        "fail",
    ]


@pytest.mark.parametrize(
    ("knows", "unknown"), [("buyers", "date, amount, category"), ("rhythm", "amount, category"), ("amount", "category")]
)
def test_columns_beyond_the_adversary_need_accepting(cli, knows, unknown):
    ledger = twins(date="2024-01-20", amount=300, category="food")
    assert f"no attack uses: {unknown}." in cli("graph", ledger, "--knows", knows, *APPLY).json["reason"]
    made = draft({"ledger": ledger}, facts__of_suppliers=knows, budget__pi_guess=0.5)
    made.set({"inputs": [made.review.inputs[0].replace(accepted=unknown.split(", "))]})
    assert finding(made.outcome(Suppliers)).verdict == "pass"


@pytest.mark.parametrize("knows", ["amount", "contract"])
@pytest.mark.parametrize(
    ("amounts", "status"), [([200, 300], 1), (["100-200", "200-400"], 1), (["100-1000", "100-1000"], 0)]
)
def test_a_finished_file_is_attacked_as_fine_as_it_really_is(cli, knows, amounts, status):
    run = cli("graph", twins().assign(amount=amounts), "--knows", knows, "--json", *TWINS_ALLOWED)
    assert (run.status, run.json["rounds"][3]["unique_suppliers"]) == (status, 0)


def test_a_finished_file_s_months_are_attacked_though_it_states_years(cli):
    assert cli("graph", twins(date="2024-02-15"), "--period", "year", *TWINS_ALLOWED).status == 1


@pytest.mark.parametrize("exact", [False, True])
def test_a_pseudonym_per_row_equals_the_oracle(exact):
    ledger = categorised(80, categories=25)
    measured = attacked(ledger, pseudonyms="row", band_ratio=1 if exact else 10).rounds[4].spend_share
    assert 0 < measured == pytest.approx(oracle_suppliers.unlinked_spend(ledger, exact))


def test_a_pseudonym_per_row_fails_only_where_a_contract_leads_to_more(cli, tmp_path):
    ledger = twins(date="2024-02-15")
    per_row = ["--pseudonyms", "row", *APPLY]
    assert cli("graph", ledger, *per_row).status == 0
    six = pd.concat([ledger.assign(supplier=list(names)) for names in ("ab", "cd", "ef")])
    assert cli("graph", six, "--pseudonyms", "row", "--apply", "--save", tmp_path / "r.toml").status == 0
    assert cli("export", tmp_path / "r.toml", "--out", tmp_path / "out").status == 0
    assert cli("graph", ledger, *per_row, "--band-ratio", 1).status == 1
    assert cli("graph", ledger.assign(note=["p", "q"]), *per_row, "--accept", "note").status == 1
    assert cli("graph", ledger.assign(supplier="a"), *per_row).status == 1


def test_a_pseudonym_per_buyer_gives_away_the_payments_of_that_buyer():
    ledger = pd.concat([twins(category="food"), twins().assign(buyer="y")])
    assert attacked(ledger, pseudonyms="buyer").rounds[4].spend_share == 0.5


def test_a_pool_does_not_hide_a_firm_that_has_a_category_to_itself():
    rows = [(name, buyer, "2024-01-15", 200, "roads") for name, own in ("ap", "bq") for buyer in ("x", "x", own)]
    ledger = pd.DataFrame(rows, columns=COLUMNS)
    ledger = pd.concat([ledger, twins().assign(supplier=["c", "d"])], ignore_index=True)
    assert risk(attacked(ledger, k=2)).figures()["picked_out"] == 0
    apart = ledger.assign(category=ledger["category"].mask(ledger["supplier"] == "a", "food"))
    assert risk(attacked(apart, k=2)).answers["picked_out"].is_over
    assert risk(attacked(apart, k=2, k_covers="contract")).figures()["picked_out"] == 0


@pytest.mark.parametrize("treatment", ["pool", "drop-edges"])
@pytest.mark.parametrize(
    ("covers", "k", "seed", "pseudonyms"),
    [
        ("rhythm", 8, 0, "supplier"),
        ("amount", 3, 1, "supplier"),
        ("amount", 3, 1, "buyer"),
        ("contract", 2, 2, "supplier"),
        ("contract", 2, 2, "buyer"),
    ],
)
def test_defences_reach_k_on_each_fingerprint(covers, k, seed, treatment, pseudonyms):
    ledger = categorised(seed=seed)
    chosen = {"k": k, "treatment": treatment, "pseudonyms": pseudonyms}
    result = attacked(ledger, covers, k_covers=covers, **chosen)
    assert result.reading.sets[covers][result.graph.real].min() >= k
    rounds = [rate for rate in result.rates() if rate.key == "picked_out" and "'other'" not in rate.remark]
    assert (result.k_check.holds, {rate.value for rate in rounds}) == (True, {0})
    assert 0 < result.release.cost.figures["spend_kept_exact"] < 1
    assert not check_k(attacked(ledger, covers, **chosen).release, result.release.controls).holds


def test_a_rare_contract_costs_its_rows_or_the_smallest_edge_whichever_is_less():
    rows = [(name, buyer, "2024-01-15", 100, "roads") for name in "abc" for buyer in "xy"]
    rows += [(name, "x", "2024-01-15", 9000, "ships") for name in "ade"] + [("b", "x", "2024-01-15", 5, "tea")]
    rows += [("d", "x", "2024-01-15", 100, "roads")]
    ledger = pd.DataFrame(rows, columns=COLUMNS)
    kept = attacked(ledger, k=2, k_covers="contract", treatment="drop-edges").release.rows
    assert ledger.drop(index=kept)[["supplier", "amount"]].to_numpy().tolist() == [["a", 100], ["b", 5]]


def test_buyers_lost_and_thinned_are_counted():
    ledger = pd.concat([twins()] * 3 + [twins().assign(buyer=["y", "z"], amount=1), twins().head(1).assign(buyer="z")])
    ledger = pd.concat([ledger, twins().assign(supplier=["c", "d"], buyer="y")])
    figures = attacked(ledger, k=2, treatment="drop-edges").release.cost.figures
    assert (figures["buyers_lost"], figures["buyers_thinned"], figures["rows_kept"]) == (0, 1, 10 / 11)
    figures = attacked(ledger[ledger["amount"] > 1], k=2, treatment="drop-edges").release.cost.figures
    assert (figures["buyers_lost"], figures["buyers_thinned"]) == (1, 1)


def test_the_recommendation_is_exported_and_withstands_the_oracle(cli, tmp_path):
    review = tmp_path / "review.toml"
    best = tmp_path / "best.toml"
    assert cli("graph", categorised(), "--apply", "--save", review).status == 1
    assert cli("recommend", review, "--save", best).status == 0
    assert cli("export", best, "--out", tmp_path / "out").status == 0
    assert oracle_suppliers.smallest_crowd(pd.read_csv(tmp_path / "out" / "ledger_release.csv")) >= 2


def test_the_search_brings_nothing_back_and_counts_what_it_coarsens():
    result = attacked(categorised(), band_ratio=0, period="quarter", withhold_categories=True)
    rungs = [rung for ladder in defence_ladders(result.source, result.release.controls) for rung in ladder]
    assert {(rung.band_ratio, rung.withhold_categories) for rung in rungs} == {(0, True)}
    assert {rung.period for rung in rungs} == {"quarter", "year", "none"}
    totals = attacked(categorised(), band_ratio=0, withhold_categories=True, pseudonyms="totals")
    assert list(totals.release.files()[0].columns) == ["buyer", "payments"]
    full = answers.cost(attacked(categorised()).release, Analysis()).usefulness
    for coarser in ({"period": "quarter"}, {"band_ratio": 100}, {"withhold_categories": True}):
        assert full / 2 - 1e-9 < answers.cost(attacked(categorised(), **coarser).release, Analysis()).usefulness < full


@pytest.mark.parametrize(
    "names",
    [
        ["Acme", "Acme Ltd", "ACME L.T.D.", "Acme, Limited", "Acme (UK) Ltd", "The Acme Company", "Acme & Co."],
        ["Café Nord S.A.R.L.", "Cafe-Nord"],
        ["Marks & Sons plc", "Marks and Sons"],
        ["AB", "AB Ltd", "A.B. Limited"],
        ["Volvo AB", "Volvo"],
        ["Firm 12 Ltd", "Firm 12"],
    ],
)
def test_spellings_of_one_firm_are_merged(names):
    assert set(firm_numbers(pd.Index(names))) == {0}


@pytest.mark.parametrize(
    "names",
    [
        ["S02953", "S2953", "Supplier 001", "Supplier 01", "Supplier 1"],
        ["A-12", "A1-2", "A12", "12", "-12", "1.2", "Unit 1-2", "Unit 12", "Unit 1.23", "Unit 12.3"],
        ["Ltd", "AB", "plc", "Limited", "...", "-", "The"],
        ["Supplier AA", "Supplier AB", "Supplier AC", "Supplier AD", "Supplier AE"],
        ["other", "Other Ltd"],
        ["कमल", "कमला", "かき", "がき"],
    ],
)
def test_control_different_names_stay_apart(names):
    assert len(set(firm_numbers(pd.Index(names)))) == len(names)


def spelt(ledger):
    endings = ledger["buyer"].str[1:].astype(int).map(dict(enumerate([" Ltd", " Limited", ", Ltd.", ""] * 3)))
    return ledger.assign(supplier="Firm " + ledger["supplier"] + endings)


def test_a_firm_under_several_spellings_fails_as_it_does_under_one(cli):
    ledger = payments(buyers=4).assign(amount=lambda t: t["amount"].abs())
    ledger = ledger[ledger.groupby("supplier")["buyer"].transform("nunique") == 1]
    ledger = pd.concat([ledger, pd.DataFrame({"supplier": "big", "buyer": ["b0", "b1"], "amount": 1e6})])
    clean, run = (cli("graph", table, "--json") for table in (ledger, spelt(ledger)))
    assert (clean.status, run.status, run.json["rounds"][1]) == (1, 1, clean.json["rounds"][1])
    assert "2 supplier names look like spellings of 1 firm" in run.err
    assert ("spellings" in clean.err, "big" in run.out + run.err) == (False, False)


def test_merged_spellings_are_published_under_one_pseudonym(cli, tmp_path):
    words = ["graph", spelt(payments()), "--apply", "--min-subjects", 3, "--treatment", "drop-edges"]
    words += ["--knows", "buyers", "--accept", "date", "--accept", "amount"]
    assert cli(*words).status == 1
    assert cli(*words, "--merge-spellings", "--save", tmp_path / "r.toml").status == 0
    assert cli("export", tmp_path / "r.toml", "--out", tmp_path / "out").status == 0
    clean = attacked(payments(), k=3, treatment="drop-edges")
    assert pd.read_csv(tmp_path / "out" / "ledger_release.csv")["supplier"].nunique() == clean.graph.suppliers
    for flags in ([], ["--internal"]):
        cli("check", tmp_path / "r.toml", "--report", tmp_path / "report.html", *flags)
        assert ("Firm s" in (tmp_path / "report.html").read_text(encoding="utf-8")) == bool(flags)


@pytest.mark.parametrize(("last", "status"), [(-290, 1), (290, 0)])
def test_a_refund_that_cancels_the_rest_of_a_total_gives_its_largest_firm_away(cli, last, status):
    ledger = pd.DataFrame({"supplier": list("abcd"), "buyer": "x", "amount": [1000, 400, 300, last]})
    assert cli("graph", ledger, "--apply", "--pseudonyms", "totals").status == status


def test_spellings_of_one_firm_do_not_fill_a_total(cli):
    def status(*names):
        return cli("graph", pd.DataFrame({"supplier": names, "buyer": "x"}), "--apply", "--pseudonyms", "totals").status

    assert (status("Acme", "Acme Ltd", "Acme plc"), status("Acme", "Bolt Ltd", "Cog plc")) == (1, 0)


@pytest.mark.parametrize("seed", range(3))
def test_linking_releases_equals_the_slow_way(seed):
    whole = categorised(150, 5, seed, categories=2)
    ledgers = [whole.sample(frac=0.6, random_state=turn) for turn in range(3)]
    readings = [attacked(ledger).reading for ledger in ledgers]
    for name, named in named_across(readings, ["buyers", "contract"]).items():
        measured = [
            set(reading.seen.names[reading.seen.graph.owner[payments_named]])
            for reading, payments_named in zip(readings, named, strict=True)
        ]
        assert measured == oracle_suppliers.named_across(ledgers, name == "contract")
        assert named[0].sum() > readings[0].exposed[name].sum()
