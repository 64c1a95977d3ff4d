"""Reads and writes takes, which are kinectviz's own recordings in the MCAP container. docs/format.md has the
format.
"""
