"""The benchmark of everything has a row for each command, export format and public call. Nothing is timed here."""

import inspect
from enum import Enum
from functools import cached_property

import pytest

import kinectviz
from kinectviz.cli.main import _COMMANDS
from kinectviz.export.kinds import EXPORTS
from tests.support import require_module

CONTAINER_METHODS = ("__iter__", "__len__", "__getitem__")


@pytest.fixture(scope="module")
def rows():
    """Each row's name, split at its commas."""
    require_module("trimesh")
    from benchmarks.everything import ROWS

    return [tuple(name.split(", ")) for name in ROWS]


def public_calls():
    """Yields the name of each exported function, and of each method and property of an exported class."""
    for name in kinectviz.__all__:
        exported = getattr(kinectviz, name)
        if not inspect.isclass(exported):
            yield name
        elif not issubclass(exported, Enum):
            own = [base for base in exported.__mro__ if base.__module__.startswith("kinectviz")]
            for member, value in (item for base in own for item in vars(base).items()):
                is_call = inspect.isroutine(value) or isinstance(value, property | cached_property)
                if is_call and (member in CONTAINER_METHODS or not member.startswith("_")):
                    yield f"{name}.{member}"


def test_every_command_and_public_call_has_a_row(rows):
    wanted = {"kinectviz", *(f"kinectviz {command}" for command in _COMMANDS), *public_calls()}
    assert {"open", "FrameSet.normals", "Calibration.rays", "Motion.read"} < wanted
    assert wanted - {row[0] for row in rows} == set()


def test_every_export_format_has_a_row(rows):
    assert EXPORTS.keys() - {row[1] for row in rows if row[0] == "kinectviz export"} == set()
