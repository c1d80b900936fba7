"""Reading a table of traits as people, R and spreadsheets save it."""

import io
import re
from functools import partial

import numpy as np
import pandas as pd

from ete_netreg.errors import FormatError, listing, warn
from ete_netreg.files import PathLike
from ete_netreg.formats.tables import missing_codes
from ete_netreg.formats.tables.cells import MISSING, decimal_mark, interpret
from ete_netreg.formats.tables.delimited import SAMPLE_COLUMNS, DelimitedText, open_table
from ete_netreg.formats.tables.header import ROW_NAMES, Header, find_header
from ete_netreg.spelling import option


def read_traits(
    path: PathLike,
    taxon: str | None = None,
    *,
    sheet: int | str = 0,
    decimal: str | None = None,
    header_line: int | None = None,
    na_values: missing_codes.NaValues = None,
    encoding: str = "utf-8",
    formula: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, tab-separated, space-separated or Excel table.

    Parameters
    ----------
    path : str or path
        Text, or a workbook named .xlsx, .xlsm or .xls. A name that ends in .gz is unpacked.
    taxon : str, optional
        The column of the taxa's names. By default the first column of text, else the first.
    sheet : int or str
        A workbook's sheet, by name or by position from 0.
    decimal : {".", ","}, optional
        The decimal mark, for a table whose numbers leave it in doubt.
    header_line : int, optional
        The line of the columns' names, counted from 1. By default it is found.
    na_values : list, optional
        Numbers or words that mean "missing", besides NA and its like. Without it, a code such
        as -999 far outside its column is refused; ``[]`` says that such numbers are data.
    encoding : str
        That of a text file, such as "cp1252" or "utf-16".
    formula : str, optional
        Look for such codes only in the columns that this formula names.

    Returns
    -------
    DataFrame
        Indexed by taxon, as text; a name may repeat. A column of numbers with a stray word
        in it is left as text.
    """
    if decimal not in (None, ".", ","):
        raise FormatError(f'decimal must be "." or ",", not {decimal!r}.')
    source = open_table(path, sheet, encoding, "read_traits")
    codes = missing_codes.spellings(na_values)
    header = find_header(source, header_line)
    taxa_at = header.taxon_column(taxon, source.name)
    sample = (cell for row in header.body for cell in row.cells[:SAMPLE_COLUMNS])
    decimal = decimal or decimal_mark(sample, source.separator)
    # The taxa may turn out to be in the first column after all.
    verbatim = {taxa_at, 0} if header.is_zero_padded(0) else {taxa_at}

    table = _parse(source, header, verbatim, decimal)
    is_data = table[taxa_at] != header.names[taxa_at]  # Pasted tables repeat the header.
    is_data[0] &= not header.has_units_row(taxa_at)
    table = _name_columns(source, header, table[is_data])
    kept = {header.names[column] for column in verbatim}
    text = [
        name for name, dtype in table.dtypes.items() if dtype.kind not in "fib" and name not in kept
    ]
    if text and len(table):
        parts = [table.drop(columns=text), interpret(table[text], decimal, source.name, codes)]
        table = pd.concat(parts, axis=1)[table.columns]
    table = _index_by(table, header.names[taxa_at], source, is_chosen=taxon is not None)
    table = missing_codes.blanked(table, codes)
    cells = missing_codes.suspects(table, formula=formula)
    missing_codes.refuse_suspects(cells, codes, source.name, "read_traits")
    return table


def _parse(
    source: DelimitedText, header: Header, verbatim: set[int], decimal: str | None
) -> pd.DataFrame:
    """The rows below the header, with the columns numbered."""
    separator = source.separator
    body = source.text.split("\n", header.row.last_line)[-1]
    body = re.sub(rf'\n(?:[ \t{re.escape(separator)}]|"")*(?=\n)', "", f"\n{body}\n")
    usual_mark = "," if separator == ";" else "."
    read = partial(
        pd.read_csv,
        sep=r"\s+" if separator == " " else separator,
        names=range(len(header.names)),
        dtype=dict.fromkeys(verbatim, str),
        decimal="." if separator == "," else decimal or usual_mark,
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
    )
    try:
        # The copy joins the columns into blocks, which makes a wide table quick to handle.
        table = read(io.BytesIO(body.encode()), na_values=MISSING).copy()
    except pd.errors.ParserError as error:
        _check_rows(source, header)
        raise FormatError(f"{source.name} cannot be read as a table: {error}") from None
    has_gaps = table[header.width - 1].isna().any()
    is_full = separator != " " and '"' not in body
    is_full = is_full and body.count(separator) == len(table) * (len(header.names) - 1)
    if len(table) < body.count("\n") - 1 or (has_gaps and not is_full):
        _check_rows(source, header)
    names = table[list(verbatim)]
    if names.isna().any(axis=None):  # A taxon may be called NA.
        names = read(io.BytesIO(body.encode()), na_filter=False)
    for column in verbatim:
        table[column] = names[column].str.strip()
    return table


def _check_rows(source: DelimitedText, header: Header) -> None:
    """Look for rows that are too long, too short or run together, which pandas hides."""
    width, short = header.width, []
    for line, last_line, cells in source.records():
        if line <= header.row.last_line or (len(cells) == width and line == last_line):
            continue
        # Two stray quotation marks make one cell of the whole rows between them.
        swallowed = (last_line - line) * (width - 1)
        if swallowed and (
            len(cells) < width or any(cell.count(source.separator) == swallowed for cell in cells)
        ):
            raise source.unclosed_quote(line)
        is_short = len(cells) < width and any(map(str.strip, cells))
        if len(cells) > len(header.names) or (is_short and source.separator == " "):
            raise source.wrong_width(line, len(cells), width)
        if is_short and len(cells) > 1:
            short.append(line)
    if short:
        warn(
            f"{source.name} has fewer cells than columns on line {listing(short)}. "
            "The last columns were taken to be the missing ones."
        )


def _name_columns(source: DelimitedText, header: Header, table: pd.DataFrame) -> pd.DataFrame:
    """Drop empty columns without a name, and refuse numbers there: a row may have slipped."""
    names, empty = list(header.names), []
    for column in (column for column, name in enumerate(names) if not name):
        names[column] = f"column_{column + 1}"
        if table[column].dropna().astype(str).str.strip().eq("").all():
            empty.append(names[column])
        elif table[column].dtype.kind in "fi" or column >= len(header.row.cells):
            below = (row for row in source.rows() if row.line > header.row.line)
            row = next(row for row in below if any(row.cells[column : column + 1]))
            raise FormatError(
                f"{source.name}, line {row.line}: {row.cells[column]!r} is in column {column + 1}, "
                "which has no name. Name the column, or look in that row for a cell too many."
            )
    return table.set_axis(names, axis=1).drop(columns=empty)


def _index_by(
    table: pd.DataFrame, name: str, source: DelimitedText, *, is_chosen: bool
) -> pd.DataFrame:
    if table.shape[1] == 1:
        raise source.no_table()
    taxa = pd.Index(table[name], name=name)
    traits = table.drop(columns=name).set_axis(taxa)
    if name == ROW_NAMES and not is_chosen and _counts_rows(taxa):
        raise FormatError(
            f"{source.name} numbers its rows but has no column of names. Pass {option('taxon')} "
            f"the column that holds the taxa, or {option('taxon', ROW_NAMES)} if the tips are "
            f"named by these numbers."
        )
    if ROW_NAMES in traits:
        numbers = traits[ROW_NAMES]
        if numbers.dtype.kind == "i" and (is_chosen or taxa.is_unique or _counts_rows(numbers)):
            traits = traits.drop(columns=ROW_NAMES)
    nameless = np.flatnonzero((taxa == "") & traits.notna().any(axis=1).to_numpy())
    if len(nameless):
        cells = listing(traits.iloc[nameless[0]].dropna(), 4)
        raise FormatError(
            f"{source.name}: row {nameless[0] + 1} below the header ({cells}) has no taxon in "
            f"column {name!r}. Fill in the name, remove the row, or pass {option('taxon')} another "
            f"column."
        )
    return traits[taxa != ""]


def _counts_rows(labels: pd.Index | pd.Series) -> bool:
    first = str(next(iter(labels), ""))
    return first in ("0", "1") and bool(
        (labels.astype(str) == (np.arange(len(labels)) + int(first)).astype(str)).all()
    )
