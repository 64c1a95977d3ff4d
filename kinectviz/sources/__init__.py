"""Opens sources, pairs their frames into sets, and delivers the sets live or from a recording."""
