"""Writes a source as tables, motion files, clouds, images or an anonymous copy."""
