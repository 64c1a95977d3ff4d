"""Defines what is found in depth alone, without skeletons: people as blobs on a floor, and touches on a surface."""

from dataclasses import dataclass

from kinectviz.model.arrays import F32Array
from kinectviz.model.pickling import ReadOnlyFields

MAX_BLOBS = 64
MAX_TOUCHES = 64


@dataclass(frozen=True, eq=False)
class Blob(ReadOnlyFields):
    """A person who was found as a shape that stands on the floor, without a skeleton."""

    id: int
    """The person's number, which is the same for as long as they stay in view."""
    top: F32Array
    """The (3,) top of the head, in meters in camera space."""
    floor_position: F32Array
    """The (2,) place on the floor under `top`, in meters: floor space's X and Z, from the spot under the sensor."""
    height: float
    """How far `top` is above the floor, in meters."""
    area: float
    """How much floor the person covers when seen from above, in square meters."""
    velocity: F32Array
    """The (2,) velocity of `floor_position`, in meters per second."""
    age: float = 0.0
    """How many seconds ago the person came into view."""

    def __repr__(self) -> str:
        x, z = self.floor_position
        return f"<Blob {self.id} at {x:.2f}, {z:.2f}: {self.height:.2f} m tall>"


@dataclass(frozen=True, eq=False)
class Touch(ReadOnlyFields):
    """A palm or a foot that lies on a wall, a table or the floor."""

    id: int
    """The touch's number, which is the same until the palm or foot is lifted."""
    position: F32Array
    """The (2,) place on the surface, from 0 to 1, measured from its top left corner."""
    point: F32Array
    """The (3,) place of the touch, in meters in camera space."""
    area: float
    """The size of the touch, in square meters."""
    age: float = 0.0
    """How many seconds ago the touch began."""

    def __repr__(self) -> str:
        x, y = self.position
        return f"<Touch {self.id} at {x:.3f}, {y:.3f}>"
