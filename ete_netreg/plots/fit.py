"""Pictures of one fit: the line, a parameter's profile and the residuals."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from ete_netreg.arrays import Bools, Floats
from ete_netreg.covariance.structure import NEUTRAL_TAU
from ete_netreg.errors import NetregError, listing
from ete_netreg.plots.charts import finish, name_places, panels
from ete_netreg.plots.predictors import Predictor, choose_predictor
from ete_netreg.plots.style import BLUE, GREY, INK, SKY, axes_or_new, literal
from ete_netreg.plots.taxa import MAX_VECTOR_POINTS, Taxa
from ete_netreg.regression.profiles import SIGMA

if TYPE_CHECKING:
    from ete_netreg.regression.results import NetworkGLSResults

_SYMBOLS = {"tau": "τ", "alpha": "α", "lambda": "λ", "delta": "δ", "kappa": "κ", SIGMA: "σ"}
#: How far below its maximum a profile is drawn.
_PROFILE_DEPTH = 10.0
_MOST_OUTLIERS = 5
_Z_LABEL = "Leave-one-out residual (z)"


def plot_results(
    results: "NetworkGLSResults",
    kind: str | None = None,
    ax: Axes | None = None,
    x: str | None = None,
) -> Axes | Figure:
    """Draw one kind of picture and return its Axes, or all four and return their Figure."""
    if kind is None and ax is None:
        is_parameter = x in (*results.evo_params.index, SIGMA)
        predictor = choose_predictor(results.model.observations, None if is_parameter else x)
        figure, axes = panels(2, 2, (8.0, 6.8))
        _draw_fit(axes[0], results, predictor)
        _draw_profile(axes[1], results, x if is_parameter else None)
        _draw_residuals(axes[2], results, None if is_parameter else x)
        _draw_quantiles(axes[3], results)
        return figure
    kinds = ("fit", "profile", "residuals", "qq")
    if kind not in (None, *kinds):
        raise NetregError(f"There is no plot {kind!r}. Choose from {listing(kinds)}.")
    ax = axes_or_new(ax)
    if kind == "profile":
        _draw_profile(ax, results, x)
    elif kind == "residuals":
        _draw_residuals(ax, results, x)
    elif kind == "qq":
        _draw_quantiles(ax, results)
    else:
        _draw_fit(ax, results, choose_predictor(results.model.observations, x))
    return ax


def _draw_fit(ax: Axes, results: "NetworkGLSResults", predictor: Predictor) -> None:
    observations = results.model.observations
    sample, grid = observations.sample, predictor.grid
    exog = sample.design.exog
    along = np.tile(exog.mean(axis=0), (len(grid), 1))
    along[:, predictor.columns] = predictor.values
    line = results.get_prediction(along, transform=False)
    mean, (lower, upper), ols = line.predicted_mean, line.conf_int().T, along @ sample.ols_params

    others = np.ptp(exog, axis=0) > 0
    others[predictor.columns] = False
    adjustment = (exog - exog.mean(axis=0))[:, others] @ results.params[others]
    x, y = _spread(predictor), sample.rows.means(sample.endog) - adjustment
    if predictor.levels is None:
        ax.fill_between(grid, lower, upper, color=SKY, alpha=0.25, linewidth=0)
        ax.plot(grid, mean, color=BLUE, label="fit, 95% band", zorder=4)
        ax.plot(grid, ols, color=GREY, linestyle="--", linewidth=1.2, label="OLS", zorder=4)
    else:
        ax.bar(grid, upper - lower, 0.7, lower, color=SKY, alpha=0.25)
        ends = grid - 0.35, grid + 0.35
        ax.hlines(mean, *ends, color=BLUE, label="fit, 95% band", zorder=4)
        ax.hlines(ols, *ends, color=GREY, linestyle="--", linewidth=1.2, label="OLS", zorder=4)
        ax.use_sticky_edges = False
        name_places(ax, predictor.levels)
    if sample.rows.num_within:
        taxon = sample.rows.taxon
        ax.scatter(
            x[taxon],
            sample.endog - adjustment[taxon],
            4,
            GREY,
            alpha=0.4,
            linewidths=0,
            label="individuals",
            rasterized=len(taxon) > MAX_VECTOR_POINTS,
        )
    taxa = Taxa.of(observations)
    taxa.draw(ax, x, y)
    taxa.name(ax, x, y)
    ylabel = observations.endog_name + ", partial residuals" * bool(others.any())
    finish(ax, predictor.label, ylabel, 2 if sample.rows.num_within else 3)


def _spread(predictor: Predictor) -> Floats:
    """The taxa's places, side by side within a category."""
    position = predictor.position.copy()
    for level in predictor.grid if predictor.levels else ():
        members = predictor.position == level
        position[members] += np.linspace(-0.3, 0.3, members.sum() + 2)[1:-1]
    return position


