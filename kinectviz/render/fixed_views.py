"""The fixed views line the picture up with the room: straight down onto a surface, or out of a projector's lens."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import moved, rigid
from kinectviz.model.projector import Projector
from kinectviz.model.surface import UNIT_SQUARE, Surface, homography
from kinectviz.render.framing import as_mat4

EYE_HEIGHT = 2.4
"""The meters above a surface from which it is viewed: over a raised hand, and under a low ceiling."""
_PICTURE_CORNERS = UNIT_SQUARE * (1, -1) + (0, 1)
"""The picture's corners, clockwise from the top left, as fractions from its bottom left."""


@dataclass(frozen=True, eq=False)
class FixedView:
    """A view of the cloud whose projection comes from the room, and not from the orbiting camera.

    A point's ray is its x and y in eye space, divided by its z, or by `flat_distance` if that is not 0.
    """

    eye_from_camera: glm.mat4
    place_from_ray: F64Array
    """The 3x3 homography from a ray to its place in the pane, in fractions from the bottom left."""
    flat_distance: float = 0.0
    """The meters from the eye to the surface in a view without perspective, or 0 in a view with perspective."""
    aspect: float | None = None
    """The width over the height that the view keeps, centered in its pane, or None if it fills any pane."""
    surface: Surface | None = None
    """The surface that the view looks straight down onto, or None in a projector's view."""


@lru_cache(maxsize=4)
def view_from_above(surface: Surface, mirror: bool) -> FixedView:
    """Returns the view straight down onto a surface, without perspective. `mirror` swaps its left and right.

    A surface that was given fills the pane from corner to corner. One that was found keeps its proportions.
    """
    normal = surface.plane[:3]
    right, up = surface.axes
    axes = np.array([-right if mirror else right, up, -normal])
    eye_from_camera = rigid(axes, -axes @ (surface.point_at((0.5, 0.5)) + EYE_HEIGHT * normal))
    rays = moved(surface.corners, eye_from_camera)[:, :2] / EYE_HEIGHT
    places = _PICTURE_CORNERS * (-1, 1) + (1, 0) if mirror else _PICTURE_CORNERS
    aspect = surface.size[0] / surface.size[1] if surface.is_found else None
    return FixedView(as_mat4(eye_from_camera), homography(rays, places), EYE_HEIGHT, aspect, surface)


@lru_cache(maxsize=4)
def view_from_projector(projector: Projector, picture_from_screen: tuple[float, ...]) -> FixedView:
    """Returns the view in which each point is drawn at the pixel of the projector that lights it.

    `picture_from_screen` holds the nine numbers of the flips and the turn that the finished picture gets. The view
    undoes them, so that they turn text and images but leave light where it belongs.
    """
    lens = projector.lens
    eye_from_camera = np.diag([lens.column_sign, 1, 1, 1]) @ projector.projector_from_camera
    screen_from_ray = [
        (lens.fx / lens.width, 0, (lens.cx + 0.5) / lens.width),
        (0, lens.fy / lens.height, 1 - (lens.cy + 0.5) / lens.height),
        (0, 0, 1),
    ]
    return FixedView(as_mat4(eye_from_camera), np.reshape(picture_from_screen, (3, 3)) @ screen_from_ray)
