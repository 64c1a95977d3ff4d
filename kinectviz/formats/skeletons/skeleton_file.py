"""A skeleton file that is being read: what the user said about it, and what was worked out."""

import logging
from collections.abc import Collection
from pathlib import Path

from kinectviz.formats.skeletons.cells import whole_number
from kinectviz.formats.skeletons.hints import Hints
from kinectviz.formats.skeletons.layouts import DATA_SETS, ORDERS, SDK_ORDERS, DataSet, Order
from kinectviz.formats.skeletons.names import are_azures, joint_named, squashed
from kinectviz.formats.stamps import rate_note
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

MAX_SKELETON_BYTES = 2**30


class SkeletonFile:
    def __init__(
        self, path: Path, options: SourceOptions, row_word: str = "line", layout: str | None = None
    ) -> None:
        """`layout` is the data set that the file itself shows it to be from. The user's `--layout` wins over it."""
        self.path = path
        self.layout = options.layout or layout
        self.data_set = _data_set(self.layout) if self.layout else DataSet("", ())
        self.fps = options.fps or self.data_set.fps
        self.stated_rate = rate_note(options.fps) if options.fps else None
        """How the rate of a file without times is known, unless it is only assumed."""
        self.hints = Hints()
        self.hints.add(f"{self.data_set.columns},{options.columns or ''}")
        self.row_word = row_word
        self.decimal = {"point": ".", "comma": ","}.get(self.hints.choices.get("decimal", ""))
        """The positions' decimal mark, once it is known."""
        self.order = self.hints.choices.get("order")
        """Whose joints these are, where they go by their order or their names show it."""
        self.remedies: dict[str, str] = {}
        self.assumed: dict[str, str] = {}
        """What the file leaves open and had to be assumed, as `Provider.assume` takes it."""
        self._findings: dict[str, None] = {}
        self._left_out: set[str] = set()

    def joints_called(self, names: Collection[str]) -> dict[str, Joint | None]:
        """By name or by number."""
        numbers = {name: number for name in names if (number := whole_number(name)) is not None}
        numbered = self.numbered(set(numbers.values())) if numbers else {}
        joints = {name: numbered[numbers[name]] if name in numbers else joint_named(name) for name in names}
        self.order = self.order or ("azure" if are_azures(names) else None)
        unknown = [name for name in names if joints[name] is None and name not in numbers]
        if not self._left_out.issuperset(unknown) and len(self._left_out) < 10:
            self._left_out.update(unknown)
            examples = ", ".join(map(quoted, unknown[:8]))
            self.warn(f"left out {len(unknown)} joint(s) that a Kinect v2 lacks: {examples}.")
        return joints

    def order_of(self, count: int, row: int | None = None) -> Order:
        """For this many joints without names."""
        fitting = [name for name, order in ORDERS.items() if len(order) == count]
        if "order" not in self.hints.choices:
            self.order = next((name for name in fitting if name in SDK_ORDERS), None)
        if self.order not in fitting:
            wanted = f"{self.order}'s {len(ORDERS[self.order])}" if self.order else "a Kinect's 20 or 25 joints"
            choice = f"Say whose they are with --columns order={'|'.join(fitting)}"
            remedy = choice if fitting else "Give each its name"
            raise self.error(f"its {count} joints are not {wanted}. {remedy}.", row)
        if lacking := ORDERS[self.order].count(None):
            self.found(f"{lacking} of {self.order}'s joints unused, which a Kinect v2 lacks")
        return ORDERS[self.order]

    def numbered(self, numbers: Collection[int]) -> dict[int, Joint | None]:
        """Joints that go by number may count from 0 or from 1, and some may be absent."""
        low, high = min(numbers), max(numbers)
        is_whole = high - low + 1 == len(numbers) and low < 2 and len(numbers) in (20, len(ORDERS["azure"]))
        order = self.order_of(len(numbers) if is_whole else len(ORDERS[self.order or "kinect2"]))
        first = int(self.hints.choices.get("first-joint", 0 if low == 0 else 1 if high == len(order) else -1))
        order = order if self.order != "kinect1" else ORDERS["kinect2"]  # which begins the same way
        if low < max(first, 0) or high >= len(order) + abs(first):
            raise self.error(
                f"its joints are numbered from {low} to {high}, and a Kinect v2 has {JOINT_COUNT}. Give the joints "
                "their names."
            )
        if first < 0:
            raise self.error("its joints' numbers may count from 0 or 1. Say which with --columns first-joint=0|1.")
        self.found(f"joints numbered from {first} in {self.order}'s order")
        return {number: order[number - first] for number in numbers}

    def found(self, finding: str) -> None:
        self._findings[finding] = None

    def unused(self, what: str, names: list[str]) -> None:
        if names:
            examples = ", ".join(map(quoted, names[:4])) + ", ..." * (len(names) > 4)
            self.found(f"{len(names)} {what}(s) unused ({examples})")

    def report(self) -> str:
        return f"Read {self.path} as: {'; '.join(self._findings)}."

    def error(self, problem: str, row: int | None = None) -> KinectVizError:
        return KinectVizError(f"{self._place(row)}: {problem}")

    def warn(self, problem: str, row: int | None = None) -> None:
        log.warning("%s: %s", self._place(row), problem)

    def _place(self, row: int | None) -> str:
        return str(self.path) if row is None else f"{self.path}, {self.row_word} {row}"


def _data_set(name: str) -> DataSet:
    for known, data_set in DATA_SETS.items():
        if squashed(known) == squashed(name):
            return data_set
    raise KinectVizError(f"There is no --layout {quoted(name)}. {suggestion(name, DATA_SETS)}")


def quoted(text: object) -> str:
    """A cell or name from a file, fit to be shown in a message."""
    shown = str(text).strip()
    return repr(shown if len(shown) <= 40 else f"{shown[:37]}...")
