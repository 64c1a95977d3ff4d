"""Converts a skeleton file's positions to camera space, after working out their unit and axes."""

import numpy as np

from kinectviz.formats.floors import unit_floors
from kinectviz.formats.skeletons import anatomy, world
from kinectviz.formats.skeletons.body_rows import Rows
from kinectviz.formats.skeletons.cells import Places
from kinectviz.formats.skeletons.hints import METERS_PER_UNIT, meters_in
from kinectviz.formats.skeletons.layouts import ORDERS, SDK_ORDERS, WITH_Y_DOWN, WITHOUT_SENSOR
from kinectviz.formats.skeletons.names import AXES, JOINT_NAMES
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, are_few
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import HIPS, Joint, Tracking

_BODIES_SAMPLED = 400
_ROWS_AT_ONCE = 2048
_FARTHEST_METERS = 100
_WIDEST_METERS = 3.2
_FEWEST_BONES = 3
_Y_DOWN, _Z_UP = ("-x", "-y", "z"), ("x", "z", "-y")
_UNIT_REMEDY = f"--columns unit={'|'.join(METERS_PER_UNIT)}"
_REMEDIES = {
    "bones": "Save more of the skeleton's joints, with names such as elbow_left.",
    "joints": "Check which columns are which, and give them with --columns or --layout.",
    "axes": "Say which of its axes are left, up and forward, as in --columns 'axes=x y z'.",
}


