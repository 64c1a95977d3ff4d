"""Runs work in a child process, for libraries that may block, crash or hold the GIL.

The child reports by printing lines. A line that begins with `READY` or `TROUBLE` gives its status, and one that
begins with `DATA` carries a result. Any other line is taken as a library's own output.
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
from kinectviz.model.wording import Interface
from kinectviz.util.extras import import_extra

log = logging.getLogger(__name__)

READY = "ready: "
"""The start of a line in which a child process says that it is working."""
TROUBLE = "trouble: "
"""The start of a line in which a child process reports a problem."""
DATA = "data: "
"""The start of a line in which a child process sends a result."""

_PAUSES = (0.5, 1.0, 2.0, 4.0)
_START_SECONDS = 30
_PIPE_BYTES = 2**20


def start_module(
    module: str, *arguments: object, env: Mapping[str, str] | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    """Starts one of our modules as a child process, with this Python and this process's import path."""
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, env={**os.environ, **paths, **(env or {})}, **options)


class Subprocess:
    """Keeps a module running in a child process, and starts it again whenever it ends.

    `status` is the child's latest status line, and `is_ready` says whether it is working.
    """

    def __init__(
        self,
        title: str,
        module: str,
        *arguments: object,
        needs: str | None = None,
        on_data: Callable[[str], None] = print,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Starts the child process. `title` names it in messages.

        `needs` names a library that the child requires from the package's `show` extra. `on_data` is called, on a
        background thread, with each line of data that the child prints.
        """
        if needs is not None and find_spec(needs) is None:
            import_extra(needs, "show")
        self.status = "starting"
        self.is_ready = False
        self.process: subprocess.Popen[bytes] | None = None
        self._title = title
        self._command = (module, arguments)
        self._on_data = on_data
        self._env = env
        self._reported: list[str] = []
        self._has_status = threading.Event()
        self._closing = threading.Event()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="kinectviz-helper", daemon=True)
        self._thread.start()

    @property
    def has_trouble(self) -> bool:
        """Whether the child has reported a problem or has ended, and is not working again yet."""
        return self._has_status.is_set() and not self.is_ready

    def tell(self, line: str) -> None:
        """Writes a line to the child's input. A child that has ended misses it, and is reported by `report`."""
        if self.process is not None and self.process.stdin is not None:
            with suppress(OSError, ValueError):  # its input is closed
                self.process.stdin.write(f"{line}\n".encode())
                self.process.stdin.flush()

    def wait_ready(self) -> None:
        """Waits for the child's first status line, and raises KinectVizError unless it says that it is ready."""
        self._has_status.wait(_START_SECONDS)
        if not self.is_ready:
            raise KinectVizError(self.status)

    def report(self) -> None:
        """Logs a warning once for each new problem of the child process, and logs when it works again. Call it
        regularly.
        """
        if self.has_trouble and self.status not in self._reported:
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
        """Starts the child again and again until `close`, with longer pauses while it keeps failing."""
        failures = 0
        while not self._closing.is_set():
            failures += 1
            if (process := self._start()) is not None:
                with suppress(OSError), process:  # closing its input fails if a picture was half written
                    failures = 0 if self._listen(process) else failures
            self._closing.wait(_PAUSES[min(failures, len(_PAUSES) - 1)])

    def _start(self) -> "subprocess.Popen[bytes] | None":
        """Starts the child and returns it, or returns None if it cannot start or this object is closing."""
        module, arguments = self._command
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with self._starting:
            if self._closing.is_set():
                return None
            try:
                self.process = start_module(module, *arguments, env=self._env, pipesize=_PIPE_BYTES, **pipes)
            except OSError as error:  # the machine may be short of memory or handles only for a while
                self.is_ready, self.status = False, f"{self._title} cannot be started ({error.strerror})."
                self._has_status.set()
                return None
            return self.process

    def _listen(self, process: "subprocess.Popen[bytes]") -> bool:
        """Handles the child's lines until its output ends, and returns whether it was ever ready."""
        has_worked = False
        has_explained = False
        last_output = ""
        for line in (each.decode(errors="replace").strip() for each in process.stdout or ()):
            if line.startswith(DATA):
                self._on_data(line.removeprefix(DATA))
            elif line.startswith((READY, TROUBLE)):
                self.is_ready, self.status = line.startswith(READY), line.partition(": ")[2]
                has_worked = has_worked or self.is_ready
                has_explained = not self.is_ready
                self._has_status.set()
            else:
                last_output = line or last_output
        if not has_explained:
            self.is_ready, self.status = (
                False,
                f"{self._title} has stopped ({scrubbed(last_output) or 'no answer'}).",
            )
        self._has_status.set()
        return has_worked


def say(kind: str, text: object) -> None:
    """Sends one line from a child process to its parent by printing it. `kind` is `READY`, `TROUBLE` or `DATA`.

    It ends the child if the parent has gone.
    """
    try:
        os.write(sys.stdout.fileno(), f"\n{kind}{text}\n".encode(errors="replace"))
    except OSError:
        os._exit(0)


def listen_to_parent(on_line: Callable[[str], object]) -> None:
    """Calls `on_line` on a thread with each line of a child process's input, and ends it when the parent goes."""

    def listen() -> None:
        for line in sys.stdin:
            on_line(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()


def serve(work: Callable[..., object]) -> None:
    """Runs `work` with the command line's arguments, as the main function of a child process.

    The process then exits without cleanup, during which some libraries abort if their device has gone.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        work(*sys.argv[1:])
    except KinectVizError as error:
        say(TROUBLE, error.worded_for(Interface.COMMAND_LINE))
    os._exit(0)
