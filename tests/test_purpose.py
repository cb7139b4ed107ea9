"""The search serves the release's purpose, and says so when nothing useful passes."""

import numpy as np
import pandas as pd
from makers import districts, draft, make_review, on_earth, people, rides

from riskcore.review.assessment import assess
from riskcore.review.recommend import recommend
from riskcore.review.search import Search
from riskcore.review.sweep import Sweep


def searched(made):
    search = Search(made.review, made.workspace)
    while search.running:
        search.step()
    return search


def test_a_few_peoples_traces_give_nothing_useful_and_the_ways_on(cli, tmp_path):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(12), 40)
    moments = pd.Timestamp("2026-01-05") + pd.to_timedelta(np.tile(np.arange(40), 12) + 50 * subject, "h")
    x, y = rng.uniform(0, 90_000, (2, 12))[:, subject] + rng.normal(0, 200, (2, len(subject)))
    traces = on_earth(pd.DataFrame({"subject": subject, "timestamp": moments, "x": x, "y": y}))
    run = cli("recommend", make_review(tmp_path, {"traces": traces}), "--preserve", "areas")
    said = " ".join(run.out.split())
    assert (run.status, "nothing useful passes" in said, "named recipient" in said) == (3, True, True)


def test_no_lower_k_than_the_recommended_one_passes():
    made = draft({"trips": rides(4000), "zones": districts()}, analysis__preserve=["times"])
    best = searched(made).searches["trips"].best("zones")
    lower = Sweep(made.review, made.workspace, "trips").over(
        best.controls.replace(k=k) for k in range(1, best.controls.k)
    )
    assert best.controls.k > 1
    assert not any(tried.safe and tried.usefulness > best.usefulness for tried in lower)


def test_groups_keep_the_columns_that_matter_and_not_one_that_is_nearly_blank():
    table = people(3000).drop(columns=["id", "age"])
    rng = np.random.default_rng(1)
    table = table.assign(**{name: rng.choice(list("abc"), len(table)) for name in ("roof", "wall", "door")})
    table["note"] = np.where(table.index < 3, "yes", "")
    (best,) = searched(draft({"points": table}, analysis__columns=["wall"])).best()
    withheld = {rule.column for rule in best.controls.rules}
    assert (best.way, best.cost.kept) == ("groups", 1)
    assert "note" in withheld and "wall" not in withheld


def test_a_finished_file_passes_once_its_recommendation_is_taken():
    made = draft({"trips": rides(4000).assign(ride=np.arange(4000))}).set({"finished": ["trips"]})
    (entry,) = made.review.inputs
    made.set({"inputs": [entry.put("layout.columns", entry.layout.columns | {"ride": "withhold"})]})
    search = searched(made)
    taken = recommend(search).to_save(made.review)
    after = assess(taken, made.workspace)
    assert (assess(made.review, made.workspace).verdict, after.verdict, after.what_if) == ("fail", "pass", True)
