"""From what a user passes, a formula and a table or arrays, to rows on a network's tips."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.arrays import Bools, Floats, Ints
from ete_netreg.checks import checked_choice
from ete_netreg.data.column_types import require_finite
from ete_netreg.data.counts import Counts, Outcome, coded, is_zeros_and_ones
from ete_netreg.data.design import Design, Response
from ete_netreg.data.formula import Formula, Matrices
from ete_netreg.data.formula_columns import FormulaColumns
from ete_netreg.data.known_errors import grouped, in_arrays, in_table
from ete_netreg.data.matching import Match, Matching, row_names, texts
from ete_netreg.data.renaming import renamed
from ete_netreg.data.within import Predictors
from ete_netreg.errors import DataError, NetworkError, warn
from ete_netreg.evolution.validity import warn_of_doubts
from ete_netreg.formats.tables.traits import read_traits
from ete_netreg.graph.graph import Graph
from ete_netreg.network.sources import as_graph
from ete_netreg.options import Options
from ete_netreg.spelling import how_to_fit_binary, option, worded


@dataclass(frozen=True)
class Dataset[Rows: (Response, Counts)]:
    """The rows of a fit, on the tips `taxa` of `graph`."""

    graph: Graph
    taxa: Ints
    response: Rows
    match: Match
    #: The rows' labels in the user's table; None for plain arrays.
    labels: pd.Index | None
    #: None without a formula.
    terms: FormulaColumns | None = None
    #: Each row's offset, which a Gaussian response has had taken off; None without one.
    offset: Floats | None = None


def named_graph(network: Any, options: Options) -> Graph:
    if network is None:
        raise NetworkError("A network is needed: pass network= a tree, Newick text or a path.")
    return renamed(as_graph(network), options.rename)


def as_table(data: Any, taxon: str | None, formula: str | None = None) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read_traits(data, taxon, formula=formula)
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"The columns do not make a table: {error}.") from None
    raise DataError(f"The data must be a DataFrame or a path, not {type(data).__name__}.")


def subset_of(table: pd.DataFrame, subset: Any) -> pd.DataFrame:
    try:
        rows = table.loc[subset]
    except (LookupError, TypeError, ValueError, pd.errors.IndexingError) as error:
        raise DataError(f"subset must be rows' labels, or one boolean per row: {error}") from None
    return rows if isinstance(rows, pd.DataFrame) else table.loc[[subset]]


def point_to_pglm(names: str) -> None:
    in_batch = worded(f", or {option('family', 'binomial')} in fit_traits", "")
    warn(
        f"There are only zeros and ones in {names}, and this fit takes them as continuous. Use "
        f"{how_to_fit_binary()}{in_batch}."
    )


def _response(
    matrices: Matrices,
    taxon: Ints,
    match: Match,
    options: Options,
    outcome: Outcome | None,
    read: Callable[[str, Any], Floats],
) -> Any:
    """`Counts` if there is an `outcome`. `read` gives the value of an option in each row."""
    (name,), endog, offset = matrices.endog_names, matrices.endog[:, 0], matrices.offset
    groups, hidden_ss = grouped(
        taxon, match.taxa, options, lambda own: read(own, getattr(options, own))
    )
    predictors = Predictors(
        matrices.exog, matrices.exog_names, matrices.terms, groups, match.taxa, options.within
    )
    design = Design.of_rows(predictors.on(np.arange(len(endog)), groups), predictors.names, groups)
    if outcome is not None:
        trials = np.ones(len(endog)) if outcome.trials is None else read("trials", outcome.trials)
        counts = Counts(
            endog.copy(), design, groups, name, outcome.family, trials, offset, matrices.levels
        )
        return counts.checked(match.taxa)
    offsets = [] if matrices.terms is None else matrices.terms.sides.offsets
    name = (
        "".join([name, *(f" - offset{term.name()[1:]}" for term in offsets)]) if offsets else name
    )
    response = Response(endog - offset, design, groups, name, hidden_ss)
    if is_zeros_and_ones(endog):
        point_to_pglm(name)
    return response


def from_table(
    text: str,
    data: Any,
    network: Any,
    options: Options,
    variables: Mapping[str, Any],
    missing: str = "drop",
    is_quiet: bool = False,
    among: Bools | bool = True,
    outcome: Outcome | None = None,
) -> Dataset:
    """Rows that are not `among` those allowed count as having a missing value."""
    if not isinstance(text, str):
        raise DataError('The formula comes first, as in pgls("y ~ x", data, network).')
    others = options.error_columns + (outcome.columns if outcome else [])
    table = as_table(data, options.taxon, " ".join([text, *others]))
    text = outcome.with_offset(text, table) if outcome else text
    graph = named_graph(network, options)
    formula = Formula(text, table, variables)
    if not formula.sides.response:
        raise DataError(f'The formula {text!r} has no response. Write it as in "y ~ x".')
    names = row_names(table, options.taxon, graph, [*formula.columns, *others])
    matching = Matching(graph, names, options.unmatched)
    rows, match = _accept(matching, formula.is_complete() & among, missing)
    taxa, taxon = matching.taxa(rows, options.allows_several_rows or bool(outcome))
    matrices = formula.evaluate(rows, names, takes_levels=bool(outcome))
    offset = matrices.offset if formula.sides.offsets else None

    def read(own: str, given: Any) -> Floats:
        return in_table(own, given, table, rows, names, variables)

    response = _response(matrices, taxon, match, options, outcome, read)
    if not is_quiet:
        warn_of_doubts(graph)
    labels = table.index if len(rows) == len(table) else table.index[rows]
    return Dataset(graph, taxa, response, match, labels, matrices.terms, offset)


def from_arrays(
    endog: Any,
    exog: Any,
    taxa: Any,
    network: Any,
    options: Options,
    missing: str,
    outcome: Outcome | None = None,
) -> Dataset:
    graph = named_graph(network, options)
    endog, levels = coded(endog) if outcome else (endog, [])
    labelled = [part for part in (endog, exog) if isinstance(part, pd.Series | pd.DataFrame)]
    indexes = [part.index for part in labelled]
    aligned = [*indexes, taxa.index] if isinstance(taxa, pd.Series) else indexes
    if not all(index.equals(aligned[0]) for index in aligned):
        raise DataError("endog, exog and taxa have different indexes. Align them first.")
    if isinstance(taxa, str):
        raise DataError("taxa must list one name per row. For a column's name, use a formula.")
    if taxa is None and not indexes:
        raise DataError("Rows are never matched by position: pass taxa=, one name per row.")
    names = row_names(pd.DataFrame(index=indexes[0]), None, graph) if taxa is None else texts(taxa)
    if indexes and names != (own := texts(indexes[0])) and sorted(names) == sorted(own):
        raise DataError(
            "taxa has the names in the rows' index, but in another order. Leave it out."
        )
    y, x = (
        _matrix(endog, "endog"),
        np.ones((len(names), 1)) if exog is None else _matrix(exog, "exog"),
    )
    if y.shape[1] != 1 or not x.shape[1] or not len(y) == len(x) == len(names):
        raise DataError(
            f"endog must be one column, with as many rows as exog and taxa: their shapes are "
            f"{np.shape(endog)}, {x.shape} and ({len(names)},)."
        )
    (name,) = _column_names(endog) or ["y"]
    exog_names = _column_names(exog) or _numbered(x)
    matching = Matching(graph, names, options.unmatched)
    rows, match = _accept(matching, ~(np.isnan(y[:, 0]) | np.isnan(x).any(axis=1)), missing)
    require_finite(y[rows], [name], rows, names)
    require_finite(x[rows], exog_names, rows, names)
    nodes, taxon = matching.taxa(rows, options.allows_several_rows or bool(outcome))

    def read(own: str, given: Any) -> Floats:
        return in_arrays(own, given, indexes[0] if indexes else None, len(y))[rows]

    offset = read("offset", outcome.offset) if outcome and outcome.offset is not None else None
    filled = np.zeros(len(rows)) if offset is None else offset
    matrices = Matrices(y[rows], x[rows], filled, [name], exog_names, None, levels)
    response = _response(matrices, taxon, match, options, outcome, read)
    warn_of_doubts(graph)
    labels = indexes[0][rows] if indexes else None
    return Dataset(graph, nodes, response, match, labels, None, offset)


def _accept(matching: Matching, is_complete: Bools, missing: str) -> tuple[Ints, Match]:
    checked_choice("missing", missing, ("none", "raise", "drop"))
    if missing != "drop" and not is_complete[matching.tip >= 0].all():
        gaps = matching.report(np.flatnonzero((matching.tip >= 0) & is_complete))
        raise DataError(f'{gaps.losses()[-1]} To leave out rows with a NaN, pass missing="drop".')
    return matching.accept(is_complete)


def _matrix(values: Any, role: str) -> Floats:
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        matrix: Floats = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"{role} must hold only numbers: {error}.") from None
    if matrix.ndim not in (1, 2):
        raise DataError(f"{role} must have one or two dimensions, not {matrix.ndim}.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _column_names(values: Any) -> list[str]:
    if isinstance(values, pd.DataFrame):
        return list(values.columns)
    return [values.name] if isinstance(values, pd.Series) and values.name else []


def _numbered(exog: Floats) -> list[str]:
    """Names as statsmodels gives them: const, x1, x2, …"""
    is_constant = (exog == exog[:1]).all(axis=0)
    numbers = np.cumsum(~is_constant)
    return [
        "const" if flat else f"x{number}" for flat, number in zip(is_constant, numbers, strict=True)
    ]
