"""The results of a binomial or Poisson fit, and what statsmodels' own may add to them."""

from typing import Any, NoReturn, cast

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodResultsWrapper
from statsmodels.base.wrapper import populate_wrapper

from ete_netreg.arrays import Floats
from ete_netreg.checks import checked_alpha, checked_choice
from ete_netreg.data.new_rows import new_rows
from ete_netreg.data.reference_rows import GroupRows
from ete_netreg.errors import NetregError, warn
from ete_netreg.inference.anova import anova_table
from ete_netreg.inference.coefficients import Coefficients
from ete_netreg.inference.glm import GLMFit, GLMRegression
from ete_netreg.inference.glm_prediction import new_tips
from ete_netreg.inference.record import Link, Record
from ete_netreg.inference.regression import Regression
from ete_netreg.models.adapter import LinePrediction
from ete_netreg.models.base import FitResults
from ete_netreg.models.contrasts import RecordResults
from ete_netreg.reports import glm
from ete_netreg.spelling import option
lazy from ete_netreg.models.glm import NetworkGLM
lazy from ete_netreg.plots.curve import plot_curve

INSTEAD = "Use the fit's t_test, wald_test_terms, predict_taxa or plot, or compare fits by aicc."


class CurvePrediction(LinePrediction):
    """Points of the fitted curve, as probabilities or counts."""

    predicted: Floats
    var_pred: Floats

    def __init__(self, link: Link, *line: Any) -> None:
        super().__init__(*line)
        self._mean, eta = link.family.mean, self.predicted
        self.predicted, self.var_pred = self._mean(eta), self.var_pred * link.family.slope(eta) ** 2

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        return self._mean(super().conf_int(obs, alpha))


class GLMAdapter(RecordResults):
    _instead = INSTEAD

    def __init__(self, model: Any, record: Record) -> None:
        self._record, self._coefficients = record, record.coefficients
        self._link = cast(Link, record.link)
        params, covariance = record.coefficients.params.copy(), record.coefficients.covariance
        super().__init__(model, params, covariance)
        self.use_t, self.df_model, self.df_resid = False, model.df_model, model.df_resid

    aic = property(lambda self: self.info_criteria("aic"))
    bic = property(lambda self: self.info_criteria("bic"))

    def predict(self, exog: Any = None, transform: bool = True, which: str = "mean") -> Any:
        """The fitted curve at `exog`, by default at the fit's own rows. See also `predict_taxa`.

        It is a probability or a count, or with `which` "linear" on the scale of the link.
        """
        design, offset, labels = self._points(exog, transform)
        values = design @ self.params + self._link.offset_factor * offset
        if checked_choice("which", which, ("mean", "linear")) == "mean":
            values = self._link.family.mean(values)
        return values if exog is None or labels is None else pd.Series(values, labels)

    def get_prediction(self, exog: Any = None, transform: bool = True) -> CurvePrediction:
        """The fitted curve at `exog`, with its interval."""
        design, offset, labels = self._points(exog, transform)
        offset = self._link.offset_factor * offset
        return CurvePrediction(self._link, self._coefficients, design, offset, labels)

    @property
    def fittedvalues(self) -> Floats:
        return self.predict()

    @property
    def resid_response(self) -> Floats:
        """Each row's count, or share of successes, less the curve."""
        counts = self.model.dataset.response
        return counts.endog / counts.trials - self.fittedvalues

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: statsmodels' version takes the rows as independent."""
        raise NetregError(f"This is refused: it takes the taxa as independent. {INSTEAD}")

    get_influence = get_margeff = get_hat_matrix_diag = pseudo_rsquared = _refuse
    deviance = pearson_chi2 = ssr = effects = property(_refuse)
    resid = resid_deviance = resid_pearson = property(_refuse)


class NetworkGLMResults(FitResults, LikelihoodResultsWrapper):
    """A fitted `NetworkGLM`. It has statsmodels' tests of coefficients too.

    `params`, their errors and their tests are averaged over the variances. All else is at the
    peak of the penalised likelihood, which is searched for on first use.

    Attributes
    ----------
    sigma2 : float
        The tips' mean variance along the network, on the scale of the link.
    share : float
        Its share of all the variance on that scale, with the family's own.
    signal_pvalue : float
        The test that it is 0.
    evo_params : Series
        The other variances, and any free parameter of the process or the hybrids.
    """

    _kind, _summarise = "NetworkGLM", staticmethod(glm.summarise)
    _wrap_attrs = {  # noqa: RUF012
        **LikelihoodResultsWrapper._wrap_attrs,
        **dict.fromkeys(("fittedvalues", "resid_response"), "rows"),
    }

    share = property(lambda self: self._record.link.share)
    signal_pvalue = property(lambda self: self._record.link.signal_pvalue)
    family = property(lambda self: self._record.link.family, doc="Its `name` and its `link`.")

    @classmethod
    def of(cls, regression: Regression) -> NetworkGLMResults:
        for caution in regression.cautions:
            warn(caution)
        dataset = regression.dataset
        is_labelled = dataset.labels is not None
        return cls(None, regression, dataset.match, dataset.terms, is_labelled, False, {})

    @property
    def _fit(self) -> GLMFit:
        return cast(GLMRegression, self._regression).fit

    @property
    def _coefficients(self) -> Coefficients:
        return (self._record if "_record" in vars(self) else self._fit).coefficients

    def _adapter(self) -> GLMAdapter:
        return GLMAdapter(self._model(NetworkGLM), self._record)

    @property
    def conditional_params(self) -> Any:
        """The coefficients for a given taxon, on the scale of glmmTMB and other mixed models."""
        return self.params * cast(Link, self._record.link).k

    def ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """The coefficients as odds ratios or rate ratios: ratio, lower, upper and pvalue."""
        if self.family.link == "probit":
            raise NetregError(
                f"Probit coefficients are no ratios. For odds use {option('link', 'logit')}."
            )
        table = self._coefficients.table(checked_alpha(alpha), "ratio").drop(columns="se")
        with np.errstate(over="ignore"):
            table.iloc[:, :3] = np.exp(table.iloc[:, :3])
        return table

    def anova(self, typ: int | str = 2) -> pd.DataFrame:
        """Test each term by Wald's test: df, chi2 and pvalue. The types are those of `pgls`."""
        table = anova_table(self._coefficients, self._terms, typ)
        return table.assign(F=table["F"] * table["df"]).rename(columns={"F": "chi2"})

    def _group_rows(self, by: Any, slope: str | None, at: Any) -> GroupRows:
        labels, rows, offset = super()._group_rows(by, slope, at)
        return GroupRows(labels, rows, cast(Link, self._record.link).offset_factor * offset)

    def predict_taxa(
        self, data: Any = None, alpha: float = 0.05, *, taxon: str | None = None
    ) -> pd.DataFrame:
        """Predict the tips in `data` that are not in the fit, from predictors and relatives.

        `mean` is the chance of a success, or the expected count. `lower` and `upper` hold the
        taxon's own chance or expected count; an observed count varies about that.
        """
        regression = self._regression
        rows = new_rows(regression.dataset, data, taxon, regression.options.taxon)
        return new_tips(self._fit, *rows, checked_alpha(alpha))

    def plot(self, ax: Any = None, *, x: str | None = None) -> Any:
        """Draw the data and the fitted curve along the predictor `x`, and return the Axes."""
        return plot_curve(self, ax, x)


populate_wrapper(NetworkGLMResults, GLMAdapter)
