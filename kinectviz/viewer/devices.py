"""Finds this machine's cameras, audio inputs and MIDI inputs for the panel's lists, off the thread that draws."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Generic, TypeVar

from kinectviz.drivers.registry import attached_cameras
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.source import SourceOptions
from kinectviz.show.inputs.listing import list_inputs
from kinectviz.util.background import in_background

_Device = TypeVar("_Device")


class DeviceSearch(Generic[_Device]):
    """A search for one kind of device. It runs in the background, and only once somebody asks for its result."""

    def __init__(self, find: Callable[[], list[_Device]]) -> None:
        self.problem: str | None = None
        """Why the last search failed, if it did."""
        self._find = find
        self._result: Future[list[_Device]] | None = None

    @property
    def is_running(self) -> bool:
        return self._result is not None and not self._result.done()

    def found(self) -> list[_Device]:
        """Returns the devices, or an empty list while the search runs. The first call starts the search."""
        self._result = self._result or in_background(self._find)
        try:
            return self._result.result() if self._result.done() else []
        except KinectVizError as error:
            self.problem = str(error)
            return []

    def restart(self) -> None:
        """Forgets a finished search, so that the next call of `found` looks again."""
        if not self.is_running:
            self._result = self.problem = None


class Devices:
    """The searches for each kind of device. `options` returns the source options to look for cameras with."""

    def __init__(self, options: Callable[[], SourceOptions]) -> None:
        self.cameras = DeviceSearch(
            lambda: list(attached_cameras(SourceOptions(driver_library=options().driver_library)))
        )
        self.audio_inputs = DeviceSearch(partial(list_inputs, "audio"))
        self.midi_inputs = DeviceSearch(partial(list_inputs, "midi"))

    @property
    def is_searching(self) -> bool:
        return any(each.is_running for each in (self.cameras, self.audio_inputs, self.midi_inputs))
