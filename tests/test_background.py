"""The next stops are made ready, the search runs on its own, and neither gets in a page's way."""

import math
import signal
import subprocess
import sys
import threading
import urllib.request

import numpy as np
import pytest
from makers import draft, people
from paging import Page

from pages.parts import ahead, meetings
from pages.parts.state import Session
from riskcore.attacks.join.outcome import Join
from riskcore.core import cache, memory, threads
from riskcore.kinds import KINDS
from riskcore.kinds.points.controls import PointControls
from riskcore.review.workspace import Workspace

SLIDERS = KINDS["points"].widgets[:3]


def in_brief(stops):
    return [(one.blur.radius_m, one.blur.window_min, one.k) for one in stops]


def test_the_likeliest_stops_come_first():
    now = PointControls()
    assert in_brief(ahead.next_stops(SLIDERS, now, None))[:3] == [(350, 15, 1), (300, 20, 1), (300, 15, 2)]
    going_down = in_brief(ahead.next_stops(SLIDERS, now, now.put("blur.window_min", 20)))
    assert going_down[:4] == [(300, 10, 1), (300, 20, 1), (350, 15, 1), (300, 15, 2)]
    assert in_brief(ahead.next_stops(SLIDERS[:1], now.put("blur.radius_m", 333), None)) == [(350, 15, 1), (300, 15, 1)]


def sweep_of(session):
    return session.sweeps.of_exports(session.review, session.workspace, "points")


def computed_by(work):
    checks = []
    with threads.foreground(lambda: checks.append(1)) as task:
        work()
    return task, len(checks)


def test_after_a_rest_the_next_stop_needs_no_computing_and_gives_the_same_finding():
    made = draft({"points": people(300)})
    session = Session(made.review, made.workspace)
    task, first = computed_by(lambda: session.result(Join))
    session.look_ahead(task, "points", sweep_of(session), SLIDERS)
    session.ahead.job.thread.join()
    session.put("review.controls.points.blur.radius_m", 350)
    assert (first > 10, computed_by(lambda: session.result(Join))[1]) == (True, 0)
    afresh = Session(session.review, Workspace(made.workspace.files))
    assert session.result(Join).finding == afresh.result(Join).finding
    session.put("review.controls.points.blur.radius_m", 1001)
    assert computed_by(lambda: session.result(Join))[1] > 10


def test_a_page_of_verdicts_gets_its_next_stops_ready_and_keeps_them_when_the_arrays_go(monkeypatch):
    made = draft({"points": people(3000)})
    session = Session(made.review, made.workspace)
    task, _ = computed_by(lambda: session.assessment(verdict_only=True))
    session.look_ahead(task, None, sweep_of(session), SLIDERS[:1])
    session.ahead.job.thread.join()
    cache.trim(0, fewest=0)
    near = [session.review.put("controls.points.blur.radius_m", radius_m) for radius_m in (250, 350)]
    afresh = [Session(review, Workspace(made.workspace.files)).assessment().results[0].finding for review in near]
    monkeypatch.setattr(Join, "measures", lambda _: pytest.fail("It was attacked again."))
    found = [Session(review, made.workspace).assessment(verdict_only=True).results[0] for review in near]
    assert [one.finding for one in found] == afresh
    assert not any("counts" in vars(one.outcome) for one in found)


def test_work_for_a_setting_that_the_hand_has_left_stops():
    made = draft({"points": people(300)})
    session = Session(made.review, made.workspace)
    task, _ = computed_by(lambda: session.result(Join))
    before = sum(isinstance(key[1], Join) for key in made.workspace.cache.entries)
    with threads.foreground():  # holds the job back until the hand has moved
        session.look_ahead(task, "points", sweep_of(session), SLIDERS)
        session.put("review.controls.points.blur.radius_m", 1000)
    session.ahead.job.thread.join()
    assert sum(isinstance(key[1], Join) for key in made.workspace.cache.entries) == before


def test_a_job_pauses_for_a_page_unless_the_page_waits_for_it(monkeypatch):
    monkeypatch.setattr(threads, "LONGEST_PAUSE_S", 10**6)
    begun = threading.Event()
    go_on = threading.Event()

    class Shared:
        @cache.cached_property
        def outer(self):
            begun.set()
            go_on.wait()
            return self.inner

        @cache.cached_property
        def inner(self):
            return threading.current_thread()

    shared = Shared()
    job = threads.BackgroundJob(one.outer for one in [shared])
    begun.wait()
    with threads.foreground():
        go_on.set()
        job.thread.join(0.3)
        assert "inner" not in vars(shared)
        assert shared.outer is job.thread
    job.thread.join()


def test_too_little_memory_gives_a_message_and_no_verdict_and_then_the_page_recovers(monkeypatch):
    page = Page("join", draft({"points": people(300)}))
    page.session.put("review.controls.points.blur.radius_m", 450)
    with monkeypatch.context() as short:
        short.setenv("RISKCORE_MEMORY_GB", "0.1")
        short.setattr(cache, "_next_memory_check", 0)
        page.app.run()
        assert ("not enough memory" in page.html, 'class="verdict' in page.html) == (True, False)
    assert 'class="verdict' in page.run().html


def test_the_files_of_closed_meetings_are_held_to_a_budget(monkeypatch):
    kept = meetings.MeetingStore(lambda _: False, bool)
    made = [draft({"points": people(5000, seed=n)}) for n in range(4)]
    monkeypatch.setattr(meetings, "ROOM_BYTES", 2.5 * memory.weight(made[0].workspace.files.values()))
    secrets = [kept.keep(Session(one.review, one.workspace), "tab") for one in made]
    assert [kept.holds(secret, "tab") for secret in secrets] == [False, False, True, True]


@pytest.mark.usefixtures("no_other_pages")
def test_results_make_room_for_a_closed_meetings_files_until_it_ends(monkeypatch):
    closed = draft({"points": people(20_000)})
    made = draft({"points": people(300)})
    files = memory.weight(closed.workspace.files.values())
    is_open = {"tab": True}
    kept = meetings.MeetingStore(is_open.get, bool)
    secret = kept.keep(Session(closed.review, closed.workspace), "tab")
    monkeypatch.setattr(cache, "ROOM_BYTES", 6.1e6)
    block = cache.cached(lambda _source, _number: np.zeros(10**5, "u1"))

    def results_kept():
        kept.sweep()
        made.workspace.cache.clear()
        for number in range(60):
            monkeypatch.setattr(cache, "_next_trim", 0 if number == 59 else math.inf)
            block(made.workspace.source(made.review, "points"), number)
        return len(made.workspace.cache.entries)

    assert results_kept() == 60
    is_open["tab"] = False
    assert results_kept() == pytest.approx(60 - files / 10**5, abs=1.5) != 60
    kept.forget(secret)
    assert results_kept() == 60


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGTERM.")
def test_sigterm_ends_a_server_that_is_still_computing():
    busy = "import sys, threading; from riskcore.cli import main; threading.Timer(10**6, print).start(); main()"
    command = sys.executable, "-u", "-c", busy, "app", "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[-1] for line in server.stdout if "URL" in line)
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}/_stcore/health").close()
            server.send_signal(signal.SIGTERM)
            assert server.wait(100) in (0, -signal.SIGTERM)
        finally:
            server.kill()


def test_the_list_of_commands_loads_no_large_library():
    script = "import sys; from riskcore.cli.commands import commands; commands(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
