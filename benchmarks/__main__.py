import argparse
import os
import platform
from pathlib import Path

from benchmarks import (
    browser,
    counts,
    habits,
    identify,
    ledger,
    peers,
    release,
    scale,
    speed,
    tracks,
    trips,
    truth,
    useful,
    waiting,
)

PARTS = {
    "speed": speed.run,
    "peers": peers.run,
    "browser": browser.run,
    "browser-gowalla": browser.gowalla,
    "tracks": tracks.run,
    "sessions": browser.sessions,
    "crowd": browser.crowd,
    "search": waiting.searching,
    "start": waiting.starting,
    "scale": scale.run,
    "towns": truth.towns,
    "habits": habits.run,
    "gowalla": truth.gowalla,
    "identify": identify.run,
    "trips": trips.run,
    "adaptive": trips.adaptive,
    "ledger": ledger.run,
    "ledger-monthly": ledger.recurring,
    "release": release.run,
    "counts": counts.run,
    "useful": useful.run,
    "busiest": counts.busiest,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the benchmarks as Markdown tables.")
    parser.add_argument("--shared", type=Path, required=True, help="The folder that holds town.py and data/.")
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}. Default: all.")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in arguments.parts or PARTS:
        print(f"\n## {name}\n", flush=True)
        PARTS[name](arguments.shared.resolve())


if __name__ == "__main__":
    main()
