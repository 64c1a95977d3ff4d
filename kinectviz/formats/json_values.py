"""Values out of JSON that nobody vouches for."""

import sys
from typing import Any, TypeVar

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What comes of JSON that is broken, or of using a value that is absent or of another type than its format says."""

_Value = TypeVar("_Value")
_NOUNS = {bool: "true or false", int: "a whole number", str: "text", list: "a list", dict: "an object"}


class WrongValueError(ValueError):
    """The message is a clause that says what is wrong."""


def reason_for(error: Exception) -> str:
    """A clause for one of MISSHAPEN, or for a refusal."""
    if isinstance(error, KinectVizError | WrongValueError):
        return str(error).rstrip(".")
    if isinstance(error, KeyError):
        return f"it lacks {error!s:.80}"
    return f"a value is missing or wrong ({error!s:.80})"


def typed(value: Any, kind: type[_Value]) -> _Value:
    if type(value) is not kind:
        raise _misplaced(value, _NOUNS[kind])
    return value


def whole(value: Any) -> int:
    if not (type(value) in (int, float) and 0 <= value < 2**32 and value % 1 == 0):
        raise _misplaced(value, "a count")
    return int(value)


def number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise _misplaced(value, "a number")
    return float(value)


def numbers(value: Any, count: int) -> F64Array:
    if not isinstance(value, list | tuple) or len(value) != count:
        raise _misplaced(value, f"a list of {count} numbers")
    return np.array([number(each) for each in value])


def _misplaced(value: Any, wanted: str) -> WrongValueError:
    return WrongValueError(f"{value!r:.40} stands where {wanted} belongs")
