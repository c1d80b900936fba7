"""Fits as the rows of a long table: one for each fit and term."""

from typing import Any

import pandas as pd

from ete_netreg.data.counts import Counts
from ete_netreg.data.design import Response
from ete_netreg.errors import NetregError
from ete_netreg.evolution.covariance import Covariance
from ete_netreg.fitting.sharing import Siblings
from ete_netreg.inference.choice import chosen_estimate
from ete_netreg.inference.gaussian import record_of
from ete_netreg.inference.marginals import Marginals
from ete_netreg.inference.record import Record
from ete_netreg.options import Options
lazy from ete_netreg.inference.glm import GLMFit  # Gaussian batches need none of its kernels.

Row = dict[str, Any]


def fitted(
    covariance: Covariance,
    response: Response | Counts,
    options: Options,
    siblings: Siblings | None = None,
) -> Record:
    if isinstance(response, Response):
        return record_of(chosen_estimate(covariance, response, options, siblings))
    return GLMFit(covariance, response, options).record


def term_rows(fits: list[Record | NetregError], terms: list[str]) -> list[list[Row]]:
    """Each fit's rows. One that failed has just the reason, for each of `terms`."""
    parts = [fit.coefficients.each for fit in fits if isinstance(fit, Record)]
    columns = Marginals.joined(parts).columns(0.05, "coef", with_pvalues=True) if parts else {}
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    found = []
    for fit in fits:
        if isinstance(fit, NetregError):
            found.append(failure(terms, fit))
            continue
        shared = {"process": fit.process, **fit.statistics(), "note": " ".join(fit.cautions)}
        if fit.link and fit.link.levels:
            shared["success"] = fit.link.levels[1]
        own = ((term, zip(columns, next(cells), strict=True)) for term in fit.coefficients.names)
        found.append([dict(numbers, term=term, **shared) for term, numbers in own])
    return found


def failure(terms: list[str], error: NetregError) -> list[Row]:
    return [{"term": term, "note": str(error)} for term in terms]


def long_table(rows: list[Row] | pd.DataFrame, key: str) -> pd.DataFrame:
    """A table that starts with the column `key` and ends with the notes."""
    first = [key, "term", "coef", "se", "lower", "upper", "pvalue", "nobs", "df_resid", "llf"]
    table = pd.DataFrame(rows)
    rest = [name for name in table.columns if name not in (*first, "note")]
    table = table.reindex(columns=[*first, *rest, "note"])
    return table.astype({"nobs": "Int64", "df_resid": "Int64"})
