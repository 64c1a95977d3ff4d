"""Keeps a `Driver` running: it chooses the device, reconnects after an unplug or a stall, and explains silences."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from typing import Any

from kinectviz.drivers.capture_thread import CaptureThread
from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.drivers.driver import DeviceInfo, Driver, Frames, UrlDriver
from kinectviz.drivers.faults import AbsentError, DriverError, NotReadyError
from kinectviz.drivers.stamp_check import StampCheck
from kinectviz.drivers.usb import busy
from kinectviz.drivers.watchdog import Watchdog
from kinectviz.model.calibration import Calibration, with_intrinsics
from kinectviz.model.clock import SECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Frame, Stream, anchor_of
from kinectviz.model.provenance import Provenance
from kinectviz.settings.plugins import naming_plugin

FRAMES_HELD = 7
"""How many frames of each of a camera's streams are kept until its first calibration is known."""

_CHECK_NS = SECOND // 10
_FAILED_START_RETRY_NS = 2 * SECOND
_LIST_AGAIN_NS = SECOND // 2
_MUTE_NS = 3 * SECOND
"""How long a stream may be silent before it counts as missing."""


class Supervisor(Device):
    """Wraps any driver as a `Device`: it reads the driver's frames on a background thread, and reconnects when that
    fails.

    It also watches a camera for silence, since most libraries report no error at an unplug. A driver that reads a
    URL has timeouts of its own. A recording that a camera maker's library plays is never reopened, so any failure
    ends it.
    """

    def __init__(self, driver: Driver, clock: Callable[[], int] = now_ns) -> None:
        self.driver = driver
        provenance = driver.provenance
        super().__init__(driver.name)
        self.provenance = provenance
        self.notes = driver.notes
        self.details = driver.details
        self._copy_driver_state()
        self._now = clock
        self._faults = driver.faults
        self._anchor = anchor_of(driver.streams)
        self._held = {stream: deque[Frame](maxlen=FRAMES_HELD) for stream in Stream if stream in driver.streams}
        self._stamps = StampCheck(self._anchor, driver.faults, driver.advice_on_times())
        self._watchdog = Watchdog(driver.title, clock())
        self._chooser = _DeviceChooser(driver)
        self._capture: CaptureThread | None = None
        self._last_capture: CaptureThread | None = None
        self._not_ready: str | None = None
        """Why the last try to connect found the device not ready. It is empty if the device is simply absent."""
        self._next_check_ns = 0
        self._next_listing_ns = 0
        self._heard_ns: dict[Stream, int] = {}

    @property
    def provenance(self) -> Provenance:
        """The driver's record of where its frames come from and what was guessed about them. Both the driver and
        the code that uses this device may add to it.
        """
        return self.driver.provenance

    @provenance.setter
    def provenance(self, provenance: Provenance) -> None:
        self.driver.provenance = provenance

    def open(self) -> None:
        with _naming(self.driver):
            self.driver.open()
        if self._is_finite:
            with self._handling_stream_errors():
                self._capture = self.connect()
        self._copy_driver_state()

    def poll(self) -> list[Frame]:
        frames = self._poll_finite() if self._is_finite else self._poll_camera()
        self._copy_driver_state()
        return frames

    def close(self) -> None:
        try:
            self._disconnect()
        finally:
            with _naming(self.driver):
                self.driver.close()

    def connect(self) -> CaptureThread:
        """Opens the device, and returns the running thread that captures its frames. Raises DriverError for a
        failure that a later try may get past.
        """
        driver = self.driver
        try:
            with _naming(driver):
                capture = self._start_capture()
        except DriverError as error:
            if self._is_finite:
                raise
            raise self._explained(error) from error.__cause__
        except KinectVizError as error:
            if self._chooser.last is None:
                raise
            raise NotReadyError(str(error).rstrip(".")) from error  # a show outlives a replug into a slower port
        self._last_capture = capture
        self._next_listing_ns = self._now() + SECOND
        return capture

    @property
    def _is_finite(self) -> bool:
        """Whether the source is a file or a URL, which is over when the driver stops yielding frames. For a camera,
        that would mean that it has been lost.
        """
        return self.driver.file is not None or isinstance(self.driver, UrlDriver)

    def _start_capture(self) -> CaptureThread:
        """Chooses the camera, if the driver lists any, and returns a new thread that runs the driver's `frames`."""
        driver = self.driver
        if not driver.lists_devices or driver.file is not None:
            return CaptureThread(driver, _as_requested(driver, driver.frames(None)))
        listed = driver.discover(driver.options)
        device = self._chooser.choose(listed)
        capture = CaptureThread(driver, _as_requested(driver, driver.frames(device)))
        self._chooser.remember(device, listed)
        self.details |= {"model": device.model, "serial": device.serial}
        return capture

    def _copy_driver_state(self) -> None:
        """Copies the driver's streams, its advice for when no frames come, and its network delay to this device.
        The driver may change them at any time on its own thread, while the copies change only between polls.
        """
        self.streams = self.driver.streams
        self.optional_streams = self.driver.optional_streams
        self.silence_advice = self.driver.silence_advice
        self.transit_ns = self.driver.transit_ns

    def _explained(self, error: DriverError) -> DriverError:
        """Returns the error to raise for a camera that failed to open, with the likely cause and remedy in its
        message.
        """
        title = self.driver.title
        explained = error if isinstance(error, NotReadyError) else self.driver.explain_failure(error)
        if self._last_capture and self._last_capture.is_stuck and str(explained).startswith(busy(title)):
            return NotReadyError(f"the {title}'s library has hung, and still holds it. Plug it in again")
        return explained

    def _poll_finite(self) -> list[Frame]:
        """Returns the new frames of a URL or a played file, and connects again first if that is due."""
        driver = self.driver
        frames: list[Frame] = []
        with self._handling_stream_errors():
            if self._capture is None and self._now() >= self._next_check_ns:
                self._capture = self.connect()
            if self._capture is not None:
                frames = self._capture.read()
                self.calibration = self._capture.calibration or self.calibration
                self.ended = self._capture.is_over
        if self.ended and self.calibration is None and driver.file is not None:
            raise self._unplayable("it holds no frames")
        if self.ended:
            self.status = DeviceStatus(False, "ended")
        else:
            self.status = driver.status if isinstance(driver, UrlDriver) else DeviceStatus(True, "")
        return frames

    @contextmanager
    def _handling_stream_errors(self) -> Iterator[None]:
        """Catches a DriverError inside the block. If the source is a URL, it disconnects and schedules a
        reconnection. If the source is a file, it raises KinectVizError.
        """
        try:
            yield
        except DriverError as error:
            if not isinstance(self.driver, UrlDriver):
                raise self._unplayable(error) from error
            self.status = self.driver.status = DeviceStatus(False, str(error))
            self._disconnect()
            self._next_check_ns = self._now() + to_ns(self.driver.retry_seconds)

    def _unplayable(self, why: object) -> KinectVizError:
        file = self.driver.file
        title = self.driver.title
        return KinectVizError(f"Cannot play {file}: {why}. Check that it is a whole {title} recording.")

    def _poll_camera(self) -> list[Frame]:
        """Returns a camera's new frames, or none until its calibration is known. It also updates the status, and
        reopens a camera that is lost or has stalled.
        """
        if self._capture is not None:
            self._read_camera(self._capture)
        now = self._now()
        if self._watchdog.is_flowing(now):
            self._report_flow(now)
        elif now >= self._next_check_ns:
            self._mend_silence(now)
        if self.calibration is None:
            return []
        return [held.popleft() for held in self._held.values() for _ in range(len(held))]

    def _read_camera(self, capture: CaptureThread) -> None:
        with self._faults.surviving():
            for frame in capture.read():
                self._heard_ns[frame.stream] = frame.arrival_ns
                if frame.stream is self._anchor:
                    self._watchdog.heard(frame.arrival_ns)
                    self._faults.last_error = ""
                if (checked := self._stamps.checked(frame)) is not None:
                    self._held[frame.stream].append(checked)
        if self._watchdog.is_flowing(self._now()):
            self.calibration = capture.calibration or self.calibration
        # The first reads are slow. Begin a frame later rather than with a set whose bodies were missed.
        anchors = self._held[self._anchor]
        while self.calibration is None and anchors and anchors[0].arrival_ns <= capture.stalled_ns:
            anchors.popleft()

    def _heard_lately(self, now: int) -> list[Stream]:
        return [stream for stream, heard_ns in self._heard_ns.items() if now - heard_ns <= _MUTE_NS]

    def _report_flow(self, now: int) -> None:
        """Sets the status of a camera whose frames are coming, and warns of streams that are missing."""
        is_ready = self.calibration is not None
        self.status = DeviceStatus(is_ready, "" if is_ready else f"reading the {self.driver.title}'s calibration")
        if self._watchdog.flowing_for(now) > _MUTE_NS:
            # No restart for these: the other streams work, and a clip that the maker's tools play may lack one.
            for stream in sorted(self.driver.streams.difference(self._heard_lately(now))):
                self._faults.tell(f"sends {self._anchor}, but no {stream}. `kinectviz doctor` lists causes.")

    def _mend_silence(self, now: int) -> None:
        """Closes a camera that is lost or has stalled, tries to open it again, and sets the status."""
        self._next_check_ns = now + _CHECK_NS
        if self._capture is not None:
            is_lost = False
            with self._faults.surviving(), _naming(self.driver, DriverError):
                is_lost = self._capture.is_over or self._has_left_the_list(now)
            with _naming(self.driver):
                self._watchdog.silent(self._capture.is_running and self.driver.is_available(), now)
            if is_lost or self._watchdog.wants_restart(now):
                self._disconnect()
        if self._capture is None:
            self._try_to_connect()
        self.status = DeviceStatus(False, self._explain_silence(now))

    def _has_left_the_list(self, now: int) -> bool:
        """Returns whether the library no longer lists the open camera. It asks seldom, since that may be slow."""
        opened = self._chooser.last
        if opened is None or self.driver.detects_unplug or now < self._next_listing_ns:
            return False
        self._next_listing_ns = now + _LIST_AGAIN_NS
        return all(each.identity != opened.identity for each in self.driver.discover(self.driver.options))

    def _try_to_connect(self) -> None:
        self._not_ready = None
        with self._faults.surviving():
            try:
                self._capture = self.connect()
            except NotReadyError as error:
                self._not_ready = str(error)
        now = self._now()
        self._watchdog.restarted(now)
        if self._capture is None:
            has_failed = self._not_ready is None
            self._next_check_ns = now + (_FAILED_START_RETRY_NS if has_failed else to_ns(self.driver.retry_seconds))

    def _explain_silence(self, now: int) -> str:
        """Returns why a camera sends no frames, for the status line."""
        title = self.driver.title
        error = self._faults.last_error
        heard = self._heard_lately(now)
        if self._not_ready is not None:
            return self._not_ready or self._watchdog.explanation(now)
        if self._capture is None:
            return f"the {title} runtime does not start: {error}"
        anchor_heard_ns = self._heard_ns.get(self._anchor)
        if heard and (anchor_heard_ns is None or now - anchor_heard_ns > 2 * _MUTE_NS):
            why = f"the {title} sends no {self._anchor}; to go without, use --streams {','.join(heard)}"
        else:
            why = self._watchdog.explanation(now)
        return f"{why}; {error}" if error else why

    def _disconnect(self) -> None:
        capture, self._capture = self._capture, None
        if capture is None:
            return
        try:
            capture.close()
        except DriverError as error:
            if not isinstance(self.driver, UrlDriver):  # a link that fails while it is closed is no news
                self._faults.report(error)


