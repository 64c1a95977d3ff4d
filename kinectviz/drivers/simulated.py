"""A simulated device, whose frames can also be had at will."""

from abc import ABC, abstractmethod

from kinectviz.drivers.device import Device
from kinectviz.formats.recording import Recording
from kinectviz.model.frames import Stream


class EndlessTake(Recording, ABC):
    """Loads any position, also past its `stamps`, and frames at equal positions belong together."""

    @abstractmethod
    def stamp(self, stream: Stream, position: int) -> int: ...


class SimulatedDevice(Device, ABC):
    take: EndlessTake
