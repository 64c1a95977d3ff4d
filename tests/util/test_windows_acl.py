"""Under Wine: a replaced file keeps its access control list.

Wine stores a list as the Unix mode, and makes the list again from that mode. So these tests show who may read, and
what is handed to Windows, but not inheritance or the entries of other accounts.
"""

import stat

import pytest

from tests.drivers.kinect2.conftest import windows, wine  # noqa: F401 - fixtures

REPLACE = """
import os
from pathlib import Path
from kinectviz.util.output_paths import replacing, replacing_entries
for name in ("private.csv", "public.csv"):
    with replacing(Path(name)) as partial:
        partial.write_text("new")
with replacing_entries(Path("frames"), lambda name: name.endswith(".png")) as filled:
    (filled / "1.png").write_text("new")
try:
    with replacing(Path("private.csv")) as partial:
        os.link(partial, "before-any-data")
        raise KeyboardInterrupt
except KeyboardInterrupt:
    pass
"""
PROTECT = """
import ctypes
from pathlib import Path
from kinectviz.util import windows_acl
advapi32 = ctypes.WinDLL("advapi32")
descriptor = ctypes.c_void_p()
sddl = "D:PAI(A;;FA;;;WD)(A;;FR;;;BG)"
assert advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW(sddl, 1, ctypes.byref(descriptor), None)
stored = ctypes.string_at(descriptor, advapi32.GetSecurityDescriptorLength(descriptor))
def get(path, what, buffer, *_):
    buffer.raw = stored if path == "old" else b""
    return 1
def put(path, what, given):
    text = ctypes.c_wchar_p()
    advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW(given, 1, what, ctypes.byref(text), None)
    print(path, text.value)
    return 1
windows_acl._advapi32.GetFileSecurityW, windows_acl._advapi32.SetFileSecurityW = get, put
windows_acl.copy_acl(Path("old"), Path("new"))
"""


@pytest.mark.usefixtures("wine")
def test_a_replaced_file_is_as_private_as_before(request, tmp_path):
    modes = {"private.csv": 0o600, "public.csv": 0o644, "frames/1.png": 0o600}
    (tmp_path / "frames").mkdir()
    for name, mode in modes.items():
        (tmp_path / name).write_text("old")
        (tmp_path / name).chmod(mode)
    run = request.getfixturevalue("windows").python("-c", REPLACE)
    assert run.returncode == 0, run.stderr
    assert {(tmp_path / name).read_text() for name in modes} == {"new"}
    for name, mode in (modes | {"before-any-data": 0o600}).items():
        assert (tmp_path / name).stat().st_mode & stat.S_IROTH == mode & stat.S_IROTH, name


@pytest.mark.usefixtures("wine")
def test_the_entries_and_the_protection_from_inheritance_are_handed_on(request):
    run = request.getfixturevalue("windows").python("-c", PROTECT)
    assert run.stdout.strip() == "new D:PARAI(A;;FA;;;WD)(A;;FR;;;BG)", run.stderr
