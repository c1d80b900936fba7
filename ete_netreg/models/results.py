"""The results of a fit: what is particular to a network, with statsmodels' own behind it."""

from typing import Any

import pandas as pd
from statsmodels.base.wrapper import populate_wrapper
from statsmodels.regression.linear_model import RegressionResultsWrapper

from ete_netreg.checks import checked_alpha
from ete_netreg.data.new_rows import new_rows
from ete_netreg.errors import NetregError, warn
from ete_netreg.fitting.estimate import Estimate
from ete_netreg.inference import prediction, profiles, resampling, shifts
from ete_netreg.inference.regression import Regression
from ete_netreg.models.adapter import STATISTICS, StatsmodelsResults
from ete_netreg.models.base import FitResults
from ete_netreg.reports import summary
from ete_netreg.reports.tables import parameter_table
lazy from ete_netreg.models.gls import NetworkGLS
lazy from ete_netreg.network.tree import Network
lazy from ete_netreg.plots.fit import plot_results


class NetworkGLSResults(FitResults, RegressionResultsWrapper):
    """A fitted `NetworkGLS`. It has all of statsmodels' regression results too.

    Attributes
    ----------
    sigma2 : float
        The rate σ², by ML or REML as fitted.
    sigma2_error : float
        The variance of the measurement error; 0 without one.
    tau : float
        τ, whether estimated or fixed; the neutral 0.5 where it has no effect.
    process : str
        The name of the process that is reported.
    match : Match
        Which rows and tips are in the fit, and which are not.
    """

    _kind, _summarise = "NetworkGLS", staticmethod(summary.summarise)

    # Whitened residuals are contrasts: they belong to no one row.
    _wrap_attrs = {  # noqa: RUF012
        name: how for name, how in RegressionResultsWrapper._wrap_attrs.items() if name != "wresid"
    }

    @classmethod
    def of(
        cls, regression: Regression, use_t: bool = True, is_quiet: bool = False
    ) -> NetworkGLSResults:
        record, dataset = regression.record, regression.dataset
        for caution in [] if is_quiet else record.cautions:
            warn(caution)
        is_labelled = dataset.labels is not None
        return cls(record, regression, dataset.match, dataset.terms, is_labelled, use_t, {})

    def _adapter(self) -> StatsmodelsResults:
        statistics = self._kept.get("statistics", {})
        return StatsmodelsResults(self._model(NetworkGLS), self._record, self.use_t, statistics)

    @property
    def _estimate(self) -> Estimate:
        return self._regression.estimate

    @property
    def evo_bse(self) -> pd.Series:
        """Their standard errors and that of σ, from the Hessian. NaN at a bound."""
        return self._parameters(None)["se"].rename(None)

    def evo_conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals for the free parameters and for σ, from the REML profile."""
        return self._parameters(checked_alpha(alpha))[["lower", "upper"]]

    def _parameters(self, alpha: float | None) -> pd.DataFrame:
        is_kept = self._kept and alpha in (None, 0.05)
        rows = self._kept["parameters"] if is_kept else self._regression.parameters(alpha)
        return parameter_table(rows)

    def profile(self, name: str = "tau", values: Any = None) -> pd.DataFrame:
        """The highest log-likelihood at each value of one parameter: `name`, llf and reml_llf."""
        return profiles.profile_table(self._estimate, name, values)

    def test_evo(
        self,
        name: str = "tau",
        value: float | None = None,
        *,
        method: str = "auto",
        replicates: int = 999,
        seed: Any = 0,
        n_jobs: int | None = None,
    ) -> resampling.EvoTest:
        """Test that an estimated parameter has `value`, by the likelihood ratio.

        By default `value` is that of Brownian motion: τ = 0.5, λ = 1, α = 0 and so on.
        The p-value is by parametric bootstrap up to 200 taxa, and for τ with under 30 hybrids;
        otherwise by χ², halved for a value at a bound. `method` forces "bootstrap" or "chi2".
        """
        how = resampling.Replicates(replicates, seed, n_jobs, method)
        return resampling.likelihood_ratio_test(self._estimate, name, value, how)

    def bootstrap(
        self, replicates: int = 1000, *, seed: Any = None, n_jobs: int | None = None
    ) -> pd.DataFrame:
        """Simulate responses from the fit and fit each: a row of all parameters per replicate."""
        return resampling.bootstrap(self._estimate, resampling.Replicates(replicates, seed, n_jobs))

    def test_shifts(self, alpha: float = 0.05) -> pd.DataFrame:
        """Test for a jump in the mean at each hybrid, and at all ("joint"), with τ = 0.5.

        A hybrid whose jump cannot be told from the predictors or earlier hybrids has NaN.
        `df` is the F tests' denominator; the joint numerator is the number of jumps tested.
        """
        return shifts.shift_table(self._estimate, checked_alpha(alpha))

    def predict_taxa(
        self, data: Any = None, alpha: float = 0.05, *, taxon: str | None = None
    ) -> pd.DataFrame:
        """Predict the tips in `data` that are not in the fit: mean, se, lower and upper.

        `data` holds their predictors; it may be the fit's whole table. Without predictors it
        can be left out, for all other tips.
        """
        tips, exog, offset = new_rows(
            self._regression.dataset, data, taxon, self._regression.options.taxon
        )
        table = prediction.new_tips(self._estimate, self._record, tips, exog, checked_alpha(alpha))
        table[["mean", "lower", "upper"]] += offset[:, None]
        return table

    def ancestral_states(self, alpha: float = 0.05) -> pd.DataFrame:
        """The trait at each fork and hybrid above the taxa, for a fit of ``y ~ 1``."""
        if self._regression.dataset.offset is not None:
            raise NetregError("Ancestral states need the ancestors' offsets, which are unknown.")
        return prediction.ancestors(self._estimate, self._record, checked_alpha(alpha))[1]

    def loo(self) -> pd.DataFrame:
        """Each taxon's residual when it is left out and predicted: resid, se and z."""
        return prediction.leave_one_out(self._estimate, self.match.taxa)

    def annotate(self) -> Network:
        """A new `Network` with the fit's values as ETE features.

        The fit's tips get `observed`, `fitted` and `residual`. For ``y ~ 1`` the ancestors get
        `node_id`, `state`, `state_se`, `state_lower` and `state_upper`.
        """
        dataset = self._regression.dataset
        return Network.from_graph(prediction.annotated_graph(self._estimate, self._record, dataset))

    def plot(self, kind: str | None = None, ax: Any = None, *, x: str | None = None) -> Any:
        """Draw the "fit", the "profile", the "residuals" or their "qq" plot, and return the Axes.

        Without `kind` or `ax`, draw them all and return the Figure. `x` names the predictor to
        show, or the parameter to profile.
        """
        return plot_results(self, kind, ax, x)

    def summary2(
        self,
        yname: str | None = None,
        xname: list[str] | None = None,
        title: str | None = None,
        alpha: float = 0.05,
        float_format: str = "%.4f",
    ) -> Any:
        """The summary in statsmodels' second layout, whose tables are DataFrames."""
        findings = self._regression.findings(checked_alpha(alpha))
        return summary.summarise2(self._results, findings, yname, xname, title, float_format)

    def _to_keep(self) -> dict[str, Any]:
        return {"statistics": {name: getattr(self._results, name) for name in STATISTICS}}


populate_wrapper(NetworkGLSResults, StatsmodelsResults)
