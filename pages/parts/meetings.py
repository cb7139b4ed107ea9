"""The meetings in the server's memory, each under a secret that only its browser tab holds."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pages.parts.state import Session
from riskcore.core.cache import give_back, set_aside, weight
from riskcore.core.errors import unexpected
from riskcore.review.workspace import Workspace

KEPT_HOURS = 2  # after the tab has gone
MOST_KEPT, ROOM = 30, 300 * 2**20  # of those whose tab has gone, and for their files. The latest stays anyway


@dataclass
class Kept:
    session: Session
    connection: str
    seen: float


class Meetings:
    """`is_open` says whether a connection is. When there are too many, those that are not `precious` go first."""

    def __init__(
        self,
        is_open: Callable[[str], bool],
        precious: Callable[[Session], bool],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._ask_is_open, self._precious, self._clock = is_open, precious, clock
        self._kept: dict[str, Kept] = {}
        self._lock = threading.RLock()
        self._untidy = False

    def keep(self, session: Session, connection: str) -> str:
        with self._lock:
            self._kept[secret := secrets.token_urlsafe(32)] = Kept(session, connection, self._clock())
            self._drop_the_old()
        return secret

    def resume(self, secret: str, connection: str) -> tuple[Session, str] | None:
        """A duplicate of an open tab gets a copy, so that neither changes under the other's eyes."""
        with self._lock:
            self._drop_the_old()
            if (kept := self._kept.get(secret)) is None:
                return None
            if kept.connection == connection or not self._is_open(kept.connection):
                kept.connection, kept.seen = connection, self._clock()
                return kept.session, secret
            workspace = Workspace(kept.session.workspace.files, kept.session.workspace.common)
            workspace.log, workspace.archive = kept.session.workspace.log, kept.session.workspace.archive
            unshared: dict[str, Any] = dict.fromkeys(["search", "searching", "recommendation", "page", "ahead"])
            copy = replace(kept.session, workspace=workspace, **unshared)
            return copy, self.keep(copy, connection)

    def holds(self, secret: str, connection: str) -> bool:
        return (kept := self._kept.get(secret)) is not None and kept.connection == connection

    def forget(self, secret: str) -> None:
        with self._lock:
            if kept := self._kept.pop(secret, None):
                kept.session.rest()
                kept.session.drop_search()
            self._untidy = True

    def sweep(self) -> None:
        """A collection stalls every page, so there is one only after a tab or a meeting has gone."""
        self._drop_the_old()
        if self._untidy:
            self._untidy = False
            give_back()

    def _is_open(self, connection: str) -> bool:
        """Whether a tab is connected. If the server can't say, it is not, so that its meeting still expires."""
        try:
            return self._ask_is_open(connection)
        except Exception:
            return False

    def _drop_the_old(self) -> None:
        with self._lock:
            now, left = self._clock(), {}
            for secret, kept in list(self._kept.items()):
                if self._is_open(kept.connection):
                    kept.seen = now
                elif now - kept.seen > KEPT_HOURS * 3600:
                    self.forget(secret)
                else:
                    self._untidy |= kept.session.page is not None
                    kept.session.rest()
                    left[secret] = self._precious(kept.session), kept.seen
            held, order = 0, sorted(left, key=left.__getitem__, reverse=True)
            for number, secret in enumerate(order):
                held += _own_bytes(self._kept[secret].session)
                if number >= MOST_KEPT or (number and held > ROOM):
                    self.forget(secret)
            set_aside(min(held, ROOM))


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


def _own_bytes(session: Session) -> int:
    workspace, steps = session.workspace, (*session.done, *session.undone)
    own = [*workspace.cache.given, workspace.archive.files, session.outline, session.export]
    own += [(step.files, step.outline) for step in steps]
    return weight(own, workspace.common.cache.given if workspace.common else ())
