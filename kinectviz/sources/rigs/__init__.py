"""Several sensors as one source."""
