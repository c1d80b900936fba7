"""The horizontal axis of a fit's picture: one predictor, with the others held at their means."""

import ast
from dataclasses import dataclass

import numpy as np
import pandas as pd
import patsy

from ete_netreg.arrays import Floats
from ete_netreg.errors import NetregError, listing
from ete_netreg.regression.observations import Observations
from ete_netreg.regression.terms import Terms

_LINE_POINTS = 100


@dataclass(frozen=True)
class Predictor:
    label: str
    #: Where each taxon lies on the axis.
    position: Floats
    #: The design's columns that change along the axis.
    columns: list[int]
    #: Places on the axis, and those columns' values there.
    grid: Floats
    values: Floats
    #: A category's name at each place; None for a number.
    levels: list[str] | None = None


def choose_predictor(observations: Observations, name: str | None) -> Predictor:
    """The variable, term or coefficient `name`; by default the first that is a number."""
    design, terms = observations.sample.design, observations.terms
    varying = np.flatnonzero(np.ptp(design.exog, axis=0) > 0).tolist()
    choices: dict[str, Predictor] = {}
    if terms is not None:
        for variable, own_terms in _terms_by_variable(terms).items():
            predictor = _of_variable(observations, terms, variable, own_terms)
            if predictor is not None:
                choices |= dict.fromkeys([variable, *(t.name() for t in own_terms)], predictor)
    for column in varying:
        choices.setdefault(design.names[column], _of_column(observations, column))
    if name is None and not choices:
        return _by_rank(observations)
    if name is None:
        first = next(iter(choices.values()))
        numbers = (choices[key] for key in choices if terms is not None and key in terms.cells)
        return next((number for number in numbers if number.levels is None), first)
    if name not in choices:
        raise NetregError(
            f"The fit has no predictor {name!r} to show. It has {listing(choices) or 'none'}."
        )
    return choices[name]


def _terms_by_variable(terms: Terms) -> dict[str, list[patsy.Term]]:
    """For each column of the table, the terms that depend on it alone."""
    found: dict[str, list[patsy.Term]] = {}
    for term in terms.design_info.terms:
        nodes = (node for factor in term.factors for node in ast.walk(ast.parse(factor.code)))
        words = {
            node.id if isinstance(node, ast.Name) else node.value
            for node in nodes
            if isinstance(node, ast.Name | ast.Constant)
        }
        variables = [variable for variable in terms.cells if variable in words]
        if len(variables) == 1:
            found.setdefault(variables[0], []).append(term)
    return found


def _of_variable(
    observations: Observations, terms: Terms, variable: str, own_terms: list[patsy.Term]
) -> Predictor | None:
    """None for a category that differs between individuals of one taxon."""
    info, rows = terms.design_info, observations.sample.rows
    slices = [info.term_slices[term] for term in own_terms]
    columns = [column for part in slices for column in range(part.start, part.stop)]
    cells = pd.DataFrame(terms.cells)
    factors = [info.factor_infos[factor] for term in own_terms for factor in term.factors]
    if all(factor.type == "categorical" for factor in factors):
        codes, levels = pd.factorize(cells[variable], sort=True)
        position = rows.means(codes.astype(float))
        if (position[rows.taxon] != codes).any():
            return None
        grid, first = np.unique(position, return_index=True)
        values = observations.sample.design.exog[first][:, columns]
        return Predictor(variable, position, columns, grid, values, list(map(str, levels)))
    if len(columns) == 1:
        return _of_column(observations, columns[0])
    if cells[variable].dtype.kind not in "fiu" or any(f.type == "categorical" for f in factors):
        return None
    # Several columns of one number, as in x + I(x**2), make a curve.
    position = rows.means(cells[variable].to_numpy(float))
    grid = _spanning(position)
    along = cells.iloc[[0] * len(grid)].reset_index(drop=True).assign(**{variable: grid})
    values = np.asarray(Terms(terms.text, dict(along), {}, len(grid)).build([info])[0])
    return Predictor(variable, position, columns, grid, values[:, columns])


def _of_column(observations: Observations, column: int) -> Predictor:
    design = observations.sample.design
    position = design.exog[:, column]
    grid = _spanning(position)
    return Predictor(design.names[column], position, [column], grid, grid[:, None])


def _by_rank(observations: Observations) -> Predictor:
    sample = observations.sample
    rank = sample.rows.means(sample.endog).argsort().argsort().astype(float) + 1
    return Predictor("Taxa, by rank", rank, [], _spanning(rank), np.empty((_LINE_POINTS, 0)))


def _spanning(position: Floats) -> Floats:
    return np.linspace(position.min(), position.max(), _LINE_POINTS)
