"""Giving a network's tips the names that a table uses."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ete_netreg.data.matching import as_text
from ete_netreg.errors import DataError, FormatError, NetregError, listing, warn
from ete_netreg.files import PathLike
from ete_netreg.formats.tables.delimited import open_table
from ete_netreg.graph.graph import Graph
from ete_netreg.graph.lookup import positions
from ete_netreg.graph.written_form import check_tip_names
from ete_netreg.spelling import option

type Rename = Mapping[str, str] | Callable[[str], str] | PathLike | None


def renamed(graph: Graph, rename: Rename) -> Graph:
    """`graph` with its tips named as in the table."""
    if rename is None:
        return graph
    if isinstance(rename, str | os.PathLike):
        rename = read_new_names(rename, graph.tip_names)
    if not (callable(rename) or isinstance(rename, Mapping | pd.Series)):
        raise NetregError(
            "rename must be a dict from tips' names to the table's, a function, or the path of "
            "a table with those two columns."
        )
    if not callable(rename) and len(rename) and not any(tip in rename for tip in graph.tip_names):
        warn(
            f"No key of {option('rename')} is a tip. It maps the tips' names to the table's, not "
            f"back."
        )
    names = list(graph.names)
    for tip in graph.tips.tolist():
        new = rename(names[tip]) if callable(rename) else rename.get(names[tip])
        names[tip] = as_text(new) or names[tip]
    graph = replace(graph, names=names)
    try:
        check_tip_names(graph)
    except NetregError as error:
        raise DataError(f"After {option('rename')}: {error}") from None
    return graph


def read_new_names(path: PathLike, tip_names: Sequence[str]) -> dict[str, str]:
    """The new name of each tip that the table lists. A header or a title names no tip."""
    rows = [
        (row.line, cells)
        for row in open_table(path, 0).rows()
        if (cells := [cell.strip() for cell in row.cells if cell.strip()])
    ]
    firsts = [cells[0] for _, cells in rows]
    found = positions(firsts, tip_names, many=True).tolist()
    if max(found, default=-1) < 0:
        raise FormatError(
            f"The first column of {path} ({listing(firsts, 3)}) must hold names of tips "
            f"({listing(tip_names, 3)}), and the second their new names."
        )
    new_names: dict[str, str] = {}
    for (line, cells), tip in zip(rows, found, strict=True):
        if tip >= 0 and len(cells) != 2:
            raise FormatError(
                f"{path}, line {line}: renaming needs two cells in each row, a tip's name and "
                f"its new name, not {len(cells)}."
            )
        if tip >= 0 and new_names.setdefault(tip_names[tip], cells[1]) != cells[1]:
            raise FormatError(f"{path}, line {line}: {cells[0]} already has another new name.")
    return new_names
