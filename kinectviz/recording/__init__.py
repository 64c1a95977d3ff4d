"""Writes takes, and edits their metadata and markers."""
