"""Plug-ins as their authors and users meet them: the manual's package, broken ones, and the contract test."""

import json
import os
import re
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import kinectviz
from kinectviz import plugins
from kinectviz.drivers.registry import device_for
from kinectviz.formats.guarding import recording_from
from kinectviz.model.frames import SENSOR_STREAMS
from kinectviz.settings.plugins import installed
from kinectviz.testing import ContractError, check_driver
from tests.sources.fakes import eventually
from tests.support import ROOT

MANUAL = (ROOT / "docs/plugins.md").read_text("utf-8")
FAULTY = """
from kinectviz import plugins
from mycam import DepthFile, MyCamera, Snapshot

def group(name, kind=plugins.Text("TEXT")):
    return type("Options", (plugins.SettingsGroup,), {name: plugins.setting(None, kind, "100% text")})

class Crashing(MyCamera):
    @classmethod
    def discover(cls, options):
        return 1 / 0

class Raising(Snapshot):
    def send(self, picture):
        raise OSError("the wall is gone")

crashing = plugins.DriverPlugin(Crashing)
unsorted = plugins.DriverPlugin(MyCamera, search_order="last")
missing = plugins.DriverPlugin("no_such_library:Camera")
unprefixed = plugins.DriverPlugin(MyCamera, options=group("seconds"))
point = plugins.DriverPlugin(MyCamera, options=group("point_size"))
host = plugins.DriverPlugin(MyCamera, options=group("host_name"))
label = plugins.DriverPlugin(MyCamera, options=group("label_text"), harmless=["label_text"])
nosy = plugins.FormatPlugin(print, suffixes=[".mcap"], recognizes=lambda path: 1 / 0)
shared = group("second_unit")
first = plugins.FormatPlugin(DepthFile, suffixes=[".first"], options=shared)
second = plugins.FormatPlugin(DepthFile, suffixes=[".second"], options=shared)
raising = plugins.OutputPlugin(Raising)
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


@pytest.fixture
def python(tmp_path):
    """Runs Python with the manual's package installed, and any further entry points, given by group."""
    (site := tmp_path / "site/mycam-1.0.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Metadata-Version: 2.1\nName: mycam\nVersion: 1.0\n")
    (site.parent / "mycam.py").write_text("\n".join(blocks("python")), "utf-8")
    (site.parent / "faulty.py").write_text(FAULTY)
    (site.parent / "exiting.py").write_text("raise SystemExit('no licence')")

    def run(*arguments, **more):
        text = ""
        for group, entries in tomllib.loads(blocks("toml")[0])["project"]["entry-points"].items():
            entries |= more.get(group.removeprefix("kinectviz."), {})
            text += f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        (site / "entry_points.txt").write_text(text)
        env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, site.parent)))}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def cli(python):
    return lambda *arguments, **more: python("-m", "kinectviz", *arguments, **more)


def faulty(*names):
    return {name: f"faulty:{name}" for name in names}


def test_the_example_is_short():
    files = [path for path in (ROOT / "examples/plugin").iterdir() if path.is_file()]
    assert sum(len(path.read_text("utf-8").splitlines()) for path in files) < 60


def test_the_manuals_camera_keeps_the_contract_and_takes_its_option_by_every_door(python, cli, tmp_path):
    (tmp_path / "a.toml").write_text('source = "mycam:A1"\nmycam-range = 700\n')
    assert cli("record", "mycam", "--mycam-range", 600, "--seconds", 0.2, "-o", "a.mcap").returncode == 0
    run = python(
        "-c",
        "import mycam, kinectviz; mycam.test_the_contract()\n"
        "for source, options in ('a.mcap', {}), ('a.toml', {}), ('mycam', {'mycam_range': 800}):\n"
        "    with kinectviz.open(source, **options) as opened: print(next(iter(opened)).depth.millimeters[0, 0])\n"
        "kinectviz.open('demo', mycam_range=900).close()",
    )
    assert run.stdout.split() == ["600", "700", "800"], run.stderr
    assert re.search("has no use for .*mycam.range", run.stderr)
    assert "from 500 to 8000" in cli("info", "mycam", "--mycam-range", 1).stderr


@pytest.mark.gl
def test_the_manuals_format_plays_to_its_output_beside_one_that_fails(cli, tmp_path):
    with (tmp_path / "a.mydepth").open("wb") as file:
        np.save(file, np.full((30, 48, 64), 1500, np.uint16))
    routes = "--send", "raising:x", "--send", "snapshot:last.npy", "--send-size", "64x32"
    run = cli("a.mydepth", "--no-window", "--seconds", 2, "--size", "128x64", *routes, outputs=faulty("raising"))

    assert run.returncode == 0, run.stderr
    assert run.stderr.count("raising:x has failed (OSError: the wall is gone)") == 1
    picture = np.load(tmp_path / "last.npy")
    assert picture.shape == (32, 64, 4)
    assert np.ptp(picture[..., :3]) > 50


