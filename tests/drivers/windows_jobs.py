"""Runs under Wine, whose registry is this run's own: `JOB JSON_ARGUMENTS`, and prints JSON."""

import ctypes
import json
import os
import sys
import time
import winreg
from contextlib import closing
from types import SimpleNamespace

from kinectviz.drivers import registry
from kinectviz.drivers.azure.k4a import OwnCalibration
from kinectviz.drivers.azure.tracker import BodyTracker
from kinectviz.drivers.faults import DriverError
from kinectviz.settings.source import SourceOptions
from tests.drivers.plug import Plug
from tests.drivers.webcam_jobs import opened, polled

CAMERAS = r"CLSID\{860BB310-5D01-11D0-BD3B-00A0C911CE86}\Instance"
FILTER = "{6B696E65-6374-7669-7A77-656263616D31}"
PLUG = Plug(os.environ["STANDIN_PLUG"])


def write(root, path, **values):
    with winreg.CreateKey(root, path) as key:
        for name, value in values.items():
            kind = winreg.REG_DWORD if isinstance(value, int) else winreg.REG_SZ
            winreg.SetValueEx(key, name.replace("default", ""), 0, kind, value)


def status_of(source, options):
    with closing(registry.device_for(source, options)) as device:
        device.poll()
        return device.status.message


def webcams(library, names, cases):
    """What is listed, what each case opens, the status in each trouble, and whether an unplug is survived."""
    write(winreg.HKEY_CLASSES_ROOT, rf"CLSID\{FILTER}\InprocServer32", default=library, ThreadingModel="Both")
    for number, name in enumerate(names):
        write(winreg.HKEY_CLASSES_ROOT, rf"{CAMERAS}\camera{number}", FriendlyName=name, CLSID=FILTER)
    seen = {"listed": [each.model for each in registry.look_for("webcam", SourceOptions()).cameras]}
    for name, (modes, settings) in cases.items():
        os.environ["STANDIN_MODES"] = ";".join(modes)
        seen[name] = opened(f"webcam:{names[-1]}", settings)
    for trouble in (
        "busy",
        "busy",
        "denied",
    ):  # the second time, PyAV would leave out a line that it has logged before
        PLUG.set(trouble)
        seen[trouble] = status_of("webcam", SourceOptions())
    PLUG.set("plugged")
    with closing(registry.device_for("webcam", SourceOptions())) as device:
        polled(device, bool)
        PLUG.set("busy")  # which also loses the camera that is open
        polled(device, lambda _: "in use" in device.status.message)
        PLUG.set("plugged")
        seen["healed"] = bool(polled(device, bool))
    return seen


def tracker_starts(library, processor):
    api = SimpleNamespace(library=SimpleNamespace(path=library))
    try:
        BodyTracker(api, OwnCalibration(), processor)
    except DriverError as error:
        return str(error)
    return True


def kinect1_with_memory_integrity(library):
    """With it off and on: why none is listed, and the status of a sensor whose camera the runtime misses."""
    key, seen = r"SYSTEM\CurrentControlSet\Control\DeviceGuard\Scenarios\HypervisorEnforcedCodeIntegrity", []
    options = SourceOptions(driver_library=library)
    for is_on in (0, 1):
        write(winreg.HKEY_LOCAL_MACHINE, key, Enabled=is_on)
        for state in ("unplugged", "unpowered"):
            PLUG.set(state)
            time.sleep(0.25)  # the stand-in looks at its plug only so often
            deadline = time.perf_counter() + 10
            while state == "unplugged" and registry.look_for("kinect1", options).cameras:
                assert time.perf_counter() < deadline
                time.sleep(0.1)
            seen.append(
                registry.why_not_found(registry.look_for("kinect1", options)) or status_of("kinect1", options)
            )
    return seen


def context_of_a_window():
    from kinectviz.settings.viewer import ViewerOptions
    from kinectviz.viewer.window import Window

    with closing(Window("test", (64, 64), ViewerOptions())) as window:
        ctypes.windll.opengl32.glGetIntegerv(0x9126, ctypes.byref(profile := ctypes.c_int()))
        return {"is_core": profile.value == 1, "windows": len(window._pyglet.app.windows)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
