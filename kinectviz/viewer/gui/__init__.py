"""The parts of the viewer that Dear ImGui draws: the panel, the timeline, the status line and messages."""
