"""Codes such as -999, which trait databases write for a missing value."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ete_netreg.arrays import Bools, Floats
from ete_netreg.errors import FormatError, listing, warn
from ete_netreg.formats.tables.cells import as_numbers
from ete_netreg.spelling import option, worded

type NaValues = Iterable[str | float] | str | float | None
#: The column, the row and the value of each.
type _Cells = list[tuple[str, str, float]]

_NINES = np.array([999, 999.9, 999.99, 9999, 9999.9, 99999, 999999])
#: 99 is left out, as it is a common percentage.
_USUAL_CODES = np.r_[-99, -99.9, -99.99, -_NINES, _NINES]


def spellings(na_values: NaValues) -> list[str] | None:
    """The user's codes as text. None, unlike an empty list, says nothing about the table."""
    if na_values is None:
        return None
    is_single = isinstance(na_values, str)
    given = na_values if isinstance(na_values, Iterable) and not is_single else [na_values]
    return [text for code in given if (text := str(code).strip())]


def blanked(table: pd.DataFrame, codes: list[str] | None) -> pd.DataFrame:
    """`table` without the cells that equal a code in value, as -999.00 does -999."""
    if not codes:
        return table
    is_number = (table.dtypes != np.dtype(bool)).to_numpy()  # FALSE is not the code 0.
    return table.mask(np.isin(table_numbers(table), as_numbers(codes)) & is_number)


def table_numbers(table: pd.DataFrame) -> Floats:
    """Each cell's value, or NaN. A footnote can leave a column of numbers as text."""
    is_numeric = np.array([dtype.kind in "fiub" for dtype in table.dtypes], dtype=bool)
    numbers = np.empty(table.shape)
    numbers[:, is_numeric] = table.loc[:, is_numeric].to_numpy(dtype=float, na_value=np.nan)
    numbers[:, ~is_numeric] = as_numbers(table.loc[:, ~is_numeric])
    return numbers


def suspects(table: pd.DataFrame, *, by_column: bool = True, formula: str | None = None) -> _Cells:
    """The usual codes far from the other values, in all columns or in those of a `formula`."""
    numbers = table_numbers(table)
    is_far = _is_far(numbers if by_column else numbers.reshape(-1, 1)).reshape(numbers.shape)
    if formula is not None:
        for at in np.flatnonzero(is_far.any(axis=0)):
            is_far[:, at] &= _is_named(table.columns[at], str(formula))
    names, taxa = table.columns.tolist(), table.index.tolist()
    return [(names[at], taxa[row], numbers[row, at]) for at, row in np.argwhere(is_far.T)]


def _is_far(numbers: Floats) -> Bools:
    """No other value of the column gets halfway from 0 to the code.

    The spread would not do as a yardstick: -999 is close to masses from 2 g to 100 t.
    """
    is_code = np.isin(numbers, _USUAL_CODES)
    if not is_code.any():
        return is_code
    others = np.where(is_code, np.nan, numbers)
    low, high = np.fmin.reduce(others, initial=0), np.fmax.reduce(others)
    return is_code & np.where(numbers < 0, numbers / 2 < low, numbers / 2 > high)


def _is_named(column: str, formula: str) -> bool:
    """Whether the formula has the column's name as a word, in Python's reading of letters."""
    column, formula = (unicodedata.normalize("NFKC", text) for text in (column, formula))
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", formula))


def refuse_suspects(cells: _Cells, codes: list[str] | None, source: str, reader: str) -> None:
    """Refuse suspect cells, or only warn if the user has named other codes."""
    if not cells or codes == []:
        return
    found = list(dict.fromkeys([*(codes or []), *(f"{value:g}" for *_, value in cells)]))
    typed = [repr(code) if np.isnan(as_numbers(code)) else code for code in found]
    flag = option("na_values")
    message = (
        f"{source} has what looks like a code for a missing value, far from the other values: "
        f"{listing(f'{value:g} in {column} for {taxon}' for column, taxon, value in cells)}. "
    ) + worded(
        f"If so, use {reader}(path, {flag}[{', '.join(typed)}]); if it is data, {flag}[].",
        f"If so, add {flag} {' '.join(typed)}; if it is data, {flag} with no value.",
    )
    if codes is None:
        raise FormatError(message)
    warn(message)
