"""Runs beside a stand-in, in a process of its own: `main ARGUMENTS...`, or `JOB RESULT.pickle JSON_ARGUMENTS`."""

import ctypes
import io
import json
import logging
import os
import pickle
import re
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from kinectviz import Joint, KinectVizError
from kinectviz.cli.main import main
from kinectviz.drivers import registry
from kinectviz.model.wording import Interface, speaking_to
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.sink import Sink
from kinectviz.testing import ContractError, check_driver
from tests.drivers import python_standins
from tests.drivers.plug import Plug

STANDIN, LIBRARY = os.environ["STANDIN_MAKE"], os.environ["STANDIN_LIBRARY"] or None
PLUG = Plug(os.environ["STANDIN_PLUG"])
DISTANCES_MM = (800, 2000, 4000)


def until(condition):
    give_up = time.perf_counter() + 90
    while not (value := condition()):
        assert time.perf_counter() < give_up, "it never happened"
        time.sleep(0.004)
    return value


def options_with(**more):
    return SourceOptions(driver_library=LIBRARY, **more)


class Watcher(Sink):
    def __init__(self, device=None):
        self.device = device
        self.stamps, self.newest, self.calibration = {}, {}, None

    def on_frame(self, frame, calibration):
        self.stamps.setdefault(frame.stream, []).append(frame.time_ns)
        self.newest[frame.stream], self.calibration = frame, calibration

    def wait_for(self, count, pipeline, device):
        before = {stream: len(stamps) for stream, stamps in self.stamps.items()}

        def have_come():
            pipeline.feed.raise_failure()
            return all(len(self.stamps.get(each, ())) >= before.get(each, 0) + count for each in device.streams)

        until(have_come)


def camera_pipeline(source, **settings):
    """Without a pose model's skeletons, if one is installed."""
    options = options_with(**settings)
    watcher = Watcher(registry.device_for(source, options))
    pipeline = pipeline_of(watcher.device, options)
    pipeline.attach(watcher)
    return pipeline.start(), watcher


def look(source, settings):
    """The newest frame of each stream."""
    pipeline, watcher = camera_pipeline(source, **{"wait": 90} | settings)
    with pipeline:
        device = watcher.device
        until(lambda: pipeline.feed.has_finished() or device.status.message != "starting" or watcher.newest)
        pipeline.wait_for_first_set()
        watcher.wait_for(4, pipeline, device)
        players = (
            until(lambda: (frames := pipeline.feed.take(0.1)) and frames.players)
            if "bodies" in device.streams
            else ()
        )
    return {
        "frames": watcher.newest,
        "calibration": watcher.calibration,
        "details": device.details,
        "players": len(players),
    }


def look_at_each(cases):
    """By name: what `look` saw or the error, and what was logged."""
    results, log = {}, logging.getLogger("kinectviz")
    log.setLevel(logging.INFO)
    for name, (source, settings, *own) in cases.items():
        variables = {f"STANDIN_{key.upper()}": str(value) for key, value in dict(*own).items()}
        log.handlers = [logging.StreamHandler(said := io.StringIO())]
        os.environ.update(variables)
        try:
            results[name] = look(source, settings)
        except KinectVizError as error:
            results[name] = {"error": str(error)}
        os.environ.update(dict.fromkeys(variables, "0"))
        results[name]["said"] = said.getvalue()
    return results


def library_projection(calibration):
    """Rows of column, row and millimeters; then the library's X and Y in millimeters, and its color pixel."""
    lens, rows = calibration.depth, []
    for millimeters in DISTANCES_MM:
        for column in np.linspace(0.12 * lens.width, 0.88 * lens.width, 9).astype(int).tolist():
            for row in np.linspace(0.12 * lens.height, 0.88 * lens.height, 7).astype(int).tolist():
                rows.append((column, row, millimeters, *PROJECT(column, row, millimeters)))
    return np.array(rows)


def native_projection(column, row, millimeters):
    ctypes.CDLL(LIBRARY).standin_project(column, row, millimeters, found := (ctypes.c_float * 4)())
    return tuple(found)


def openni_projection(column, row, millimeters):
    """The real library's Y is up, and its X grows with the column. Registered color is on the same pixel."""
    library, (device, stream) = ctypes.CDLL(LIBRARY), (ctypes.c_void_p(), ctypes.c_void_p())
    assert not library.oniDeviceOpen(None, ctypes.byref(device))
    assert not library.oniDeviceCreateStream(device, 3, ctypes.byref(stream))
    assert not library.oniStreamSetProperty(stream, 3, (ctypes.c_int * 4)(101, 640, 480, 30), 16)
    point = [ctypes.c_float() for _ in range(3)]
    given = map(ctypes.c_float, (column, row, millimeters))
    assert not library.oniCoordinateConverterDepthToWorld(stream, *given, *map(ctypes.byref, point))
    library.oniStreamDestroy(stream), library.oniDeviceClose(device)
    return point[0].value, point[1].value, column, row


