"""Runs a show: a source, its settings and scenes, the commands that change them, and its connections."""
