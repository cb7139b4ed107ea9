"""Work that is shared between threads gives what it would give on one, and obeys whoever asked for it."""

import threading

import numpy as np
import pytest
from makers import Village, draft, payments, people, rides

from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core import cache, threads
from riskcore.review.assessment import assess
from riskcore.review.drawing import rehearsal
from riskcore.review.workspace import Workspace

ROWS = threads.FEWEST_ROWS


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "CORES", 2)


class Computed:
    @cache.cached_property
    def thread(self):
        return threading.current_thread()


def test_results_and_failures_come_in_order_though_the_later_ends_first():
    later_ended = threading.Event()

    def work(number):
        if number == 2:
            assert later_ended.wait(60)
        else:
            later_ended.set()
        return 6 // number

    results = threads.in_turn(work, [2, 0], ROWS)
    assert next(results) == 3
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize(("rows", "shared"), [(ROWS - 1, False), (ROWS, True), (threads.MOST_ROWS // 2 + 1, False)])
def test_work_that_is_small_or_would_take_much_memory_stays_on_one_thread(rows, shared):
    used = set(threads.in_turn(lambda step: step.thread, [Computed(), Computed()], rows))
    assert (threading.current_thread() not in used) == shared


def test_shared_work_is_not_shared_again():
    def threads_used(_):
        return {threading.current_thread(), *threads.in_turn(lambda step: step.thread, [Computed(), Computed()], ROWS)}

    assert list(map(len, threads.in_turn(threads_used, "ab", ROWS))) == [1, 1]


@pytest.mark.parametrize("how", ["nobody reads on", "the task ends"])
def test_work_that_is_no_longer_wanted_stops(how):
    begun = threading.Event()
    go_on = threading.Event()
    helpers = []
    last = Computed()

    def work(slow):
        if slow:
            helpers.append(threading.current_thread())
            begun.set()
            assert go_on.wait(60) and last.thread

    def check():
        if how == "the task ends" and begun.is_set():
            raise threads.Cancelled

    with cache.Task(check).running():
        results = threads.in_turn(work, [False, True], ROWS)
        next(results)
        assert begun.wait(60)
        if how == "the task ends":
            with pytest.raises(threads.Cancelled):
                next(results)
        results.close()
    go_on.set()
    helpers[0].join()
    assert "thread" not in vars(last)


def test_work_begun_meanwhile_is_taken_up_and_its_failure_is_met_again():
    class Costly:
        @cache.cached_property
        def broken(self):
            tried.append(threading.current_thread())
            raise ZeroDivisionError

    step = Computed()
    costly = Costly()
    tried = []
    done = threading.Event()

    def work():
        try:
            return step.thread, costly.broken
        finally:
            done.set()

    with pytest.raises(ZeroDivisionError), threads.meanwhile(work, ROWS):
        assert done.wait(60) and step.thread is not threading.current_thread()
        _ = costly.broken
    assert tried == [step.thread, threading.current_thread()]


def test_work_begun_meanwhile_ends_with_its_block():
    begun = threading.Event()
    go_on = threading.Event()
    helpers = []
    last = Computed()

    def work():
        helpers.append(threading.current_thread())
        begun.set()
        assert go_on.wait(60) and last.thread

    with threads.meanwhile(work, ROWS):
        assert begun.wait(60)
    go_on.set()
    helpers[0].join()
    assert "thread" not in vars(last)


def test_a_paused_job_goes_on_for_a_page_whose_other_thread_waits_for_it(monkeypatch):
    monkeypatch.setattr(threads, "LONGEST_PAUSE_S", 10**6)
    begun = threading.Event()
    go_on = threading.Event()
    inner = Computed()

    class Shared:
        @cache.cached_property
        def outer(self):
            begun.set()
            go_on.wait()
            return inner.thread

    shared = Shared()
    job = threads.BackgroundJob(one.outer for one in [shared])
    begun.wait()
    with threads.foreground():
        go_on.set()
        assert list(threads.in_turn(lambda one: one.outer, [shared, shared], ROWS)) == [job.thread] * 2
    job.thread.join()


def test_a_job_that_is_cancelled_stops_in_the_middle_of_a_step_and_has_no_problem():
    begun = threading.Event()
    go_on = threading.Event()
    last = Computed()

    def steps():
        begun.set()
        assert go_on.wait(60)
        yield last.thread

    job = threads.BackgroundJob(steps())
    assert begun.wait(60)
    job.cancel()
    go_on.set()
    job.thread.join()
    assert ("thread" in vars(last), job.problem) == (False, "")


def test_each_core_gets_every_other_item_even_within_shared_work():
    def shares(_):
        return threads.in_parallel(list, np.arange(5))

    assert list(threads.in_turn(shares, "ab", ROWS)) == [[[0, 2, 4], [1, 3]]] * 2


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
    monkeypatch.setattr(threads, "FEWEST_ROWS", 0)
    assert figures() == alone
