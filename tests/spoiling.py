"""Ordinary ways in which a file gets spoilt. Each takes a table of text and a generator, and returns another."""

import numpy as np
import pandas as pd

HEADINGS = ["ref", "Column1", "code", "patient_id", "value 2", "no"]
PLACEHOLDERS = ["0", "-1", "REDACTED", "unknown", "N/A"]


def _some(table, rng, share):
    return rng.random(len(table)) < share


def pasted_again(table, rng):
    return pd.concat([table] * rng.choice([2, 3, 12]), ignore_index=True)


def some_rows_repeated(table, rng):
    times = np.where(_some(table, rng, rng.choice([0.3, 0.6, 0.9])), rng.integers(2, 12, len(table)), 1)
    return table.iloc[np.repeat(np.arange(len(table)), times)].reset_index(drop=True)


def blanked(table, rng):
    name = rng.choice(table.columns)
    return table.assign(**{name: table[name].mask(_some(table, rng, rng.choice([0.05, 0.15, 0.4])), "")})


def with_placeholders(table, rng):
    name = table.columns[0]
    return table.assign(**{name: table[name].mask(_some(table, rng, rng.choice([0.1, 0.4])), rng.choice(PLACEHOLDERS))})


def padded(table, rng):
    name = rng.choice(table.columns)
    cells = table[name]
    spoilt = cells.str.zfill(10).where(
        cells.str.fullmatch(r"\d+") & (name == table.columns[0]), " " + cells.str.upper()
    )
    return table.assign(**{name: cells.mask(_some(table, rng, 0.5), spoilt)})


def renamed(table, rng):
    return table.rename(columns={rng.choice(table.columns): rng.choice([h for h in HEADINGS if h not in table])})


def swapped(table, rng):
    first, second = rng.choice(table.columns, 2, replace=False)
    return table.rename(columns={first: second, second: first})


def numbered(table, rng):
    name = rng.choice([name for name in ("id", "row", "Unnamed: 0", "uid") if name not in table])
    return table.assign(**{name: np.arange(1, len(table) + 1).astype(str)})


def shuffled(table, rng):
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True)


SPOILERS = [pasted_again, some_rows_repeated, blanked, with_placeholders, padded, renamed, swapped, numbered, shuffled]


def in_overlapping_files(table, rng):
    shared = int(len(table) * rng.choice([0.2, 0.45]))
    return [table.iloc[: len(table) // 2 + shared], table.iloc[len(table) // 2 - shared :]]
