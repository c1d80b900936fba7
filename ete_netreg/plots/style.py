"""What all the pictures share: colours, axes and users' text."""

from matplotlib.axes import Axes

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


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (5.5, 4.0)) -> Axes:
    """`ax`, or the axes of a new pyplot figure of `size` inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Late, since drawing on given axes needs no back end.

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(text: object) -> str:
    r"""`text` as a label in which matplotlib finds no mathematics.

    >>> print(literal("$1 to $2"))
    \$1 to \$2
    """
    return str(text).replace("$", r"\$")


def open_frame(ax: Axes) -> None:
    """Hide the top and right borders."""
    ax.spines[["top", "right"]].set_visible(False)
