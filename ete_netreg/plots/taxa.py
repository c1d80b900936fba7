"""A fit's taxa as points: those of hybrid descent marked, and named where there is room."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ete_netreg.arrays import Bools, Floats, Ints
from ete_netreg.data.dataset import Dataset
from ete_netreg.graph.graph import Graph
from ete_netreg.plots.charts import shortened
from ete_netreg.plots.style import GREY, HYBRID, INK

MAX_NAMED_TAXA = 25
#: Above this, a PDF or an SVG holds the points as an image.
MAX_VECTOR_POINTS = 5000
_FONT_SIZE, _LONGEST_NAME = 6.5, 24
_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
#: Where a name may go, in points from its taxon. The farther places get a leading line.
_OFFSETS = np.vstack([reach * np.array(_SIDES) for reach in (4, 12, 22, 34, 48)])


@dataclass(frozen=True)
class Taxa:
    names: list[str]
    has_hybrid_descent: Bools

    @classmethod
    def of(cls, dataset: Dataset) -> Taxa:
        return cls.at(dataset.graph, dataset.taxa, dataset.match.taxa)

    @classmethod
    def at(cls, graph: Graph, tips: Ints, names: list[str]) -> Taxa:
        descends = [node in graph.tags for node in range(graph.num_nodes)]
        # Minor edges end at hybrids, so the major edges, in preorder, reach all descendants.
        for node, parent in enumerate(graph.parent[1 : graph.num_nodes].tolist(), 1):
            descends[node] |= descends[parent]
        return cls(names, np.array(descends)[tips])

    def draw(self, ax: Axes, x: Floats, y: Floats, colors: Floats | None = None) -> None:
        """`colors` has a row for each taxon."""
        size = float(np.clip(260 / np.sqrt(len(x)), 2, 26))
        marked = self.has_hybrid_descent
        kinds = [(~marked, INK, "o", "_other"), (marked, HYBRID, "D", "hybrid descent")]
        for chosen, color, marker, label in kinds:
            if chosen.any():
                ax.scatter(
                    x[chosen],
                    y[chosen],
                    size,
                    color=color if colors is None else colors[chosen],
                    marker=marker,
                    label=label,
                    edgecolors="white",
                    linewidths=size / 60,
                    zorder=3,
                    rasterized=len(x) > MAX_VECTOR_POINTS,
                )

    def name(self, ax: Axes, x: Floats, y: Floats, notable: Bools | None = None) -> None:
        """Name all of a few taxa, or the `notable` ones of many, once all else is drawn."""
        chosen = np.isfinite(x + y)
        if len(x) > MAX_NAMED_TAXA:
            chosen &= False if notable is None else notable
        ax.autoscale_view()
        to_points = 72 / ax.figure.dpi
        frame = ax.bbox.get_points().ravel() * to_points
        places = ax.transData.transform(np.column_stack([x, y])[chosen]) * to_points
        on_lines = _along_lines(ax) * to_points
        taken = np.vstack([_boxes(places, 3.0), _boxes(on_lines, 0.8)])
        for taxon, place in zip(np.flatnonzero(chosen), places, strict=True):
            name = shortened(self.names[taxon].replace("_", " "), _LONGEST_NAME)
            choice, box = _freest_offset(place, len(name), taken, frame)
            taken, side = np.vstack([taken, box]), np.sign(_OFFSETS[choice]).tolist()
            label = ax.annotate(
                name,
                (x[taxon], y[taxon]),
                tuple(_OFFSETS[choice]),
                textcoords="offset points",
                ha=("center", "left", "right")[side[0]],
                va=("center", "bottom", "top")[side[1]],
                fontsize=_FONT_SIZE,
                style="italic",
                color=INK,
                zorder=5,
                bbox={"pad": 0.5, "visible": False},
                arrowprops=_leader(side) if choice >= len(_SIDES) else None,
            )
            label.set_in_layout(False)


def _leader(side: list[int]) -> dict[str, Any]:
    """A thin line from the label's nearest edge to its point."""
    anchor = (1 - side[0]) / 2, (1 - side[1]) / 2
    return {"arrowstyle": "-", "linewidth": 0.4, "color": GREY, "relpos": anchor, "shrinkA": 0}


def _along_lines(ax: Axes) -> Floats:
    """Pixels at even steps along the lines drawn so far."""
    pixels = [np.empty((0, 2))]
    for line in ax.lines:
        corners = line.get_transform().transform(line.get_xydata())
        steps, order = np.linspace(0, len(corners) - 1, 100), np.arange(len(corners))
        pixels.append(np.column_stack([np.interp(steps, order, part) for part in corners.T]))
    return np.vstack(pixels)


def _boxes(centres: Floats, half: Floats | float) -> Floats:
    """Rows of left, bottom, right and top."""
    return np.hstack([centres - half, centres + half])


def _freest_offset(place: Floats, letters: int, taken: Floats, frame: Floats) -> tuple[int, Floats]:
    """The offset at which a label, of a guessed size, is near, covers least and stays inside."""
    half = np.array([0.56 * letters, 1.15]) * _FONT_SIZE / 2
    boxes = _boxes(place + _OFFSETS + np.sign(_OFFSETS) * half, half)

    def covered(others: Floats) -> Floats:
        low = np.maximum(boxes[:, None, :2], others[:, :2])
        high = np.minimum(boxes[:, None, 2:], others[:, 2:])
        return np.maximum(high - low, 0).prod(axis=2).sum(axis=1)

    outside = 4 * half.prod() - covered(frame[None])
    choice = int((6 * outside + 4 * covered(taken) + 2 * np.hypot(*_OFFSETS.T)).round(3).argmin())
    return choice, boxes[choice]
