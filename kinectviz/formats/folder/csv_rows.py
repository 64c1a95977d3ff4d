"""Reads the small CSV files that capture apps write beside their images."""

import csv
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.util.text_files import read_text


def read_rows(path: Path, max_bytes: int) -> list[list[str]]:
    """Returns each row's cells in lowercase. A spreadsheet may have saved it with semicolons or tabs."""
    text = read_text(path, max_bytes).lower()
    delimiter = max(";\t,", key=lambda each: text.count(each) / (2 if each == "," else 1))  # commas may be decimal
    try:
        rows = csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise KinectVizError(f"{path} is not a table: {error}. Copy it again, or remove it.") from error
