"""The object in which statsmodels keeps a model's data, its names and its formula."""

from typing import Any

import pandas as pd
import statsmodels.formula
from statsmodels.base.data import ModelData, PandasData

from ete_netreg.arrays import Floats
from ete_netreg.data.formula_columns import FormulaColumns
from ete_netreg.errors import NetregError
from ete_netreg.models.guard import reader


def model_data(
    endog: Floats,
    exog: Floats,
    has_intercept: bool,
    response: str,
    names: list[str],
    labels: pd.Index | None,
    terms: FormulaColumns | None,
) -> ModelData:
    """Without `labels` for the rows, results are plain arrays."""
    data = (ModelData if labels is None else _LabelledData)(endog, exog, hasconst=has_intercept)
    data.labels, data.terms, data.ynames, data.xnames = labels, terms, response, list(names)
    return data


class _LabelledData(PandasData):
    """Plain arrays whose results get pandas labels."""

    @property
    def row_labels(self) -> pd.Index:
        return self.labels

    @property
    def model_spec(self) -> Any:
        if self.terms is None:
            raise AttributeError("model_spec needs a fit from a formula.")
        if statsmodels.formula.options.formula_engine != "patsy":
            raise NetregError(
                "Tests by term need patsy, which built this fit's columns. "
                'Set statsmodels.formula.options.formula_engine = "patsy".'
            )
        name, frame = reader()
        kind = frame.f_locals["kwargs"].get("typ", 1) if name == "stats.anova.anova_single" else 0
        return self.terms.in_formula_order if kind in (1, "I") else self.terms.design_info

    @property
    def frame(self) -> pd.DataFrame:
        """The columns that the formula uses, on the fit's rows."""
        if self.terms is None or self.endog is None:
            raise AttributeError("frame needs a fit from a formula, with its data.")
        return pd.DataFrame(self.terms.cells, range(len(self.labels))).set_axis(self.labels)
