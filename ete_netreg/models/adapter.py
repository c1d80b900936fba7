"""What statsmodels' results already offer, made right for a network or refused."""

import math
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import linalg, special
from statsmodels.regression.linear_model import PredictionResults, RegressionResults

from ete_netreg.arrays import Floats
from ete_netreg.checks import checked_alpha
from ete_netreg.errors import NetregError, warn
from ete_netreg.fitting.estimate import Estimate
from ete_netreg.inference import comparability, resampling
from ete_netreg.inference.choice import under_one_process
from ete_netreg.inference.coefficients import Coefficients
from ete_netreg.inference.record import Record
from ete_netreg.models.contrasts import RecordResults
from ete_netreg.models.guard import reader

#: What is worked out before the data are removed.
STATISTICS = (
    "centered_tss",
    "uncentered_tss",
    "eigenvals",
    "condition_number",
    "effects",
    "fvalue",
)


class StatsmodelsResults(RecordResults, RegressionResults):
    """statsmodels' regression results, read from a record wherever its own would ignore V."""

    def __init__(self, model: Any, record: Record, use_t: bool, statistics: dict[str, Any]) -> None:
        self._record, self._coefficients = record, record.coefficients
        inverse = record.coefficients.inverse_triangle
        unscaled = inverse @ record.classical @ inverse.T / record.scale
        super().__init__(model, record.coefficients.params.copy(), unscaled, use_t=use_t)
        self.scale = record.scale
        if record.cov_type != "nonrobust":
            self.cov_type, self.cov_params_default = record.cov_type, record.coefficients.covariance
            self.cov_kwds = {"description": "Tests and intervals are from the mixture over θ."}
        self._cache.update(statistics)  # Where statsmodels' own cached attributes look.
        self.__dict__.update(statistics)

    rsquared = property(lambda self: self._record.rsquared)
    rsquared_adj = property(lambda self: self._record.rsquared_adj)
    f_pvalue = property(lambda self: self._coefficients.overall().pvalue)
    mse_resid = property(lambda self: self.scale)

    @property
    def ssr(self) -> float:
        # anova_lm divides it by df_resid, which counts taxa: it gets the taxa's part alone.
        is_anova = reader()[0].startswith("stats.anova.")
        return self.scale * self.df_resid if is_anova else self._record.ssr

    @cached_property
    def uncentered_tss(self) -> float:
        return float(self.model.wendog @ self.model.wendog) + self._hidden_ss

    @property
    def _hidden_ss(self) -> float:
        """The whitened sum of squares inside rows that are means."""
        fit = self.model.estimate
        return (
            fit.response.hidden_ss and fit.response.hidden_ss / fit.fit["error"] * fit.network_share
        )

    @cached_property
    def centered_tss(self) -> float:
        model = self.model
        ones, centred = (
            model.whiten(np.ones_like(model.endog)),
            model.whiten(model.endog - model.endog.mean()),
        )
        rest = centred - ones * (ones @ centred / (ones @ ones))
        return float(rest @ rest) + self._hidden_ss

    @cached_property
    def mse_total(self) -> float:
        return (self.ess + self.ssr) / (self.nobs - self.k_constant)

    @cached_property
    def fvalue(self) -> float:
        return self._coefficients.overall().fvalue

    @cached_property
    def effects(self) -> Floats:
        """What `anova_lm` squares for its sequential table.

        That reads its p-values off F, so each term's effects are scaled to give the mixture's.
        """
        coefficients, terms = self._coefficients, self.model.data.terms
        root = linalg.cholesky(np.linalg.inv(coefficients.on_basis) * self.scale)
        parts = [slice(None)] if terms is None else terms.in_formula_order.term_slices.values()
        order = np.concatenate([np.arange(len(self.params))[part] for part in parts])
        rows = np.empty((len(order), len(order)))
        rows[np.ix_(order, order)] = np.linalg.qr((root @ coefficients.triangle)[:, order], "r")
        effects = rows @ self.params
        for part in parts if self.cov_type == "integrated" and terms is not None else ():
            test = coefficients.test(rows[part])
            share = special.betaincinv(self.df_resid / 2, test.rank / 2, test.pvalue)
            if share > 0 and test.fvalue > 0:
                effects[part] *= math.sqrt(
                    (1 / share - 1) * self.df_resid / test.rank / test.fvalue
                )
        return effects

    def compare_f_test(self, restricted: Any) -> tuple[float, float, float]:
        """The F test against a fit with fewer predictors, on the same rows and the same V."""
        fits = self.model.estimate, _estimate_of(restricted)
        rows = comparability.restrictions(*fits)
        if all(fit.choice for fit in fits) and any(fit.process.parameter for fit in fits):
            warn('process="auto" took lambda, so V differs. This is the full fit\'s own f_test.')
        else:
            comparability.require_same_covariance(*fits)
        if not len(rows):
            raise NetregError("The two fits have the same predictors: there is nothing to test.")
        test = self.f_test(rows)
        return float(test.fvalue), float(test.pvalue), float(len(rows))

    def compare_lr_test(
        self,
        restricted: Any,
        large_sample: bool = False,
        *,
        method: str = "auto",
        replicates: int = 999,
        seed: Any = 0,
        n_jobs: int | None = None,
    ) -> resampling.NestedTest:
        """The likelihood-ratio test against a nested fit: statistic, pvalue and df_diff.

        The p-value is by parametric bootstrap under `restricted` where that of `test_evo` is,
        and otherwise by χ². `method` forces "bootstrap" or "chi2".
        """
        if large_sample:
            self._refuse()
        fits = under_one_process(self.model.estimate, _estimate_of(restricted))
        return resampling.nested_test(
            *fits, resampling.Replicates(replicates, seed, n_jobs, method)
        )

    def get_prediction(
        self, exog: Any = None, transform: bool = True, row_labels: Any = None
    ) -> LinePrediction:
        """The regression line at `exog`, with its interval. For a taxon see `predict_taxa`."""
        exog, offset, labels = self._points(exog, transform)
        labels = labels if row_labels is None else row_labels
        return LinePrediction(self._coefficients.by_t(self.use_t), exog, offset, labels)

    def predict(self, exog: Any = None, transform: bool = True) -> Any:
        """The regression line at `exog`, by default at the fit's own rows."""
        design, offset, labels = self._points(exog, transform)
        line = design @ self.params + offset
        return line if exog is None or labels is None else pd.Series(line, labels)

    @property
    def fittedvalues(self) -> Floats:
        return self.predict()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: the answer would depend on the arbitrary choice of contrasts."""
        raise NetregError(
            "Robust covariances and score tests are refused: they change with the arbitrary "
            "choice of contrasts. Use the default standard errors, or bootstrap()."
        )

    get_robustcov_results = compare_lm_test = _refuse
    cov_HC0 = cov_HC1 = cov_HC2 = cov_HC3 = property(_refuse)

    def get_influence(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: see `loo`."""
        raise NetregError(
            "statsmodels' influence measures take the taxa as independent. Use loo()."
        )

    outlier_test = get_influence


