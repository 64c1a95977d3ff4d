"""A file's positions, brought into camera space."""

import numpy as np

from kinectviz.formats.floors import unit_floors
from kinectviz.formats.skeletons import anatomy
from kinectviz.formats.skeletons.body_rows import Rows
from kinectviz.formats.skeletons.hints import METERS_PER_UNIT
from kinectviz.formats.skeletons.layouts import ORDERS, SDK_ORDERS, WITH_Y_DOWN
from kinectviz.formats.skeletons.names import AXES
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.model.arrays import Doubles
from kinectviz.model.bodies import Joint, Tracking

_BODIES_SAMPLED = 400
_ROWS_AT_ONCE = 2048
_FARTHEST_METERS = 100
_WIDEST_METERS = 3.2
_UNIT_REMEDY = f"--columns unit={'|'.join(METERS_PER_UNIT)}"
_REMEDIES = {
    "joints": "Check which columns are which, and give them with --columns or --layout.",
    "axes": "If its Y points down, as Azure Kinect's does, use --columns 'axes=-x -y z'.",
    "floor": "Check its axes and its floor, which must be in meters; --columns floor_y=none drops that.",
}


def to_camera_space(rows: Rows, stated_unit: str | None, file: SkeletonFile) -> Doubles:
    """In place. Returns each body's middle, or NaN for an empty slot, which is written as blanks or zeros."""
    pieces = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    filled = np.flatnonzero(np.concatenate([(np.abs(piece["positions"]) > 0).any(axis=(1, 2)) for piece in pieces]))
    sample = rows["positions"][filled[:: len(filled) // _BODIES_SAMPLED + 1]].astype(np.float64)
    sample[~sample.any(axis=2) | ~np.isfinite(sample).all(axis=2)] = np.nan
    file.remedies |= _REMEDIES
    _check_order(rows, sample, file)
    axes = file.hints.axes
    if axes is None and file.order in WITH_Y_DOWN and not anatomy.uprightness(sample) > 0.5:
        axes = ("-x", "-y", "z")
        file.found(f"Y down, as {file.order}'s joints have it (axes=-x -y z), and no orientations")
    if axes:
        file.remedies["axes"] = "Say which of its axes are left, up and forward, as in --columns 'axes=x y z'."
    unit = file.hints.choices.get("unit") or stated_unit or _unit_of(sample, file)
    file.found(f"positions in {unit}")
    file.remedies["size"] = f"Its unit is probably not {unit}. Give it with {_UNIT_REMEDY}."
    middles, spans = np.hsplit(np.concatenate([_convert(piece, axes, unit, file) for piece in pieces]), [3])
    if len(wide := np.flatnonzero(spans > _WIDEST_METERS)):
        file.warn(
            f"a body's joints lie over {_WIDEST_METERS} m apart, in {len(wide)} place(s). Check for shifted cells, "
            f"or give the unit with {_UNIT_REMEDY}.",
            rows["line"][wide[0]],
        )
    rows["floor"] = unit_floors(rows["floor"])
    return np.asarray(middles)


def _convert(rows: Rows, axes: tuple[str, ...] | None, unit: str, file: SkeletonFile) -> Doubles:
    """Returns each body's middle, and how far apart its joints lie. A lost cell flings one far from the rest."""
    positions, orientations = rows["positions"], rows["orientations"]
    if axes:
        positions[:] = positions[..., [AXES.index(axis[-1]) for axis in axes]] * [1 - 2 * ("-" in a) for a in axes]
    if unit != "m":
        positions /= 1 / METERS_PER_UNIT[unit]
    by_axis = np.ascontiguousarray(positions.T)  # NumPy is slow along short axes
    is_known = np.isfinite(by_axis).all(axis=0)
    if file.order not in (None, *SDK_ORDERS):  # other trackers write zeros for a joint that they lack
        is_known &= by_axis.any(axis=0)
    positions[~is_known.T], rows["tracking"][~is_known.T] = np.nan, Tracking.NOT_TRACKED
    if axes or not np.isfinite(orientations).all():
        orientations[~np.isfinite(orientations).all(axis=2) | bool(axes)] = 0
    is_known &= by_axis.any(axis=0)
    by_axis = np.where(is_known, by_axis, np.float32("nan"))
    if (np.abs(by_axis) > _FARTHEST_METERS).any():
        row, joint, axis = np.argwhere(np.abs(positions) > _FARTHEST_METERS)[0]
        raise file.error(
            f"{Joint(joint).name.lower()}_{AXES[axis]} is {positions[row, joint, axis]:g} m, past the limit of "
            f"{_FARTHEST_METERS}. Mend it if a spreadsheet dropped its decimal mark, or give the unit with "
            f"{_UNIT_REMEDY}.",
            rows["line"][row],
        )
    spans = np.linalg.norm(np.fmax.reduce(by_axis, axis=1) - np.fmin.reduce(by_axis, axis=1), axis=0)
    with np.errstate(invalid="ignore"):
        return np.vstack([np.nansum(by_axis, axis=1) / is_known.sum(axis=0), spans]).T


def _check_order(rows: Rows, sample: Doubles, file: SkeletonFile) -> None:
    if file.order in SDK_ORDERS and (likeliest := anatomy.likeliest_order(sample[:, : len(ORDERS[file.order])])[1]):
        file.remedies["joints"] = f"Its joints seem to be in {likeliest}'s order. Use --columns order={likeliest}."
    # A v1's third joint lies between the shoulders. Its very short lower spine tells it from a v2's first 20.
    lower, upper = np.linalg.norm(np.diff(sample[:, : Joint.NECK + 1], axis=1), axis=2).T
    is_v1 = np.isnan(sample[:, Joint.SPINE_SHOULDER :]).all() and anatomy.median(upper - 2 * lower) > 0
    if is_v1 and file.order in SDK_ORDERS:
        for name in ("positions", "orientations", "tracking"):
            rows[name][:, [Joint.NECK, Joint.SPINE_SHOULDER]] = rows[name][:, [Joint.SPINE_SHOULDER, Joint.NECK]]
        file.found("a Kinect v1's joints")


def _unit_of(sample: Doubles, file: SkeletonFile) -> str:
    distance = anatomy.median(np.linalg.norm(sample, axis=2))
    if not 15 <= distance <= 1000:
        unit = "mm" if distance > 1000 else "m"
        if len(sample) and not anatomy.size_of(sample) > 0:
            file.assumed["unit"] = (
                f"No bones show the joints' unit, so {unit} is assumed. Give it with {_UNIT_REMEDY}."
            )
        return unit
    for unit in ("cm", "mm"):
        if 0.45 < anatomy.size_of(sample) * METERS_PER_UNIT[unit] < 2.2:
            return unit
    raise file.error(
        f"the joints lie about {distance:.0f} from the sensor, and no bones show in what unit. Give it with "
        f"{_UNIT_REMEDY}."
    )