def to_camera_space(rows: Rows, stated_unit: str | None, file: SkeletonFile) -> F64Array:
    """Converts the rows' joint positions to camera space in place, and returns the (rows, 3) centers of their
    bodies.

    The center is NaN for an empty row, which files write as blanks or zeros. Raises KinectVizError if the joints,
    in the unit, axes and order chosen, do not form plausible people.
    """
    pieces = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    filled = np.flatnonzero(np.concatenate([(np.abs(piece["positions"]) > 0).any(axis=(1, 2)) for piece in pieces]))
    sampled = filled[:: len(filled) // _BODIES_SAMPLED + 1]
    sample = rows["positions"][sampled].astype(np.float64)
    sample[~sample.any(axis=2) | ~np.isfinite(sample).all(axis=2)] = np.nan
    file.remedies = _REMEDIES | file.remedies
    file.has_sensor &= file.order not in WITHOUT_SENSOR
    shows_y_up = _shows_y_up(sample, rows["floor"][sampled], file)
    if len(sample) and not file.is_export:
        if not shows_y_up:
            _refuse_image_coordinates(sample, file)
        _check_order(rows, sample, file)
        _check_bones(sample, file)
    axes = file.hints.axes or _axes_of(sample, shows_y_up, file)
    unit = file.hints.choices.get("unit") or _unit_of(sample, stated_unit, file)
    file.found(f"positions in {unit}" if unit in METERS_PER_UNIT else f"positions in units of {unit} m")
    file.remedies["size"] = f"Its unit is probably not {unit}. Give it with {_UNIT_REMEDY}."
    middles, extents = np.hsplit(np.concatenate([_convert(piece, axes, unit, file) for piece in pieces]), [3])
    middles[_leave_out_impossible(rows, extents, len(filled), file)] = np.nan
    rows["floor"] = unit_floors(rows["floor"])
    if not file.is_export:
        _check_floor(rows, sampled, file)
    if not file.has_sensor:
        _place_in_world(rows, sample, file)
    return np.asarray(middles)


def _refuse_image_coordinates(sample: F64Array, file: SkeletonFile) -> None:
    """Raises KinectVizError if the joints are image coordinates, as MediaPipe's pose_landmarks are, and not meters.

    They are recognized by hips that are at 0 in Z but not in X and Y. MediaPipe's world landmarks have the hips at
    0 on all three axes.
    """
    across, down, deep = world.hips_at_origin(sample)
    is_in_picture = deep and not down and anatomy.median(sample[:, HIPS, :2]) > 0 and not across
    if is_in_picture and (anatomy.uprightness(sample) < -0.5 or file.order == "mediapipe"):
        raise file.error(
            "its joints are fractions of an image or pixels, as MediaPipe's pose_landmarks are, and not meters. "
            "Save pose_world_landmarks instead, or open the video itself with --skeletons model."
        )


def _shows_y_up(sample: F64Array, floors: F64Array, file: SkeletonFile) -> bool:
    """Returns whether Y is known to point up, even if people are mostly upside down, as in a handstand."""
    if file.order in WITH_Y_DOWN:
        return False
    is_floor_below = anatomy.median(floors[:, 1]) > 0.5 and anatomy.median(floors[:, 3]) > 0
    is_on_hands = not file.has_sensor and world.stands_on_hands(sample)
    return is_floor_below or is_on_hands or anatomy.begins_or_ends_upright(sample)


def _axes_of(sample: F64Array, shows_y_up: bool, file: SkeletonFile) -> tuple[str, ...] | None:
    """Returns the file's signed axes that become X, Y and Z, such as ("x", "z", "-y") for a file with Z up.

    It returns None if the axes need no change. It raises KinectVizError if the people are upside down and nothing
    shows whether that is intended.
    """
    upright = anatomy.uprightness(sample)
    if file.is_export or upright > 0.5:
        return None
    # These two never have Z up, though someone who lies down looks as if they had.
    has_fixed_axes = file.order == "humanml3d" or (file.order == "mediapipe" and all(world.hips_at_origin(sample)))
    if not file.has_sensor and not has_fixed_axes and world.has_z_up(sample):
        file.assumed["axes"] = "The body lies along Z, so Z is assumed to be up (--columns 'axes=x z -y')."
        return _Z_UP
    if file.order in WITH_Y_DOWN:
        file.found(f"Y down, as {file.order}'s joints have it (axes=-x -y z), and no orientations")
        return _Y_DOWN
    if upright < -0.5 and not shows_y_up and not anatomy.median(anatomy.misfits(sample)) > anatomy.WORST_MISFIT:
        raise file.error(
            "its people are upside down. To keep them so, use --columns 'axes=x y z'. If its Y points down, as "
            "Azure Kinect's and most pose models' does, use --columns 'axes=-x -y z'."
        )
    return None


def _check_bones(sample: F64Array, file: SkeletonFile) -> None:
    """Raises KinectVizError if so few joints were found that they form almost no bones.

    That is a sign of misreading, so it does not apply to a file whose own structure shows that nothing was missed.
    """
    if file.has_no_other_joints:
        return
    if (bones := anatomy.count_bones(sample)) >= _FEWEST_BONES:
        return
    joints = [JOINT_NAMES[joint] for joint in np.flatnonzero(np.isfinite(sample[..., 0]).any(axis=0))]
    is_misread = file.unused_count > len(AXES) * len(joints)
    raise file.error(
        f"its bodies have {bones or 'no'} bone(s), as the only joints found are {', '.join(joints) or 'none'}. "
        f"{'Most of the file was not understood. ' if is_misread else ''}A body needs {_FEWEST_BONES} bones, such "
        f"as those from a shoulder to its hand. {file.remedies['bones']}"
    )


def _leave_out_impossible(rows: Rows, extents: F64Array, total: int, file: SkeletonFile) -> Places:
    """Sets the positions to NaN in rows that have a joint impossibly far away, as after a lost decimal mark or
    cell, and returns those rows' indices.

    `extents` has each row's largest coordinate and the distance that its joints span. `total` is the number of rows
    with a body; if more than a few of them are affected, the file is refused.
    """
    reaches, spans = extents.T
    is_far = reaches > _FARTHEST_METERS
    damage = []
    for row in (rows[place] for place in np.flatnonzero(is_far)[: total // 5 + 2]):
        joint, axis = np.argwhere(np.abs(row["positions"]) > _FARTHEST_METERS)[0]
        problem = (
            f"{Joint(joint).name.lower()}_{AXES[axis]} is {row['positions'][joint, axis]:g} m, past the limit of "
            f"{_FARTHEST_METERS}. Correct it if a spreadsheet dropped its decimal mark, or give the unit with "
            f"{_UNIT_REMEDY}."
        )
        damage.append((int(row["line"]), problem))
    file.leave_out(damage, total)
    is_wide = (spans > _WIDEST_METERS) & ~is_far
    lines = rows["line"][is_wide].tolist()
    problem = (
        f"a body's joints lie over {_WIDEST_METERS} m apart. Check for shifted cells, or give the unit with "
        f"{_UNIT_REMEDY}."
    )
    if lines and (file.is_export or ("unit" in file.hints.choices and not are_few(len(lines), total))):
        file.warn(problem, lines[0])  # it is what the tracker gave, or the size that the user asked for
        is_wide[:] = False
    else:
        file.leave_out([(line, problem) for line in lines], total)
    places = np.flatnonzero(is_far | is_wide)
    rows["positions"][places] = np.nan
    return places


def _check_floor(rows: Rows, sampled: Places, file: SkeletonFile) -> None:
    """Sets the floor plane in `rows` to NaN, with a warning, if the people in the `sampled` rows stand well under
    it.
    """
    positions = rows["positions"][sampled].astype(np.float64)
    positions[~positions.any(axis=2)] = np.nan
    if depth := anatomy.depth_under_floor(positions, rows["floor"][sampled]):
        file.warn(
            f"its people stand {depth:.2g} m under its floor, so the floor was left out. It must be in meters."
        )
        rows["floor"] = np.nan


def _place_in_world(rows: Rows, sample: F64Array, file: SkeletonFile) -> None:
    """Adapts bodies from motion capture or a pose model, in place: it adds missing spine joints, and moves the
    bodies in front of an imagined sensor.
    """
    if not file.is_export:
        world.fill_spine(rows, file)
    if file.order in WITHOUT_SENSOR and all(world.hips_at_origin(sample)):
        file.assumed["position"] = (
            "The joints are measured from the hips, so the person is assumed to stay in one place. Travel, speed "
            "and height above the floor are not real."
        )
    world.put_before_sensor(rows, file)


def _convert(rows: Rows, axes: tuple[str, ...] | None, unit: str, file: SkeletonFile) -> F64Array:
    """Converts the rows' axes and unit in place, and marks unknown joints as not tracked.

    Returns a (rows, 5) array: the x, y and z of each body's center, its largest absolute coordinate, and the
    diagonal of the box around its tracked joints.
    """
    positions, orientations = rows["positions"], rows["orientations"]
    if axes:
        for vectors in (positions, rows["floor"][:, :3]):
            signs = [-1 if "-" in axis else 1 for axis in axes]
            vectors[:] = vectors[..., [AXES.index(axis[-1]) for axis in axes]] * signs
    if unit != "m":
        with np.errstate(over="ignore"):
            positions /= 1 / meters_in(unit)
    by_axis = np.ascontiguousarray(positions.T)  # NumPy is slow along short axes
    is_known = np.isfinite(by_axis).all(axis=0)
    if not file.has_sensor or file.order not in (None, *SDK_ORDERS):  # these write zeros for a joint that they lack
        is_given = np.asarray(by_axis.any(axis=0))
        if not file.has_sensor:  # though the root of a body may well be the origin
            is_given[Joint.SPINE_BASE] |= (is_given & is_known).any(axis=0)
        is_known &= is_given
    positions[~is_known.T], rows["tracking"][~is_known.T] = np.nan, Tracking.NOT_TRACKED
    if axes or not np.isfinite(orientations).all():
        orientations[~np.isfinite(orientations).all(axis=2) | bool(axes)] = 0
    is_known &= by_axis.any(axis=0)
    by_axis = np.where(is_known, by_axis, np.float32("nan"))
    reaches = np.fmax.reduce(np.abs(by_axis), axis=(0, 1))
    # A sensor may put a joint that it only infers anywhere.
    tracked = np.where(rows["tracking"].T == Tracking.TRACKED, by_axis, np.float32("nan"))
    with np.errstate(invalid="ignore", over="ignore"):
        spans = np.linalg.norm(np.fmax.reduce(tracked, axis=1) - np.fmin.reduce(tracked, axis=1), axis=0)
        return np.vstack([np.nansum(by_axis, axis=1) / is_known.sum(axis=0), reaches, spans]).T


def _check_order(rows: Rows, sample: F64Array, file: SkeletonFile) -> None:
    """Raises KinectVizError if unnamed joints do not have human proportions in the assumed order.

    It also recognizes a Kinect v1's skeleton, whose third joint lies between the shoulders, and moves that joint
    from NECK to SPINE_SHOULDER in `rows`.
    """
    count = int(np.flatnonzero(np.isfinite(sample[..., 0]).any(axis=0)).max(initial=0)) + 1
    if file.order in SDK_ORDERS:
        _, likeliest = min(anatomy.likeliest_order(sample[:, :each]) for each in (count, len(ORDERS[file.order])))
        if likeliest:
            file.remedies["joints"] = (
                f"Its joints seem to be in {likeliest}'s order. Use --columns order={likeliest}."
            )
    is_misfit = anatomy.median(anatomy.misfits(sample)) > anatomy.WORST_MISFIT
    if is_misfit and file.goes_by_order and "order" not in file.hints.choices and not file.hints.joints:
        raise file.error(
            f"its joints have no names, and in {file.order}'s order its bodies do not have human proportions. "
            f"To read them so anyway, use --columns order={file.order}. {file.remedies['joints']}"
        )
    # A v1's third joint lies between the shoulders. Its very short lower spine tells it from a v2's first 20.
    lower, upper = np.linalg.norm(np.diff(sample[:, : Joint.NECK + 1], axis=1), axis=2).T
    is_v1 = np.isnan(sample[:, Joint.SPINE_SHOULDER :]).all() and anatomy.median(upper - 2 * lower) > 0
    if is_v1 and file.order in SDK_ORDERS:
        for name in ("positions", "orientations", "tracking"):
            rows[name][:, [Joint.NECK, Joint.SPINE_SHOULDER]] = rows[name][:, [Joint.SPINE_SHOULDER, Joint.NECK]]
        file.found("a Kinect v1's joints")


def _unit_of(sample: F64Array, stated: str | None, file: SkeletonFile) -> str:
    """Returns the unit that the file states, or else the one that gives its people a human size."""
    size, distance = anatomy.size_of(sample), anatomy.median(np.linalg.norm(sample, axis=2))
    # An adult in inches would pass for an infant in centimeters.
    smallest = {"m": anatomy.SMALLEST_PERSON, "cm": 0.45, "mm": anatomy.SMALLEST_PERSON}
    fitting = [unit for unit, least in smallest.items() if least < size * meters_in(unit) < 2.2]
    is_person = anatomy.median(anatomy.misfits(sample)) <= anatomy.WORST_MISFIT and not file.is_export
    is_unit_wrong = (stated in ("m", "cm", "mm") and fitting not in ([], [stated])) if stated else not fitting
    if is_person and is_unit_wrong:
        unit = stated or "m"
        raise file.error(
            f"its people would be about {1.7 * size * meters_in(unit):.2g} m tall in {unit}. Give the unit with "
            f"{_UNIT_REMEDY}, or as its length in meters."
        )
    if stated or is_person:
        return stated or fitting[0]
    if not 15 <= distance <= 1000:
        unit = "mm" if distance > 1000 else "m"
        if len(sample) and not size > 0 and not file.is_export:
            file.assumed["unit"] = f"No bones show the joints' unit, so {unit} is assumed (--columns unit=)."
        return unit
    if fitting:
        return fitting[0]
    raise file.error(
        f"the joints lie about {distance:.0f} from the sensor, and no bones show in what unit. Give it with "
        f"{_UNIT_REMEDY}."
    )
