"""Pictures of one fit: the line, a parameter's profile and the residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import special

from ete_netreg.arrays import Bools, Floats, Ints
from ete_netreg.data.design import Response
from ete_netreg.errors import NetregError, listing
from ete_netreg.evolution.parameters import NEUTRAL_TAU
from ete_netreg.inference.profiles import SIGMA
from ete_netreg.plots.charts import finish, name_places, panels, shortened
from ete_netreg.plots.lines import Line, Lines, lines_of
from ete_netreg.plots.predictors import Predictor, choose_predictor
from ete_netreg.plots.style import BLUE, GREY, INK, SKY, axes_or_new, distinct_colors, literal
from ete_netreg.plots.taxa import MAX_VECTOR_POINTS, Taxa
lazy from ete_netreg.models.results import NetworkGLSResults

_SYMBOLS = {"tau": "τ", "alpha": "α", "lambda": "λ", "delta": "δ", "kappa": "κ", SIGMA: "σ"}
#: How far below its maximum a profile is drawn.
_PROFILE_DEPTH = 10.0
_MOST_OUTLIERS = 5
_MOST_IN_LEGEND = 40
#: How much of the room between two categories their marks take.
_WIDTH = 0.7
_Z_LABEL = "Leave-one-out residual (z)"


def plot_results(
    results: NetworkGLSResults,
    kind: str | None = None,
    ax: Axes | None = None,
    x: str | None = None,
) -> Axes | Figure:
    """Draw one kind of picture and return its Axes, or all four and return their Figure."""
    if kind is None and ax is None:
        is_parameter = x in (*results.evo_params.index, SIGMA)
        predictor = choose_predictor(results.model.dataset, None if is_parameter else x)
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
        _draw_fit(ax, results, choose_predictor(results.model.dataset, x))
    return ax


def _draw_fit(ax: Axes, results: NetworkGLSResults, predictor: Predictor) -> None:
    dataset = results.model.dataset
    response, drawn = dataset.response, lines_of(dataset, predictor)
    count, taxon = len(drawn.lines), response.groups.taxon
    colors = distinct_colors(count)
    for number, (line, color) in enumerate(zip(drawn.lines, colors, strict=True)):
        draw_line(ax, results, predictor, line, color, number, count)
    if predictor.levels:
        ax.use_sticky_edges = False
        name_places(ax, predictor.levels)

    adjustment = (response.design.exog - drawn.exog) @ results.params
    x, y = spread(predictor, drawn.group), response.groups.means(response.endog) - adjustment
    if response.groups.num_within:
        ax.scatter(
            x[taxon],
            response.endog - adjustment[taxon],
            4,
            color=GREY if count == 1 else colors[drawn.group[taxon]],
            alpha=0.4,
            linewidths=0,
            label="individuals",
            rasterized=len(taxon) > MAX_VECTOR_POINTS,
        )
    if response.groups.known:
        se = np.sqrt(response.groups.known / response.groups.counts)
        ax.vlines(x, y - se, y + se, color=GREY, linewidth=0.8, label="± standard error")
    taxa = Taxa.of(dataset)
    taxa.draw(ax, x, y, None if count == 1 else colors[drawn.group])
    taxa.name(ax, x, y)
    is_partial = np.abs(adjustment).max() > 1e-9 * np.ptp(y)
    xlabel = predictor.label + drawn.held
    ylabel = dataset.response.name + ", partial residuals" * bool(is_partial)
    if count == 1:
        finish(ax, xlabel, ylabel, 2 if response.groups.num_within else 3)
    else:
        finish(ax, xlabel, ylabel, *group_legend(ax, drawn, colors))


def draw_line(
    ax: Axes,
    results: Any,
    predictor: Predictor,
    line: Line,
    color: Floats,
    number: int,
    count: int,
) -> None:
    """Line `number` of `count`, with its band. A lone Gaussian line has OLS's beside it."""
    prediction = results.get_prediction(line.exog, transform=False)
    grid, (lower, upper) = line.grid, prediction.conf_int().T
    band: dict[str, Any] = {"color": color, "alpha": 0.18 if count < 7 else 0.08, "linewidth": 0}
    curves: list[tuple[Floats, dict[str, Any]]]
    curves = [(prediction.predicted_mean, {"color": color, "label": line.label})]
    if count == 1 and isinstance(response := results.model.dataset.response, Response):
        ols = line.exog @ response.ols_params
        curves.append((ols, {"color": GREY, "linestyle": "--", "linewidth": 1.2, "label": "OLS"}))
    if count == 1:
        curves[0][1]["label"] = "fit, 95% band"
        band |= {"color": SKY, "alpha": 0.25}
    if predictor.levels is None:
        ax.fill_between(grid, lower, upper, **band)
        for heights, look in curves:
            ax.plot(grid, heights, zorder=4, **look)
    else:
        width = _WIDTH / count
        left = grid - _WIDTH / 2 + number * width
        ax.bar(left, upper - lower, width, lower, align="edge", **band)
        for heights, look in curves:
            ax.hlines(heights, left, left + width, zorder=4, **look)


