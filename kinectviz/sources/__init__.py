"""Opens sources, pairs their frames into frame sets, and delivers the sets live or from a recording."""
