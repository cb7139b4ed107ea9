"""The join written the slow, obvious way, from its definition. It shares no code with the package."""

import math

import numpy as np
import pandas as pd


def join(releases, targets, qids, radius_m):
    """Return the join's figures.

    Each release has id, x, y. A candidate is an id that matches in every release that holds it.
    """
    unique = correct = marketer = guess = none = 0
    sizes = []
    for target in targets.to_dict("records"):
        candidates = set().union(*(release["id"] for release in releases))
        for release in releases:
            matching = {
                record["id"]
                for record in release.to_dict("records")
                if math.dist((record["x"], record["y"]), (target["x"], target["y"])) <= radius_m
                and all(pd.isna(record[q]) or pd.isna(target[q]) or record[q] == target[q] for q in qids)
            }
            candidates -= set(release["id"]) - matching
        own = target["id"] in candidates
        unique += len(candidates) == 1
        correct += len(candidates) == 1 and own
        none += not candidates
        marketer += 1 / len(candidates) if candidates else 0
        guess += 1 / len(candidates) if own else 0
        sizes.append(len(candidates))
    shares = {"pi_unique": unique, "pi_correct": correct, "pi_marketer": marketer, "pi_guess": guess}
    return {name: count / len(targets) for name, count in shares.items()} | {
        "median_candidates": pd.Series(sizes).median(),
        "targets_with_no_candidate": none,
    }


def fits(release, targets, qids, radius_m):
    """Return, for each target and record, whether they are within the radius, and equal or blank on every attribute."""
    near = (
        np.hypot(*(np.subtract.outer(targets[axis].to_numpy(), release[axis].to_numpy()) for axis in "xy")) <= radius_m
    )
    for name in qids:
        target, record = np.nonzero(near)
        theirs = targets[name].to_numpy(object)[target]
        ours = release[name].to_numpy(object)[record]
        near[target, record] = (theirs == ours) | pd.isna(theirs) | pd.isna(ours)
    return near


def preferring_agreement(release, targets, qids, radius_m):
    """Return each target's candidates: the same blank for blank, or else those with the fewest blanks."""
    same = fits(
        *(table.astype(dict.fromkeys(qids, object)).fillna("blank") for table in (release, targets)), qids, radius_m
    )
    blanks = release[qids].isna().sum(axis=1).to_numpy()
    sizes = []
    for row, possible in enumerate(fits(release, targets, qids, radius_m)):
        lacks = targets[qids].iloc[row].isna().to_numpy()
        hidden = (release[qids].isna().to_numpy() & ~lacks).any(axis=1)  # blank where the adversary knows a value
        tiers = [same[row], *(possible & ((blanks <= most) | ~hidden) for most in range(len(qids) + 1))]
        sizes.append(next((int(tier.sum()) for tier in tiers if tier.any()), 0))
    return sizes


def unique_both_ways(release, targets, qids, radius_m):
    near = fits(release, targets, qids, radius_m)
    return (near & (near.sum(axis=0) == 1) & (near.sum(axis=1) == 1)[:, None]).sum() / len(release)


def given_away(release, people, qids, column, radius_m):
    """Return, for each sensitive value, its holders and how many are given away. Rare values are under None."""
    steps = [fits(release, people, qids[:step], radius_m) for step in range(len(qids) + 1)]
    by_value = {}
    for row, value in people[column].dropna().items():
        usual = (release[column] == value).mean()
        exposed = False
        for candidates in (release[column][step[row]] for step in steps):
            weight = (candidates == value).mean()
            of_stated = (candidates.dropna() == value).mean()
            exposed |= weight >= 0.5 and (of_stated >= 0.9 or weight >= 5 * usual)
        key = value if (people[column] == value).sum() >= 30 else None
        holders, given = by_value.get(key, (0, 0))
        by_value[key] = holders + 1, given + exposed
    return by_value