def group_legend(ax: Axes, drawn: Lines, colors: Floats) -> tuple[int, list[Line2D], str]:
    """The columns, the entries and the title of a legend of groups."""
    entries = [
        Line2D([], [], color=color, label=shortened(line.label, 50))
        for line, color in zip(drawn.lines, colors, strict=True)
    ]
    title = f"Fit and 95% band by {drawn.title}"
    if len(entries) > _MOST_IN_LEGEND:
        entries = [Line2D([], [], color=GREY, label=f"{len(entries)} groups")]
    for name, marker in (("hybrid descent", "D"), ("individuals", ".")):
        if any(part.get_label() == name for part in ax.collections):
            entries.append(Line2D([], [], ls="", marker=marker, ms=4, color=GREY, label=name))
    # A guess in points, at which the legend is no wider than the axes.
    widths = [24 + 4.6 * len(str(entry.get_label())) for entry in entries]
    room = ax.bbox.width * 72 / ax.figure.dpi
    columns = max(int((np.cumsum(sorted(widths, reverse=True)) <= room).sum()), 1)
    return columns, entries, title


def spread(predictor: Predictor, group: Ints | None = None) -> Floats:
    """The taxa's places, side by side within a category, and there by `group`."""
    position = predictor.position.copy()
    if predictor.levels:
        group = np.zeros(len(position), int) if group is None else group
        for level, own in np.unique(np.column_stack([position, group]), axis=0):
            members = (predictor.position == level) & (group == own)
            within = own + np.linspace(0.07, 0.93, members.sum() + 2)[1:-1]
            position[members] += _WIDTH * (within / (group.max() + 1) - 0.5)
    return position


def _draw_profile(ax: Axes, results: NetworkGLSResults, name: str | None) -> None:
    estimates = dict(results.evo_params) | {SIGMA: np.sqrt(results.sigma2)}
    name = name or next(key for key, value in estimates.items() if not np.isnan(value))
    profile = results.profile(name)
    # The intervals are from REML's curve, which is missing only if it has no maximum.
    kind, curve = (
        ("REML", profile["reml_llf"]) if profile["reml_llf"].any() else ("ML", profile["llf"])
    )
    values, drop = profile[name].to_numpy(), (curve - curve.max()).to_numpy()
    symbol, best = _SYMBOLS.get(name, literal(name)), estimates[name]
    cut_off = -special.chdtri(1, 0.05) / 2
    ax.plot(values, np.where(np.isfinite(drop), drop, np.nan), color=BLUE)
    label = f"{symbol} undetermined" if np.isnan(best) else f"{symbol} = {best:.3g}"
    ax.plot(
        best,
        np.interp(best, values, drop),
        "o",
        color=BLUE,
        markersize=5,
        clip_on=False,
        label=label,
    )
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
    finish(ax, _SYMBOLS.get(name, name), f"{kind} log-likelihood, less its maximum")


def _draw_residuals(ax: Axes, results: NetworkGLSResults, name: str | None) -> None:
    dataset, z = results.model.dataset, results.loo()["z"].to_numpy()
    exog = dataset.response.design.exog
    x, label = exog @ results.params, f"Fitted {dataset.response.name}"
    if name is not None or not np.ptp(exog, axis=0).any():
        predictor = choose_predictor(dataset, name)
        x, label = spread(predictor), predictor.label
        if predictor.levels:
            name_places(ax, predictor.levels)
    ax.axhline(0, color=GREY, linewidth=0.8)
    for limit in (-2, 2):
        ax.axhline(limit, color=GREY, linewidth=0.8, linestyle=":")
    taxa = Taxa.of(dataset)
    taxa.draw(ax, x, z)
    taxa.name(ax, x, z, _outliers(z))
    finish(ax, label, _Z_LABEL)


def _draw_quantiles(ax: Axes, results: NetworkGLSResults) -> None:
    z = results.loo()["z"]
    expected = special.ndtri(((z.rank(method="first") - 0.5) / z.count()).to_numpy())
    ends = [np.nanmin(expected), np.nanmax(expected)]
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    taxa = Taxa.of(results.model.dataset)
    taxa.draw(ax, expected, z.to_numpy())
    taxa.name(ax, expected, z.to_numpy(), _outliers(z.to_numpy()))
    finish(ax, "Normal quantile", _Z_LABEL)


def _outliers(z: Floats) -> Bools:
    """The few taxa that lie farthest out, if they are beyond 2.5."""
    size = np.nan_to_num(np.abs(z))
    return (size > 2.5) & ((-size).argsort().argsort() < _MOST_OUTLIERS)
