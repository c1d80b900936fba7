"""Results as text, CSV or JSON, to standard output or to a file."""

import io
import json
import math
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.files import replacing
from ete_netreg.formats.tables.writing import csv_text
from ete_netreg.reports.printing import table_text
lazy from ete_netreg.plots import saving


def emit_table(table: pd.DataFrame, options: Namespace) -> None:
    """Write `table` in the format asked for. As JSON it is a list of rows."""
    has_tabs = (options.output or "").lower().endswith(".tsv")
    delimited = partial(csv_text, separator="\t" if has_tabs else ",")
    kinds: dict[str, Callable[[Any], str]] = {
        "text": table_text,
        "csv": delimited,
        "json": json_text,
    }
    as_text = kinds[options.format]
    emit(as_text(table), options.output, is_data=options.format != "text")


def emit(text: str, path: str | None, *, is_data: bool) -> None:
    """Write to a file, or without one to standard output. Files and data are always UTF-8."""
    text = text.removesuffix("\n") + "\n"
    if path is not None:
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
        return
    if is_data and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    print(text, end="", flush=True)


def json_text(value: Any) -> str:
    """`value` as strict JSON, in which a number that is missing or infinite is null.

    >>> json_text(float("nan"))
    'null'
    """
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, np.generic):
        value = value.item()
    is_missing = value is pd.NA or (isinstance(value, float) and not math.isfinite(value))
    return None if is_missing else value


def picture_saver(path: str | None) -> Callable[[Any], None] | None:
    """What saves a plot to `path`. Without a path it is None, and matplotlib is not imported."""
    if path is None:
        return None
    return saving.picture_saver(path)
