"""The contract test that every camera driver must pass, kinectviz's own and those of plug-ins.

Call `check_driver` from a test of your own, or run `python -m kinectviz.testing NAME` with the camera attached.
"""

import ctypes
import gc
import os
import sys
import threading
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.registry import device_for, look_for, make_of, names_a_camera
from kinectviz.drivers.supervisor import Supervisor
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthCameraFrame, Frame, Stream
from kinectviz.settings.source import SourceOptions

__all__ = ["ContractError", "DriverReport", "check_driver"]

_FRAMES_CHECKED = 36
_WARM_UP_OPENINGS = 3
_MOST_LEAKED_MEGABYTES = 20
"""One 640x480 depth frame for each of 50 reopenings would be 30."""


class ContractError(AssertionError):
    """A driver has broken the contract. The message says which rule, and what the driver should do."""


@dataclass
class DriverReport:
    """What `check_driver` saw, for further checks that need to know the scene in front of the camera."""

    frames: dict[Stream, Frame] = field(default_factory=dict)
    """The newest frame of each stream."""
    calibration: Calibration | None = None
    """The calibration of those frames."""
    stamps: dict[Stream, list[int]] = field(default_factory=dict)
    """The stamps of each stream's frames, in nanoseconds, from the first opening."""

    def __repr__(self) -> str:
        return f"DriverReport({', '.join(self.frames)})"


def check_driver(
    source: str,
    *,
    set_plugged: Callable[[bool], object] | None = None,
    reopenings: int = 50,
    timeout: float = 30.0,
    **options: Any,
) -> DriverReport:
    """Opens an installed driver's camera, and raises ContractError at the first rule that the driver breaks.

    The driver must list the camera, deliver every stream that it claims with a calibration that fits, stamp its
    frames with rising times, stop when it is closed, and leak nothing when it is opened again and again.

    Args:
        source: The camera, as on the command line: "example", or "example:1".
        set_plugged: A function that unplugs the camera or its stand-in when given False, and plugs it in when given
            True. With it, the test also checks that an unplug is noticed and that frames come again.
        reopenings: How often the camera is opened and closed to find leaks.
        timeout: The seconds to wait for each step.
        options: Source options, the plug-in's own among them.
    """
    source_options = SourceOptions(**options)
    _require(names_a_camera(source), f"No installed driver is called '{source}'. Install its package with pip.")
    probe = look_for(make_of(source, source_options), source_options)
    _require(bool(probe.cameras), f"discover() must list the camera. {probe.problem or 'It lists none.'}")
    device = device_for(source, source_options)
    assert isinstance(device, Supervisor)
    with closing(device):
        device.open()
        report = _watch(device, _FRAMES_CHECKED, timeout)
        _check_frames(report)
        if set_plugged is not None:
            _check_healing(device, set_plugged, timeout)
    _check_reopening(device, reopenings, timeout)
    return report


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise ContractError(message)


def _wait_for(condition: Callable[[], object], timeout: float) -> bool:
    """Returns whether the condition came true within the timeout."""
    give_up = time.perf_counter() + timeout
    while not condition():
        if time.perf_counter() > give_up:
            return False
        time.sleep(0.004)
    return True


def _watch(device: Supervisor, count: int, timeout: float) -> DriverReport:
    """Polls the device until each of its streams has given `count` frames, and returns what came."""
    report = DriverReport()
    began_ns = now_ns()

    def lacking() -> list[Stream]:
        return sorted(stream for stream in device.streams if len(report.stamps.get(stream, ())) < count)

    def has_enough() -> bool:
        for frame in device.poll():
            is_on_our_clock = began_ns - timeout * 1e9 <= frame.arrival_ns <= now_ns()
            _require(is_on_our_clock, f"The arrival time of a {frame.stream} frame must come from now_ns().")
            report.stamps.setdefault(frame.stream, []).append(frame.time_ns)
            report.frames[frame.stream] = frame
        return not lacking()

    if not _wait_for(has_enough, timeout):
        _require(
            device.calibration is not None,
            f"frames() must yield a Calibration, then frames that arrive by now_ns() ({device.status.message}).",
        )
        raise ContractError(
            f"frames() must go on yielding {' and '.join(lacking())}, each frame with a new time, or "
            f"possible_streams must leave that out ({device.status.message or 'other streams are flowing'})."
        )
    report.calibration = device.calibration
    _require("times" not in device.provenance.assumed, "Stamps must advance, and all be on one clock.")
    return report


