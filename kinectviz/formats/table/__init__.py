"""Reads and writes skeleton tables: CSV and similar text, as people really save it.

`sheet` splits the text into cells. `header`, or failing that `inference`, works out what each column holds, which
gives a `layout`. `values` parses the columns, and `reader` turns them into bodies.
"""
