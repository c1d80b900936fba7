"""A trait on a picture of a network: as coloured marks, or as bars or a strip beside the tips."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from ete_netreg.errors import DataError, listing, warn
from ete_netreg.formats.tables.cells import as_numbers
from ete_netreg.graph.graph import Graph
from ete_netreg.graph.lookup import left_over, positions
from ete_netreg.plots.charts import SMALL_SIZE
from ete_netreg.plots.layout import Layout
from ete_netreg.plots.palettes import TraitColors
from ete_netreg.plots.style import BLUE, GREY, INK, ORANGE, PALETTE, literal
from ete_netreg.spelling import option

type Trait = pd.Series | Mapping[Any, Any] | str

#: The share of the axes' width that bars or a strip take.
PANEL_WIDTH = 0.24
_MARKERS = "os^"


def node_values(graph: Graph, trait: Trait) -> pd.Series:
    """The trait's known values by node: floats, or else categories as text."""
    if isinstance(trait, str):
        own = {node: graph.features.get(node, {}).get(trait) for node in range(graph.num_nodes)}
        if trait == "state" and any("state_se" in at for at in graph.features.values()):
            # A fit's ancestral states end in the values that were observed.
            own |= {node: at["observed"] for node, at in graph.features.items() if "observed" in at}
        values = _typed(pd.Series(own, name=trait, dtype=object))
        if values.empty:
            known = sorted({name for features in graph.features.values() for name in features})
            raise DataError(
                f"No node has the feature {trait!r} (there are: {listing(known) or 'none'}). "
                "To show a column of a table, pass the column itself."
            )
        return values
    if not isinstance(trait, pd.Series | Mapping):
        raise DataError(
            "trait must be a Series or dict by taxon, or the name of a feature, "
            f"not {type(trait).__name__}."
        )
    series = trait if isinstance(trait, pd.Series) else pd.Series(dict(trait), dtype=object)
    if isinstance(series.index, pd.RangeIndex):
        raise DataError("The trait has no taxon names, and is never matched by position. Index it.")
    values = _one_per_taxon(_typed(series))
    found = positions(graph.tip_names, values.index)
    if found.max() < 0:
        raise DataError(
            f"The trait has no value for any tip. Its names ({listing(series.index, 3)}) "
            f"must be the tips' ({listing(graph.tip_names, 3)})."
        )
    spare = left_over(values.index, found)
    if spare and found.min() < 0:
        bare = (name for name, at in zip(graph.tip_names, found, strict=True) if at < 0)
        warn(f"Tips without a value: {listing(bare)}. Values without a tip: {listing(spare)}.")
    return values.iloc[found[found >= 0]].set_axis(graph.tips[found >= 0])


def _typed(values: pd.Series) -> pd.Series:
    values = values.dropna()
    if pd.api.types.infer_dtype(values) not in ("boolean", "categorical"):
        numbers = pd.Series(as_numbers(values.astype(str)), values.index, name=values.name)
        if numbers.notna().all():
            return numbers[np.isfinite(numbers)]
    return values.astype(str)


def _one_per_taxon(values: pd.Series) -> pd.Series:
    """Individuals' mean, or the category that they share."""
    by_taxon = values.groupby(values.index.astype(str), sort=False)
    if values.dtype.kind == "f":
        return by_taxon.mean()
    kinds = by_taxon.nunique()
    if (kinds > 1).any():
        raise DataError(
            f"The trait has several categories for {listing(kinds.index[kinds > 1])}. "
            "Give each taxon one."
        )
    return by_taxon.first()


def check_style(values: pd.Series, style: str) -> None:
    """Refuse values that `style` cannot show."""
    if values.dtype.kind == "f":
        return
    most = len(PALETTE) * len(_MARKERS)
    words = values[np.isnan(as_numbers(values))].unique()
    if style == "bars" or values.nunique() > most:
        raise DataError(
            f"The trait is not numeric ({listing(map(repr, words), 3) or 'it has categories'}). "
            f"Bars need numbers; {option('style', 'color')} also shows up to {most} categories."
        )


def draw_marks(ax: Axes, graph: Graph, layout: Layout, colors: TraitColors, size: float) -> None:
    """Mark the nodes, `size` points wide."""

    def mark(nodes: Any, **look: Any) -> None:
        look = {"edgecolors": INK, "linewidths": 0.4 if size > 3 else 0} | look
        ax.scatter(layout.x[nodes], layout.y[nodes], size**2, zorder=5, **look)

    values = colors.values
    if colors.scale is not None:
        mark(values.index, c=values.to_numpy(), cmap=colors.scale.cmap, norm=colors.scale.norm)
    for number, (category, color) in enumerate(colors.categories.items()):
        mark(values.index[values == category], color=color, marker=_marker(number))
    if len(unknown := np.setdiff1d(graph.tips, values.index)):
        mark(unknown, color="white", edgecolors=GREY)


