"""Checks the types of values parsed from untrusted JSON, and words the errors for users."""

import sys
from typing import Any, TypeVar

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""The exceptions that come from broken JSON, or from using a value that is absent or of an unexpected type."""

_Value = TypeVar("_Value")
_NOUNS = {bool: "true or false", int: "a whole number", str: "text", list: "a list", dict: "an object"}


class WrongValueError(ValueError):
    """Raised when a JSON value has the wrong type or range. The message is a phrase that says what is wrong."""


def reason_for(error: Exception) -> str:
    """Returns a short phrase, to go inside a message, that explains an error met while reading JSON values.

    For a KeyError, for example, it is "it lacks 'fx'".
    """
    if isinstance(error, KinectVizError | WrongValueError):
        return str(error).rstrip(".")
    if isinstance(error, KeyError):
        return f"it lacks {error!s:.80}"
    return f"a value is missing or wrong ({error!s:.80})"


def typed(value: Any, kind: type[_Value]) -> _Value:
    """Returns the value if it is exactly of this type, and otherwise raises WrongValueError."""
    if type(value) is not kind:
        raise _misplaced(value, _NOUNS[kind])
    return value


def whole(value: Any) -> int:
    """Returns the value as an int if it is a whole number below 2**32 and not negative, or raises
    WrongValueError.
    """
    if not (type(value) in (int, float) and 0 <= value < 2**32 and value % 1 == 0):
        raise _misplaced(value, "a count")
    return int(value)


def number(value: Any) -> float:
    """Returns the value as a float if it is a finite number, and otherwise raises WrongValueError."""
    if type(value) not in (int, float) or not abs(value) <= sys.float_info.max:
        raise _misplaced(value, "a number")
    return float(value)


def numbers(value: Any, count: int) -> F64Array:
    """Returns a list of exactly `count` finite numbers as an array, and otherwise raises WrongValueError."""
    if not isinstance(value, list | tuple) or len(value) != count:
        raise _misplaced(value, f"a list of {count} numbers")
    return np.array([number(each) for each in value])


def _misplaced(value: Any, wanted: str) -> WrongValueError:
    return WrongValueError(f"{value!r:.40} stands where {wanted} belongs")