class _DeviceChooser:
    """Picks the camera that the user named, by index, serial or model, from the list of attached ones. It finds
    that camera again after an unplug.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._which = driver.name.partition(":")[2]
        self.last: DeviceInfo | None = None
        """The camera that was opened last."""
        self._neighbors: set[str] = set()
        """The identities of the other cameras that were attached then."""

    def choose(self, listed: Sequence[DeviceInfo]) -> DeviceInfo:
        """Returns the camera to open, or raises AbsentError. After an unplug it is the same camera or a newly
        attached one, but never another that was already attached.
        """
        is_named = bool(self._which) and not re.fullmatch("[0-9]{1,2}", self._which)
        fitting = [each for each in listed if not is_named or self._which in (each.serial, each.model)]
        if (last := self.last) and last.identity not in self._neighbors:
            fitting = [each for each in fitting if each.identity not in self._neighbors]
            fitting.sort(key=lambda each: (each.identity != last.identity, each.model != last.model))
        elif not is_named:
            fitting = [each for each in listed if each.index == int(self._which or 0)]
        if fitting:
            return fitting[0]
        others = ", ".join(f"{each.index} ({each.serial or each.model})" for each in listed)
        only_others = f"there is no {self._driver.name}, only {others}" if others and last is None else ""
        raise AbsentError(self._driver.usb.trouble(self._driver.title) or only_others)

    def remember(self, opened: DeviceInfo, listed: Sequence[DeviceInfo]) -> None:
        """Records which camera was opened and which others were attached then, so that `choose` does not switch to
        one of those others after an unplug.
        """
        self.last = replace(opened, address=None)  # the address may be the library's own handle
        self._neighbors = {each.identity for each in listed if each is not opened}


def _naming(driver: Driver, kind: type[Exception] = KinectVizError) -> AbstractContextManager[None]:
    """Returns a context in which a third-party driver's unexpected exception becomes a `kind` that names it."""
    return naming_plugin(type(driver).__module__, kind, expected=(DriverError,))