def sockets():
    """How many network sockets this process has open. Only Linux tells."""
    if sys.platform != "linux":
        return 0
    links = []
    for each in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            links.append(str(each.readlink()))
    tables = [Path("/proc/self/net", name) for name in ("udp", "tcp", "udp6", "tcp6")]
    inodes = {line.split()[9] for table in tables if table.exists() for line in table.read_text().splitlines()[1:]}
    return sum(f"socket:[{inode}]" in links for inode in inodes)


def replug(pipeline, watcher):
    """The status while it is unplugged, and the seconds from plugging it in to the next frame of every stream."""
    device = watcher.device
    PLUG.set("unplugged")
    status = until(lambda: "disconnected" in device.status.message and device.status.message)
    PLUG.set("plugged")
    began = time.perf_counter()
    watcher.wait_for(1, pipeline, device)
    return status, time.perf_counter() - began


def contract(source, troubles):
    seen = {"listed": [each.source for each in registry.look_for(source, options_with()).cameras]}
    seen["found"] = registry.first_attached(options_with())
    pipeline, watcher = camera_pipeline(source)
    with pipeline:
        device = watcher.device
        watcher.wait_for(36, pipeline, device)
        seen |= {"frames": dict(watcher.newest), "calibration": watcher.calibration, "sockets": sockets()}
        seen["own_stamps"] = {stream: list(stamps) for stream, stamps in watcher.stamps.items()}
        seen["unplugged"], _ = replug(pipeline, watcher)
        seen["stamps"] = watcher.stamps
    for trouble, pattern in troubles:
        PLUG.set(trouble)
        seen[trouble] = status_on_opening(source, pattern)
    PLUG.set("plugged")
    try:
        until(lambda: registry.look_for(source, options_with()).cameras)
        check_driver(source, timeout=90, driver_library=LIBRARY)
        seen["breach"] = None
    except ContractError as error:
        seen["breach"] = str(error)
    seen["sockets_after"] = sockets()
    seen["projection"] = PROJECT and library_projection(watcher.calibration)
    return seen


def status_on_opening(source, pattern):
    """The one that is hoped for, or else the last. Some libraries hear of a plug a moment later."""
    give_up = time.perf_counter() + 30
    with closing(registry.device_for(source, options_with())) as device:
        until(lambda: device.poll() or re.search(pattern, device.status.message) or time.perf_counter() > give_up)
        return device.status.message


def healing(source, times):
    pipeline, watcher = camera_pipeline(source)
    with pipeline:
        watcher.wait_for(30, pipeline, watcher.device)
        return [replug(pipeline, watcher)[1] for _ in range(times)]


def while_drawing(source, seconds, settings):
    """The stamps that the reader got while the viewer drew, by stream, and how many pictures that was."""
    from kinectviz.viewer.launch import open_viewer

    with open_viewer(source, {"driver_library": LIBRARY, **settings}) as viewer:
        until(lambda: viewer.step() or viewer.pictures > 10)
        viewer.show.pipeline.attach(watcher := Watcher())
        before = viewer.pictures
        viewer.run(seconds)
        return watcher.stamps, viewer.pictures - before


def light_and_hands(source, settings):
    """How bright the viewer's picture is, on average, and where the hands and the head were in it."""
    from kinectviz.viewer.launch import open_viewer

    pictures, places = {}, []
    with open_viewer(source, {"driver_library": LIBRARY, **settings}) as viewer:

        def has_enough():
            viewer.step()
            frames = viewer.show.source.frames
            if frames is not None and frames.players and frames.index not in pictures:
                pictures[frames.index] = viewer.show.compositor.picture_to_keep()[..., :3].max(axis=-1)
                joints = frames.players[0].positions[[Joint.HAND_LEFT, Joint.HAND_RIGHT, Joint.HEAD]]
                places.append(viewer.show.compositor.panes[0].project(joints))
            return len(pictures) >= 6

        until(has_enough)
    return np.mean(list(pictures.values()), axis=0), np.mean(places, axis=0)


PROJECT = (
    {"openni": openni_projection}.get(STANDIN, native_projection)
    if LIBRARY
    else getattr(python_standins, STANDIN, lambda _: None)(PLUG)
)

if __name__ == "__main__":
    if sys.argv[1] == "main":
        sys.exit(main(sys.argv[2:]))
    job, result, arguments = sys.argv[1:]
    with speaking_to(Interface.COMMAND_LINE):
        Path(result).write_bytes(pickle.dumps(globals()[job](*json.loads(arguments))))
