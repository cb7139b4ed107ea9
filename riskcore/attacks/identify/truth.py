"""The true events that the adversary's knowledge is drawn from, and whose each pseudonym is."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.identify.fitting import Events
from riskcore.attacks.outcome import Knowledge
from riskcore.attacks.relinking import joined, relinked
from riskcore.core import spelling
from riskcore.core.cache import cached_property
from riskcore.core.clock import on_local_clock, roundings_s
from riskcore.core.stats import Array, first_of_each, generator, offsets
from riskcore.core.table import codes
from riskcore.kinds.traces.anchors import places_of
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces
from riskcore.protect.placing import like

SAMPLED_PEOPLE = 1000
PROBES = 10  # of so many events, this share must fit
OWNED_SHARE = 0.8
CHUNK = 2000
NOBODY = -1
FEWEST_EVENTS = 3  # fewer can fit a stranger's by chance


@dataclass(frozen=True, eq=False)
class View:
    """The release as published or as relinked. `subject_of` gives each pseudonym's subject, and `owner` each subject's.

    A subject is `doubtful` if the true events fit several people equally well, or nobody.
    """

    traces: Traces
    subject_of: Array
    owner: Array
    doubtful: Array


@dataclass(frozen=True, eq=False)
class Success:
    """For each of the `people` tried: whether they are singled out, and the chance that they are guessed."""

    people: Array
    is_singled_out: Array
    is_guessed: Array

    @property
    def singled_out(self) -> float:
        return float(self.is_singled_out.mean())

    @property
    def guessed(self) -> float:
        return float(self.is_guessed.mean())


class Ownership(NamedTuple):
    """Each pseudonym's owner, whether that is doubtful, and the people who may own any."""

    owner: Array
    doubtful: Array
    possible_owners: Array


@dataclass(frozen=True, eq=False)
class Truth:
    """A release beside the true traces.

    Unless `exact`, those are masked ones, for want of better. `key` has each pseudonym's owner, if known.
    A true time counts as `later_s` later, where the published ones were rounded to the nearest or up.
    """

    release: TraceRelease
    seed: int
    traces: Traces
    exact: bool
    key: Array | None = None
    later_s: int = 0

    @cached_property
    def _slots(self) -> tuple[Array, Array]:
        """Each published event's place among the distinct times, and those times in order."""
        slot, stamps = pd.factorize(self.release.table.time, sort=True)
        return slot, stamps

    @cached_property
    def window_s(self) -> int:
        """The stated window, or the least gap between published times if that is wider."""
        _, stamps = self._slots
        return int(max(60 * self.release.controls.blur.window_min, min(np.diff(stamps), default=1)))

    @cached_property
    def events(self) -> tuple[Events, Events]:
        """The true events and the published ones. A true time falls in the last published window to start by then.

        So times that are finer than stated are attacked as they are.
        """
        true = self.traces
        published = self.release.table
        slot, stamps = self._slots
        time = true.time + self.later_s
        longest_window = self.window_s
        if true.window_names is not None and published.window_names is not None:
            time = spelling.locate(true.window_names, published.window_names)[time]
            longest_window = 1
        true_slot = np.searchsorted(stamps, time, "right") - 1
        past = np.flatnonzero(time - stamps[true_slot] >= longest_window)
        moment, start = (
            on_local_clock(seconds, published.timezone) for seconds in (time[past], stamps[true_slot[past]])
        )
        true_slot[past[moment - start >= longest_window]] = -1  # a window is an hour longer when the clocks go back
        return self._events(true, true_slot), self._events(published, slot)

    def _events(self, traces: Traces, slot: Array) -> Events:
        subjects = len(traces.subjects.categories)
        return Events(codes(traces.subjects), subjects, places_of(traces).xyz, slot, self.release.reach_m)

    @cached_property
    def _ownership(self) -> Ownership:
        true, published = self.events
        if self.key is not None:
            return Ownership(self.key, np.zeros(len(self.key), bool), self.key[published.subject])
        # The true traces may hold only some of a person's events, and a pseudonym too, so either may fit the other.
        forth = _best_fits(published, true)
        back = _best_fits(true, published).T
        score = (2 * forth + back).tocoo()
        best = score.data == score.max(axis=1).toarray()[score.row]
        pseudonym = score.row[best]
        person = score.col[best]
        owner = np.full(published.subjects, NOBODY)
        lot = generator(self.seed, 7, 1).permutation(len(person))
        owner[pseudonym[lot]] = person[lot]
        return Ownership(owner, np.bincount(pseudonym, minlength=len(owner)) != 1, person)

    @property
    def events_owned(self) -> int:
        """How many published events are under a pseudonym that fits somebody."""
        _, published = self.events
        return int(np.count_nonzero(self._ownership.owner[published.subject] != NOBODY))

    @cached_property
    def views(self) -> list[View]:
        """The release as published and, if its pseudonyms change, as relinked.

        A joined trace is the person's who has most events in it.
        """
        owner, doubtful, _ = self._ownership
        table = self.release.table
        trace_of = relinked(self.release)
        views = [View(table, np.arange(len(owner)), owner, doubtful)]
        if trace_of is not None:
            size = np.bincount(codes(table.subjects), minlength=len(owner))
            held = sparse.coo_array((size, (trace_of, owner + 1))).tocsr().tocoo()
            largest_first = np.lexsort((-held.data, held.row))
            trace_owner = held.col[largest_first][first_of_each(held.row[largest_first])] - 1
            views.append(View(joined(table, trace_of), trace_of, trace_owner, np.zeros(len(trace_owner), bool)))
        return views

    @cached_property
    def present(self) -> Array:
        """Whether each person is in the release. The absent would only dilute a share."""
        return np.bincount(self._ownership.possible_owners, minlength=len(self.traces.subjects.categories)) > 0

    def offsets_m(self, still_m: float) -> Array:
        """Return how far published events lie from the truth, where it is plain whose they are and where that was.

        It is plain where in a window in which the person stayed within `still_m`.
        """
        true, published = self.events
        owner, doubtful, _ = self._ownership
        keys = ["person", "slot"]
        axes = ["x", "y", "z"]
        places = pd.DataFrame(true.xyz, columns=axes).assign(person=true.subject, slot=true.slot).groupby(keys)
        still = places.mean()[np.linalg.norm(places.max() - places.min(), axis=1) <= still_m]
        plain = ~doubtful & (np.bincount(published.subject, minlength=len(owner)) >= FEWEST_EVENTS)
        rows = np.flatnonzero(plain[published.subject])
        where = still.reindex(pd.MultiIndex.from_arrays([owner[published.subject[rows]], published.slot[rows]]))
        offsets_m = np.linalg.norm(where.to_numpy() - published.xyz[rows], axis=1)
        return np.asarray(offsets_m[~np.isnan(offsets_m)])

    @cached_property
    def people(self) -> Array:
        """Those who are attacked: the same whatever the draw of the mask."""
        shuffled = generator(self.seed, 7).permutation(len(self.present))
        return shuffled[self.present[shuffled]][:SAMPLED_PEOPLE]