def draw_strip(ax: Axes, graph: Graph, layout: Layout, colors: TraitColors, width: int) -> None:
    """For tips that are too close for marks: a cell for each, in lines of `width` neighbours.

    Each line is sorted, and so shows what share of that clade has which values.
    """
    tips, values = graph.tips[layout.y[graph.tips].argsort()], colors.values
    line, y = np.arange(len(tips)) // width, layout.y[tips]
    rank = values.rank(method="dense").reindex(tips).fillna(np.inf).to_numpy()
    rgba = np.ones((graph.num_nodes, 4))
    rgba[values.index] = colors.rgba
    cells = rgba[tips[np.lexsort((rank, line))]]
    # The last line may have fewer tips, and stretches them.
    last = cells[line == line[-1]]
    cells = np.vstack([cells[line < line[-1]], last[np.arange(width) * len(last) // width]])
    panel, edges = (
        _panel(ax, f"The tips, {width} to a line"),
        np.append(y[::width], y[-1] + 1) - 0.5,
    )
    panel.pcolormesh(np.arange(width + 1), edges, cells.reshape(-1, width, 4), rasterized=True)
    panel.set(xticks=[], ylim=ax.get_ylim())
    panel.spines["bottom"].set_visible(False)


def explain(ax: Axes, graph: Graph, colors: TraitColors, is_strip: bool) -> list[Artist]:
    """Add the colour bar of numbers. Return the entries for a legend."""

    def entry(label: str, marker: str, color: Any) -> Artist:
        marker = "s" if is_strip and marker else marker
        return Line2D([], [], ls="", marker=marker, mfc=color, mec=INK, mew=0.4, label=label)

    entries, title = [], _title(colors.values)
    if colors.scale is not None:
        bar = ax.figure.colorbar(colors.scale, ax=ax, location="bottom", shrink=0.5, fraction=0.04)
        bar.set_label(title, fontsize=SMALL_SIZE)
        bar.ax.tick_params(labelsize=SMALL_SIZE)
    elif title:
        entries.append(entry(f"{title}:", "", "none"))
    for number, (category, color) in enumerate(colors.categories.items()):
        entries.append(entry(literal(category), _marker(number), color))
    if len(np.setdiff1d(graph.tips, colors.values.index)):
        entries.append(entry("no value", "o", "white"))
    return entries


def draw_bars(
    ax: Axes, graph: Graph, layout: Layout, colors: TraitColors, size: float, by_value: bool
) -> None:
    """Draw the tips' bars on the right of `ax`, coloured `by_value` or else by sign."""
    panel = _panel(ax, _title(colors.values))
    lengths = colors.values.reindex(graph.tips).to_numpy()
    known, rows = ~np.isnan(lengths), layout.y[graph.tips]
    half = 0.35 if size > 3 else 0.5
    corners_x = lengths[known, None] * [0, 1, 1, 0]
    corners_y = rows[known, None] + [-half, -half, half, half]
    own: Any = np.where(lengths[known] < 0, ORANGE, BLUE).tolist()
    if by_value:
        own = colors.rgba[colors.values.index.get_indexer(graph.tips[known])]
    # A bar that is thinner than a pixel would fade without an outline.
    outline = 0.0 if size > 2 else 0.25
    corners = list(np.dstack([corners_x, corners_y]))
    panel.add_collection(
        PolyCollection(corners, facecolors=own, edgecolors=own, linewidths=outline)
    )
    panel.scatter(np.zeros((~known).sum()), rows[~known], size**2 / 2, GREY, marker="x", lw=0.6)
    panel.axvline(0, color=GREY, linewidth=0.5)
    panel.autoscale_view()
    panel.set(ylim=ax.get_ylim())
    panel.locator_params(axis="x", nbins=3)


def _panel(ax: Axes, caption: str) -> Axes:
    panel = ax.inset_axes((1 - PANEL_WIDTH, 0, PANEL_WIDTH, 1))
    panel.set(yticks=[], facecolor="none")
    panel.set_xlabel(caption, fontsize=SMALL_SIZE)
    panel.tick_params(labelsize=SMALL_SIZE)
    panel.spines[["left", "top", "right"]].set_visible(False)
    return panel


def _marker(number: int) -> str:
    return _MARKERS[number // len(PALETTE)]


def _title(values: pd.Series) -> str:
    return "" if values.name is None else literal(values.name)
