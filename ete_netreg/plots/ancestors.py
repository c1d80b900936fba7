"""The ancestors' names on a picture of a network."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from ete_netreg.errors import NetregError
from ete_netreg.graph.graph import Graph
from ete_netreg.plots.charts import shortened
from ete_netreg.plots.layout import Layout
lazy from ete_netreg.inference.prediction import node_ids

MAX_LABELLED_ANCESTORS = 2000
# Where a name may stand beside its node, in order of preference: right or left, above or below.
_CORNERS = np.array([[-1, 1], [-1, -1], [1, -1], [1, 1]])
_GAP = np.array([3.0, 2.0])


def ancestor_labels(graph: Graph) -> dict[int, str]:
    """Those that a fit has annotated, or else all forks and hybrids."""
    labels = {node: str(own["node_id"]) for node, own in graph.features.items() if "node_id" in own}
    if not labels:
        is_named = np.bincount(graph.parent[1:], minlength=graph.num_nodes) > 1
        is_named[list(graph.parent_edges)] = True
        nodes = np.flatnonzero(is_named & ~graph.is_tip)
        labels = dict(zip(nodes.tolist(), node_ids(graph, nodes), strict=True))
    if len(labels) > MAX_LABELLED_ANCESTORS:
        raise NetregError(
            f"{len(labels):,} ancestors are too many to name; the limit is "
            f"{MAX_LABELLED_ANCESTORS:,}. Plot a clade of the fit's annotate()."
        )
    return labels


def name_ancestors(ax: Axes, layout: Layout, labels: dict[int, str], size: float) -> None:
    """Put each name in the corner where it covers least of the earlier ones."""
    # The centres and the half sizes of the names so far, in points.
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    for node, name in labels.items():
        text, place = shortened(name, 30), (layout.x[node], layout.y[node])
        half = size / 2 * np.array([0.7 * len(text), 1.0])
        tried = ax.transData.transform(place) * 72 / ax.figure.dpi + _CORNERS * (half + _GAP)
        covered = np.maximum(half + halves - np.abs(tried[:, None] - centres), 0).prod(axis=2)
        best = covered.sum(axis=1).argmin()
        centres, halves = np.vstack([centres, tried[best]]), np.vstack([halves, half])
        ax.annotate(
            text,
            place,
            tuple(_CORNERS[best] * _GAP),
            textcoords="offset points",
            ha="left" if _CORNERS[best, 0] > 0 else "right",
            va="bottom" if _CORNERS[best, 1] > 0 else "top",
            fontsize=size,
            path_effects=[withStroke(linewidth=2, foreground="white")],
            zorder=6,
        )
