"""A formula with the cells that it was evaluated on: what builds its columns for new rows."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import patsy
import patsy.builtins


def _factor(values: Any, *args: Any, **kwargs: Any) -> Any:
    # From an array, patsy would name a level "np.int64(2)".
    is_array = isinstance(values, np.ndarray) and values.ndim == 1
    return patsy.builtins.C(pd.Series(values) if is_array else values, *args, **kwargs)


#: What a formula may use without importing it, as in R.
FUNCTIONS = {name: getattr(np, name) for name in ("log", "log10", "log2", "log1p", "sqrt", "exp")}
FUNCTIONS |= {"C": _factor, "factor": _factor, "np": np}
# Empty cells are dropped beforehand. What is not finite afterwards is an error, not a gap.
_KEEP_ALL = patsy.NAAction(NA_types=[])


class Terms:
    """Unlike patsy's own objects, this pickles."""

    def __init__(
        self, text: str, cells: dict[str, Any], variables: dict[str, Any], num_rows: int
    ) -> None:
        self.text, self.cells, self.variables, self.num_rows = text, cells, variables, num_rows

    @cached_property
    def design_info(self) -> patsy.DesignInfo:
        return self.specify(patsy.ModelDesc([], self._predictors))[1]

    @property
    def right_side(self) -> str:
        return patsy.ModelDesc([], self._predictors).describe()

    @property
    def _predictors(self) -> list[patsy.Term]:
        return patsy.ModelDesc.from_formula(self.text).rhs_termlist

    def specify(self, description: patsy.ModelDesc) -> list[patsy.DesignInfo]:
        sides = [description.lhs_termlist, description.rhs_termlist]
        names = patsy.EvalEnvironment([self.variables, FUNCTIONS])
        infos = patsy.design_matrix_builders(sides, lambda: iter([self.cells]), names, _KEEP_ALL)
        self.design_info = infos[1]
        return infos

    def build(self, infos: list[patsy.DesignInfo]) -> list[Any]:
        # With no column to count, as in "~ 1", patsy takes the number of rows from a frame.
        cells = self.cells or pd.DataFrame(index=range(self.num_rows))
        return patsy.build_design_matrices(infos, cells, _KEEP_ALL)

    def __reduce__(self) -> tuple[Any, ...]:
        from joblib import wrap_non_picklable_objects

        # By value, since a script's or a function's own functions cannot be imported later.
        variables = wrap_non_picklable_objects(self.variables, keep_wrapper=False)
        return Terms, (self.text, self.cells, variables, self.num_rows)
