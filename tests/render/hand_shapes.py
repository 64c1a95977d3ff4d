"""Hands, blobs and touches with known places."""

import numpy as np

from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.hands import Hand

# Each finger's knuckle, spread and bones, for a right hand that points along +Y with its palm toward -Z.
_FINGERS = (
    ((-0.025, 0.025), -0.75, (0.04, 0.033, 0.027)),
    ((-0.028, 0.09), -0.15, (0.043, 0.025, 0.022)),
    ((-0.005, 0.095), 0.0, (0.047, 0.028, 0.023)),
    ((0.016, 0.089), 0.14, (0.043, 0.026, 0.022)),
    ((0.035, 0.078), 0.33, (0.034, 0.02, 0.02)),
)
FIST = (0.5, 1.4, 1.4, 1.4, 1.4)
POINTING = (0.5, 0, 1.4, 1.4, 1.4)


def hand_at(wrist, side="left", curls=(0,) * 5, turn=None, pinching=False, **more):
    """An upright hand whose palm faces the sensor, before the rotation `turn`. A curl is radians at each joint."""
    points = [np.zeros(3)]
    for ((x, y), spread, lengths), curl in zip(_FINGERS, curls, strict=True):
        points.append(np.array([x, y, 0]))
        for joint, length in enumerate(lengths, 1):
            flat = np.cos(curl * joint)
            way = np.array([np.sin(spread) * flat, np.cos(spread) * flat, -np.sin(curl * joint)])
            points.append(points[-1] + length * way)
    points = np.array(points)
    if pinching:
        points[2:5] = (-0.052, 0.05, -0.012), (-0.07, 0.078, -0.025), (-0.078, 0.104, -0.035)
        points[6:9] = (-0.04, 0.128, -0.015), (-0.062, 0.129, -0.027), (-0.077, 0.112, -0.035)
    points *= (1 if side == "right" else -1, 1, 1)
    points = points @ (np.eye(3) if turn is None else turn).T + wrist
    more = {"id": 1 + (side == "right"), "pinch": float(pinching), **more}
    return Hand(points=points.astype(np.float32), side=side, is_pinching=pinching, **more)


def blob_at(top, id=1, height=1.7, velocity=(0, 0)):
    return Blob(id, np.float32(top), np.float32([top[0], top[2]]), height, 0.15, np.float32(velocity), 2.0)


def touch_at(surface, place, id=1):
    return Touch(id, np.float32(place), surface.point_at(place).astype(np.float32), 0.01, 0.5)
