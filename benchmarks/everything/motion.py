"""The rows of `Motion`."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.everything.races import Race, against_messages, against_one_pass, property_rows
from kinectviz import Motion

HERTZ = 6
NEW_RATE = 100
ANGLE = "knee_flexion_left"


def calling(method, *arguments, inputs):
    """Returns a call of a method on a new copy of the motion, which has none of the results that a motion keeps."""
    return lambda: getattr(replace(inputs.motion), method)(*arguments)


def method_race(method, arguments, inputs):
    return against_one_pass(calling(method, *arguments, inputs=inputs), inputs.motion.positions)


def reading(inputs, **options):
    return against_messages(partial(Motion.read, inputs.motion_take, **options), inputs.motion_take)


def lowpass(inputs):
    from scipy import signal

    sections = signal.butter(2, HERTZ, fs=inputs.motion.rate, output="sos")
    peer = partial(signal.sosfiltfilt, sections, np.nan_to_num(inputs.motion.positions), axis=0)
    return Race(calling("lowpass", HERTZ, inputs=inputs), "SciPy's sosfiltfilt (knows no gaps)", peer)


def resample(inputs):
    from scipy.interpolate import CubicSpline

    time, positions = inputs.motion.time, np.nan_to_num(inputs.motion.positions)
    wanted = inputs.motion.resample(NEW_RATE).time
    ours = calling("resample", NEW_RATE, inputs=inputs)
    return Race(ours, "SciPy's CubicSpline (knows no gaps)", lambda: CubicSpline(time, positions)(wanted))


def velocities(inputs):
    peer = partial(np.gradient, inputs.motion.positions, inputs.motion.time, axis=0)
    return Race(calling("velocities", inputs=inputs), "np.gradient (knows no gaps)", peer)


ARGUMENTS = {
    "fill_gaps": [0.3],
    "during": [1, 10],
    "zeroed": [1, 2],
    "noting": ["a step"],
    "quiet_standing": [],
    "angles": [],
    "inferred": [],
    "left_out": [],
    "range_of_motion": [ANGLE],
    "repetitions": [ANGLE],
    "gait": [],
    "chair_rises": [],
    "to_pandas": [],
    "__len__": [],
}
"""The arguments of each method that has no peer."""

ROWS = {
    "Motion.read": reading,
    "Motion.read, floor space": partial(reading, space="floor"),
    "Motion.lowpass": lowpass,
    "Motion.resample": resample,
    "Motion.velocities": velocities,
    **{f"Motion.{method}": partial(method_race, method, arguments) for method, arguments in ARGUMENTS.items()},
    "Motion, in a notebook": partial(method_race, "_repr_svg_", []),
    "Motion, pickled": lambda inputs: against_one_pass(
        lambda: pickle.loads(pickle.dumps(inputs.motion)), inputs.motion.positions
    ),
    **property_rows("Motion", "rate", lambda inputs: inputs.motion),
}
