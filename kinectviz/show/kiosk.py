"""Keeps a show running: a watcher process starts the show's process again when that dies or hangs."""

import faulthandler
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import scrubbed
from kinectviz.show.kiosk_log import LOG_FILE as LOG_FILE
from kinectviz.show.kiosk_log import KioskLog
from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import start_module

log = logging.getLogger(__name__)

HANG_SECONDS = 5.0
NEEDS_A_PERSON = 78
"""The exit status of a show that no restart can mend, as when its settings file is not trusted."""

_WATCHED = "KINECTVIZ_WATCHED"
_BEAT, _COMPILING, _HUNG = b"\x06\x16\x15"
"""The bytes that the show writes to its standard output for the watcher."""
_SECONDS_ALLOWED = {_BEAT: HANG_SECONDS, _COMPILING: 20.0}
_BEAT_SECONDS = 0.25
_START_SECONDS = 8.0
_GOODBYE_SECONDS = 5.0
_LONGEST_START_SECONDS = 256.0
_BETWEEN_STARTS_SECONDS = 3.0
_LONGEST_LINE = 4096


def is_watched() -> bool:
    """Returns whether this process was started by the kiosk's watcher, which restarts a show that dies or hangs."""
    return _WATCHED in os.environ


class Heartbeat:
    """Sends regular signs of life from the show to the kiosk's watcher process, which restarts the show if they
    stop.
    """

    def __init__(self) -> None:
        self._beaten_at = 0.0
        self._has_compiled = False

    def beat(self, has_hung: bool) -> bool:
        """Sends a heartbeat if one is due, and returns False once the watcher has gone.

        `has_hung` says that a sensor's driver is stuck on its own thread, and asks for a restart.
        """
        if time.perf_counter() - self._beaten_at < _BEAT_SECONDS:
            return True
        # A driver may put off most of a shader's work until the next picture.
        sign = _COMPILING if self._has_compiled else _BEAT
        self._has_compiled = False
        return self._send(_HUNG if has_hung else sign)

    def allow_for_compiling(self) -> None:
        """Asks the watcher for more time, because a shader is about to be compiled."""
        self._has_compiled = True
        self._send(_COMPILING)

    def _send(self, sign: int) -> bool:
        """Writes one byte to the watcher, and returns whether that worked.

        It also arranges for each thread's stack to be logged just before the watcher would end the process.
        """
        self._beaten_at = time.perf_counter()
        if sign == _HUNG:
            faulthandler.dump_traceback()
        else:
            faulthandler.dump_traceback_later(_SECONDS_ALLOWED[sign] - _BEAT_SECONDS)
        try:
            os.write(sys.stdout.fileno(), bytes([sign]))
        except OSError:
            return False
        return True


def keep_running(words: Sequence[str]) -> None:
    """Runs `kinectviz` with these command-line words, again and again, until it ends without a fault."""
    with _logging_to_file(), _screen_awake():
        patience = _START_SECONDS
        while True:
            began = time.perf_counter()
            run = _Run(words, patience)
            if (fault := run.watch()) is None:
                return
            if run.status == NEEDS_A_PERSON:
                log_refusal(error := KinectVizError("The show is not started again until that is mended."))
                raise error
            log.warning("The show %s. It is started again.", fault)
            # It may be only slow, as on a machine that has just booted.
            patience = min(2 * patience, _LONGEST_START_SECONDS) if run.was_slow_to_start else _START_SECONDS
            time.sleep(max(began + _BETWEEN_STARTS_SECONDS - time.perf_counter(), 0))


def log_refusal(error: KinectVizError) -> None:
    """Writes an error that keeps a kiosk from starting to its log file, since nobody sees a terminal at boot.

    It prints nothing of the error, and never raises.
    """
    with closing(KioskLog()) as file:
        file.handle(log.makeRecord(log.name, logging.ERROR, __file__, 0, scrubbed(str(error)), (), None))


class _Run:
    """Starts the show as a child process, and watches it for a crash or a hang.

    `patience` is the seconds allowed until its first heartbeat.
    """

    def __init__(self, words: Sequence[str], patience: float) -> None:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = {_WATCHED: "1", "PYTHONFAULTHANDLER": "1"}
        self._process = start_module("kinectviz", *words, env=env, **pipes)
        self.was_slow_to_start = False
        """Whether the show was ended before its first heartbeat."""
        self._deadline = time.perf_counter() + patience
        self._fault: str | None = None
        """What it means if the deadline passes. It is None until the first heartbeat."""
        log.info("The show runs as process %d.", self._process.pid)
        self._readers = [threading.Thread(target=each, daemon=True) for each in (self._hear_beats, self._hear_log)]
        for reader in self._readers:
            reader.start()

    @property
    def status(self) -> int | None:
        """The exit status of the process, or None while it runs."""
        return self._process.returncode

    def watch(self) -> str | None:
        """Waits until the process ends or hangs. Returns what went wrong, or None after a clean exit."""
        process = self._process
        try:
            while process.poll() is None:
                if time.perf_counter() > self._deadline:
                    self.was_slow_to_start = self._fault is None
                    return self._fault or "has not started in time"
                time.sleep(_BEAT_SECONDS / 2)
            return f"ended with status {process.returncode}" if process.returncode else None
        except KeyboardInterrupt:
            if sys.platform != "win32":  # where this would kill, and Ctrl-C reaches it anyway
                process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GOODBYE_SECONDS)
            raise
        finally:
            process.kill()
            for reader in self._readers:  # one that is stuck in the kernel may never end
                reader.join(_BEAT_SECONDS)

    def _hear_beats(self) -> None:
        """Reads the show's heartbeats until its pipe closes. Each postpones the time at which the show counts as
        hung.
        """
        assert self._process.stdout is not None
        with self._process.stdout as pipe:
            while heard := os.read(pipe.fileno(), _LONGEST_LINE):
                if _HUNG in heard:
                    self._fault = "has a driver that has hung"
                    self._deadline = 0.0
                elif allowed := [_SECONDS_ALLOWED[sign] for sign in heard if sign in _SECONDS_ALLOWED]:
                    self._deadline = time.perf_counter() + allowed[-1]
                    self._fault = "has hung"

    def _hear_log(self) -> None:
        """Passes each line of the show's standard error on to this process's log."""
        assert self._process.stderr is not None
        with self._process.stderr as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                whole = scrubbed(line.decode(errors="replace").rstrip())
                kind, _, text = whole.partition(": ")
                log.log(
                    logging.INFO if kind == "note" else logging.WARNING,
                    "%s",
                    text if kind in ("note", "warning") else whole,
                )


@contextmanager
def _logging_to_file() -> Iterator[None]:
    log.addHandler(handler := KioskLog())
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()


@contextmanager
def _screen_awake() -> Iterator[None]:
    """Keeps the screen awake during the block, where the desktop allows that."""

    def refused(_: object) -> None:
        log.info("No desktop could be asked to keep the screen awake. Bare X11 is kept awake by the window.")

    with ExitStack() as awake:
        try:
            awake.enter_context(import_extra("wakepy", "show").keep.presenting(on_fail=refused))
        except KinectVizError as error:
            log.warning("The screen may go to sleep. %s", error)
        yield
