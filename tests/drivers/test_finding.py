"""Which camera a SOURCE means, and what is said when there is none."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.cli.main import main
from kinectviz.drivers import registry, usb
from kinectviz.drivers.driver import DeviceInfo, Driver
from kinectviz.drivers.faults import AbsentError, Faults
from kinectviz.drivers.pixels import Ticks, image
from kinectviz.drivers.supervisor import Supervisor
from kinectviz.model.frames import DepthFrame
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.settings.source import SourceOptions
from tests.drivers.bench import Bench
from tests.support import ROOT, assert_one_error, require, require_module, run_cli

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what is on USB")


class Listed(Driver):
    title = "Camera"
    serials: ClassVar = []

    @classmethod
    def library_version(cls, options):
        return "1.0"

    @classmethod
    def discover(cls, options):
        return [DeviceInfo(index, "Model", serial) for index, serial in enumerate(cls.serials)]

    def frames(self, unit):
        yield usual_calibration()
        yield DepthFrame(0, 0, np.ones((424, 512), np.uint16))

    @cached_property
    def supervisor(self):
        return Supervisor(self)

    def opens(self, *serials):
        type(self).serials = serials
        with closing(self.supervisor.connect()):
            return self.details["serial"]


@pytest.fixture
def on_usb(tmp_path, monkeypatch):
    monkeypatch.setattr(usb, "DEVICES", tmp_path / "sys")
    monkeypatch.setattr(usb, "NODES", tmp_path / "dev")

    def plug(usb_id, speed=5000, is_allowed=True):
        (folder := tmp_path / "sys/1-2").mkdir(parents=True)
        values = (*usb_id.split(":"), speed, 1, 14)
        for name, value in zip(("idVendor", "idProduct", "speed", "busnum", "devnum"), values, strict=True):
            (folder / name).write_text(f"{value}\n")
        (tmp_path / "dev/001").mkdir(parents=True)
        if is_allowed:
            (tmp_path / "dev/001/014").touch()

    return plug


def test_a_number_counts_and_a_serial_of_digits_does_not():
    assert Listed(SourceOptions(), "make:1").opens("000000000001", "B") == "B"
    assert Listed(SourceOptions(), "make:000000000001").opens("000000000001", "B") == "000000000001"
    with pytest.raises(AbsentError, match=r"there is no make:2, only 0 \(A\), 1 \(B\)"):
        Listed(SourceOptions(), "make:2").opens("A", "B")


def test_after_an_unplug_it_finds_its_own_camera_or_a_new_one_but_not_its_neighbor():
    camera = Listed(SourceOptions(), "make")

    assert camera.opens("A", "B") == "A"
    with pytest.raises(AbsentError):
        camera.opens("B")
    assert camera.opens("B", "C", "A") == "A"
    assert camera.opens("B", "C", "D") == "D"


class Nameless(Listed):
    """Like a webcam, it has no serial."""

    @classmethod
    def discover(cls, options):
        return [DeviceInfo(index, model) for index, model in enumerate(cls.serials)]

    def opens(self, *models):
        super().opens(*models)
        return self.details["model"]


def test_a_camera_without_a_serial_is_not_replaced_by_the_neighbor_that_takes_its_place():
    camera = Nameless(SourceOptions(), "make")

    assert camera.opens("Stage", "Laptop") == "Stage"
    with pytest.raises(AbsentError):
        camera.opens("Laptop")
    assert camera.opens("Laptop", "Stage") == "Stage"


def test_twins_without_serials_go_by_their_places():
    camera = Nameless(SourceOptions(), "make:1")

    assert camera.opens("Twin", "Twin") == camera.opens("Twin", "Twin") == "Twin"
    with pytest.raises(AbsentError):
        camera.opens("Twin")


def test_a_dot_in_a_cameras_name_does_not_make_it_a_file(tmp_path):
    assert registry.located("webcam:USB2.0 Camera", tmp_path) == "webcam:USB2.0 Camera"
    assert registry.file_of("webcam:USB2.0 Camera") is None
    assert registry.located("realsense:a.bag", tmp_path) == f"realsense:{tmp_path / 'a.bag'}"


def test_a_played_file_may_lie_in_the_home_folder(tmp_path):
    assert registry.file_of("openni:~/a.oni") == str(Path.home() / "a.oni")
    assert registry.located("openni:~/a.oni", tmp_path) == f"openni:{Path.home() / 'a.oni'}"


@pytest.mark.parametrize("name", ["~no-such-user/a.rec", "x" * 5000 + ".rec"], ids=["home", "long"])
def test_a_file_name_that_the_system_refuses_is_one_error(name, monkeypatch):
    monkeypatch.setattr(Listed, "file_suffixes", (".rec",))
    with pytest.raises(KinectVizError, match="There is no file"):
        Listed(SourceOptions(), f"make:{name}")


def test_frames_that_come_short_by_any_amount_are_told_of_once(caplog):
    faults = Faults("Camera")
    for length in range(50):
        with faults.surviving():
            image(bytes(length), (640, 480), np.uint16)
    assert len(caplog.messages) == 1


def test_a_path_that_exists_wins_over_the_new_names_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("webcam", "kinect", "demo"):
        Path(name).mkdir()

    assert [registry.names_a_device(name) for name in ("webcam", "webcam:0", "azure", "kinect", "demo")] == [
        False,
        True,
        True,
        True,
        True,
    ]
    assert registry.located("webcam", tmp_path) == tmp_path / "webcam"
    assert registry.located("webcam", tmp_path / "elsewhere") == "webcam:0"
    assert not registry.names_a_device("x" * 5000)


def test_a_played_file_is_never_overwritten():
    assert [registry.file_of(each) for each in ("openni:a.oni", "a.oni", "azure:12", "demo")] == [
        "a.oni",
        "a.oni",
        None,
        None,
    ]


def test_a_file_that_is_missing_or_of_another_kind_is_named(tmp_path):
    require_module("pyrealsense2")
    (tmp_path / "take.mkv").touch()

    with pytest.raises(KinectVizError, match=r"There is no file .*gone\.bag"):
        kinectviz.open(f"realsense:{tmp_path / 'gone.bag'}")
    with pytest.raises(KinectVizError, match=r"plays only \.bag and \.db3"):
        kinectviz.open(f"realsense:{tmp_path / 'take.mkv'}")


def test_a_cameras_setting_says_so_where_it_has_no_effect(caplog):
    kinectviz.open("demo", tilt=5, depth_size="320x240").close()

    assert caplog.text.count("has no use for --depth-size or --tilt") == 1


def test_ticks_unwrap_though_one_stream_lags_across_the_wrap():
    ticks = Ticks(1000)

    assert [ticks.time_ns(each) // 10**6 - 2**32 for each in (2**32 - 9, 5, 2**32 - 4, 30)] == [-9, 5, -4, 30]


@on_linux
@pytest.mark.parametrize(
    ("make", "plugged", "pattern"),
    [
        ("kinect2", ("045e:02c4", 5000, False), 'udev rule.*ATTRS{idVendor}=="045e", ATTRS{idProduct}==.*sudo tee'),
        ("realsense", ("8086:0b07", 5000, False), 'udev rule.*ATTRS{idVendor}=="8086"'),
        ("kinect2", ("045e:02c4", 480), "USB 2 link"),
        ("kinect1", ("045e:02b0", 12), "lacks power"),
    ],
)
def test_what_usb_shows_to_be_wrong_is_told_with_its_remedy(make, plugged, pattern, on_usb):
    driver = registry.load_driver(make, SourceOptions())
    assert driver.usb.trouble(driver.title) is None
    on_usb(*plugged)

    assert re.search(pattern, driver.usb.trouble(driver.title))


@on_linux
def test_a_camera_that_is_plugged_in_without_its_library_is_told_of_and_fails_the_doctor(on_usb, caplog, capsys):
    on_usb("045e:097c")

    assert list(registry.attached_cameras(SourceOptions(), ["azure"])) == []
    assert re.search("Azure Kinect that is plugged in cannot be used.*libk4a1.4", caplog.text)
    assert main(["doctor"]) == 1
    assert "FAILED  Library for azure" in capsys.readouterr().out


@on_linux
def test_with_nothing_attached_the_search_loads_nothing_slow():
    code = "import sys; from kinectviz.drivers.registry import *; print(first_attached(), *sys.modules)"
    found, *loaded = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout.split()

    assert found == "None"
    assert not {"av", "pyrealsense2", "pyorbbecsdk"} & set(loaded)


@pytest.mark.parametrize(
    ("module", "source", "remedy"),
    [
        ("pyrealsense2", "realsense", 'pip install "kinectviz[realsense]"'),
        ("pyorbbecsdk", "orbbec", "pip install --no-deps pyorbbecsdk2"),
    ],
)
def test_a_missing_module_gives_its_install_line(module, source, remedy, tmp_path):
    (tmp_path / f"{module}.py").write_text(f"raise ImportError('No module named {module}')")

    assert_one_error(run_cli("info", source, cwd=tmp_path), remedy)


@on_linux
def test_a_wrong_library_is_named(tmp_path):
    with pytest.raises(KinectVizError, match=r"--driver-library cannot be loaded: .*gone\.so"):
        kinectviz.open("azure", driver_library=tmp_path / "gone.so")
    with pytest.raises(KinectVizError, match=r"libm\.so\.6 is not OpenNI2"):
        kinectviz.open("openni", driver_library="libm.so.6")


@on_linux
def test_no_library_searches_the_network():
    """In a network of its own. Orbbec's search is then switched on, to show that one would be seen."""
    require(os.geteuid() == 0 and shutil.which("ip"), "network namespaces need root and iproute2")
    require_module("pyrealsense2"), require_module("pyorbbecsdk")
    code = (
        "import os; from kinectviz.drivers import registry, orbbec; from tests.sources.fakes import eventually\n"
        "sent = lambda: int([row for row in open('/proc/self/net/snmp') if row[:4] == 'Udp:'][1].split()[4])\n"
        "registry.look_for_all(registry.SourceOptions()); print(sent(), flush=True)\n"
        "orbbec.context().enable_net_device_enumeration(True); eventually(sent); os._exit(0)"
    )
    network = "ip link add type veth; ip addr add 10.9.9.1/24 dev veth0; ip link set veth0 up; ip link set veth1 up"
    command = ["unshare", "--net", "sh", "-ec", f'{network}; exec "$0" -c "$1"', sys.executable, code]

    assert subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout == "0\n"


