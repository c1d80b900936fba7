"""Saving a picture to a file, without a display."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from matplotlib import pyplot

from ete_netreg.errors import NetregError, listing
from ete_netreg.files import PathLike, replacing

_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")


def picture_saver(path: PathLike) -> Callable[[Axes | Figure], None]:
    """Check the name before any long work, and return a function that saves and closes a plot."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise NetregError(f"The name of the picture {path} must end in {listing(_SUFFIXES)}.")
    matplotlib.use("agg")

    def save(drawn: Axes | Figure) -> None:
        figure = drawn if isinstance(drawn, Figure) else drawn.figure.figure
        try:
            with replacing(path) as scratch:
                figure.savefig(scratch, dpi=200)
        finally:
            pyplot.close(figure)

    return save