def test_broken_plugins_are_named_and_stop_nothing_else(cli):
    causes = {
        "crashing": "ZeroDivisionError",
        "unsorted": "search_order must be",
        "missing": "no_such_library",
        "unprefixed": "must begin with 'unprefixed_'",
        "point": "'point_size' is taken",
        "exiting": "package mycam.*no licence",
        "wrong": "must name a kinectviz.plugins.DriverPlugin",
        "demo": "name is taken",
    }
    drivers = faulty(*causes) | {"exiting": "exiting:plugin", "wrong": "faulty:raising", "demo": "mycam:camera"}
    broken = {"drivers": drivers, "formats": faulty("nosy")}
    listed = {make["make"]: make for make in json.loads(cli("devices", "--json", **broken).stdout)}

    assert [each["source"] for each in listed["mycam"]["devices"]] == ["mycam"]
    for name, cause in causes.items():
        assert re.search(cause, listed[name]["problem"]), name
    take = cli("info", ROOT / "recordings/demo.mcap", **broken)
    assert take.returncode == 0
    assert "The format 'nosy' failed" in take.stderr
    assert cli("record", "demo", "--seconds", 0.1, "-o", "a.mcap", **broken).returncode == 0
    assert re.search("error: The plug-in 'exiting'.*no licence", cli("info", "exiting", **broken).stderr)


def test_the_doctor_watches_a_plugins_camera_and_names_a_broken_format(cli):
    run = cli("doctor", "mycam", "--seconds", 1, formats={"exiting": "exiting:plugin"})

    assert re.search("FAILED +Plug-in exiting.*no\\s+licence.*ok +Sensor mycam: sending", run.stdout, re.DOTALL)


def test_text_and_routes_in_a_file_need_trust_unless_the_plugin_says_otherwise(python, cli, tmp_path):
    (tmp_path / "a.toml").write_text(
        'host-name = "a"\nlabel-text = "b"\nmycam-range = 900\nsend = ["snapshot:c"]\n'
    )
    code = "from pathlib import Path; from kinectviz.settings.config import Config\n"
    code += "print(*(each.name for each in Config.read(Path('a.toml')).requests if each.needs_trust))"
    run = python("-c", code, drivers=faulty("host", "label"))

    assert run.stdout.split() == ["host_name", "send"], run.stderr
    assert re.search("--host-name TEXT +100% text", cli("info", "--help", drivers=faulty("host")).stdout)


def test_formats_of_one_package_may_share_their_options(cli, tmp_path):
    for name in ("a.first", "a.mydepth"):
        with (tmp_path / name).open("wb") as file:
            np.save(file, np.full((3, 48, 64), 1500, np.uint16))
        run = cli("info", name, "--second-unit", "mm", formats=faulty("first", "second"))
        assert (run.returncode, "left out" in run.stderr) == (0, False), run.stderr
        assert ("no effect" in run.stderr) == (name == "a.mydepth")


class Good(plugins.Driver):
    possible_streams = frozenset({plugins.Stream.DEPTH})
    is_plugged, shape, step_ns = True, (6, 8), 10**6
    calibration = plugins.Calibration(*[plugins.Lens(8, 6, 8, 8, 3.5, 2.5)] * 2)

    @classmethod
    def discover(cls, options):
        return [plugins.DeviceInfo(0, "Good")] if cls.is_plugged else []

    def frames(self, camera):
        yield self.calibration
        for number in range(10**6):
            time.sleep(0.001)
            depth = np.ones(self.shape, np.uint16)
            yield from plugins.make_frames(number * self.step_ns, depth=depth) if self.is_plugged else [None]


def leaking(self, camera):
    threading.Thread(target=time.sleep, args=(3,), daemon=True).start()
    return Good.frames(self, camera)


def hanging(self, camera):
    yield self.calibration
    for number in range(40):
        time.sleep(0.002)
        yield from plugins.make_frames(number * self.step_ns, depth=np.ones(self.shape, np.uint16))
        time.sleep(0.5 if number == 0 else 0)


@pytest.fixture
def install(monkeypatch):
    def install(driver, **how):
        monkeypatch.setitem(installed(plugins.DriverPlugin).working, "trial", plugins.DriverPlugin(driver, **how))

    return install


def all_frames(time_ns):
    depth, bytes_ = np.ones(Good.shape, np.uint16), np.zeros(Good.shape, np.uint8)
    images = {"depth": depth, "infrared": depth, "body_index": bytes_, "color": np.dstack([bytes_] * 3)}
    return plugins.make_frames(time_ns, **images, bodies=[])


