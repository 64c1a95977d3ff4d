"""Joins the pose model to a source, so that what lies above sees one with bodies of its own."""
