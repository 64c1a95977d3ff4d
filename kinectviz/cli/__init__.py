"""Holds the command line, whose modules parse arguments, call the library and print the results."""
