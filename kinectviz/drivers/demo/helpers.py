"""Renders the demo's frames in child processes. Threads cannot share that work, as it holds Python's global
lock.
"""

import logging
import pickle
import subprocess
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from kinectviz.drivers.builtin import DemoOptions
from kinectviz.model.frames import Frame, Stream
from kinectviz.util.subprocesses import start_module

log = logging.getLogger(__name__)

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_PIPE_BYTES = 2**20
_LOST = (OSError, EOFError, ValueError, pickle.UnpicklingError)
"""What talking to a child raises once it has ended, or once its pipes are closed."""


class Helpers:
    """Child processes that each render the frames that one thread asks for, with the projector off.

    They start in the background. The caller renders a frame itself whenever no child is ready, or its child has
    ended, and gets the same frame either way.
    """

    def __init__(self, options: DemoOptions, count: int) -> None:
        self._ready: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._own = threading.local()
        """Each thread's child, as `child`. It keeps that child, which remembers the last frame's scene."""
        self._children: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []
        try:
            for _ in range(count):
                self._start(options)
        except OSError as error:
            log.debug("The demo has only %d helper processes: %s", len(self._children), error)

    def frame(self, stream: Stream, position: int) -> Frame | None:
        """Returns a frame that the calling thread's child has rendered, or None if that thread has no child."""
        child = getattr(self._own, "child", None)
        try:
            child = self._own.child = child or self._ready.get_nowait()
            frame: Frame = _ask(child, (stream, position))
        except Empty:
            return None
        except _LOST as error:
            log.debug("A helper process of the demo has ended: %r", error)
            self._own.child = None
            return None
        return frame

    def close(self) -> None:
        for child, _ in self._children:
            child.kill()
        for child, greeter in self._children:
            greeter.join()
            with suppress(OSError), child:  # closing its input fails if a request was half written
                pass

    def _start(self, options: DemoOptions) -> None:
        """Starts one child, and a thread that offers it for use once it is ready."""
        child = start_module(
            "kinectviz.drivers.demo.helper_main",
            env=_ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # whatever fails there fails again in this process, which reports it
            pipesize=_PIPE_BYTES,
        )

        def greet() -> None:
            with suppress(*_LOST):
                _ask(child, options.given())
                self._ready.put(child)

        greeter = threading.Thread(target=greet, name="kinectviz-demo-helper", daemon=True)
        greeter.start()
        self._children.append((child, greeter))


def _ask(child: "subprocess.Popen[bytes]", request: object) -> Any:
    """Sends a child a request, and returns its answer."""
    assert child.stdin is not None
    assert child.stdout is not None
    pickle.dump(request, child.stdin)
    child.stdin.flush()
    return pickle.load(child.stdout)
