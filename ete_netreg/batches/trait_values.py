"""Many responses out of one table, in blocks of those that have values in the same rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ete_netreg.arrays import Floats, Ints
from ete_netreg.data.responses import response_values
from ete_netreg.errors import NetregError


class Block(NamedTuple):
    #: The table's rows, and the traits' places in the user's list.
    rows: Ints
    places: Ints
    #: A row for each trait, and the categories that its numbers stand for, if any.
    values: Floats
    levels: list[list[str]]

    def part(self, which: slice) -> Block:
        return Block(self.rows, self.places[which], self.values[which], self.levels[which])


def blocks_of(
    traits: list[Any],
    table: pd.DataFrame,
    rows: Ints,
    names: list[str],
    variables: Mapping[str, Any],
    takes_levels: bool,
) -> tuple[list[Block], dict[int, NetregError]]:
    """The blocks within `rows`, and by its place why each other trait has no values."""
    values, levels = np.full((len(traits), len(rows)), np.nan), [list[str]()] * len(traits)
    # Plain columns of numbers come all at once: taking them singly is slower than fitting them.
    if table.columns.is_unique:
        column = table.columns.get_indexer(pd.Index(traits, tupleize_cols=False))
        is_plain = (column >= 0) & (table.dtypes.to_numpy() == np.dtype(float))[column]
        values[is_plain] = table.iloc[rows, column[is_plain]].to_numpy().T
    errors = {}
    for at in np.flatnonzero(np.isinf(values).any(axis=1) | np.isnan(values).all(axis=1)).tolist():
        try:
            kept, numbers, levels[at] = response_values(
                traits[at], table, rows, names, variables, takes_levels
            )
            values[at, rows.searchsorted(kept)] = numbers
        except NetregError as error:
            errors[at] = error
    is_given, by_gaps = ~np.isnan(values), dict[bytes, list[int]]()
    for at, gaps in enumerate(map(bytes, np.packbits(is_given, axis=1))):
        if at not in errors:
            by_gaps.setdefault(gaps, []).append(at)
    blocks = []
    for places in map(np.array, by_gaps.values()):
        has = is_given[places[0]]
        own = values[places] if has.all() else values[np.ix_(places, has)]
        blocks.append(Block(rows[has], places, own, [levels[at] for at in places.tolist()]))
    return blocks, errors
