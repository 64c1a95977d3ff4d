"""Writes a report on one take, as a single HTML file that needs nothing else."""
