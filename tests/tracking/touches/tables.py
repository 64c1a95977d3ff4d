"""Renders tables with hands of simple shapes, which owe nothing to the demo, and adds made-up or real noise.

Table space has X to the right, Y away and Z up, in meters from the spot that the sensor is aimed at.
"""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

import kinectviz
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.ground_stages import GroundStages
from kinectviz.tracking.touches.masks import counts_around, dilated

RATE = 30
LEARNED = 15
"""How many frames of a live source pass before it surely gives touches."""


def solid(center, size, heading=0.0, climb=0.0, is_round=False):
    """Returns a box or an ellipsoid. It lies along Y, turned by `heading`, with its near end up by `climb`."""
    along = np.array([-np.sin(heading) * np.cos(climb), np.cos(heading) * np.cos(climb), -np.sin(climb)])
    across = np.array([np.cos(heading), np.sin(heading), 0])
    return np.array(center), np.array([across, along, np.cross(across, along)]), np.array(size) / 2, is_round


def hand(x, y, thickness=0.025, gap=0.0, heading=0.0, arm=25, is_round=False, size=(0.09, 0.12)):
    """Returns the solids of a palm at (x, y), and of a forearm that climbs by `arm` degrees, if given."""
    if is_round:
        palm = solid((x, y, gap), (1.15 * size[0], 1.15 * size[1], 2 * thickness), heading, is_round=True)
    else:
        palm = solid((x, y, gap + thickness / 2), (*size, thickness), heading)
    if arm is None:
        return [palm]
    along = solid((0, 0, 0), size, heading, np.radians(arm))[1][1]
    wrist = palm[0] - palm[1][1] * (size[1] / 2 - 0.005)
    wrist[2] = gap + thickness - 0.02
    return [palm, solid(wrist - 0.5 * along, (0.06, 1.0, 0.04), heading, np.radians(arm))]