def _naming_plugins(driver: Driver, frames: Frames) -> Frames:
    """Passes on what a driver yields, and turns an unexpected exception from a third-party driver into an error
    that names its plug-in.

    Before the first yield the error is final. After that it counts as a lost camera, which is opened again.
    """
    kind: type[Exception] = KinectVizError
    try:
        with closing(frames):
            for item in frames:
                if not (item is None or isinstance(item, Frame | Calibration)):
                    raise TypeError(
                        f"`frames` must yield a frame, a Calibration or None, not {type(item).__name__}"
                    )
                kind = DriverError
                yield item
    except Exception:
        with _naming(driver, kind):
            raise


def _as_requested(driver: Driver, frames: Frames) -> Frames:
    """Passes on what a driver yields, with the user's overrides of the lens and the color coding applied. A frame
    of an unwanted stream, which may be on only because another stream needs it, becomes None.
    """
    options = driver.options
    intrinsics = None if driver.applies_overrides else options.intrinsics
    overrides = {"matrix": options.color_matrix, "color_range": options.color_range}
    coding: dict[str, Any] = {name: value for name, value in overrides.items() if value}
    with closing(_naming_plugins(driver, frames)) as items:
        for item in items:
            if isinstance(item, Calibration):
                yield with_intrinsics(item, intrinsics)
            elif item is None or item.stream not in driver.streams:
                yield None
            elif coding and isinstance(item, ColorFrame) and not driver.applies_overrides:
                yield replace(item, **coding)
            else:
                yield item
