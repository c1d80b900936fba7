"""What all the pictures share: colours, axes and users' text."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
lazy from matplotlib import pyplot  # Drawing on given axes needs no back end.

from ete_netreg.arrays import Floats
from ete_netreg.errors import NetregError

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
VERMILION = "#D55E00"
YELLOW = "#F0E442"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)

INK = "#222222"
GREY = "#8C8C8C"
HYBRID = VERMILION
COLORMAP = "viridis"


def distinct_colors(count: int) -> Floats:
    """A row of RGBA for each of `count` groups."""
    if count <= len(PALETTE):  # Its yellow is too pale for a line.
        return to_rgba_array([*PALETTE[:-1], INK][:count])
    return colormaps["turbo"](np.linspace(0.03, 0.97, count))


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (5.5, 4.0)) -> Axes:
    """`ax`, or the axes of a new pyplot figure of `size` inches."""
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise NetregError(f"ax must be one of matplotlib's Axes, not {ax!r}.")
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(text: object) -> str:
    r"""`text` as a label in which matplotlib finds no mathematics.

    >>> print(literal("$1 to $2"))
    \$1 to \$2
    """
    return str(text).replace("$", r"\$")