@dataclass(frozen=True)
class Table:
    """A table 1.4 by 1 m and 0.75 m high, seen from `distance` at `tilt` degrees from straight on."""

    distance: float = 1.2
    tilt: float = 20
    unevenness: float = 0.0
    size: tuple = (256, 212)
    focal: float = 182.5
    half_top: tuple = (0.7, 0.5)

    @cached_property
    def axes(self):
        """The rows are camera space's X (left), Y (up) and Z (ahead) in table space."""
        sine, cosine = np.sin(np.radians(self.tilt)), np.cos(np.radians(self.tilt))
        return np.array([(-1, 0, 0), (0, cosine, sine), (0, sine, -cosine)])

    @cached_property
    def origin(self):
        return -self.distance * self.axes[2]

    @cached_property
    def rays(self):
        columns, rows = np.meshgrid(*((np.arange(side) - (side - 1) / 2) / self.focal for side in self.size))
        return np.dstack([-columns, -rows, np.ones(rows.shape)]) @ self.axes

    @cached_property
    def bare(self):
        descent = np.maximum(-self.rays[..., 2], 1e-3)
        x, y, _ = np.moveaxis(self.origin + self.rays * (self.origin[2] / descent)[..., None], -1, 0)
        is_top = (abs(x) < self.half_top[0]) & (abs(y) < self.half_top[1])
        depth = (self.origin[2] - np.where(is_top, self.level(x, y), -0.75)) / descent
        return np.where(depth < 8, depth, np.inf)

    def level(self, x, y):
        return self.unevenness * np.sin(5 * x + 2) * np.cos(4 * y)

    def point(self, x, y):
        """Returns the camera-space point of a spot on the top."""
        return self.axes @ ((x, y, self.level(x, y)) - self.origin)

    def depth(self, solids=()):
        """Returns the true depth in millimeters of the table with these solids, or 0 where nothing is seen."""
        depth = self.bare.copy()
        for center, axes, half, is_round in solids:
            corners = center + (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * half @ axes
            seen = (corners - self.origin) @ self.axes.T
            pixels = np.array(self.size) / 2 - self.focal * seen[:, :2] / np.maximum(seen[:, 2:], 0.01)
            (left, top), (right, bottom) = np.clip([pixels.min(0) - 1, pixels.max(0) + 2], 0, None).astype(int)
            region = np.s_[top:bottom, left:right]
            start, steps = axes @ (self.origin - center) / half, self.rays[region] @ axes.T / half
            with np.errstate(all="ignore"):
                if is_round:
                    a, b = (steps**2).sum(-1), steps @ start
                    hit = (-b - np.sqrt(b**2 - a * (start @ start - 1))) / a
                else:
                    near, far = (-np.sign(steps) - start) / steps, (np.sign(steps) - start) / steps
                    hit = np.where(near.max(-1) < far.min(-1), near.max(-1), np.nan)
            depth[region] = np.fmin(depth[region], hit)
        return np.where(np.isfinite(depth), 1000 * depth, 0)

    def frames(self, scenes, noise=None, rate=RATE):
        """Yields a frame set for each list of solids. `noise(depth, number)` spoils the true depth."""
        noise = noise or gaussian(2)
        intrinsics = self.focal, self.focal, (self.size[0] - 1) / 2, (self.size[1] - 1) / 2
        last = true = None
        for number, solids in enumerate(scenes):
            true, last = true if solids is last else self.depth(solids), solids
            depth = np.rint(np.nan_to_num(noise(true, number)) * (true > 0)).astype(np.uint16)
            yield kinectviz.FrameSet.from_arrays(depth, intrinsics=intrinsics, mirrored=False, time=number / rate)

    def take(self, folder, scenes):
        """Writes a list of solids for each frame as a folder of depth images, and returns the folder."""
        (folder / "depth").mkdir(parents=True)
        for number, frames in enumerate(self.frames(scenes)):
            Image.fromarray(frames.depth.millimeters).save(folder / "depth" / f"{number:04}.png", compress_level=1)
        lens = frames.calibration.depth
        matrix = [lens.fx, 0, 0, 0, lens.fy, 0, lens.cx, lens.cy, 1]
        described = {"width": lens.width, "height": lens.height, "intrinsic_matrix": matrix}
        (folder / "intrinsic.json").write_text(json.dumps(described))
        return folder


def gaussian(millimeters):
    rng = np.random.default_rng(0)
    return lambda depth, number: depth + millimeters * rng.standard_normal(depth.shape, np.float32)


def with_flying_pixels(noise):
    """Returns `noise`, after every pixel beside a step in depth has been given a depth between its two sides."""
    rng = np.random.default_rng(1)

    def spoiled(depth, number):
        mixed = depth.copy()
        for shift in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            other = np.roll(depth, shift, (0, 1))
            edges = np.flatnonzero((abs(other - depth) > 30) & (other > 0))
            mixed.flat[edges] = depth.flat[edges] + (other - depth).flat[edges] * rng.random(len(edges))
        return noise(mixed, number)

    return spoiled


def real_noise(folder):
    """Returns a `noise` for 512x424 images that adds, unscaled, what each pixel of the real overhead walk strays
    from its median, with its dropouts. Where the walker covers the floor, the same pixels come from another time,
    or failing that from the other side of the picture.

    The recording's 4 s play forward and backward in turn, and every other two passes with the opposite sign.
    """
    depths = np.array([Image.open(path) for path in sorted((folder / "depth").glob("*.png"))], np.float32)
    depths[depths == 0] = np.nan

    def strays_of(depths):
        middles = np.isfinite(depths).sum(axis=0)[None] // 2
        return depths - np.take_along_axis(np.sort(depths, axis=0), middles, axis=0)

    is_covered = np.array([counts_around(each < -150) == 9 for each in strays_of(depths)])
    for _ in range(30):  # a margin for the walker's toes, and for the glare around them
        is_covered = np.array([dilated(each) for each in is_covered])
    floor = strays_of(np.where(is_covered, np.nan, depths))
    for shift in (60, 30, 90, 15, 45, 75, 105):
        can_fill = is_covered & ~np.roll(is_covered, shift, axis=0)
        floor[can_fill] = np.roll(floor, shift, axis=0)[can_fill]
        is_covered &= ~can_fill
    floor[is_covered] = floor[:, :, ::-1][is_covered]

    def spoiled(depth, number):
        passes, step = divmod(number, len(floor))
        return depth + floor[-1 - step if passes % 2 else step] * (-1 if passes % 4 > 1 else 1)

    return spoiled


def live_stage(**settings):
    options = TrackingOptions(touches=True, **settings)
    return GroundStages(None, is_floor_given=False).new_stage(lambda: options)


def touches_in(frames, **settings):
    """Returns each frame set's touches, as a live sensor would give them."""
    return [each.touches for each in map(live_stage(**settings), frames)]
