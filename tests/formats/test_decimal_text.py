import numpy as np
import pytest

from kinectviz.formats.decimal_text import decimal_cells, joined_lines


@pytest.mark.parametrize("decimals", [0, 1, 3, 6])
def test_numbers_are_written_as_python_writes_them(decimals):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(200, 4)) * 10.0 ** random.integers(-7, 11 - decimals, (200, 4))
    numbers[0] = 0, np.nan, -0.9999999, 0.125
    expected = "".join("\t".join(f"{number:z.{decimals}f}" for number in row) + "\n" for row in numbers)
    assert joined_lines(decimal_cells(numbers, decimals, "\t")).decode() == expected.replace("nan", "NaN")


def test_columns_are_joined_after_an_opening():
    columns = decimal_cells(np.array([1, 20])), decimal_cells(np.full((2, 2), np.nan))
    assert joined_lines(*columns, opening="v ") == b"v 1 NaN NaN\nv 20 NaN NaN\n"
