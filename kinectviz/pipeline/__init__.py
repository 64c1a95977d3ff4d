"""From timestamped frames to paced, tracked frame sets."""
