"""`NetworkGLS`, the statsmodels model, and `pgls`, the one-call way to fit it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from statsmodels.regression.linear_model import GLS

from ete_netreg.arrays import Floats
from ete_netreg.data.dataset import from_arrays, from_table
from ete_netreg.data.formula import users_variables
from ete_netreg.errors import DataError, NetregError
from ete_netreg.fitting.estimate import Estimate
from ete_netreg.inference.regression import Regression
from ete_netreg.models.guard import with_data
from ete_netreg.models.model import NetworkModel, rows_of
from ete_netreg.models.results import NetworkGLSResults
from ete_netreg.options import Options, takes_options


class NetworkGLS(NetworkModel, GLS):
    """Generalised least squares whose errors follow a phylogenetic network."""

    sigma = cholsigmainv = None

    @takes_options("taxon", "cov_type")
    def __init__(
        self,
        endog: Any,
        exog: Any = None,
        network: Any = None,
        taxa: Any = None,
        *,
        missing: str = "none",
        options: Options,
    ) -> None:
        """The model of arrays.

        Parameters
        ----------
        endog, exog : array_like
            The response and the design. No intercept is added.
        network : Network, ete3 or ete4 tree, Newick text or path
        taxa : sequence of str, optional
            Each row's taxon. By default the index of `endog` or `exog`.
        missing : {"none", "raise", "drop"}
            A NaN is an error unless this is "drop".
        """
        dataset = from_arrays(endog, exog, taxa, network, options, missing)
        self._set_up(Regression.of(dataset, options))

    @classmethod
    @takes_options("cov_type")
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        network: Any = None,
        missing: str = "drop",
        eval_env: Any = None,
        options: Options,
    ) -> NetworkGLS:
        """The model of a formula. `subset` picks rows as ``data.loc`` does; see `pgls`."""
        if network is not None:
            data = rows_of(data, subset, options.taxon, [str(formula), *options.error_columns])
        dataset = from_table(formula, data, network, options, users_variables(eval_env), missing)
        return cls.of(Regression.of(dataset, options))

    def initialize(self) -> None:
        """statsmodels whitens here. That needs the fitted θ, so it is left until first use."""

    @property
    def estimate(self) -> Estimate:
        """The likelihood's maximum, searched for on first use."""
        return with_data(self._regression).estimate

    @cached_property
    def wendog(self) -> Floats:
        return self.whiten(self.endog)

    @cached_property
    def wexog(self) -> Floats:
        return self.whiten(self.exog)

    def whiten(self, x: ArrayLike) -> Floats:
        """Independent contrasts of `x`, of variance σ² under the fitted V; not by taxon."""
        values, rows = np.asarray(x, dtype=float), self.dataset.response.groups
        if values.shape[:1] != rows.taxon.shape:
            raise DataError(f"whiten needs the model's {len(rows.taxon)} rows, not {values.shape}.")
        fit, matrix = self.estimate, values.reshape(len(values), -1)
        whitened = fit.factor.whiten(rows.means(matrix))
        if rows.num_within:
            whitened = np.vstack([whitened, rows.contrasts(matrix) / math.sqrt(fit.fit["error"])])
        return whitened.reshape(values.shape) * math.sqrt(fit.network_share)

    def loglike(self, params: ArrayLike) -> float:
        """The log-likelihood of `params` at the fitted θ, with σ² profiled out."""
        fit = self.estimate
        away = self.wexog @ (np.asarray(params, dtype=float) - fit.params)
        excess = away @ away / fit.network_share
        if fit.response.groups.known:
            return fit.llf - excess / fit.scale / 2
        return fit.llf - fit.likelihood.divisor / 2 * math.log1p(excess / fit.fit["rss"])

    def fit(
        self,
        method: str = "pinv",
        cov_type: str = "integrated",
        cov_kwds: None = None,
        use_t: bool | None = None,
        *,
        reml: bool | None = None,
    ) -> NetworkGLSResults:
        """Estimate θ and the coefficients.

        `cov_type` and `reml` are as in `pgls`. Both of statsmodels' methods give the same result.
        """
        own = with_data(self._regression)
        reml = own.options.reml if reml is None else bool(reml)
        options = replace(own.options, cov_type=cov_type, reml=reml)
        if method not in ("pinv", "qr") or cov_kwds:
            raise NetregError('method must be "pinv" or "qr", and cov_kwds has no use here.')
        return NetworkGLSResults.of(replace(own, options=options), use_t is None or bool(use_t))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available: statsmodels' version takes the rows as independent."""
        raise NetregError(
            "NetworkGLS refuses this method, which takes the rows as independent. Use fit(), "
            "and the results' bootstrap() to simulate."
        )

    fit_regularized = hessian_factor = get_distribution = _refuse


@takes_options()
def pgls(formula: str, data: Any, network: Any, *, options: Options) -> NetworkGLSResults:
    """Fit a linear regression between traits of the tips of a network or a tree.

    Parameters
    ----------
    formula : str
        As in statsmodels or R, such as ``"log(mass) ~ temperature + factor(habitat)"``.
    data : DataFrame or path
    network : Network, ete3 or ete4 tree, Newick text or path

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [1, 2, 4, 3, 6], "y": [2, 1, 5, 6, 7]}, index=list("ABCDE"))
    >>> fit = pgls("y ~ x", data, "((A:1,B:1):1,((C:0.5,D:0.5):0.5,E:1):1);", process="bm")
    >>> fit.params.round(4).tolist()
    [1.8353, 0.6647]
    """
    dataset = from_table(formula, data, network, options, users_variables())
    return NetworkGLSResults.of(Regression.of(dataset, options))
