"""What Dear ImGui draws over the picture."""
