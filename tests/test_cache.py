"""Results are computed once, within one budget, and belong to whoever owns their files."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from makers import Village, draft, people

from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.outcome import cached_by_settings
from riskcore.core import cache, memory
from riskcore.review.draft import Draft
from riskcore.review.workspace import Workspace

pytestmark = pytest.mark.usefixtures("no_other_pages")

MB = 2**20


class Owner:
    def __init__(self):
        self.cache = cache.Cache()
        self.calls = []


@cache.cached
def megabyte(owner, name):
    owner.calls.append(name)
    return np.zeros(MB, np.uint8)


@cache.cached
def view_of(owner, name, start):
    return megabyte(owner, name)[start:]


def kept(owner):
    return [key[2] for key in owner.cache.entries]


def test_all_users_share_one_budget_and_the_latest_used_stay():
    one = Owner()
    other = Owner()
    for owner, name in [(one, "a"), (other, "b"), (one, "c"), (other, "d"), (one, "a")]:
        megabyte(owner, name)
    cache.trim(2.5 * MB, 0)
    assert (kept(one), kept(other), one.calls) == (["a"], ["d"], ["a", "c"])


def test_shared_arrays_count_once_and_a_result_is_weighed_as_it_grows():
    owner = Owner()
    for start in range(5):
        view_of(owner, "a", start)
    cache.trim(1.5 * MB, 0)
    assert len(kept(owner)) == 6
    made = draft({"points": people(3000)})
    outcome = made.outcome(Join)
    before = memory.weight([outcome], made.workspace.cache.given)
    assert memory.weight([outcome, outcome.counts], made.workspace.cache.given) > before + 3000 * 8


def test_what_a_page_shows_stays_past_the_budget_until_the_page_goes():
    owner = Owner()
    task = cache.Task(lambda: None)
    with task.running():
        megabyte(owner, "shown")
    megabyte(owner, "later")
    cache.trim(0, 0)
    assert kept(owner) == ["shown"]
    del task
    cache.trim(0, 0)
    assert kept(owner) == []


def test_two_threads_share_one_computation_and_neither_holds_up_another_result():
    begun = threading.Event()
    go_on = threading.Event()
    calls = []

    class Slow:
        def __init__(self, waits):
            self.waits = waits

        @cache.cached_property
        def value(self):
            calls.append(self)
            if self.waits:
                begun.set()
                assert go_on.wait(60)
            return object()

    slow = Slow(True)
    quick = Slow(False)
    with ThreadPoolExecutor(2) as pool:
        both = [pool.submit(lambda: slow.value) for _ in range(2)]
        assert begun.wait(60) and quick.value
        go_on.set()
    assert (both[0].result() is both[1].result(), calls) == (True, [slow, quick])


def test_work_that_is_stopped_leaves_nothing_half_done():
    checks = []

    def check():
        checks.append(1)
        if len(checks) == 8:
            raise KeyboardInterrupt

    made = draft({"points": people(200)})
    with cache.Task(check).running(), pytest.raises(KeyboardInterrupt):
        made.outcome(Join).judged()
    assert made.outcome(Join).judged() == draft({"points": people(200)}).outcome(Join).judged()


def test_results_go_with_their_user():
    made = draft({"points": people(20)})
    made.outcome(Join).judged()
    held = weakref.ref(made.outcome(Join).release)
    assert held()
    del made
    assert held() is None


def test_a_result_cached_by_settings_is_not_given_to_an_outcome_that_was_made_another_way():
    whole = draft({"traces": Village(20, 14).live().frame()}).outcome(Colocation)
    part_of = cached_by_settings(lambda outcome: outcome.part)
    assert (part_of(whole), part_of(replace(whole, part=0))) == (None, 0)


def test_users_share_the_common_results_and_nothing_that_touches_a_file_of_their_own():
    common = draft({"points": people(50)})
    shared = common.outcome(Join)
    users = [Draft(), Draft()]
    for user in users:
        user.review = common.review
        user.workspace = Workspace(common.workspace.files, common.workspace)
        assert user.outcome(Join) is shared
    own = draft({"targets": people(30)})
    users[0].workspace.files |= own.workspace.files
    users[0].set({"inputs": [*common.review.inputs, *own.review.inputs]})
    before = len(common.workspace.cache.entries)
    assert len(users[0].outcome(Join).targets) == 30
    assert len(common.workspace.cache.entries) == before
