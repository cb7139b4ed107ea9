"""What is published beside the data."""

import io
import json
import re
import zipfile

import frictionless
import numpy as np
import pandas as pd
import pytest
from makers import counting, districts, draft, on_earth, payments, people, rides, visits

from riskcore.attacks.counts.outcome import Counts
from riskcore.review import pack
from riskcore.review.publishing import publish

GROUPS = {"places": "groups", "k": 6, "blur": {"radius_m": 0}}
WIDENED = {"places": "zones", "k": 8, "blur": {"window_min": 15}}


def homes():
    table = on_earth(people(6000)).drop(columns=["id", "age"])
    return draft({"points": table}, controls__points=GROUPS)


def trips():
    return draft({"trips": rides(4000), "zones": districts()}, controls__trips=WIDENED)


def ledger():
    controls = {"pseudonyms": "row", "k": 6, "k_covers": "contract", "band_ratio": 10, "period": "year"}
    return draft({"ledger": payments()}, controls__ledger=controls)


def private_counts():
    return counting(visits(3000), epsilon=1, cap=2, more=[{"by_place": False, "period": "day-of-week"}])


def hexagons():
    return counting(on_earth(people(6000)).drop(columns="id"), "points", k=20)


def private_totals():
    return counting(payments(3000), "ledger", epsilon=1, cap=1, clip=1000).set(
        {"controls.ledger.withhold_categories": True}
    )


def packed(made, form="csv"):
    publication = publish(made.review, made.workspace, form)
    assert publication.export, publication.assessment.leading.finding.reason
    return publication.export.files | publication.export.papers


def data_of(files):
    return pd.read_csv(io.BytesIO(next(iter(files.values()))))


def stated(files, what):
    return int(re.search(rf"\| {what} \| (\d+) % \|", files["README.md"].decode())[1]) / 100


def off(true, found):
    return found.sub(true, fill_value=0).abs().sum() / true.sum()


@pytest.mark.parametrize("form", ["csv", "geoparquet"])
@pytest.mark.parametrize("make", [homes, trips, ledger, private_counts, hexagons, private_totals])
def test_the_descriptor_validates_and_describes_every_column(make, form, tmp_path):
    files = packed(make(), form)
    zipfile.ZipFile(io.BytesIO(pack.zipped(files))).extractall(tmp_path)
    report = frictionless.validate(tmp_path / "datapackage.json")
    assert report.valid, report.flatten(["message"])[:3]
    resources = json.loads(files["datapackage.json"])["resources"]
    assert {resource["path"] for resource in resources} == set(files) - {"README.md", "datapackage.json"}
    for resource in (resource for resource in resources if resource["format"] != "geojson"):
        read = pd.read_csv if form == "csv" else pd.read_parquet
        fields = resource["schema"]["fields"]
        assert [field["name"] for field in fields] == list(read(tmp_path / resource["path"]))
        assert all(field["description"] for field in fields)


def test_widened_trips_counted_as_the_readme_says_have_the_error_that_it_states():
    files = packed(trips())
    published = data_of(files)
    assert "spread each row evenly" in files["README.md"].decode()
    assert published["window_min"].nunique() > 1
    parts = published.loc[published.index.repeat(published["window_min"] // 15)]
    moment = pd.to_datetime(parts["start_time"]) + pd.to_timedelta(15 * parts.groupby(level=0).cumcount(), "min")
    found = (15 / parts["window_min"]).groupby(moment.dt.time).sum()
    true = rides(4000)["start_time"].dt.floor("15min").dt.time.value_counts()
    naive = pd.to_datetime(published["start_time"]).dt.time.value_counts()
    assert off(true, found) <= stated(files, "Trips by time of day") < off(true, naive)


def test_the_readme_gives_the_windows_that_the_trips_really_have():
    files = packed(trips())
    stated_share = re.search(r"15 min for ([\d.]+) %", files["README.md"].decode())[1]
    assert float(stated_share) == pytest.approx(100 * (data_of(files)["window_min"] == 15).mean(), abs=0.05)


def test_the_readme_numbers_its_tables_and_defines_a_trip_only_where_it_counts_them():
    def readme(*more):
        return packed(counting(visits(3000), epsilon=1, cap=2, more=more))["README.md"].decode()

    with_flows = readme({"flows": True})
    assert re.search(r"2 tables \(1\. counts in .*; 2\. flows in ", with_flows)
    assert "within 12 hours" in with_flows
    assert "within 12 hours" not in readme()


def test_bands_read_as_the_readme_says_have_the_error_that_it_states():
    files = packed(ledger())
    published = data_of(files)
    sign = np.where(published["amount"].str.startswith("minus"), -1, 1)
    ends = published["amount"].str.removeprefix("minus ").str.split(" to ", expand=True).astype(float)
    true = payments().groupby("buyer")["amount"].sum()
    found, naive = (
        (sign * middle).groupby(published["buyer"]).sum() for middle in (np.sqrt(ends.prod(axis=1)), ends.mean(axis=1))
    )
    assert off(true, found) <= stated(files, "Totals of spend per buyer") < off(true, naive)


def test_a_private_pack_states_error_bars_that_hold_and_nothing_of_its_source():
    first, second = (packed(counting(visits(count), epsilon=1, cap=3)) for count in (3000, 4000))
    assert first["README.md"] == second["README.md"]
    margin = int(re.search(r"within ±(\d+) ", first["README.md"].decode())[1])
    noise = counting(visits(3000), epsilon=1, cap=3).outcome(Counts).release.mechanism
    assert (abs(noise.preview(np.full(4000, 1000), np.random.default_rng(0)) - 1000) <= margin).mean() > 0.93


def test_only_the_published_hexagons_have_a_shape():
    files = packed(hexagons())
    shapes = {feature["properties"]["zone"] for feature in json.loads(files["zones.geojson"])["features"]}
    assert shapes == set(data_of(files)["zone"])
    assert len(shapes) < len(hexagons().outcome(Counts).release.true_cells)


def test_the_pack_names_no_withheld_column_no_source_and_no_person():
    table = on_earth(people(3000)).drop(columns="id").rename(columns={"age": "canary"})
    made = draft({"points": table}, controls__points=GROUPS)
    made.set({"controls.points": made.review.controls.points.withholding(["canary"])})
    made.set({"title": "For jo@example.org", "impact.purpose": "Planning <b>bus</b> [routes](x)"})
    files = packed(made)
    text = (files["README.md"] + files["datapackage.json"]).decode()
    assert not any(word in text for word in ("canary", "points.csv", "example.org", "3,000", "3000"))
    assert r"Planning \<b\>bus\</b\> \[routes\](x)" in text
