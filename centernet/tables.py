"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 30
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def column_key(heading: str) -> str:
    """`X Min (px)` and `x_min` are both `xmin`."""
    return re.sub(r"\(.*?\)|\[.*?\]|[^a-z0-9]", "", heading.lower())


def rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows of trimmed cells, without the empty ones."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is not valid CSV ({error})") from error


def opening_rows(text: str) -> Iterator[tuple[str, int, list[str]]]:
    """The first rows under each likely delimiter, as (delimiter, line, cells)."""
    for delimiter in _DELIMITERS:
        for line, cells in islice(rows(text[:100_000], delimiter), _HEADER_SEARCH_ROWS):
            yield delimiter, line, cells


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, int, list[str]] | None:
    """The delimiter, line and column keys of the first row that `is_header`, below any title rows."""
    for delimiter, line, cells in opening_rows(text):
        if is_header(keys := [column_key(cell) for cell in cells]):
            return delimiter, line, keys
    return None


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + cell if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell
