"""What a stopped run leaves on disk, and what becomes of the output's folder."""

import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import pytest
from releases import MASKED, day, logged, reviewed, saved

import riskcore
from riskcore.review import log

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks, to spare the imports.")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
MOMENTS = [(Path, "write_bytes"), (log.Log, "add"), (Path, "rename")]


@pytest.fixture
def review(tmp_path):
    saved(day(1), tmp_path / "new.csv")
    return reviewed(tmp_path, {"trips": day(0)}, MASKED)


def stopped(review, owner, name, stop):
    """Return the exit code of a release that is stopped at its first call of this method."""

    def run():
        usual = getattr(owner, name)
        setattr(owner, name, lambda *_: (setattr(owner, name, usual), stop()))
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        riskcore.release(review, review.with_name("new.csv"), review.with_name("out"))

    child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    child.start()
    child.join(120)
    return child.exitcode


def leftovers(folder):
    return [path.name for path in folder.rglob(".*")]


@forks
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(("owner", "name"), MOMENTS)
def test_a_kill_leaves_no_release_and_the_next_run_clears_up_and_makes_it(tmp_path, review, owner, name, exists):
    if exists:
        (tmp_path / "out").mkdir()
    assert stopped(review, owner, name, lambda: os._exit(9)) == 9
    assert (list((tmp_path / "out").glob("[!.]*")), bool(leftovers(tmp_path))) == ([], True)
    assert riskcore.release(review, tmp_path / "new.csv", tmp_path / "out").passed
    assert leftovers(tmp_path) == []


@forks
@pytest.mark.parametrize(("owner", "name"), MOMENTS)
def test_sigterm_leaves_nothing_behind(tmp_path, review, owner, name):
    assert stopped(review, owner, name, lambda: signal.raise_signal(signal.SIGTERM)) == 128 + signal.SIGTERM
    assert (leftovers(tmp_path), (tmp_path / "out").exists()) == ([], False)
    assert not any(entry.tells for entry in log.Log.beside(review).entries())


@forks
def test_a_leftover_that_was_deleted_by_hand_blocks_nothing(tmp_path, review):
    assert stopped(review, Path, "rename", lambda: os._exit(9)) == 9
    shutil.rmtree(next(tmp_path.glob(".out.unfinished-*")))
    assert riskcore.release(review, tmp_path / "new.csv", tmp_path / "out").passed


def test_a_release_that_was_moved_away_still_counts(tmp_path, review):
    assert riskcore.release(review, tmp_path / "new.csv", tmp_path / "out").passed
    shutil.rmtree(tmp_path / "out")
    assert riskcore.release(review, tmp_path / "new.csv", tmp_path / "out").verdict == "inconclusive"


def test_a_release_keeps_the_folder_that_it_is_given(tmp_path, review, monkeypatch):
    out = tmp_path / "private"
    out.mkdir(0o700)
    before = out.stat()
    monkeypatch.chdir(out)
    assert riskcore.release(review, tmp_path / "new.csv", ".").passed
    assert (out.stat().st_ino, out.stat().st_mode, leftovers(out)) == (before.st_ino, before.st_mode, [])


def test_what_windows_lacks_is_not_needed(cli, tmp_path, review, monkeypatch):
    def other_drive(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    def unsupported(_):
        raise NotImplementedError

    monkeypatch.setattr(os.path, "relpath", other_drive)
    monkeypatch.setattr(Path, "is_mount", unsupported)
    assert cli("export", review, "--out", tmp_path / "a").status == cli("check", tmp_path / "a/review.toml").status == 0
    assert cli("release", review, day(1), "--out", tmp_path / "b").status == 0
    assert [Path(line["folder"]) for line in logged(tmp_path)] == [tmp_path.resolve() / out for out in "ab"]
