"""A file says when something reads a result that it was not asked to find."""

import pytest

from kinectviz.model.demand import Demand


@pytest.mark.parametrize(
    ("asked", "read", "advised"),
    [
        ("blobs", ("blobs", "touches"), []),
        ("touches", ("blobs", "touches"), []),
        ("blobs", ("touches",), ["touches"]),
        ("blobs", ("fingers", "blobs", "touches"), ["fingers"]),
        ("fingers", ("blobs", "touches"), ["blobs", "touches"]),
    ],
)
def test_either_blobs_or_touches_are_enough_for_what_reads_both(caplog, asked, read, advised):
    demand = Demand(is_live=False)
    for result in ("fingers", "blobs", "touches"):
        demand.should_run(result, result == asked or None)
    for _ in range(2):
        demand.note_read(*read)
    assert [record.args[0] for record in caplog.records] == advised
