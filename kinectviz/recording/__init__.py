"""The .mcap format: writer, reader and codecs."""
