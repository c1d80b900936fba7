"""Transgressive shifts: a jump in the mean at each hybridisation (Bastide et al. 2018)."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from ete_netreg.covariance.dense import ancestry_frame
from ete_netreg.covariance.structure import NEUTRAL_TAU
from ete_netreg.errors import FitError
from ete_netreg.regression.estimation import Estimate, Settings, estimate
from ete_netreg.regression.integration import basis_covariance
from ete_netreg.regression.sample import Design, Sample


def shift_table(fit: Estimate, settings: Settings, cov_type: str, alpha: float) -> pd.DataFrame:
    structure, sample = fit.likelihood.structure, fit.likelihood.sample
    graph = structure.graph
    if not graph.tags:
        raise FitError("No hybrid is among the ancestors of the fit's taxa: there is no shift.")
    ancestry = ancestry_frame(graph, settings.inheritance)
    ancestry = ancestry.iloc[np.searchsorted(graph.tips, structure.tips)]

    # A hybrid whose descendants the earlier columns already single out has no shift of its own.
    basis, kept = sample.design.basis, []
    for tag, column in ancestry.items():
        rest = column.to_numpy() - basis @ (column.to_numpy() @ basis)
        if np.linalg.norm(rest) > 1e-8 * max(float(np.linalg.norm(column)), 1e-8):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(tag)
    if not kept:
        raise FitError("The predictors already single out the hybrids' descendants.")
    exog = np.column_stack([sample.design.exog, ancestry[kept]])
    wider = Sample(sample.endog, Design(exog, [*sample.design.names, *kept]), sample.rows)
    full = estimate(structure, wider, replace(settings, tau=NEUTRAL_TAU))
    shifts = full.params[sample.width :]
    covariance = wider.covariance(basis_covariance(full, cov_type))[sample.width :, sample.width :]
    errors = np.sqrt(covariance.diagonal())
    reach = special.stdtrit(full.df_resid, 1 - alpha / 2) * errors

    table = pd.DataFrame(
        {"shift": shifts, "se": errors, "lower": shifts - reach, "upper": shifts + reach},
        index=kept,
    ).assign(fvalue=(shifts / errors) ** 2)
    table = table.reindex(ancestry.columns).rename_axis("hybrid")
    joint = shifts @ np.linalg.solve(covariance, shifts) / len(kept)
    table.loc["joint"] = [math.nan] * 4 + [joint]
    table = table.assign(df_num=[1] * len(ancestry.columns) + [len(kept)], df=full.df_resid)
    return table.assign(pvalue=special.fdtrc(table["df_num"], full.df_resid, table["fvalue"]))
