"""What statsmodels' results already offer, made right for a network or refused."""

import math
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import linalg, special
from statsmodels.formula._manager import FormulaManager
from statsmodels.regression._prediction import PredictionResults
from statsmodels.regression.linear_model import CompareLRTestResult, RegressionResults

from ete_netreg.arrays import Floats
from ete_netreg.errors import NetregError
from ete_netreg.options import checked_alpha
from ete_netreg.regression import nesting
from ete_netreg.regression.estimation import Estimate
from ete_netreg.regression.integration import basis_covariance
from ete_netreg.regression.likelihood import RSS
from ete_netreg.regression.new_rows import design_at

_STATISTICS = (
    "bse tvalues pvalues nobs llf aic aicc bic ssr centered_tss uncentered_tss ess rsquared "
    "rsquared_adj mse_model mse_total fvalue f_pvalue eigenvals condition_number effects"
)


class CorrectedResults(RegressionResults):
    """statsmodels' regression results, with what they take for granted about V put right."""

    def __init__(self, model: Any, cov_type: str, use_t: bool | None) -> None:
        fit: Estimate = model.estimate
        sample, share = fit.likelihood.sample, model.network_share
        super().__init__(
            model, fit.params.copy(), sample.covariance(fit.unscaled) / share, use_t=use_t
        )
        self.scale = fit.scale * share
        self._on_basis = basis_covariance(fit, cov_type)
        if cov_type == "integrated" and fit.axes:
            self.cov_type, self.cov_params_default = cov_type, sample.covariance(self._on_basis)
            self.cov_kwds = {"description": "Standard errors are averaged over θ."}

    @property
    def _estimate(self) -> Estimate:
        self.model.require_data()
        return self.model.estimate

    @cached_property
    def nobs(self) -> float:
        return self.model.nobs

    @cached_property
    def llf(self) -> float:
        return self._estimate.llf

    @cached_property
    def ssr(self) -> float:
        return float(self._estimate.fit[RSS]) * self.model.network_share

    @cached_property
    def centered_tss(self) -> float:
        model = self.model
        ones, centred = (
            model.whiten(np.ones_like(model.endog)),
            model.whiten(model.endog - model.endog.mean()),
        )
        rest = centred - ones * (ones @ centred / (ones @ ones))
        return float(rest @ rest)

    @cached_property
    def rsquared(self) -> float:
        return self._estimate.rsquared

    @cached_property
    def rsquared_adj(self) -> float:
        return 1 - (self.df_resid + self.df_model) / self.df_resid * (1 - self.rsquared)

    @property
    def mse_resid(self) -> float:
        return self.scale

    @cached_property
    def mse_total(self) -> float:
        return (self.ess + self.ssr) / (self.nobs - self.k_constant)

    @cached_property
    def fvalue(self) -> float:
        distance = self._estimate.likelihood.sample.wald(self.params, self._on_basis)
        return distance / self.df_model if self.df_model else math.nan

    @cached_property
    def effects(self) -> Floats:
        """What `anova_lm` squares for its sequential table, which thus follows `cov_type`."""
        root = linalg.cholesky(np.linalg.inv(self._on_basis) * (self.ssr / self.df_resid))
        return root @ self._estimate.likelihood.sample.design.triangle @ self.params

    @cached_property
    def aicc(self) -> float:
        """AIC corrected for the number of taxa; NaN with too few."""
        return self.info_criteria("aicc")

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """The coefficients' intervals, which follow `cov_type`. `alpha` 0.05 gives 95%."""
        return super().conf_int(checked_alpha(alpha))

    def info_criteria(self, crit: str, dk_params: float = 0) -> float:
        """One of aic, aicc, bic and hqic, counting the coefficients, σ² and the free θ."""
        return self._estimate.criterion(crit, dk_params)

    def wald_test(
        self, r_matrix: Any, cov_p: Any = None, invcov: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        """As in statsmodels, whatever the predictors' units."""
        if invcov is None:  # Its rank test would drop a coefficient that is merely small.
            parsed = FormulaManager().get_linear_constraints(r_matrix, self.model.data.cov_names)
            rows, values = (
                np.asarray(parsed.constraint_matrix),
                np.asarray(parsed.constraint_values),
            )
            size = np.sqrt(np.asarray(self.cov_params(rows, cov_p=cov_p)).diagonal())[:, None]
            size = np.where(size > 0, size, 1.0)
            r_matrix = rows / size, values.reshape(-1, 1) / size
        return super().wald_test(r_matrix, cov_p, invcov, *args, **kwargs)

    def compare_f_test(self, restricted: Any) -> tuple[float, float, float]:
        """The F test against a fit with fewer predictors, on the same rows and the same V."""
        rows = nesting.restrictions(self._estimate, _estimate_of(restricted))
        nesting.require_same_covariance(self._estimate, _estimate_of(restricted))
        if not len(rows):
            raise NetregError("The two fits have the same predictors: there is nothing to test.")
        test = self.f_test(rows)
        return float(test.fvalue), float(test.pvalue), float(len(rows))

    def compare_lr_test(self, restricted: Any, large_sample: bool = False) -> Any:
        """The χ² likelihood-ratio test against a nested fit. With few taxa it rejects too often:
        prefer `f_test` for coefficients and `test_evo` for θ."""
        if large_sample:
            self._refuse()
        other = _estimate_of(restricted)
        nesting.require_nested_likelihoods(self._estimate, other)
        statistic, df = (
            max(2 * (self.llf - other.llf), 0.0),
            self._estimate.num_params - other.num_params,
        )
        return CompareLRTestResult(statistic, float(special.chdtrc(df, statistic)), float(df))

    def get_prediction(
        self, exog: Any = None, transform: bool = True, row_labels: Any = None
    ) -> "LinePrediction":
        """The regression line at `exog`, with its interval. For a taxon see `predict_taxa`."""
        if exog is None:
            exog, labels = self.model.exog, self.model.data.row_labels
        else:
            exog, labels = self._transform_predict_exog(exog, transform)
        variance = ((exog @ self.cov_params()) * exog).sum(axis=1)
        labels = labels if row_labels is None else row_labels
        distribution = "t" if self.use_t else "norm"
        return LinePrediction(
            exog @ self.params, variance, None, self.df_resid, distribution, labels
        )

    def _transform_predict_exog(self, exog: Any, transform: bool = True) -> tuple[Any, Any]:
        # New rows are read as the fit's were, whichever formula engine statsmodels is set to.
        terms = self.model.data.terms
        if terms is None or exog is None or not transform:
            return super()._transform_predict_exog(exog, transform=False)
        return design_at(terms, exog)

    def remove_data(self) -> None:
        """Drop the network and the matrices. Keep the statistics, and what `predict` needs."""
        for name in _STATISTICS.split():
            getattr(self, name)
        super().remove_data()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: the answer would depend on the arbitrary choice of contrasts."""
        raise NetregError(
            "Robust covariances and score tests are refused: they change with the arbitrary "
            "choice of contrasts. Use the default standard errors, or bootstrap()."
        )

    get_robustcov_results = compare_lm_test = _refuse
    cov_HC0 = cov_HC1 = cov_HC2 = cov_HC3 = property(_refuse)


class LinePrediction(PredictionResults):
    """Points of the regression line. How far a taxon lies from it depends on its relatives."""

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
    if not hasattr(results, "_estimate"):
        raise NetregError("The restricted fit must be one by pgls or NetworkGLS too.")
    return results._estimate
