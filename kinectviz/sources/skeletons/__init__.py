"""Joins the pose model to a source, so that the rest of the program sees a source with bodies of its own."""
