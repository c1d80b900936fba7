"""Formulas, on patsy, as users of statsmodels and of R write them."""

import ast
import keyword
import re
import sys
import unicodedata
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import patsy
import patsy.builtins

from ete_netreg.arrays import Bools, Floats, Ints
from ete_netreg.errors import DataError, NetregError, listing, users_frame
from ete_netreg.regression.columns import conformed, is_missing, require_finite, values_of
from ete_netreg.regression.matching import column_of
from ete_netreg.regression.phrasing import for_patsy, unquoted
from ete_netreg.regression.terms import FUNCTIONS, Terms


def users_variables(eval_env: Any = None) -> Mapping[str, Any]:
    """The names that the caller of the package can see, or those of `eval_env`."""
    if isinstance(eval_env, patsy.EvalEnvironment):
        return eval_env.namespace
    if isinstance(eval_env, Mapping):
        return eval_env
    if eval_env == -1:
        return {}
    frame = sys._getframe(users_frame()[1] - 1 + max((eval_env or 1) - 1, 0))
    return ChainMap(frame.f_locals, frame.f_globals)


@dataclass(frozen=True)
class Matrices:
    """A formula's values on some rows. Without a response, `endog` has no column."""

    endog: Floats
    exog: Floats
    endog_names: list[str]
    exog_names: list[str]
    terms: Terms


