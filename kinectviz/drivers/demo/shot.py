"""A shot is one tick of the simulated sensor. Its frame for each stream is rendered when it is asked for."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.demo.color_camera import MATRIX, PIXEL_FORMAT, RANGE, color_image
from kinectviz.drivers.demo.depth_camera import Exposure, expose, measured_depth, measured_infrared
from kinectviz.drivers.demo.figures import figure_of
from kinectviz.drivers.demo.fingers import hands_of, jittered
from kinectviz.drivers.demo.meshes import Mesh
from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.projector import depth_seen, lit
from kinectviz.drivers.demo.scenes import Scene
from kinectviz.drivers.demo.skeletons import body_of, joints_in_room
from kinectviz.model.arrays import U8Array
from kinectviz.model.bodies import Body
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frames import (
    BACKGROUND,
    BodyFrame,
    BodyIndexFrame,
    ColorFrame,
    DepthFrame,
    Frame,
    InfraredFrame,
    Stream,
)
from kinectviz.model.hands import SeenHand

RATE = 30
ARRIVAL_DELAYS_NS = {
    Stream.DEPTH: 0,
    Stream.INFRARED: 0,
    Stream.COLOR: 8 * MILLISECOND,
    Stream.BODY_INDEX: 12 * MILLISECOND,
    Stream.BODIES: 12 * MILLISECOND,
}
_COLOR_SKEW_NS = 6_250_000


def tick_ns(number: int) -> int:
    """Returns the time in nanoseconds at which the demo's simulated sensor captures frame `number`."""
    return number * SECOND // RATE


def stamp_ns(stream: Stream, number: int) -> int:
    """Returns the timestamp in nanoseconds of frame `number` in one of the demo's streams. Color is a little later
    than the other streams, as on a real Kinect.
    """
    return tick_ns(number) + (_COLOR_SKEW_NS if stream is Stream.COLOR else 0)


class Shot:
    """The frames of all the demo's streams for one point in time, each rendered on request. They share the same
    posed people and the same noise-free depth rendering.
    """

    def __init__(self, scene: Scene, number: int, mounting: Mounting) -> None:
        self.number = number
        self._scene = scene
        self._mounting = mounting
        self._people = scene.performers(number / RATE)

    def frame(self, stream: Stream, picture: U8Array | None = None) -> Frame:
        """Renders and returns one stream's frame, while the projector shows `picture` or is off. The frame's
        arrival time is counted from the start of the demo.
        """
        times = stamp_ns(stream, self.number), tick_ns(self.number) + ARRIVAL_DELAYS_NS[stream]
        match stream:
            case Stream.DEPTH:
                noise = self._scene.scenery.noise
                return DepthFrame(*times, measured_depth(self._exposure, self._rng(stream), noise))
            case Stream.INFRARED:
                return InfraredFrame(*times, measured_infrared(self._exposure, self._rng(stream)))
            case Stream.BODY_INDEX:
                return BodyIndexFrame(*times, self._exposure.body_index)
            case Stream.BODIES:
                return BodyFrame(*times, self._bodies, self._mounting.floor)
            case Stream.COLOR:
                size = CALIBRATION.color.width, CALIBRATION.color.height
                return ColorFrame(*times, *size, PIXEL_FORMAT, (self._color(picture),), MATRIX, RANGE)
            case _:
                raise ValueError(f"The demo has no {stream} stream.")

    def lights_a_body(self) -> NDArray[np.bool_]:
        """Returns an image that says whether the light of each of the projector's pixels lands on a person."""
        nearest = depth_seen(self._mounting, self._ground, self._everyone)
        return nearest < depth_seen(self._mounting, self._ground, ())

    def hands(self) -> list[SeenHand]:
        """Returns the performers' hands that are in view, with a tracker's jitter."""
        rng = self._rng(Stream.BODIES).spawn(1)[0]
        return [jittered(hand, rng) for hand in hands_of(self._mounting, self._people)]

    def _color(self, picture: U8Array | None) -> U8Array:
        """Returns the color image as YUY2 rows."""
        people = list(zip(self._figures, map(joints_in_room, self._people), strict=True))
        people.sort(key=lambda person: -self._mounting.to_camera(person[1][:1])[0, 2])
        image, millimeters = color_image(self._mounting, self._ground, people, self._extras)
        if picture is None:
            return image
        ambient, rng = self._scene.ambient, self._rng(Stream.COLOR)
        return lit(image, millimeters, self._mounting, self._ground, self._everyone, picture, ambient, rng)

    @property
    def _everyone(self) -> list[Mesh]:
        """The meshes of all people and arms, with or without a skeleton."""
        return self._figures if self._extras is None else [*self._figures, self._extras]

    @cached_property
    def _ground(self) -> Mesh | None:
        return self._scene.ground(self.number / RATE)

    @cached_property
    def _bodies(self) -> tuple[Body, ...]:
        rng = self._rng(Stream.BODIES)
        return tuple(body for person in self._people if (body := body_of(self._mounting, person, rng)))

    @cached_property
    def _figures(self) -> list[Mesh]:
        return [figure_of(person) for person in self._people]

    @cached_property
    def _extras(self) -> Mesh | None:
        return self._scene.extras(self.number / RATE)

    @cached_property
    def _exposure(self) -> Exposure:
        tracked = {body.index for body in self._bodies}
        indices = (person.role if person.role in tracked else BACKGROUND for person in self._people)
        figures = list(zip(self._figures, indices, strict=True))
        figures += [(mesh, BACKGROUND) for mesh in (self._ground, self._extras) if mesh is not None]
        return expose(self._mounting, figures)

    def _rng(self, stream: Stream) -> np.random.Generator:
        """Returns a random generator that depends only on the seed, the sensor, the frame number and the stream."""
        seed = (self._mounting.serial << 32) + self._scene.seed
        return np.random.default_rng((seed << 64) + (self.number << 8) + list(Stream).index(stream))
