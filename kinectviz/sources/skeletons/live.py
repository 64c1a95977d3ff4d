"""A device with the pose model's bodies, which come a little after their images, as a sensor's own do."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from kinectviz.drivers.device import Device
from kinectviz.drivers.simulated import SimulatedDevice
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.skeletons.inputs import (
    ESTIMATED,
    PICTURES,
    assumed_without_depth,
    note_estimated,
    seen_in_color,
)
from kinectviz.sources.synchronizer import FrameSynchronizer

if TYPE_CHECKING:
    from kinectviz.sources.skeletons.worker import Worker
    from kinectviz.tracking.pose.networks import Networks


class EstimatingDevice(Device):
    """It only passes frames on while the device has bodies of its own, which some know only once connected."""

    def __init__(
        self, device: Device, wanted: frozenset[Stream], networks: "Callable[[], Networks | None]"
    ) -> None:
        super().__init__(device.name)
        self.notes, self.details = device.notes, device.details
        self._device, self._wanted, self._get_networks = device, wanted, networks
        self._networks: Networks | None = None
        self._worker: Worker | None = None
        self._raw: list[Frame] = []
        # The assembly mends stamps, and images must have the same ones as their bodies.
        self._assembly = FrameSynchronizer(device.streams & PICTURES or PICTURES, lambda frames: frames)
        self._assembly.frame_listeners = (lambda frame, _: self._raw.append(frame),)
        self._followed: object = None
        self._follow_device()

    def open(self) -> None:
        self._device.open()
        self._follow_device()

    def poll(self) -> list[Frame]:
        polled_at_ns, frames = now_ns(), self._device.poll()
        self._follow_device()
        if self._networks and self._worker and self.calibration:
            time_ns = polled_at_ns + SECOND * self._device.ended - self.transit_ns
            frames = self._with_estimates(frames, self._worker, self.calibration, time_ns)
        self.ended = self._device.ended and (self._worker is None or self._worker.is_idle)
        return frames

    def close(self) -> None:
        with ExitStack() as parts:
            parts.callback(self._device.close)
            if self._worker is not None:
                self._worker.close()

    def _follow_device(self) -> None:
        device = self._device
        self.status, self.silence_advice, self.transit_ns = device.status, device.silence_advice, device.transit_ns
        if (state := (device.streams, device.provenance, device.calibration)) == self._followed:
            return
        self._followed = state
        needs_bodies = Stream.BODIES not in device.streams and PICTURES & device.streams
        self._networks = self._get_networks() if needs_bodies else None
        self.streams, self.optional_streams = device.streams, device.optional_streams
        self.provenance, self.calibration = device.provenance, device.calibration
        if self._networks is None:
            return
        self.streams = (device.streams | ESTIMATED) & self._wanted
        self.provenance = replace(device.provenance, bodies_from="model")
        if self._worker is None:
            self._begin(self._networks)
        if Stream.DEPTH not in device.streams:
            knows_optics = Stream.DEPTH in device.optional_streams
            self.calibration = device.calibration and seen_in_color(device.calibration, knows_optics)
            for what, sentence in assumed_without_depth(device.calibration, knows_optics).items():
                if sentence in self.notes:  # said already, before the device last changed
                    self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: sentence})
                else:
                    self.assume(what, sentence)

    def _begin(self, networks: "Networks") -> None:
        from kinectviz.sources.skeletons.worker import Worker
        from kinectviz.tracking.pose.estimator import Estimator

        self._worker = Worker(Estimator(networks))
        note_estimated(self)

    def _with_estimates(
        self, frames: list[Frame], worker: "Worker", calibration: Calibration, time_ns: int
    ) -> list[Frame]:
        self._assembly.expect(self._device.streams & PICTURES)
        has_depth = Stream.DEPTH in self._device.streams
        pictures = [frame for frame in frames if frame.stream in PICTURES]
        for each in self._assembly.advance(pictures, calibration, time_ns):
            worker.offer(each, now_ns())
        # Without depth it is bodies that lead the sets, so color waits for them here.
        ready = [*(self._raw if has_depth else ()), *(frame for frame in frames if frame.stream not in PICTURES)]
        self._raw.clear()
        for source, made in worker.results(now_ns()):
            ready += [*source.parts.values(), *(made if _fits(source, calibration) else ())]
        return [frame for frame in ready if frame.stream in self.streams]


class SimulatedEstimatingDevice(EstimatingDevice, SimulatedDevice):
    _device: SimulatedDevice

    def __init__(
        self, device: Device, wanted: frozenset[Stream], networks: "Callable[[], Networks | None]"
    ) -> None:
        from kinectviz.sources.skeletons.stored import EndlessEstimatedTake

        super().__init__(device, wanted, networks)
        assert self._networks is not None
        self.take = EndlessEstimatedTake(self._device.take, device.streams & PICTURES, self._networks)
        self.take.stamps = {stream: stamps for stream, stamps in self.take.stamps.items() if stream in wanted}

    def open(self) -> None:
        self._device.began_ns = self.began_ns
        super().open()


def _fits(frames: FrameSet, calibration: Calibration) -> bool:
    """A camera may come back at another size while the model is at work."""
    return frames.calibration.depth == calibration.depth
