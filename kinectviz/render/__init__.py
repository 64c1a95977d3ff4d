"""Drawing on the GPU. Knows no window, thread or source."""
