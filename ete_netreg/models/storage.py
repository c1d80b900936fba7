"""Saved fits, of format 2: a pickle of plain data, and one call to `restore`.

It holds a fit's inputs, options and estimates in Python's own types. Only a user's own functions,
process or features are pickled as they are. A change in the fields of a class in `_KINDS` is a new
format, which needs a number, a migration in `restore` and a stored file for the tests.
"""

import pickle
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.data.counts import Counts
from ete_netreg.data.dataset import Dataset
from ete_netreg.data.design import Design, Response
from ete_netreg.data.families import Family
from ete_netreg.data.formula_columns import FormulaColumns, Split
from ete_netreg.data.groups import Groups
from ete_netreg.data.matching import Match
from ete_netreg.errors import FormatError
from ete_netreg.evolution.processes import PROCESSES
from ete_netreg.files import replacing
from ete_netreg.graph.graph import Graph
from ete_netreg.inference.coefficients import Coefficients
from ete_netreg.inference.mixture import Mixture
from ete_netreg.inference.record import Link, ParameterRow, Record
from ete_netreg.inference.regression import Regression
from ete_netreg.models.own_code import dumped, revived
from ete_netreg.options import Options
lazy from ete_netreg.inference.glm import GLMRegression
lazy from ete_netreg.models.glm_results import NetworkGLMResults
lazy from ete_netreg.models.results import NetworkGLSResults

FORMAT = 2

# By its name in a file: each class, and the attributes that its constructor takes.
_KINDS: dict[str, tuple[Any, list[str]]] = {
    "design": (Design, ["exog", "names", "deviations"]),
    "groups": (Groups, ["taxon", "sizes", "se"]),
    "response": (Response, ["endog", "design", "groups", "name", "hidden_ss"]),
    "formula": (FormulaColumns, ["text", "cells", "variables", "num_rows", "split"]),
    "categories": (pd.CategoricalDtype, ["categories", "ordered"]),
    **{name: (kind, ["value", "bounds"]) for name, kind in PROCESSES.items()},
    **{
        kind.__name__.lower(): (kind, [own.name for own in fields(kind)])
        for kind in (
            Coefficients,
            Counts,
            Dataset,
            Family,
            Graph,
            Link,
            Match,
            Mixture,
            Options,
            ParameterRow,
            Record,
            Split,
        )
    },
}
_NAMES = {kind: name for name, (kind, _) in _KINDS.items()}
_BUILDERS: dict[str, Any] = {name: kind for name, (kind, _) in _KINDS.items()} | {
    "own": revived,
    "tuple": lambda items: tuple(items),
    "array": lambda dtype, shape, cells: np.frombuffer(cells, dtype).reshape(shape).copy(),
    "objects": lambda items: np.fromiter(items, object, len(items)),
    "series": lambda values: pd.Series(values),
    "categorical": pd.Categorical.from_codes,
    "index": lambda items, names: pd.Index(items).set_names(names),
}


def stored(regression: Regression | None, **parts: Any) -> dict[str, Any]:
    """What `restore` needs. `parts` are the other arguments of the results' class."""
    if regression is not None:
        record, options = regression.record, regression.options
        process = record.process if record.choice else options.process
        # The graph has its new names already.
        parts["inputs"] = regression.dataset, replace(options, process=process, rename=None)
    return {"format": FORMAT, "fit": _plain(parts)}


def restore(saved: dict[str, Any]) -> Any:
    """Saved files name this function: it must stay where it is."""
    return results_of(**parts_of(saved))


def parts_of(saved: dict[str, Any]) -> dict[str, Any]:
    if saved["format"] != FORMAT:
        raise FormatError(
            f"This fit was saved in format {saved['format']} by a later release. Upgrade "
            f"ete_netreg, which here reads formats up to {FORMAT}."
        )
    return _built(saved["fit"])


def save(results: Any, fname: Any) -> None:
    """To a path, whole or not at all, or to an open file."""
    if hasattr(fname, "write"):
        pickle.dump(results, fname)
    else:
        with replacing(fname) as scratch:
            scratch.write_bytes(pickle.dumps(results))


def results_of(record: Record, inputs: tuple[Dataset, Options] | None = None, **parts: Any) -> Any:
    """The estimates are those that were saved. The rest is worked out anew when asked for."""
    kinds: tuple[type[Regression], Any] = Regression, NetworkGLSResults
    if record.link:
        kinds = GLMRegression, NetworkGLMResults
    regression = None
    if inputs is not None:
        regression = kinds[0].of(*inputs, record.choice)
        regression.record = record
    return kinds[1](record, regression, **parts)


def _plain(value: Any) -> Any:
    """Lists and dicts stand for themselves. A tuple is a kind's name and its arguments."""
    if value is None or type(value) in (str, int, float, bool, bytes):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    name, arguments = _described(value)
    return name, _plain(arguments)


def _described(value: Any) -> tuple[str, dict[str, Any]]:
    if name := _NAMES.get(Graph if isinstance(value, Graph) else type(value)):
        return name, {key: getattr(value, key) for key in _KINDS[name][1]}
    if isinstance(value, tuple):
        return "tuple", {"items": list(value)}
    if isinstance(value, pd.Series):
        return "series", {"values": value.array}
    if isinstance(value, pd.Categorical):
        return "categorical", {"codes": value.codes, "dtype": value.dtype}
    if isinstance(value, pd.Index):
        items = list(value) if value.nlevels > 1 else value.array
        return "index", {"items": items, "names": list(value.names)}
    if not isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        return "own", dumped(value)
    value = np.asarray(value)
    if value.dtype == object:
        return "objects", {"items": value.tolist()}
    return "array", {"dtype": value.dtype.str, "shape": list(value.shape), "cells": value.tobytes()}


def _built(value: Any) -> Any:
    if isinstance(value, list):
        return [_built(item) for item in value]
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return _BUILDERS[value[0]](**_built(value[1])) if type(value) is tuple else value
