import io
import threading
from concurrent.futures import CancelledError

import pytest

from kinectviz.util import progress
from kinectviz.util.progress import BYTES, Progress, ProgressReport, watching_progress, with_progress


def test_a_short_job_reports_nothing_and_can_still_be_canceled(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 1000)
    reports, cancel = [], threading.Event()
    with watching_progress(reports.append, cancel):
        items = with_progress(range(9), "Scanning", 9)
        assert [next(items), next(items)] == [0, 1]
        cancel.set()
        with pytest.raises(CancelledError):
            next(items)
    assert not reports
    assert list(with_progress(range(2), "Outside the block")) == [0, 1]


def test_the_callback_and_the_terminal_both_get_the_count(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REPORT_SECONDS", 0)
    reports, terminal = [], io.StringIO()
    token = progress.progress_file.set(terminal)
    try:
        with watching_progress(reports.append, threading.Event()), Progress("Scanning", 8) as job:
            job.advance(2)
            job.advance_to(6)
    finally:
        progress.progress_file.reset(token)
    assert [report.done for report in reports] == [0, 2, 6]
    assert "Scanning:  75%" in terminal.getvalue()


@pytest.mark.parametrize(
    ("report", "line"),
    [
        (
            ProgressReport("Reading a|b|c", 2, 8, " frames", 1),
            "Reading a|b|c: 25% 2/8 [00:01<00:03, 2.00 frames/s]",
        ),
        (ProgressReport("Indexing", 4, None, " frames", 2), "Indexing: 4 frames [00:02, 2.00 frames/s]"),
        (ProgressReport("Scanning", 2e6, 4e6, BYTES, 1), "Scanning: 50% 2.00M/4.00M [00:01<00:01, 2.00MB/s]"),
    ],
)
def test_a_report_reads_as_one_line(report, line):
    assert str(report) == line
