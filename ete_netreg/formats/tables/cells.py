"""What a table's cells mean: numbers in either convention, missing values, and text."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.arrays import Bools, Floats
from ete_netreg.errors import FormatError
from ete_netreg.spelling import worded

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
)
#: In any letter case. These can also be categories, as "-" is beside "+".
MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "–", "—", "?", ".", "na", "n.a.", "nd", "n.d.", "none", "missing"}
    | {spelling.lower() for spelling in MISSING}
)

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '’\u00a0\u2009\u202f"
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACERS}][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|[Ii]nf)"
    )
    for mark, other in _OTHER_MARK.items()
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−", ".-", other + _SPACERS) for mark, other in _OTHER_MARK.items()
}


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether `cell` is neither a number nor a gap."""
    return cell.lower() not in MISSING_AMONG_NUMBERS and not is_number(cell)


def as_numbers(cells: Any) -> Floats:
    """Each cell's value, or NaN. Unlike `pd.to_numeric`, this keeps every digit of a text."""
    array = np.asarray(cells, dtype=object)
    codes, distinct = pd.factorize(array.ravel())
    values = np.array([*map(_as_number, distinct), np.nan])  # A gap has the code -1.
    numbers: Floats = values[codes].reshape(array.shape)
    return numbers


def _as_number(cell: Any) -> float:
    try:
        return np.nan if "_" in str(cell) else float(cell)  # Python would read 1_2 as 12.
    except TypeError, ValueError:
        return np.nan


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that most numbers show beyond doubt, or None. "1,234" shows neither."""
    points = commas = 0
    for cell in cells:
        with_point, with_comma = _NUMBER["."].fullmatch(cell), _NUMBER[","].fullmatch(cell)
        points += bool(with_point and not with_comma)
        commas += bool(with_comma and not with_point)
    # Without semicolons, a lone "3,5" is more likely a slip than a convention.
    if commas > max(points, separator != ";"):
        return ","
    return "." if points else None


def interpret(
    cells: pd.DataFrame, decimal: str | None, source: str, gaps: list[str] | None
) -> pd.DataFrame:
    """Strip columns of text, blank their gaps, and convert those that hold only numbers.

    Each distinct spelling is looked at once, however many cells have it. `gaps` are further
    spellings of a gap.
    """
    codes, distinct = pd.factorize(cells.to_numpy(dtype=object, na_value="").ravel())
    codes = codes.reshape(cells.shape)
    spelling = pd.Series(distinct, dtype=object).map(str).str.strip()
    spelling = spelling.str.normalize("NFC")  # Or one accented word could be two categories.
    spelling = spelling.mask(spelling.isin(gaps or []), "").astype(object)
    is_gap = spelling.str.lower().isin(MISSING_AMONG_NUMBERS).to_numpy()
    point, comma = _values(spelling, "."), _values(spelling, ",")

    def every(holds: Bools) -> Bools:
        return (holds | is_gap)[codes].all(axis=0)

    has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
    by_point, by_comma = every(has_point), every(has_comma)
    doubtful = by_point & by_comma & ~every(point == comma)
    if decimal is None and doubtful.any():
        column = int(doubtful.argmax())
        cell = next(spelling[at] for at in codes[:, column] if abs(point[at] - comma[at]) > 0)
        raise FormatError(
            f"{source}: {cell!r} in column {cells.columns[column]!r} may be a decimal or a number "
            "in the thousands. Name the decimal mark: "
            + worded('read_traits(..., decimal=".") or ",".', "--decimal . or --decimal ,.")
        )
    if decimal != ",":
        by_comma &= ~by_point & ((has_comma & ~has_point)[codes].sum(axis=0) > 1)
    numeric = by_point | by_comma
    numbers = np.where(by_comma[numeric], comma[codes[:, numeric]], point[codes[:, numeric]])

    text = spelling.mask(spelling.isin(MISSING)).to_numpy()[codes]
    if decimal == ",":  # Where a stray word keeps a column text, a fit must see the numbers.
        rewritten = has_comma[codes] & ~every(has_point | has_comma)
        text[rewritten] = spelling.str.translate(_TO_PYTHON[","]).to_numpy()[codes[rewritten]]
    parts = [
        pd.DataFrame(numbers, cells.index, cells.columns[numeric]),
        pd.DataFrame(text[:, ~numeric], cells.index, cells.columns[~numeric]),
    ]
    return pd.concat(parts, axis=1)[cells.columns]


def _values(spelling: pd.Series, mark: str) -> Floats:
    """Each spelling's value with this decimal mark, or NaN."""
    valid = spelling.str.fullmatch(_NUMBER[mark]).to_numpy(dtype=bool)
    values = np.full(len(spelling), np.nan)
    values[valid] = spelling[valid].str.translate(_TO_PYTHON[mark]).to_numpy(dtype=float)
    return values
