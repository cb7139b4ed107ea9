"""What the app's server and the local cluster keep to themselves, and how many cores they take."""

import os
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import pytest
from makers import draft, people
from streamlit import net_util
from streamlit.web import cli as streamlit_cli
from streamlit.web.server.starlette.starlette_websocket import _is_origin_allowed

from pages.parts import meetings
from pages.parts.state import Session
from riskcore.cli import app
from riskcore.review.split import cluster


def test_a_foreign_origin_is_refused_with_no_look_up(monkeypatch):
    lookups = Mock(return_value="203.0.113.7")
    monkeypatch.setattr(net_util, "get_external_ip", lookups)
    monkeypatch.setattr(net_util, "get_internal_ip", lookups)
    assert not _is_origin_allowed("https://other.example", "127.0.0.1:8501")
    assert lookups.called

    lookups.reset_mock()
    monkeypatch.setattr(streamlit_cli, "main", Mock())
    monkeypatch.setattr(app, "GLIBC", None)
    monkeypatch.setattr(app, "gc", Mock())
    monkeypatch.chdir(".")
    app.app(Mock(args=[]))
    assert not _is_origin_allowed("https://other.example", "127.0.0.1:8501")
    assert not _is_origin_allowed("http://203.0.113.7", "127.0.0.1:8501")
    assert _is_origin_allowed("http://127.0.0.1:8501", "127.0.0.1:8501")
    assert not lookups.called


def test_meetings_expire_although_streamlit_fails(monkeypatch, caplog):
    made = draft({"points": people(20)})
    failing = Mock(side_effect=RuntimeError("Alice"))
    clock = Mock(return_value=0)
    kept = meetings.MeetingStore(failing, lambda _: True, clock)
    secret = kept.keep(Session(made.review, made.workspace), "tab")
    assert kept.holds(secret, "tab")

    def an_hour_passes(_):
        clock.return_value += 3600
        if clock.return_value > (meetings.KEPT_HOURS + 1) * 3600:
            raise SystemExit

    monkeypatch.setattr(meetings, "time", Mock(sleep=an_hour_passes))
    with pytest.raises(SystemExit):
        meetings.repeat([failing, kept.sweep], 5)
    assert not kept.holds(secret, "tab")
    assert (len(caplog.records), "Alice" in caplog.text) == (1, False)


def test_only_the_streamlit_under_test_is_allowed():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    major, minor = map(int, version("streamlit").split(".")[:2])
    assert f"streamlit>={major}.{minor},<{major}.{minor + 1}" in project["dependencies"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system can't limit a process's cores")
def test_a_limit_on_the_cores_is_respected():
    limited = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); os.cpu_count = lambda: 64"
    code = f"{limited}; from riskcore.core.threads import CORES; print(CORES)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"


def test_the_local_cluster_works_and_answers_nobody_without_its_keys(tmp_path):
    with cluster.started(None, 1, tmp_path) as workers:
        assert list(workers.map(max, 1, [0, 2])) == [1, 2]
        scheduler = workers.client.scheduler_info()
        addresses = [scheduler["address"], *scheduler["workers"]]
        addresses += [worker["nanny"] for worker in scheduler["workers"].values()]
        assert [address.rpartition(":")[0] for address in addresses] == ["tls://127.0.0.1"] * 3
        with socket.create_connection(("127.0.0.1", int(addresses[0].rpartition(":")[2])), 10) as plain:
            plain.sendall(b"no handshake" * 10)
            with suppress(ConnectionResetError):
                assert plain.recv(100)[:1] in (b"", b"\x15")  # nothing, or a TLS alert


def test_with_no_way_to_make_keys_no_cluster_is_started(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "find_spec", lambda name: name == "distributed")
    with cluster.started(None, 1, tmp_path) as workers:
        assert (workers.client, list(workers.map(max, 1, [2]))) == (None, [2])
