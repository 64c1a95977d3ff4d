"""`info --json` prints nothing but JSON."""

import numpy as np

from tests.recording.takes import cli
from tests.support import require_module


def test_a_librarys_complaint_about_a_damaged_image_stays_off_stdout(tmp_path, capsys):
    require_module("OpenEXR")
    import OpenEXR

    depth = np.random.default_rng(0).uniform(1, 3, (48, 64)).astype(np.float32)
    path = tmp_path / "000-depth.exr"
    OpenEXR.File({"type": OpenEXR.scanlineimage}, {"Z": depth}).write(str(path))
    path.write_bytes(path.read_bytes()[:-40])
    assert cli("info", tmp_path, "--json") == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "000-depth.exr" in printed.err
