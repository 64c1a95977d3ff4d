"""A failure is blamed on its real cause, with a remedy that works on this system."""

import platform
import subprocess
import sys
import threading
from types import SimpleNamespace

import av
import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.drivers import native, orbbec, usb
from kinectviz.drivers.azure import k4a
from kinectviz.drivers.driver import DeviceInfo
from kinectviz.drivers.faults import DriverError, NotReadyError
from kinectviz.drivers.fitting import fit_color
from kinectviz.drivers.realsense import RealSenseDriver
from kinectviz.drivers.supervisor import Supervisor
from kinectviz.model.frames import DepthFrame
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.settings.source import SourceOptions
from kinectviz.util import extras
from tests.drivers.bench import compiled
from tests.drivers.test_finding import Listed, on_linux
from tests.support import require_module


def pretend(monkeypatch, module, system, python=(3, 13), **more):
    as_it_is = {"prefix": sys.prefix, "executable": sys.executable}
    monkeypatch.setattr(module, "sys", SimpleNamespace(platform=system, version_info=python, **as_it_is | more))


@pytest.mark.parametrize(
    ("system", "words", "cause"),
    [
        ("linux", "failed to claim usb interface: 0, error: RS2_USB_STATUS_ACCESS", "udev rule"),
        ("linux", "failed to claim usb interface: 0, error: RS2_USB_STATUS_BUSY", "in use"),
        ("linux", "uvc_open failed: [Path: 2-1-5.0, Return Code: -6]", "in use"),
        ("linux", "submit transfer: LIBUSB_ERROR_NO_MEM", "usbfs_memory_mb"),
        ("darwin", "uvc_open failed: [Path: 2-1-5.0, Return Code: -3]", "with sudo"),
        ("darwin", "failed to set power state", "with sudo"),
        ("win32", "MFCreateDeviceSource: Access is denied", "privacy settings"),
    ],
)
def test_a_librarys_words_lead_to_the_right_remedy(monkeypatch, tmp_path, system, words, cause):
    pretend(monkeypatch, usb, system)
    monkeypatch.setattr(usb, "DEVICES", tmp_path)

    assert cause in RealSenseDriver.usb.explain("camera", words)


def test_a_camera_that_its_own_hung_library_holds_is_not_said_to_be_another_programs():
    class Hanging(Listed):
        serials, let_go, is_held = ("A",), threading.Event(), False
        closing_seconds = 0

        def frames(self, unit):
            if self.is_held:
                raise DriverError("Device or resource busy")
            self.is_held = True
            yield None
            self.let_go.wait()

    camera = Hanging(SourceOptions(), "make")
    connection = camera.supervisor.connect()
    try:
        connection.close()
        with pytest.raises(NotReadyError, match=r"library has hung.*Plug it in again"):
            camera.supervisor.connect()
    finally:
        camera.let_go.set()


@on_linux
def test_a_library_that_lacks_another_is_not_said_to_be_missing(tmp_path):
    needed = compiled("freenect2.cpp", "libneeded.so", "-DRELEASE=0", "-Wl,-soname,libglfw-gone.so.3")
    command = ["g++", "-shared", "-o", tmp_path / "libmaker.so", "-Wl,--no-as-needed", needed]
    subprocess.run(command, check=True)
    code = "from kinectviz.drivers.native import *; load_library('Maker', None, ['libmaker.so'], {'': 'Buy it.'})"
    run = subprocess.run(["env", f"LD_LIBRARY_PATH={tmp_path}", sys.executable, "-c", code], capture_output=True)

    assert b"Maker is installed, but cannot be loaded (libglfw-gone.so.3" in run.stderr
    with pytest.raises(KinectVizError, match="Buy it"):
        native.load_library("Maker", None, ["libmaker.so"], {"": "Buy it."})


