"""Operating system services that any layer may use: text and output files, progress, signals and subprocesses."""
