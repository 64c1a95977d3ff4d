"""Moved to sample_files.py. This goes once its two importers have followed."""

from tests.formats.sample_files import number_in, write_video

__all__ = ["number_in", "write_video"]
