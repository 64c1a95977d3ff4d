"""A person in a T, 2.5 m from a sensor that is 1 m above the floor."""

import numpy as np

from kinectviz import Body, Joint

AVATARS = ("avatar-cesium-man/CesiumMan.glb", "avatar-valid/valid-plain.glb", "avatar-vrm0/cryptovoxels.vrm")
FLOOR = (0, 1, 0, 1)

_SPINE = {"SPINE_BASE": -0.08, "SPINE_MID": 0.15, "SPINE_SHOULDER": 0.42, "NECK": 0.5, "HEAD": 0.63}
_RIGHT = {"SHOULDER": (0.19, 0.4), "ELBOW": (0.48, 0.4), "WRIST": (0.73, 0.4), "HAND": (0.81, 0.4)}
_RIGHT |= {"HIP": (0.1, -0.1), "KNEE": (0.1, -0.52), "ANKLE": (0.1, -0.92), "FOOT": (0.1, -0.98)}


def standing(**moved):
    positions = np.full((25, 3), np.nan)
    for name, y in _SPINE.items():
        positions[Joint[name]] = 0, y, 2.5
    for name, (x, y) in _RIGHT.items():
        z = 2.38 if name == "FOOT" else 2.5
        positions[[Joint[f"{name}_RIGHT"], Joint[f"{name}_LEFT"]]] = (x, y, z), (-x, y, z)
    for name, place in moved.items():
        positions[Joint[name]] = place
    return Body(1, positions, index=0)
