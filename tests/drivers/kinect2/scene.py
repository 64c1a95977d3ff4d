"""The stand-in's scene, worked out afresh from the numbers in its README and scene.c."""

import numpy as np

FIRST_ID = 2**56 + 1001
SLOTS = (3, 0, 5, 1, 4, 2)
RED, BLUE = (255, 0, 0), (0, 0, 255)
LEFT_HAND = (-0.4, 0, 2.2)

# For each value of `calibration`: depth fx, fy, cx, cy; its radial terms; color f, cx, cy; yaw; baseline; warp.
_UNITS = (
    ((365.15, 365.15, 257.3, 211.1), (0.0923, -0.2668, 0.0902), (1081.37, 959.5, 539.5), 0, 0.052, 0),
    ((368.9, 367.8, 262.4, 199.6), (0.085, -0.275, 0.101), (1063, 951, 556), np.radians(1), 0.053, 0),
    ((366.4, 366.4, 254.1, 205.3), (0.0923, -0.2668, 0.0902), (1070, 962, 545), 0, 0.052, 0.01),
)


def depth_number(frames):
    return int(frames.depth.millimeters[0, 0]) - 1000


def color_number(color):
    plane = color.planes[0]
    pixel_bytes = plane.shape[1] // color.width
    return sum(1 << bit for bit in range(16) if plane[16, (32 * bit + 16) * pixel_bytes] > 128)


def seconds_at(number):
    """Since the first `Open`, with the usual start-up."""
    return 1 + number / 30


def right_hand(number):
    angle = 2 * np.pi * number / 20
    return np.array([0.45 + 0.25 * np.cos(angle), 0.25 + 0.25 * np.sin(angle), 2])


def depth_pixels(points, unit=0):
    (fx, fy, cx, cy), (k1, k2, k3), *_, warp = _UNITS[unit]
    y = points[..., 1] / points[..., 2]
    x = points[..., 0] / points[..., 2] - warp * y * y
    q = x * x + y * y
    stretch = 1 + k1 * q + k2 * q**2 + k3 * q**3
    return np.stack([cx + fx * stretch * x, cy - fy * stretch * y], axis=-1)


def color_pixels(points, unit=0):
    _, _, (f, cx, cy), yaw, baseline, warp = _UNITS[unit]
    x, y, z = np.moveaxis(points, -1, 0)
    turned_x, turned_z = np.cos(yaw) * x + np.sin(yaw) * z + baseline, np.cos(yaw) * z - np.sin(yaw) * x
    return np.stack([cx + f * turned_x / turned_z, cy - f * (y / turned_z + warp * (x / z) ** 2)], axis=-1)


def pixel_grid():
    return np.dstack(np.meshgrid(np.arange(512.0), np.arange(424.0)))


def points_at_one_meter(unit=0):
    """What each depth pixel sees, by inverting `depth_pixels`."""
    points = np.dstack([np.zeros((424, 512, 2)), np.ones((424, 512))])
    wanted = pixel_grid()
    for _ in range(14):
        points[..., :2] += (wanted - depth_pixels(points, unit)) / (365, -365)
    return points


def assert_calibrated_as(calibration, unit):
    """Both ways, all over the image and from 0.5 to 8 m, within a quarter of a pixel of the SDK's mapper."""
    truth = points_at_one_meter(unit)
    assert np.abs(calibration.rays - truth[..., :2]).max() * 365 < 0.1
    truth = truth[::3, ::7]
    assert np.abs(calibration.project_to_depth(2 * truth) - pixel_grid()[::3, ::7]).max() < 0.1
    for z in (0.5, 2, 8):
        assert np.abs(calibration.project_to_color(z * truth) - color_pixels(z * truth, unit)).max() < 0.25


def assert_hands_are_colored(frames, unit=0, tolerance=2):
    """The cloud has each hand where it was in this frame, and in its own color."""
    points, colors = frames.points(), frames.point_colors()
    for hand, color in ((right_hand(depth_number(frames)), RED), (np.array(LEFT_HAND), BLUE)):
        column, row = np.rint(depth_pixels(hand, unit)).astype(int)
        assert abs(np.linalg.norm(points[row, column] - hand) - 0.06) < 0.002
        assert np.abs(colors[row - 5 : row + 6, column - 5 : column + 6] - np.array(color)).max() <= tolerance
