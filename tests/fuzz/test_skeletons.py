"""People with known joints, ids and times, in tables, JSON, NTU and BVH as others write them."""

import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinectviz.formats.readers import open_take
from kinectviz.model.bodies import PARENTS
from kinectviz.settings.source import SourceOptions
from tests.formats.sample_files import CAMEL, SDK_ID, SNAKE, walk
from tests.fuzz.dice import NUMBERS, OTHERS, WORDS, attempt, fuzzed, with_value

STATES = ["NotTracked", "Inferred", "Tracked"]
START = datetime(2019, 4, 19, 23, 59, 59, 900_000, UTC)
CLOCKS = {
    "time_s": lambda ms: f"{ms / 1000:.3f}",
    "Time (ms)": lambda ms: str(5000 + ms),
    "timestamp": lambda ms: str(1_555_718_399_900 + ms),
    "RelativeTime": lambda ms: str(70_000_000 + ms * 10_000),
    "date": lambda ms: (START + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds"),
    "Time": lambda ms: f"{START + timedelta(milliseconds=ms):%H:%M:%S.%f}",
}


class Motion:
    """Each person's joints are their own in every frame, so whatever is read tells where it came from."""

    def __init__(self, dice, people, has_gaps=True):
        count = dice.randint(6, 9)
        self.positions = np.stack([walk(count, x) for x in (0, 1.1)[:people]], axis=1)
        self.positions += dice.arrays().integers(-9, 10, self.positions.shape) / 1000
        self.states = dice.arrays().integers(1, 3, self.positions.shape[:3])
        for _ in range(dice.one(0, 3) * has_gaps):
            place = dice.randrange(count), dice.randrange(people), dice.randrange(25)
            self.positions[place], self.states[place] = np.nan, 0
        self.ids, self.period_ms = dice.sample([3, 7, SDK_ID, SDK_ID + 1], people), dice.one(33, 40, 66)

    def bodies(self):
        return [(*place, self.positions[place], self.states[place]) for place in np.ndindex(self.states.shape[:2])]

    def keep(self, ids=True, states=True, times=True):
        """What the file has no room for takes its default."""
        self.ids = self.ids if ids else [1, 2]
        self.states = self.states if states else np.where(self.states, 2, 0)
        self.period_ms = self.period_ms if times else 1000 / 30


def table(dice):
    shape = dice.one("named", "named", "two rows", "long", "bare")
    motion = Motion(dice, 1 if shape == "bare" else dice.one(1, 2))
    delimiter = dice.one(",", ";", "\t", "|", " ") if shape != "two rows" else dice.one(",", ";")
    mark, scale = dice.one(".", "." if delimiter == "," else ","), dice.one(1, 1, 100, 1000)
    digits, missing = (
        dice.one(".6g", ".4f", ".6e", "+.3f"),
        dice.one("NaN", "#N/A", "nan" if delimiter == " " else ""),
    )
    clock = dice.one(None, *(name for name in CLOCKS if delimiter != " " or " " not in name))
    has_states, has_ids = dice.maybe(), shape != "bare" and (len(motion.ids) > 1 or dice.maybe())
    motion.keep(has_ids, has_states, clock)
    state_names = dice.one("012", STATES)
    keys = [clock] * bool(clock) + [dice.one("frame", "FrameNumber")] * (
        shape != "bare" and dice.maybe(0.5 if clock else 1)
    )
    keys += [dice.one("body_id", "TrackingId")] * has_ids
    joints = list(range(25)) if shape == "bare" else dice.one(list(range(25)), dice.shuffled(range(25)))
    names, fields = dice.one(SNAKE, CAMEL), ["x", "y", "z", "tracking_state"][: 3 + has_states]
    rows = []
    for frame, person, positions, states in motion.bodies():
        own = {clock: clock and CLOCKS[clock](round(frame * motion.period_ms))}
        own |= {"frame": 100 + frame, "FrameNumber": frame}
        first = [str(own.get(key, motion.ids[person])) for key in keys]
        if clock == "time_s":
            first[0] = first[0].replace(".", mark)
        cells = [
            [
                missing if np.isnan(each) else f"{each * scale:{digits}}".replace(".", mark)
                for each in positions[joint]
            ]
            + [state_names[states[joint]]] * has_states
            for joint in joints
        ]
        long = [[*first, names[joint], *own] for joint, own in zip(joints, cells, strict=True)]
        rows += long if shape == "long" else [first + [cell for own in cells for cell in own]]
    pattern, case = dice.one("{}_{}", "{}.{}", "Pos_{}_{}"), dice.one(str, str.upper, str.lower)
    heads = {
        "named": [keys + [case(pattern.format(names[joint], field)) for joint in joints for field in fields]],
        "two rows": [
            keys + [names[joint] * (field == "x") for joint in joints for field in fields],
            [""] * len(keys) + fields * 25,
        ],
        "long": [[*keys, "joint", *fields]],
        "bare": [],
    }[shape]
    if shape in ("named", "long") and dice.maybe(0.3):
        order = dice.shuffled(range(len(rows[0])))
        heads, rows = ([[row[at] for at in order] for row in part] for part in (heads, rows))
    quote, joint = dice.one("", "", '"'), delimiter + dice.one("", "", " ") * (delimiter in ",;")
    lines = [joint.join(f"{quote}{cell}{quote}" for cell in row) for row in heads + rows]
    for _ in range(dice.one(0, 0, 2)):
        lines.insert(dice.one(0, dice.randint(len(heads) + 2, len(lines))), dice.one("", "# take 2, by the window"))
    return motion, "\n".join(lines) + dice.one("\n", "")


def json_values(dice):
    motion, form = Motion(dice, dice.one(1, 2)), dice.one("sdk", "listed", "kinectron")
    state_names, scale, clock = dice.one(range(3), STATES), dice.one(1, 1000), dice.choice(list(CLOCKS))
    frames = [{clock: CLOCKS[clock](at * motion.period_ms), "Bodies": []} for at in range(len(motion.states))]
    for frame, person, positions, states in motion.bodies():
        joints = []
        for number in range(25):
            xyz = [None if np.isnan(each) else round(each * scale, 3) for each in positions[number]]
            place = {"Position": dict(zip("XYZ", xyz, strict=True))}
            place = dict(zip(("cameraX", "cameraY", "cameraZ"), xyz, strict=True)) if form == "kinectron" else place
            joints.append({"JointType": number, **place, "TrackingState": state_names[states[number]]})
        joints = dict(dice.shuffled(zip(CAMEL, joints, strict=True))) if form == "sdk" else joints
        frames[frame]["Bodies"].append({"TrackingId": motion.ids[person], "IsTracked": True, "Joints": joints})
    return motion, frames


def json_text(dice):
    motion, frames = json_values(dice)
    whole = json.dumps(dice.one(frames, {"Take": "a", "Frames": frames}), indent=dice.one(None, 1))
    return motion, dice.one(whole, f"// é\n{whole}", "\n".join(map(json.dumps, frames)))


def ntu(dice):
    motion = Motion(dice, dice.one(1, 2))
    motion.keep(times=False)
    lines, digits = [len(motion.states)], dice.one(".7g", ".4e")
    for _, person, positions, states in motion.bodies():
        lines += [len(motion.ids)] * (person == 0) + [f"{motion.ids[person]} 0 1 2 0 3 0 0.1 -0.2 2", 25]
        for xyz, state in zip(positions, states, strict=True):
            lines.append(
                f"{' '.join(format(each, digits) for each in xyz)} 250.5 200.5 960 540 0.8 0 0.6 0 {state}"
            )
    text = "\n".join(map(str, lines)).replace(" ", dice.one(" ", "\t", "  ")).replace(".", dice.one(".", ".", ","))
    return motion, text + dice.one("", "\n")


def bvh(dice):
    """Every joint turns, in an order of its own, and the truth is worked out with SciPy."""
    motion = Motion(dice, 1, has_gaps=False)
    motion.keep(ids=False, states=False)
    rest, scale, names = walk(1)[0] + (0, 1, 0), dice.one(1, 100, 1000), dice.one(SNAKE, CAMEL)
    count, lines, columns = len(motion.states), ["HIERARCHY"], []

    def add(joint, start, turn):
        order, angles = "".join(dice.shuffled("XYZ")), dice.arrays().integers(-6, 7, (count, 3))
        offset = (rest[joint] - rest[PARENTS[joint]]) * (joint > 0)
        channels = [f"{axis}position" for axis in "XYZ" * (joint == 0)] + [f"{axis}rotation" for axis in order]
        lines.extend([f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{"])
        lines.append("\tOFFSET " + " ".join(f"{each * scale:.6g}" for each in offset))
        lines.append(f"\tCHANNELS {len(channels)} {' '.join(channels)}")
        columns.extend([start * scale] * (joint == 0) + [angles])
        place = start + turn.apply(offset)
        motion.positions[:, 0, joint] = place - (0, 1, 0)
        children = [child for child, parent in enumerate(PARENTS) if parent == joint]
        for child in dice.shuffled(children):
            add(child, place, turn * Rotation.from_euler(order, angles, degrees=True))
        lines.extend(["End Site { OFFSET 0 0 0 }"] * (not children) + ["}"])

    add(0, motion.positions[:, 0, 0] + (0, 1, 0), Rotation.identity(count))
    lines += ["MOTION", f"Frames: {count}", f"Frame Time: {motion.period_ms / 1000}"]
    lines += [dice.one(" ", "\t").join(f"{each:.6g}" for each in row) for row in np.hstack(columns)]
    return motion, "\n".join(lines) + dice.one("", "\n")


WRITERS = {"a.csv": table, "a.json": json_text, "a.skeleton": ntu, "a.bvh": bvh}


def read(path, data, **options):
    path.write_bytes(data)
    bodies = open_take(str(path), SourceOptions(**options)).body_table()
    assert (np.diff(bodies.stamps) >= 0).all()
    assert not (np.abs(bodies.rows["positions"]) > 200).any()
    return bodies


def tried(dice, path, data, **options):
    return attempt(lambda: read(path, data, **options), "" if options else path.name, is_traced=dice.maybe(0.15))


def sources_of(bodies, motion):
    """For each body that was read, which of the motion's it is; None if it has a wrong joint."""
    errors = np.abs(bodies.rows["positions"][:, None] - motion.positions.reshape(-1, 25, 3))
    is_right = ~(errors > 1e-4).any(axis=(2, 3))
    return [int(row.argmax()) if row.any() else None for row in is_right]


@pytest.mark.parametrize(("name", "rounds"), [("a.csv", 8), ("a.json", 2), ("a.skeleton", 1), ("a.bvh", 1)])
@fuzzed(10)
def test_people_come_back_however_they_are_written(dice, name, rounds, tmp_path):
    for _ in range(rounds):
        motion, text = WRITERS[name](dice)
        bodies, (count, people) = read(tmp_path / name, dice.saved(text)), motion.states.shape[:2]
        np.testing.assert_allclose(bodies.rows["positions"], motion.positions.reshape(-1, 25, 3), atol=1e-4)
        np.testing.assert_array_equal(bodies.rows["tracking"], motion.states.reshape(-1, 25))
        assert bodies.ids.tolist() == motion.ids[:people] * count
        assert bodies.frames.tolist() == np.repeat(range(count), people).tolist()
        np.testing.assert_allclose(np.diff(bodies.stamps), motion.period_ms * 1e6, atol=2)


@pytest.mark.parametrize("name", WRITERS)
@fuzzed(20)
def test_a_file_cut_anywhere_gives_the_people_before_the_cut_or_a_refusal(dice, name, tmp_path):
    motion, text = WRITERS[name](dice)
    length = dice.one(dice.randrange(len(text)), len(text) - dice.randrange(200))
    if (bodies := tried(dice, tmp_path / name, text[:length].encode())) is not None:
        found = sources_of(bodies, motion)
        in_a_number = re.fullmatch(r"[-+\d.,e]{2}", text[length - 1 : length + 1])  # which no reader can tell
        assert found[: -1 if in_a_number else None] == list(range(len(found) - bool(in_a_number)))
        assert name == "a.bvh" or len(found) >= int(motion.states[..., 0].size * length / len(text)) - 3


@pytest.mark.parametrize(("name", "rounds"), [("a.csv", 8), ("a.json", 1), ("a.skeleton", 2), ("a.bvh", 2)])
@fuzzed(10)
def test_damage_to_one_line_costs_no_other_frame_its_values(dice, name, rounds, tmp_path, caplog):
    for _ in range(rounds):
        caplog.clear()
        motion, text = WRITERS[name](dice)
        lines = text.split("\n")
        first = lines.index("MOTION") + 3 if name == "a.bvh" else 0
        at = dice.choice([at for at in range(first, len(lines)) if lines[at]])
        line, is_header = lines[at], name == "a.csv" and re.search("(?i)head|joint|[xy]\\b", lines[at])
        flipped = dice.flipped(line.encode(), [dice.randrange(len(line))]).decode("latin-1")
        lines[at] = dice.one(dice.reworded(line if len(line) > 9 else f"{line} 0"), flipped, f"{line}\n{line}")
        data = "\n".join(lines).encode()
        if (bodies := tried(dice, tmp_path / name, data)) is not None:
            found, people = sources_of(bodies, motion), motion.states.shape[1]
            lost = set(range(motion.states[..., 0].size)) - set(found)
            if not (is_header and caplog.text):
                assert found.count(None) <= 2, f"wrong: {lines[at]:.80}"
                assert len(lost) <= max(people, 2) or caplog.text, f"lost: {lines[at]:.80}"


@fuzzed(50)
def test_a_wrong_value_in_json_costs_its_own_frame_at_most(dice, tmp_path):
    motion, frames = json_values(dice)
    place, people = dice.place_in(frames), len(motion.ids)
    data = json.dumps(with_value(frames, place, dice.choice(dice.one(NUMBERS, OTHERS, WORDS)))).encode()
    if (bodies := tried(dice, tmp_path / "a.json", data)) is not None:
        others = {at for at in range(len(frames) * people) if at // people != place[0]}
        assert others <= set(sources_of(bodies, motion))


@fuzzed(60)
def test_a_spoiled_hierarchy_is_refused_or_keeps_every_frame(dice, tmp_path):
    motion, text = bvh(dice)
    hierarchy, word, rest = text.partition("MOTION")
    braces = hierarchy.replace(dice.one("{", "}"), dice.one("", "} }", "{ {"), dice.randint(1, 30))
    data = (dice.one(dice.reworded(hierarchy), dice.reworded(hierarchy), braces) + word + rest).encode()
    if (bodies := tried(dice, tmp_path / "a.bvh", data)) is not None:
        np.testing.assert_allclose(bodies.stamps, np.arange(len(motion.states)) * motion.period_ms * 1e6, atol=9)


@fuzzed(60)
def test_any_columns_flag_is_followed_or_refused(dice, tmp_path):
    motion, text = table(dice)
    keys = "time frame id joint x y z head_x head_state body_index tracked floor_x".split()  # noqa: SIM905
    flags = [f"{key}={dice.one(1, 2, 4, 6, 'none', 'time')}" for key in keys]
    flags += ["joints=2-61", "joints=1-75", "joints=1-30 31-60", "each=z y x", "unit=mm", "time-unit=days"]
    flags += ["decimal=comma", "prefix=p", "delimiter=space", "axes=z -x y", "first-joint=1", "order=msr"]
    chosen = dice.sample(flags, dice.randint(1, 3))
    bodies = tried(dice, tmp_path / "a.csv", text.encode(), columns=",".join(chosen))
    if bodies is not None and all(re.match("(time|frame|id)=none|time-unit|first", flag) for flag in chosen):
        assert None not in sources_of(bodies, motion) or text.count("\n") > 99  # a long table needs them
