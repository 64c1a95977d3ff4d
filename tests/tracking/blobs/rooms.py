"""Ray-casts small rooms of boxes and ellipsoids. It shares no code with the demo, so that the two check each
other.
"""

import json

import numpy as np
from PIL import Image

from kinectviz import FrameSet
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.ground_stages import GroundStages

WIDTH, HEIGHT, FOCAL = 256, 212, 182.0
INTRINSICS = FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2
CALIBRATION = FrameSet.from_arrays(
    np.ones((HEIGHT, WIDTH), "u2"), intrinsics=INTRINSICS, mirrored=False
).calibration
ABOVE, SLANT, LEVEL = (3.5, -90, 0), (2.8, -40, -3), (1.1, 0, -3)
"""Sensors, each as its height, its tilt and its Z. The middle of the room is at X = Z = 0."""


def box(x0, x1, y0, y1, z0, z1):
    return [("box", np.array([x0, y0, z0]), np.array([x1, y1, z1]))]


def ellipsoid(center, radii):
    return [("ellipsoid", np.array(center), np.array(radii))]


def person(x, z, height=1.75, arms="down"):
    size = height / 1.75
    arm = {
        "down": ((0.23, 1.13, 0), (0.045, 0.36, 0.045)),
        "up": ((0.24, 1.76, 0), (0.045, 0.38, 0.045)),
        "out": ((0.5, 1.4, 0), (0.38, 0.045, 0.045)),
    }[arms]
    parts = [
        ((0, 1.63, 0), (0.08, 0.12, 0.1)),
        ((0, 1.2, 0), (0.18, 0.36, 0.12)),
        ((0, 1.4, 0), (0.23, 0.08, 0.08)),
    ]
    for side in (-1, 1):
        parts += [((0.09 * side, 0.55, 0), (0.08, 0.55, 0.08)), (np.multiply(arm[0], (side, 1, 1)), arm[1])]
    return [
        each for at, radii in parts for each in ellipsoid(size * np.array(at) + (x, 0, z), size * np.array(radii))
    ]


def table(x, z):
    return box(x - 0.6, x + 0.6, 0.7, 0.75, z - 0.4, z + 0.4)


def chair(x, z):
    return box(x - 0.22, x + 0.22, 0.05, 0.46, z - 0.22, z + 0.22) + box(
        x - 0.22, x + 0.22, 0.4, 0.95, z + 0.2, z + 0.25
    )


def door_frame(x, z):
    posts = [box(x + side - 0.06, x + side + 0.06, 0, 2.05, z - 0.08, z + 0.08)[0] for side in (-0.45, 0.45)]
    return posts + box(x - 0.5, x + 0.5, 2.0, 2.1, z - 0.08, z + 0.08)


WALLS = box(-9, 9, 0, 4, 1.6, 1.7) + box(2.1, 2.2, 0, 4, -9, 9) + box(-2.2, -2.1, 0, 4, -9, 9)
FURNITURE = (
    table(1.2, 1.0)
    + chair(-1.2, 0.1)
    + door_frame(-1.1, 1.1)
    + box(1.0, 1.35, 0, 1.2, -0.4, -0.05)  # a plinth
    + box(-1.0, -0.6, 0, 1.8, -0.9, -0.85)  # a sign
)


def depth_of(things, sensor=ABOVE, seed=0, x=0.0):
    """Returns the noisy depth image of things that stand on an endless floor."""
    height, tilt, z = sensor
    cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    rays = np.dstack([CALIBRATION.rays, np.ones((HEIGHT, WIDTH))]).reshape(-1, 3)
    rays = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ rays.T
    origin = np.array([[x], [height], [z]])
    with np.errstate(all="ignore"):
        depth = np.where(rays[1] < 0, -height / rays[1], np.inf)
        for kind, first, second in things:
            first, second = first[:, None], second[:, None]
            if kind == "box":
                one, other = (first - origin) / rays, (second - origin) / rays
                enter, leave = np.minimum(one, other).max(axis=0), np.maximum(one, other).min(axis=0)
                hit = np.where(enter < leave, enter, np.nan)
            else:
                start, way = (origin - first) / second, rays / second
                a, b = (way * way).sum(axis=0), start[:, 0] @ way
                hit = (-b - np.sqrt(b * b - a * ((start**2).sum() - 1))) / a
            depth = np.where((hit > 0) & (hit < depth), hit, depth)
    depth = np.where(depth < 8, depth, 0) * (1 + 0.002 * np.random.default_rng(seed).standard_normal(depth.shape))
    return (1000 * depth).astype(np.uint16).reshape(HEIGHT, WIDTH)


def frames_of(depth, time=0.0):
    return FrameSet.from_arrays(depth, calibration=CALIBRATION, time=time)


def live_stage(**options):
    """Returns the stages for blobs and the surface, as a live sensor has them."""
    tracking = TrackingOptions(**{"blobs": True, **options})
    return GroundStages(None, is_floor_given=False).new_stage(lambda: tracking)


def followed(scenes, sensor=ABOVE, rate=30, **options):
    """Returns the staged frame sets of a list of things for each frame."""
    stage = live_stage(**options)
    return [stage(frames_of(depth_of(things, sensor, n), n / rate)) for n, things in enumerate(scenes)]


def take_of(folder, scenes, sensor=ABOVE, x=0.0):
    """Writes a list of things for each frame as a folder of depth images, and returns the folder."""
    (folder / "depth").mkdir(parents=True)
    for number, things in enumerate(scenes):
        Image.fromarray(depth_of(things, sensor, number, x)).save(folder / "depth" / f"{number:04}.png")
    fx, fy, cx, cy = INTRINSICS
    lens = {"width": WIDTH, "height": HEIGHT, "intrinsic_matrix": [fx, 0, 0, 0, fy, 0, cx, cy, 1]}
    (folder / "intrinsic.json").write_text(json.dumps(lens))
    return folder
