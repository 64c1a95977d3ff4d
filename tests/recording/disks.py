"""A real, small file system."""

import errno
import os
import subprocess
import sys

import pytest

from tests.support import require


@pytest.fixture
def small_disk(tmp_path):
    """A folder that holds 8 MiB."""
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "none", folder]
    may_mount = sys.platform == "linux" and os.geteuid() == 0 and not subprocess.run(command).returncode
    require(may_mount, "mounting a small disk needs Linux and root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    """Takes all the room that is left, and returns the file that has it."""
    with (folder / "ballast").open("ab", buffering=0) as file, pytest.raises(OSError, match=str(errno.ENOSPC)):  # noqa: PT012
        while True:
            file.write(bytes(2**16))
    return folder / "ballast"
