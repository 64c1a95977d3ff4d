"""Lets the user drag zones, boxes, sensors and layers in the picture.

Each kind of thing has a short `Gizmo` class, which describes its outline and its handles. `spaces` projects them
into the window, and `dragging` does the rest. viewer/gui/handles.py draws them.
"""