class Formula:
    """A formula, and the columns of `data` and the `variables` that it names."""

    def __init__(self, text: str, data: pd.DataFrame, variables: Mapping[str, Any]) -> None:
        if not isinstance(text, str):
            raise DataError(f'The formula must be text such as "y ~ x", not {type(text).__name__}.')
        self.text, self._data = text, data
        self.columns: dict[str, pd.Series] = {}
        self._variables: dict[str, Any] = {}
        self._as_numbers: set[str] = set()
        self._needs_series = False
        with self._explained():
            self.text = for_patsy(text)
            self.description = patsy.ModelDesc.from_formula(self.text)
            for term in self.description.lhs_termlist + self.description.rhs_termlist:
                for factor in term.factors:
                    self._collect(ast.parse(factor.code, mode="eval").body, variables)
        if not self.description.rhs_termlist:
            raise DataError(
                f'{text!r} has no predictor and no intercept. For a mean, write "y ~ 1".'
            )

    def is_complete(self) -> Bools:
        """Which rows have a value in every column that the formula uses."""
        missing = np.zeros(len(self._data), dtype=bool)
        for column in self.columns.values():
            missing |= is_missing(column)
        return ~missing

    def evaluate(self, rows: Ints, names: Sequence[str]) -> Matrices:
        """The matrices on `rows`. `names` has the taxon of each row of the table."""
        terms = self._terms(self._cells(rows, names), len(rows))
        with self._explained(), np.errstate(all="ignore"):
            response, design = terms.specify(self.description)
            endog, exog = map(np.asarray, terms.build([response, design]))
        if endog.shape[1] > 1:
            raise DataError(
                f"The response of {self.text!r} is not one column of numbers. Binary and "
                "categorical responses are not supported; for several traits use fit_traits."
            )
        for factor, info in design.factor_infos.items():
            if info.type == "categorical" and len(info.categories) == 1:
                raise DataError(
                    f"{factor.name()} is the same ({info.categories[0]}) in all {len(rows)} "
                    "rows of the fit: leave it out."
                )
        require_finite(endog, response.column_names, rows, names)
        require_finite(exog, design.column_names, rows, names)
        return Matrices(endog, exog, response.column_names, design.column_names, terms)

    def _cells(self, rows: Ints, names: Sequence[str]) -> dict[str, Any]:
        return {
            name: values_of(column, rows, names, as_factor=name not in self._as_numbers)
            for name, column in self.columns.items()
        }

    def _terms(self, cells: dict[str, Any], num_rows: int) -> Terms:
        # Arrays are several times quicker in patsy, but lack the methods of a Series.
        if self._needs_series:
            cells = {name: pd.Series(values) for name, values in cells.items()}
        return Terms(self.text, cells, self._variables, num_rows)

    def _collect(
        self, node: ast.AST, variables: Mapping[str, Any], as_factor: bool = False
    ) -> None:
        """Note the columns and the variables that one expression uses."""
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
                self._resolve(name, variables, as_factor)
            case ast.Name(id=name):
                self._resolve(name, variables, as_factor)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                if name not in FUNCTIONS and name in variables and callable(variables[name]):
                    self._variables[name] = variables[name]
                for part in (*args, *keywords):
                    self._collect(part, variables, name in ("C", "factor"))
            case ast.Attribute(value=owner):
                if ast.unparse(node) in self._data.columns:
                    raise DataError(self._quoting_hint())
                self._needs_series |= ast.unparse(owner) in self._data.columns
                self._collect(owner, variables, as_factor)
            case _:
                for part in ast.iter_child_nodes(node):
                    self._collect(part, variables, as_factor)

    def _resolve(self, name: str, variables: Mapping[str, Any], as_factor: bool) -> None:
        data = self._data
        if not as_factor:
            self._as_numbers.add(name)
        if name in data.columns:
            self.columns[name] = column_of(data, name)
        elif name in data.index.names:
            self.columns[name] = pd.Series(data.index.get_level_values(name))
        elif not self.text.isascii() and name in (spellings := _as_identifiers(data.columns)):
            self.columns[name] = column_of(data, spellings[name])
        elif name in variables:
            self._take_variable(name, variables[name])
        elif name in ("C", "I", "Q") or not (name in FUNCTIONS or hasattr(patsy.builtins, name)):
            raise DataError(
                self._quoting_hint()
                or f"The table has no column {name!r}. It has {listing(data.columns, 20)}."
            )

    def _take_variable(self, name: str, value: Any) -> None:
        """A Series with the table's own index counts as a column. Other data are refused."""
        index = self._data.index
        if isinstance(value, pd.Series) and value.index.equals(index):
            self.columns[name] = value.rename(name)
        elif isinstance(value, pd.Series | pd.DataFrame) or (
            isinstance(value, np.ndarray | list) and np.shape(value)[:1] == (len(index),)
        ):
            raise DataError(
                f"{name} is not a column of the table, and rows are never matched by position. "
                "Join it to the table first."
            )
        else:
            self._variables[name] = value

    def _quoting_hint(self) -> str:
        bare = unquoted(self.text)
        odd = [c for c in self._data.columns if isinstance(c, str) and not c.isidentifier()]
        odd += filter(keyword.iskeyword, set(re.findall(r"\w+", bare)) & set(self._data.columns))
        name = max((c for c in odd if c.strip() and c in bare), key=len, default="")
        return name and f'{name} is not a Python name. In a formula, write Q("{name}").'

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except NetregError:
            raise
        except (patsy.PatsyError, SyntaxError, TypeError, ValueError) as error:
            reason = getattr(error, "message", None) or getattr(error, "msg", error)
            raise DataError(
                self._quoting_hint() or f"The formula {self.text!r} cannot be used: {reason}."
            ) from None


class FittedFormula(Formula):
    """The predictors of an earlier evaluation, with its levels and centres, on another table."""

    def __init__(self, terms: Terms, data: pd.DataFrame) -> None:
        self._fitted = terms
        super().__init__(terms.right_side, data, terms.variables)

    def design(self, rows: Ints, names: Sequence[str]) -> Floats:
        """The design on `rows`. `names` has the taxon, or the label, of each row of the table."""
        fitted, info = self._fitted.cells, self._fitted.design_info
        cells = {
            name: conformed(values, fitted[name], name) if name in fitted else values
            for name, values in self._cells(rows, names).items()
        }
        with self._explained(), np.errstate(all="ignore"):
            exog = np.asarray(self._terms(cells, len(rows)).build([info])[0])
        require_finite(exog, info.column_names, rows, names)
        return exog

    def _take_variable(self, name: str, value: Any) -> None:
        """What was no column in the fit is none now, even if its length is the table's."""
        self._variables[name] = value


def _as_identifiers(columns: pd.Index) -> dict[str, Any]:
    """The columns by their names as Python reads them: the micro sign, for one, becomes a mu."""
    return {unicodedata.normalize("NFKC", name): name for name in columns if isinstance(name, str)}
