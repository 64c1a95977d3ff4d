"""What any part may need of the operating system: text and output files, progress, signals and subprocesses."""
