"""Rebuild the samples: `python -m sample_data.build [FOLDER]`.

Everyone and everything in them is invented, from a fixed seed, and laid over the map of Leeds.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from riskcore.attacks.join.targets import PRESETS
from riskcore.core.stats import Array
from riskcore.io.parts import File
from riskcore.io.roles import Layout
from riskcore.kinds import Controls
from riskcore.kinds.kind import Kind
from riskcore.review.file import Provenance, Review, to_toml
from sample_data import town
from sample_data.town import CENTRE, SEED, SUBURBS

FIRST_DAY, DAYS = pd.Timestamp("2025-04-07"), 90  # a Monday
AGE_BANDS = {"16-24": 0.16, "25-34": 0.21, "35-44": 0.18, "45-54": 0.16, "55-64": 0.14, "65+": 0.15}
PURPOSES = {"work": 0.34, "shopping": 0.22, "leisure": 0.2, "education": 0.1, "visiting": 0.09, "medical": 0.05}
BUYERS = (
    "City Council", "Hospital Trust", "University", "Transport Authority", "Housing Board", "Police", "Water Board",
    "College", "Fire Service", "Ambulance Service", "Museums", "Parks Trust",
)  # fmt: skip


def addresses(count: int, rng: np.random.Generator, scale: int = 1) -> Array:
    """Metres from the centre: a dense core, suburbs and a thin countryside. Each unit of scale adds such a city."""
    kind = rng.choice(3, count, p=[0.3, 0.65, 0.05])
    spread = np.array([1500, 520, 5000])[kind, None]
    at = rng.normal(0, 1, (count, 2)) * spread + SUBURBS[rng.integers(40, size=count)] * (kind == 1)[:, None]
    return at + np.outer(rng.integers(scale, size=count), [30_000, 0])


def on_map(metres: Array, digits: int) -> dict[str, Array]:
    placed = CENTRE.moved(metres[:, 0], metres[:, 1])
    return {"lat": placed.y.round(digits), "lon": placed.x.round(digits)}


def survey(rng: np.random.Generator, scale: int = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
    """62,000 subjects and 8,400 targets, of whom 1,000 are not in the survey and 420 have since moved."""
    subjects, targets, absent, stale = (scale * n for n in (62_000, 8_400, 1_000, 420))
    count = subjects + absent
    purpose = rng.choice(list(PURPOSES), count, p=list(PURPOSES.values()))
    commutes = np.isin(purpose, ["work", "education"])
    minute = np.where(commutes, rng.normal(8.1 * 60, 55, count), rng.normal(14 * 60, 190, count)).astype(int) % 1440
    people = pd.DataFrame(
        {
            "subject_id": np.arange(count) + 1,
            **on_map(addresses(count, rng, scale), 5),
            "age_band": rng.choice(list(AGE_BANDS), count, p=list(AGE_BANDS.values())),
            "trip_purpose": purpose,
            "trip_time": [f"{m // 60:02}:{m % 60:02}" for m in minute],
        }
    )
    known = people.iloc[np.r_[np.sort(rng.choice(subjects, targets - absent, replace=False)), subjects:count]].copy()
    moved = known.index[rng.choice(targets - absent, stale, replace=False)]
    known.loc[moved, ["lat", "lon"]] = pd.DataFrame(on_map(addresses(stale, rng, scale), 5), moved)
    return people.head(subjects), known


def traces(rng: np.random.Generator, people: int = 2000) -> pd.DataFrame:
    """Commuters, some part-time; 30 couples; a festival; and subjects 1 to 8, who meet in secret in pairs."""
    visits: list[tuple[Array, Array, Array]] = []
    homes, weekday = addresses(people, rng), np.arange(DAYS) % 7
    homes[101:160:2] = homes[100:160:2]

    def regularly(places: Array, hour: Array, chance: Array, spread_min: float) -> None:
        who, day = np.nonzero(rng.random((people, DAYS)) < chance)
        visits.append((who, places[who], day * 1440 + hour[who] * 60 + rng.normal(0, spread_min, len(who))))

    working_days = (rng.random((people, 7)) < np.where(rng.random((people, 1)) < 0.25, 0.5, 1)) & (np.arange(7) < 5)
    workplaces, starts = addresses(150, rng) * 0.6, rng.normal(8.6, 0.7, people)
    regularly(workplaces[rng.integers(150, size=people)], starts, 0.7 * working_days[:, weekday], 12)
    regularly(homes, rng.normal(20, 1, people), np.full(DAYS, 0.55), 25)
    shops = addresses(300, rng)
    for _ in range(3):
        regularly(shops[rng.integers(300, size=people)], np.full(people, 14.5), np.where(weekday < 5, 0.06, 0.15), 150)
    for one in range(100, 160, 2):  # coming home late together
        late = np.flatnonzero(rng.random(DAYS) < 0.4)
        minute = late * 1440 + rng.normal(23 * 60, 25, len(late))
        visits += [(np.full(len(late), who), homes[[who]], minute) for who in (one, one + 1)]
    crowd = rng.choice(people, people // 5, replace=False)
    visits.append((crowd, np.array([[3300.0, 4200.0]]), 40 * 1440 + rng.normal(19 * 60, 12, len(crowd))))
    for one, times in zip((0, 2, 4, 6), (24, 16, 12, 8), strict=True):
        minute = rng.choice(DAYS, times, replace=False) * 1440 + rng.uniform(10 * 60, 22 * 60, times)
        place = addresses(1, rng) * 1.5
        visits += [(np.full(times, who), place, minute + rng.normal(0, 3, times)) for who in (one, one + 1)]

    who, minute = np.concatenate([v[0] for v in visits]), np.concatenate([v[2] for v in visits])
    at = np.concatenate([np.broadcast_to(v[1], (len(v[0]), 2)) for v in visits])
    when = FIRST_DAY + pd.to_timedelta(minute.clip(0, DAYS * 1440 - 1).round(), unit="min")
    return pd.DataFrame({"subject": who + 1, "timestamp": when, **on_map(at, 4)}).sort_values(["subject", "timestamp"])


def trips(rng: np.random.Generator, count: int = 40_000) -> pd.DataFrame:
    """Two days of 900 taxis. Most rides are in the centre, and the fare follows the distance and the time."""
    central = rng.random((2, count, 1)) < 0.7
    start, end = np.where(central, rng.normal(0, 1100, (2, count, 2)), [addresses(count, rng) for _ in range(2)])
    rush = rng.choice([8.5, 13, 18, 22], count, p=[0.25, 0.25, 0.3, 0.2])
    began_s = 3600 * (24 * rng.integers(2, size=count) + rng.normal(rush, np.where(rush == 13, 3, 1.6)) % 24)
    road_km = np.linalg.norm(end - start, axis=1) / 1000 * rng.uniform(1.15, 1.5, count) + 0.1
    lasted_s = 60 + 3600 * road_km / rng.lognormal(np.log(24), 0.25, count)
    when = [FIRST_DAY + pd.to_timedelta(seconds.round(), unit="s") for seconds in (began_s, began_s + lasted_s)]
    table = pd.DataFrame({"start_time": when[0], "end_time": when[1]})
    for side, metres in {"start": start, "end": end}.items():
        table = table.join(pd.DataFrame(on_map(metres, 5)).add_prefix(f"{side}_"))
    table["passengers"] = rng.choice([1, 2, 3, 4], count, p=[0.7, 0.18, 0.07, 0.05])
    table["distance_km"] = road_km.round(1)
    table["fare"] = (5 * (3 + 1.5 * road_km + lasted_s / 300)).round() / 5
    table = table.sort_values("start_time", ignore_index=True)
    return table.assign(vehicle=[f"T{number % 900 + 1:03}" for number in range(count)])


def ledger(rng: np.random.Generator, suppliers: int = 400) -> pd.DataFrame:
    """Degrees are Zipf(2.8), big buyers are more popular, and broad suppliers tend to send larger invoices."""
    degrees, popularity = np.arange(1, len(BUYERS) + 1), 1 / np.arange(2, len(BUYERS) + 2)
    rows = []
    for supplier in range(suppliers):
        degree = rng.choice(degrees, p=degrees**-2.8 / (degrees**-2.8).sum())
        usual = rng.lognormal(7.5, 1.1) * degree**0.5
        category = rng.choice(["Building", "Care", "Catering", "Consulting", "IT", "Transport"])
        for buyer in rng.choice(BUYERS, degree, replace=False, p=popularity / popularity.sum()):
            for day in rng.integers(365, size=rng.geometric(0.15)):
                date = pd.Timestamp("2025-01-01") + pd.Timedelta(days=day)
                rows.append(
                    (f"Supplier {supplier + 1:03}", buyer, date, round(usual * rng.lognormal(0, 0.5), 2), category)
                )
    return pd.DataFrame(rows, columns=["supplier", "buyer", "date", "amount", "category"]).sort_values(
        ["date", "supplier"]
    )


def build(folder: Path) -> None:
    subjects, targets = survey(np.random.default_rng([SEED, 1]))
    events = traces(np.random.default_rng([SEED, 2]))
    early = events["timestamp"] < FIRST_DAY + pd.Timedelta(days=DAYS // 2)
    tables: list[tuple[Kind, str, pd.DataFrame]] = [
        ("points", "synthetic_subjects.csv.gz", subjects),
        ("targets", "synthetic_targets.csv.gz", targets),
        ("traces", "synthetic_traces_1.parquet", events[early]),
        ("traces", "synthetic_traces_2.parquet", events[~early]),
        ("trips", "synthetic_trips.parquet", trips(np.random.default_rng([SEED, 4]))),
        ("ledger", "synthetic_ledger.csv.gz", ledger(np.random.default_rng([SEED, 3]))),
    ]
    inputs = []
    for kind, name, table in tables:
        if name.endswith(".parquet"):
            table.to_parquet(folder / name, index=False, compression="zstd", compression_level=19)
        else:
            table.to_csv(folder / name, index=False, lineterminator="\n", compression={"method": "gzip", "mtime": 0})
        layout = Layout(timezone="Europe/London" if kind in ("traces", "trips") else None)
        inputs.append(File.open(name, (folder / name).read_bytes()).entry(kind, layout=layout))
    town.write(folder)
    districts = folder / "synthetic_districts.geojson"
    inputs.append(File.open(districts.name, districts.read_bytes()).entry("zones"))
    review = Review(
        title="Synthetic sample",
        inputs=tuple(inputs),
        controls=Controls().put("trips.places", "zones"),
        adversary=PRESETS["colleague"],
        provenance=Provenance(source="Invented by sample_data/build.py"),
    )
    (folder / "review.toml").write_text(to_toml(review), newline="\n")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