def _draw_profile(ax: Axes, results: "NetworkGLSResults", name: str | None) -> None:
    estimates = dict(results.evo_params) | {SIGMA: np.sqrt(results.sigma2)}
    name = name or next(iter(estimates))
    profile = results.profile(name)
    values, drop = profile[name].to_numpy(), profile["llf"].to_numpy() - results.llf
    symbol, best = _SYMBOLS.get(name, literal(name)), estimates[name]
    cut_off = -special.chdtri(1, 0.05) / 2
    ax.plot(values, np.where(np.isfinite(drop), drop, np.nan), color=BLUE)
    ax.plot(best, 0, "o", color=BLUE, markersize=5, clip_on=False, label=f"{symbol} = {best:.3g}")
    ax.axhline(cut_off, color=GREY, linestyle="--", linewidth=1, label="95% cut-off")

    # With many taxa the peak is a sliver of the bounds: show the peak.
    shown = np.flatnonzero(drop > -_PROFILE_DEPTH)
    ends = values[[max(shown[0] - 1, 0), min(shown[-1] + 1, len(values) - 1)]].tolist()
    if name == "tau":
        ax.axvline(NEUTRAL_TAU, color=INK, linestyle=":", linewidth=1, label="neutral, 0.5")
        ends.append(NEUTRAL_TAU)
    margin = 0.03 * np.ptp(ends)
    ax.set_xlim(min(ends) - margin, max(ends) + margin)
    bottom = np.clip(drop.min(), -_PROFILE_DEPTH, cut_off)
    ax.set_ylim(bottom - 0.3, min(drop.max(), -cut_off) + 0.3)
    finish(ax, _SYMBOLS.get(name, name), "Log-likelihood, less its maximum")


def _draw_residuals(ax: Axes, results: "NetworkGLSResults", name: str | None) -> None:
    observations, z = results.model.observations, results.loo()["z"].to_numpy()
    exog = observations.sample.design.exog
    x, label = exog @ results.params, f"Fitted {observations.endog_name}"
    if name is not None or not np.ptp(exog, axis=0).any():
        predictor = choose_predictor(observations, name)
        x, label = _spread(predictor), predictor.label
        if predictor.levels:
            name_places(ax, predictor.levels)
    ax.axhline(0, color=GREY, linewidth=0.8)
    for limit in (-2, 2):
        ax.axhline(limit, color=GREY, linewidth=0.8, linestyle=":")
    taxa = Taxa.of(observations)
    taxa.draw(ax, x, z)
    taxa.name(ax, x, z, _outliers(z))
    finish(ax, label, _Z_LABEL)


def _draw_quantiles(ax: Axes, results: "NetworkGLSResults") -> None:
    z = results.loo()["z"]
    expected = special.ndtri(((z.rank(method="first") - 0.5) / z.count()).to_numpy())
    ends = [np.nanmin(expected), np.nanmax(expected)]
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    taxa = Taxa.of(results.model.observations)
    taxa.draw(ax, expected, z.to_numpy())
    taxa.name(ax, expected, z.to_numpy(), _outliers(z.to_numpy()))
    finish(ax, "Normal quantile", _Z_LABEL)


def _outliers(z: Floats) -> Bools:
    """The few taxa that lie farthest out, if they are beyond 2.5."""
    size = np.nan_to_num(np.abs(z))
    return (size > 2.5) & ((-size).argsort().argsort() < _MOST_OUTLIERS)
