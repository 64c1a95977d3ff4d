import json
import threading
from concurrent.futures import CancelledError

import pytest

import kinectviz
from kinectviz.util import progress
from tests.formats.sample_files import CAMEL, cells, header, walk, write_table, write_video
from tests.formats.test_azure import azure_bytes
from tests.recording.takes import make_set, write_take

_BODY = {"Joints": {name: dict(zip("XYZ", at, strict=True)) for name, at in zip(CAMEL, walk()[0], strict=True)}}
WRITERS = {
    "cut.mcap": lambda path: path.write_bytes(write_take(path, map(make_set, range(3))).read_bytes()[:-9]),
    "azure.mkv": lambda path: path.write_bytes(azure_bytes()),
    "clip.mp4": lambda path: write_video(path, range(3)),
    "joints.csv": lambda path: write_table(path, [header(), *map(cells, walk())]),
    "bodies.json": lambda path: path.write_text(json.dumps([_BODY] * 9)),
    "no-bodies.json": lambda path: path.write_text("[{}, {}]"),
    "tum": lambda path: path.mkdir() or (path / "depth.txt").write_text("1.5 depth/1.png\n"),
    "nobody.skeleton": lambda path: path.write_text("2\n0\n0\n"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_opening_shows_its_progress_and_can_be_canceled_there(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    reports, cancel = [], threading.Event()

    def cancel_at_first_report(report):
        reports.append(report)
        cancel.set()

    with progress.watching_progress(cancel_at_first_report, cancel), pytest.raises(CancelledError):
        kinectviz.open(tmp_path / name)
    assert name in reports[0].label
