"""A formula with the cells that it was evaluated on: what builds its columns for new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import patsy
lazy from joblib import wrap_non_picklable_objects

from ete_netreg.arrays import Floats, Ints
from ete_netreg.data.fitted_factor import Evaluated, FittedFactor
from ete_netreg.data.functions import FALLBACKS, FUNCTIONS
from ete_netreg.data.syntax import Sides, sides_of
from ete_netreg.errors import DataError

# Empty cells are dropped beforehand. What is not finite afterwards is an error, not a gap.
_KEEP_ALL = patsy.NAAction(NA_types=[])


#: How the name of a column of deviations from the taxon's mean ends.
WITHIN = " (within)"


@dataclass
class Split:
    """How a formula's columns become the model's, if a number varies within taxa."""

    #: The columns that are taken with each number at its taxon's mean, and then those that give
    #: a second column for the rest.
    between: list[int]
    within: list[int]
    #: The fit's taxa, and by its code each numeric factor's means in them.
    taxa: list[str]
    means: dict[str, Floats]
    #: The factors whose means hardly differ, as those of a treatment, with their common mean.
    common: dict[str, Floats]

    def names(self, names: list[str]) -> list[str]:
        return [names[at] for at in self.between] + [f"{names[at]}{WITHIN}" for at in self.within]

    def kept(self, width: int) -> list[int]:
        """The model's columns, among all `width` at the means and then all the deviations."""
        return [*self.between, *(width + at for at in self.within)]

    def columns(self, exog: Floats, at_means: Floats) -> Floats:
        return np.hstack([at_means[:, self.between], (exog - at_means)[:, self.within]])


class FormulaColumns:
    """Unlike patsy's own objects, this pickles."""

    def __init__(
        self,
        text: str,
        cells: dict[str, Any],
        variables: dict[str, Any],
        num_rows: int,
        split: Split | None = None,
    ) -> None:
        self.text, self.cells, self.variables, self.num_rows = text, cells, variables, num_rows
        self.split = split

    @cached_property
    def sides(self) -> Sides:
        return sides_of(self.text, self.variables)

    @cached_property
    def line_infos(self) -> list[patsy.DesignInfo]:
        """What builds the predictors' columns, and the offsets' if there are any."""
        try:
            return self.specify([])[1:]
        except patsy.PatsyError as error:  # It worked in the fit, but a saved function can refuse.
            raise DataError(f"Cannot rebuild the formula: {error.__cause__ or error}") from None

    @property
    def design_info(self) -> patsy.DesignInfo:
        """The model's columns, by term. The deviations of a term are a term of their own."""
        info, split = self.line_infos[0], self.split
        if split is None:
            return info
        owners = [term for term, part in info.term_slices.items() for _ in info.column_names[part]]
        terms = [owners[at] for at in split.between]
        terms += [_within_twin(owners[at], split) for at in split.within]
        slices = {term: slice(at := terms.index(term), at + terms.count(term)) for term in terms}
        return _relabelled(info, split.names(info.column_names), slices)

    @property
    def in_formula_order(self) -> patsy.DesignInfo:
        """The terms as R lists them: as written, with interactions after main effects.

        patsy puts factors first. Each term keeps its columns.
        """
        info, written = self.design_info, self.sides.predictors
        if self.split is not None:
            written = [own for term in written for own in (term, _within_twin(term, self.split))]
        ordered = sorted(written, key=lambda term: len(term.factors))
        slices = {term: info.term_slices[term] for term in ordered if term in info.term_slices}
        return _relabelled(info, info.column_names, slices)

    def numbers(self) -> dict[str, Floats]:
        """Each numeric factor's values, by its code."""
        return {
            factor.code: np.asarray(factor.eval(own.state, self.cells), float)
            for factor, own in self.line_infos[0].factor_infos.items()
            if own.type == "numerical"
        }

    def at_means(
        self,
        info: patsy.DesignInfo,
        means: dict[str, Floats],
        rows: Ints,
        taxon: Ints,
        common: dict[str, Floats] | None = None,
    ) -> Floats:
        """The columns of `info` on these cells, with `rows` at the `means` of their `taxon`.

        The other rows keep their own values, unless a factor has a `common` one.
        """
        values = Evaluated()
        for factor, own in info.factor_infos.items():
            values[factor.code] = factor.eval(own.state, self.cells)
            if factor.code in means:
                values[factor.code] = np.array(values[factor.code], float)
                values[factor.code][:] = (common or {}).get(factor.code, values[factor.code])
                values[factor.code][rows] = means[factor.code][taxon]
        cells = values or pd.DataFrame(index=range(self.num_rows))
        return np.asarray(patsy.build_design_matrices([info], cells, _KEEP_ALL)[0])

    @property
    def right_side(self) -> str:
        return patsy.ModelDesc([], self.sides.predictors + self.sides.offsets).describe()

    def specify(self, response: list[patsy.Term]) -> list[patsy.DesignInfo]:
        """What builds the columns of `response`, and then the `line_infos`."""
        sides = self.sides
        parts = [
            [patsy.Term([FittedFactor(one, self.cells) for one in term.factors]) for term in part]
            for part in [response, sides.predictors] + [sides.offsets] * bool(sides.offsets)
        ]
        names = patsy.EvalEnvironment([self.variables, FUNCTIONS, FALLBACKS])
        infos = patsy.design_matrix_builders(parts, lambda: iter([self.cells]), names, _KEEP_ALL)
        self.line_infos = infos[1:]
        return infos

    def build(self, infos: list[patsy.DesignInfo]) -> list[Any]:
        # With no column to count, as in "~ 1", patsy takes the number of rows from a frame.
        cells = self.cells or pd.DataFrame(index=range(self.num_rows))
        return patsy.build_design_matrices(infos, cells, _KEEP_ALL)

    def __reduce__(self) -> tuple[Any, ...]:
        # By value, since a script's or a function's own functions cannot be imported later.
        variables = wrap_non_picklable_objects(self.variables, keep_wrapper=False)
        return FormulaColumns, (self.text, self.cells, variables, self.num_rows, self.split)


def _within_twin(term: patsy.Term, split: Split) -> patsy.Term:
    factors = [patsy.EvalFactor(factor.code) for factor in term.factors]
    for factor in factors:
        factor.code += WITHIN * (factor.code in split.means)
    return patsy.Term(factors)


def _relabelled(
    info: patsy.DesignInfo, names: list[str], slices: dict[patsy.Term, slice]
) -> patsy.DesignInfo:
    """What statsmodels reads of a design to test it by term."""
    other = patsy.DesignInfo(names)
    other.factor_infos, other.term_slices = info.factor_infos, slices
    other.term_codings = {term: info.term_codings.get(term, []) for term in slices}
    other.term_name_slices = {term.name(): part for term, part in slices.items()}
    return other
