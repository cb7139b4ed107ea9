"""Signed reviews, and days of trips to release under them."""

import datetime
import json

import pandas as pd
from makers import make_review, rides

import riskcore
from riskcore.review import answers, log, signing
from riskcore.review import saved as stored
from riskcore.review.file import from_toml, to_toml
from riskcore.review.publishing import with_log

LATER = datetime.date.today() + datetime.timedelta(days=400)
SIGN = ["--approver", "The board", "--next-review", LATER]
ZONED = {"trips": {"places": "zones", "k": 8}, "blur": {"window_min": 60}}
MASKED = {"blur": {"radius_m": 1500, "window_min": 240}}
NOISY = {"trips": {"form": "counts", "counts": {"zones": True, "epsilon": 1}}}


def day(number, count=2000):
    trips = rides(count, seed=number)
    trips[["start_time", "end_time"]] += pd.Timedelta(days=number)
    return trips


def reviewed(folder, tables, controls, **settings):
    path = make_review(folder, tables, controls=controls, **settings)
    found = riskcore.sign_review(path, "The board", LATER)
    assert found.figures["signed"], found.warnings
    return path


def approve(path, confirm=()):
    """Sign for a named recipient, and without attacking."""
    review, workspace, _ = stored.opened(path)
    review = with_log(signing.recorded(answers.answered(review, workspace, confirm), workspace), workspace)
    decision = {"approver": "The board", "next_review": LATER, "recipient": "The council", "reason": "A test"}
    stored.save(review.replace(decision=decision).decided("approved"), workspace, path)


def edit(path, change):
    path.write_text(to_toml(change(from_toml(path.read_bytes(), path.name))), encoding="utf-8")


def logged(folder):
    lines = [json.loads(line) for line in (folder / log.NAME).read_text().split("\n") if line]
    return [line for line in lines if "log" not in line]


def saved(table, path):
    table.to_csv(path, index=False)
    return path
