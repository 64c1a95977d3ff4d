"""Moved to png.py. This goes once its two importers have followed."""

from kinectviz.formats.png import existing, is_pattern, numbered, write_sequence

__all__ = ["existing", "is_pattern", "numbered", "write_sequence"]