def test_a_camera_that_declares_every_stream_is_not_waited_on_for_hands(install):
    class Everything(Good):
        possible_streams = frozenset(plugins.Stream)

        def frames(self, camera):
            yield self.calibration
            for number in range(10**6):
                time.sleep(0.001)
                yield from all_frames(number * self.step_ns)

    install(Everything)
    assert check_driver("trial").frames.keys() >= {"depth", "color", "bodies", "body_index"}


def test_a_recording_that_stamps_every_stream_is_not_asked_for_hands():
    class Everything(plugins.Recording):
        def __init__(self):
            super().__init__("everything")
            self.calibration, self.stamps = Good.calibration, dict.fromkeys(plugins.Stream, np.arange(3))

        def load(self, stream, position):
            return {frame.stream: frame for frame in all_frames(position)}[stream]

    assert tuple(recording_from(plugins.FormatPlugin(Everything, suffixes=[".all"])).stamps) == SENSOR_STREAMS


def test_a_plugins_camera_heals_after_an_unplug(install):
    install(Good)
    states = []
    report = check_driver("trial", set_plugged=lambda on: (states.append(on), setattr(Good, "is_plugged", on)))

    assert (states, list(report.frames)) == ([False, True], ["depth"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"is_plugged": False}, "must list the camera"),
        ({"calibration": None}, "must yield a Calibration"),
        ({"possible_streams": frozenset(map(plugins.Stream, ("depth", "color")))}, "must go on yielding color"),
        ({"shape": (8, 6)}, "depth lens's size, 8x6, not 6x8"),
        ({"step_ns": 33}, "must be nanoseconds"),
        ({"step_ns": -(10**6)}, "must rise"),
        ({"frames": leaking}, r"leaked \d+ threads"),
        ({"frames": hanging, "closing_seconds": 0.05}, "must yield None while it waits"),
    ],
)
def test_the_contract_test_names_each_fault(install, fault, message):
    install(type("Faulty", (Good,), fault))
    is_timed_out = fault.keys() & {"calibration", "possible_streams"}
    with pytest.raises(ContractError, match=message):
        check_driver("trial", reopenings=10, timeout=1 if is_timed_out else 30)


def test_a_plugins_url_is_joined_again_after_a_failure_and_can_end(install):
    class Remote(plugins.UrlDriver):
        possible_streams, retry_seconds, urls = Good.possible_streams, 0.01, []

        def frames(self, camera):
            yield None
            self.urls.append(self.url)
            yield Good.calibration
            yield from plugins.make_frames(len(self.urls) * 10**8, depth=np.full((6, 8), len(self.urls), np.uint16))
            if len(self.urls) < 3:
                raise plugins.DriverError("the link broke")

    install(Remote, schemes=["trial"])
    with kinectviz.open("trial://me:hunter2@nowhere") as source:
        eventually(lambda: len(Remote.urls) == 3)
        assert [frames.depth.millimeters[0, 0] for frames in source][-1] == 3
        assert "hunter2" not in source.name
    assert Remote.urls == ["trial://me:hunter2@nowhere"] * 3


def test_frames_runs_on_a_capture_thread_of_its_own_while_discover_is_called_from_another(install):
    threads = {"frames": set(), "discover": set()}
    asked_while_open = threading.Event()

    class Silent(Good):
        @classmethod
        def discover(cls, options):
            threads["discover"].add(threading.current_thread())
            if threads["frames"]:
                asked_while_open.set()
            return super().discover(options)

        def frames(self, camera):
            try:
                while True:
                    threads["frames"].add(threading.current_thread())
                    time.sleep(0.005)
                    yield None
            finally:
                threads["frames"].add(threading.current_thread())

    install(Silent)
    with closing(device_for("trial", plugins.SourceOptions())) as device:
        device.open()
        eventually(lambda: device.poll() or asked_while_open.is_set())

    (capture_thread,) = threads["frames"]
    assert threads["discover"] == {threading.current_thread()} != {capture_thread}
    assert not capture_thread.is_alive()


def test_a_plugins_own_exception_is_named_at_the_start_and_survived_later(install, caplog):
    class Faulty(Good):
        frames_before_fault = openings = 0

        def frames(self, camera):
            Faulty.openings += 1
            yield from islice(super().frames(camera), self.frames_before_fault)
            raise RuntimeError("the cable")

    install(Faulty)
    with pytest.raises(kinectviz.KinectVizError, match=r"plug-in tests.drivers.test_plugins failed \(RuntimeError"):
        kinectviz.open("trial")
    Faulty.frames_before_fault = 40
    with kinectviz.open("trial", wait=20):
        assert eventually(lambda: Faulty.openings > 2)
    assert "the cable" in caplog.text
