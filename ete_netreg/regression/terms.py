"""A formula with the cells that it was evaluated on: what builds its columns for new rows."""

import pickle
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import patsy
import patsy.builtins

#: What a formula may use without importing it, as in R.
FUNCTIONS = {name: getattr(np, name) for name in ("log", "log10", "log2", "log1p", "sqrt", "exp")}
FUNCTIONS |= {"factor": patsy.builtins.C, "np": np}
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

    def __getstate__(self) -> dict[str, Any]:
        variables, modules = {}, {}
        for name, value in self.variables.items():
            if isinstance(value, ModuleType):
                modules[name] = value.__name__
            elif _pickles(value):  # A local function does not, and only new rows would need it.
                variables[name] = value
        return {"parts": (self.text, self.cells, variables, self.num_rows), "modules": modules}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.text, self.cells, self.variables, self.num_rows = state["parts"]
        self.variables |= {name: import_module(path) for name, path in state["modules"].items()}


def _pickles(value: Any) -> bool:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    # What a script defines for itself would not be there when another one loads the fit.
    return not (callable(value) and getattr(value, "__module__", None) == "__main__")