def truth_of(release: TraceRelease, knowledge: Knowledge) -> Truth:
    """Return the best truth at hand: uploaded traces, the source of an export, or the source itself."""
    source = release.source
    origin = knowledge.origin
    true = knowledge.side_table("true_traces")
    exact = true is not None
    if true is None and origin is not None and origin is not source:
        true = origin.table
        exact = not origin.finished
    if true is not None:
        true = _in_cells_of(like(true, source), source.table)
        truth = Truth(release, knowledge.seed, true, exact or not release.reach_m)
        return _as_rounded(truth) if exact and (origin or source).finished else truth
    subject = codes(release.blurred.subjects)
    key = codes(source.table.subjects)[first_of_each(subject)]
    exact = not (source.finished and release.reach_m)
    # In a file whose pseudonyms rotate already, the joined traces are the nearest thing to people.
    trace_of = relinked(release) if release.controls.rotate == "never" else None
    if trace_of is not None:
        return Truth(release, knowledge.seed, joined(source.table, trace_of), exact, trace_of)
    return Truth(release, knowledge.seed, source.table, exact, key)


def _as_rounded(truth: Truth) -> Truth:
    """Return the truth with its times rounded down, to the nearest or up: whichever gives most events an owner."""
    if truth.traces.window_names is not None or not len(truth.release.table):
        return truth
    others = [replace(truth, later_s=later_s) for later_s in roundings_s(truth.window_s) if later_s]
    return max([truth, *others], key=lambda rounded: rounded.events_owned)


def _in_cells_of(true: Traces, published: Traces) -> Traces:
    """Return the true traces with their cells numbered as the published ones are."""
    if true.cells is None or published.cells is None:
        return true
    cell = spelling.locate(true.cells.categories, published.cells.categories)
    known = len(published.cells.categories)
    cell = np.where(cell < 0, known + np.arange(len(cell)), cell)
    return replace(true, cells=pd.Categorical.from_codes(cell[codes(true.cells)], pd.RangeIndex(known + len(cell))))


def _best_fits(these: Events, those: Events) -> sparse.csr_array:
    """Return, for each of these subjects, those that fit most of its events, with the share that they fit."""
    starts = offsets(these.subject, these.subjects)
    blocks = []
    for first in range(0, these.subjects, CHUNK):
        size = np.diff(starts[first : first + CHUNK + 1])
        probes = np.minimum(size, PROBES)
        who, turn = np.nonzero(np.arange(PROBES) < probes[:, None])
        rows = starts[first + who] + turn * size[who] // probes[who]
        fits = those.fitting(these.xyz[rows], these.slot[rows]).weight.astype(bool)
        by_subject = sparse.csr_array((np.ones(len(who)), (who, np.arange(len(who)))), (len(size), len(who)))
        counts = (by_subject @ fits).tocoo()
        best = counts.data >= np.maximum(counts.max(axis=1).toarray(), OWNED_SHARE * probes)[counts.row]
        row = counts.row[best]
        blocks.append(sparse.csr_array((counts.data[best] / probes[row], (row, counts.col[best])), counts.shape))
    return sparse.vstack(blocks, "csr")
