"""Declares the options that say how a source is read."""

from contextlib import suppress
from typing import Any

from kinectviz.model.floor import HIGHEST_SENSOR
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.pixel_formats import MATRICES, RANGES
from kinectviz.settings.declared import setting
from kinectviz.settings.kinds import Choice, Choices, Number, Numbers, Size, Switch, Text
from kinectviz.settings.plugins import DriverPlugin, ExtensibleGroup, FormatPlugin

_STREAM = Choice(
    tuple(stream.value for stream in Stream), {"body-index": "body_index", "body": "bodies", "ir": "infrared"}
)


class SensorPlace(Numbers):
    """The value type of --floor: a sensor's height and tilt, and its roll, which may be left out."""

    def __init__(self) -> None:
        super().__init__(("HEIGHT", "TILT", "ROLL"), -180, 180)

    @property
    def metavar(self) -> str:
        return "HEIGHT,TILT[,ROLL]"

    def parse(self, value: Any) -> tuple[float, ...]:
        for labels in (self.labels, self.labels[:2]):
            with suppress(ValueError):
                height, tilt, *roll = map(float, Numbers(labels, self.low, self.high).parse(value))
                if 0 <= height <= HIGHEST_SENSOR and abs(tilt) <= 90:
                    return height, tilt, *roll
        raise ValueError(
            f"must be the sensor's height, from 0 to {HIGHEST_SENSOR:g} m, and its tilt, from -90 (down) to 90 "
            f"degrees, as in 1.2,-10; not {value!r}."
        )


class SourceOptions(ExtensibleGroup):
    """The options for reading a source. Those that drivers and formats declare for themselves are here too."""

    plugin_kinds = (DriverPlugin, FormatPlugin)

    streams: tuple[str, ...] | None = setting(
        None, Choices(_STREAM), f"which of {', '.join(Stream)} to read (default: all, but no live infrared)"
    )
    intrinsics: tuple[float, ...] | None = setting(
        None, Numbers(("FX", "FY", "CX", "CY"), -1e6, 1e6), "the depth camera's focal lengths and center, in pixels"
    )
    depth_scale: float | None = setting(
        None, Number(1, 1e6, "UNITS_PER_METER"), "what depth images count in (default: as stated, else 1000)"
    )
    fps: float | None = setting(
        None,
        Number(0.01, 1000),
        "a camera's rate, or that at which a video or data without times was captured (default: its own, else 30)",
    )
    mirrored: bool | None = setting(
        None, Switch(), "the source's images are mirror images, as a selfie camera saves them (default: as stated)"
    )
    floor: tuple[float, ...] | None = setting(
        None, SensorPlace(), "states the floor: the sensor's meters above it, and its degrees up and left side up"
    )
    floor_from: str | None = setting(
        None, Text("TAKE", is_path=True), "uses the floor of another take, made with the sensor in the same place"
    )
    color_matrix: str | None = setting(None, Choice(tuple(MATRICES)), "overrides the video's own matrix")
    color_range: str | None = setting(None, Choice(RANGES), "overrides the video's own range")
    wait: float = setting(10.0, Number(0.1, MAX_SECONDS, "SECONDS"), "how long to wait for a live first frame")
    sync: str = setting(
        "paired", Choice(("paired", "newest")), "live: wait for each depth frame's own skeleton, or for nothing"
    )
    key: str | None = setting(
        None, Text("FILE", is_path=True), "encrypts a zenoh:// link; `kinectviz key` makes one"
    )
    skeletons: str = setting(
        "auto",
        Choice(("auto", "sensor", "model", "none")),
        "where bodies come from; auto: the source's own, else, for a live one, the pose model if it is there",
    )
    pose_model: str | None = setting(
        None, Text("PATH", is_path=True), "a folder or .task bundle to use, not what `kinectviz model fetch` keeps"
    )
    driver_library: str | None = setting(None, Text("PATH", is_path=True), "the library of the camera's maker")
    depth_size: tuple[int, int] | None = setting(None, Size(1), "a camera's depth mode (default: its usual one)")
    color_size: tuple[int, int] | None = setting(None, Size(1), "a camera's color mode (default: its usual one)")

    def sensor_streams(self) -> frozenset[Stream]:
        """Returns the streams to ask a live sensor for: the given ones, or else all but infrared."""
        return frozenset(map(Stream, self.streams or set(Stream) - {Stream.INFRARED}))
