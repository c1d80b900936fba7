"""`load`, and the migration of fits of format 1: version 0.1.0 pickled its objects as they were."""

import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.data.dataset import Dataset
from ete_netreg.data.design import Design, Response
from ete_netreg.data.groups import Groups
from ete_netreg.errors import FormatError
from ete_netreg.inference.coefficients import Coefficients, wald
from ete_netreg.inference.mixture import Mixture
from ete_netreg.inference.record import ParameterRow, Record
from ete_netreg.models.adapter import STATISTICS
from ete_netreg.models.base import FitResults
from ete_netreg.models.multivariate import MultivariateResults
from ete_netreg.models.own_code import revived
from ete_netreg.models.results import NetworkGLSResults
from ete_netreg.models.storage import results_of
from ete_netreg.options import Options

# What version 0.1.0 did without being asked.
_AS_THEN: dict[str, Any] = {"within": "mean", "polytomies": "hard"}
_MOVED = {
    "covariance.processes": "evolution.processes",
    "regression.matching": "data.matching",
    "regression.rendering": "reports.rendering",
}


def load(path: Any) -> Any:
    """Open a fit that this or an earlier release saved, from a path or an open file.

    As with any pickle, opening can run code: load only files that you trust.
    """
    try:
        if hasattr(path, "read"):
            found = _Unpickler(path).load()
        else:
            with Path(path).expanduser().open("rb") as file:
                found = _Unpickler(file).load()
    except FormatError:
        raise
    except Exception as error:  # Bytes that are no pickle can raise anything.
        raise FormatError(f"Cannot open {path} as a saved fit: {error}") from error
    if isinstance(found, _Former) and hasattr(found, "_results"):
        return _migrated(vars(found._results))
    if not isinstance(found, FitResults | MultivariateResults):
        raise FormatError(f"{path} holds a {type(found).__name__}, and not a saved fit.")
    return found


class _Former(SimpleNamespace):
    """Stands in for a class of version 0.1.0, and just keeps the attributes."""

    def __init__(self, *arguments: Any) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_pickle", "loads"):
            return revived
        own = module.removeprefix("ete_netreg.")
        if own in _MOVED:
            return super().find_class(f"ete_netreg.{_MOVED[own]}", name)
        if own == "regression.terms":
            return super().find_class("ete_netreg.data.formula_columns", "FormulaColumns")
        former = ("ete_netreg.covariance.", "ete_netreg.regression.", "statsmodels.base.data")
        return _Former if module.startswith(former) else super().find_class(module, name)


def _migrated(old: dict[str, Any]) -> NetworkGLSResults:
    old, model = old | old["_cache"], old["model"]
    rows, params, settings = model._observations, old["params"], model.settings
    df = int(model._df_resid)
    process, values = settings.process, old["_evo_values"]
    parts: dict[str, Any] = {"match": old["match"], "terms": model.data.terms, "kept": {}}
    if rows is None:  # After remove_data() all that is left are the statistics and the summary.
        same = np.eye(len(params))
        basis = same, same, same[model.k_constant :]
        classical = old["scale"] * old["normalized_cov_params"]
        on_basis, llf, explained = (
            old.get("cov_params_default", classical),
            old["llf"],
            old["rsquared"],
        )
        ends = zip(old["evo_bse"].items(), old["_intervals"][0.05], strict=True)
        estimates = values | {"sigma": old["sigma2"] ** 0.5}
        parts["kept"] = {
            "summary": old["_kept_summary"].as_text(),
            "cautions": old["cautions"],
            "parameters": {key: ParameterRow(estimates[key], se, *end) for (key, se), end in ends},
            "statistics": {name: old[name] for name in STATISTICS},
        }
        name = old["_kept_summary"].tables[0][0][1].data.strip()
        names = [row[0].data for row in old["_kept_summary"].tables[1][1:]]
    else:
        fit, sample, name = model.estimate, rows.sample, rows.endog_name
        design = Design(sample.design.exog, names := sample.design.names)
        response = Response(sample.endog, design, Groups(sample.rows.taxon), name)
        dataset = Dataset(rows.graph, rows.taxa, response, rows.match, rows.labels, rows.terms)
        basis = design.triangle, design.inverse_triangle, design.slopes
        # Its row of the table of fits: rss was third, the error sixth, and (X'V⁻¹X)⁻¹ last.
        classical = fit.scale * fit.fit[6 + len(params) :].reshape(len(params), -1)
        between = fit.fit[2] - (sample.within_ss and sample.within_ss / fit.fit[5])
        slopes_part = wald(design.slopes, design.slopes @ design.triangle @ params, classical)
        on_basis, llf, explained = (
            old["_on_basis"],
            fit.llf,
            1 - 1 / (1 + slopes_part * fit.scale / between),
        )
        options = Options(rows.taxon_column, cov_type=old["cov_type"], **vars(settings), **_AS_THEN)
        parts["inputs"] = dataset, options
    fixed = {"tau": old["tau"]} if rows and rows.graph.tags else {}
    if rows and process.parameter:
        fixed[process.parameter] = float(model.estimate.theta[1])
    record = Record(
        response=name,
        coefficients=Coefficients(names, params, *basis, Mixture.classical(on_basis, df), df),
        has_intercept=bool(model.k_constant),
        nobs=int(model.nobs),
        widening=1.0,
        ssr=old["scale"] * (model.nobs - len(params)),
        num_taxa=len(old["match"].taxa),
        process=process.name,
        choice="",
        reml=settings.reml,
        llf=llf,
        rsquared=explained,
        free=values,
        fixed={key: value for key, value in fixed.items() if key not in values},
        classical=classical,
        **{
            key: old[key]
            for key in ("cov_type", "sigma2", "sigma2_error", "tau", "scale", "cautions")
        },
    )
    is_labelled = isinstance(model.data.labels, pd.Index) or model.data.terms is not None
    return results_of(record, use_t=old["_use_t"], is_labelled=is_labelled, **parts)
