"""Keeps a show running: one process watches, and starts the one that draws again when it dies or hangs."""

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
"""The status of a show that no restart can mend, as when its settings file is not trusted."""

_WATCHED = "KINECTVIZ_WATCHED"
_BEAT, _COMPILING, _HUNG = b"\x06\x16\x15"
_SECONDS_ALLOWED = {_BEAT: HANG_SECONDS, _COMPILING: 20.0}
_BEAT_SECONDS = 0.25
_START_SECONDS, _GOODBYE_SECONDS = 8.0, 5.0
_LONGEST_START_SECONDS = 256.0
_BETWEEN_STARTS_SECONDS = 3.0
_LONGEST_LINE = 4096
_NOT_STARTED = "has not started in time"


def is_watched() -> bool:
    return _WATCHED in os.environ


class Heartbeat:
    """For the process that draws."""

    def __init__(self) -> None:
        self._beaten_at, self._has_compiled = 0.0, False

    def beat(self, has_hung: bool) -> bool:
        """`has_hung` is for a driver, on its own thread. False once nobody watches any more."""
        if time.perf_counter() - self._beaten_at < _BEAT_SECONDS:
            return True
        # A driver may put off most of a shader's work until the next picture.
        sign, self._has_compiled = _COMPILING if self._has_compiled else _BEAT, False
        return self._send(_HUNG if has_hung else sign)

    def allow_for_compiling(self) -> None:
        self._has_compiled = True
        self._send(_COMPILING)

    def _send(self, sign: int) -> bool:
        """The log gets each thread's stack, just before the watcher would end them."""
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
    """Runs `kinectviz` with these words until it ends without a fault."""
    with _logging_to_file(), _screen_awake():
        patience = _START_SECONDS
        while True:
            began, run = time.perf_counter(), _Run(words, patience)
            if (fault := run.watch()) is None:
                return
            if run.status == NEEDS_A_PERSON:
                log_refusal(error := KinectVizError("The show is not started again until that is mended."))
                raise error
            log.warning("The show %s. It is started again.", fault)
            # It may be only slow, as on a machine that has just booted.
            patience = min(2 * patience, _LONGEST_START_SECONDS) if fault == _NOT_STARTED else _START_SECONDS
            time.sleep(max(began + _BETWEEN_STARTS_SECONDS - time.perf_counter(), 0))


def log_refusal(error: KinectVizError) -> None:
    """Writes the error to the log file alone, since nobody sees a terminal at boot. It never raises."""
    with closing(KioskLog()) as file:
        file.handle(log.makeRecord(log.name, logging.ERROR, __file__, 0, scrubbed(str(error)), (), None))


class _Run:
    def __init__(self, words: Sequence[str], patience: float) -> None:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = {_WATCHED: "1", "PYTHONFAULTHANDLER": "1"}
        self._process = start_module("kinectviz", *words, env=env, **pipes)
        self._deadline, self._what = time.perf_counter() + patience, _NOT_STARTED
        log.info("The show runs as process %d.", self._process.pid)
        self._readers = [threading.Thread(target=each, daemon=True) for each in (self._hear_beats, self._hear_log)]
        for reader in self._readers:
            reader.start()

    @property
    def status(self) -> int | None:
        return self._process.returncode

    def watch(self) -> str | None:
        """What went wrong, once it has ended."""
        process = self._process
        try:
            while process.poll() is None:
                if time.perf_counter() > self._deadline:
                    return self._what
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
        assert self._process.stdout is not None
        with self._process.stdout as pipe:
            while heard := os.read(pipe.fileno(), _LONGEST_LINE):
                if _HUNG in heard:
                    self._deadline, self._what = 0.0, "has a driver that has hung"
                elif allowed := [_SECONDS_ALLOWED[sign] for sign in heard if sign in _SECONDS_ALLOWED]:
                    self._deadline, self._what = time.perf_counter() + allowed[-1], "has hung"

    def _hear_log(self) -> None:
        assert self._process.stderr is not None
        with self._process.stderr as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                kind, _, text = (whole := scrubbed(line.decode(errors="replace").rstrip())).partition(": ")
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
    def refused(_: object) -> None:
        log.info("No desktop could be asked to keep the screen awake. Bare X11 is kept awake by the window.")

    with ExitStack() as awake:
        try:
            awake.enter_context(import_extra("wakepy", "show").keep.presenting(on_fail=refused))
        except KinectVizError as error:
            log.warning("The screen may go to sleep. %s", error)
        yield
