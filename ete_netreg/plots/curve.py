"""The picture of a binomial or Poisson fit: the taxa, and the fitted curve with its band."""

import numpy as np
from matplotlib.axes import Axes

from ete_netreg.plots.charts import finish, name_places
from ete_netreg.plots.fit import draw_line, group_legend, spread
from ete_netreg.plots.lines import lines_of
from ete_netreg.plots.predictors import choose_predictor
from ete_netreg.plots.style import axes_or_new, distinct_colors
from ete_netreg.plots.taxa import Taxa
lazy from ete_netreg.models.glm_results import NetworkGLMResults


def plot_curve(results: NetworkGLMResults, ax: Axes | None, x: str | None) -> Axes:
    dataset = results.model.dataset
    counts, predictor = dataset.response, choose_predictor(dataset, x)
    drawn, ax = lines_of(dataset, predictor), axes_or_new(ax)
    count = len(drawn.lines)
    colors = distinct_colors(count)
    for number, (line, color) in enumerate(zip(drawn.lines, colors, strict=True)):
        draw_line(ax, results, predictor, line, color, number, count)
    if predictor.levels:
        ax.use_sticky_edges = False
        name_places(ax, predictor.levels)

    is_binomial, taxon = counts.family.is_binomial, counts.groups.taxon
    effort = counts.trials if is_binomial else np.exp(counts.offset)
    places = spread(predictor, drawn.group)
    heights = np.bincount(taxon, counts.endog) / np.bincount(taxon, effort)
    taxa = Taxa.of(dataset)
    taxa.draw(ax, places, heights, None if count == 1 else colors[drawn.group])
    if not counts.is_binary:  # Names would crowd on two levels.
        taxa.name(ax, places, heights)

    ylabel = counts.name
    if is_binomial:
        ax.set_ylim(-0.05, 1.05)
        success = f" = {counts.levels[1] if counts.levels else 1}" if counts.is_binary else ""
        ylabel = f"Probability of {ylabel}{success}"
    if dataset.offset is not None:
        ylabel += " (curve at offset 0)" if is_binomial else " per unit of exp(offset)"
    is_partial = not np.allclose(counts.design.exog, drawn.exog)
    xlabel = predictor.label + drawn.held + " (other predictors at their means)" * is_partial
    finish(ax, xlabel, ylabel, *((3,) if count == 1 else group_legend(ax, drawn, colors)))
    return ax
