"""Describe the interface that programs depend on. `python tests/interface.py` prints it, to pin a release."""

import dataclasses
import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import typer
from makers import Village, districts, payments, people, rides, visits

import riskcore
from riskcore.cli.commands import MODULES, commands

FORMAT_1 = Path(__file__).parent / "fixtures" / "version_1"


def functions():
    """Each public name's parameters with their kinds and defaults, or its fields."""
    described = {}
    for name in riskcore.__all__:
        thing = getattr(riskcore, name)
        if inspect.isfunction(thing) or dataclasses.is_dataclass(thing):
            parameters = inspect.signature(thing).parameters.values()
            described[name] = [
                [
                    parameter.name,
                    parameter.kind.name,
                    None if parameter.default is parameter.empty else repr(parameter.default),
                ]
                for parameter in parameters
            ]
        else:
            described[name] = []
    return described


def flags():
    """Each command's flags and arguments, with their defaults."""
    return {
        name: {
            spelling if spelling.startswith("-") else "argument": "required"
            if option.required
            else repr(option.default)
            for option in command.params
            for spelling in (*option.opts, *option.secondary_opts)
        }
        for name, command in typer.main.get_command(commands(*MODULES)).commands.items()
    }


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {below for key, item in value.items() for below in {f"{path}.{key}", *key_paths(item, f"{path}.{key}")}}
    return set().union(*(key_paths(item, path) for item in value)) if isinstance(value, list) else set()


def cases(folder):
    """Runs of commands, whose last ones between them print every JSON key and end in every exit status."""
    events = Village(80).live().meet(0, 1).frame()
    tables = {
        "points": people(600, 1500),
        "early": events.iloc[::2],
        "late": events.iloc[1::2],
        "events": events,
        "ledger": payments(),
        "trips": rides(),
        "zones": districts(2),
        "visits": visits(3000),
        "pairs": events.head(1).assign(subject_a="p0", subject_b="p1")[["subject_a", "subject_b"]],
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    points, early, late, events, ledger, trips, zones, visited, pairs = (folder / f"{name}.csv" for name in tables)
    format_1 = shutil.copytree(FORMAT_1, folder / "format_1", dirs_exist_ok=True) / "review.toml"
    blur = ["--radius-m", 200, "--window-min", 15]
    review, signer = folder / "trips.toml", ["--approver", "The board", "--next-review", "2099-12-31"]
    zoned = ["trips", trips, "--zones", zones, "--window-min", 60, "--min-subjects", 10, "--apply", "--save", review]
    sign = ["sign", review, *signer]
    single = {
        "join fails": ["join", points, "--aux", points, "--radius-m", 200, "--apply", "--details"],
        "join passes": ["join", points, "--aux", points, "--radius-m", 500, "--apply", "--qids", "sex"],
        "join on a narrow adversary": ["join", points, "--radius-m", 500, "--apply", "--knows", "sex"],
        "join keeps nothing": ["join", points, "--radius-m", 500, "--min-subjects", 999],
        "join lacks a column": ["join", points, "--radius-m", 500, "--qids", "height"],
        "colocate fails": ["colocate", events, *blur, "--apply", "--details", "--known-pairs", pairs],
        "colocate on two": ["colocate", early, late, *blur],
        "colocate on totals": ["colocate", events, *blur, "--aggregates-only"],
        "graph fails": ["graph", ledger, "--details", "--ask", "b1"],
        "graph passes": ["graph", ledger, "--min-subjects", 3],
        "check": ["check", format_1],
        "recommend": ["recommend", format_1],
        "export": ["export", format_1, "--out", folder / "out"],
        "identify fails": ["identify", events, *blur, "--apply", "--rotate", "week"],
        "trips fail": ["trips", trips, *blur, "--apply", "--details"],
        "trips pass": zoned,
        "counts fail": ["counts", trips, "--zones", zones, "--period", "hour"],
        "counts pass": ["counts", visited, "--epsilon", 1],
        "totals pass": ["counts", ledger, "--min-subjects", 3],
    }
    return {name: [words] for name, words in single.items()} | {
        "check passes": [zoned, ["check", review]],
        "export passes": [zoned, ["export", review, "--out", folder / "exported"]],
        "release unsigned": [zoned, ["release", review, trips, "--out", folder / "refused"]],
        "sign": [zoned, sign],
        "release": [zoned, sign, ["release", review, trips, "--out", folder / "released"]],
    }


def printed(status, out):
    return {"status": status, "keys": sorted(key_paths(json.loads(out or "{}")))}


if __name__ == "__main__":
    runs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for case, lines in cases(Path(scratch)).items():
            for stored in [*Path(scratch).glob("*.toml"), *Path(scratch).glob("*.jsonl")]:
                stored.unlink()
            for words in lines:
                command = [sys.executable, "-m", "riskcore", *map(str, words), "--json"]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
            runs[case] = printed(done.returncode, done.stdout)
    parts = {"functions": functions(), "flags": flags(), "runs": runs}
    lines = [
        f"{json.dumps(f'{part}: {name}')}: {json.dumps(value)}" for part in parts for name, value in parts[part].items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")