def _check_frames(report: DriverReport) -> None:
    assert report.calibration is not None
    lens = report.calibration.depth
    for stream, frame in report.frames.items():
        if isinstance(frame, DepthCameraFrame):
            _require(
                frame.size == (lens.width, lens.height),
                f"The {stream} images must be of the depth lens's size, {lens.width}x{lens.height}, "
                f"not {frame.size[0]}x{frame.size[1]}.",
            )
        steps = sorted(later - earlier for earlier, later in pairwise(report.stamps[stream]))
        _require(steps[0] > 0, f"The stamps of {stream} must rise.")
        usual_step = steps[len(steps) // 2]
        _require(1e5 < usual_step < 1e10, f"Stamps must be nanoseconds, but {stream} steps by {usual_step}.")


def _check_healing(device: Supervisor, set_plugged: Callable[[bool], object], timeout: float) -> None:
    def is_reported_lost() -> bool:
        device.poll()
        return "disconnected" in device.status.message

    set_plugged(False)
    try:
        _require(
            _wait_for(is_reported_lost, timeout),
            "After an unplug, discover() must stop listing the camera and its frames must stop "
            f"({device.status.message or 'frames still come'}).",
        )
    finally:
        set_plugged(True)
    _watch(device, 1, timeout)


def _check_reopening(device: Supervisor, count: int, timeout: float) -> None:
    def can_open() -> bool:
        with suppress(DriverError):
            _open_and_close(device, timeout)
            return True
        return False

    _require(_wait_for(can_open, timeout), "frames() must release the camera when closed, so that it opens again.")
    for _ in range(_WARM_UP_OPENINGS):
        _open_and_close(device, timeout)
    threads, files, megabytes = _resources()
    for _ in range(count):
        _open_and_close(device, timeout)
    threads_after, files_after, megabytes_after = _resources()
    leak = f"After {count} reopenings, frames() has leaked"
    _require(threads_after <= threads + 1, f"{leak} {threads_after - threads} threads.")  # one may still be ending
    _require(files_after <= files, f"{leak} {files_after - files} open files.")
    _require(megabytes_after < megabytes + _MOST_LEAKED_MEGABYTES, f"{leak} {megabytes_after - megabytes:.0f} MB.")


def _open_and_close(device: Supervisor, timeout: float) -> None:
    with closing(device.connect()) as capture:
        _require(_wait_for(capture.read, timeout), "frames() must yield frames each time that it is called.")
    _require(not capture.is_stuck, "frames() must yield None while it waits, so that it can be stopped.")


def _resources() -> tuple[int, int, float]:
    """Returns this process's threads, open files and megabytes. Off Linux, only Python's threads are counted."""
    gc.collect()
    if sys.platform != "linux":
        return threading.active_count(), 0, 0.0
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
    own = Path("/proc/self")
    pages = int((own / "statm").read_text("ascii").split()[1])
    threads, files = (len(list((own / name).iterdir())) for name in ("task", "fd"))
    return threads, files, pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _main() -> int:
    parser = ArgumentParser("python -m kinectviz.testing", description="Run the contract test on a driver.")
    parser.add_argument("source", metavar="SOURCE", help="the camera, such as example or example:1")
    source = parser.parse_args().source
    try:
        report = check_driver(source)
    except (ContractError, KinectVizError, DriverError) as error:
        print(f"FAILED: {error}", file=sys.stderr)
        return 1
    print(f"{source} keeps the contract, with {', '.join(report.frames)}. Unplugging was not tested.")
    return 0


if __name__ == "__main__":
    sys.exit(_main())
