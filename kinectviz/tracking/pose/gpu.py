"""Runs a network on the GPU, in a child process that this module is also the program of.

LiteRT holds the GIL for as long as it compiles a network or waits for the GPU, which would stop drawing. A child
process also keeps LiteRT's log off the terminal, and turns a driver's crash into an error. The two processes
exchange pickles: first the network, answered by True, and then each input, answered by its outputs.
"""

import os
import pickle
import re
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import IO, Any

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import pip_command
from kinectviz.util.forks import ForkSafeLock
from kinectviz.util.os_errors import os_reason
from kinectviz.util.subprocesses import serve, start_module

_SOFTWARE_ADAPTER = "adapterType=CPU"
"""What LiteRT logs when it settles for a driver that imitates a GPU. It has no other way to tell."""
_PIPE_BYTES = 2**20
"""Room in a pipe for a whole input, or for all of its outputs."""
_REMEDY = "Install or update the GPU's driver (on Linux, with its Vulkan part), or use --pose-device cpu."

_in_use: "weakref.WeakValueDictionary[bytes, GpuNetwork]" = weakref.WeakValueDictionary()


class GpuNetwork:
    """One network on the GPU. Threads that run it take turns, and its process ends once nothing refers to it."""

    def __init__(self, data: bytes, output_sizes: Sequence[int]) -> None:
        self._network = (data, tuple(output_sizes))
        self._lock = ForkSafeLock()
        self._children: dict[int, _Child] = {}
        """The running child by its parent's process id, since a forked worker must start one of its own."""

    @staticmethod
    def shared(data: bytes, output_sizes: Sequence[int]) -> "GpuNetwork":
        """Returns the loaded network for a model file's bytes, which all its users in this program share.

        Raises KinectVizError if no GPU can run it.
        """
        network = _in_use.setdefault(data, GpuNetwork(data, output_sizes))
        with network._lock:
            network._children[os.getpid()] = network._take_child()
        return network

    def run(self, levels: F32Array) -> list[F32Array]:
        """Returns the network's flattened outputs for an input tensor."""
        with self._lock:
            # A child is put back only after it has answered, so that an interrupted run's answer is never read.
            child = self._take_child()
            outputs: list[F32Array] | None = child.ask(levels)
            if outputs is None:
                raise KinectVizError(f"The GPU stopped running the pose model. {_REMEDY}")
            self._children[os.getpid()] = child
            return outputs

    def _take_child(self) -> "_Child":
        """Removes this process's idle child from `_children` and returns it, or else starts a new one."""
        return self._children.pop(os.getpid(), None) or _Child(*self._network)


class _Child:
    """The child process that holds one compiled network."""

    def __init__(self, data: bytes, output_sizes: Sequence[int]) -> None:
        """Starts the process and waits until the network is loaded. Raises KinectVizError if no GPU can run it."""
        if find_spec("ai_edge_litert.gpu_options") is None:
            upgrade = pip_command("install --upgrade ai-edge-litert")
            raise KinectVizError(f"--pose-device gpu needs LiteRT 2.1.5 or newer. Run `{upgrade}`.")
        with tempfile.TemporaryFile() as messages:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": messages}
            try:
                self._process = start_module(__name__, pipesize=_PIPE_BYTES, **pipes)
            except OSError as error:
                reason = f"Cannot start a process for the GPU: {os_reason(error)}"
                raise KinectVizError(f"{reason}. Close other programs, or use --pose-device cpu.") from error
            self._stop = weakref.finalize(self, _stop, self._process, os.getpid())
            is_loaded = self.ask((data, output_sizes))
            messages.seek(0)
            said = messages.read().decode(errors="replace")
        if not is_loaded or _SOFTWARE_ADAPTER in said:
            self._stop()
            cause = "there is only a software driver" if is_loaded else f'LiteRT says "{_first_error(said)}"'
            raise KinectVizError(f"Cannot run the pose model on a GPU: {cause}. {_REMEDY}")

    def ask(self, request: object) -> Any:
        """Sends a request and returns the answer, or None if the process has ended."""
        assert self._process.stdin
        assert self._process.stdout
        try:
            _send(request, self._process.stdin)
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._stop()
            return None
        except BaseException:
            self._stop()
            raise


def _first_error(log: str) -> str:
    """Returns the first error in LiteRT's log without its prefix, or else the log's last line."""
    error = re.search(r"^ERROR: (?:\[.*?\] )?(.+)", log, re.MULTILINE)
    return error[1].strip() if error else log.strip().rpartition("\n")[2]


def _stop(process: "subprocess.Popen[bytes]", parent_id: int) -> None:
    """Ends a child process and closes its pipes, unless this is a fork of the process that started it."""
    if os.getpid() == parent_id:
        with suppress(OSError), process:  # closing its input fails if a request was half written
            process.kill()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _answer_parent() -> None:
    """Compiles the network that the parent sends, and then runs it on each input until the parent goes."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a driver prints must not get among the answers
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.hardware_accelerator import HardwareAccelerator
    from ai_edge_litert.options import GpuOptions, Options

    data, output_sizes = pickle.load(requests)
    # Without the CPU among the accelerators, LiteRT refuses a network that the GPU cannot run whole.
    options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
    model = CompiledModel.from_buffer(data, options=options)
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    _send(True, answers)
    with suppress(EOFError):
        while True:
            inputs[0].write(pickle.load(requests))
            model.run_by_index(0, inputs, outputs)
            _send([each.read(size, np.float32) for each, size in zip(outputs, output_sizes, strict=True)], answers)


if __name__ == "__main__":
    serve(_answer_parent)
