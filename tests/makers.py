"""Seeded tables with a known truth."""

import numpy as np
import pandas as pd
import shapely

from riskcore.io.parts import File
from riskcore.io.roles import Layout
from riskcore.review.draft import Draft
from riskcore.review.file import Review, to_toml

LOCATED = ("points", "traces", "trips")
MONDAY = pd.Timestamp("2024-01-01")


def read(content, kind, name="file.csv", named=None, **layout):
    """Through the same reader as a user's file."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    file = File.open(name, content.encode() if isinstance(content, str) else content)
    return file.table(kind, file.entry(kind, named, Layout(**layout)).layout)


def draft(tables, **settings):
    """Source data by kind, with settings by their paths: `controls__ledger` is `controls.ledger`.

    A path that starts with `blur` is that of every dataset which has one.
    """
    made = Draft().set({"finished": ()})
    for kind, table in tables.items():
        made.add(File.open(f"{kind}.csv", table.to_csv(index=False).encode()), kind, {}, Layout())
    paths = {path.replace("__", "."): value for path, value in settings.items()}
    blurs = {path: paths.pop(path) for path in list(paths) if path.startswith("blur")}
    return made.set(paths).set({f"controls.{name}.{path}": value for path, value in blurs.items() for name in LOCATED})


def with_blur(controls):
    """Controls as a dictionary, in which `blur` is that of every dataset which has one."""
    if not isinstance(controls, dict) or "blur" not in controls:
        return controls
    rest = {name: own for name, own in controls.items() if name != "blur"}
    return rest | {name: dict(rest.get(name, {})) | {"blur": controls["blur"]} for name in LOCATED}


def make_review(folder, tables, roles=(), **settings):
    """Save the tables and their review. `roles` override the guesses, in any table that has the column."""
    inputs = []
    for kind, table in tables.items():
        table.to_csv(path := folder / f"{kind}.csv", index=False)
        entry = File.open(path.name, path.read_bytes()).entry(kind)
        chosen = {column: role for column, role in dict(roles).items() if column in table}
        inputs.append(entry.put("layout.columns", entry.layout.columns | chosen))
    settings["controls"] = with_blur(settings.get("controls", {}))
    (path := folder / "review.toml").write_text(to_toml(Review(inputs=inputs, **settings)), encoding="utf-8")
    return path


def people(count=2000, side_m=3000, seed=0):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, side_m, (2, count)).round(1)
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "x": x,
            "y": y,
            "age": rng.integers(20, 80, count),
            "sex": rng.choice(["f", "m"], count),
        }
    )


def on_earth(table):
    return table.assign(lat=51 + table["y"] / 111_000, lon=table["x"] / 70_000).drop(columns=["x", "y"])


def payments(suppliers=300, buyers=12, alpha=2.0, seed=0):
    rng, degrees = np.random.default_rng(seed), np.arange(1, buyers + 1)
    rows = [
        (f"s{supplier}", f"b{buyer}", f"2024-{rng.integers(1, 13):02}-15", round(rng.lognormal(7, 1.5) - 300, 2))
        for supplier in range(suppliers)
        for buyer in rng.choice(buyers, rng.choice(degrees, p=degrees**-alpha / (degrees**-alpha).sum()), replace=False)
        for _ in range(rng.integers(1, 4))
    ]
    return pd.DataFrame(rows, columns=["supplier", "buyer", "date", "amount"])


class Village:
    """People who go to work, home and the shops, each on their own. Methods add habits and relationships."""

    def __init__(self, size=300, days=84, seed=0, side_m=8000):
        self.rng, self.size, self.days, self.side_m = np.random.default_rng(seed), size, days, side_m
        self.parts, self.everyone, self.weekday = [], np.arange(size), np.arange(days) % 7
        self.homes, self.works = self.spots(size), self.spots(10)[self.everyone % 10]

    def spots(self, count):
        return self.rng.uniform(0, self.side_m, (count, 2))

    def add(self, who, place, minute):
        who, minute = np.broadcast_arrays(who, minute)
        x, y = (np.broadcast_to(place, (len(who), 2)) + self.rng.normal(0, 5, (len(who), 2))).T
        self.parts.append(pd.DataFrame({"subject": [f"p{n}" for n in who], "x": x, "y": y, "minute": minute}))
        return self

    def habit(self, who, places, hours, chance, spread_min=8):
        row, day = np.nonzero(self.rng.random((len(who), self.days)) < chance)
        places, hours = np.broadcast_to(places, (len(who), 2)), np.broadcast_to(hours, len(who))
        return self.add(who[row], places[row], day * 1440 + hours[row] * 60 + self.rng.normal(0, spread_min, len(row)))

    def live(self, working=True, present=True):
        self.habit(
            self.everyone, self.works, self.rng.normal(9, 0.5, self.size), 0.75 * (self.weekday < 5) * working * present
        )
        self.habit(self.everyone, self.homes, self.rng.normal(20.5, 0.8, self.size), 0.6 * present, 15)
        return self.habit(self.everyone, self.spots(40)[self.rng.integers(40, size=self.size)], 14, 0.2 * present, 120)

    def meet(self, *who, times=12, lag_min=0, weekly=False, place=None):
        minute = self.rng.choice(self.days, times, replace=False) * 1440 + self.rng.uniform(600, 1000, times)
        if weekly:
            minute = np.arange(times) * 7 * 1440 + 2340.0
        place = [self.side_m + 4000 * (1 + who[0] % 7), 100 * who[0]] if place is None else place
        for turn, person in enumerate(who):
            self.add(person, place, minute + turn * lag_min + self.rng.normal(0, 2, times))
        return self

    def frame(self):
        events = pd.concat(self.parts, ignore_index=True).round({"x": 1, "y": 1})
        return events.assign(timestamp=MONDAY + pd.to_timedelta(events.pop("minute").round(), unit="min"))


def rides(count=3000, seed=0, side_m=4000, hours=6):
    """Most start and end near the middle of the square, and a few at its edges."""
    rng = np.random.default_rng(seed)
    x0, y0, x1, y1 = rng.normal(side_m / 2, side_m / 6, (4, count)).clip(1, side_m - 1).round(1)
    began_s = rng.integers(8 * 3600, (8 + hours) * 3600, count)
    lasted_s = (60 + np.hypot(x1 - x0, y1 - y0) / rng.uniform(2, 8, count)).round()
    times = [MONDAY + pd.to_timedelta(seconds, unit="s") for seconds in (began_s, began_s + lasted_s)]
    places = {"start_x": x0, "start_y": y0, "end_x": x1, "end_y": y1}
    return pd.DataFrame({"start_time": times[0], "end_time": times[1], **places})


def districts(across=4, side_m=4000):
    """Squares as WKT, in a western and an eastern borough."""
    step = side_m / across
    rows = [
        (
            f"{'ABCDEFGH'[i]}{j}",
            "West" if i < across / 2 else "East",
            shapely.box(*np.array([i, j, i + 1, j + 1]) * step).wkt,
        )
        for i in range(across)
        for j in range(across)
    ]
    return pd.DataFrame(rows, columns=["name", "borough", "wkt"])


def visits(count=300, zones=12, days=5, each=3, seed=0):
    """People in named zones, a few of them busy, on the days from `MONDAY`."""
    rng, weights = np.random.default_rng(seed), 1 / np.arange(1, zones + 1) ** 1.5
    zone, day = rng.choice(zones, count * each, p=weights / weights.sum()), rng.integers(days, size=count * each)
    times = MONDAY + pd.to_timedelta(24 * day + 12, unit="h")
    names = {"subject": [f"p{n // each}" for n in range(count * each)], "zone": [f"Z{n}" for n in zone]}
    return pd.DataFrame(names | {"timestamp": times})


def counting(table, kind="traces", side_tables=(), **counts):
    """A draft that publishes counts or, of a ledger, totals."""
    made = draft({kind: table, **dict(side_tables)})
    if kind == "ledger":
        return made.set({"controls.ledger": {"pseudonyms": "totals", "k": counts.pop("k", 1), "counts": counts}})
    return made.set({f"controls.{kind}": {"form": "counts", "counts": counts}})
