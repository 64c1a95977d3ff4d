"""What a plug-in can declare, as our own sources do, and how its mistakes are reported."""

import logging
import sys

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError, plugins
from kinectviz.cli.main import main
from kinectviz.drivers import registry
from kinectviz.settings.plugins import installed
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.skeletons.choice import has_extra
from kinectviz.sources.source import replay_of
from kinectviz.tracking.pose.files import HASHES
from tests.drivers.test_plugins import Good
from tests.sources.fakes import eventually
from tests.support import POSE_MODEL, ROOT, require

DEPTH = plugins.Stream.DEPTH
NAMED = r"The plug-in tests\.drivers\.test_declarations failed"


class Ramp(plugins.Recording):
    def __init__(self, *_):
        super().__init__("trial")
        self.calibration = Good.calibration
        self.stamps = {DEPTH: np.arange(100) * 10**7}

    def stamp(self, stream, position):
        return position * 10**7

    def load(self, stream, position):
        time_ns = self.stamp(stream, position)
        return plugins.make_frames(time_ns, time_ns, depth=np.full((6, 8), 1000 + position, np.uint16))[0]


def fail(*_):
    raise RuntimeError("a bug")


def variant(base, **members):
    return type("Variant", (base,), {"__module__": __name__, **members})


@pytest.fixture
def install(monkeypatch):
    def install(plugin):
        kind = plugins.DriverPlugin if isinstance(plugin, plugins.DriverPlugin) else plugins.FormatPlugin
        monkeypatch.setitem(installed(kind).working, "trial", plugin)

    return install


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "a.trial").write_bytes(b"data")
    return path


def test_a_simulator_is_live_and_has_numbered_frames(install, tmp_path):
    install(plugins.SimulatorPlugin(variant(Ramp, is_endless=True)))
    with kinectviz.open("trial") as source:
        assert (source.simulated, source[5000].depth.millimeters[0, 0]) == (True, 6000)
    assert main(["record", "trial", "--seconds", "0.2", "-o", str(tmp_path / "a.mcap")]) == 0
    with kinectviz.open(tmp_path / "a.mcap") as take:
        assert take.simulated
        assert take[-1].depth.millimeters[0, 0] > take[0].depth.millimeters[0, 0]
    assert "trial" not in registry.makes()


def test_a_driver_plays_the_files_that_it_claims_but_takes_none_from_a_format(install, file):
    install(plugins.DriverPlugin(variant(Good, file_suffixes=(".trial", ".mcap")), suffixes=(".trial", ".mcap")))
    assert registry.device_for(str(file), plugins.SourceOptions()).driver.file == file
    assert not registry.names_a_device("a.mcap")


@pytest.mark.parametrize(
    ("platform", "library", "chosen"),
    [("linux", None, "Freenect2Driver"), ("win32", None, "Kinect2SdkDriver"), ("win32", "freenect2.dll", None)],
)
def test_windows_gets_microsofts_driver_unless_libfreenect_is_named(monkeypatch, platform, library, chosen):
    plugin = registry.makes()["kinect2"]
    monkeypatch.setattr(sys, "platform", platform)
    target = plugin.alternative(plugins.SourceOptions(driver_library=library)) or plugin.target
    assert target.endswith(chosen or "Freenect2Driver")


def test_a_plugin_chooses_among_its_drivers(install):
    other = variant(Good)
    install(plugins.DriverPlugin(Good, alternative=lambda options: other if options.fps else None))
    assert [registry.load_driver("trial", plugins.SourceOptions(fps=fps)) for fps in (None, 5)] == [Good, other]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"__init__": fail}, "a bug"),
        ({"__init__": lambda *_: None}, "must call super"),
        ({"__new__": lambda *_: None}, "must return a Recording"),
        ({"load": fail}, "a bug"),
        ({"load": lambda self, *where: [Ramp.load(self, *where)]}, "one depth frame, not list"),
        ({"stamps": property(lambda _: {DEPTH: np.arange(3) / 30}, lambda *_: None)}, "whole nanoseconds"),
    ],
)
def test_a_formats_mistake_is_named_on_opening(install, file, members, cause):
    install(plugins.FormatPlugin(variant(Ramp, **members), suffixes=[".trial"]))
    with pytest.raises(KinectVizError, match=f"{NAMED}.*{cause}"):
        kinectviz.open(file)


def test_a_formats_later_exception_stops_the_command_with_one_line(install, file, tmp_path, capsys):
    def load(self, stream, position):
        return fail() if position == 7 else Ramp.load(self, stream, position)

    install(plugins.FormatPlugin(variant(Ramp, load=load), suffixes=[".trial"]))
    assert main(["record", str(file), "-o", str(tmp_path / "a.mcap")]) == 1
    assert f"error: The plug-in {__name__} failed (RuntimeError: a bug)" in capsys.readouterr().err


@pytest.mark.parametrize(
    "members",
    [
        {"__init__": fail},
        {"__init__": lambda *_: None},
        {"library_version": fail},
        {"discover": fail},
        {"open": fail},
        {"frames": fail},
        {"frames": lambda *_: (junk for junk in ["no frame"])},
    ],
)
def test_a_drivers_mistake_is_named_on_opening(install, members):
    install(plugins.DriverPlugin(variant(Good, **members)))
    with pytest.raises(KinectVizError, match=NAMED):
        kinectviz.open("trial")


@pytest.mark.parametrize(
    ("option", "value"),
    [("topics", "depth=/a"), ("layout", "utkinect"), ("columns", "unit=mm"), ("pixel_format", "z16"), ("seed", 1)],
)
def test_an_option_of_another_format_or_the_demo_says_that_it_has_no_effect(caplog, option, value):
    caplog.set_level(logging.INFO, "kinectviz")
    kinectviz.open(ROOT / "recordings/demo.mcap", **{option: value}).close()
    assert f"--{option.replace('_', '-')}" in caplog.text


def test_a_format_that_hands_a_file_to_another_reader_follows_that_readers_options():
    path = ROOT / "tests/formats/skeleton_cases/npy-other-joint-count/joints17.npy"
    with kinectviz.open(path, columns="order=h36m") as source:
        assert not any("no effect" in note for note in source.notes)


def test_viewing_an_open_live_source_leaves_its_tracking_as_it_was():
    with kinectviz.open("demo", streams="bodies", max_players=5) as source:
        own = source._pipeline
        with replay_of(source, TrackingOptions(max_players=1)) as lent:
            assert (lent._tracker.options.max_players, own.tracking.max_players) == (1, 5)
            assert eventually(lambda: lent.start().feed.take(1))
        assert own._tracker.options is own.tracking
        assert max(len(frames.players) for frames in source.clip(0, 30)) > 1


def test_the_demo_says_once_that_a_model_estimates_its_bodies(caplog):
    require(has_extra() and all((POSE_MODEL / name).exists() for name in HASHES), "the pose model is not installed")
    caplog.set_level(logging.INFO, "kinectviz")
    kinectviz.open("demo", skeletons="model", pose_model=POSE_MODEL).close()
    assert caplog.text.count("A pose model estimates") == 1
