"""Work done in a process of its own, since its library may block, crash or hold the GIL.

A helper prints lines. One that begins with `READY` or `TROUBLE` says how it is doing, and `DATA` is its work.
Whatever else comes is a library's chatter.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import scrubbed
from kinectviz.util.extras import import_extra

log = logging.getLogger(__name__)

READY, TROUBLE, DATA = "ready: ", "trouble: ", "data: "

_PAUSES = (0.5, 1.0, 2.0, 4.0)
_START_SECONDS = 30
_PIPE_BYTES = 2**20


def start_module(
    module: str, *arguments: object, env: Mapping[str, str] | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    """Runs one of our modules with this Python, which finds its packages where we do."""
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, env={**os.environ, **paths, **(env or {})}, **options)


class Subprocess:
    """Starts it again whenever it ends. Each trouble is reported when it begins."""

    def __init__(
        self,
        title: str,
        module: str,
        *arguments: object,
        needs: str | None = None,
        on_data: Callable[[str], None] = print,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`needs` is a library of the show extra. `on_data` runs on a thread of its own."""
        if needs is not None and find_spec(needs) is None:
            import_extra(needs, "show")
        self.status, self.is_ready = "starting", False
        self.process: subprocess.Popen[bytes] | None = None
        self._title, self._command, self._on_data = title, (module, arguments), on_data
        self._env = env
        self._reported: list[str] = []
        self._has_spoken, self._closing, self._starting = threading.Event(), threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._run, name="kinectviz-helper", daemon=True)
        self._thread.start()

    def insist(self) -> None:
        """Waits for its first word, and raises if that is a trouble."""
        self._has_spoken.wait(_START_SECONDS)
        if not self.is_ready:
            raise KinectVizError(self.status)

    def report(self) -> None:
        if self._has_spoken.is_set() and not self.is_ready and self.status not in self._reported:
            self._reported = [*self._reported[-7:], self.status]
            log.warning("%s The show goes on, and keeps trying.", self.status)
        elif self.is_ready and self._reported:
            self._reported = []
            log.info("Working again: %s.", self.status)

    def close(self) -> None:
        with self._starting:
            self._closing.set()
        if self.process is not None:
            self.process.kill()
        self._thread.join()

    def _run(self) -> None:
        failures = 0
        while not self._closing.is_set():
            failures += 1
            if (process := self._start()) is not None:
                with suppress(OSError), process:  # closing its input fails if a picture was half written
                    failures = 0 if self._listen(process) else failures
            self._closing.wait(_PAUSES[min(failures, len(_PAUSES) - 1)])

    def _start(self) -> "subprocess.Popen[bytes] | None":
        module, arguments = self._command
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with self._starting:
            if self._closing.is_set():
                return None
            try:
                self.process = start_module(module, *arguments, env=self._env, pipesize=_PIPE_BYTES, **pipes)
            except OSError as error:  # the machine may be short of memory or handles only for a while
                self.is_ready, self.status = False, f"{self._title} cannot be started ({error.strerror})."
                self._has_spoken.set()
                return None
            return self.process

    def _listen(self, process: "subprocess.Popen[bytes]") -> bool:
        """Returns whether it ever worked."""
        has_worked, has_explained, chatter = False, False, ""
        for line in (each.decode(errors="replace").strip() for each in process.stdout or ()):
            if line.startswith(DATA):
                self._on_data(line.removeprefix(DATA))
            elif line.startswith((READY, TROUBLE)):
                self.is_ready, self.status = line.startswith(READY), line.partition(": ")[2]
                has_worked, has_explained = has_worked or self.is_ready, not self.is_ready
                self._has_spoken.set()
            else:
                chatter = line or chatter
        if not has_explained:
            self.is_ready, self.status = False, f"{self._title} has stopped ({scrubbed(chatter) or 'no answer'})."
        self._has_spoken.set()
        return has_worked


def say(kind: str, text: object) -> None:
    """For a helper. It ends here once nobody listens any more."""
    try:
        os.write(sys.stdout.fileno(), f"\n{kind}{text}\n".encode(errors="replace"))
    except OSError:
        os._exit(0)


def serve(work: Callable[..., object]) -> None:
    """A helper's main. It leaves without tidying, during which libraries abort if their device has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        work(*sys.argv[1:])
    except KinectVizError as error:
        say(TROUBLE, error)
    os._exit(0)
