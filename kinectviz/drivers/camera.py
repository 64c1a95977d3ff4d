"""A make whose library lists its cameras: which one is meant, finding it again, and the maker's own playback."""

import os
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from kinectviz.drivers.capture_thread import CaptureThread, Flow
from kinectviz.drivers.device import DeviceStatus
from kinectviz.drivers.faults import AbsentError, DriverError, NotReadyError
from kinectviz.drivers.modes import Mode, choose_mode
from kinectviz.drivers.sensor import DeviceInfo, Sensor
from kinectviz.drivers.usb import busy
from kinectviz.model.calibration import Calibration, with_intrinsics
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Frame, Stream, anchor_of
from kinectviz.settings.source import SourceOptions

IMAGES = frozenset({Stream.DEPTH, Stream.COLOR, Stream.INFRARED})

_DIM_LIGHT = "Many cameras lower their color rate in dim light."
_USB = "USB: try another port and cable, without a hub, on a controller that nothing else uses heavily."


class Camera(Sensor[CaptureThread]):
    """A subclass gives `library_version`, `attached` and `flow`."""

    possible_streams = IMAGES
    tells_of_unplug: ClassVar[bool] = False
    """Whether its flow ends when the camera is lost, so that its list need not be asked."""
    silence_advice = "`kinectviz devices` lists what is attached, and `kinectviz doctor` gives causes."
    silence_causes: ClassVar[tuple[str, ...]] = (
        "Power: a camera with its own supply needs it. Check every plug.",
        _USB,
    )

    def __init__(self, options: SourceOptions, source: str) -> None:
        library = self.library_version(options)
        super().__init__(options, source)
        self._untold: list[str] | None = []
        self.details["library"] = library
        self._which = source.partition(":")[2]
        self.file = self._checked_file()
        """What is played, once, in place of a camera."""
        self._last_pump: CaptureThread | None = None
        self._opened_last: DeviceInfo | None = None
        self._neighbors: set[str] = set()
        """The identities of the cameras that were there beside that one."""
        if self.infrared_replaces_color and self.file is None:
            self.optional_streams -= {Stream.COLOR, Stream.INFRARED}
            if self.streams >= {Stream.COLOR, Stream.INFRARED}:
                self.go_without(Stream.COLOR, "it gives infrared in its place")

    @classmethod
    def slowness_causes(cls, stream: Stream, rate: float) -> tuple[str, ...]:
        may_be_dim = stream is Stream.COLOR and rate > 0
        return (_DIM_LIGHT, _USB) if may_be_dim else (_USB,)

    @abstractmethod
    def flow(self, unit: DeviceInfo | None) -> Flow:
        """Of this camera, or with None of `file`. Raises DriverError if a later try may succeed."""

    def go_without(self, stream: Stream, why: str) -> None:
        if stream not in self.streams:
            return
        if stream is anchor_of(self.streams):
            others = ",".join(sorted(self.streams - {stream})) or "NAME"
            raise KinectVizError(f"{self.name} gives no {stream}: {why}. To go without, use --streams {others}.")
        self.streams -= {stream}
        self.note(f"{self.name} gives no {stream}: {why}.")

    def choose_modes(self, offered: Mapping[Stream, Sequence[Mode]]) -> dict[Stream, Any]:
        """For each stream that is wanted and offered, its mode's handle. Infrared must match depth."""
        is_slow_link = re.match("(USB)?2", str(self.details.get("usb"))) is not None
        advice = " It is on a USB 2 link, and has more modes on USB 3." * is_slow_link
        chosen: dict[Stream, Mode] = {}
        for stream in [each for each in Stream if each in self.streams]:
            modes = offered[stream]
            if stream is Stream.INFRARED and (depth := chosen.get(Stream.DEPTH)):
                modes = [mode for mode in modes if (mode.size, mode.rate) == (depth.size, depth.rate)]
            if modes:
                chosen[stream] = choose_mode(modes, stream, self.options, self.name, advice)
            else:
                self.go_without(stream, "it has none")
        self.usual_rate = chosen[anchor_of(chosen)].rate
        return {stream: mode.handle for stream, mode in chosen.items()}

    def note(self, message: str) -> None:
        """Told once, and only when it is opened: a camera may be made just to learn its streams."""
        if self._untold is not None:
            self._untold.append(message)
        elif message not in self.notes:
            super().note(message)

    def open(self) -> None:
        super().open()
        untold, self._untold = self._untold, None
        for message in untold or ():
            self.note(message)
        if self.file is not None:
            try:
                self._connection = CaptureThread(self._as_asked(self.flow(None)), lambda: True, is_file=True)
            except DriverError as error:
                raise self._unplayable(error) from error

    def connect(self) -> CaptureThread:
        try:
            self._last_pump = self._connect()
        except NotReadyError as error:
            if self._last_pump is not None and self._last_pump.is_stuck and str(error).startswith(busy(self.title)):
                raise NotReadyError(
                    f"the {self.title}'s library has hung, and still holds it. Plug it in again"
                ) from error
            raise
        return self._last_pump

    def _connect(self) -> CaptureThread:
        try:
            units = self.attached(self.options)
            unit = self._choose(units)
            pump = CaptureThread(
                self._as_asked(self.flow(unit)), lambda: self.tells_of_unplug or self._is_listed(unit)
            )
        except NotReadyError:
            raise
        except DriverError as error:
            raise NotReadyError(self.usb.explain(self.title, str(error))) from error
        except KinectVizError as error:
            if self._opened_last is None:
                raise
            raise NotReadyError(str(error).rstrip(".")) from error  # a show outlives a replug into a slower port
        self._opened_last = replace(unit, address=None)  # which may be the library's own handle
        self._neighbors = {each.identity for each in units if each is not unit}
        self.details |= {"model": unit.model, "serial": unit.serial}
        return pump

    def calibrate(self, connection: CaptureThread, now: int) -> Calibration | None:
        return connection.calibration or self.calibration

    def poll(self) -> list[Frame]:
        if self.file is None or self._connection is None:
            return super().poll()
        try:
            frames = list(self._connection.read())
        except DriverError as error:
            raise self._unplayable(error) from error
        self.calibration, self.ended = self._connection.calibration, self._connection.is_over
        if self.ended and self.calibration is None:
            raise self._unplayable("it holds no frames")
        self.status = DeviceStatus(not self.ended, "ended" * self.ended)
        return frames

    def _unplayable(self, why: object) -> KinectVizError:
        return KinectVizError(f"Cannot play {self.file}: {why}. Check that it is a whole {self.title} recording.")

    def _checked_file(self) -> Path | None:
        path = self.file_named(self._which)
        if path is None and self.plays and Path(self._which).suffix and os.path.isfile(self._which):  # noqa: PTH113
            raise KinectVizError(
                f"{self.title} plays only {' and '.join(self.plays)} files. Give {self._which} as it is."
            )
        if path is not None and not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a long name
            raise KinectVizError(f"There is no file {path}. Check the name and the folder.")
        return path

    def _choose(self, units: Sequence[DeviceInfo]) -> DeviceInfo:
        """After an unplug: the same camera or a new one, but never one that was there beside it all along."""
        is_named = bool(self._which) and not re.fullmatch("[0-9]{1,2}", self._which)
        fitting = [unit for unit in units if not is_named or self._which in (unit.serial, unit.model)]
        if (last := self._opened_last) and last.identity not in self._neighbors:
            fitting = [unit for unit in fitting if unit.identity not in self._neighbors]
            fitting.sort(key=lambda unit: (unit.identity != last.identity, unit.model != last.model))
        elif not is_named:
            fitting = [unit for unit in units if unit.index == int(self._which or 0)]
        if fitting:
            return fitting[0]
        others = ", ".join(f"{unit.index} ({unit.serial or unit.model})" for unit in units)
        only_others = f"there is no {self.name}, only {others}" if others and self._opened_last is None else ""
        raise AbsentError(self.usb.trouble(self.title) or only_others)

    def _is_listed(self, unit: DeviceInfo) -> bool:
        return any(each.identity == unit.identity for each in self.attached(self.options))

    def _as_asked(self, flow: Flow) -> Flow:
        """With the user's overrides, and without the streams that were switched on only for the others' sake."""
        overrides = {"matrix": self.options.color_matrix, "color_range": self.options.color_range}
        coding: dict[str, Any] = {name: value for name, value in overrides.items() if value}
        with closing(flow):
            for item in flow:
                if isinstance(item, Calibration):
                    yield with_intrinsics(item, self.options.intrinsics)
                elif item is None or item.stream not in self.streams:
                    yield None
                else:
                    yield replace(item, **coding) if coding and isinstance(item, ColorFrame) else item
