"""Calls the SDK's objects by pykinect2's declarations of their slots and arguments.

comtypes' own wrappers are not used, for two reasons. They release an object only when its last reference dies, and
the SDK sends no new frame while one is held. And they let go of the GIL in every call: a frame of bodies takes
some sixty calls, and beside a busy thread each waits milliseconds to get it back, until the next frame is lost.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Self

from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.kinect2.bindings import declarations, runtime

_FAILED = 0x80000000
_E_PENDING = 0x8000000A
_E_POINTER = 0x80004003
_RELEASE_SLOT = 2
_PROMPT_INTERFACES = ("Frame", "FrameReader", "Body")
"""How the names end of those that only hand over what has arrived. The rest may wait for the Kinect service."""


class SdkError(DriverError):
    """A call into the SDK has failed. `code` is its HRESULT."""

    def __init__(self, call: str, result: int) -> None:
        self.code = result & 0xFFFFFFFF
        super().__init__(f"{call} failed with error 0x{self.code:08X}")


class _Method(NamedTuple):
    """A COM method that ctypes can call, with the declared type of its last argument, through which it gives a
    result.
    """

    function: Callable[..., int]
    last_argument: Any


@cache
def _methods_of(interface: Any) -> dict[str, _Method]:
    """Returns the methods of one of pykinect2's interfaces by name. A property's getter has the property's name."""
    # 64-bit Windows has one calling convention, so these two differ only in that the first keeps the GIL.
    prototype: Any = ctypes.PYFUNCTYPE if interface.__name__.endswith(_PROMPT_INTERFACES) else ctypes.CFUNCTYPE

    def method(slot: int, name: str, declared: tuple[Any, ...]) -> _Method:
        plain = [ctypes.c_void_p if hasattr(each, "contents") else each for each in declared]
        return _Method(prototype(ctypes.c_int32, *plain)(slot, name), declared[-1] if declared else None)

    methods = {"Release": method(_RELEASE_SLOT, "Release", ())}
    for slot, spec in enumerate(interface._methods_, _RELEASE_SLOT + 1):
        methods[spec.name.removeprefix("_get_")] = method(slot, spec.name, spec.argtypes)
    return methods


class SdkObject:
    """One of the SDK's COM objects. It owns one reference, which it releases at the end of a `with` block."""

    def __init__(self, interface: Any, address: int | None) -> None:
        self._name: str = interface.__name__
        self._methods = _methods_of(interface)
        self._this = ctypes.c_void_p(address)

    def __bool__(self) -> bool:
        return bool(self._this)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        this, self._this = self._this, ctypes.c_void_p()
        if this:
            self._methods["Release"].function(this)

    def call(self, name: str, *arguments: object) -> None:
        """Calls a method, and raises SdkError if that fails. Pointers are given as addresses or with `byref`."""
        result = self._methods[name].function(self._this, *arguments) if self._this else _E_POINTER
        if result & _FAILED:
            raise SdkError(f"{self._name}.{name}", result)

    def get(self, name: str) -> Any:
        """Returns a property's value: a number, or the bytes of a structure."""
        out = self._methods[name].last_argument._type_()
        self.call(name, ctypes.byref(out))
        return bytes(out) if isinstance(out, ctypes.Structure) else out.value

    def child(self, name: str) -> "SdkObject":
        """Calls the method or property `name`, and returns the COM object that it gives."""
        address = ctypes.c_void_p()
        self.call(name, ctypes.byref(address))
        return SdkObject(self._methods[name].last_argument._type_.__com_interface__, address.value)

    def child_if_ready(self, name: str) -> "SdkObject | None":
        """Returns the object that a method gives, or None while the SDK has none ready."""
        try:
            return self.child(name) or None
        except SdkError as error:
            if error.code != _E_PENDING:
                raise
        return None


def default_sensor() -> SdkObject:
    """Returns the runtime's one sensor object, which exists even when no sensor is attached."""
    interface = declarations().IKinectSensor
    address = ctypes.c_void_p()
    result = runtime().GetDefaultKinectSensor(ctypes.byref(address))
    if result & _FAILED:
        raise SdkError("GetDefaultKinectSensor", result)
    return SdkObject(interface, address.value)