def test_a_module_that_lacks_a_system_library_is_not_said_to_need_its_extra(monkeypatch, tmp_path):
    (tmp_path / "needy.py").write_text("raise ImportError('libusb-1.0.so.0: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)

    with pytest.raises(KinectVizError, match=r"needy is installed, but cannot be loaded \(libusb") as raised:
        extras.import_extra("needy", "realsense")
    assert "pip" not in str(raised.value)


@pytest.mark.parametrize(
    ("module", "system", "machine", "python", "remedy"),
    [
        ("SpoutGL", "win32", "AMD64", (3, 14), "Use Python 3.13, or --send ndi:"),
        ("SpoutGL", "win32", "AMD64", (3, 13), '"kinectviz[extra]"'),
        ("pyrealsense2", "darwin", "arm64", (3, 13), "Build it from librealsense"),
        ("ai_edge_litert.interpreter", "darwin", "x86_64", (3, 13), "no build for Intel Macs"),
    ],
)
def test_an_extra_is_not_advised_where_it_leaves_the_package_out(
    monkeypatch, module, system, machine, python, remedy
):
    pretend(monkeypatch, extras, system, python)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(KinectVizError) as raised:
        extras.import_extra(module, "extra")
    assert remedy in str(raised.value)


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("pipx_metadata.json", 'pipx runpip tool install "kinectviz[pose]"'),
        ("pyvenv.cfg", 'uv pip install "kinectviz[pose]" --python "PYTHON"'),
        ("neither", 'pip install "kinectviz[pose]"'),
    ],
)
def test_the_install_line_reaches_an_environment_of_pipx_or_uv(monkeypatch, tmp_path, file, command):
    (prefix := tmp_path / "tool").mkdir()
    (prefix / file).write_text("home = /usr/bin\nuv = 0.14.0\n")
    pretend(monkeypatch, extras, "linux", prefix=str(prefix), executable="PYTHON")
    monkeypatch.setitem(sys.modules, "pip", None)

    assert extras.install_command("pose") == command


def test_a_mac_is_not_promised_a_femto_bolt(monkeypatch):
    require_module("pyorbbecsdk")
    pretend(monkeypatch, orbbec, "darwin")
    flow = orbbec.OrbbecDriver(SourceOptions(), "orbbec").frames(DeviceInfo(0, "Orbbec Femto Bolt"))

    with pytest.raises(KinectVizError, match="does not support a Femto Bolt on macOS"):
        next(flow)
    assert "Bolt does not" in k4a._REMEDIES["darwin"]


def test_orbbecs_sdk_is_not_advised_where_it_has_no_build(monkeypatch):
    pretend(monkeypatch, orbbec, "win32", (3, 14))
    monkeypatch.setitem(sys.modules, "pyorbbecsdk", None)

    with pytest.raises(KinectVizError, match=r"Use Python 3\.13"):
        orbbec._library.__wrapped__()


def test_an_orbbec_without_times_on_windows_is_given_its_setup_script(monkeypatch, caplog):
    require_module("pyorbbecsdk")
    pretend(monkeypatch, orbbec, "win32")
    camera = Supervisor(orbbec.OrbbecDriver(SourceOptions(), "orbbec"))
    for second in range(4):
        camera._stamps.checked(DepthFrame(0, second * 10**9, np.ones((2, 2), np.uint16)))

    assert caplog.text.count('setup_env.py"` as administrator') == 1
    assert set(camera.provenance.assumed) == {"times"}


def test_a_protocol_that_pyav_lacks_is_not_blamed_on_the_password(monkeypatch):
    def open_without_srt(url, *_, **__):
        return real_open("srt-unknown://127.0.0.1:9")

    real_open = av.open
    monkeypatch.setattr(av, "open", open_without_srt)  # some builds do have SRT

    with pytest.raises(KinectVizError, match="lacks it") as raised, kinectviz.open("srt://127.0.0.1:9") as source:
        next(iter(source))
    assert "password" not in str(raised.value)


def test_a_typical_calibration_stays_marked_as_assumed():
    camera, typical = Listed(SourceOptions(), "make"), usual_calibration()
    fit_color(typical, np.full((424, 512, 2), np.nan), np.zeros(2), camera.faults)

    assert "Typical values apply" in camera.provenance.assumed["color lens"]
