"""`mvpgls`, the fit of several responses at once, and its results."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.arrays import Floats, Ints, picked
from ete_netreg.checks import checked_alpha, checked_choice
from ete_netreg.data.cells import Cells
from ete_netreg.data.formula import users_variables
from ete_netreg.data.responses import Responses, responses_of
from ete_netreg.errors import NetregError, warn
from ete_netreg.evolution.parameters import TAU, theta_of
from ete_netreg.evolution.validity import doubts
from ete_netreg.fitting.joint_estimation import JointEstimate
from ete_netreg.inference import joint_prediction
from ete_netreg.inference.components import Components, components
from ete_netreg.inference.joint_regression import JointRegression, model_for
from ete_netreg.models import storage
from ete_netreg.options import Options, takes_options
from ete_netreg.reports.multivariate import JointFindings, summarise
from ete_netreg.reports.rendering import Summary
from ete_netreg.spelling import option
lazy from ete_netreg.plots.multivariate import plot_joint


@takes_options()
def mvpgls(
    responses: Iterable[Any], formula: str, data: Any, network: Any, *, options: Options
) -> MultivariateResults:
    """Fit several correlated responses at once, using every cell of a table with gaps.

    Parameters
    ----------
    responses : list
        Up to 30 columns of `data`, or expressions such as ``"log(mass)"``.
    formula : str
        The right side alone, such as ``"~ temperature"``, or ``"~ 1"`` for the means.
    data : DataFrame or path
    network : Network, ete3 or ete4 tree, Newick text or path

    The responses share the process and τ. With `measurement_error` each has an error variance of
    its own. `se`, `sd` and `n` are refused.
    """
    return fitted(responses, formula, data, network, options, users_variables())


def fitted(
    responses: Any, formula: str, data: Any, network: Any, options: Options, variables: Any
) -> MultivariateResults:
    if options.se is not None or options.sd is not None:
        raise NetregError(
            f"A joint fit takes no known errors ({option('se')}, {option('sd')}, {option('n')}). "
            f"Pass {option('measurement_error', True)} to estimate one for each response, or fit "
            "each response by itself."
        )
    cells = Cells(responses_of(responses, formula, data, network, options, variables))
    regression = JointRegression.of(cells, options)
    for caution in regression.estimate.cautions():
        warn(caution)
    return MultivariateResults(regression)


class MultivariateResults:
    """A fit of several responses. Tests and intervals are worked out on first use.

    `llf`, `tau`, `process` and `match` are as in the results of `pgls`.
    """

    def __init__(self, regression: JointRegression) -> None:
        self._regression, self._estimate = regression, regression.estimate
        self._data = data = regression.cells.data
        self._traits = pd.Index(data.traits, name="trait")
        self.llf, self.match = self._estimate.llf, data.match
        self.tau = self._estimate.theta[TAU].item()
        self.process = regression.model.covariance.process.name

    def __repr__(self) -> str:
        traits, taxa = len(self._traits), len(self._data.taxa)
        return f"<Joint fit of {traits} responses on {taxa} taxa; see .summary()>"

    def _by_term(self, values: Floats) -> pd.DataFrame:
        rows = values.reshape(len(self._traits), -1).T
        return pd.DataFrame(rows, self._data.exog_names, self._traits, copy=True)

    @property
    def params(self) -> pd.DataFrame:
        """Terms by responses, as are `bse` and `pvalues`."""
        return self._by_term(self._estimate.params)

    @property
    def bse(self) -> pd.DataFrame:
        return self._by_term(self._regression.errors.each.se)

    @property
    def pvalues(self) -> pd.DataFrame:
        return self._by_term(self._regression.errors.each.pvalues())

    def coefficients(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row for each response and term: coef, se, lower, upper and pvalue."""
        columns = self._regression.errors.each.columns(checked_alpha(alpha), "coef", True)
        terms = pd.Index(self._data.exog_names, name="term")
        return pd.DataFrame(columns, pd.MultiIndex.from_product([self._traits, terms]))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        return self.coefficients(alpha)[["lower", "upper"]]

    @property
    def evo_params(self) -> pd.Series:
        """τ and the process's parameter, where they are free. One without effect is NaN."""
        return pd.Series(self._estimate.values, dtype=float)

    @property
    def sigma2_error(self) -> pd.Series:
        """Each response's variance of measurement error; 0 without one."""
        return pd.Series(self._estimate.variances[1], self._traits, copy=True)

    @property
    def aic(self) -> float:
        fit = self._estimate
        return 2 * (len(fit.params) + len(fit.shape) + len(fit.values) - self.llf)

    @property
    def cautions(self) -> list[str]:
        """The warnings of the search, and any objection of the data to a named Brownian motion."""
        return self._estimate.cautions() + self._regression.objections

    @property
    def covariance(self) -> pd.DataFrame:
        """Σ, the evolutionary covariance of the residuals. Its diagonal holds the rates σ²."""
        return pd.DataFrame(self._estimate.variances[0], self._traits, self._traits, copy=True)

    @property
    def correlation(self) -> pd.DataFrame:
        variances = np.diag(self.covariance)
        return self.covariance / np.sqrt(np.outer(variances, variances))

    def covariance_conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row for each variance and covariance: estimate, lower, upper, and taxa with both."""
        ends = self._regression.errors.covariances(checked_alpha(alpha))
        return self._by_pair(self.covariance, ends, 0)

    def correlation_conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row for each two responses: estimate, lower, upper, and the taxa that have both."""
        ends = self._regression.errors.correlations(checked_alpha(alpha))
        return self._by_pair(self.correlation, ends, 1)

    def _by_pair(self, matrix: pd.DataFrame, ends: Floats, skipped: int) -> pd.DataFrame:
        pairs, best = np.triu_indices(len(matrix), skipped), matrix.to_numpy()
        # The ends are REML's, and are extended to hold an estimate by ML.
        lower, upper = np.minimum(ends[0], best), np.maximum(ends[1], best)
        columns = {"estimate": best, "lower": lower, "upper": upper, "taxa": self._data.together}
        index = pd.MultiIndex.from_arrays(
            [self._traits[side] for side in pairs], names=["trait", "other"]
        )
        return pd.DataFrame({name: own[pairs] for name, own in columns.items()}, index)

    def manova(self, typ: int = 2) -> pd.DataFrame:
        """Test each term on all responses at once: df, df_resid, F and pvalue.

        The statistic is the Hotelling–Lawley trace. `typ` is as in a fit's `anova`.
        """
        table = self._regression.errors.manova(typ)
        if not len(table):
            raise NetregError("The fit has no term to test but its intercept. See its summary().")
        if table["pvalue"].isna().any():
            traits = self._data.named(range(len(self._traits)))
            warn(f"A joint test is undetermined: too few taxa have {traits} together.")
        return table

    def pca(self, standardize: bool = False) -> Components:
        """The principal components of `covariance`, or with `standardize` those of `correlation`.

        The scores are those of the taxa's residuals, with gaps filled and errors taken off.
        """
        taxa = pd.Index(self.match.taxa, name="taxon")
        residuals = pd.DataFrame(joint_prediction.residuals(self._estimate), taxa, self._traits)
        return components(self.covariance, residuals, standardize)

    def _taxa(self, rows: Ints) -> pd.Index:
        return pd.Index(picked(self._data.graph.names, self._data.tip[rows]), name="taxon")

    def impute(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row (taxon, trait) for each gap: mean, se, lower and upper, for a new measurement.

        A taxon without any response needs just its predictors; with ``"~ 1"``, not even a row.
        """
        rows, trait, table = joint_prediction.gaps(self._regression, checked_alpha(alpha))
        return table.set_axis(pd.MultiIndex.from_arrays([self._taxa(rows), self._traits[trait]]))

    def filled(self, alpha: float = 0.05) -> pd.DataFrame:
        """The responses with their gaps filled, by taxon.

        Each is followed by the columns ``…_imputed``, which marks the gaps, ``…_se``, ``…_lower``
        and ``…_upper``.
        """
        rows, trait, table = joint_prediction.gaps(self._regression, checked_alpha(alpha))
        cells = np.full((4, *self._data.values.shape), np.nan)
        cells[0] = self._data.values
        cells[:, rows, trait] = table.to_numpy().T
        index, parts = self._taxa(np.arange(len(self._data.tip))), []
        for name, (mean, se, lower, upper) in zip(
            self._traits, cells.transpose(2, 0, 1), strict=True
        ):
            marks = {"imputed": ~np.isnan(se), "se": se, "lower": lower, "upper": upper}
            own = {name: mean} | {f"{name}_{end}": values for end, values in marks.items()}
            parts.append(pd.DataFrame(own))
        return pd.concat(parts, axis=1).set_axis(index)

    @property
    def positions(self) -> Ints:
        """Where each row of `filled` lies in the given table; -1 for a tip without a row."""
        return self._data.position.copy()

    def ancestral_states(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row (node, trait) for each fork and hybrid above the taxa, for a fit of ``"~ 1"``."""
        if self._regression.cells.design.is_slope.any() or self._data.offset.any():
            raise NetregError(
                "Ancestral states need the predictors' values in the ancestors, which are "
                'unknown. Fit the traits alone, with "~ 1".'
            )
        names, table = joint_prediction.ancestors(self._regression, checked_alpha(alpha))
        nodes = pd.Index(names, name="node")
        return table.set_axis(pd.MultiIndex.from_product([nodes, self._traits]))

    def plot(self, kind: str | None = None, ax: Any = None, *, standardize: bool = True) -> Any:
        """Draw the "correlation" or the "pca", and return the Axes.

        Without `kind` or `ax`, draw both and return the Figure. `standardize` is as in `pca`.
        """
        if kind is not None:
            checked_choice("kind", kind, ("correlation", "pca"))
        return plot_joint(self, self._data, kind, ax, standardize)

    def summary(self, alpha: float = 0.05) -> Summary:
        regression, errors = self._regression, self._regression.errors
        model, pairs = regression.model, self.covariance_conf_int(alpha)
        variances = pairs.loc[[(trait, trait) for trait in self._traits]].droplevel("other")
        if model.has_errors:
            variances.insert(3, "sigma2_error", self.sigma2_error)
        found = JointFindings(
            data=self._data,
            options=regression.options,
            graph=model.covariance.graph,
            process=self.process,
            choice=regression.choice,
            free=self._estimate.values,
            fixed=model.pilot.fixed,
            llf=self.llf,
            aic=self.aic,
            alpha=alpha,
            coefficients=self.coefficients(alpha),
            manova=errors.manova(2),
            variances=variances,
            correlations=self.correlation_conf_int(alpha),
            num_polytomies=model.covariance.polytomies.count,
            widening=(errors.widening, errors.pair_widening) if errors.is_soft else None,
            cautions=self.cautions + doubts(self._data.graph),
        )
        return summarise(found)

    def __reduce__(self) -> tuple[Any, ...]:
        regression, fit = self._regression, self._estimate
        process = self.process if regression.choice else regression.options.process
        saved = storage.stored(
            None,
            data={own.name: getattr(self._data, own.name) for own in fields(Responses)},
            # The graph has its new names already.
            options=replace(regression.options, process=process, rename=None),
            choice=regression.choice,
            abandoned=fit.abandoned,
            shape=fit.shape,
            theta={name: fit.theta[name].item() for name in fit.theta.dtype.names or ()},
        )
        return restore, (saved,)

    def save(self, fname: Any) -> None:
        """Save the fit for `load`: to a path, whole or not at all, or to an open file."""
        storage.save(self, fname)


def restore(saved: dict[str, Any]) -> MultivariateResults:
    """Saved files name this function: it must stay where it is."""
    parts = storage.parts_of(saved)
    options = parts["options"]
    model = model_for(Cells(Responses(**parts["data"])), options)
    fit = JointEstimate(model, bool(options.reml), parts["shape"], theta_of(parts["theta"]))
    fit.abandoned = parts["abandoned"]
    return MultivariateResults(JointRegression(fit, options, parts["choice"]))
