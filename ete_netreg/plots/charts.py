"""What the charts of fits and studies share: panels, labels and a legend above the frame."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from matplotlib import pyplot  # Drawing on given axes needs no back end.

from ete_netreg.plots.style import literal

LABEL_SIZE, SMALL_SIZE = 9, 8


def panels(rows: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A new pyplot figure of `size` inches, and its axes row by row."""
    figure, axes = pyplot.subplots(rows, columns, figsize=size, layout="constrained")
    return figure, list(axes.flat)


def shortened(name: str, most: int) -> str:
    """A user's `name` as a label of at most `most` letters."""
    return literal(name if len(name) <= most else f"{name[: most - 1]}…")


def name_places(ax: Axes, names: list[str]) -> None:
    """Name the places 0, 1, … of the horizontal axis, at a slant if they are crowded."""
    is_crowded = len(names) * max(map(len, names)) > 36
    style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(names)), [shortened(name, 30) for name in names], minor=False, **style)


def finish(
    ax: Axes,
    xlabel: str,
    ylabel: str = "",
    legend_columns: int = 3,
    entries: Sequence[Artist] | None = None,
    title: str = "",
) -> None:
    """Label the axes, and explain `entries`, or all labelled artists, above, where no data lie."""
    ax.set_xlabel(literal(xlabel), fontsize=LABEL_SIZE)
    ax.set_ylabel(literal(ylabel), fontsize=LABEL_SIZE)
    ax.tick_params(which="both", labelsize=SMALL_SIZE)
    ax.spines[["top", "right"]].set_visible(False)
    entries = ax.get_legend_handles_labels()[0] if entries is None else entries
    if legend_columns and entries:
        legend = ax.legend(
            entries,
            ["-"] * len(entries),
            title=literal(title),
            title_fontsize=SMALL_SIZE,
            alignment="left",
            loc="lower left",
            bbox_to_anchor=(0, 1.01),
            ncols=legend_columns,
            fontsize=SMALL_SIZE,
            frameon=False,
            borderpad=0,
            borderaxespad=0.2,
            handlelength=1.5,
            handletextpad=0.3,
            columnspacing=0.9,
        )
        # Afterwards, since matplotlib leaves out a label that starts with an underscore.
        for text, entry in zip(legend.get_texts(), entries, strict=True):
            text.set_text(str(entry.get_label()))
