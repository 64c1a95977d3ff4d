"""Frames as NumPy arrays: python examples/01_frames_as_arrays.py [SOURCE]"""

import sys
from itertools import islice

import numpy as np

import kinectviz
from kinectviz import Joint

with kinectviz.open(sys.argv[1] if len(sys.argv) > 1 else "demo") as source:
    for frames in islice(source, 10):
        print(f"frame {frames.index} at {frames.time:.3f} s")
        if frames.depth is not None:
            points = frames.points()  # (H, W, 3) meters, NaN without a reading
            print(f"  the nearest point is {np.nanmin(points[..., 2]):.2f} m away")
        for body in frames.bodies:
            x, y, z = body.positions[Joint.HAND_RIGHT]
            print(f"  right hand at ({x:.2f}, {y:.2f}, {z:.2f}), {body.right_hand.name.lower()}")
