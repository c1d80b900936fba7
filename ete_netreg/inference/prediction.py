"""What a fit says of single nodes: new tips, ancestors, and each taxon when left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.arrays import Floats, Ints
from ete_netreg.data.dataset import Dataset
from ete_netreg.engine.system import System
from ete_netreg.errors import FitError, NetregError
from ete_netreg.evolution.covariance import Covariance
from ete_netreg.evolution.parameters import SHARE, Theta
from ete_netreg.fitting.estimate import Estimate
from ete_netreg.graph.graph import Graph
from ete_netreg.inference.marginals import Marginals
from ete_netreg.inference.mixture import MOST_CELLS, typical_spread
from ete_netreg.inference.posterior import posterior
from ete_netreg.inference.record import Record

# The least and the most values of θ to predict at. Large networks have fewer, and need fewer.
_NUM_THETAS = (24, 2000)
_TIP_FEATURES = ("observed", "fitted", "residual")
_ANCESTOR_FEATURES = ("node_id", "state", "state_se", "state_lower", "state_upper")


def leave_one_out(fit: Estimate, names: list[str]) -> pd.DataFrame:
    """Each taxon's residual when it is predicted from the others, with θ kept."""
    columns, factor = fit.response.columns, fit.factor
    solved = factor.solve_whitened(factor.whiten(columns))
    design = solved[:, :-1]
    precision = factor.precision_diagonal()
    left = precision - ((design @ fit.fit["covariance"]) * design).sum(axis=1) / fit.scale
    # The only taxon of a category cannot be predicted without itself.
    left[left < 1e-11 * precision] = np.nan
    resid, errors = (
        (solved[:, -1] - design @ fit.fit["coefficients"]) / left,
        np.sqrt(fit.scale / left),
    )
    table = {"resid": resid, "se": errors, "z": resid / errors}
    return pd.DataFrame(table, index=pd.Index(names, name="taxon"))


def new_tips(fit: Estimate, record: Record, tips: Ints, exog: Floats, alpha: float) -> pd.DataFrame:
    """Predict the `tips` of the whole graph, which are not in the fit, from their predictors."""
    old, likelihood = fit.covariance, fit.likelihood
    wider = Covariance(old.whole, np.concatenate([old.taxa, tips]), old.process, old.inheritance)
    layout = replace(wider.layout, observed=wider.tips[: len(old.taxa)])

    def system_at(theta: Theta, error: float) -> System:
        theta, share = theta.copy(), theta[SHARE].item()
        if 0 < share < 1:  # Keep σ²ₑ/σ², which h measures against the network at hand.
            odds = share / (1 - share) * error / wider.system(theta).error[0]
            theta[SHARE] = odds / (1 + odds)
        return wider.system(theta, likelihood.counts(theta, len(tips)))._replace(layout=layout)

    table = _predicted(fit, record, system_at, wider.tips[len(old.taxa) :], exog, alpha)
    return table.set_axis(pd.Index([old.whole.names[tip] for tip in tips.tolist()], name="taxon"))


def ancestors(fit: Estimate, record: Record, alpha: float) -> tuple[Ints, pd.DataFrame]:
    """The forks and hybrids above the fit's taxa, in the whole graph, and their states."""
    covariance, design = fit.covariance, fit.response.design
    if not has_only_intercept(fit):
        raise NetregError(
            "Ancestral states need the predictors' values in the ancestors, which are unknown. "
            'Fit the trait alone, as in "y ~ 1".'
        )
    inner = np.flatnonzero(~covariance.graph.is_tip)
    exog = np.full((len(inner), 1), design.exog[0, 0])
    table = _predicted(
        fit, record, lambda theta, _: fit.likelihood.system(theta), inner, exog, alpha
    )
    nodes = covariance.source[inner]
    return nodes, table.set_axis(pd.Index(node_ids(covariance.whole, nodes), name="node"))


def has_only_intercept(fit: Estimate) -> bool:
    return len(fit.params) == 1 and fit.response.design.constant is not None


