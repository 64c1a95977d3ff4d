"""Readers and writers of files. Each kind of file has one module or folder, with its reader beside its writer."""
