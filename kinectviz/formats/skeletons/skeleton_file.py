"""Holds the state of a skeleton file while it is read: what the user said about it, and what was worked out."""

import logging
from collections.abc import Callable, Collection
from pathlib import Path

from kinectviz.formats.options import SkeletonOptions
from kinectviz.formats.sizes import check_memory
from kinectviz.formats.skeletons.cells import whole_number
from kinectviz.formats.skeletons.hints import Hints
from kinectviz.formats.skeletons.layouts import DATA_SETS, ORDERS, SHOWN_BY_COUNT, DataSet, Order
from kinectviz.formats.skeletons.names import (
    are_azure_names,
    are_mediapipe_names,
    joint_named,
    mediapipe_number,
    squashed,
)
from kinectviz.model.bodies import Joint
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

MAX_SKELETON_BYTES = 2**30
MAX_BODIES = 1_500_000
"""The most bodies in all of a file's frames together, which is nearly 14 hours of one person at 30 fps."""
_BYTES_PER_BODY = 1600
"""The memory that one body takes while a file is read. The rows are held twice if they need sorting."""

Damage = list[tuple[int, str]]
"""A list of unreadable rows, each as its number and a sentence that says what is wrong with it."""


def are_few(damaged: int, total: int) -> bool:
    """Returns whether this many damaged rows are isolated mishaps.

    More mean that the whole file is being misread.
    """
    return damaged <= max(1, total // 5) and damaged < total


class SkeletonFile:
    """The context that every step of reading one skeleton file shares.

    It holds the user's options and what has been found out so far, and words the errors and warnings about the
    file.
    """

    def __init__(
        self, path: Path, options: SourceOptions, row_word: str = "line", layout: str | None = None
    ) -> None:
        """Starts reading a file.

        `row_word` is what messages call one of its rows. `layout` is the data set that the file appears to be from,
        which the user's `--layout` overrides.
        """
        own = SkeletonOptions.of(options.given())
        self.path = path
        self.layout = own.layout or layout
        self.data_set = _data_set(self.layout) if self.layout else DataSet("", ())
        self.fps = options.fps or self.data_set.fps
        self.assumes_rate = False
        """Whether the times had to be worked out, so that `checks` must see if their rate is plausible."""
        self.is_rate_stated = bool(options.fps)
        """Whether the user gave the rate. A data set's usual rate counts only as assumed."""
        self.own_rate: float | None = None
        """The rate that the file itself states, if it is the one that is used."""
        self.has_no_other_joints = False
        """Whether the file's own structure shows that no joint was missed, as a BVH's hierarchy can."""
        self.is_one_person = False
        """Whether the format holds only one person, so that rows cannot take turns between people."""
        self.is_export = False
        """Whether kinectviz wrote the file. Its joints are then read as they are, however odd they look."""
        self.has_sensor = True
        """Whether the joints are in a sensor's camera space, and not in a lab's or an animation's space."""
        self.goes_by_order = False
        """Whether the joints are identified by their order or numbers, and not by names."""
        self.unused_count = 0
        self.hints = Hints()
        self.hints.add(f"{self.data_set.columns},{own.columns or ''}")
        self.row_word = row_word
        self.decimal = {"point": ".", "comma": ","}.get(self.hints.choices.get("decimal", ""))
        """The positions' decimal mark, once it is known."""
        self.order = self.hints.choices.get("order")
        """The key in ORDERS of the file's kind of skeleton, once the user, the joint count or the names have shown
        it.
        """
        self.remedies: dict[str, str] = {}
        self.assumed: dict[str, str] = {}
        """A sentence for each thing that the file leaves open and that had to be assumed, by keys
        such as "rate".
        """
        self._findings: dict[str, None] = {}
        self._damaged = 0
        self._left_out: set[str] = set()

    def joints_called(self, names: Collection[str]) -> dict[str, Joint | None]:
        """Returns the joint for each of these names or numbers, or None for one that a Kinect v2 lacks."""
        number_of: Callable[[str], int | None] = whole_number
        if are_mediapipe_names(names):
            self.use_mediapipe_names()
            number_of = mediapipe_number
        numbers = {name: number for name in names if (number := number_of(name)) is not None}
        numbered = self.numbered(set(numbers.values())) if numbers else {}
        joints = {name: numbered[numbers[name]] if name in numbers else joint_named(name) for name in names}
        self.order = self.order or ("azure" if are_azure_names(names) else None)
        unknown = [name for name in names if joints[name] is None and name not in numbers]
        if not self._left_out.issuperset(unknown) and len(self._left_out) < 10:
            self._left_out.update(unknown)
            examples = ", ".join(map(quoted, unknown[:8]))
            self.warn(f"left out {len(unknown)} joint(s) that a Kinect v2 lacks: {examples}.")
        return joints

    def use_mediapipe_names(self) -> None:
        self.hints.choices |= {"order": "mediapipe", "first-joint": "0"}
        self.order = "mediapipe"

    def order_of(self, count: int, row: int | None = None) -> Order:
        """Chooses the joint order for a file with `count` unnamed joints, and returns the joint at each position,
        with None for one that a Kinect v2 lacks.

        Raises KinectVizError if no order fits. `row` is the row number for that message.
        """
        fitting = [name for name, order in ORDERS.items() if len(order) == count]
        self.goes_by_order = True
        if "order" not in self.hints.choices:
            self.order = next((name for name in fitting if name in SHOWN_BY_COUNT), None)
        if self.order not in fitting:
            wanted = f"{self.order}'s {len(ORDERS[self.order])}" if self.order else "a Kinect's 20 or 25 joints"
            counts = ", ".join(map(str, sorted({len(order) for order in ORDERS.values()})))
            choice = f" If they are in a known order, say which with --columns order={'|'.join(fitting)}."
            raise self.error(
                f"its {count} joints are not {wanted}.{choice if fitting else ''} The known orders have {counts} "
                "joints. Write any other as a table with names such as hand_right_x.",
                row,
            )
        if lacking := ORDERS[self.order].count(None):
            self.found(f"{lacking} of {self.order}'s joints unused, which a Kinect v2 lacks")
        return ORDERS[self.order]

    def numbered(self, numbers: Collection[int]) -> dict[int, Joint | None]:
        """Returns the joint for each joint number.

        The numbers may count from 0 or from 1, and some may be absent.
        """
        low, high = min(numbers), max(numbers)
        is_whole = high - low + 1 == len(numbers) and low < 2 and len(numbers) in (20, 32, 33)
        order = self.order_of(len(numbers) if is_whole else len(ORDERS[self.order or "kinect2"]))
        first = int(self.hints.choices.get("first-joint", 0 if low == 0 else 1 if high == len(order) else -1))
        order = order if self.order != "kinect1" else ORDERS["kinect2"]  # which begins the same way
        if low < max(first, 0) or high >= len(order) + abs(first):
            raise self.error(
                f"its joints are numbered from {low} to {high}, and {self.order}'s order has {len(order)}. Keep "
                "only a body's joints, and give them their names."
            )
        if first < 0:
            raise self.error("its joints' numbers may count from 0 or 1. Say which with --columns first-joint=0|1.")
        self.found(f"joints numbered from {first} in {self.order}'s order")
        return {number: order[number - first] for number in numbers}

    def use_own_rate(self, rate: float) -> None:
        """Adopts the frame rate that the file states in place of timestamps, unless the user gave another rate."""
        if not self.is_rate_stated:
            if not 0.01 <= rate <= 2000:
                raise self.error(f"it states {rate:g} frames a second. Give its rate with --fps.")
            self.fps = self.own_rate = rate

    def check_count(self, bodies: int) -> None:
        """Raises KinectVizError if this many bodies, summed over all frames, exceed MAX_BODIES or would not fit in
        memory.

        Call it before allocating their rows.
        """
        if bodies > MAX_BODIES:
            raise self.error(
                f"it holds more than the limit of {MAX_BODIES:,} bodies, in all its frames together. Split it into "
                "parts."
            )
        check_memory(self.path, bodies * _BYTES_PER_BODY)

    def leave_out(self, damage: Damage, total: int) -> None:
        """Warns that the damaged rows are left out, or refuses the file if they are more than a few
        of the `total`.
        """
        if not damage:
            return
        row, problem = damage[0]
        if not are_few(len(damage), total):
            raise self.error(problem, row)
        others = ""
        if len(damage) > 1:
            others = f", and so were {len(damage) - 1} more, up to {self.row_word} {damage[-1][0]}"
        self.warn(f"{problem} It was left out{others}.", row)
        self._damaged += len(damage)
        self.assumed["damage"] = f"{self._damaged} damaged {self.row_word}(s) of the joints' file were left out."

    def markers_error(self, labels: list[str]) -> KinectVizError:
        """Returns the error for a file whose points are a lab's skin markers, and not joints."""
        examples = _first_few(labels, 5) or "none has a label"
        return self.error(
            f"its points are a lab's markers ({examples}), not a body's joints. Export joint centers from the "
            "program that has their model, with names such as hip_left or RKnee, or export a BVH."
        )

    def found(self, finding: str) -> None:
        """Adds a phrase to the `report` of how the file was read."""
        self._findings[finding] = None

    def unused(self, what: str, names: list[str]) -> None:
        """Adds to the `report` that these columns, markers or the like were not used."""
        self.unused_count += len(names)
        if names:
            self.found(f"{len(names)} {what}(s) unused ({_first_few(names, 4)})")

    def report(self) -> str:
        """Returns the sentence that tells the user how the file was read."""
        return f"Read {self.path} as: {'; '.join(self._findings)}."

    def error(self, problem: str, row: int | None = None) -> KinectVizError:
        """Returns an error whose message is the file's path, the row if one is given, and the problem."""
        return KinectVizError(f"{self._place(row)}: {problem}")

    def warn(self, problem: str, row: int | None = None) -> None:
        log.warning("%s: %s", self._place(row), problem)

    def _place(self, row: int | None) -> str:
        return str(self.path) if row is None else f"{self.path}, {self.row_word} {row}"


def _first_few(names: list[str], count: int) -> str:
    """Returns the first `count` names, quoted and joined by commas, with an ellipsis if there are more."""
    shown = ", ".join(map(quoted, names[:count]))
    return f"{shown}, ..." if len(names) > count else shown


def _data_set(name: str) -> DataSet:
    for known, data_set in DATA_SETS.items():
        if squashed(known) == squashed(name):
            return data_set
    raise KinectVizError(f"There is no --layout {quoted(name)}. {suggestion(name, DATA_SETS)}")


def quoted(text: object) -> str:
    """Returns a cell or a name from a file in quotes, shortened to fit in a message."""
    shown = str(text).strip()
    return repr(shown if len(shown) <= 40 else f"{shown[:37]}...")