def annotated_graph(fit: Estimate, record: Record, dataset: Dataset) -> Graph:
    """The whole graph, with the fit's values as features."""
    graph, response = dataset.graph, dataset.response
    observed, fitted = response.groups.means(response.endog), response.design.exog @ fit.params
    if dataset.offset is not None:
        observed, fitted = np.array([observed, fitted]) + response.groups.means(dataset.offset)
    values = zip(observed.tolist(), fitted.tolist(), (observed - fitted).tolist(), strict=True)
    added = _features(dataset.taxa, _TIP_FEATURES, values)
    if has_only_intercept(fit) and dataset.offset is None:
        nodes, states = ancestors(fit, record, 0.05)
        added |= _features(nodes, _ANCESTOR_FEATURES, states.itertuples())
    for edge, own in graph.features.items():
        # An earlier fit's values would pass for this one's.
        earlier = [keys for keys in (_TIP_FEATURES, _ANCESTOR_FEATURES) if own.keys() >= set(keys)]
        kept = {key: value for key, value in own.items() if key not in chain(*earlier)}
        added[edge] = kept | added.get(edge, {})
    return replace(graph, features=added)


def _features(nodes: Ints, keys: Sequence[str], rows: Iterable[Any]) -> dict[int, dict[str, Any]]:
    pairs = zip(nodes.tolist(), rows, strict=True)
    return {node: dict(zip(keys, row, strict=True)) for node, row in pairs}


def _predicted(
    fit: Estimate,
    record: Record,
    system_at: Callable[[Theta, float], System],
    nodes: Ints,
    exog: Floats,
    alpha: float,
) -> pd.DataFrame:
    """The best linear predictors of `nodes` at the fitted θ. Their intervals are from the mixture
    over θ of each one's own predictor and variance.

    New tips can move the crown up or split an edge, so β and the scale are worked out anew.
    """
    response, likelihood = fit.response, fit.likelihood
    turned, line = exog @ response.design.inverse_triangle, exog @ response.ols_params

    def best(theta: Theta, error: float) -> Floats | None:
        system = system_at(theta, error)
        (own,) = likelihood.fits_under(system, theta, is_full=True)
        if own["llf"] == -np.inf:
            return None
        carried, variance = system.factor().conditional(response.columns)
        gap = turned - carried[nodes, :-1]
        variance = own["scale"] * variance[nodes]
        variance += record.widening**2 * np.vecdot(gap @ own["covariance"], gap)
        mean = line + carried[nodes, -1] + gap @ own["coefficients"]
        return np.array([mean, np.maximum(variance, 0.0)])

    if (at_peak := best(fit.theta, fit.fit["error"])) is None:
        raise FitError("With the new tips the fitted process gives no valid covariance.")
    parts, weights, df = [at_peak], np.ones(1), float(response.df_resid)
    if record.cov_type == "integrated" and fit.free:
        most = np.clip(MOST_CELLS // 8 // len(fit.covariance.gamma), *_NUM_THETAS)
        thetas, fits, weights = posterior(fit).thinned(int(most))
        found = list(
            map(best, likelihood.completed(thetas)[:, None], fits["error"].tolist(), strict=True)
        )
        parts, df = [own for own in found if own is not None], likelihood.df
        weights = weights[[own is not None for own in found]]
    (means, variances), weights = np.stack(parts, axis=2), weights / weights.sum()
    shifts = (means - at_peak[0, :, None])[..., None]
    spread = typical_spread(weights, shifts, variances[..., None, None], response.df_resid)
    each = Marginals.of(at_peak[0], np.sqrt(spread.ravel()), weights, means, np.sqrt(variances), df)
    return pd.DataFrame(each.columns(alpha, "mean"))


def node_ids(graph: Graph, nodes: Ints) -> list[str]:
    """A node's name or tag if that is unique, else "node" and its number in preorder."""
    given = pd.Series([graph.names[node] or graph.tags.get(node, "") for node in nodes.tolist()])
    is_usable = ((given != "") & ~given.duplicated(keep=False)).tolist()
    return [
        name if usable else f"node{node}"
        for name, usable, node in zip(given.tolist(), is_usable, nodes.tolist(), strict=True)
    ]
