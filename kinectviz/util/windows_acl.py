"""Copies a file's access control list on Windows.

GetFileSecurityW and SetFileSecurityW copy the list exactly. SetNamedSecurityInfoW would swap its inherited entries
for those of the new file's folder, and ReplaceFileW can fail after it has removed the old file.
"""

import ctypes
import sys
from pathlib import Path

assert sys.platform == "win32"

_DACL_SECURITY_INFORMATION = 4
_SE_DACL_AUTO_INHERIT_REQ = 0x100
_SE_DACL_AUTO_INHERITED = 0x400
_ERROR_INVALID_FUNCTION = 1
_ERROR_NOT_SUPPORTED = 50
_LARGEST_DESCRIPTOR_BYTES = 2**16
_CONTROL = slice(2, 4)
"""Where a security descriptor has its flags, such as the one that protects its list from inheritance."""

_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)


def copy_acl(old: Path, new: Path) -> None:
    """Gives `new` the discretionary access control list (DACL) of `old`, with its inheritance flags.

    Does nothing on a file system without such lists. Raises OSError if the list cannot be copied.
    """
    wanted = _descriptor_of(old)
    # A share may let a user write files, but not set their lists. That only matters if the lists differ.
    if wanted is None or wanted == _descriptor_of(new):
        return
    control = int.from_bytes(wanted[_CONTROL], "little")
    if control & _SE_DACL_AUTO_INHERITED:  # Windows clears this flag unless it is asked for
        wanted[_CONTROL] = (control | _SE_DACL_AUTO_INHERIT_REQ).to_bytes(2, "little")
    if not _advapi32.SetFileSecurityW(str(new), _DACL_SECURITY_INFORMATION, bytes(wanted)):
        raise ctypes.WinError(ctypes.get_last_error())


def _descriptor_of(path: Path) -> bytearray | None:
    """Returns a security descriptor that holds the file's DACL, or None if its file system has no such lists."""
    buffer = ctypes.create_string_buffer(_LARGEST_DESCRIPTOR_BYTES)
    size = ctypes.c_ulong()
    if _advapi32.GetFileSecurityW(str(path), _DACL_SECURITY_INFORMATION, buffer, len(buffer), ctypes.byref(size)):
        return bytearray(buffer)
    if (code := ctypes.get_last_error()) in (_ERROR_INVALID_FUNCTION, _ERROR_NOT_SUPPORTED):
        return None
    raise ctypes.WinError(code)
