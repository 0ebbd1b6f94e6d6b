"""The cells of a CSV file, and the numbers in them, as spreadsheets and loggers write them."""

import csv
import math

DELIMITERS = (";", "\t", ",", "|", " ")
_ABSENT = {"", "na", "n/a", "#n/a", "null", "none", "-"}


def cells_of(line: str, delimiter: str) -> list[str]:
    """A line's cells without the spaces around them; none if it is not CSV."""
    try:
        reader = csv.reader([line.strip("\ufeff\r\n ")], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]
    except csv.Error:
        return []


def to_number(cell: str) -> float:
    """A cell's number, or NaN if it marks an absent one. Raises `ValueError` for anything else."""
    if cell.lower() in _ABSENT:
        return math.nan
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"expected a number, got {cell!r:.40}") from None


def is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return bool(cell)
