"""`NetworkGLM`, for binary, binomial and count responses, and `pglm`, the one call that fits it."""

from dataclasses import replace
from typing import Any

from ete_netreg.data.counts import Outcome
from ete_netreg.data.dataset import from_arrays, from_table
from ete_netreg.data.families import DEFAULTS, GAUSSIAN_ONLY, takes_family
from ete_netreg.data.formula import users_variables
from ete_netreg.evolution.parameters import NEUTRAL_TAU
from ete_netreg.inference.glm import GLMRegression
from ete_netreg.models.glm_results import INSTEAD, NetworkGLMResults
from ete_netreg.models.guard import with_data
from ete_netreg.models.model import NetworkModel, rows_of
from ete_netreg.options import Options, takes_options


class NetworkGLM(NetworkModel):
    """A generalised linear model with a random effect that follows a phylogenetic network.

    It is no subclass of statsmodels' GLM, whose methods take the rows as independent.
    """

    _instead = INSTEAD

    @takes_family
    @takes_options("taxon", *GAUSSIAN_ONLY, *DEFAULTS)
    def __init__(
        self,
        endog: Any,
        exog: Any = None,
        network: Any = None,
        taxa: Any = None,
        *,
        family: Any = "binomial",
        link: Any = None,
        trials: Any = None,
        offset: Any = None,
        missing: str = "none",
        process: Any = "bm",
        tau: float | None = NEUTRAL_TAU,
        options: Options,
    ) -> None:
        """The model of arrays, as for `NetworkGLS`. See `pglm` for the rest.

        `trials` and `offset` are each one number, or one for each row.
        """
        options, outcome = (
            replace(options, process=process, tau=tau),
            Outcome.of(family, link, trials, offset),
        )
        dataset = from_arrays(endog, exog, taxa, network, options, missing, outcome)
        self._set_up(GLMRegression.of(dataset, options))

    @classmethod
    @takes_family
    @takes_options(*GAUSSIAN_ONLY, *DEFAULTS)
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        network: Any = None,
        family: Any = "binomial",
        link: Any = None,
        trials: Any = None,
        offset: str | None = None,
        missing: str = "drop",
        eval_env: Any = None,
        process: Any = "bm",
        tau: float | None = NEUTRAL_TAU,
        options: Options,
    ) -> NetworkGLM:
        """The model of a formula. `subset` picks rows as ``data.loc`` does; see `pglm`."""
        options, outcome = (
            replace(options, process=process, tau=tau),
            Outcome.of(family, link, trials, offset),
        )
        if network is not None:
            data = rows_of(data, subset, options.taxon, [str(formula), *outcome.columns])
        variables = users_variables(eval_env)
        dataset = from_table(formula, data, network, options, variables, missing, outcome=outcome)
        return cls.of(GLMRegression.of(dataset, options))

    def fit(self) -> NetworkGLMResults:
        """Average the coefficients over the variances."""
        own = with_data(self._regression)
        return NetworkGLMResults.of(GLMRegression(own.dataset, own.options, own.covariance))


@takes_family
@takes_options(*GAUSSIAN_ONLY, *DEFAULTS)
def pglm(
    formula: str,
    data: Any,
    network: Any,
    *,
    family: Any = "binomial",
    link: Any = None,
    trials: Any = None,
    offset: str | None = None,
    process: Any = "bm",
    tau: float | None = NEUTRAL_TAU,
    options: Options,
) -> NetworkGLMResults:
    """Regress a binary trait, successes of trials, or counts on the tips of a network or a tree.

    Parameters
    ----------
    formula : str
        As for `pgls`. A binary response is 0 and 1, False and True, or two categories, of which
        the later in order is the success.
    data : DataFrame or path
        A taxon may have several rows.
    network : Network, ete3 or ete4 tree, Newick text or path
    family : {"binomial", "poisson"} or a statsmodels family
    link : {"logit", "probit", "log"}, optional
        By default logit for the binomial family. The Poisson has only the last.
    trials : str or int, optional
        The column of the trials, of which the response counts the successes.
    offset : str, optional
        A column or an expression to add on the link's scale, such as ``"log(hours)"``.
    process : str or Process, default "bm"
        A parameter without a value, as in "ou", is averaged over.
    tau : float or None, default 0.5
        The hybrid parameter. With None it is averaged over.

    Examples
    --------
    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [1, 2, 4, 3, 6], "y": [0, 1, 0, 1, 1]}, index=list("ABCDE"))
    >>> fit = pglm("y ~ x", data, "((A:1,B:1):1,((C:0.5,D:0.5):0.5,E:1):1);")
    >>> fit.ratios().columns.tolist()
    ['ratio', 'lower', 'upper', 'pvalue']
    """
    options, outcome = (
        replace(options, process=process, tau=tau),
        Outcome.of(family, link, trials, offset),
    )
    dataset = from_table(formula, data, network, options, users_variables(), outcome=outcome)
    return NetworkGLMResults.of(GLMRegression.of(dataset, options))
