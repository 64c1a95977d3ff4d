"""What is particular to each system's webcams: listing them and their modes, and telling why one does not open."""
