"""Work that is shared between threads gives what it would give on one, and obeys whoever asked for it."""

import threading

import pytest
from makers import Village, draft, payments, people, rides

from pages.parts import background
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core import cache, turns
from riskcore.review.assessment import assess
from riskcore.review.drawing import rehearsal
from riskcore.review.workspace import Workspace

ROWS = turns.FEWEST_ROWS


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(turns, "CORES", 2)


class Step:
    @cache.cached_property
    def thread(self):
        return threading.current_thread()


def test_results_and_failures_come_in_order_though_the_later_ends_first():
    later_ended = threading.Event()

    def work(number):
        assert later_ended.wait(60) if number == 2 else not later_ended.set()
        return 6 // number

    results = turns.in_turn(work, [2, 0], ROWS)
    assert next(results) == 3
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize(("rows", "shared"), [(ROWS - 1, False), (ROWS, True), (turns.MOST_ROWS // 2 + 1, False)])
def test_work_that_is_small_or_would_take_much_memory_stays_on_one_thread(rows, shared):
    threads = set(turns.in_turn(lambda step: step.thread, [Step(), Step()], rows))
    assert (threading.current_thread() not in threads) == shared


def test_shared_work_is_not_shared_again():
    def threads(_):
        return {threading.current_thread(), *turns.in_turn(lambda step: step.thread, [Step(), Step()], ROWS)}

    assert list(map(len, turns.in_turn(threads, "ab", ROWS))) == [1, 1]


@pytest.mark.parametrize("how", ["nobody reads on", "the task ends"])
def test_work_that_is_no_longer_wanted_stops(how):
    begun, go_on, threads, last = threading.Event(), threading.Event(), [], Step()

    def work(slow):
        if slow:
            threads.append(threading.current_thread())
            begun.set()
            assert go_on.wait(60) and last.thread

    def check():
        if how == "the task ends" and begun.is_set():
            raise cache.Stopped

    with cache.Task(check).running():
        next(results := turns.in_turn(work, [False, True], ROWS))
        assert begun.wait(60)
        if how == "the task ends":
            with pytest.raises(cache.Stopped):
                next(results)
        results.close()
    go_on.set()
    threads[0].join()
    assert "thread" not in vars(last)


def test_work_begun_meanwhile_is_taken_up_and_its_failure_is_met_again():
    class Costly:
        @cache.cached_property
        def broken(self):
            tried.append(threading.current_thread())
            raise ZeroDivisionError

    step, costly, tried, done = Step(), Costly(), [], threading.Event()

    def work():
        try:
            return step.thread, costly.broken
        finally:
            done.set()

    with pytest.raises(ZeroDivisionError), turns.meanwhile(work, ROWS):
        assert done.wait(60) and step.thread is not threading.current_thread()
        _ = costly.broken
    assert tried == [step.thread, threading.current_thread()]


def test_work_begun_meanwhile_ends_with_its_block():
    begun, go_on, threads, last = threading.Event(), threading.Event(), [], Step()

    def work():
        threads.append(threading.current_thread())
        begun.set()
        assert go_on.wait(60) and last.thread

    with turns.meanwhile(work, ROWS):
        assert begun.wait(60)
    go_on.set()
    threads[0].join()
    assert "thread" not in vars(last)


def test_a_paused_job_goes_on_for_a_page_whose_other_thread_waits_for_it(monkeypatch):
    monkeypatch.setattr(background, "LONGEST_PAUSE_S", 10**6)
    begun, go_on, inner = threading.Event(), threading.Event(), Step()

    class Shared:
        @cache.cached_property
        def outer(self):
            begun.set()
            go_on.wait()
            return inner.thread

    shared = Shared()
    job = background.Job(one.outer for one in [shared])
    begun.wait()
    with background.drawing(bool):
        go_on.set()
        assert list(turns.in_turn(lambda one: one.outer, [shared, shared], ROWS)) == [job.thread] * 2
    job.thread.join()


def test_an_assessment_and_an_export_are_the_same_on_several_threads(monkeypatch):
    traces = Village(60, 42).live().meet(0, 1).frame()
    made = draft({"points": people(300), "traces": traces, "trips": rides(300), "ledger": payments(60)})

    def figures():
        workspace = Workspace(made.workspace.files)
        exported = rehearsal(made.review, workspace, 5)
        trips = assess(
            made.review, Workspace(made.workspace.files), first=TripJoin
        ).figures()  # alone, it has the threads
        return assess(made.review, workspace).figures(), trips, exported.files, exported.audit.figures()

    alone = figures()
    monkeypatch.setattr(turns, "FEWEST_ROWS", 0)
    assert figures() == alone
