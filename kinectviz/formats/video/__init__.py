"""Reads and writes video files with FFmpeg, and holds the FFmpeg helpers that other modules share."""
