"""A small room that is worked out by formula: a wall with a board before it, a sensor and a projector."""

from dataclasses import dataclass

import numpy as np

from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.lens import Lens
from kinectviz.model.poses import matrix_of, moved
from kinectviz.model.projector import Projector

SIZE = (1280, 720)
PROJECTOR = Projector(Lens(*SIZE, 1400, 1400, 620, 650), (0.4, -0.6, 0.1, -6, 1, 2))
WALL_Z = 3.0
BOARD_Z = 2.2
PROBES = np.array([(x, y, z) for x in (-0.7, 0, 0.7) for y in (-0.4, 0.3) for z in (WALL_Z, WALL_Z - 1)])


def first_hits(origin, directions, has_board=True):
    """Returns the points at which rays meet the board or else the wall."""
    wall, board = (origin + directions * (z - origin[2]) / directions[..., 2:] for z in (WALL_Z, BOARD_Z))
    is_board = (np.abs(board[..., :2] - (0.1, 0)) < (0.35, 0.25)).all(axis=-1, keepdims=True)
    return np.where(is_board & has_board, board, wall)


def rays_of(lens):
    rays = lens.unproject(*np.meshgrid(np.arange(float(lens.width)), np.arange(float(lens.height))))
    return np.dstack([rays, np.ones(rays.shape[:2])])


def lit_points(projector=PROJECTOR, has_board=True, count=5000):
    """Returns (points with 3 mm of depth noise, their places in the picture with half a pixel of noise)."""
    rng = np.random.default_rng(1)
    places = rng.random((count, 2))
    rays = np.column_stack([projector.lens.unproject(*(places * SIZE - 0.5).T), np.ones(count)])
    pose = projector.camera_from_projector
    points = first_hits(pose[:3, 3], rays @ pose[:3, :3].T, has_board)
    return points * rng.normal(1, 0.001, (count, 1)), places + rng.normal(0, 0.5, (count, 2)) / SIZE


def worst_miss(found, true=PROJECTOR):
    return np.linalg.norm(found.project(PROBES) - true.project(PROBES), axis=1).max()


@dataclass
class Room:
    """The room as a sensor sees it, whose color camera stands 10 cm aside and has a strongly distorting lens."""

    delay: object = 3
    """The frames by which the picture is late, or a function from the frame's number to that."""
    contrast: float = 100
    color_every: int = 1
    is_mirrored: bool = False
    exposure_hunts: bool = False

    def play(self, procedure):
        depth_lens = Lens(160, 120, 140, 140, 80, 60, self.is_mirrored)
        color_lens = Lens(480, 360, 430, 430, 245, 175, self.is_mirrored, radial=(0.2, -0.1))
        camera_from_color = matrix_of((0.1, 0, 0, 1, 0, 0))
        calibration = Calibration(depth_lens, color_lens, np.linalg.inv(camera_from_color))
        depth = np.rint(1000 * first_hits(np.zeros(3), rays_of(depth_lens))[..., 2]).astype(np.uint16)
        seen = first_hits(camera_from_color[:3, 3], rays_of(color_lens) @ camera_from_color[:3, :3].T)
        origin = moved(np.zeros(3), PROJECTOR.camera_from_projector)
        pixels = np.rint(PROJECTOR.project(seen)).astype(int)
        is_lit = ((pixels >= 0) & (pixels < SIZE)).all(axis=-1)
        is_lit &= np.isclose(first_hits(origin, seen - origin)[..., 2], seen[..., 2])
        columns, rows = pixels[is_lit].T
        noise = np.random.default_rng(0).normal(60, 2, (7, *is_lit.shape)).astype(np.float32)
        pictures = [next(procedure)]
        while True:
            number = len(pictures) - 1
            if number % self.color_every == 0:
                shown = number - (self.delay(number) if callable(self.delay) else self.delay)
                image = noise[number % len(noise)].copy()
                if shown >= 0:
                    image[is_lit] += pictures[shown][rows, columns, 0] * (self.contrast / 255)
                image *= 1 + 0.1 * self.exposure_hunts * np.sin(number / 9)
                color = np.dstack([image.astype(np.uint8)] * 3)
                colored = FrameSet.from_arrays(depth, color, time=number / 30, calibration=calibration)
            try:
                pictures.append(procedure.send(FrameSet(number, number * 10**9 // 30, calibration, colored.parts)))
            except StopIteration as end:
                return end.value
