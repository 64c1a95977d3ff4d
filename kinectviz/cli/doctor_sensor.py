"""Holds the doctor's checks of cameras: each make's library, each attached camera, and each of its streams."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from kinectviz.cli.devices import as_json
from kinectviz.drivers.driver import Driver
from kinectviz.drivers.findings import Finding, Verdict
from kinectviz.drivers.registry import (
    DEFAULT_SENSOR,
    DriverProbe,
    load_driver,
    look_for_all,
    make_of,
    makes,
    names_a_camera,
    new_driver,
    shown_name,
)
from kinectviz.drivers.supervisor import Supervisor
from kinectviz.formats.calibration_json import calibration_to_json
from kinectviz.model.clock import MILLISECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream, anchor_of
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.live_pairing import BODY_WAIT_NS, StreamStats
from kinectviz.sources.opening import pipeline_of

_FULL_SHARE = 0.9
_BUSY = "The machine may be busy or saving power. Close other programs, and plug a laptop in."
_TOO_LATE = (
    f"Pairing waits {BODY_WAIT_NS // MILLISECOND} ms at most, so skeletons will trail the picture. "
    "`--sync newest` at least shows the picture at once."
)
_UNPAIRED = (
    "It comes too late, or its times match no other frame's. `kinectviz record` keeps every frame with its own "
    "times: please send a short take with a bug report."
)


def check_sensors(
    source: str | None, options: SourceOptions, seconds: float, facts: dict[str, Any]
) -> Iterator[Finding]:
    """Tests the camera `source` for `kinectviz doctor`, and yields the result of each check. Details for the
    diagnostic report are added to `facts`. If `source` is None, it tests the driver library of each make of camera,
    and every attached depth camera.
    """
    if source is not None and not names_a_camera(source):
        raise KinectVizError(
            f"doctor checks cameras: {', '.join(makes())}. For {shown_name(source)}, use `kinectviz info`."
        )
    facts["sensors"] = []
    sources = {source: options} if source else {}
    if source is None:
        probes = look_for_all(options)
        facts["makes"] = list(map(as_json, probes))
        # A webcam is switched on only when it is named.
        depth_makes = [make for make in probes if make.driver and Stream.DEPTH in make.driver.possible_streams]
        sources = {each.source: make.options for make in depth_makes for each in make.cameras}
        # With nothing else attached, someone on Windows likely has a Kinect v2, and should learn why it is silent.
        awaited = probes[0] if sys.platform == "win32" and not sources else None
        yield from (_judge_make(make, make is awaited) for make in probes if make.name in makes())
        sources |= {DEFAULT_SENSOR: awaited.options} if awaited and awaited.library else {}
    for each, own_options in sources.items():
        try:
            sensor = _with_all_streams(each, own_options)
        except KinectVizError as error:
            yield Finding(Verdict.FAILED, f"Sensor {each}", str(error))
        else:
            facts["sensors"].append(own := {"source": each})
            yield from _watch(sensor, options.wait, seconds, own)


def _judge_make(make: DriverProbe, is_awaited: bool) -> Finding:
    """Returns the doctor's finding on the driver library for one make of camera.

    A missing library is a failure only if such a camera is plugged in, or if `is_awaited` says that the user
    probably has one.
    """
    subject = "Kinect runtime" if make.name == "kinect2" else f"Library for {make.name}"
    if make.driver is None:
        return Finding(Verdict.FAILED, f"Plug-in {make.name}", "broken", (make.problem or "",))
    is_needed = is_awaited or bool(make.driver.usb.plugged())
    if make.library is None:
        return Finding(
            Verdict.FAILED if is_needed else Verdict.NOTE, subject, "not available", (make.problem or "",)
        )
    if make.problem:
        return Finding(Verdict.FAILED, subject, make.library, (make.problem,))
    return Finding(Verdict.OK, subject, f"{make.library}; {len(make.cameras) or 'none'} attached")


def _with_all_streams(source: str, options: SourceOptions) -> Supervisor:
    """Returns a device for the camera `source`, set up to give as many streams as it can at once."""
    make = make_of(source, options)
    driver = load_driver(make, options)
    streams = driver.possible_streams
    if driver.infrared_replaces_color:
        streams -= {Stream.INFRARED}
    return Supervisor(new_driver(make, options.replaced(streams=tuple(streams)), source))


def _watch(sensor: Supervisor, wait: float, seconds: float, facts: dict[str, Any]) -> Iterator[Finding]:
    """Runs a camera for some seconds, yields findings on it and on each stream, and adds its details to `facts`."""
    subject = f"Sensor {sensor.name}"
    paired = Counter[Stream]()
    newest = None
    with pipeline_of(sensor, SourceOptions(wait=wait)).start() as pipeline:
        try:
            pipeline.wait_for_first_set()
        except KinectVizError as error:
            yield Finding(Verdict.FAILED, subject, str(error), sensor.driver.silence_causes)
            return
        end_ns = now_ns() + to_ns(seconds)
        while now_ns() < end_ns and not pipeline.feed.ended:
            if (frames := pipeline.feed.take(0.1)) is not None:
                paired.update(frames.parts.keys())
                newest = frames
        status = sensor.status
        stats = pipeline.feed.stats()
    facts |= sensor.details | {
        "notes": sensor.notes,
        "streams": {stream: asdict(each) for stream, each in stats.items()},
    }
    facts["calibration"] = sensor.calibration and calibration_to_json(sensor.calibration)
    if not status.flowing and not sensor.ended:
        yield Finding(
            Verdict.FAILED, subject, f"frames came, then stopped ({status.message})", sensor.driver.silence_causes
        )
        return
    yield Finding(Verdict.OK, subject, "sending frames")
    for stream, measured in stats.items():
        if stream in sensor.streams:
            yield judge_stream(sensor.driver, stream, measured, paired[stream] > 0, newest)


def judge_stream(
    driver: Driver, stream: Stream, stats: StreamStats, ever_paired: bool, newest: FrameSet | None
) -> Finding:
    """Returns the diagnosis of one camera stream for `kinectviz doctor`. It gives the stream's frame rate and lag,
    and the likely causes if the stream is missing, slow or late.
    """
    subject = f"Stream {stream}"
    causes = driver.slowness_causes(stream, stats.rate)
    if stats.rate == 0:
        return Finding(Verdict.FAILED, subject, "no frames arriving", causes)
    anchor = anchor_of(driver.streams)
    detail = f"{stats.rate:.1f} fps"
    if stats.lag_ns is not None and stream is not anchor:
        detail += f", {abs(stats.lag_ns) / MILLISECOND:.0f} ms {'before' if stats.lag_ns < 0 else 'after'} {anchor}"
    if newest is not None:
        detail += _contents(stream, newest)
    if stream in (Stream.BODIES, Stream.BODY_INDEX) and (stats.lag_ns or 0) > BODY_WAIT_NS:
        return Finding(Verdict.NOTE, subject, f"{detail}; too late to pair", (_TOO_LATE, *causes, _BUSY))
    if not ever_paired:
        return Finding(Verdict.FAILED, subject, f"{detail}; never paired with {anchor}", (_UNPAIRED, _BUSY))
    if stats.rate < _FULL_SHARE * driver.usual_rate:
        return Finding(Verdict.NOTE, subject, f"{detail}; {driver.usual_rate:g} fps is usual", (*causes, _BUSY))
    return Finding(Verdict.OK, subject, detail)


def _contents(stream: Stream, frames: FrameSet) -> str:
    """Returns words for what a stream's newest frame holds: how many people, or which pixel format."""
    # A set may lack its body frame, which says nothing of who is there. Players come from every body frame.
    if stream is Stream.BODIES and (frames.players or stream in frames.parts):
        return f", {len(frames.bodies or frames.players) or 'nobody'} in view"
    if stream is Stream.COLOR and (color := frames.color) is not None:
        coding = f" ({color.matrix}, {color.color_range} range)" if color.pixel_format.is_yuv else ""
        return f", {color.pixel_format.name}{coding}"
    return ""
