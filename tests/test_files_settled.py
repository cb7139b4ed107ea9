"""A settled layout reads its own file as before, and guesses nothing about a later one."""

import dataclasses
import pickle
import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w

from riskcore.io.file_types import FILE_TYPES
from riskcore.io.guesses import Ambiguous
from riskcore.io.parts import File, Part
from riskcore.io.roles import Layout
from riskcore.io.settled import settled_layout

TRACES = "subject,x,y,time\n"
CLOCKS = "subject,x,y,date,clock\n"
LEDGER = "supplier,buyer,amount\n"
TRIPS = (
    "start_time,end_time,start_position,end_position,lasted\n"
    '13/06/2024 08:15,06/13/2024 08:30,"-122.5, 45.5","45.6, -122.6",0:15:00\n'
)
POINTS = 'x,y,seen,visit_date,at,sex\n"1.234,5",1.500,13/06/2024 08:15+02:00,19800,08:15,f\n'
FILES = {
    "points": POINTS,
    "targets": POINTS,
    "addresses": "wkt\nPOINT (11.5 48.2)\n",
    "marginals": 'attribute,value,share\nsex,f,"0,5"\nsex,m,"1,500"\n',
    "traces": CLOCKS + "a,1,1,13/06/2024,815\n",
    "true_traces": "subject,cell,window\na,A,morning\n",
    "trips": TRIPS,
    "true_trips": TRIPS,
    "zones": 'name,wkt\nA,"POLYGON ((0 0, 1 0, 1 1, 0 0))"\n',
    "earlier_counts": 'zone,day,people\nA,13/06/2024,"1,234"\n',
    "known_pairs": "subject_a,subject_b\na,b\n",
    "ledger": 'supplier,buyer,date,debit,credit\na,P,13/06/2024,"-12,50",\nb,P,01/06/2024,-1.234,2.5\n',
    "public_graph": "supplier,buyer\na,P\n",
}


def part(text, kind, **layout):
    file = File.open("file.csv", text.encode())
    return Part(file.entry(kind, layout=Layout(**layout)), file)


def under(layout, text, kind):
    return File.open("file.csv", text.encode()).table(kind, layout)


def plain(value):
    """A table as lists and dicts, without the record of what was guessed."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name))
            for field in dataclasses.fields(value)
            if field.name != "guessed"
        }
    if isinstance(value, pd.DataFrame | dict):
        return {name: plain(column) for name, column in value.items()}
    if isinstance(value, tuple | np.ndarray | pd.Series | pd.Index | pd.Categorical):
        return [plain(item) for item in value]
    return str(value)


@pytest.mark.parametrize("kind", FILE_TYPES)
def test_the_same_file_gives_the_same_table_and_leaves_nothing_to_guess(kind):
    reviewed = part(FILES[kind], kind)
    stored = tomli_w.dumps(settled_layout(reviewed).model_dump(exclude_none=True))
    layout = Layout(**tomllib.loads(stored))
    again = Part(reviewed.entry.replace(layout=layout), File(reviewed.file.sheet))
    assert plain(again.table) == plain(reviewed.table)
    assert again.file.intake(kind, layout).guessed == {}
    assert settled_layout(again) == layout


@pytest.mark.parametrize(
    ("header", "reviewed", "later", "moment"),
    [
        (TRACES, "13/06/2024", "01/07/2024", "2024-07-01"),
        (TRACES, "06/13/2024", "01/07/2024", "2024-01-07"),
        (TRACES, "45456", "19800", "1954-03-17"),
        (TRACES, "1718266500", "2024061308", "2034-02-20 15:15:08"),
        (CLOCKS, "2024-06-13,81500", "2024-07-01,815", "2024-07-01 00:08:15"),
        (CLOCKS, "2024-06-13,815", "2024-07-01,8", "2024-07-01 00:08"),
        (CLOCKS, "2024-06-13,8.15", "2024-07-01,0.25", "2024-07-01 00:25"),
    ],
)
def test_later_times_are_read_as_the_reviewed_ones_were(header, reviewed, later, moment):
    layout = settled_layout(part(f"{header}a,1,1,{reviewed}\n", "traces"))
    assert under(layout, f"{header.upper()}a,1,1,{later}\n", "traces").time[0] == pd.Timestamp(moment).timestamp()


@pytest.mark.parametrize(
    ("reviewed", "later", "amount"), [("12,50", "1,234", 1.234), ("12,50", "1.234", 1234), ("12.50", "1.234", 1.234)]
)
def test_later_amounts_keep_the_decimal_mark(reviewed, later, amount):
    layout = settled_layout(part(f'{LEDGER}a,P,"{reviewed}"\n', "ledger"))
    assert list(under(layout, f'{LEDGER}a,P,"{later}"\n', "ledger").amount) == [amount]


def test_a_later_ledger_keeps_the_sign_and_cannot_pass_if_it_shows_the_other():
    layout = settled_layout(part(LEDGER + "a,P,-5\n", "ledger"))
    mixed = under(layout, LEDGER + "a,P,-5\nb,P,-6\nc,P,7\n", "ledger")
    assert (list(mixed.amount), mixed.intake.doubts) == ([5, 6, -7], ())
    assert "unlike in the file that was reviewed" in under(layout, LEDGER + "a,P,5\n", "ledger").intake.doubts[0]


def test_later_positions_keep_their_order_and_their_unit():
    layout = settled_layout(part('coords\n"-122.5, 45.5"\n', "points"))
    later = under(layout, 'coords\n"-80.5, 45.5"\n', "points")
    assert (later.positions.y[0], later.intake.doubts) == (45.5, ())
    layout = settled_layout(part("wkt\nPOINT (5000 200)\n", "points"))
    assert not under(layout, "wkt\nPOINT (50 20)\n", "points").positions.geographic


def test_an_attribute_stays_a_time():
    layout = settled_layout(part("x,y,seen\n1,1,2024-06-13\n", "points"))
    assert under(layout, "x,y,seen\n1,1,soon\n2,2,later\n3,3,2024-07-01\n", "points").is_time("seen")


def test_what_the_file_does_not_show_stays_open():
    layout = settled_layout(part(TRACES + "a,1,1,2024-06-13\n", "traces"))
    assert layout.notations is None
    with pytest.raises(Ambiguous) as refusal:
        under(layout, TRACES + "a,1,1,01/07/2024\n", "traces")
    sent = pickle.loads(pickle.dumps(refusal.value))
    assert ("No day is over 12" in sent.cause, "--" in sent.cause, "--day-first" in str(sent)) == (True, False, True)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('coords\n"48.25, 11.5"\n', "points"),
        ("x,y\n-83.61,41.62\n", "points"),
        ('x,y\n"530,123","180,456"\n', "points"),
        (LEDGER + "a,P,-5\nb,P,-6\nc,P,7\n", "ledger"),
        (TRACES + "a,1,1,2024-06-13 08:15\nb,1,1,2024-06-13 08:15+05:00\n", "traces"),
    ],
)
def test_settling_answers_no_question(text, kind):
    reviewed = part(text, kind)
    assert under(settled_layout(reviewed), text, kind).intake.doubts == reviewed.table.intake.doubts != ()


def test_a_flag_overrules_what_was_settled():
    layout = settled_layout(part(TRACES + "a,1,1,13/06/2024\n", "traces")).replace(day_first=False)
    assert under(layout, TRACES + "a,1,1,01/07/2024\n", "traces").time[0] == pd.Timestamp("2024-01-07").timestamp()