class LinePrediction(PredictionResults):
    """Points of the regression line. How far a taxon lies from it depends on its relatives."""

    def __init__(self, coefficients: Coefficients, exog: Floats, offset: Any, labels: Any) -> None:
        self._coefficients, self._exog, self._offset = coefficients, exog, offset
        line, variance = (
            exog @ coefficients.params + offset,
            coefficients.standard_errors(exog) ** 2,
        )
        super().__init__(line, variance, None, coefficients.df_resid, "t", labels)

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        if obs:
            return self.se_obs
        ends = self._coefficients.intervals(self._exog, checked_alpha(alpha))
        return ends + np.reshape(self._offset, (-1, 1))

    @property
    def se_obs(self) -> NoReturn:
        raise NetregError(
            "The interval for an observation depends on the taxon's place in the network. "
            "Use predict_taxa(data)."
        )

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        lower, upper = self.conf_int(alpha=alpha).T
        columns = {"mean": self.predicted_mean, "mean_se": self.se_mean}
        return pd.DataFrame(
            columns | {"mean_ci_lower": lower, "mean_ci_upper": upper}, self.row_labels
        )


def _estimate_of(results: Any) -> Estimate:
    if not hasattr(results, "_record") or results._record.link:
        raise NetregError("The restricted fit must be one by pgls or NetworkGLS too.")
    return results.model.estimate
