"""The meetings in the server's memory, each under a secret that only its browser tab holds."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pages.parts.state import Session
from riskcore.core.cache import set_aside
from riskcore.core.errors import unexpected
from riskcore.core.memory import give_back, weight
from riskcore.review.sweep import Sweeps
from riskcore.review.workspace import Workspace

KEPT_HOURS = 2  # after the tab has gone
MOST_KEPT = 30  # of those whose tab has gone
ROOM_BYTES = 300 * 2**20  # for their files. The latest stays anyway


@dataclass
class Kept:
    session: Session
    connection: str
    seen: float


class MeetingStore:
    """Keeps each meeting while its connection `is_open`, and for a while after.

    When there are too many, those that are not `precious` go first.
    """

    def __init__(
        self,
        is_open: Callable[[str], bool],
        precious: Callable[[Session], bool],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._ask_is_open = is_open
        self._precious = precious
        self._clock = clock
        self._kept: dict[str, Kept] = {}
        self._lock = threading.RLock()
        self._untidy = False

    def keep(self, session: Session, connection: str) -> str:
        """Keep a meeting, and return its secret."""
        secret = secrets.token_urlsafe(32)
        with self._lock:
            self._kept[secret] = Kept(session, connection, self._clock())
            self._drop_the_old()
        return secret

    def resume(self, secret: str, connection: str) -> tuple[Session, str] | None:
        """Return the meeting under a secret, if it is still kept, with the secret that it is now under.

        A duplicate of an open tab gets a copy, so that neither changes under the other's eyes.
        """
        with self._lock:
            self._drop_the_old()
            kept = self._kept.get(secret)
            if kept is None:
                return None
            if kept.connection == connection or not self._is_open(kept.connection):
                kept.connection = connection
                kept.seen = self._clock()
                return kept.session, secret
            copy = _copy_of(kept.session)
            return copy, self.keep(copy, connection)

    def holds(self, secret: str, connection: str) -> bool:
        kept = self._kept.get(secret)
        return kept is not None and kept.connection == connection

    def forget(self, secret: str) -> None:
        with self._lock:
            if kept := self._kept.pop(secret, None):
                kept.session.rest()
                kept.session.drop_searches()
            self._untidy = True

    def sweep(self) -> None:
        """Drop what has expired. A collection stalls every page, so there is one only after something has gone."""
        self._drop_the_old()
        if self._untidy:
            self._untidy = False
            give_back()

    def _is_open(self, connection: str) -> bool:
        """Return whether a tab is connected. If the server can't say, it is not, so that its meeting still expires."""
        try:
            return self._ask_is_open(connection)
        except Exception:
            return False

    def _drop_the_old(self) -> None:
        with self._lock:
            now = self._clock()
            closed = {}
            for secret, kept in list(self._kept.items()):
                if self._is_open(kept.connection):
                    kept.seen = now
                elif now - kept.seen > KEPT_HOURS * 3600:
                    self.forget(secret)
                else:
                    self._untidy |= kept.session.page is not None
                    kept.session.rest()
                    closed[secret] = kept
            self._keep_what_fits(closed)

    def _keep_what_fits(self, closed: dict[str, Kept]) -> None:
        def worth(secret: str) -> tuple[bool, float]:
            return self._precious(closed[secret].session), closed[secret].seen

        held_bytes = 0
        for rank, secret in enumerate(sorted(closed, key=worth, reverse=True)):
            held_bytes += _bytes_of(closed[secret].session)
            if rank >= MOST_KEPT or (rank > 0 and held_bytes > ROOM_BYTES):
                self.forget(secret)
        set_aside(min(held_bytes, ROOM_BYTES))


def repeat(chores: Sequence[Callable[[], None]], every_s: float) -> None:
    """Do each chore at this interval, for ever. A failure stops nothing, and is logged once."""
    failed = set()
    while True:
        time.sleep(every_s)
        for chore in chores:
            try:
                chore()
            except Exception as error:
                if chore not in failed:
                    logging.getLogger(__name__).error(unexpected(error))
                failed.add(chore)


def _copy_of(session: Session) -> Session:
    """Return a session with the same review, files and log, but none of the work under way."""
    workspace = Workspace(session.workspace.files, session.workspace.common)
    workspace.log = session.workspace.log
    workspace.archive = session.workspace.archive
    afresh: dict[str, Any] = {
        "sweeps": Sweeps(),
        "searches": {},
        "trials": None,
        "is_drawing": False,
        "errands": (),
        "page": None,
        "ahead": None,
    }
    return replace(session, workspace=workspace, in_sight=dict(session.in_sight), **afresh)


def _bytes_of(session: Session) -> int:
    """Return what a meeting holds that can't be computed again, beside the sample."""
    workspace = session.workspace
    held = [*workspace.cache.given, workspace.archive.files, session.outline, session.export]
    held += [(step.files, step.outline) for step in (*session.done, *session.undone)]
    return weight(held, workspace.common.cache.given if workspace.common else ())
