"""Declares what users can set, reads and saves settings files, and resolves the layers of a running show."""