def test_devices_lists_what_is_attached_and_why_the_rest_is_not(tmp_path):
    bench = Bench("k4a", tmp_path)
    listed = {make["make"]: make for make in json.loads(bench.kinectviz("devices", "--json", second=1).stdout)}
    printed = bench.kinectviz("devices").stdout

    assert [(each["source"], each["serial"]) for each in listed["azure"]["devices"]] == [
        ("azure", "001111111111"),
        ("azure:1", "002222222222"),
    ]
    assert [name for name, make in listed.items() if not make["problem"]] == ["azure"]
    assert re.match(
        r"Attached:\n  azure +Azure Kinect, serial 001111111111\n.*kinect2 +libfreenect2 cannot be",
        printed,
        re.DOTALL,
    )


def test_the_doctors_report_has_rates_lags_and_calibration_and_no_picture(tmp_path):
    bench = Bench("k4a", tmp_path)
    run = bench.kinectviz("doctor", "--seconds", 1, "--wait", 60, "--report", "report.json")
    text = (bench.work / "report.json").read_text("utf-8")
    report = json.loads(text)
    (sensor,) = report["sensors"]

    assert "ok      Sensor azure: sending frames" in run.stdout, run.stdout + run.stderr
    assert report["kinectviz"] == kinectviz.__version__
    assert "libk4abt" in sensor["library"]
    assert sensor["streams"]["infrared"]["rate"] > 0
    assert sensor["streams"]["bodies"]["lag_ns"] > 0
    assert sensor["calibration"]["depth"]["fx"] == pytest.approx(504.61, abs=0.01)
    assert len(text) < 20_000
